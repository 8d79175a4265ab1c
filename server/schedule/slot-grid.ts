import { excludedBy, stretchAt } from "./calendar.ts";
import { Occurrences, type Origin } from "./occurrences.ts";
import type { Plan, Skipped } from "./types.ts";

/** A trigger's slots: its nominal times within start and end, before jitter, including those that a calendar excludes. */
export class SlotGrid {
  readonly #plan: Plan;
  readonly #nominal: Occurrences;

  constructor(plan: Plan, progress: Origin) {
    this.#plan = plan;
    this.#nominal = new Occurrences({ ...plan, calendars: [], timing: { ...plan.timing, jitterMs: 0 } }, progress);
  }

  /** The first slot that is later than an instant, or Infinity. */
  after(instant: number): number {
    return this.#nominal.following(instant);
  }

  has(instant: number): boolean {
    return this.after(instant - 1) === instant;
  }

  /** Whether an instant is no later than the end, and is not excluded. */
  allows(instant: number): boolean {
    return this.#nominal.allows(instant) && !excludedBy(this.#plan.calendars, instant);
  }

  /** The slot that jitter has delayed to a fire time. A time that was set by hand is its own slot. */
  slotOf(fireTime: number): number {
    const { jitterMs } = this.#plan.timing;
    return (jitterMs && this.between(fireTime - jitterMs - 1, fireTime)?.last) || fireTime;
  }

  /** Sums up the slots in (`after`, `until`]. */
  between(after: number, until: number): Skipped | undefined {
    const first = this.after(after);
    return first <= until ? this.#nominal.through(first, until) : undefined;
  }

  /** The name of the calendar that excludes a slot, if one does, and the last instant for which that is sure to hold. */
  exclusionAt(slot: number): { calendar: string | undefined; through: number } {
    const { calendars } = this.#plan;
    return { calendar: excludedBy(calendars, slot)?.name, through: stretchAt(calendars, slot).until - 1 };
  }
}
