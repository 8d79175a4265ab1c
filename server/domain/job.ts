// A job, as the engine holds it. Instants are epoch milliseconds. Jobs, triggers and runs are never changed in place:
// a change is a new object, so that what must be written can be told by identity.

import type { Key } from "./key.ts";

export type Data = Record<string, string>;

export interface Stamp {
  actor: string;
  time: number;
}

export interface JobPolicy {
  /** 0 when the caller gave none. */
  maxAttempts: number;
  initialBackoffMs: number;
  maxBackoffMs: number;
  multiplier: number;
  timeoutMs: number;
  /** 0 for no limit. */
  deliverWithinMs: number;
  atMostOnce: boolean;
  overlap: "allow" | "skip" | "queueOne" | "cancelEarlier";
  /** Absent when the job sets none of it, so that the digests of older definitions and requests still match. */
  incidents?: IncidentPolicy;
}

/** Holds only what differs from the defaults in incidents/incident.ts. */
export interface IncidentPolicy {
  graceMs?: number;
  failuresInARow?: number;
  lastSuccessMetric?: true;
}

/** Rows hold only what differs from these, so they are part of the stored format. */
export const DEFAULT_POLICY: JobPolicy = {
  maxAttempts: 0,
  initialBackoffMs: 1000,
  maxBackoffMs: 3_600_000,
  multiplier: 2,
  timeoutMs: 900_000,
  deliverWithinMs: 0,
  atMostOnce: false,
  overlap: "allow",
};

export const NO_DATA: Data = Object.freeze({});

/** The bulky part of a job, which is read only when it is needed. */
export interface JobContent {
  data: Data;
  payload: Uint8Array;
}

export interface Job {
  id: number;
  namespace: string;
  key: Key;
  handler: string;
  tenant?: string;
  description: string;
  durable: boolean;
  managedBy: string;
  policy: JobPolicy;
  /** A part that is absent has not been read, and is not written. */
  content?: Partial<JobContent>;
  contentBytes: number;
  /** Of the job as submitted, so that data which a handler has set since makes no difference. */
  definitionHash: string;
  /** Of the data alone, as submitted, and the size that the data has now. Format 1 recorded neither. */
  submittedData?: { hash: string; bytes: number };
  /** Counts the key's lives. One runs from a job's creation to its end or delete. Life 0 began in format 1. */
  life: number;
  /** The lives before this one were deleted. */
  firstLife: number;
  /** Its bare one-shot trigger, which has fired if it has no row. */
  oneShot?: { id: number; at: number };
  /** The etag. */
  revision: number;
  version?: bigint;
  traceparent?: string;
  paused?: Stamp;
  edited: Stamp;
  /** For SQL users: 0 while it lives, and until an edit or upkeep notices its end. `isLive` is the exact answer. */
  endedTime: number;
  /** When its definition was last submitted after it had ended. It is remembered for the history retention from then. */
  renewedTime: number;
  deleted: boolean;
  /** Why the row cannot be read. It is looked for only when a trigger of the job is in ERROR. */
  corrupt?: string;
}

/** What firing and retrying need to know of one life of a job. */
export interface JobBrief
  extends Pick<Job, "id" | "key" | "life" | "handler" | "tenant" | "policy" | "contentBytes" | "version"> {
  content?: JobContent;
  traceparent?: string;
  /** Why the row cannot be read. */
  corrupt?: string;
}
