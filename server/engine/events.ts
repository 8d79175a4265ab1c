import type { EndedRun, Run } from "../domain/run.ts";
import type { Backlog } from "../store/stats.ts";

/** What one committed transaction of this node did. */
export interface Activity {
  namespace: string;
  time: number;
  /** New runs. */
  fired: Run[];
  /** Runs that began an attempt. */
  started: Run[];
  /** Runs that went to history, and records of skips. */
  ended: EndedRun[];
  /** Every change to a live run. */
  changes: { before?: Run; after?: Run }[];
  /** The earliest fire time among the triggers that it left WAITING. */
  nextFireTime: number;
  /** The handlers in which a tenant that was at its concurrency limit may now have room. */
  freedHandlers: string[];
}

export type RecoveryKind =
  | "node"
  | "lost attempt"
  | "timed-out attempt"
  | "acquired trigger"
  | "blocked trigger"
  | "blocked run"
  | "tenant queue"
  | "corrupt trigger";

export interface EngineEvents {
  committed: [Activity];
  /** How long this node went from wanting a namespace's TRIGGER_ACCESS to having it. */
  lockWait: [milliseconds: number];
  recovered: [kind: RecoveryKind, count: number];
  /** Measured every few seconds, across the cluster. */
  backlog: [Backlog[]];
}
