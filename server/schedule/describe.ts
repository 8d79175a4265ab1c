import type { Cron, MovingDay } from "./cron-dialects.ts";
import { parseCron } from "./cron-parse.ts";
import { recurrenceWords } from "./recurrence/describe.ts";
import { MONTH_NAMES } from "./time.ts";
import { listedTimes, timePattern } from "./time-words.ts";
import type { RecurrenceSchedule, Schedule, Timing } from "./types.ts";
import { clock, duration, every, list, ordinal, plural, ranges, weekdayWords } from "./words.ts";
import { formatInstant, zoneNamed } from "./zone.ts";

/** The timing in English, such as "At 09:00 on Monday to Friday (Asia/Seoul)". */
export function describe({ schedule, startTime, endTime, jitterMs, calendar }: Timing): string {
  const zone = "zone" in schedule ? zoneNamed(schedule.zone, "time_zone").name : "UTC";
  const [pattern, ...clauses] =
    schedule.kind === "recurrence" ? recurrenceWords(schedule, startTime) : [scheduleWords(schedule)];
  const parts = [pattern + ("zone" in schedule ? ` (${zone})` : ""), ...clauses];
  if ("repeatCount" in schedule && schedule.repeatCount !== undefined) {
    parts.push(`${plural(schedule.repeatCount + 1, "time")} in all`);
  }
  if (startTime !== undefined && schedule.kind !== "once" && schedule.kind !== "recurrence") {
    parts.push(`from ${formatInstant(startTime, zone)}`);
  }
  if (endTime !== undefined) parts.push(`until ${formatInstant(endTime, zone)}`);
  if (calendar) parts.push(`except when calendar "${calendar}" excludes it`);
  if (jitterMs) parts.push(`delayed by up to ${duration(jitterMs)}`);
  return parts.join(", ").replace(/^./, (initial) => initial.toUpperCase());
}

function scheduleWords(schedule: Exclude<Schedule, RecurrenceSchedule>): string {
  switch (schedule.kind) {
    case "once":
      return `once, at ${formatInstant(schedule.at, "UTC")}`;
    case "interval":
      return every(duration(schedule.everyMs));
    case "cron":
      return cronWords(parseCron(schedule.expression));
    case "calendarInterval": {
      const { unit, driftWithDaylightSaving, skipDayIfHourDoesNotExist } = schedule;
      const pace = every(plural(schedule.every, unit));
      if (unit === "second" || unit === "minute" || unit === "hour") return pace;
      if (driftWithDaylightSaving && (unit === "day" || unit === "week")) return `${pace} of elapsed time`;
      return `${pace} at the same time of day${skipDayIfHourDoesNotExist ? ", unless the clocks skip it" : ""}`;
    }
    case "dailyWindow": {
      const days = schedule.weekdays.length % 7 === 0 ? "every day" : `on ${weekdayWords(schedule.weekdays)}`;
      return `${every(duration(schedule.everyMs))} from ${clock(schedule.fromMs)} to ${clock(schedule.toMs)} ${days}`;
    }
  }
}

function cronWords(cron: Cron): string {
  const times = listedTimes(cron);
  return [
    times ?? timePattern(cron),
    dayWords(cron) ?? (times && "every day"),
    cron.months.length < 12 && `in ${ranges(cron.months, (month) => MONTH_NAMES[month - 1] as string)}`,
    cron.years && `in ${ranges(cron.years)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

function dayWords({ days, movingDays, weekdays, turn, eitherDay }: Cron): string | undefined {
  const anyDate = days.length === 31;
  const anyWeekday = weekdays.length === 7;
  if (eitherDay ? anyDate || anyWeekday : anyDate && anyWeekday) return undefined;
  const named = weekdayWords(weekdays);
  if (turn !== undefined) return `on the ${turn === "last" ? turn : ordinal(turn)} ${named} of the month`;
  if (anyDate) return `on ${named}`;
  const fixed = days.length > 0 ? [`the ${ranges(days, ordinal)}`] : [];
  const dates = `on ${list([...fixed, ...movingDays.map(movingDayWords)])} of the month`;
  if (anyWeekday) return dates;
  return eitherDay ? `${dates}, and also on ${named}` : `${dates}, but only on ${named}`;
}

function movingDayWords({ day, nearestWeekday }: MovingDay): string {
  if (day === 0) return nearestWeekday ? "the last weekday" : "the last day";
  const date = day > 0 ? `the ${ordinal(day)}` : `the ${ordinal(1 - day)} to last day`;
  return nearestWeekday ? `the weekday nearest ${date}` : date;
}
