// What a transaction's changes say about the health of its jobs.

import type { EditRecord } from "../audit.ts";
import type { Job } from "../job.ts";
import type { Key } from "../key.ts";
import type { EndedRun, Occurrence, Run } from "../run.ts";
import type { Trigger } from "../trigger.ts";
import { type TroubleRef, troubleId } from "./incident.ts";
import { isNoticeJob } from "./notices.ts";

/** A run that did not go as it should. */
export interface RunSign {
  /** A "retrying" run has just failed an attempt, and will have another. */
  type: "failed" | "retrying" | "waiting" | "skipped";
  run: Occurrence & { life: number };
  reason: string;
  /** When this state of things began. */
  since: number;
}

export interface InboxSign {
  inboxId: number;
  command: string;
  /** The request's JSON, or nothing if it was too long to read. */
  request: string;
  /** Absent if it was applied. */
  error?: string;
}

export interface RefusedCommand {
  inboxId: number;
  jobKey?: Key;
  handler: string;
  reason: string;
}

export interface JobChange {
  before?: Job;
  after: Job;
}

type Changes<T> = { all(): Iterable<{ before?: T; after?: T }> };

/** One write of a transaction. */
export interface Written {
  jobs: Changes<Job>;
  triggers: Changes<Trigger>;
  runs: Changes<Run>;
  ended: readonly EndedRun[];
  audit: readonly EditRecord[];
}

const ENDINGS: Partial<Record<EndedRun["state"], string>> = { EXPIRED: "a run expired", LOST: "a run was lost" };
const CANCELLED_BY_OVERLAP = "overlap:";

/**
 * Gathers a transaction's signs. Good news matters only to an open incident, so while the namespace has none, a
 * healthy write leaves nothing here.
 */
export class Signs {
  readonly bad: RunSign[] = [];
  readonly successes: EndedRun[] = [];
  readonly inbox: InboxSign[] = [];
  /** Jobs that are to be looked at again, since something may have mended them. */
  readonly touchedJobIds = new Set<number>();
  /** Jobs that have just been found with a trigger in ERROR. */
  readonly brokenJobIds = new Set<number>();
  /** Changes to jobs that have an incident policy, or had one, and to the notice job. */
  readonly jobs: JobChange[] = [];
  /** What callers have done to jobs, as opposed to handlers' results. */
  readonly edited: JobChange[] = [];
  /** The troubles whose time for review has come, by `troubleId`. */
  readonly reviews = new Map<string, TroubleRef>();
  /** The incident that a person is closing. Tracking fills in `wasOpen`. */
  closing?: { id: number; actor: string; wasOpen?: boolean };
  /** An incident's settle time has come. */
  hasSettled = false;
  /** A handler, a group or the namespace has been paused. */
  hasWidePause = false;
  readonly #hasIncidents: boolean;

  constructor(hasIncidents: boolean) {
    this.#hasIncidents = hasIncidents;
  }

  get isEmpty(): boolean {
    const listed = this.bad.length + this.successes.length + this.inbox.length + this.jobs.length + this.edited.length;
    return listed + this.touchedJobIds.size === 0 && !this.isCertainToMatter;
  }

  /** Whether incidents are to be looked at under their lock, whatever is stored. */
  get isCertainToMatter(): boolean {
    return (
      this.closing !== undefined ||
      this.hasWidePause ||
      this.hasSettled ||
      this.reviews.size + this.brokenJobIds.size > 0 ||
      this.inbox.some(({ error }) => error !== undefined) ||
      this.bad.some(({ type }) => type === "failed")
    );
  }

  asksToReview(ref: TroubleRef): boolean {
    return this.touchedJobIds.has(ref.jobId) || this.reviews.has(troubleId(ref));
  }

  /** `marks` say what became of the commands that were applied or refused, in their order. */
  noteInboxCommands(
    rows: { id: number; command: string | null; request: string | null }[],
    marks: { id: number; error?: string }[],
  ): void {
    if (!this.#hasIncidents && marks.every(({ error }) => error === undefined)) return;
    const byId = new Map(rows.map((row) => [row.id, row]));
    for (const { id, error } of marks) {
      const { command, request } = byId.get(id) ?? {};
      this.inbox.push({ inboxId: id, command: command ?? "", request: request ?? "", error });
    }
  }

  collect({ jobs, triggers, runs, ended, audit }: Written): void {
    for (const { before, after } of jobs.all()) {
      if (!after) continue;
      if (after.policy.incidents || before?.policy.incidents || isNoticeJob(before?.key))
        this.jobs.push({ before, after });
      if (!this.#hasIncidents || after.edited === before?.edited) continue;
      this.edited.push({ before, after });
      if (before) this.touchedJobIds.add(after.id);
    }
    for (const { before, after } of triggers.all()) {
      if (after?.state === "ERROR" && before?.state !== "ERROR") this.brokenJobIds.add(after.jobId);
      if (before?.state === "ERROR" && after?.state !== "ERROR") this.touchedJobIds.add(before.jobId);
    }
    for (const { before, after } of runs.all()) {
      if (after?.detail.failures && after.detail.failures > (before?.detail.failures ?? 0)) this.#retrying(after);
    }
    let firedJobIds: Set<number | undefined> | undefined;
    for (const run of ended) {
      if (run.state === "SUCCEEDED") {
        if (this.#hasIncidents) this.successes.push(run);
      } else if (run.state === "SKIPPED") {
        firedJobIds ??= new Set(Array.from(runs.all(), ({ before, after }) => (before ? undefined : after?.jobId)));
        this.#skipped(run, firedJobIds.has(run.jobId));
      } else this.#ended(run);
    }
    this.hasWidePause ||= this.#hasIncidents && audit.some(({ jobId, action }) => jobId === 0 && action === "paused");
  }

  #retrying(run: Run): void {
    const failed = run.detail.attempts?.filter(({ outcome }) => outcome === "failed" || outcome === "timedOut") ?? [];
    // Attempts from before a retry by hand are still listed, and are not counted in `failures`.
    const first = failed.slice(-(run.detail.failures ?? 1))[0];
    const last = failed.at(-1);
    if (!first || !last || first === last) return;
    const reason = `${last.error} (attempt ${last.number}; it is still being retried)`;
    this.bad.push({ type: "retrying", run, reason, since: first.endTime });
  }

  /**
   * Slots that a trigger skips for want of a watcher, or behind a backlog, wait for a run that is itself found waiting.
   * A misfire that runs one of its slots leaves it to that run to show how the job is.
   */
  #skipped(run: EndedRun, hasFired: boolean): void {
    const sign = { type: "skipped", run, since: run.endTime } as const;
    if (run.reason === "overlap") this.bad.push({ ...sign, reason: "an earlier run had not ended" });
    if (run.reason !== "misfire" || hasFired) return;
    const reason = run.detail.skipped?.subject === "no node" ? "no node was running" : "it could not be fired in time";
    this.bad.push({ ...sign, reason });
  }

  #ended(run: EndedRun): void {
    const since = run.endTime;
    if (run.state === "CANCELLED" && run.reason?.startsWith(CANCELLED_BY_OVERLAP)) {
      this.bad.push({ type: "skipped", run, since, reason: "a run was cancelled because the next came due" });
    } else if (run.state === "CANCELLED" || run.detail.stop) {
      if (this.#hasIncidents) this.touchedJobIds.add(run.jobId);
    } else {
      const reason = [ENDINGS[run.state], run.reason].filter(Boolean).join(": ") || "its handler gave no reason";
      this.bad.push({ type: "failed", run, since, reason });
    }
  }
}
