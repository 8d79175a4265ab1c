import { excludedBy, stretchAt } from "./calendar.ts";
import { slotsOf, withOwedSlots } from "./slots.ts";
import { HORIZON, NEVER, requireDuration, requireInstant, requireWhole, WEEK } from "./time.ts";
import type { Plan, Progress, Skipped, Slots } from "./types.ts";

/** Enough excluded stretches to cross every day up to the horizon, with two or three to a day. */
export const LEAP_BUDGET = 200_000;
/** Added by each search, so that a long preview is not starved by its own length. */
const LEAPS_PER_SEARCH = 100;
/** How many weeks, or stretches of a calendar, are counted before the rest is extrapolated. */
const COUNTED_STRETCHES = 400;

/** What a trigger's slots depend on, beside its plan. */
export type Origin = Pick<Progress, "start" | "repeatCount" | "owed" | "reachesBackTo">;

/**
 * A plan's fire times: its slots within start and end, less what its calendars exclude, plus jitter.
 *
 * Jitter keeps an occurrence before the following slot. So the occurrence after a known one belongs to the first
 * slot later than it, and no state is needed to remember which slot has fired.
 *
 * An instance serves one call, and has a budget for it. A search that spends the budget returns the excluded slot
 * that it had reached, as a place to go on from: `allows` tells such a bookmark from an occurrence.
 */
export class Occurrences {
  readonly #plan: Plan;
  readonly #slots: Slots;
  readonly #start: number;
  readonly #last: number;
  readonly #jitterMs: number;
  #leaps = LEAP_BUDGET;

  constructor(plan: Plan, { start, repeatCount, owed, reachesBackTo }: Origin) {
    const { schedule, endTime, jitterMs = 0 } = plan.timing;
    if (repeatCount !== null) requireWhole("repeat_count", repeatCount, 0, Number.MAX_SAFE_INTEGER, "0 or more");
    this.#plan = plan;
    const slots = slotsOf(schedule, requireInstant("start_time", start), repeatCount);
    this.#slots = owed ? withOwedSlots(slots, owed) : slots;
    this.#start = reachesBackTo ?? start;
    this.#jitterMs = requireDuration("jitter", jitterMs, 0);
    // As in Quartz, intervals stop short of their end time, and the other schedules may fire at it.
    const stopsShort = schedule.kind === "interval" || schedule.kind === "calendarInterval";
    const end = endTime === undefined ? NEVER : requireInstant("end_time", endTime) - (stopsShort ? 1 : 0);
    this.#last = Math.min(end, schedule.kind === "once" ? Number.MAX_SAFE_INTEGER : HORIZON);
  }

  /** Whether a run may have this scheduled time. */
  allows(instant: number): boolean {
    return instant <= this.#last && excludedBy(this.#plan.calendars, instant) === undefined;
  }

  /** The occurrence that comes after a known one, or NEVER. */
  following(occurrence: number): number {
    return this.after(occurrence, occurrence);
  }

  /** The first occurrence later than `instant` whose slot is in (`spent`, `until`], or NEVER. */
  after(instant: number, spent = -NEVER, until = NEVER): number {
    const floor = Math.max(spent, this.#start - 1);
    const from = Math.max(instant, floor);
    const limit = Math.min(until, this.#last);
    if (from >= this.#last) return NEVER;

    const delayed = this.#delayedPast(from, floor);
    if (delayed !== undefined) return delayed;

    this.#leaps += LEAPS_PER_SEARCH;
    for (let slot = this.#slots.after(from); slot <= limit; ) {
      const stretch = stretchAt(this.#plan.calendars, slot);
      if (!stretch.excluded) return this.#jittered(slot);
      if (--this.#leaps < 0) return slot;
      slot = this.#slots.after(stretch.until - 1);
    }
    return NEVER;
  }

  /** Sums up the occurrences from `first`, which is one, to `limit`. */
  through(first: number, limit: number): Skipped {
    const last = lastUpTo(first, Math.min(limit, this.#last), (instant, until) => {
      const found = this.after(instant, first, until);
      return this.allows(found) ? found : NEVER;
    });
    let count = 1;
    let cursor = Math.max(first, this.#start - 1);
    for (let turn = 0; turn < COUNTED_STRETCHES && cursor < last; turn++) {
      const slot = this.#slots.after(cursor);
      if (slot > last) return { first, last, count };
      const { excluded, until } = stretchAt(this.#plan.calendars, slot);
      cursor = Math.min(last, until - 1, this.#slots.evenlySpaced ? NEVER : slot + WEEK);
      if (!excluded) count += 1 + this.#slots.count(slot, cursor);
    }
    if (cursor >= last) return { first, last, count };
    const extrapolated = Math.round((count * (last - first)) / (cursor - first));
    return { first, last, count: Math.max(extrapolated, count + 1), estimated: true };
  }

  /** The occurrence, if any, whose slot is in (`floor`, `instant`] but which jitter carries beyond `instant`. */
  #delayedPast(instant: number, floor: number): number | undefined {
    const reach = Math.max(floor, instant - this.#jitterMs);
    const slot = lastUpTo(reach, instant, (from) => this.#slots.after(from));
    if (slot === reach || !this.allows(slot)) return undefined;
    const occurrence = this.#jittered(slot);
    return occurrence > instant ? occurrence : undefined;
  }

  #jittered(slot: number): number {
    if (this.#jitterMs === 0) return slot;
    const room = Math.min(this.#jitterMs, this.#slots.after(slot) - slot - 1, this.#last - slot);
    const share = fraction(this.#plan.seed, slot);
    const delayed = slot + Math.floor(share * (room + 1));
    if (this.allows(delayed)) return delayed;
    // Spread over the time that is left before the exclusion, instead of piling up on the slot.
    return slot + Math.floor(share * Math.min(room + 1, stretchAt(this.#plan.calendars, slot).until - slot));
  }
}

/** Bisects for the last member of a series in (`known`, `limit`]; returns `known` when there is none. */
function lastUpTo(known: number, limit: number, after: (instant: number, until: number) => number): number {
  let low = known;
  let high = limit;
  while (low < high && after(low, high) <= high) {
    const middle = low + Math.floor((high - low) / 2);
    const found = after(middle, high);
    if (found <= high) low = found;
    else high = middle;
  }
  return low;
}

/** A number in [0, 1), by FNV-1a and MurmurHash3's finalizer. Changing it moves every jittered fire time. */
function fraction(seed: string, slot: number): number {
  const text = `${slot}/${seed}`;
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) / 2 ** 32;
}
