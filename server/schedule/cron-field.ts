import { LAST_YEAR, MONTH_NAMES, quote, sortedSet, WEEKDAY_NAMES } from "./time.ts";
import { ScheduleError } from "./types.ts";

export interface Field {
  label: string;
  min: number;
  max: number;
  maxStep: number;
  /** After how many values the field starts over. Without a cycle, a range cannot wrap. */
  cycle?: number;
  /** The names of the values from `min` on. */
  names?: readonly string[];
  /** Whether a range may join a name and a number. */
  mixes?: true;
}

const months = MONTH_NAMES.map((name) => name.toUpperCase());
const weekdays = ["Sunday", ...WEEKDAY_NAMES.slice(0, 6)].map((name) => name.toUpperCase());

export const QUARTZ = {
  second: { label: "second", min: 0, max: 59, maxStep: 59, cycle: 60 },
  minute: { label: "minute", min: 0, max: 59, maxStep: 59, cycle: 60 },
  hour: { label: "hour", min: 0, max: 23, maxStep: 23, cycle: 24 },
  day: { label: "day of month", min: 1, max: 31, maxStep: 31, cycle: 31 },
  month: { label: "month", min: 1, max: 12, maxStep: 12, cycle: 12, names: months },
  weekday: { label: "day of week", min: 1, max: 7, maxStep: 7, cycle: 7, names: weekdays },
  year: { label: "year", min: 1970, max: LAST_YEAR, maxStep: LAST_YEAR },
} satisfies Record<string, Field>;

export const UNIX = {
  minute: { ...QUARTZ.minute, maxStep: 60 },
  hour: { ...QUARTZ.hour, maxStep: 24 },
  day: QUARTZ.day,
  month: { ...QUARTZ.month, mixes: true },
  weekday: { ...QUARTZ.weekday, min: 0, mixes: true },
} satisfies Record<string, Field>;

export function refuse(cause: string): never {
  throw new ScheduleError("cron.expression", cause);
}

/** Reads a comma-separated list of values, ranges and steps, into ascending values. */
export function parseList(text: string, field: Field): number[] {
  return sortedSet(text.split(",").flatMap((term) => parseTerm(term, field)));
}

export function parseTerm(term: string, field: Field): number[] {
  const match = /^(?:\*|(\w+)(?:-(\w+))?|(?=\/))(?:\/(\d+))?$/.exec(term);
  if (!match) refuse(`${field.label}: ${quote(term)} is not a value, a range (a-b) or a step (a/n)`);
  const [, from, to, stepText] = match;

  const step = Number(stepText ?? 1);
  if (step < 1 || step > field.maxStep) {
    refuse(`${field.label}: the step in ${quote(term)} must be from 1 to ${field.maxStep}`);
  }
  const first = from === undefined ? field.min : parseValue(from, field);
  const isOpenEnded = from === undefined || stepText !== undefined;
  let last = to !== undefined ? parseValue(to, field) : isOpenEnded ? field.max : first;
  if (from !== undefined && to !== undefined && !field.mixes && isNumber(from) !== isNumber(to)) {
    refuse(`${field.label}: write both ends of ${quote(term)} as names or as numbers`);
  }
  if (last < first) last += field.cycle ?? refuse(`${field.label}: the range ${quote(term)} runs backwards`);

  const values = [];
  for (let value = first; value <= last; value += step) {
    values.push(field.cycle ? ((value - field.min) % field.cycle) + field.min : value);
  }
  return values;
}

export function parseValue(text: string, { label, min, max, names }: Field): number {
  const value = isNumber(text)
    ? Number(text)
    : min + (names?.findIndex((name) => text === name || text === name.slice(0, 3)) ?? -1);
  if (value < min || value > max) {
    const orName = names ? ` or a name such as ${names[1]?.slice(0, 3)}` : "";
    refuse(`${label}: ${quote(text)} is not a number from ${min} to ${max}${orName}`);
  }
  return value;
}

function isNumber(text: string): boolean {
  return /^\d+$/.test(text);
}
