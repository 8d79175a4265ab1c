// The rules by which a job's trouble begins, becomes serious enough for an incident, and ends.

import type { JobPolicy } from "../job.ts";
import type { Key } from "../key.ts";
import { type EndedRun, type Occurrence, parseRunId, runId } from "../run.ts";
import { cut } from "../run-lifecycle.ts";
import { type IncidentGroups, type Newcomer, SUCCEEDED } from "./grouping.ts";
import {
  type Finding,
  graceOf,
  type IncidentKind,
  isDismissed,
  isInOpenIncident,
  refusalRef,
  type Trouble,
  type TroubleRef,
  troubleId,
} from "./incident.ts";
import type { RefusedCommand, RunSign } from "./signs.ts";

/** A success or an edit that commits beside the start of a trouble does not see it. The first review finds that. */
const FIRST_REVIEW_MS = 10_000;
/** Later reviews find what SQL or trimming has changed. */
const REVIEW_MS: Record<IncidentKind, number> = {
  FAILED: 3_600_000,
  WAITING: 60_000,
  SKIPPED: 600_000,
  TRIGGER_ERROR: 60_000,
  REFUSED: 600_000,
};

/** A transaction's time is from before it waited for its locks, so a success may seem this much earlier than it committed. */
const COMMIT_LAG_MS = 2000;

export const DELETED = "the job was deleted";

export interface Success extends Occurrence {
  endTime: number;
}

/** How a job stands. */
export interface JobHealth {
  id: number;
  key: Key;
  handler: string;
  policy: JobPolicy;
  durable: boolean;
  deleted: boolean;
  firstLife: number;
  editedTime: number;
  /** It has a trigger that may fire again. */
  hasTrigger: boolean;
  hasRun: boolean;
  /** Pauses hold all its triggers and runs. */
  isPaused: boolean;
  /** Of its successes, the one with the latest slot. It is not looked for while the job is in an open incident. */
  lastSuccess?: Success;
}

export interface BrokenTrigger {
  jobKey: Key;
  error: string;
}

/** What has been read for the jobs concerned. */
export interface Facts {
  jobs: Map<number, JobHealth>;
  brokenTriggers: Map<number, BrokenTrigger>;
  /** For each refusal under review that has come to an end, how. By inbox id. */
  endedRefusals: Map<number, string>;
}

const KINDS = { failed: "FAILED", retrying: "FAILED", waiting: "WAITING", skipped: "SKIPPED" } as const;

const isLater = (a: Occurrence, b: Occurrence): boolean =>
  (a.scheduledTime - b.scheduledTime || a.triggerId - b.triggerId) > 0;

const runOf = (trouble: Trouble): Occurrence | undefined => parseRunId(trouble.runId ?? "");

/** Whether history holds a success that came after the trouble. */
function hasRecovered(trouble: Trouble, success: Success | undefined): boolean {
  if (!success) return false;
  const run = runOf(trouble);
  if (trouble.kind === "FAILED" && run) return !isLater(run, success);
  return success.endTime >= trouble.lastTroubleTime - COMMIT_LAG_MS;
}

export const isPastGrace = (job: { policy: JobPolicy } | undefined, since: number, now: number): boolean =>
  job !== undefined && now - since >= graceOf(job.policy);

/** Whether the sign can be passed over, given the job's trouble as it is stored. */
export function isKnown(sign: RunSign, trouble: Trouble | undefined): boolean {
  if (sign.type === "failed") return false;
  if (sign.type === "skipped") return isInOpenIncident(trouble);
  return isDismissed(trouble, sign.since) || (sign.type === "waiting" && isInOpenIncident(trouble));
}

/** One transaction's working copy of the troubles that it concerns. */
export class Troubles {
  readonly #namespace: string;
  readonly #now: number;
  readonly #facts: Facts;
  readonly #incidents: IncidentGroups;
  readonly #read: Map<string, Trouble>;
  readonly #current: Map<string, Trouble>;
  /** The troubles that have become serious in this transaction. */
  readonly #serious = new Set<string>();

