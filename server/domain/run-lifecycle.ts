// How a run moves between its states. Nothing here reads or writes.
//
//   QUEUED ──start──▶ EXECUTING ──conclude──▶ history, or waiting again
//   A waiting run is PAUSED while it is paused, else BLOCKED while it is behind another, else QUEUED.

import type { Skipped } from "../schedule/index.ts";
import type { Outcome } from "./commands.ts";
import type { JobBrief, JobPolicy } from "./job.ts";
import { sameKey } from "./key.ts";
import type { Attempt, AttemptOutcome, EndedRun, EndedState, Run, RunDetail, SkipCause } from "./run.ts";
import { DEFAULT_PRIORITY, type Trigger } from "./trigger.ts";

/** Losses have their own cap, so that a run which kills its worker ends without using up its neighbours' retries. */
const MAX_LOSSES = 5;
/** A watcher takes only one run at a time that has been lost this often, which tells the killer from its victims. */
const SUSPECT_LOSSES = 3;
/** For a job that gives no number of attempts. With the default waits, this many take about a day. */
const DEFAULT_ATTEMPTS = 38;
/** With no `maxAttempts`, a run that has failed this often is not retried past its next slot, whose run does the work. */
export const ATTEMPTS_BEFORE_YIELDING = 5;
const ATTEMPTS_KEPT = 20;
const TEXT_LENGTH = 1900;

export type Ending = Outcome | { kind: "timedOut" | "lost"; message?: undefined };
type RunnableJob = Pick<JobBrief, "id" | "life" | "handler" | "tenant" | "policy">;

export function cut(text: string, length = TEXT_LENGTH): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

export const isSuspect = (run: Run): boolean => (run.detail.losses ?? 0) >= SUSPECT_LOSSES;

function inherited({ spec, jobKey }: Trigger): RunDetail {
  return sameKey(spec.key, jobKey) ? {} : { triggerKey: spec.key };
}

export interface Birth {
  seq: number;
  namespace: string;
  triggerId: number;
  scheduledTime: number;
  /** When the time allowed for delivery begins. */
  dueTime: number;
  priority?: number;
  detail: RunDetail;
}

export function newRun(job: RunnableJob, birth: Birth): Run {
  const { deliverWithinMs } = job.policy;
  return {
    seq: birth.seq,
    namespace: birth.namespace,
    jobId: job.id,
    life: job.life,
    triggerId: birth.triggerId,
    scheduledTime: birth.scheduledTime,
    handler: job.handler,
    tenant: job.tenant,
    priority: birth.priority ?? DEFAULT_PRIORITY,
    state: "QUEUED",
    dueTime: birth.dueTime,
    attempt: 0,
    leaseId: 0,
    watcherId: 0,
    worker: "",
    startTime: 0,
    awaited: false,
    detail: deliverWithinMs ? { ...birth.detail, expiryTime: birth.dueTime + deliverWithinMs } : birth.detail,
  };
}

export function birthFrom(trigger: Trigger, seq: number, scheduledTime: number, slot: number): Birth {
  const { priority, data, timing } = trigger.spec;
  const detail = inherited(trigger);
  if (timing.jitterMs) detail.slot = slot;
  if (Object.keys(data).length > 0) detail.data = data;
  return {
    seq,
    namespace: trigger.namespace,
    triggerId: trigger.id,
    scheduledTime,
    dueTime: scheduledTime,
    priority,
    detail,
  };
}

/** It takes a fresh id in place of the trigger's, so that a backfill can still run these occurrences. */
export function skipRecord(
  trigger: Trigger,
  { life, handler, tenant }: Pick<JobBrief, "life" | "handler" | "tenant">,
  id: number,
  skipped: Skipped,
  { reason, subject, by }: SkipCause,
  now: number,
): EndedRun {
  return {
    jobId: trigger.jobId,
    triggerId: id,
    scheduledTime: skipped.first,
    namespace: trigger.namespace,
    life,
    handler,
    tenant,
    state: "SKIPPED",
    endTime: now,
    reason,
    detail: { ...inherited(trigger), skipped: { ...skipped, subject, by } },
  };
}

export function withDetail(run: Run, change: RunDetail): Run {
  const detail = { ...run.detail, ...change };
  const waiting = detail.paused ? "PAUSED" : detail.behind ? "BLOCKED" : "QUEUED";
  return { ...run, detail, state: run.state === "EXECUTING" ? run.state : waiting };
}

export const markAwaited = (run: Run): Run => (run.awaited ? run : { ...run, awaited: true });

/** Adds a run to a job's live runs. If the job does not overlap, it waits its turn. */
export function admit(runs: readonly Run[], run: Run, policy: JobPolicy): Run[] {
  if (policy.overlap === "allow" || runs.length === 0) return [...runs, run];
  return [...runs, withDetail(run, { behind: true })].map(markAwaited);
}

/** Puts a job's live runs under a new overlap policy. Those that are executing go on. */
export function readmit(runs: readonly Run[], policy: JobPolicy): Run[] {
  if (policy.overlap === "allow") return runs.map((run) => withDetail(run, { behind: undefined }));
  const executing = runs.filter((run) => run.state === "EXECUTING");
  // Among several none keeps the turn, or its next attempt would start beside the others.
  const first = executing.length > 1 ? undefined : (executing[0] ?? runs.find((run) => run.state === "QUEUED"));
  return runs.map((run) => markAwaited(run === first ? run : withDetail(run, { behind: true })));
}

/** An attempt that is executing counts against the tenant that it was delivered for, until it ends. */
export function withTenant(run: Run, tenant: string | undefined): Run {
  if (run.state !== "EXECUTING") return { ...run, tenant };
  return withDetail(run, { nextTenant: tenant === run.tenant ? undefined : (tenant ?? "") });
}

