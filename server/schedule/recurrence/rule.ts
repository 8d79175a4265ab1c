// The value of an RRULE line: its parts, their checks, and its standard spelling.

import { quote, sortedSet, WEEKDAY_NAMES } from "../time.ts";
import type { Weekday } from "../types.ts";
import { type DateValue, formatDateValue, parseDateValue } from "./date-values.ts";
import { refuse } from "./refuse.ts";

const FREQUENCIES = ["SECONDLY", "MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"] as const;
export type Frequency = (typeof FREQUENCIES)[number];

/** An entry of BYDAY. `nth` is 2 for 2TU, -1 for -1TU, and 0 for every Tuesday. */
interface NthWeekday {
  nth: number;
  weekday: Weekday;
}

/** The parts that list numbers, in the order in which they are stored. A negative number counts from the end. */
const NUMBER_LISTS = {
  BYMONTH: { key: "months", min: 1, max: 12 },
  BYWEEKNO: { key: "weekNumbers", min: -53, max: 53 },
  BYYEARDAY: { key: "yearDays", min: -366, max: 366 },
  BYMONTHDAY: { key: "monthDays", min: -31, max: 31 },
  BYHOUR: { key: "hours", min: 0, max: 23 },
  BYMINUTE: { key: "minutes", min: 0, max: 59 },
  BYSECOND: { key: "seconds", min: 0, max: 59 },
  BYSETPOS: { key: "positions", min: -366, max: 366 },
} as const;
type NumberList = (typeof NUMBER_LISTS)[keyof typeof NUMBER_LISTS];

/** Each list ascends, and is absent if the rule does not give it. */
export interface Rule extends Partial<Record<NumberList["key"], number[]>> {
  frequency: Frequency;
  interval: number;
  count?: number;
  until?: DateValue;
  weekdays?: NthWeekday[];
  weekStart: Weekday;
}

const PART_NAMES = ["FREQ", "INTERVAL", "COUNT", "UNTIL", "BYDAY", ...Object.keys(NUMBER_LISTS), "WKST"];
const MAX_WHOLE = 2 ** 31 - 1;
const MONDAY = 1;

/** By their names in upper case. */
export function partsOf(text: string): Map<string, string> {
  const parts = new Map<string, string>();
  for (const part of text.split(";").filter((each) => each.trim() !== "")) {
    const equals = part.indexOf("=");
    if (equals < 0) refuse(`${quote(part.trim())} is not a part of a rule, which has the form NAME=VALUE`);
    const [name, value] = [part.slice(0, equals).trim().toUpperCase(), part.slice(equals + 1).trim()];
    if (value.includes("=")) refuse(`${quote(part.trim())} holds two parts; put a semicolon between them`);
    if (parts.has(name)) refuse(`it gives ${quote(name)} twice; give it once, with commas between its values`);
    if (!name.startsWith("X-")) parts.set(name, value);
  }
  return parts;
}

export function ruleOf(parts: Map<string, string>): Rule {
  for (const name of parts.keys()) {
    if (!PART_NAMES.includes(name)) refuse(`${quote(name)} is not one of a rule's parts: ${PART_NAMES.join(", ")}`);
  }
  const read = <T>(name: string, parse: (name: string, text: string) => T) => {
    const text = parts.get(name);
    return text === undefined ? undefined : parse(name, text);
  };
  const rule: Rule = {
    frequency: read("FREQ", frequencyOf) ?? refuse("it has no FREQ, such as FREQ=WEEKLY"),
    interval: read("INTERVAL", wholeOf) ?? 1,
    count: read("COUNT", wholeOf),
    until: read("UNTIL", parseDateValue),
    weekdays: read("BYDAY", nthWeekdaysOf),
    weekStart: read("WKST", weekdayOf) ?? MONDAY,
  };
  for (const [name, list] of Object.entries(NUMBER_LISTS)) {
    rule[list.key] = read(name, (_, text) => sortedSet(itemsOf(name, text).map((item) => numberOf(name, item, list))));
  }
  checkCombination(rule, parts);
  return rule;
}

