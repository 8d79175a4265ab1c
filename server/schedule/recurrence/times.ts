// Which times of a day a rule gives, in milliseconds from midnight. A day may have 86,400, so they are mostly
// numbered by arithmetic, and not listed.

import { LRUCache } from "lru-cache";
import { type Ascending, DAY, floorTo, HOUR, MINUTE, modulo, SECOND } from "../time.ts";
import { pickedIndexes } from "./days.ts";
import { refuse } from "./refuse.ts";
import type { Frequency, Rule } from "./rule.ts";

/** The length of each period that is shorter than a day. */
export const TICK_MS: Partial<Record<Frequency, number>> = { HOURLY: HOUR, MINUTELY: MINUTE, SECONDLY: SECOND };

/** How many days may pass before a limited rule's ticks fall at the same times again. Each needs a list of its own. */
const MAX_CYCLE_DAYS = 1440;

const NONE: Ascending = [];

/** The lists of a limited rule's ticks, by each day's first tick. */
const tickLists = new LRUCache<string, Map<number, Ascending>>({ maxSize: 16 * 1024 * 1024 });

export interface Times {
  on(day: number): Ascending;
  /** Days that are this far apart have the same times. */
  cycleDays: number;
}

/** `rule` has its defaults, and `start` is the reading that its interval counts from. */
export function timesOf(rule: Rule, start: number): Times {
  const tickMs = TICK_MS[rule.frequency];
  const scaled = (values: number[] | undefined, unit: number) =>
    unit < (tickMs ?? DAY) ? (values ?? []).map((value) => value * unit) : [0];
  const within = sums(scaled(rule.hours, HOUR), sums(scaled(rule.minutes, MINUTE), scaled(rule.seconds, SECOND)));
  const picksHere = rule.positions && (tickMs || rule.frequency === "DAILY");
  const offsets = picksHere ? picked(within, pickedIndexes(rule.positions ?? [], within.length)) : within;
  if (!tickMs) return { on: () => offsets, cycleDays: 1 };

  const [origin, stepMs] = [floorTo(start, tickMs), rule.interval * tickMs];
  const cycleDays = stepMs / greatestCommonDivisor(stepMs, DAY);
  const ticksFrom = ticksOf(rule, tickMs, origin, cycleDays);
  return {
    on(day) {
      const first = modulo(origin - day * DAY, stepMs);
      return first < DAY ? sums(ticksFrom(first), offsets) : NONE;
    },
    cycleDays,
  };
}

export function picked(times: Ascending, indexes: number[]): Ascending {
  return { length: indexes.length, at: (index) => times.at(indexes[index] as number) };
}

/** Each of `coarse` plus each of `fine`, like an odometer. */
function sums(coarse: Ascending, fine: Ascending): Ascending {
  const { length } = fine;
  if (length === 1 && fine.at(0) === 0) return coarse;
  return {
    length: coarse.length * length,
    at: (index) => (coarse.at(Math.floor(index / length)) as number) + (fine.at(index % length) as number),
  };
}

/** The starts of a day's hours, minutes or seconds that the interval reaches and the BY parts allow, given the first. */
function ticksOf(rule: Rule, tickMs: number, origin: number, cycleDays: number): (first: number) => Ascending {
  const stepMs = rule.interval * tickMs;
  const all = (first: number): Ascending => ({
    length: Math.ceil((DAY - first) / stepMs),
    at: (index) => first + index * stepMs,
  });
  const limits = [
    rule.hours,
    tickMs <= MINUTE ? rule.minutes : undefined,
    tickMs === SECOND ? rule.seconds : undefined,
  ];
  if (!limits.some(Boolean)) return all;

  if (cycleDays > MAX_CYCLE_DAYS) {
    refuse(
      `it would take too long to search: INTERVAL=${rule.interval} comes back to the same times of day only every ${cycleDays} days; ` +
        "choose a rounder interval, or leave out BYHOUR, BYMINUTE and BYSECOND",
    );
  }
  // Over a cycle, the ticks fall on every time of day that is a multiple of this from the origin.
  const shared = stepMs / cycleDays;
  const key = `${stepMs}/${modulo(origin, shared)}/${limits.join("/")}`;
  const lists = tickLists.get(key) ?? new Map<number, Ascending>();
  tickLists.set(key, lists, { size: 250 * cycleDays + (DAY / shared) * Int32Array.BYTES_PER_ELEMENT });
  return (first) => {
    if (!lists.has(first)) lists.set(first, listTicks(first, stepMs, limits));
    return lists.get(first) as Ascending;
  };
}

function listTicks(first: number, stepMs: number, limits: (number[] | undefined)[]): Ascending {
  const [hours, minutes, seconds] = limits.map((list) => list && new Set(list));
  const ticks: number[] = [];
  const skipTo = (tick: number, unit: number) => tick + Math.ceil((unit - (tick % unit)) / stepMs) * stepMs;
  for (let tick = first; tick < DAY; ) {
    if (hours && !hours.has(Math.floor(tick / HOUR))) tick = skipTo(tick, HOUR);
    else if (minutes && !minutes.has(Math.floor(tick / MINUTE) % 60)) tick = skipTo(tick, MINUTE);
    else {
      if (!seconds || seconds.has((tick / SECOND) % 60)) ticks.push(tick);
      tick += stepMs;
    }
  }
  return ticks.length > 0 ? new Int32Array(ticks) : NONE;
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}
