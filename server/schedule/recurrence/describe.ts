// A recurrence in English.

import { MONTH_NAMES, SECOND, WEEKDAY_NAMES } from "../time.ts";
import { listedTimes, timePattern } from "../time-words.ts";
import type { RecurrenceSchedule } from "../types.ts";
import { every, list, ordinal, plural, ranges, weekdayWords } from "../words.ts";
import { formatInstant, type Zone } from "../zone.ts";
import { type DateValue, instantOfReading, spanOf } from "./date-values.ts";
import { parseRecurrence } from "./parse.ts";
import { withDefaults } from "./readings.ts";
import type { Frequency, Rule } from "./rule.ts";
import { roundingOf, startReadingOf } from "./slots.ts";
import { TICK_MS } from "./times.ts";

const UNITS: Record<Frequency, string> = {
  SECONDLY: "second",
  MINUTELY: "minute",
  HOURLY: "hour",
  DAILY: "day",
  WEEKLY: "week",
  MONTHLY: "month",
  YEARLY: "year",
};

/** More dates than this are counted, and not listed. */
const MAX_LISTED_DATES = 3;

/** Such as "every 2 weeks on Monday at 09:00", and then clauses such as "10 times in all". */
export function recurrenceWords(schedule: RecurrenceSchedule, startTime?: number): [string, ...string[]] {
  const recurrence = parseRecurrence(schedule);
  const { zone, start, added, excluded } = recurrence;
  const hasStart = start !== undefined || startTime !== undefined;
  const rule = hasStart
    ? withDefaults(recurrence.rule, startReadingOf(recurrence, startTime ?? 0))
    : withRoundTimes(recurrence.rule);
  const unit = UNITS[rule.frequency];
  const countsWeeks = rule.weekNumbers || (unit === "week" && (rule.interval > 1 || rule.positions));
  const picked = pickedDayWords(rule);
  const clauses = [
    rule.positions && !picked && `but only ${places(rule.positions)} of those times in each ${unit}`,
    countsWeeks && rule.weekStart !== 1 && `with weeks that begin on ${WEEKDAY_NAMES[rule.weekStart - 1]}`,
    start !== undefined && `counted from ${formatInstant(instantOfReading(zone, start), zone.name)}`,
    startTime !== undefined && `from ${formatInstant(startTime, zone.name)}`,
    rule.count && (rule.count === 1 ? "only once" : `${rule.count} times in all`),
    rule.until && `until ${dateWords(zone, rule.until)}`,
    added.length > 0 && `and also on ${datesWords(zone, added)}`,
    excluded.length > 0 && `except on ${datesWords(zone, excluded)}`,
  ];
  const pattern = [every(plural(rule.interval, unit)), picked ?? dayWords(rule), yearWords(rule), timeWords(rule)];
  return [pattern.filter(Boolean).join(" "), ...clauses.filter((clause) => typeof clause === "string")];
}

/** What is known of a rule's times before it has a start, which will be a round one. */
function withRoundTimes(rule: Rule): Rule {
  if (roundingOf(rule) === SECOND) return rule;
  const { minutes, seconds } = withDefaults(rule, 0);
  return { ...rule, minutes, seconds };
}

/** "the 1st, 3rd and last", where negative numbers count from the end. */
function places(values: number[]): string {
  const fromEnd = values
    .filter((value) => value < 0)
    .map((value) => (value === -1 ? "last" : `${ordinal(-value)} to last`));
  const fromStart = values.filter((value) => value > 0);
  return `the ${fromEnd.length === 0 ? ranges(fromStart, ordinal) : list([...fromStart.map(ordinal), ...fromEnd])}`;
}

/** "on the last weekday", where BYSETPOS chooses among nothing but days of the week. */
function pickedDayWords(rule: Rule): string | undefined {
  const { frequency, positions, weekdays, months = [] } = rule;
  const hasOneTime = [rule.hours, rule.minutes, rule.seconds].every((values) => (values?.length ?? 1) === 1);
  const hasOneSpan = frequency === "MONTHLY" || (frequency === "YEARLY" && months.length <= 1);
  if (!positions || !weekdays || !hasOneTime || !hasOneSpan) return undefined;
  if (rule.monthDays || rule.yearDays || rule.weekNumbers || weekdays.some(({ nth }) => nth !== 0)) return undefined;
  const days = weekdays.map(({ weekday }) => weekday);
  return `on ${places(positions)} ${days.join("") === "12345" ? "weekday" : days.map((day) => WEEKDAY_NAMES[day - 1]).join(" or ")}`;
}

function dayWords({ frequency, months, weekNumbers, yearDays, monthDays, weekdays }: Rule): string | undefined {
  const ofMonth = frequency === "MONTHLY" || months ? "" : " of the month";
  const dates = [
    monthDays && `${places(monthDays)}${monthDays.some((day) => day < 0) ? " day" : ""}${ofMonth}`,
    yearDays && `${places(yearDays)} day of the year`,
  ].filter(Boolean);
  const plain = weekdays?.filter(({ nth }) => nth === 0).map(({ weekday }) => weekday) ?? [];
  const numbered = Map.groupBy(weekdays?.filter(({ nth }) => nth !== 0) ?? [], ({ weekday }) => weekday);
  const named = [...numbered].map(
    ([weekday, each]) => `${places(each.map(({ nth }) => nth))} ${weekdayWords([weekday])}`,
  );
  if (plain.length > 0) named.unshift(weekdayWords(plain));
  if (dates.length === 0) return named.length > 0 ? `on ${list(named)}` : weekNumbers && "on each day";
  return `on ${dates.join(" when it is ")}${named.length > 0 ? ` when it falls on ${list(named)}` : ""}`;
}

function yearWords({ weekNumbers, months }: Rule): string {
  const weeks = weekNumbers && `in ${places(weekNumbers)} week`;
  return [weeks, months && `in ${ranges(months, (month) => MONTH_NAMES[month - 1] as string)}`]
    .filter(Boolean)
    .join(" ");
}

function timeWords({ frequency, hours, minutes, seconds }: Rule): string {
  if (!(frequency in TICK_MS) && hours && minutes && seconds) {
    return listedTimes({ hours, minutes, seconds }) ?? timePattern({ hours, minutes, seconds });
  }
  const field = (word: string, unit: string, values?: number[]) =>
    values && `${word} ${unit}${values.length > 1 ? "s" : ""} ${ranges(values)}`;
  const isOnTheMinute = frequency !== "SECONDLY" && seconds?.length === 1 && seconds[0] === 0;
  const fields = [
    !isOnTheMinute && field("at", "second", seconds),
    field(frequency === "SECONDLY" ? "during" : "at", "minute", minutes),
    field("during", "hour", hours),
  ];
  return fields.filter(Boolean).join(" ");
}

function dateWords(zone: Zone, value: DateValue): string {
  if (value.form === "date") return new Date(value.wall).toISOString().slice(0, 10);
  return formatInstant(spanOf(zone, value)[0], zone.name);
}

function datesWords(zone: Zone, values: DateValue[]): string {
  if (values.length > MAX_LISTED_DATES) return `${values.length} listed dates`;
  return list(values.map((value) => dateWords(zone, value)));
}
