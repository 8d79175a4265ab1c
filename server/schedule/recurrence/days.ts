// Which days of a year a rule's BY parts choose. Days are counted from 1970, and nothing here knows about zones.

import { LRUCache } from "lru-cache";
import { DAY, daysInMonth, sortedSet, weekdayOf } from "../time.ts";
import type { Weekday } from "../types.ts";
import type { Rule } from "./rule.ts";

/** The chosen days of a year, in order. It holds for every year with the same calendar. */
export interface YearTable {
  /** Which of the calendars it is for, from 0. */
  calendar: number;
  /** Counted from 1 January, which is 0. */
  days: Int16Array;
  /** The number of each day's period, less that of 1 January. */
  periods: Int16Array;
  /** With BYSETPOS, the indexes of the times that each day keeps. */
  picks?: number[][];
}

type DayParts = Pick<
  Rule,
  "frequency" | "weekStart" | "months" | "weekNumbers" | "yearDays" | "monthDays" | "weekdays" | "positions"
>;

/** A year begins on one of seven days, and is a leap year, follows one, precedes one, or none of those. */
export const CALENDARS = 28;

export const firstDayOf = (year: number): number => Date.UTC(year, 0, 1) / DAY;
export const yearOf = (day: number): number => new Date(day * DAY).getUTCFullYear();
const isLeap = (year: number) => daysInMonth(year, 2) === 29;
const weekOpening = (day: number, weekStart: Weekday) => day - ((weekdayOf(day * DAY) - weekStart + 7) % 7);

/** Numbers the years, months, weeks or days that INTERVAL counts. */
export function periodOf({ frequency, weekStart }: DayParts, day: number): number {
  if (frequency === "YEARLY") return yearOf(day);
  if (frequency === "MONTHLY") return yearOf(day) * 12 + new Date(day * DAY).getUTCMonth();
  return frequency === "WEEKLY" ? Math.floor(weekOpening(day, weekStart) / 7) : day;
}

/** The indexes that BYSETPOS keeps of a set with `size` members, ascending. */
export function pickedIndexes(positions: number[], size: number): number[] {
  const indexes = positions.map((position) => (position > 0 ? position - 1 : size + position));
  return sortedSet(indexes.filter((index) => index >= 0 && index < size));
}

/** About what the tables of a year take, beside their entries. */
const TABLE_BYTES = 600;

/** There are only 28 calendars that a year can have, so a search to the horizon works out no more tables than that. */
export class YearTables {
  static readonly #shared = new LRUCache<string, YearTables>({ maxSize: 16 * 1024 * 1024 });

  readonly #key: string;
  #bytes: number;
  readonly #parts: DayParts;
  readonly #timesPerDay: number;
  readonly #tables: YearTable[] = [];
  /** By the number of days in a period, so that periods of one length share them. */
  readonly #picks = new Map<number, number[][]>();

  /** Rules that choose the same days share their tables. */
  static of(rule: Rule, timesPerDay: number): YearTables {
    const { frequency, weekStart, months, weekNumbers, yearDays, monthDays, weekdays } = rule;
    // In shorter periods, BYSETPOS chooses among the times alone.
    const positions = ["WEEKLY", "MONTHLY", "YEARLY"].includes(frequency) ? rule.positions : undefined;
    const parts = { frequency, weekStart, months, weekNumbers, yearDays, monthDays, weekdays, positions };
    const key = JSON.stringify([Object.values(parts), positions && timesPerDay]);
    return YearTables.#shared.get(key) ?? new YearTables(key, parts, timesPerDay);
  }

  private constructor(key: string, parts: DayParts, timesPerDay: number) {
    this.#key = key;
    this.#bytes = TABLE_BYTES + 10 * key.length;
    this.#parts = parts;
    this.#timesPerDay = timesPerDay;
  }

  for(year: number): YearTable {
    // The numbers of a year's first and last weeks depend on the lengths of the years beside it.
    const leapYear = isLeap(year) ? 1 : !this.#parts.weekNumbers ? 0 : isLeap(year - 1) ? 2 : isLeap(year + 1) ? 3 : 0;
    const calendar = (weekdayOf(firstDayOf(year) * DAY) - 1) * 4 + leapYear;
    let table = this.#tables[calendar];
    if (table) return table;
    table = this.#build(year, calendar);
    this.#tables[calendar] = table;
    this.#bytes += TABLE_BYTES + table.days.length * (table.picks ? 12 : 4);
    // The cache takes a new size only with a new entry.
    YearTables.#shared.delete(this.#key);
    YearTables.#shared.set(this.#key, this, { size: this.#bytes });
    return table;
  }

