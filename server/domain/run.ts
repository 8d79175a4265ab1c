import type { Skipped } from "../schedule/index.ts";
import type { Data, Stamp } from "./job.ts";
import type { Key } from "./key.ts";

/** What a run's id is made of. */
export interface Occurrence {
  jobId: number;
  /** A run that no trigger fired, and a record of skips, has a fresh id here. */
  triggerId: number;
  scheduledTime: number;
}

export const runId = (run: Occurrence): string => `${run.jobId}-${run.triggerId}-${run.scheduledTime}`;

export function parseRunId(id: string): Occurrence | undefined {
  const parts = /^(\d{1,16})-(\d{1,16})-(-?\d{1,16})$/.exec(id);
  if (!parts) return undefined;
  return { jobId: Number(parts[1]), triggerId: Number(parts[2]), scheduledTime: Number(parts[3]) };
}

export type AttemptOutcome = "succeeded" | "failed" | "snoozed" | "timedOut" | "lost" | "interrupted";

export interface Attempt {
  number: number;
  leaseId: number;
  worker: string;
  startTime: number;
  endTime: number;
  outcome: AttemptOutcome;
  error?: string;
  /** In place of a long `error`, while the run is live: its row in DETENT_ATTEMPT_ERRORS. */
  errorId?: string;
  /** What the worker of a lost at-most-once attempt reported afterwards. */
  lateOutcome?: AttemptOutcome;
}

/** What most runs do not need. It is stored as JSON, and as NULL when empty. */
export interface RunDetail {
  /** Absent when it is the job's key. */
  triggerKey?: Key;
  /** Laid over the job's data. */
  data?: Data;
  /** Someone asked for this run, so it does not hold up its trigger. */
  manual?: true;
  /** It was retried by hand after its life had ended, so it does not prolong that life. */
  revived?: true;
  /** Its scheduled time before jitter. Absent when its trigger has none. */
  slot?: number;
  /** What edits have replaced since the executing attempt began. Its result may not act on these. */
  replaced?: { data?: true; triggerIds?: number[] };
  /** Its job's tenant, where an edit has changed that since the executing attempt began. "" is none. */
  nextTenant?: string;
  /** Those that have ended, oldest first. */
  attempts?: Attempt[];
  failures?: number;
  losses?: number;
  /** It expires unless it has started by then. */
  expiryTime?: number;
  paused?: true;
  /** It waits for another run of a job that does not overlap. */
  behind?: true;
  /** It is never delivered again. With `abort`, its worker is asked to stop. */
  stop?: { reason: string; abort: boolean };
  progress?: string;
  /** Only in a record of skips. */
  skipped?: Skipped & Omit<SkipCause, "reason">;
}

export const LIVE_STATES = ["EXECUTING", "QUEUED", "BLOCKED", "PAUSED"] as const;
export type LiveState = (typeof LIVE_STATES)[number];

export interface Run extends Occurrence {
  /** The row's key: shorter than the run id, and in the order of insertion. */
  seq: number;
  namespace: string;
  /** The life of its job that fired it, and whose handler, policy and content it has. */
  life: number;
  handler: string;
  tenant?: string;
  priority: number;
  state: LiveState;
  /** While executing, the attempt's deadline; otherwise when it may start. */
  dueTime: number;
  /** The number of the latest attempt; 0 before the first. */
  attempt: number;
  /** This and the next three describe the attempt that is executing. A token is current while its lease id is here. */
  leaseId: number;
  watcherId: number;
  worker: string;
  startTime: number;
  /** A blocked trigger, a blocked run or the end of its job waits for this run's state to change. */
  awaited: boolean;
  detail: RunDetail;
}

export const ENDED_STATES = ["SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED", "LOST", "SKIPPED"] as const;
export type EndedState = (typeof ENDED_STATES)[number];

export const SKIP_REASONS = [
  "paused",
  "no watcher",
  "backlog",
  "misfire",
  "overlap",
  "calendar",
  "edit",
  "past",
] as const;

/** Why slots did not run. */
export interface SkipCause {
  reason: (typeof SKIP_REASONS)[number];
  /** What was paused, the calendar's name, the edit's action, "limit" for a backlog, or "no node" for a misfire. */
  subject?: string;
  by?: Stamp;
}

export interface EndedRun extends Occurrence {
  namespace: string;
  life: number;
  handler: string;
  tenant?: string;
  state: EndedState;
  endTime: number;
  reason?: string;
  detail: RunDetail;
}

export const isLiveRun = (run: Run | EndedRun): run is Run => "seq" in run;
