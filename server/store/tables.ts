// The rows as the drivers give them. migrations/ creates the tables.

import type { Generated } from "kysely";
import type { EditAction } from "../domain/audit.ts";
import type { IncidentKind, IncidentScope } from "../domain/incidents/incident.ts";
import type { EndedState, LiveState } from "../domain/run.ts";
import type { TriggerState } from "../domain/trigger.ts";

type Flag = 0 | 1;

export interface PauseColumns {
  PAUSED_BY: string | null;
  PAUSED_TIME: number | null;
}

export interface JobRow extends PauseColumns {
  JOB_ID: number;
  SCHED_NAME: string;
  JOB_GROUP: string;
  JOB_NAME: string;
  HANDLER: string;
  TENANT: string | null;
  DESCRIPTION: string | null;
  IS_DURABLE: Flag;
  MANAGED_BY: string | null;
  POLICY: string | null;
  JOB_DATA: string | null;
  PAYLOAD: Uint8Array | null;
  CONTENT_BYTES: number;
  DEFINITION_HASH: string;
  SUBMITTED_DATA_HASH: string | null;
  DATA_BYTES: number | null;
  LIFE: number;
  FIRST_LIFE: number;
  ONE_SHOT_ID: number | null;
  ONE_SHOT_TIME: number | null;
  REVISION: number;
  /** Text, because callers use nanosecond timestamps, which a JavaScript number would round. */
  CALLER_VERSION: string | null;
  TRACEPARENT: string | null;
  EDITED_BY: string;
  EDITED_TIME: number;
  ENDED_TIME: number;
  RENEWED_TIME: number;
  IS_DELETED: Flag;
}

export interface TriggerRow extends PauseColumns {
  TRIGGER_ID: number;
  SCHED_NAME: string;
  TRIGGER_GROUP: string;
  TRIGGER_NAME: string;
  JOB_ID: number;
  JOB_GROUP: string;
  JOB_NAME: string;
  TRIGGER_STATE: TriggerState;
  NEXT_FIRE_TIME: number | null;
  PREV_FIRE_TIME: number | null;
  PRIORITY: number;
  TRIGGER_TYPE: "SIMPLE" | "CRON" | "CAL_INT" | "DAILY_I" | "RRULE";
  START_TIME: number;
  END_TIME: number | null;
  CALENDAR_NAME: string | null;
  MISFIRE_INSTR: number;
  CRON_EXPRESSION: string | null;
  TIME_ZONE_ID: string | null;
  REPEAT_INTERVAL: number;
  REPEAT_COUNT: number;
  TIMES_TRIGGERED: number;
  OPTIONS: string | null;
  JOB_DATA: string | null;
  DESCRIPTION: string | null;
  ACQUIRED_BY: string | null;
  WAS_BLOCKED: Flag;
  EXCLUDED_TIME: number | null;
  ERROR: string | null;
  MARK: number | null;
  DETAIL: string | null;
  CROWD_RANK?: number;
  FIRE_PRIORITY?: number;
}

/** The columns of a job that its runs depend on, as they were when one of its lives ended. */
export type LifeRow = Pick<
  JobRow,
  | "JOB_ID"
  | "LIFE"
  | "HANDLER"
  | "TENANT"
  | "POLICY"
  | "JOB_DATA"
  | "PAYLOAD"
  | "CONTENT_BYTES"
  | "CALLER_VERSION"
  | "TRACEPARENT"
  | "RENEWED_TIME"
>;

export interface MarkRow {
  JOB_ID: number;
  ONE_SHOT_TIME: number;
  TRIGGER_ID: number;
  SCHED_NAME: string;
  TRIGGER_GROUP: string | null;
  TRIGGER_NAME: string | null;
  MARK: number;
  RENEWED_TIME: number;
  DETAIL: string | null;
}

interface OccurrenceColumns {
  SCHED_NAME: string;
  JOB_ID: number;
  TRIGGER_ID: number;
  SCHED_TIME: number;
  LIFE: number;
  HANDLER: string;
  ATTEMPT: number;
  LEASE_ID: number;
  WORKER: string;
  /** When the latest attempt started; 0 if none has. */
  FIRED_TIME: number;
  DETAIL: string | null;
}