/** Triggers' fingerprints are made of this spelling, so it must never change. */
export function formatRule(rule: Rule): string {
  const code = (weekday: Weekday) => WEEKDAY_NAMES[weekday - 1]?.slice(0, 2).toUpperCase();
  const lists = Object.entries(NUMBER_LISTS).map(([name, { key }]) => [name, rule[key]?.join()]);
  const parts = [
    ["FREQ", rule.frequency],
    ["INTERVAL", rule.interval > 1 && rule.interval],
    ["COUNT", rule.count],
    ["UNTIL", rule.until && formatDateValue(rule.until)],
    ...lists.slice(0, 4),
    ["BYDAY", rule.weekdays?.map(({ nth, weekday }) => `${nth || ""}${code(weekday)}`).join()],
    ...lists.slice(4),
    ["WKST", rule.weekStart !== MONDAY && code(rule.weekStart)],
  ];
  return parts.flatMap(([name, value]) => (value ? `${name}=${value}` : [])).join(";");
}

function frequencyOf(name: string, text: string): Frequency {
  const frequency = FREQUENCIES.find((each) => each === text.toUpperCase());
  return frequency ?? refuse(`${name} ${quote(text)} is not one of ${FREQUENCIES.join(", ")}`);
}

function wholeOf(name: string, text: string): number {
  return numberOf(name, text, { min: 1, max: MAX_WHOLE });
}

function itemsOf(name: string, text: string): string[] {
  // Word processors turn a hyphen before a digit into a dash or a minus sign.
  const items = text
    .replace(/[–−]/g, "-")
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
  return items.length > 0 ? items : refuse(`${name} has no value`);
}

function numberOf(name: string, text: string, { min, max }: { min: number; max: number }): number {
  const value = /^[+-]?\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= min && value <= max && (value !== 0 || min === 0)) return value;
  const range = min < 0 ? `1 to ${max}, or from -1 to ${min}` : `${min} to ${max}`;
  return refuse(`${name} ${quote(text)} is not a whole number from ${range}`);
}

function weekdayOf(name: string, text: string): Weekday {
  const index = WEEKDAY_NAMES.findIndex((each) => text.length > 1 && each.toUpperCase().startsWith(text.toUpperCase()));
  if (index < 0) refuse(`${name} ${quote(text)} is not one of MO, TU, WE, TH, FR, SA and SU`);
  return (index + 1) as Weekday;
}

function nthWeekdaysOf(name: string, text: string): NthWeekday[] {
  const entries = itemsOf(name, text).map((item) => {
    const [, nth, day = ""] = /^([+-]?\d+)? ?(.*)$/.exec(item) ?? [];
    return { nth: nth ? numberOf(name, nth, { min: -53, max: 53 }) : 0, weekday: weekdayOf(name, day || item) };
  });
  const distinct = new Map(entries.map((entry) => [`${entry.nth}/${entry.weekday}`, entry]));
  return [...distinct.values()].sort((a, b) => a.nth - b.nth || a.weekday - b.weekday);
}

/** Refuses what RFC 5545 forbids, since libraries differ on what it would mean. */
function checkCombination({ frequency, count, until, weekdays }: Rule, parts: Map<string, string>): void {
  const forbid = (name: string, advice: string) => {
    if (parts.has(name)) refuse(`${name} cannot be used with FREQ=${frequency}; ${advice}`);
  };
  if (count && until) refuse("it has both COUNT and UNTIL; keep one, and use the trigger's end time for the other");
  if (frequency !== "YEARLY") forbid("BYWEEKNO", "use FREQ=YEARLY");
  if (["DAILY", "WEEKLY", "MONTHLY"].includes(frequency)) forbid("BYYEARDAY", "use FREQ=YEARLY");
  if (frequency === "WEEKLY") forbid("BYMONTHDAY", "use FREQ=MONTHLY");
  if (weekdays?.some(({ nth }) => nth !== 0)) {
    if (frequency !== "MONTHLY" && frequency !== "YEARLY") {
      refuse(`a numbered BYDAY, such as 2TU, cannot be used with FREQ=${frequency}; use FREQ=MONTHLY or FREQ=YEARLY`);
    }
    if (parts.has("BYWEEKNO")) refuse("a numbered BYDAY, such as 2TU, cannot be used with BYWEEKNO");
  }
  if (parts.has("BYSETPOS") && [...parts.keys()].filter((name) => name.startsWith("BY")).length === 1) {
    refuse("BYSETPOS needs another BY part to choose among, such as BYDAY=MO,TU,WE,TH,FR");
  }
}
