import { matchAt } from "./cron-match.ts";
import { canonicalCron, parseCron, zoneOfCron } from "./cron-parse.ts";
import {
  countThrough,
  DAY,
  floorTo,
  isDate,
  NEVER,
  quote,
  requireTimeOfDay,
  requireWeekdays,
  requireWhole,
  sortedSet,
  weekdayOf,
} from "./time.ts";
import { type Calendar, type CompiledCalendar, type Exclusion, ScheduleError, type Stretch } from "./types.ts";
import { type Zone, zoneNamed } from "./zone.ts";

type WallRule = (wall: number) => Stretch;

const LEAP_YEAR = "2000-";

/** About what a parsed cron expression takes. */
const CRON_BYTES = 3000;

/** Throws a ScheduleError, or returns the calendar in the one form that all its spellings share. */
export function checkCalendar({ name, description, zone, exclusion, base }: Calendar): Calendar {
  return {
    name,
    description,
    zone:
      exclusion?.kind === "cron"
        ? zoneOfCron(exclusion.expression, zone, "time_zone")
        : zoneNamed(zone, "time_zone").name,
    exclusion: checkExclusion(exclusion),
    ...(base ? { base } : {}),
  };
}

/** The first of the calendars that excludes an instant. */
export function excludedBy(calendars: readonly CompiledCalendar[], instant: number): CompiledCalendar | undefined {
  return calendars.find((calendar) => calendar.stretchAt(instant).excluded);
}

/** Whether a chain of calendars excludes a time, and until when, so that a search can skip that whole stretch. */
export function stretchAt(calendars: readonly CompiledCalendar[], instant: number): Stretch {
  let includedUntil = NEVER;
  let excludedUntil = instant;
  for (const calendar of calendars) {
    const { excluded, until } = calendar.stretchAt(instant);
    if (excluded) excludedUntil = Math.max(excludedUntil, until);
    else includedUntil = Math.min(includedUntil, until);
  }
  const excluded = excludedUntil > instant;
  return { excluded, until: excluded ? excludedUntil : includedUntil };
}

/** Never throws. A calendar that is unsound throws when it is used, which stops only the triggers that use it. */
export function compileCalendar({ name, base, zone, exclusion }: Calendar): CompiledCalendar {
  try {
    const checked = checkExclusion(exclusion);
    const dates = checked.kind === "holiday" ? checked.dates.length : 0;
    const bytes = checked.kind === "cron" ? CRON_BYTES : dates * Int32Array.BYTES_PER_ELEMENT;
    return { name, base, bytes, stretchAt: inZone(zoneNamed(zone, "time_zone"), ruleOf(checked)) };
  } catch (error) {
    return { name, base, bytes: 0, stretchAt: throwing(error) };
  }
}

const throwing = (error: unknown) => (): never => {
  throw error;
};

function inZone(zone: Zone, rule: WallRule): CompiledCalendar["stretchAt"] {
  return (instant) => {
    const { offset, end } = zone.periodAt(instant);
    const { excluded, until } = rule(instant + offset);
    return { excluded, until: Math.min(until - offset, end) };
  };
}

function ruleOf(exclusion: Exclusion): WallRule {
  switch (exclusion.kind) {
    case "holiday":
      return listedDays(new Int32Array(exclusion.dates.map((date) => Date.parse(date) / DAY)));
    case "annual":
      return wholeDays(
        exclusion.monthDays.map((monthDay) => Date.parse(LEAP_YEAR + monthDay)),
        (day) => new Date(day).setUTCFullYear(2000),
      );
    case "weekly":
      return wholeDays(exclusion.weekdays, weekdayOf);
    case "monthly":
      return wholeDays(exclusion.daysOfMonth, (day) => new Date(day).getUTCDate());
    case "daily":
      return (wall) => {
        const day = floorTo(wall, DAY);
        const opens = day + exclusion.fromMs;
        const closes = day + exclusion.toMs + 1;
        if (wall < opens) return { excluded: exclusion.invert, until: opens };
        if (wall < closes) return { excluded: !exclusion.invert, until: closes };
        return { excluded: exclusion.invert, until: opens + DAY };
      };
    case "cron": {
      const cron = parseCron(exclusion.expression);
      return (wall) => {
        const { matches, until } = matchAt(cron, wall);
        return { excluded: matches, until };
      };
    }
  }
}

/** `days` are counted from 1970, and ascend. They take a tenth of the memory that a set would. */
function listedDays(days: Int32Array): WallRule {
  return (wall) => {
    const day = Math.floor(wall / DAY);
    return { excluded: days[countThrough(days, day) - 1] === day, until: (day + 1) * DAY };
  };
}

function wholeDays(excludedKeys: number[], keyOf: (day: number) => number): WallRule {
  const keys = new Set(excludedKeys);
  return (wall) => {
    const day = floorTo(wall, DAY);
    return { excluded: keys.has(keyOf(day)), until: day + DAY };
  };
}

function checkExclusion(exclusion: Exclusion): Exclusion {
  switch (exclusion?.kind) {
    case "holiday":
      return { kind: "holiday", dates: checkDates("holiday.dates", exclusion.dates, "") };
    case "annual":
      return { kind: "annual", monthDays: checkDates("annual.month_days", exclusion.monthDays, LEAP_YEAR) };
    case "weekly":
      if (exclusion.weekdays.length > 0) requireWeekdays("weekly.days_of_week", exclusion.weekdays);
      return { kind: "weekly", weekdays: sortedSet(exclusion.weekdays) };
    case "monthly":
      for (const day of exclusion.daysOfMonth) requireWhole("monthly.days_of_month", day, 1, 31, "days from 1 to 31");
      return { kind: "monthly", daysOfMonth: sortedSet(exclusion.daysOfMonth) };
    case "daily": {
      const fromMs = requireTimeOfDay("daily.start_time_of_day", exclusion.fromMs);
      const toMs = requireTimeOfDay("daily.end_time_of_day", exclusion.toMs);
      if (toMs < fromMs) {
        throw new ScheduleError(
          "daily.end_time_of_day",
          "must not be before the range begins; to span midnight, invert the range",
        );
      }
      return { kind: "daily", fromMs, toMs, invert: exclusion.invert };
    }
    case "cron":
      parseCron(exclusion.expression);
      return { kind: "cron", expression: canonicalCron(exclusion.expression) };
    default:
      throw new ScheduleError("exclusion", "must be one of holiday, annual, weekly, monthly, daily and cron");
  }
}

/** `impliedYear` is put before each text to make it a whole date, and taken off again. */
function checkDates(field: string, texts: string[], impliedYear: string): string[] {
  const dates = texts.map((text) => {
    const written = impliedYear + text.trim();
    const date = written.length < 10 ? written.replace(/-(\d)\b/g, "-0$1") : written;
    if (!/^\d{4}-\d\d-\d\d$/.test(date) || !isDate(+date.slice(0, 4), +date.slice(5, 7), +date.slice(8))) {
      const layout = "YYYY-MM-DD".slice(impliedYear.length);
      throw new ScheduleError(field, `${quote(text)} is not a date written as ${layout}`);
    }
    return date.slice(impliedYear.length);
  });
  return dates.sort().filter((date, index) => date !== dates[index - 1]);
}