export interface RunRow extends OccurrenceColumns {
  RUN_SEQ: number;
  /** "" for none, which unlike NULL is one value to an index. */
  TENANT: string;
  PRIORITY: number;
  STATE: LiveState;
  DUE_TIME: number;
  WATCHER_ID: number;
  IS_AWAITED: Flag;
}

export interface HistoryRow extends OccurrenceColumns {
  TENANT?: string | null;
  STATE: EndedState;
  END_TIME: number;
  REASON: string | null;
}

export interface OutputRow {
  JOB_ID: number;
  SCHED_TIME: number;
  TRIGGER_ID: number;
  LEASE_ID: number;
  START_BYTE: number;
  END_BYTE: number;
  SCHED_NAME: string;
  ATTEMPT: number;
  /** The attempt's result ended its output with this piece. */
  IS_LAST: Flag;
  CONTENT: Uint8Array;
}

export interface HandlerRow extends PauseColumns {
  SCHED_NAME: string;
  HANDLER: string;
  MAX_CONCURRENCY: Generated<number>;
  RATE: Generated<number>;
  RATE_PERIOD: Generated<number>;
  MAX_CONCURRENCY_PER_TENANT: Generated<number>;
  RATE_PER_TENANT: Generated<number>;
  /** When the rate limit next allows a start. */
  NEXT_START_TIME: Generated<number>;
}

export interface StatsRow {
  SCHED_NAME: string;
  BUCKET_TIME: number;
  INSTANCE_NAME: string;
  FIRED: number;
  SUCCEEDED: number;
  FAILED: number;
  SKIPPED: number;
  STARTED: number;
  LATENESS_SUM: number;
  LATENESS_MAX: number;
  BACKLOG: number;
}

/** What an incident and each of its troubles say of what went wrong. */
export interface FindingColumns {
  SCHED_NAME: string;
  KIND: IncidentKind;
  JOB_GROUP: string | null;
  JOB_NAME: string | null;
  HANDLER: string;
  REASON: string;
  RUN_ID: string | null;
  LAST_TROUBLE_TIME: number;
}

export interface IncidentRow extends FindingColumns {
  INCIDENT_ID: number;
  SCOPE: IncidentScope;
  JOB_COUNT: number;
  OPENED_TIME: number;
  SETTLE_TIME: number | null;
  /** 0 while it is open. */
  CLOSED_TIME: number;
  RESOLUTION: string | null;
  CLOSED_BY: string | null;
  SUBJECT: string;
  JOINED_TIME: number;
  RELAPSES: number;
}

export interface TroubleRow extends FindingColumns {
  JOB_ID: number;
  TOPIC: string;
  /** 0 until it is serious enough for one. */
  INCIDENT_ID: number;
  INBOX_ID: number | null;
  FAILURES: number;
  SKIPPED_TIME: number | null;
  REVIEW_TIME: number;
}

