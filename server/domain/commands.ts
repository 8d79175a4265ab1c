// What callers ask of the engine, and what it answers. Every value here has been checked, and has its defaults.

import type { Calendar } from "../schedule/index.ts";
import type { Data, JobContent, JobPolicy } from "./job.ts";
import type { Key } from "./key.ts";
import type { EndedState, LiveState, Occurrence } from "./run.ts";
import type { HandlerSettings } from "./settings.ts";
import type { TriggerSpec, TriggerState } from "./trigger.ts";

export interface JobDefinition {
  key: Key;
  handler: string;
  tenant?: string;
  description: string;
  durable: boolean;
  managedBy: string;
  policy: JobPolicy;
  content: JobContent;
}

export interface TriggerDefinition {
  /** Its timing comes from `checkTiming`. */
  spec: TriggerSpec;
  initial?: {
    paused: boolean;
    next?: number;
    previous?: number;
    timesTriggered: number;
    start?: number;
    repeatCount?: number;
  };
}

export interface Guards {
  etag?: string;
  version?: bigint;
}

export interface Forgetful {
  /** Runs slots that are older than the memory, although they may have run before. */
  runForgotten?: true;
}

export interface ScheduleCommand extends Guards, Forgetful {
  kind: "schedule";
  job: JobDefinition;
  /** With distinct keys. */
  triggers: TriggerDefinition[];
  /** For each trigger, whether the caller left its key out. Absent when it gave them all. */
  unnamed?: boolean[];
  replace: boolean;
  skipPast: boolean;
}

type JobTarget = { scope: "trigger" | "job"; key: Key };
type WideTarget = { scope: "group" | "tenant" | "handler"; name: string } | { scope: "namespace" };

/** A command on one job. Any number of these share a transaction. */
export type JobCommand =
  | ScheduleCommand
  | ({ kind: "addTrigger"; jobKey: Key; trigger: TriggerDefinition } & Guards & Forgetful)
  | ({ kind: "reschedule"; triggerKey: Key; trigger: TriggerDefinition } & Guards & Forgetful)
  | ({ kind: "unschedule"; triggerKey: Key } & Guards)
  | ({ kind: "delete"; jobKey: Key } & Guards)
  | { kind: "runNow"; jobKey: Key; data: Data }
  | { kind: "reset"; triggerKey: Key }
  | { kind: "pause" | "resume"; target: JobTarget };

export interface RunFilter {
  jobKey?: Key;
  group?: string;
  handler?: string;
  tenant?: string;
  endedAfter?: number;
  endedBefore?: number;
}

/** A command that has its own transaction, or several. */
export type WideCommand =
  | { kind: "pauseWide" | "resumeWide"; target: WideTarget }
  | { kind: "resumeAll" }
  | { kind: "deleteGroup"; group: string }
  | { kind: "deleteTenant"; tenant: string }
  | { kind: "replaceGroup"; group: string; jobs: ScheduleCommand[]; version?: bigint }
  | { kind: "putCalendar"; calendar: Calendar }
  | { kind: "deleteCalendar"; name: string }
  | { kind: "setLimits"; handler: string; limits: Omit<HandlerSettings, "paused"> }
  | ({ kind: "backfill"; triggerKey: Key; from: number; to: number } & Forgetful)
  | { kind: "cancelRun"; run: Occurrence }
  | { kind: "retryRun"; run: Occurrence }
  | { kind: "retryFailed"; filter: RunFilter };

export type Command = JobCommand | WideCommand;

export interface Edit<C extends Command = Command> {
  namespace: string;
  actor: string;
  command: C;
  requestId?: string;
  traceparent?: string;
  /** When the request was made, if that was before it is applied. */
  madeTime?: number;
}

export type Author = Pick<Edit, "actor" | "madeTime">;

export type NoFireReason = "spent" | "endedByHandler" | "past" | "forgotten" | "error";

export interface TriggerStatus {
  key: Key;
  state: TriggerState;
  next: number | null;
  /** Why `next` is null. */
  noFireReason?: NoFireReason;
}

/** The answer to any command. It is plain JSON, so that a repeated request can be given it again. */
export interface Answer {
  outcome: "created" | "updated" | "deleted" | "unchanged" | "stale";
  etag?: string;
  /** Those that the command submitted or named, or else all the job's. */
  triggers?: TriggerStatus[];
  /** The ids of the executing runs among those that the command stopped. */
  begun?: string[];
  /** The runs that it made or cancelled. */
  runs?: { id: string; state: LiveState | EndedState }[];
  /** Jobs deleted, triggers moved, runs retried, or slots that a backfill left out as forgotten. */
  count?: number;
  stranded?: Key[];
  /** For replaceGroup. */
  jobs?: Answer[];
}

/** Turns a row of the inbox into an edit, or throws a Refusal. The API supplies it, since the rows hold its JSON. */
export type InboxDecoder = (namespace: string, command: string, request: string) => Edit;

export type Outcome =
  | { kind: "succeeded" }
  | { kind: "failed"; message: string; permanent: boolean; retryAfterMs?: number }
  | { kind: "snoozed"; delayMs: number }
  | { kind: "interrupted" | "timedOut"; message: string }
  | { kind: "released" };

/** A worker's report on one attempt. The engine cuts long text. */
export interface Result {
  token: string;
  outcome: Outcome;
  setData?: Data;
  end?: "trigger" | "job";
  output?: SentOutput;
}

export interface SentOutput {
  chunks: { offset: number; data: Uint8Array }[];
  /** Only in a result. It follows all that came before it. */
  closingText?: string;
}

export interface ResultAnswer {
  accepted: boolean;
  warning?: string;
}

export interface Beat {
  token: string;
  progress: string;
  output?: SentOutput;
  /** It restarts no timeout. */
  outputOnly?: boolean;
}

export interface WatchRequest {
  namespace: string;
  /** Distinct. */
  handlers: string[];
  capacity: number;
  worker: string;
  heldTokens: string[];
  resumeToken?: string;
  /** It reconnects with its held tokens whenever its stream ends. */
  resumes?: boolean;
}

export interface Delivery {
  runId: string;
  attempt: number;
  token: string;
  jobKey: Key;
  triggerKey: Key;
  handler: string;
  tenant?: string;
  scheduledTime: number;
  data: Data;
  payload: Uint8Array;
  timeoutMs: number;
  version?: bigint;
  /** Of the call that scheduled the job. */
  traceparent?: string;
  /** Nothing but its worker's room waits for the attempt to end. */
  resultMayWait?: boolean;
}

export interface Cancellation {
  token: string;
  reason: string;
}

export interface RunEvent {
  kind: "fired" | "ended" | "skipped";
  time: number;
  runId: string;
  jobKey: Key;
  triggerKey: Key;
  handler: string;
  scheduledTime: number;
  state?: EndedState;
  reason?: string;
  skippedCount?: number;
}
