// Moves a due trigger on, and accounts for every slot that it passes.

import { isOneShot, type Plan, type Progress, type Skipped, skipThrough, step } from "../../schedule/index.ts";
import type { JobBrief } from "../job.ts";
import { type Calendars, firstExcluded, planOf } from "../plans.ts";
import type { Trigger } from "../trigger.ts";
import { type Circumstances, hindrancesOf, otherwise, upTo } from "./hindrances.ts";
import { type SkipRecorder, SlotLedger } from "./slot-ledger.ts";

/** Slots that pass while a trigger is blocked misfire this soon, so that an absent worker comes back to no flood. */
const BLOCKED_THRESHOLD_MS = 2000;

export interface FiringTime extends Circumstances {
  calendars: Calendars;
  now: number;
  nodeStartTime: number;
}

export interface Advance {
  change: Partial<Trigger>;
  /** The occurrence to run, if there is one. */
  due?: { time: number; slot: number };
}

function thresholdOf({ wasBlocked, hold, progress }: Trigger, plan: Plan): number {
  const { thresholdMs } = plan.misfire;
  if (wasBlocked) return Math.min(thresholdMs, BLOCKED_THRESHOLD_MS);
  // A one-shot that came due during a pause is late only from the resume.
  const heldMs = hold?.resumedTime !== undefined && isOneShot(plan) ? hold.resumedTime - (progress.next ?? 0) : 0;
  return thresholdMs + Math.max(0, heldMs);
}

/** Fire-once runs the earliest missed occurrence. Where that would only expire, the latest runs if it still can. */
function withoutExpired(
  plan: Plan,
  progress: Progress,
  deliverWithinMs: number,
  now: number,
): { progress: Progress; skipped?: Skipped } {
  const lateMs = now - (progress.next ?? now);
  const wouldExpire = deliverWithinMs > 0 && lateMs > Math.max(deliverWithinMs, plan.misfire.thresholdMs);
  const latest = wouldExpire && plan.misfire.policy === "fireOnce" && skipThrough(plan, progress, now).skipped?.last;
  return latest && now - latest <= deliverWithinMs ? skipThrough(plan, progress, latest - 1) : { progress };
}

/** Throws if the trigger cannot be evaluated. */
export function advance(trigger: Trigger, job: JobBrief, at: FiringTime, record: SkipRecorder): Advance {
  const { now } = at;
  if (trigger.corrupt) throw new Error(trigger.corrupt);
  if (trigger.progress.next === null) throw new Error("it is waiting, and NEXT_FIRE_TIME is NULL");
  const plan = planOf(trigger.spec, at.calendars);
  const thresholdMs = thresholdOf(trigger, plan);
  if (thresholdMs !== plan.misfire.thresholdMs) plan.misfire = { ...plan.misfire, thresholdMs };
  const expired = withoutExpired(plan, trigger.progress, job.policy.deliverWithinMs, now);
  let { fire: time, skipped, progress } = step(plan, expired.progress, now);

  let slot = time;
  let { mark, hold } = trigger;
  if (expired.skipped || skipped || plan.calendars.length > 0 || plan.timing.jitterMs) {
    const ledger = new SlotLedger(trigger, plan, record);
    for (const range of [expired.skipped, skipped]) {
      if (!range) continue;
      ledger.recordExcluded(ledger.grid.slotOf(range.first) - 1);
      ledger.skip(ledger.grid.slotOf(range.last), [
        ...hindrancesOf(trigger, job, at),
        upTo(at.nodeStartTime, { reason: "misfire", subject: "no node" }),
        otherwise({ reason: "misfire" }),
      ]);
    }
    // A misfire that restarts an interval makes the fire time its first slot.
    if (time !== undefined && time !== progress.start) slot = ledger.grid.slotOf(time);
    ledger.recordExcluded(progress.next === null ? now : (slot ?? -Infinity));
    mark = ledger.mark;
  }
  if (slot !== undefined) mark = Math.max(mark ?? slot, slot);
  if (progress.owed && mark !== undefined && mark >= (progress.owed.slots.at(-1) ?? mark)) {
    mark = Math.max(mark, progress.owed.until);
    progress = { ...progress, owed: undefined };
  }
  if (hold && (progress.next ?? Infinity) > (hold.resumedTime ?? 0)) hold = undefined;

  const state = progress.next === null ? "COMPLETE" : "WAITING";
  const change = {
    progress,
    mark,
    hold,
    state,
    excludedTime: firstExcluded(plan, progress, now),
    wasBlocked: false,
  } as const;
  return { change, due: time === undefined ? undefined : { time, slot: slot ?? time } };
}
