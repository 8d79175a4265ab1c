// The rows that an explanation rests on. Each alias is one row, or none:
//
//   j  the job                 r  a live run        h  an ended run, or a record of skips
//   n  its namespace           t  a trigger         e  an edit that dropped a fire time
//   s  its handler's settings  g  a paused group    p  its tenant's pause
//   q  the live run's tenant's queue

import { sql } from "kysely";
import { NODE_EXPIRY_MS } from "../../domain/node.ts";
import { rows, type Session } from "../database.ts";
import type { Expressions } from "../expressions.ts";

/** Which rows to explain. Every value is SQL, and "NULL" is none. */
export interface Focus {
  now: string;
  runSeq: string;
  triggerId: string;
  /** The time at which `t` is due. */
  dueTime: string;
  /** The conditions that `h` and `e` meet. */
  ended: string;
  edit: string;
  /** The time asked about. */
  at: string;
  /** An occurrence that a calendar dropped, and that calendar's name. */
  excludedTime: string;
  excludedBy: string;
}

/** Picks the rows that say most about a job as it stands: what is held up, and otherwise what happened last. */
export function focusOnPresent({ use }: Expressions, now: string): Focus {
  const lastEnded = (column: string) => `(
    SELECT x.${column} FROM DETENT_HISTORY x ${use("PRIMARY")} WHERE x.JOB_ID = j.JOB_ID
    ORDER BY x.JOB_ID DESC, x.SCHED_TIME DESC, x.TRIGGER_ID DESC LIMIT 1)`;
  const lastEdit = (column: string) => `(
    SELECT x.${column} FROM DETENT_EDITS x
    WHERE x.JOB_ID = j.JOB_ID
      AND (x.ACTION IN ('deleted', 'unscheduled') OR x.ACTION IN ('rescheduled', 'replaced') AND x.DROPPED_FIRE_TIME IS NOT NULL)
    ORDER BY x.JOB_ID DESC, x.EDIT_TIME DESC, x.EDIT_ID DESC LIMIT 1)`;
  return {
    now,
    runSeq: `(
      SELECT x.RUN_SEQ FROM DETENT_RUNS x ${use("IDX_RUNS_JOB")} WHERE x.JOB_ID = j.JOB_ID
      ORDER BY x.STATE = 'EXECUTING', x.RUN_SEQ LIMIT 1)`,
    triggerId: `COALESCE(
      (SELECT x.TRIGGER_ID FROM QRTZ_TRIGGERS x WHERE x.JOB_ID = j.JOB_ID AND x.TRIGGER_ID = r.TRIGGER_ID),
      (SELECT x.TRIGGER_ID FROM QRTZ_TRIGGERS x ${use("PRIMARY")}
       WHERE x.JOB_ID = j.JOB_ID AND x.TRIGGER_STATE <> 'COMPLETE'
       ORDER BY x.TRIGGER_STATE <> 'ERROR', x.TRIGGER_STATE = 'PAUSED', x.NEXT_FIRE_TIME, x.TRIGGER_ID LIMIT 1))`,
    dueTime: "t.NEXT_FIRE_TIME",
    ended: `h.SCHED_TIME = ${lastEnded("SCHED_TIME")} AND h.TRIGGER_ID = ${lastEnded("TRIGGER_ID")}`,
    edit: `e.EDIT_TIME = ${lastEdit("EDIT_TIME")} AND e.EDIT_ID = ${lastEdit("EDIT_ID")}`,
    at: "NULL",
    excludedTime: `CASE WHEN t.EXCLUDED_TIME BETWEEN COALESCE(h.SCHED_TIME, 0) AND ${now} THEN t.EXCLUDED_TIME END`,
    excludedBy: "t.CALENDAR_NAME",
  };
}

const HANDLER = "COALESCE(r.HANDLER, j.HANDLER)";

/** What an explanation is about, where that is not the job's present state. */
export interface Subject {
  /** The time that was asked about. With it, only the rows that are named here are joined. */
  at?: number;
  runSeq?: number;
  triggerId?: number;
  /** The trigger is BLOCKED, so its unstarted run is joined: whatever holds that run holds the occurrence. */
  isBlocked?: boolean;
  /** In place of the trigger's next fire time. */
  dueTime?: number;
  ended?: { scheduledTime: number; triggerId: number };
  edit?: { time: number; id: number };
  /** An occurrence that a calendar dropped. */
  excluded?: { time: number; calendar: string };
}

