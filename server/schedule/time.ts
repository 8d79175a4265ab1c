import { ScheduleError, type Weekday } from "./types.ts";

// A "wall" time is a clock reading, written as the epoch milliseconds at which a clock in UTC would show it.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;

/** Later than every instant, so "there is none" needs no special case in a comparison. */
export const NEVER = Number.POSITIVE_INFINITY;

/** Repeating schedules end with this year, as Quartz's year field does. It bounds every search. */
export const LAST_YEAR = 2199;
export const HORIZON = Date.UTC(LAST_YEAR + 1, 0, 1) - 1;

const LAST_TIMESTAMP = Date.UTC(10_000, 0, 1) - 1;

export const WEEKDAY_NAMES = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
export const MONTH_NAMES =
  "January February March April May June July August September October November December".split(" ");

export function floorTo(time: number, unit: number): number {
  return Math.floor(time / unit) * unit;
}

export function ceilTo(time: number, unit: number): number {
  return Math.ceil(time / unit) * unit;
}

/** The remainder, which is never negative. */
export function modulo(value: number, divisor: number): number {
  const rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

export function weekdayOf(wall: number): Weekday {
  // 1970-01-01 was a Thursday.
  return ((((Math.floor(wall / DAY) % 7) + 10) % 7) + 1) as Weekday;
}

/** January is 1. */
export function daysInMonth(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}

export function isDate(year: number, month: number, day: number): boolean {
  return month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
}

/** Numbers in ascending order. An array will do, or anything that can work each one out. */
export interface Ascending {
  readonly length: number;
  at(index: number): number | undefined;
}

/** How many of some ascending values are no greater than `limit`. That is also the index of the first greater one. */
export function countThrough(values: Ascending, limit: number): number {
  let low = 0;
  for (let high = values.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((values.at(middle) as number) <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function sortedSet<T extends number>(values: Iterable<T>): T[] {
  return [...new Set(values)].sort((a, b) => a - b);
}

export function requireWhole(field: string, value: number, min: number, max: number, expected: string): number {
  if (!Number.isInteger(value) || value < min || value > max) throw new ScheduleError(field, `must be ${expected}`);
  return value;
}

export function requireInstant(field: string, value: number): number {
  return requireWhole(field, value, -DAY, LAST_TIMESTAMP, "a time in the years 1970 to 9999");
}

export function requireDuration(field: string, value: number, minMs: number): number {
  return requireWhole(field, value, minMs, LAST_TIMESTAMP, `a duration of ${minMs} ms or more, in whole milliseconds`);
}

export function requireTimeOfDay(field: string, value: number): number {
  return requireWhole(field, value, 0, DAY - 1, "a time of day from 00:00:00 to 23:59:59");
}

export function requireWeekdays(field: string, weekdays: readonly Weekday[]): void {
  if (!Array.isArray(weekdays) || weekdays.length === 0) throw new ScheduleError(field, "must name a weekday");
  for (const weekday of weekdays) requireWhole(field, weekday, 1, 7, "weekdays from Monday to Sunday");
}

/** Input as an error message shows it. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}
