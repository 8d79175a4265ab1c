import { messageOf } from "../../errors.ts";
import { type Skipped, type Step, step } from "../../schedule/index.ts";
import { findJobBriefs, tryLockJobs } from "../../store/jobs.ts";
import type { JobBrief, Run, SkipReason, Trigger } from "../../store/model.ts";
import { findJobsWithUnstartedRuns, lockRunsOfJobs } from "../../store/runs.ts";
import type { Settings } from "../../store/settings.ts";
import { putAll } from "../edits/workspace.ts";
import { admit, awaited, birthFrom, cut, newRun, skipRecord, stop } from "../runs/lifecycle.ts";
import { firstExcluded, planOf } from "../settings.ts";
import type { Transaction } from "../transaction.ts";
import { INLINE_CONTENT_BYTES } from "./placement.ts";

/** Slots that pass while a trigger is blocked misfire this soon, so that an absent worker comes back to no flood. */
const BLOCKED_THRESHOLD_MS = 2000;

export interface Fired {
  jobs: Map<number, JobBrief>;
  /** The triggers that went to ERROR. */
  broken: Trigger[];
}

/** Advances due triggers, which the transaction has locked, and records the runs that they give as queued. */
export async function fire(tx: Transaction, triggers: Trigger[]): Promise<Fired> {
  const settings = await tx.settings();
  const firedBefore = triggers.filter(({ progress }) => progress.previous !== null).map((trigger) => trigger.jobId);
  const [jobs, unstarted] = await Promise.all([
    findJobBriefs(
      tx,
      triggers.map((trigger) => trigger.jobId),
      INLINE_CONTENT_BYTES,
    ),
    findJobsWithUnstartedRuns(tx, firedBefore),
  ]);
  const exclusive = [...jobs.values()].filter((job) => job.policy.overlap !== "allow").map((job) => job.id);
  const locked = await tryLockJobs(tx, exclusive);
  const live = await lockRunsOfJobs(tx, [...locked, ...unstarted]);

  const broken: Trigger[] = [];
  for (const trigger of triggers) {
    const job = jobs.get(trigger.jobId);
    const runs = live.get(trigger.jobId) ?? [];
    // Another node may be firing a sibling trigger; this one is then left for the next pass.
    const turn: Turn =
      job && job.policy.overlap !== "allow" && !locked.has(job.id)
        ? { change: { state: "WAITING" }, runs }
        : fireOne(tx, settings, trigger, job, runs);
    const after = { ...trigger, acquiredBy: undefined, ...turn.change };
    tx.triggers.put(trigger.id, trigger, after);
    putAll(tx.runs, runs, turn.runs, (run) => run.seq);
    live.set(trigger.jobId, turn.runs);
    if (after.state === "ERROR") broken.push(after);
  }
  return { jobs, broken };
}

interface Turn {
  change: Partial<Trigger>;
  /** The job's live runs afterwards. */
  runs: Run[];
}

function nextStep(trigger: Trigger, settings: Settings, now: number): Step & { excludedTime?: number } {
  if (trigger.corrupt) throw new Error(trigger.corrupt);
  if (trigger.progress.next === null) throw new Error("it is waiting, and NEXT_FIRE_TIME is NULL");
  const plan = planOf(trigger.spec, settings);
  if (trigger.wasBlocked)
    plan.misfire = { ...plan.misfire, thresholdMs: Math.min(plan.misfire.thresholdMs, BLOCKED_THRESHOLD_MS) };
  const next = step(plan, trigger.progress, now);
  const excludedTime = firstExcluded(plan, next.progress, now);
  return excludedTime === undefined ? next : { ...next, excludedTime };
}

function fireOne(tx: Transaction, settings: Settings, trigger: Trigger, job: JobBrief | undefined, runs: Run[]): Turn {
  const failed = (error: string): Turn => ({ change: { state: "ERROR", error: cut(error) }, runs });
  if (!job || job.corrupt) return failed(job?.corrupt ?? "its job's row is missing");
  const { overlap } = job.policy;
  const unstarted = runs.find((run) => run.triggerId === trigger.id && run.attempt === 0 && !run.detail.manual);
  // One that only waits its turn is a matter for the overlap policy, unless every occurrence is wanted.
  if (unstarted && (!unstarted.detail.behind || trigger.spec.misfire.policy === "catchUp")) {
    return {
      change: { state: "BLOCKED", wasBlocked: true },
      runs: runs.map((run) => (run === unstarted ? awaited(run) : run)),
    };
  }

  let next: ReturnType<typeof nextStep>;
  try {
    next = nextStep(trigger, settings, tx.now);
  } catch (error) {
    return failed(messageOf(error));
  }
  const { fire: time, progress, excludedTime } = next;
  const skip = (skipped: Skipped, reason: SkipReason) =>
    tx.ended.push(skipRecord(trigger, job.handler, tx.newId(), skipped, reason, tx.now));
  if (next.skipped) skip(next.skipped, "misfire");
  const change: Partial<Trigger> = {
    progress,
    excludedTime,
    state: progress.next === null ? "COMPLETE" : "WAITING",
    wasBlocked: false,
  };
  if (time === undefined) return { change, runs };

  if ((overlap === "skip" && runs.some((run) => run.state !== "PAUSED")) || (overlap === "queueOne" && unstarted)) {
    skip({ first: time, last: time, count: 1 }, "overlap");
    return { change, runs };
  }
  const earlier = overlap === "cancelEarlier" ? runs.flatMap((run) => supersede(tx, run)) : runs;
  return { change, runs: admit(earlier, newRun(job, birthFrom(trigger, tx.newId(), time)), job.policy) };
}

function supersede(tx: Transaction, run: Run): Run[] {
  const stopped = stop(run, "overlap: a later run of the job came due", true, tx.now);
  if ("seq" in stopped) return [stopped];
  tx.ended.push(stopped);
  return [];
}
