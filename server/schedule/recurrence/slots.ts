// A recurrence's slots: its rule's readings within COUNT and UNTIL, placed in its zone, with RDATE and without EXDATE.

import { LRUCache } from "lru-cache";
import { ceilTo, countThrough, DAY, floorTo, HORIZON, HOUR, MINUTE, NEVER, SECOND, sortedSet } from "../time.ts";
import type { RecurrenceSchedule, Slots } from "../types.ts";
import type { Period, Zone } from "../zone.ts";
import { instantOfReading, spanOf } from "./date-values.ts";
import { parseRecurrence, type Recurrence } from "./parse.ts";
import { Readings } from "./readings.ts";
import { refuse } from "./refuse.ts";
import { formatRule, type Rule } from "./rule.ts";
import { TICK_MS } from "./times.ts";

/** No zone's clocks read later than this at the horizon. */
const LAST_READING = HORIZON + DAY;

/** Each node works out where a COUNT ends, so that must be quick. Only odd intervals shorter than a day come near this. */
const MAX_COUNTED_DAYS = 30_000;

/** COUNT as the rule's last reading, so that no search has to count from the start. */
const lastReadings = new LRUCache<string, number>({
  maxSize: 16 * 1024 * 1024,
  sizeCalculation: (_, key) => 80 + key.length,
});

const excludedSpans = new WeakMap<Recurrence, Spans>();

/** Spans of instants that ascend and do not overlap. Both ends are included. */
interface Spans {
  firsts: number[];
  lasts: number[];
}

/** `triggerStart` takes the place of a DTSTART that the rule lacks. */
export function recurrenceSlots(schedule: RecurrenceSchedule, triggerStart: number): Slots {
  const recurrence = parseRecurrence(schedule);
  const { zone, rule, added, excluded } = recurrence;
  const start = startReadingOf(recurrence, triggerStart);
  const readings = new Readings(rule, start);
  // A trigger that starts in the second pass of a repeated hour has missed that hour's readings.
  const before = recurrence.start === undefined ? Math.max(start - 1, zone.wallReachedAt(triggerStart - 1)) : start - 1;
  // Without DTSTART or COUNT the readings go back for ever, so that a backfill can reach before the trigger's start.
  const floor = recurrence.start === undefined && !rule.count ? -NEVER : before;
  const until = rule.until ? spanOf(zone, rule.until)[1] : NEVER;
  const last = rule.count ? lastReadingOf(rule, readings, start, before) : Math.min(until + DAY, LAST_READING);

  const walk: Readings["walk"] = (from, to, ...rest) =>
    readings.walk(Math.max(from, floor), Math.min(to, last), ...rest);
  let slots = through(until, inZone(zone, walk));
  if (added.length > 0) {
    const timeOfDay = start - floorTo(start, DAY);
    const instants = added.map(({ form, wall }) =>
      form === "utc" ? wall : instantOfReading(zone, form === "date" ? wall + timeOfDay : wall),
    );
    slots = including(slots, sortedSet(instants));
  }
  return excluded.length > 0 ? excluding(slots, excludedSpansOf(recurrence)) : slots;
}

/** The reading that a rule counts from. Rules know whole seconds only. */
export function startReadingOf({ zone, start }: Recurrence, triggerStart: number): number {
  return start ?? zone.wallAt(ceilTo(triggerStart, SECOND));
}

/** The start of a trigger that is stored `now`, and was given no start time. */
export function recurrenceStart(schedule: RecurrenceSchedule, now: number): number {
  const { zone, rule, start } = parseRecurrence(schedule);
  if (start !== undefined) {
    // An old event's past is not owed. But a DTSTART that its author wrote as "now" is a little past when it arrives.
    const first = instantOfReading(zone, start);
    return first < now && first >= now - MINUTE ? first : now;
  }
  // The rule takes what it leaves out from its start, and BYHOUR=9 should not come to mean 09:41:27.
  const wall = zone.wallAt(now);
  return now + ceilTo(wall, roundingOf(rule)) - wall;
}

/** The largest unit that a start may be rounded up to without passing an occurrence. */
export function roundingOf({ frequency, hours, minutes, seconds }: Rule): number {
  const unit = seconds ? SECOND : minutes ? MINUTE : hours ? HOUR : SECOND;
  return Math.min(unit, TICK_MS[frequency] ?? DAY);
}

