import { bareOneShotTime } from "../domain/job-state.ts";
import { markOf } from "../domain/ledger/marks.ts";
import type { Run } from "../domain/run.ts";
import { markAwaited, withDetail } from "../domain/run-lifecycle.ts";
import type { Trigger } from "../domain/trigger.ts";
import type { Session } from "../store/database.ts";
import { saveMarks } from "../store/marks.ts";
import type { RowChanges } from "../store/row-changes.ts";
import { lockRunsOfJobs } from "../store/runs.ts";
import { findTriggersAwaitingRuns, returnToWaiting, type TriggerRef, tryLockTriggers } from "../store/triggers.ts";

/** The part of a transaction that releasing needs. */
interface ReleasingTransaction extends Session {
  now: number;
  triggers: RowChanges<Trigger>;
  changeRun(before: Run, after: Run): void;
  expectFire(time: number): void;
}

/**
 * Lets go of what waited for a run of these jobs: the next run in turn, blocked triggers, and finished triggers.
 * Whoever waits marks the run as awaited while holding its lock, so the common run pays nothing for this.
 */
export async function releaseWaiters(tx: ReleasingTransaction, jobIds: Set<number>): Promise<void> {
  const [runsByJob, triggers] = await Promise.all([
    lockRunsOfJobs(tx, [...jobIds]),
    findTriggersAwaitingRuns(tx, jobIds),
  ]);
  const { BLOCKED: blocked = [], COMPLETE: complete = [] } = Object.groupBy(triggers, ({ state }) => state);
  const spent: TriggerRef[] = [];
  for (const trigger of complete) {
    const own = runsByJob.get(trigger.jobId)?.filter((run) => run.triggerId === trigger.id) ?? [];
    for (const run of own) tx.changeRun(run, markAwaited(run));
    if (own.length === 0) spent.push(trigger);
  }
  for (const runs of runsByJob.values()) unblockNextRun(tx, runs);
  if ((await returnToWaiting(tx, blocked, "BLOCKED")) > 0) tx.expectFire(tx.now);
  await removeSpentTriggers(tx, spent);
}

/** Each leaves its mark, unless its job's row holds that already. An edit that has one locked removes it itself. */
async function removeSpentTriggers(tx: ReleasingTransaction, spent: TriggerRef[]): Promise<void> {
  const triggers = await tryLockTriggers(tx, spent, "COMPLETE");
  for (const trigger of triggers) tx.triggers.put(trigger.id, trigger, undefined);
  const unmarked = triggers.filter((trigger) => bareOneShotTime(trigger) === undefined);
  await saveMarks(
    tx,
    unmarked.flatMap((trigger) => markOf(trigger, tx.now) ?? []),
  );
}

function unblockNextRun(tx: ReleasingTransaction, runs: Run[]): void {
  if (runs.some((run) => run.state === "QUEUED" || run.state === "EXECUTING")) return;
  const [next] = runs
    .filter((run) => run.state === "BLOCKED")
    .sort((a, b) => a.dueTime - b.dueTime || b.priority - a.priority || a.seq - b.seq);
  if (!next) return;
  tx.changeRun(next, markAwaited(withDetail(next, { behind: undefined })));
  // A paused run gives up its turn, so as not to hold up the job's other triggers.
  for (const run of runs) {
    if (run.state === "PAUSED" && !run.detail.behind) tx.changeRun(run, markAwaited(withDetail(run, { behind: true })));
  }
}
