import { canonicalCron, zoneOfCron } from "./cron-parse.ts";
import { checkRecurrence, patternOf } from "./recurrence/check.ts";
import { slotsOf } from "./slots.ts";
import { requireDuration, requireInstant, requireWhole, sortedSet } from "./time.ts";
import { type Misfire, type MisfirePolicy, type Schedule, ScheduleError, type Timing, type Weekday } from "./types.ts";
import { zoneNamed } from "./zone.ts";

const EVERY_DAY: Weekday[] = [1, 2, 3, 4, 5, 6, 7];
const POLICIES_FOR_ANY_SCHEDULE: MisfirePolicy[] = ["fireOnce", "skip", "catchUp"];

/**
 * Throws a ScheduleError, or returns the timing in the one form that all its spellings share. The JSON of that form
 * is a trigger's fingerprint, so the order of its properties must never change.
 */
export function checkTiming(timing: Timing, misfire?: Misfire): Timing {
  const { startTime, endTime, jitterMs, calendar } = timing;
  const schedule = checkSchedule(timing.schedule);
  const checked: Timing = { schedule };
  if (startTime !== undefined) checked.startTime = requireInstant("start_time", startTime);
  if (endTime !== undefined) checked.endTime = requireInstant("end_time", endTime);
  if (jitterMs !== undefined && jitterMs !== 0) checked.jitterMs = requireDuration("jitter", jitterMs, 0);
  if (calendar) checked.calendar = calendar;

  const first = schedule.kind === "once" ? schedule.at : startTime;
  if (first !== undefined && endTime !== undefined && endTime < first) {
    throw new ScheduleError("end_time", "is before the trigger starts, so it would never fire");
  }
  if (first !== undefined && startTime !== undefined && first < startTime) {
    throw new ScheduleError("start_time", "is after the trigger's only fire time, so it would never fire");
  }
  if (misfire) checkMisfire(misfire, schedule);
  return checked;
}

/** A schedule without the bounds that are written within it: a repeat count, or a rule's COUNT, UNTIL and dates. */
export function withoutBounds(schedule: Schedule): Schedule {
  if (schedule.kind === "recurrence") return patternOf(schedule);
  return "repeatCount" in schedule ? { ...schedule, repeatCount: undefined } : schedule;
}

function checkSchedule(given: Schedule): Schedule {
  const isEveryDay = given?.kind === "dailyWindow" && given.weekdays.length === 0;
  const schedule = isEveryDay ? { ...given, weekdays: EVERY_DAY } : given;
  if (schedule?.kind === "recurrence") return checkRecurrence(schedule);
  // Building the slots checks everything that they depend on.
  slotsOf(schedule, 0, null);
  switch (schedule.kind) {
    case "once":
      return { kind: "once", at: schedule.at };
    case "interval":
      return { kind: "interval", everyMs: schedule.everyMs, ...checkRepeats("interval", schedule.repeatCount) };
    case "cron":
      return {
        kind: "cron",
        expression: canonicalCron(schedule.expression),
        zone: zoneOfCron(schedule.expression, schedule.zone, "cron.time_zone"),
      };
    case "calendarInterval":
      return {
        kind: "calendarInterval",
        every: schedule.every,
        unit: schedule.unit,
        zone: spell(schedule.zone),
        ...(schedule.driftWithDaylightSaving && { driftWithDaylightSaving: true }),
        ...(schedule.skipDayIfHourDoesNotExist && { skipDayIfHourDoesNotExist: true }),
      };
    case "dailyWindow":
      return {
        kind: "dailyWindow",
        everyMs: schedule.everyMs,
        fromMs: schedule.fromMs,
        toMs: schedule.toMs,
        weekdays: sortedSet(schedule.weekdays),
        zone: spell(schedule.zone),
        ...checkRepeats("daily_window", schedule.repeatCount),
      };
  }
}

function spell(zone: string): string {
  return zoneNamed(zone, "time_zone").name;
}

function checkRepeats(message: string, repeatCount: number | undefined): { repeatCount?: number } {
  if (repeatCount === undefined) return {};
  const expected = "0 or more; leave it out to repeat for ever";
  return { repeatCount: requireWhole(`${message}.repeat_count`, repeatCount, 0, 2 ** 31 - 1, expected) };
}

function checkMisfire({ policy, thresholdMs, catchUpWindowMs }: Misfire, { kind }: Schedule): void {
  requireDuration("misfire.threshold", thresholdMs, 0);
  requireDuration("misfire.catch_up_window", catchUpWindowMs, 0);
  if (kind !== "interval" && kind !== "once" && !POLICIES_FOR_ANY_SCHEDULE.includes(policy)) {
    throw new ScheduleError("misfire.policy", "this policy is for intervals; choose fire once, skip or catch up");
  }
}