export function start(
  run: Run,
  leaseId: number,
  watcher: { id: number; worker: string },
  timeoutMs: number,
  now: number,
): Run {
  return {
    ...run,
    state: "EXECUTING",
    dueTime: now + timeoutMs,
    attempt: run.attempt + 1,
    leaseId,
    watcherId: watcher.id,
    worker: watcher.worker,
    startTime: now,
  };
}

export function end(run: Run, state: EndedState, reason: string | undefined, now: number): EndedRun {
  const { jobId, triggerId, scheduledTime, namespace, life, handler, tenant } = run;
  const { triggerKey, slot, data, attempts, progress } = run.detail;
  // The data is kept only where the run can be retried.
  const detail = {
    triggerKey,
    slot,
    attempts,
    progress,
    data: state === "SUCCEEDED" || state === "CANCELLED" ? undefined : data,
    stop: state === "LOST" ? run.detail.stop : undefined,
  };
  return { jobId, triggerId, scheduledTime, namespace, life, handler, tenant, state, endTime: now, reason, detail };
}

/** The run as it ends, if it has not started and its deliver-by time has passed. */
export function expire(run: Run, now: number): EndedRun | undefined {
  if (run.attempt > 0 || now <= (run.detail.expiryTime ?? Infinity)) return undefined;
  return end(run, "EXPIRED", "it did not start by its deliver-by time", now);
}

/** A waiting run ends at once. An executing one may finish, and is never delivered again. */
export function stop(run: Run, reason: string, abort: boolean, now: number): Run | EndedRun {
  if (run.state !== "EXECUTING") return end(run, "CANCELLED", reason, now);
  return run.detail.stop && (run.detail.stop.abort || !abort) ? run : withDetail(run, { stop: { reason, abort } });
}

function waitAgain(run: Run, dueTime: number, change: RunDetail = {}): Run {
  const waiting: Run = { ...run, state: "QUEUED", dueTime, leaseId: 0, watcherId: 0, worker: "", startTime: 0 };
  const tenant = (run.detail.nextTenant ?? run.tenant) || undefined;
  return withDetail({ ...waiting, tenant }, { ...change, replaced: undefined, nextTenant: undefined });
}

function backoffMs(policy: JobPolicy, failures: number): number {
  const fullMs = Math.min(
    policy.initialBackoffMs * policy.multiplier ** Math.min(failures - 1, 100),
    policy.maxBackoffMs,
  );
  return Math.round((fullMs || 0) * (1 - Math.random() / 5));
}

function withAttemptEnded(run: Run, outcome: AttemptOutcome, error: string | undefined, now: number): Run {
  const { attempt: number, leaseId, worker, startTime } = run;
  const attempt: Attempt = { number, leaseId, worker, startTime, endTime: now, outcome, error };
  const attempts = run.detail.attempts ? [...run.detail.attempts, attempt].slice(-ATTEMPTS_KEPT) : [attempt];
  return { ...run, detail: { ...run.detail, attempts } };
}

function errorOf(ending: Ending): string | undefined {
  if (ending.kind === "failed") return cut(ending.message);
  if (ending.kind === "interrupted") return cut(ending.message || "its worker cut it short");
  if (ending.kind === "timedOut") return cut(ending.message || "timed out: no result or heartbeat by its deadline");
  return ending.kind === "lost" ? "worker lost" : undefined;
}

/** What becomes of an executing run when its attempt ends. `nextSlot` is its trigger's, where that may matter. */
export function conclude(
  executing: Run,
  ending: Ending,
  policy: JobPolicy,
  now: number,
  nextSlot = Infinity,
): Run | EndedRun {
  const stopped = executing.detail.stop;
  if (ending.kind === "released") {
    if (stopped) return end(executing, "CANCELLED", stopped.reason, now);
    return waitAgain({ ...executing, attempt: executing.attempt - 1 }, executing.scheduledTime);
  }
  const error = errorOf(ending);
  const run = withAttemptEnded(executing, ending.kind, error, now);
  if (ending.kind === "succeeded") return end(run, "SUCCEEDED", undefined, now);
  // An interruption that answers a cancellation is that cancellation's outcome.
  const isCutShort = ending.kind === "interrupted" && !stopped?.abort;
  const isUnknown = isCutShort || ending.kind === "lost" || ending.kind === "timedOut";
  if (policy.atMostOnce && isUnknown) return end(run, "LOST", error, now);
  if (stopped) return end(run, "CANCELLED", stopped.reason, now);
  if (ending.kind === "snoozed") return waitAgain(run, now + ending.delayMs);
  if (ending.kind === "interrupted") return waitAgain(run, run.scheduledTime);
  if (ending.kind === "lost") {
    const losses = (run.detail.losses ?? 0) + 1;
    if (losses >= MAX_LOSSES) return end(run, "LOST", `worker lost ${losses} times`, now);
    return waitAgain(run, run.scheduledTime, { losses });
  }
  const failures = (run.detail.failures ?? 0) + 1;
  const askedMs = ending.kind === "failed" ? (ending.retryAfterMs ?? 0) : 0;
  const retryTime = now + Math.max(backoffMs(policy, failures), askedMs);
  const yields = policy.maxAttempts === 0 && failures >= ATTEMPTS_BEFORE_YIELDING && retryTime >= nextSlot;
  const isPermanent = policy.atMostOnce || (ending.kind === "failed" && ending.permanent);
  const isFinal = isPermanent || yields || failures >= (policy.maxAttempts || DEFAULT_ATTEMPTS);
  return isFinal ? end(run, "FAILED", error, now) : waitAgain(run, retryTime, { failures });
}
