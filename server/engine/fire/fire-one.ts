// What firing one trigger does to it, and to its job's runs.

import type { JobBrief } from "../../domain/job.ts";
import { needsRow } from "../../domain/job-state.ts";
import { type Advance, advance, type FiringTime } from "../../domain/ledger/advance.ts";
import type { SkipRecorder } from "../../domain/ledger/slot-ledger.ts";
import { type EndedRun, isLiveRun, type Run } from "../../domain/run.ts";
import { admit, birthFrom, cut, markAwaited, newRun, skipRecord, stop } from "../../domain/run-lifecycle.ts";
import type { Trigger } from "../../domain/trigger.ts";
import { messageOf } from "../../errors.ts";
import type { Transaction } from "../transaction.ts";

export interface Firing {
  change: Partial<Trigger>;
  /** The job's live runs afterwards. */
  runs: Run[];
  skips?: EndedRun[];
  /** The trigger has finished with no new run, so no run's end may be left to remove it. */
  endsUnawaited?: boolean;
}

export function fireOne(
  tx: Transaction,
  at: FiringTime,
  trigger: Trigger,
  job: JobBrief | undefined,
  runs: Run[],
): Firing {
  const failed = (error: string): Firing => ({ change: { state: "ERROR", error: cut(error) }, runs });
  if (!job || job.corrupt) return failed(job?.corrupt ?? "its job's row is missing");
  const { overlap } = job.policy;
  const unstarted = runs.find((run) => run.triggerId === trigger.id && run.attempt === 0 && !run.detail.manual);
  // An earlier run that has not started blocks the trigger. If that run only waits behind another, the overlap policy
  // decides instead, unless every occurrence is wanted.
  if (unstarted && (!unstarted.detail.behind || trigger.spec.misfire.policy === "catchUp")) {
    return {
      change: { state: "BLOCKED", wasBlocked: true },
      runs: runs.map((run) => (run === unstarted ? markAwaited(run) : run)),
    };
  }

  const skips: EndedRun[] = [];
  const record: SkipRecorder = (skipped, cause) =>
    skips.push(skipRecord(trigger, job, tx.newId(), skipped, cause, tx.now));
  let advanced: Advance;
  try {
    advanced = advance(trigger, job, at, record);
  } catch (error) {
    return failed(messageOf(error));
  }
  const { change, due } = advanced;
  const overlaps =
    (overlap === "skip" && runs.some((run) => run.state !== "PAUSED")) || (overlap === "queueOne" && unstarted);
  if (due && overlaps) record({ first: due.slot, last: due.slot, count: 1 }, { reason: "overlap" });

  // A finished trigger's row is deleted when its last run ends, by release-waiters.ts.
  const lingers = change.state === "COMPLETE" && needsRow({ ...trigger, state: "COMPLETE" });
  if (!due || overlaps) return { change, runs, skips, endsUnawaited: lingers };
  const run = newRun(job, birthFrom(trigger, tx.newId(), due.time, due.slot));
  const earlier = overlap === "cancelEarlier" ? runs.flatMap((each) => supersede(tx, each)) : runs;
  return { change, runs: admit(earlier, lingers ? markAwaited(run) : run, job.policy), skips };
}

function supersede(tx: Transaction, run: Run): Run[] {
  const stopped = stop(run, "overlap: a later run of the job came due", true, tx.now);
  if (isLiveRun(stopped)) return [stopped];
  tx.ended.push(stopped);
  return [];
}
