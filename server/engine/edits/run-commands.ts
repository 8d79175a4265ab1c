// The commands on runs: backfill, cancel and retry.

import { invalid, Refusal } from "../../errors.ts";
import { checkLimit, LIMITS } from "../../limits.ts";
import { fireTimes } from "../../schedule/index.ts";
import { deleteEndedRuns, type EndedPosition, lockEndedRuns, scanEndedRuns } from "../../store/history.ts";
import { findJobsByKey } from "../../store/jobs.ts";
import {
  type EndedRun,
  type EndedState,
  type Key,
  keyText,
  type Occurrence,
  runId,
  sameKey,
  type Trigger,
} from "../../store/model.ts";
import { lockRunsOfJobs } from "../../store/runs.ts";
import { PAGE_SIZE } from "../../store/walks.ts";
import type { Answer, Edit, RunFilter } from "../commands.ts";
import { birthFrom } from "../runs/lifecycle.ts";
import type { Transaction } from "../transaction.ts";
import { inField, type JobDraft } from "./draft.ts";
import { noSuchJob, noSuchTrigger } from "./job-commands.ts";
import type { Step } from "./steps.ts";
import { Workspace } from "./workspace.ts";

const RETRIABLE: EndedState[] = ["FAILED", "LOST", "EXPIRED"];
/** An at-most-once run can be lost after it was cancelled, and it stays cancelled. */
const isRetriable = (run: EndedRun) => RETRIABLE.includes(run.state) && !run.detail.stop;

const noSuchRun = (run: Occurrence) => new Refusal("notFound", "RUN_NOT_FOUND", `there is no run ${runId(run)}`);

function occurrencesBetween(draft: JobDraft, { spec, progress }: Trigger, from: number, to: number): number[] {
  if (to > draft.stamp.time) throw invalid("end_time", "it is in the future");
  // A trigger that was given no start reaches back before it was stored, in step with its later slots.
  const { schedule, startTime } = spec.timing;
  let { start } = progress;
  if (startTime === undefined && from < start) {
    if (schedule.kind === "cron" || (schedule.kind === "dailyWindow" && progress.repeatCount === null)) start = from;
    else if (schedule.kind === "interval" && progress.repeatCount === null) {
      start -= Math.ceil((start - from) / schedule.everyMs) * schedule.everyMs;
    }
  }
  // What the trigger has yet to reach is its own to fire.
  const until = Math.min(to, (progress.next ?? Infinity) - 1);
  const times = inField("trigger_key", () =>
    fireTimes(draft.plan(spec), { ...progress, start }, from - 1, LIMITS.backfill_count + 1, until),
  );
  checkLimit("backfill_count", times.length, "end_time");
  return times;
}

export async function backfill(
  tx: Transaction,
  actor: string,
  triggerKey: Key,
  from: number,
  to: number,
): Promise<Answer> {
  const workspace = await Workspace.load(tx, { triggerKeys: [triggerKey] });
  const jobKey = workspace.ownerOf(triggerKey);
  if (!jobKey) throw noSuchTrigger(triggerKey);
  const { trigger, times } = workspace.edit(jobKey, actor, (draft) => {
    const trigger = draft.triggers.find(({ spec }) => sameKey(spec.key, triggerKey)) as Trigger;
    return { trigger, times: occurrencesBetween(draft, trigger, from, to) };
  });
  const occurrences = times.map((scheduledTime) => ({ jobId: trigger.jobId, triggerId: trigger.id, scheduledTime }));
  const ended = await lockEndedRuns(tx, tx.namespace, occurrences);
  const runs = workspace.edit(jobKey, actor, (draft) => {
    const taken = new Set([...ended, ...draft.runs].map(runId));
    draft.record("backfilled", keyText(triggerKey));
    return occurrences
      .filter((occurrence) => !taken.has(runId(occurrence)))
      .map(({ scheduledTime }) => draft.addRun(birthFrom(trigger, 0, scheduledTime)));
  });
  await workspace.save();
  return {
    outcome: runs.length > 0 ? "created" : "unchanged",
    runs: runs.map((run) => ({ id: runId(run), state: run.state })),
  };
}

