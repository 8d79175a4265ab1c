// The clock readings that a rule gives. A search goes straight to the day that it is asked about, and never walks from
// the rule's start. Nothing here knows about zones.

import { countThrough, DAY, HOUR, MINUTE, modulo, NEVER, SECOND, weekdayOf } from "../time.ts";
import { CALENDARS, firstDayOf, periodOf, YearTables, yearOf } from "./days.ts";
import type { Rule } from "./rule.ts";
import { picked, TICK_MS, type Times, timesOf } from "./times.ts";

/** Fills in the day and the time that a rule leaves to its start. */
export function withDefaults(rule: Rule, start: number): Rule {
  const { frequency } = rule;
  const filled = { ...rule };
  const date = new Date(start);
  if (!rule.weekNumbers && !rule.yearDays && !rule.monthDays && !rule.weekdays) {
    if (frequency === "YEARLY") filled.months ??= [date.getUTCMonth() + 1];
    if (frequency === "YEARLY" || frequency === "MONTHLY") filled.monthDays = [date.getUTCDate()];
    if (frequency === "WEEKLY") filled.weekdays = [{ nth: 0, weekday: weekdayOf(start) }];
  }
  const periodMs = TICK_MS[frequency] ?? DAY;
  if (periodMs > HOUR) filled.hours ??= [date.getUTCHours()];
  if (periodMs > MINUTE) filled.minutes ??= [date.getUTCMinutes()];
  if (periodMs > SECOND) filled.seconds ??= [date.getUTCSeconds()];
  return filled;
}

/** Where a walk stopped. */
interface Walked {
  /** The readings that it passed. */
  count: number;
  /** The one that it was to stop at, or NEVER. */
  found: number;
  /** The days that it looked at one by one. */
  days: number;
}

/** A rule's readings without its bounds: they run on both ways from `start`. An instance serves one call. */
export class Readings {
  readonly #rule: Rule;
  readonly #tables: YearTables;
  readonly #times: Times;
  readonly #startPeriod: number;
  /** In days or longer periods. A shorter one's interval is in its times. */
  readonly #interval: number;
  /** How many readings a year has, by its calendar and its place in the interval. Walks cross such years in one step. */
  #totals: Map<number, number> | undefined;

  constructor(given: Rule, start: number) {
    const rule = withDefaults(given, start);
    const isShort = rule.frequency in TICK_MS;
    this.#rule = rule;
    this.#times = timesOf(rule, start);
    this.#tables = YearTables.of(rule, isShort ? 0 : this.#times.on(0).length);
    this.#startPeriod = periodOf(rule, Math.floor(start / DAY));
    this.#interval = isShort ? 1 : rule.interval;
  }

  /** Goes through the readings in (`from`, `to`] as far as the `nth`. `each` is given every one of them. */
  walk(from: number, to: number, nth = NEVER, each?: (reading: number) => void): Walked {
    const walked = { count: 0, found: NEVER, days: 0 };
    if (from >= to) return walked;
    const firstDay = Math.floor(from / DAY);
    for (let year = yearOf(firstDay); firstDayOf(year) * DAY <= to; year++) {
      const newYear = firstDayOf(year);
      const { calendar, days, periods, picks } = this.#tables.for(year);
      const periodsBefore = modulo(periodOf(this.#rule, newYear) - this.#startPeriod, this.#interval);
      const kind = (periodsBefore + modulo(newYear, this.#times.cycleDays)) * CALENDARS + calendar;
      const isWhole = firstDay < newYear && firstDayOf(year + 1) * DAY <= to && !each;
      const isUniform = this.#interval === 1 && this.#times.cycleDays === 1 && !picks;
      const total = isUniform ? days.length * this.#times.on(newYear).length : this.#totals?.get(kind);
      if (isWhole && total !== undefined && walked.count + total < nth) {
        walked.count += total;
        continue;
      }

      const countBefore = walked.count;
      for (let index = countThrough(days, firstDay - newYear - 1); index < days.length; index++) {
        const day = newYear + (days[index] as number);
        const midnight = day * DAY;
        if (midnight > to) return walked;
        if ((periodsBefore + (periods[index] as number)) % this.#interval !== 0) continue;
        walked.days++;
        const times = picks ? picked(this.#times.on(day), picks[index] as number[]) : this.#times.on(day);
        const first = from < midnight ? 0 : countThrough(times, from - midnight);
        const end = to >= midnight + DAY ? times.length : countThrough(times, to - midnight);
        if (each) for (let place = first; place < end; place++) each(midnight + (times.at(place) as number));
        if (walked.count + end - first >= nth) {
          return {
            count: nth,
            found: midnight + (times.at(first + nth - walked.count - 1) as number),
            days: walked.days,
          };
        }
        walked.count += end - first;
      }
      if (isWhole) this.#totals = (this.#totals ?? new Map<number, number>()).set(kind, walked.count - countBefore);
    }
    return walked;
  }
}
