import { LEAP_BUDGET, Occurrences } from "./occurrences.ts";
import { hasOwnStart } from "./recurrence/check.ts";
import { recurrenceStart } from "./recurrence/slots.ts";
import { NEVER } from "./time.ts";
import {
  DEFAULT_MISFIRE,
  type Plan,
  type Progress,
  type Schedule,
  ScheduleError,
  type Step,
  type Timing,
} from "./types.ts";

/** A new trigger's progress. `next` may be in the past, and is null if the trigger never fires. */
export function begin(plan: Plan, now: number): Progress {
  const { schedule, startTime } = plan.timing;
  const start = schedule.kind === "once" ? schedule.at : (startTime ?? startAt(schedule, now));
  const repeatCount = schedule.kind === "once" ? 0 : "repeatCount" in schedule ? (schedule.repeatCount ?? null) : null;
  const occurrences = new Occurrences(plan, { start, repeatCount });
  const next = occurrences.following(start - 1);
  if (next < NEVER && !occurrences.allows(next)) {
    throw new ScheduleError("calendar", `excludes the trigger's first ${LEAP_BUDGET} fire times, if not all of them`);
  }
  return { start, next: next < NEVER ? next : null, previous: null, timesTriggered: 0, repeatCount };
}

function startAt(schedule: Schedule, now: number): number {
  return schedule.kind === "recurrence" ? recurrenceStart(schedule, now) : now;
}

/** Whether a timing has no occurrence later than an instant, by its end time or by its rule's own COUNT or UNTIL. */
export function isOverBy(timing: Timing, instant: number): boolean {
  if ((timing.endTime ?? NEVER) <= instant) return true;
  if (timing.schedule.kind !== "recurrence" || timing.startTime !== undefined || instant < 0) return false;
  const firstFrom = (now: number) => begin({ timing, misfire: DEFAULT_MISFIRE, calendars: [], seed: "" }, now).next;
  return firstFrom(instant + 1) === null && firstFrom(0) !== null;
}

/** Passes over the occurrences up to and including `now`. A one-shot is left as it is, so that it still runs. */
export function skipThrough(plan: Plan, progress: Progress, now: number): Step {
  if (progress.next === null || progress.next > now || isOneShot(plan)) return { progress };
  return dropThrough(plan, new Occurrences(plan, progress), progress, progress.next, now);
}

/** Moves `next` to the first occurrence whose slot is later than `mark`. */
export function goOnAfter(plan: Plan, progress: Progress, mark: number): Progress {
  return movedTo(plan, progress, new Occurrences(plan, progress).after(mark, mark));
}

/** Up to `count` occurrences in (`after`, `until`], whether or not they have fired. None precedes `progress.start`. */
export function fireTimes(plan: Plan, progress: Progress, after: number, count: number, until = NEVER): number[] {
  const occurrences = new Occurrences(plan, progress);
  const times: number[] = [];
  let left = firesLeft(plan, progress);
  // The remaining repeats are counted from the next fire, because earlier occurrences have been counted already.
  const countsFrom = progress.next ?? (progress.previous ?? -NEVER) + 1;
  if (left < NEVER && progress.next !== null && after >= progress.next) {
    left -= occurrences.through(progress.next, after).count;
  }
  let time = occurrences.after(after, -NEVER, until);
  while (times.length < count && time <= until && occurrences.allows(time)) {
    if (time >= countsFrom && left-- <= 0) break;
    if (times.push(time) < count) time = occurrences.after(time, time, until);
  }
  return times;
}

export function isOneShot({ timing: { schedule } }: Plan): boolean {
  return schedule.kind === "once" || (schedule.kind === "interval" && schedule.repeatCount === 0);
}

/** The slot of a one-shot whose author named its time. */
export function oneShotTime({ schedule, startTime }: Timing): number | undefined {
  if (schedule.kind === "once") return schedule.at;
  return schedule.kind === "interval" && schedule.repeatCount === 0 ? startTime : undefined;
}

/** Whether the slots count from the moment at which the trigger is stored. */
export function isRelative({ schedule, startTime }: Timing): boolean {
  if (startTime !== undefined) return false;
  if (schedule.kind === "recurrence") return !hasOwnStart(schedule);
  return schedule.kind === "interval" || schedule.kind === "calendarInterval";
}

/** Sets `next`, unless the trigger has finished. */
export function movedTo(plan: Plan, progress: Progress, next: number): Progress {
  const finished = next === NEVER || firesLeft(plan, progress) <= 0 || (isOneShot(plan) && progress.previous !== null);
  return { ...progress, next: finished ? null : next };
}

/** Gives up the occurrences from `from` through `limit`. */
export function dropThrough(
  plan: Plan,
  occurrences: Occurrences,
  progress: Progress,
  from: number,
  limit: number,
): Step {
  const moved = movedTo(plan, progress, occurrences.after(limit, from));
  const first = occurrences.allows(from) ? from : occurrences.after(from, from, limit);
  if (first > limit || !occurrences.allows(first)) return { progress: moved };
  return { skipped: occurrences.through(first, limit), progress: moved };
}

/** As in Quartz, a daily window's repeat count is spent by fires, whereas an interval's bounds its slots. */
function firesLeft(plan: Plan, { repeatCount, timesTriggered }: Progress): number {
  const countsFires = plan.timing.schedule.kind === "dailyWindow" && repeatCount !== null;
  return countsFires ? repeatCount + 1 - timesTriggered : NEVER;
}