export async function cancelRun(tx: Transaction, actor: string, target: Occurrence): Promise<Answer> {
  const id = runId(target);
  const workspace = await Workspace.load(tx, { jobIds: [target.jobId] });
  const [job] = workspace.jobs;
  if (!job) throw noSuchRun(target);
  const wasLive = workspace.edit(job.key, actor, (draft) => {
    draft.stopRuns((run) => runId(run) === id, "cancelled", true);
    if (draft.begun.length + draft.ended.length === 0) return undefined;
    draft.record("run cancelled", id);
    return draft.begun.length > 0 ? "EXECUTING" : "CANCELLED";
  });
  await workspace.save();
  const state = wasLive ?? (await lockEndedRuns(tx, tx.namespace, [target]))[0]?.state;
  if (!state) throw noSuchRun(target);
  return { outcome: wasLive ? "updated" : "unchanged", runs: [{ id, state }] };
}

/** Moves runs from history back to the queue, under the same ids. Returns those that it moved. */
async function revive(tx: Transaction, actor: string, targets: Occurrence[]): Promise<EndedRun[]> {
  const workspace = await Workspace.load(tx, { jobIds: targets.map((run) => run.jobId) });
  const byJob = Map.groupBy(await lockEndedRuns(tx, tx.namespace, targets), (run) => run.jobId);
  const revived = workspace.jobs.flatMap((job) =>
    workspace.edit(job.key, actor, (draft) => {
      const retriable = byJob.get(job.id)?.filter(isRetriable) ?? [];
      const runs = job.deleted ? [] : retriable.slice(0, Math.max(0, LIMITS.live_runs_per_job - draft.runs.length));
      for (const run of runs) {
        const priority = draft.triggers.find(({ id }) => id === run.triggerId)?.spec.priority;
        draft.addRun({ ...run, priority }, run.detail.attempts?.at(-1)?.number);
        draft.record("run retried", runId(run));
      }
      return runs;
    }),
  );
  await deleteEndedRuns(tx, revived);
  await workspace.save();
  return revived;
}

export async function retryRun(tx: Transaction, actor: string, target: Occurrence): Promise<Answer> {
  if ((await revive(tx, actor, [target])).length > 0) return { outcome: "updated", count: 1 };
  const [ended] = await lockEndedRuns(tx, tx.namespace, [target]);
  const live = (await lockRunsOfJobs(tx, [target.jobId])).get(target.jobId) ?? [];
  const run = ended ?? live.find((each) => runId(each) === runId(target) && each.namespace === tx.namespace);
  if (!run) throw noSuchRun(target);
  const why =
    ended && isRetriable(ended)
      ? "its job is deleted, or has too many live runs"
      : (ended?.detail.stop?.reason ?? `it is ${run.state}`);
  throw new Refusal("failedPrecondition", "RUN_NOT_RETRIABLE", `run ${runId(run)} cannot be retried: ${why}`);
}

export async function retryFailed(step: Step, { namespace, actor }: Edit, filter: RunFilter): Promise<Answer> {
  const { jobKey, group, handler, endedAfter = 0, endedBefore = Infinity } = filter;
  // Runs that fail again meanwhile end after `before`, so none is retried twice.
  const { jobId, before } = await step(async (tx) => {
    const [job] = await findJobsByKey(tx, namespace, jobKey ? [jobKey] : []);
    if (jobKey && !job) throw noSuchJob(jobKey);
    return { jobId: job?.id, before: Math.min(endedBefore, tx.now + 1) };
  });
  let count = 0;
  for (const state of ["FAILED", "LOST"] as const) {
    let position: EndedPosition | undefined = { endTime: endedAfter, jobId: 0, triggerId: 0, scheduledTime: 0 };
    while (position) {
      const after: EndedPosition = position;
      const page = await step(async (tx) => {
        const { matches, last } = await scanEndedRuns(
          tx,
          namespace,
          { state, jobId, group, handler, before },
          after,
          PAGE_SIZE,
        );
        return { last, count: (await revive(tx, actor, matches)).length };
      });
      position = page.last;
      count += page.count;
    }
  }
  return { outcome: count > 0 ? "updated" : "unchanged", count };
}
