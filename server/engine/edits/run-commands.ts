// The commands on runs: cancel and retry.

import type { Answer, Author, Edit, RunFilter } from "../../domain/commands.ts";
import { holdRuns } from "../../domain/edits/pauses.ts";
import { type EndedRun, type EndedState, type Occurrence, type Run, runId } from "../../domain/run.ts";
import { Refusal } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { deleteEndedRuns, type EndedPosition, lockEndedRuns, scanEndedRuns } from "../../store/history.ts";
import { findBriefsOfRuns, NO_CONTENT, renewLives } from "../../store/job-briefs.ts";
import { PAGE_SIZE } from "../../store/job-searches.ts";
import { findJobsByKey } from "../../store/jobs.ts";
import { lockRunsOfJobs } from "../../store/runs.ts";
import type { Transaction } from "../transaction.ts";
import { noSuchJob } from "./job-commands.ts";
import type { RunStep } from "./visit-jobs.ts";
import { Workspace } from "./workspace.ts";

const RETRIABLE: EndedState[] = ["FAILED", "LOST", "EXPIRED"];
/** An at-most-once run can be lost after it was cancelled, and it stays cancelled. */
const isRetriable = (run: EndedRun) => RETRIABLE.includes(run.state) && !run.detail.stop;

const noSuchRun = (run: Occurrence) => new Refusal("notFound", "RUN_NOT_FOUND", `there is no run ${runId(run)}`);

export async function cancelRun(tx: Transaction, author: Author, target: Occurrence): Promise<Answer> {
  const id = runId(target);
  const workspace = await Workspace.load(tx, { jobIds: [target.jobId] });
  const [job] = workspace.jobs;
  if (!job) throw noSuchRun(target);
  const wasLive = workspace.edit(job.key, author, (draft) => {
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

/**
 * Moves runs from history back to the queue, under the same ids and with the content of the lives that fired them.
 * Returns those that it moved. Runs that were chosen by a filter, and not one by one, respect the pauses.
 */
async function revive(
  tx: Transaction,
  author: Author,
  targets: Occurrence[],
  isByFilter: boolean,
): Promise<EndedRun[]> {
  const revived: EndedRun[] = [];
  const wantedBy = (runs: Occurrence[]) => ({ jobIds: runs.map((run) => run.jobId) });
  for await (const [workspace, slice] of Workspace.inSlices(tx, targets, wantedBy)) {
    revived.push(...(await reviveIn(workspace, tx, author, slice, isByFilter)));
  }
  return revived;
}

/** For runs whose jobs are all in the workspace. The caller saves it. */
async function reviveIn(
  workspace: Workspace,
  tx: Transaction,
  author: Author,
  targets: Occurrence[],
  isByFilter: boolean,
): Promise<EndedRun[]> {
  const candidates = (await lockEndedRuns(tx, tx.namespace, targets)).filter(isRetriable);
  const lifeOf = await findBriefsOfRuns(tx, candidates, NO_CONTENT);
  const byJob = Map.groupBy(candidates, (run) => run.jobId);
  const revived = workspace.jobs.flatMap((job) =>
    workspace.edit(job.key, author, (draft) => {
      const { inLife } = draft;
      const retriable = byJob.get(job.id)?.filter((run) => run.life >= job.firstLife && lifeOf(run)) ?? [];
      const runs = retriable.slice(0, Math.max(0, LIMITS.live_runs_per_job - draft.runs.length));
      const added = new Set<Run["seq"]>();
      for (const run of runs) {
        const priority = draft.triggers.find(({ id }) => id === run.triggerId)?.spec.priority;
        const detail = { ...run.detail, revived: !inLife || undefined };
        added.add(draft.addRun({ ...run, priority, detail }, lifeOf(run), run.detail.attempts?.at(-1)?.number).seq);
        draft.record("run retried", runId(run));
      }
      if (isByFilter) holdRuns(draft, (run) => added.has(run.seq));
      return runs;
    }),
  );
  await deleteEndedRuns(tx, revived);
  await renewLives(tx, revived, tx.now);
  return revived;
}

export async function retryRun(tx: Transaction, author: Author, target: Occurrence): Promise<Answer> {
  if ((await revive(tx, author, [target], false)).length > 0) return { outcome: "updated", count: 1 };
  const [ended] = await lockEndedRuns(tx, tx.namespace, [target]);
  const live = (await lockRunsOfJobs(tx, [target.jobId])).get(target.jobId) ?? [];
  const run = ended ?? live.find((each) => runId(each) === runId(target) && each.namespace === tx.namespace);
  if (!run) throw noSuchRun(target);
  const why =
    ended && isRetriable(ended)
      ? "its job was deleted, has too many live runs, or no longer has the content that it ran with"
      : (ended?.detail.stop?.reason ?? `it is ${run.state}`);
  throw new Refusal("failedPrecondition", "RUN_NOT_RETRIABLE", `run ${runId(run)} cannot be retried: ${why}`);
}

/** Where the search for runs in one state goes on. */
interface Search {
  state: EndedState;
  after: EndedPosition;
}

/** Each step waits its turn for JOB_ACCESS, so a filter that meets few runs is dealt with in one. */
export async function retryFailed(step: RunStep, edit: Edit, filter: RunFilter): Promise<Answer> {
  const { namespace } = edit;
  const { jobKey, group, handler, tenant, endedAfter = 0, endedBefore = Infinity } = filter;
  const start = { endTime: endedAfter, jobId: 0, triggerId: 0, scheduledTime: 0 };
  let searches: Search[] = (["FAILED", "LOST"] as const).map((state) => ({ state, after: start }));
  let [count, before] = [0, endedBefore];
  while (searches.length > 0) {
    const done = await step(async (tx) => {
      const [job] = await findJobsByKey(tx, namespace, jobKey ? [jobKey] : []);
      if (jobKey && !job) throw noSuchJob(jobKey);
      // Runs that fail again meanwhile end after the first step began, so none is retried twice.
      const scope = { jobId: job?.id, group, handler, tenant, before: Math.min(before, tx.now + 1) };
      const rest = [...searches];
      let revived = 0;
      for (let search = rest.shift(); search; search = rest.shift()) {
        const { state, after } = search;
        const { matches, last } = await scanEndedRuns(tx, namespace, { ...scope, state }, after, PAGE_SIZE);
        if (matches.length > 0) revived += (await revive(tx, edit, matches, true)).length;
        if (!last) continue;
        rest.unshift({ state, after: last });
        break;
      }
      return { rest, revived, before: scope.before };
    });
    [searches, count, before] = [done.rest, count + done.revived, done.before];
  }
  return { outcome: count > 0 ? "updated" : "unchanged", count };
}