  constructor(namespace: string, now: number, read: Map<string, Trouble>, facts: Facts, incidents: IncidentGroups) {
    this.#namespace = namespace;
    this.#now = now;
    this.#facts = facts;
    this.#incidents = incidents;
    this.#read = read;
    this.#current = new Map(read);
  }

  /** A success that was already under way when a later run failed says nothing of how the job is now. */
  succeeded(run: EndedRun): void {
    const trouble = this.#current.get(troubleId({ jobId: run.jobId, topic: "runs" }));
    if (!trouble) return;
    const failed = trouble.kind === "FAILED" ? runOf(trouble) : undefined;
    const startTime = run.detail.attempts?.at(-1)?.startTime ?? run.endTime;
    if (!failed || !isLater(failed, run) || startTime >= trouble.lastTroubleTime) this.mend(trouble, SUCCEEDED);
  }

  wentWrong(sign: RunSign): void {
    const { type, run, since } = sign;
    const ref = { jobId: run.jobId, topic: "runs" };
    const job = this.#facts.jobs.get(run.jobId);
    if (!job || run.life < job.firstLife || isKnown(sign, this.#current.get(troubleId(ref)))) return;
    const kind = KINDS[type];
    const { lastSuccess, policy } = job;
    if (kind === "FAILED" && lastSuccess && lastSuccess.scheduledTime > run.scheduledTime) return;
    // The run was found waiting before this transaction began.
    if (type === "waiting" && (!job.hasRun || job.isPaused || (lastSuccess?.endTime ?? 0) > since)) return;
    if (type === "retrying" && !isPastGrace(job, since, this.#now)) return;

    const stored = this.#live(ref);
    const earlier = stored && (this.#isSerious(stored) || !hasRecovered(stored, lastSuccess)) ? stored : undefined;
    const failures = (earlier?.failures ?? 0) + (type === "failed" ? 1 : 0);
    const isInARow = failures + (type === "retrying" ? 1 : 0) >= (policy.incidents?.failuresInARow ?? 1);
    const isSerious = kind === "WAITING" || (kind === "FAILED" && isInARow);
    if (type === "retrying" && !isSerious) return;
    const skippedTime = earlier?.skippedTime ?? (type === "skipped" ? since : undefined);
    const finding = { kind, jobKey: job.key, handler: job.handler, reason: sign.reason, runId: runId(run) };
    this.#note(ref, earlier, { ...finding, failures, skippedTime }, isSerious);
  }

  triggerBroke(jobId: number): void {
    const ref = { jobId, topic: "trigger" };
    const broken = this.#facts.brokenTriggers.get(jobId);
    if (!broken) return;
    const handler = this.#facts.jobs.get(jobId)?.handler ?? "";
    this.#note(
      ref,
      this.#live(ref),
      { kind: "TRIGGER_ERROR", jobKey: broken.jobKey, handler, reason: broken.error },
      true,
    );
  }

  refused(refusal: RefusedCommand): void {
    const ref = refusalRef(this.#namespace, refusal.jobKey);
    this.#note(ref, this.#live(ref), { ...refusal, kind: "REFUSED" }, true);
  }

  mend(ref: TroubleRef, resolution: string): void {
    const id = troubleId(ref);
    const incidentId = this.#live(ref)?.incidentId;
    if (incidentId !== undefined) this.#incidents.leave(incidentId, resolution);
    this.#current.delete(id);
    this.#serious.delete(id);
  }

  /** Holds a trouble against the facts: it may have ended, or its grace may have. */
  review(ref: TroubleRef): void {
    const id = troubleId(ref);
    const trouble = this.#current.get(id);
    if (!trouble) return;
    const job = this.#facts.jobs.get(trouble.jobId);
    const resolution = this.#resolutionOf(trouble, job);
    // The row of a closed incident's trouble is kept only to stop a lasting state from opening another.
    const lasts = trouble.topic === "trigger" || job?.hasRun;
    if (resolution || (trouble.incidentClosed && !(trouble.incidentClosed.byHand && lasts))) {
      this.mend(trouble, resolution ?? "");
      return;
    }
    const graceEnd = this.#graceEnd(trouble);
    if (graceEnd <= this.#now) this.#serious.add(id);
    if (trouble.reviewTime > this.#now) return;
    const reviewTime = Math.min(this.#now + REVIEW_MS[trouble.kind], graceEnd > this.#now ? graceEnd : Infinity);
    this.#current.set(id, { ...trouble, reviewTime });
  }

  /** Gives the serious troubles their incidents, and returns what is to be stored. */
  finish(): { saved: Trouble[]; mended: Trouble[] } {
    const newcomers = Array.from(this.#serious, (id): Newcomer => {
      const trouble = this.#current.get(id) as Trouble;
      const job = this.#facts.jobs.get(trouble.jobId);
      return { trouble, isOneShot: trouble.topic === "runs" && !job?.durable && !job?.hasTrigger };
    });
    for (const trouble of this.#incidents.admit(newcomers)) this.#current.set(troubleId(trouble), trouble);
    return {
      saved: [...this.#current.values()].filter((trouble) => trouble !== this.#read.get(troubleId(trouble))),
      mended: [...this.#read.values()].filter((trouble) => !this.#current.has(troubleId(trouble))),
    };
  }

  #live(ref: TroubleRef): Trouble | undefined {
    const trouble = this.#current.get(troubleId(ref));
    return trouble?.incidentClosed ? undefined : trouble;
  }

  #isSerious(trouble: Trouble): boolean {
    return trouble.incidentId !== undefined || this.#serious.has(troubleId(trouble));
  }

  /** When skips that are not yet serious become so. */
  #graceEnd({ jobId, incidentId, skippedTime }: Trouble): number {
    const job = this.#facts.jobs.get(jobId);
    return job && incidentId === undefined && skippedTime !== undefined ? skippedTime + graceOf(job.policy) : Infinity;
  }

  #note(
    ref: TroubleRef,
    earlier: Trouble | undefined,
    news: Omit<Finding, "namespace" | "lastTroubleTime"> & Partial<Trouble>,
    isSerious: boolean,
  ): void {
    const trouble: Trouble = {
      failures: 0,
      ...ref,
      ...news,
      reason: cut(news.reason, 2000),
      namespace: this.#namespace,
      incidentId: earlier?.incidentId,
      lastTroubleTime: this.#now,
      reviewTime: this.#now + (isSerious && earlier?.incidentId === undefined ? FIRST_REVIEW_MS : REVIEW_MS[news.kind]),
    };
    const graceEnd = this.#graceEnd(trouble);
    this.#current.set(troubleId(ref), { ...trouble, reviewTime: Math.min(trouble.reviewTime, graceEnd) });
    if (trouble.incidentId !== undefined) this.#incidents.recur(trouble.incidentId, trouble);
    else if (isSerious) this.#serious.add(troubleId(ref));
  }

  #resolutionOf(trouble: Trouble, job: JobHealth | undefined): string | undefined {
    if (trouble.kind === "REFUSED") return this.#facts.endedRefusals.get(trouble.inboxId ?? 0);
    if (job?.deleted) return DELETED;
    if (trouble.kind === "TRIGGER_ERROR") {
      return this.#facts.brokenTriggers.has(trouble.jobId) ? undefined : "no trigger is in error any more";
    }
    if (!job) return "the job has ended, and its runs are past their retention";
    if (hasRecovered(trouble, job.lastSuccess)) return SUCCEEDED;
    const hasEnded = !job.durable && !job.hasTrigger && !job.hasRun;
    if (hasEnded && job.editedTime > trouble.lastTroubleTime) return "the job was unscheduled";
    const hasFailed = trouble.failures > 0 && (this.#isSerious(trouble) || trouble.skippedTime === undefined);
    if (hasFailed) return undefined;
    if (job.isPaused && trouble.kind !== "FAILED") return "it was paused";
    return trouble.skippedTime === undefined && !job.hasRun ? "its run was cancelled" : undefined;
  }
}
