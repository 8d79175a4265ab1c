import { parseCron } from "./cron-parse.ts";
import { cronSlots } from "./cron-slots.ts";
import { recurrenceSlots } from "./recurrence/slots.ts";
import {
  DAY,
  daysInMonth,
  floorTo,
  HOUR,
  MINUTE,
  NEVER,
  requireDuration,
  requireInstant,
  requireTimeOfDay,
  requireWeekdays,
  requireWhole,
  SECOND,
  WEEK,
  weekdayOf,
} from "./time.ts";
import { type CalendarUnit, type OwedSlots, type Schedule, ScheduleError, type Slots } from "./types.ts";
import { type Zone, zoneNamed } from "./zone.ts";

type Of<Kind> = Extract<Schedule, { kind: Kind }>;

/** The longest that each unit can be, daylight saving aside. */
const UNIT_MS: Record<CalendarUnit, number> = {
  second: SECOND,
  minute: MINUTE,
  hour: HOUR,
  day: DAY,
  week: WEEK,
  month: 31 * DAY,
  year: 366 * DAY,
};

/** Checks the schedule as it goes, so that a corrupt stored row is refused like a bad request. */
export function slotsOf(schedule: Schedule, start: number, repeatCount: number | null): Slots {
  switch (schedule?.kind) {
    case "once":
      return evenSlots(requireInstant("once.at", schedule.at), 1, 0);
    case "interval":
      return evenSlots(start, requireDuration("interval.every", schedule.everyMs, 1), repeatCount ?? NEVER);
    case "cron":
      return cronSlots(parseCron(schedule.expression), zoneNamed(schedule.zone, "cron.time_zone"));
    case "calendarInterval":
      return calendarIntervalSlots(schedule, start);
    case "dailyWindow":
      return dailyWindowSlots(schedule);
    case "recurrence":
      return recurrenceSlots(schedule, start);
    default:
      throw new ScheduleError(
        "schedule",
        "must be one of once, interval, cron, calendar_interval, daily_window and recurrence",
      );
  }
}

export function withOwedSlots(own: Slots, { slots, until }: OwedSlots): Slots {
  return {
    after: (instant) => slots.find((slot) => slot > instant) ?? own.after(Math.max(instant, until)),
    count: (from, to) =>
      slots.filter((slot) => slot > from && slot <= to).length +
      (to > until ? own.count(Math.max(from, until), to) : 0),
  };
}

function evenSlots(first: number, everyMs: number, repeatCount: number): Slots {
  const passed = (instant: number) =>
    instant < first ? 0 : Math.min(Math.floor((instant - first) / everyMs), repeatCount) + 1;
  return {
    after(instant) {
      const index = passed(instant);
      return index > repeatCount ? NEVER : first + index * everyMs;
    },
    count: (from, to) => passed(to) - passed(from),
    evenlySpaced: true,
  };
}

function calendarIntervalSlots(schedule: Of<"calendarInterval">, start: number): Slots {
  const { unit, skipDayIfHourDoesNotExist } = schedule;
  const zone = zoneNamed(schedule.zone, "calendar_interval.time_zone");
  const every = requireWhole("calendar_interval.every", schedule.every, 1, 2 ** 31 - 1, "a whole number, 1 or more");
  if (!Object.hasOwn(UNIT_MS, unit)) {
    throw new ScheduleError("calendar_interval.unit", `must be one of ${Object.keys(UNIT_MS).join(", ")}`);
  }
  const stepMs = every * UNIT_MS[unit];
  const stepMonths = unit === "year" ? every * 12 : unit === "month" ? every : 0;
  if (UNIT_MS[unit] < DAY || (stepMonths === 0 && schedule.driftWithDaylightSaving)) {
    return evenSlots(start, stepMs, NEVER);
  }

  // Each slot is reckoned from the start, so that a short month or a gap moves only its own slot.
  const origin = zone.wallAt(start);
  const after = (instant: number) => {
    if (instant < start) return start;
    const reached = zone.wallReachedAt(instant);
    for (let index = Math.max(1, Math.floor((reached - origin) / stepMs)); ; index++) {
      const wall = stepMonths === 0 ? origin + index * stepMs : addMonths(origin, index * stepMonths);
      if (Number.isNaN(wall)) return NEVER;
      if (wall <= reached) continue;
      const slot = zone.instantOf(wall);
      if (!skipDayIfHourDoesNotExist || zone.wallAt(slot) === wall) return slot;
    }
  };
  return {
    after,
    count(from, to) {
      let count = 0;
      for (let slot = after(from); slot <= to; slot = after(slot)) count++;
      return count;
    },
  };
}

/** A day that the month lacks becomes its last day. NaN beyond the range of dates. */
function addMonths(wall: number, months: number): number {
  const date = new Date(wall);
  const total = date.getUTCFullYear() * 12 + date.getUTCMonth() + months;
  const year = Math.floor(total / 12);
  return date.setUTCFullYear(year, total % 12, Math.min(date.getUTCDate(), daysInMonth(year, (total % 12) + 1)));
}

function dailyWindowSlots(schedule: Of<"dailyWindow">): Slots {
  const zone = zoneNamed(schedule.zone, "daily_window.time_zone");
  requireWhole("daily_window.every", schedule.everyMs, SECOND, DAY, "a duration from 1 second to 24 hours");
  requireWeekdays("daily_window.days_of_week", schedule.weekdays);
  const fromMs = requireTimeOfDay("daily_window.start_time_of_day", schedule.fromMs);
  if (requireTimeOfDay("daily_window.end_time_of_day", schedule.toMs) < fromMs) {
    throw new ScheduleError(
      "daily_window.end_time_of_day",
      "must not be before the window opens; use two triggers to span midnight",
    );
  }
  const dayOf = (instant: number) => floorTo(zone.wallReachedAt(instant), DAY);
  return {
    after(instant) {
      for (let day = dayOf(instant); ; day += DAY) {
        const slot = windowOn(day, schedule, zone)?.after(instant) ?? NEVER;
        if (slot < NEVER) return slot;
      }
    },
    count(from, to) {
      let count = 0;
      for (let day = dayOf(from); day <= dayOf(to); day += DAY) {
        count += windowOn(day, schedule, zone)?.count(from, to) ?? 0;
      }
      return count;
    },
  };
}

/** The window's ends are wall times, and the steps between them are elapsed time, as in Quartz. */
function windowOn(day: number, { weekdays, fromMs, toMs, everyMs }: Of<"dailyWindow">, zone: Zone): Slots | undefined {
  if (!weekdays.includes(weekdayOf(day))) return undefined;
  const opens = zone.instantOf(day + fromMs);
  return evenSlots(opens, everyMs, Math.floor((zone.instantOf(day + toMs) - opens) / everyMs));
}