/** For a statement that `selectOneJob` runs, which supplies `asked`. */
export function focusOn(expressions: Expressions, now: number, subject: Subject): Focus {
  const { at, runSeq, triggerId, isBlocked, dueTime, ended, edit, excluded } = subject;
  const literal = (value: number | undefined) => String(value ?? "NULL");
  const present = {
    ...focusOnPresent(expressions, String(now)),
    excludedTime: literal(excluded?.time),
    excludedBy: "asked.CALENDAR",
  };
  if (at === undefined) return present;
  const unstartedRun = `(
    SELECT MIN(x.RUN_SEQ) FROM DETENT_RUNS x WHERE x.JOB_ID = j.JOB_ID AND x.TRIGGER_ID = ${triggerId} AND x.ATTEMPT = 0)`;
  return {
    ...present,
    at: String(at),
    runSeq: isBlocked ? unstartedRun : literal(runSeq),
    triggerId: literal(triggerId),
    dueTime: String(dueTime ?? present.dueTime),
    ended: ended ? `h.SCHED_TIME = ${ended.scheduledTime} AND h.TRIGGER_ID = ${ended.triggerId}` : "1 = 0",
    edit: edit ? `e.EDIT_TIME = ${edit.time} AND e.EDIT_ID = ${edit.id}` : "1 = 0",
  };
}

/** Runs a SELECT that ends in `joins`, for one job. A calendar's name is a user's text, so it goes in as a parameter. */
export async function selectOneJob<Row>(
  session: Session,
  select: string,
  jobId: number,
  { excluded }: Subject,
): Promise<Row | undefined> {
  const query = sql<Row>`
    ${sql.raw(select)} CROSS JOIN (SELECT ${excluded?.calendar ?? ""} AS CALENDAR) asked WHERE j.JOB_ID = ${jobId}`;
  return (await rows(session, query))[0];
}

/** Outer joins only, so that a condition on `j` is applied first, and an index finds the job. */
export function joins(focus: Focus): string {
  const pausedGroup = (name: string) => `(
    SELECT x.GROUP_NAME FROM DETENT_GROUPS x
    WHERE x.SCHED_NAME = j.SCHED_NAME AND x.GROUP_NAME = ${name} AND x.PAUSED_TIME IS NOT NULL)`;
  return `DETENT_JOBS j
    LEFT JOIN DETENT_NAMESPACES n ON n.SCHED_NAME = j.SCHED_NAME
    LEFT JOIN DETENT_RUNS r ON r.RUN_SEQ = ${focus.runSeq}
    LEFT JOIN QRTZ_TRIGGERS t ON t.JOB_ID = j.JOB_ID AND t.TRIGGER_ID = ${focus.triggerId}
    LEFT JOIN DETENT_HISTORY h ON h.JOB_ID = j.JOB_ID AND ${focus.ended}
    LEFT JOIN DETENT_EDITS e ON e.JOB_ID = j.JOB_ID AND ${focus.edit}
    LEFT JOIN DETENT_HANDLERS s ON s.SCHED_NAME = j.SCHED_NAME AND s.HANDLER = ${HANDLER}
    LEFT JOIN DETENT_PAUSED_TENANTS p ON p.SCHED_NAME = j.SCHED_NAME AND p.TENANT = j.TENANT
    LEFT JOIN DETENT_TENANT_QUEUES q ON q.SCHED_NAME = j.SCHED_NAME AND q.HANDLER = r.HANDLER AND q.TENANT = r.TENANT
    LEFT JOIN DETENT_GROUPS g ON g.SCHED_NAME = j.SCHED_NAME
      AND g.GROUP_NAME = COALESCE(${pausedGroup("j.JOB_GROUP")}, ${pausedGroup("t.TRIGGER_GROUP")})`;
}

/** Subqueries about the nodes, and about the watchers of the handler in question. */
export function clusterFacts(focus: Focus) {
  const lastCheckIn = "(SELECT MAX(x.LAST_CHECKIN_TIME) FROM DETENT_NODES x)";
  const watchers = `DETENT_WATCHED_HANDLERS wh JOIN DETENT_WATCHERS w ON w.WATCHER_ID = wh.WATCHER_ID
    JOIN DETENT_NODES node ON node.INSTANCE_NAME = w.INSTANCE_NAME
    WHERE wh.SCHED_NAME = j.SCHED_NAME AND wh.HANDLER = ${HANDLER} AND w.LEASE_END IS NULL
      AND node.LAST_CHECKIN_TIME >= ${focus.now} - ${NODE_EXPIRY_MS}`;
  const executing = "FROM DETENT_RUNS x WHERE x.STATE = 'EXECUTING' AND x.SCHED_NAME = j.SCHED_NAME";
  return {
    handler: HANDLER,
    lastCheckIn,
    noLiveNode: `COALESCE(${lastCheckIn}, 0) < ${focus.now} - ${NODE_EXPIRY_MS}`,
    watchers: `(SELECT COUNT(*) FROM ${watchers})`,
    capacity: `(SELECT COALESCE(SUM(w.CAPACITY), 0) FROM ${watchers})`,
    /** A watcher's capacity is shared by all its handlers. */
    inUse: `(SELECT COUNT(*) ${executing} AND x.WATCHER_ID IN (SELECT w.WATCHER_ID FROM ${watchers}))`,
    executing: `(SELECT COUNT(*) ${executing} AND x.HANDLER = ${HANDLER})`,
    executingOfTenant: `(SELECT COUNT(*) ${executing} AND x.HANDLER = r.HANDLER AND x.TENANT = r.TENANT)`,
  };
}
