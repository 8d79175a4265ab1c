// A trouble is what is wrong with one job. An incident is what people are told of: one trouble, or many in an outage.

import { digest } from "../digest.ts";
import type { JobPolicy } from "../job.ts";
import type { Key } from "../key.ts";

export const DEFAULT_GRACE_MS = 15 * 60_000;

/** A grace that SQL has spoilt counts as none, or it would fail the whole batch of results that it is read for. */
export const graceOf = ({ incidents }: JobPolicy): number =>
  Number.isSafeInteger(incidents?.graceMs) ? (incidents?.graceMs as number) : DEFAULT_GRACE_MS;

export type IncidentKind = "FAILED" | "WAITING" | "SKIPPED" | "TRIGGER_ERROR" | "REFUSED";
export type IncidentScope = "JOB" | "HANDLER" | "NAMESPACE";

/** What went wrong most recently. */
export interface Finding {
  namespace: string;
  kind: IncidentKind;
  /** Absent for an inbox command that names no job. */
  jobKey?: Key;
  handler: string;
  reason: string;
  runId?: string;
  lastTroubleTime: number;
}

export interface Incident extends Finding {
  id: number;
  scope: IncidentScope;
  jobCount: number;
  openedTime: number;
  /** It has recovered, and closes at this time unless its trouble comes back. */
  settleTime?: number;
  closed?: { time: number; resolution: string; actor?: string };
  /** A digest of what it is about, which a later incident about the same thing shares. */
  subject: string;
  /** When a job last became part of it. */
  joinedTime: number;
  /** How many incidents with its subject came just before it, one soon after the other. */
  relapses: number;
}

/**
 * A job has at most one trouble on each topic, and each topic is mended in its own way: "runs" by a success,
 * "trigger" when no trigger is in ERROR, and a refused command by an edit.
 */
export interface TroubleRef {
  /** 0 for a refused command, whose job may never have been stored. */
  jobId: number;
  topic: string;
}

export interface Trouble extends Finding, TroubleRef {
  /** Absent until it is serious enough for an incident. */
  incidentId?: number;
  inboxId?: number;
  /** How many runs in a row have ended badly. */
  failures: number;
  /** When a slot was first skipped with no success since. */
  skippedTime?: number;
  /** When to look whether it has become serious, or has gone away unnoticed. */
  reviewTime: number;
  /** Read from its incident. An incident of many jobs closes without a write for each, so their rows outlast it. */
  incidentClosed?: { time: number; byHand: boolean };
}

export const troubleId = ({ jobId, topic }: TroubleRef): string => `${jobId} ${topic}`;

export const isInOpenIncident = (trouble: Trouble | undefined): boolean =>
  trouble?.incidentId !== undefined && !trouble.incidentClosed;

/** Whether a person has closed the incident for a state of things that began at `since`, and so knows of it. */
export const isDismissed = (trouble: Trouble | undefined, since: number): boolean =>
  trouble?.incidentClosed?.byHand === true && since <= trouble.incidentClosed.time;

export const refusalRef = (namespace: string, key: Key | undefined): TroubleRef => ({
  jobId: 0,
  topic: digest([namespace, key?.group, key?.name]),
});

/** Stands for a job's key where a refused command was about a whole group. */
export const wholeGroupKey = (group: string): Key => ({ group, name: "*" });
