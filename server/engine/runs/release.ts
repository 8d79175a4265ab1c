import { endIdleJobs } from "../../store/jobs.ts";
import type { Run } from "../../store/model.ts";
import { lockRunsOfJobs } from "../../store/runs.ts";
import { unblockTriggersOfJobs } from "../../store/triggers.ts";
import type { Transaction } from "../transaction.ts";
import { awaited, withDetail } from "./lifecycle.ts";

/**
 * Lets go of what waited for a run of these jobs: the next run in turn, blocked triggers, and the end of the job.
 * Whoever waits marks the run as awaited while holding its lock, so the common run pays nothing for this.
 */
export async function releaseWaiters(tx: Transaction, jobIds: Set<number>): Promise<void> {
  const runsByJob = await lockRunsOfJobs(tx, [...jobIds]);
  for (const runs of runsByJob.values()) giveTurn(tx, runs);
  if ((await unblockTriggersOfJobs(tx, jobIds)) > 0) tx.expectFire(tx.now);
  const idle = [...jobIds].filter((id) => !runsByJob.has(id));
  if (idle.length > 0) await endIdleJobs(tx, idle, tx.now);
}

function giveTurn(tx: Transaction, runs: Run[]): void {
  if (runs.some((run) => run.state === "QUEUED" || run.state === "EXECUTING")) return;
  const [next] = runs
    .filter((run) => run.state === "BLOCKED")
    .sort((a, b) => a.dueTime - b.dueTime || b.priority - a.priority || a.seq - b.seq);
  if (!next) return;
  tx.changeRun(next, awaited(withDetail(next, { behind: undefined })));
  // A paused run gives up its turn, so as not to hold up the job's other triggers.
  for (const run of runs) {
    if (run.state === "PAUSED" && !run.detail.behind) tx.changeRun(run, awaited(withDetail(run, { behind: true })));
  }
}