function lastReadingOf(rule: Rule, readings: Readings, start: number, before: number): number {
  const key = `${start}/${before - start}/${formatRule(rule)}`;
  const known = lastReadings.get(key);
  if (known !== undefined) return known;
  const { count, found, days } = readings.walk(before, LAST_READING, rule.count);
  if (count > 0 && days > MAX_COUNTED_DAYS) {
    refuse(`it would take too long to find where COUNT=${rule.count} ends; give a lower count, an UNTIL, or neither`);
  }
  const last = count === 0 ? before : Math.min(found, LAST_READING);
  lastReadings.set(key, last);
  return last;
}

/**
 * A reading in a gap keeps the offset from before the gap, so 02:30 fires at 03:30. The gap's readings thus mingle with
 * those that follow it, and two that meet are one slot. A repeated reading fires in its first pass.
 */
function inZone(zone: Zone, walk: Readings["walk"]): Slots {
  const readingAfter = (wall: number) => walk(wall, NEVER, 1).found;
  /** The end of the time in which the readings of a period's gap fire. */
  const shiftedUntil = ({ start, offset, offsetBefore }: Period) => start + offset - offsetBefore;
  const countMingled = ({ offset, offsetBefore }: Period, from: number, to: number) => {
    const slots = new Set<number>();
    for (const shift of [offsetBefore, offset])
      walk(from + shift, to + shift, NEVER, (wall) => slots.add(wall - shift));
    return slots.size;
  };
  return {
    after(instant) {
      const current = zone.periodAt(instant);
      const { offsetBefore } = current;
      const shifted = walk(instant + offsetBefore, shiftedUntil(current) - 1 + offsetBefore, 1).found - offsetBefore;
      const wall = readingAfter(zone.wallReachedAt(instant));
      const reached = zone.instantOf(wall);
      if (reached === NEVER || zone.wallAt(reached) === wall) return Math.min(shifted, reached);
      const afterGap = zone.instantOf(readingAfter(zone.wallAt(reached) - 1));
      return Math.min(shifted, instantOfReading(zone, wall), afterGap);
    },
    count(from, to) {
      let count = 0;
      for (let cursor = from; cursor < to; ) {
        const period = zone.periodAt(cursor + 1);
        const isMingled = cursor + 1 < shiftedUntil(period);
        const stop = Math.min(to, (isMingled ? shiftedUntil(period) : period.end) - 1);
        count += isMingled
          ? countMingled(period, cursor, stop)
          : walk(zone.wallReachedAt(cursor), zone.wallReachedAt(stop)).count;
        cursor = stop;
      }
      return count;
    },
  };
}

function through(last: number, slots: Slots): Slots {
  return {
    after(instant) {
      const slot = slots.after(instant);
      return slot <= last ? slot : NEVER;
    },
    count: (from, to) => slots.count(from, Math.min(to, last)),
  };
}

function including(slots: Slots, instants: number[]): Slots {
  // The rule's own next slot may be far off, and is the same for each of the instants before it.
  let own = { from: NEVER, slot: NEVER };
  return {
    after(instant) {
      if (instant < own.from || instant >= own.slot) own = { from: instant, slot: slots.after(instant) };
      return Math.min(own.slot, instants[countThrough(instants, instant)] ?? NEVER);
    },
    count(from, to) {
      const within = instants.slice(countThrough(instants, from), countThrough(instants, to));
      return slots.count(from, to) + within.filter((instant) => slots.count(instant - 1, instant) === 0).length;
    },
  };
}

function excluding(slots: Slots, { firsts, lasts }: Spans): Slots {
  return {
    after(instant) {
      for (let slot = slots.after(instant); ; ) {
        const last = lasts[countThrough(firsts, slot) - 1] ?? -NEVER;
        if (slot > last) return slot;
        slot = slots.after(last);
      }
    },
    count(from, to) {
      let count = slots.count(from, to);
      for (let index = countThrough(lasts, from); (firsts[index] ?? NEVER) <= to; index++) {
        count -= slots.count(Math.max(from, (firsts[index] as number) - 1), Math.min(to, lasts[index] as number));
      }
      return count;
    },
  };
}

/** An EXDATE that is a date excludes that whole day, and may take in others that are times. */
function excludedSpansOf(recurrence: Recurrence): Spans {
  let spans = excludedSpans.get(recurrence);
  if (spans) return spans;
  spans = { firsts: [], lasts: [] };
  const all = recurrence.excluded.map((value) => spanOf(recurrence.zone, value));
  for (const [first, last] of all.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (first > last || first <= (spans.lasts.at(-1) ?? -NEVER)) continue;
    spans.firsts.push(first);
    spans.lasts.push(last);
  }
  excludedSpans.set(recurrence, spans);
  return spans;
}