  #build(year: number, calendar: number): YearTable {
    const parts = this.#parts;
    const [first, end] = [firstDayOf(year), firstDayOf(year + 1)];
    const isChosen = chooserOf(parts);
    // BYSETPOS counts whole weeks, which may reach into the years beside this one.
    const margin = parts.frequency === "WEEKLY" ? 6 : 0;
    const chosen: { day: number; period: number; picks?: number[] }[] = [];
    for (let day = first - margin; day < end + margin; day++) {
      if (isChosen(day)) chosen.push({ day, period: periodOf(parts, day) });
    }
    for (const days of parts.positions ? Map.groupBy(chosen, ({ period }) => period).values() : []) {
      const picks = this.#picksAmong(days.length);
      for (const [index, each] of days.entries()) each.picks = picks[index];
    }
    const kept = chosen.filter(({ day, picks }) => day >= first && day < end && picks?.length !== 0);
    const firstPeriod = periodOf(parts, first);
    return {
      calendar,
      days: new Int16Array(kept.map(({ day }) => day - first)),
      periods: new Int16Array(kept.map(({ period }) => period - firstPeriod)),
      picks: parts.positions && kept.map(({ picks }) => picks as number[]),
    };
  }

  /** For each day of a period that has this many, the indexes of the times that BYSETPOS keeps. */
  #picksAmong(days: number): number[][] {
    let picks = this.#picks.get(days);
    if (picks) return picks;
    picks = Array.from({ length: days }, (): number[] => []);
    for (const index of pickedIndexes(this.#parts.positions ?? [], days * this.#timesPerDay)) {
      picks[Math.floor(index / this.#timesPerDay)]?.push(index % this.#timesPerDay);
    }
    this.#picks.set(days, picks);
    this.#bytes += 50 * days + 8 * (this.#parts.positions?.length ?? 0);
    return picks;
  }
}

/** Whether a list has a member's place among `total`, counted from either end. A list that is absent has them all. */
function hasPlace(list: Set<number> | undefined, place: number, total: number): boolean {
  return !list || list.has(place) || list.has(place - total - 1);
}

function chooserOf(parts: DayParts): (day: number) => boolean {
  const { frequency, weekStart, months, weekdays } = parts;
  const [weekNumbers, yearDays, monthDays] = [parts.weekNumbers, parts.yearDays, parts.monthDays].map(
    (list) => list && new Set(list),
  );
  const turns = weekdays && new Map<number, Set<number>>();
  for (const { weekday, nth } of weekdays ?? [])
    turns?.set(weekday, (turns.get(weekday) ?? new Set<number>()).add(nth));
  // Week 1 is the first with four days in the year, so it is the one that has 4 January.
  const firstWeekOf = (year: number) => weekOpening(firstDayOf(year) + 3, weekStart);

  return (day) => {
    const nths = turns?.get(weekdayOf(day * DAY));
    if (turns && !nths) return false;
    const date = new Date(day * DAY);
    const [year, month, monthDay] = [date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate()];
    const monthLength = daysInMonth(year, month);
    if ((months && !months.includes(month)) || !hasPlace(monthDays, monthDay, monthLength)) return false;
    const [yearDay, yearLength] = [day - firstDayOf(year) + 1, isLeap(year) ? 366 : 365];
    if (!hasPlace(yearDays, yearDay, yearLength)) return false;
    if (weekNumbers) {
      const opening = weekOpening(day, weekStart);
      const weekYear = yearOf(opening + 3);
      const [from, to] = [firstWeekOf(weekYear), firstWeekOf(weekYear + 1)];
      if (!hasPlace(weekNumbers, (opening - from) / 7 + 1, (to - from) / 7)) return false;
    }
    if (!nths || nths.has(0)) return true;
    const [place, length] = frequency === "MONTHLY" || months ? [monthDay, monthLength] : [yearDay, yearLength];
    const nth = Math.ceil(place / 7);
    return hasPlace(nths, nth, nth + Math.floor((length - place) / 7));
  };
}