export interface Tables {
  DETENT_MIGRATIONS: { VERSION: number; APPLIED_TIME: number };
  DETENT_IDS: { ID: number; NEXT_ID: number };
  DETENT_SECRETS: { NAME: string; SECRET: string };
  DETENT_NAMESPACES: PauseColumns & { SCHED_NAME: string; SETTINGS_VERSION: Generated<number> };
  QRTZ_LOCKS: {
    SCHED_NAME: string;
    LOCK_NAME: "TRIGGER_ACCESS" | "JOB_ACCESS";
    INSTANCE_NAME: string | null;
    CONNECTION_ID: number | null;
    LOCKED_TIME: Generated<number>;
  };
  DETENT_ACTIVITY: { ACTIVE_TIME: number; ID: number; SCHED_NAME: string };
  DETENT_JOBS: JobRow;
  QRTZ_TRIGGERS: TriggerRow;
  DETENT_LIVES: LifeRow;
  DETENT_MARKS: MarkRow;
  DETENT_CALENDAR_USERS: { SCHED_NAME: string; CALENDAR_NAME: string; JOB_ID: number; TRIGGER_ID: number };
  DETENT_MEMORY: { SCHED_NAME: string; FORGOTTEN_THROUGH: number };
  DETENT_SETTINGS: { NAME: string; VALUE: string };
  DETENT_PAUSES: PauseColumns & { SCHED_NAME: string; RESUMED_TIME: number; PAUSE_ID: number; HANDLER: string | null };
  DETENT_RUNS: RunRow;
  DETENT_EXPIRIES: { EXPIRY_TIME: number; RUN_SEQ: number; SCHED_NAME: string };
  DETENT_HISTORY: HistoryRow;
  DETENT_OUTPUT: OutputRow;
  DETENT_ATTEMPT_ERRORS: { JOB_ID: number; SCHED_TIME: number; TRIGGER_ID: number; ERROR_ID: string; ERROR: string };
  QRTZ_CALENDARS: { SCHED_NAME: string; CALENDAR_NAME: string; CALENDAR: string; BASE_NAME: string | null };
  DETENT_GROUPS: PauseColumns & {
    SCHED_NAME: string;
    GROUP_NAME: string;
    CALLER_VERSION: string | null;
    EDITED_TIME: number;
  };
  DETENT_HANDLERS: HandlerRow;
  DETENT_TENANT_JOBS: { JOB_ID: number; SCHED_NAME: string; TENANT: string };
  DETENT_TENANT_QUEUES: {
    SCHED_NAME: string;
    HANDLER: string;
    TENANT: string;
    READY_TIME: number;
    TURN: Generated<number>;
    NEXT_START_TIME: Generated<number>;
  };
  DETENT_PAUSED_TENANTS: { SCHED_NAME: string; TENANT: string; PAUSED_BY: string; PAUSED_TIME: number };
  DETENT_NODES: {
    INSTANCE_NAME: string;
    VERSION: string;
    START_TIME: number;
    LAST_CHECKIN_TIME: number;
    CHECKIN_INTERVAL: number;
    /** The host's clock less the database's. */
    CLOCK_OFFSET: number;
    ZONE_RULES: string;
  };
  DETENT_DEAD_NODES: Omit<Tables["DETENT_NODES"], "CHECKIN_INTERVAL" | "ZONE_RULES">;
  DETENT_WATCHERS: {
    WATCHER_ID: number;
    SCHED_NAME: string;
    INSTANCE_NAME: string;
    WORKER: string;
    CAPACITY: number;
    CONNECT_TIME: number;
    /** NULL while the stream is open; then, when its attempts are lost. */
    LEASE_END: number | null;
    /** When another node last changed one of its attempts. 0 once it has been closed, until its own node has noticed. */
    CHANGE_TIME: number | null;
  };
  DETENT_WATCHED_HANDLERS: { WATCHER_ID: number; SCHED_NAME: string; HANDLER: string };
  DETENT_EDITS: {
    JOB_ID: number;
    EDIT_ID: number;
    SCHED_NAME: string;
    ACTION: EditAction;
    SUBJECT: string;
    ACTOR: string;
    EDIT_TIME: number;
    DROPPED_FIRE_TIME: number | null;
  };
  DETENT_REQUESTS: {
    SCHED_NAME: string;
    REQUEST_ID: string;
    REQUEST_HASH: string;
    ANSWER: string;
    REQUEST_TIME: number;
  };
  DETENT_INBOX: {
    ID: Generated<number>;
    SCHED_NAME: Generated<string>;
    COMMAND: string;
    REQUEST: string;
    STATE: Generated<"PENDING" | "APPLIED" | "REFUSED">;
    ERROR: string | null;
    APPLIED_TIME: number | null;
    CREATED_TIME: Generated<number | null>;
    /** The MySQL connection that inserted it, which tells the rows of one open transaction from another's. */
    CONNECTION_ID: Generated<number | null>;
  };
  DETENT_JOURNAL_HEADS: { SCHED_NAME: string; HEAD: Generated<number>; OBSERVED_UNTIL: Generated<number> };
  DETENT_JOURNAL: { SCHED_NAME: string; ENTRY: number; EVENT_TIME: number; EVENTS: string };
  DETENT_STATS: StatsRow;
  DETENT_INCIDENTS: IncidentRow;
  DETENT_TROUBLES: TroubleRow;
  DETENT_INCIDENT_LOCKS: { SCHED_NAME: string; CREATED_TIME: number };
  DETENT_GRACES: { JOB_ID: number; SCHED_NAME: string; HANDLER: string; GRACE: number };
  DETENT_LAST_SUCCESSES: { JOB_ID: number; SCHED_NAME: string; END_TIME: number | null };
  DETENT_ACCESS_TOKENS: {
    NAME: string;
    TOKEN_HASH: string;
    ROLE: string;
    /** A JSON array. */
    NAMESPACES: string;
    CREATED_TIME: number;
    REVOKED_TIME: number | null;
  };
}
