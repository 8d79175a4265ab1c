// Runs a trigger's past slots, leaving out those that have had a run or may have.

import type { Answer, Author, WideCommand } from "../../domain/commands.ts";
import { inField, type JobDraft } from "../../domain/edits/draft.ts";
import { keyText, sameKey } from "../../domain/key.ts";
import { type EndedRun, type Run, runId } from "../../domain/run.ts";
import { birthFrom } from "../../domain/run-lifecycle.ts";
import type { Trigger } from "../../domain/trigger.ts";
import { invalid } from "../../errors.ts";
import { checkLimit, LIMITS } from "../../limits.ts";
import { fireTimes, SlotGrid } from "../../schedule/index.ts";
import { findEndedRunsOfTrigger } from "../../store/history.ts";
import type { Transaction } from "../transaction.ts";
import { noSuchTrigger } from "./job-commands.ts";
import { Workspace } from "./workspace.ts";

function occurrencesBetween(draft: JobDraft, { spec, progress }: Trigger, from: number, to: number) {
  if (to > draft.stamp.time) throw invalid("end_time", "it is in the future");
  // A trigger that was given no start reaches back before it was stored, in step with its later slots.
  const { schedule, startTime, jitterMs = 0 } = spec.timing;
  let { start } = progress;
  let reachesBackTo: number | undefined;
  if (startTime === undefined && from - jitterMs < start) {
    if (schedule.kind === "cron" || (schedule.kind === "dailyWindow" && progress.repeatCount === null))
      start = from - jitterMs;
    else if (schedule.kind === "recurrence") reachesBackTo = from - jitterMs;
    else if (schedule.kind === "interval" && progress.repeatCount === null) {
      start -= Math.ceil((start - from + jitterMs) / schedule.everyMs) * schedule.everyMs;
    }
  }
  const plan = draft.plan(spec);
  const reach = { ...progress, start, reachesBackTo, owed: undefined };
  const grid = new SlotGrid(plan, reach);
  // What the trigger has yet to reach is its own to fire.
  const pending = progress.next === null ? Infinity : new SlotGrid(plan, progress).slotOf(progress.next);
  const times = fireTimes(plan, reach, from - 1, LIMITS.backfill_count + 1, Math.min(to, pending - 1));
  checkLimit("backfill_count", times.length, "end_time");
  return { grid, occurrences: times.map((time) => ({ time, slot: grid.slotOf(time) })) };
}

/** Format 1 gave a trigger a new id with each timing, and did not record the slot of a run with jitter. */
function slotOfRun(draft: JobDraft, trigger: Trigger, grid: SlotGrid, run: Run | EndedRun): number | undefined {
  const isOld = run.life <= 0 && draft.job.firstLife === 0;
  const isOwn =
    run.triggerId === trigger.id || (isOld && sameKey(run.detail.triggerKey ?? draft.job.key, trigger.spec.key));
  if (!isOwn) return undefined;
  return run.detail.slot ?? (isOld ? grid.slotOf(run.scheduledTime) : run.scheduledTime);
}

export async function backfill(
  tx: Transaction,
  author: Author,
  command: WideCommand & { kind: "backfill" },
): Promise<Answer> {
  const { triggerKey, from, to, runForgotten } = command;
  const firstTimes = [{ key: triggerKey, time: from }];
  const workspace = await Workspace.load(tx, { triggerKeys: [triggerKey], jobKeys: [triggerKey], firstTimes });
  const jobKey = workspace.ownerOf(triggerKey);
  if (!jobKey) throw noSuchTrigger(triggerKey);
  const { trigger, grid, occurrences } = workspace.edit(jobKey, author, (draft) => {
    const trigger = draft.triggers.find(({ spec }) => sameKey(spec.key, triggerKey)) as Trigger;
    return { trigger, ...inField("trigger_key", () => occurrencesBetween(draft, trigger, from, to)) };
  });
  const [first, last] = [occurrences[0], occurrences.at(-1)];
  const ended =
    first && last ? await findEndedRunsOfTrigger(tx, trigger, first.slot, Math.min(grid.after(last.slot), tx.now)) : [];

  const { runs, forgotten } = workspace.edit(jobKey, author, (draft) => {
    const taken = new Set([...ended, ...draft.runs].map((run) => slotOfRun(draft, trigger, grid, run)));
    // A one-shot that had this key, and is gone, had another id.
    for (const { key, oneShotTime } of draft.marks) if (key && sameKey(key, triggerKey)) taken.add(oneShotTime);
    const takenIds = new Set([...ended, ...draft.runs].map(runId));
    const open = occurrences.filter(
      ({ time, slot }) =>
        !taken.has(slot) && !takenIds.has(runId({ jobId: trigger.jobId, triggerId: trigger.id, scheduledTime: time })),
    );
    const known = open.filter(({ slot }) => runForgotten || slot > draft.surroundings.forgottenThrough);
    draft.record("backfilled", keyText(triggerKey));
    return {
      runs: known.map(({ time, slot }) => draft.addRun(birthFrom(trigger, 0, time, slot))),
      forgotten: open.length - known.length,
    };
  });
  await workspace.save();
  return {
    outcome: runs.length > 0 ? "created" : "unchanged",
    runs: runs.map((run) => ({ id: runId(run), state: run.state })),
    count: forgotten,
  };
}
