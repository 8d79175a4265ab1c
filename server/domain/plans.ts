// Joins a trigger with its calendars, for the time arithmetic in server/schedule.

import { LIMITS } from "../limits.ts";
import {
  type CompiledCalendar,
  excludedBy,
  fireTimes,
  type Plan,
  type Progress,
  ScheduleError,
} from "../schedule/index.ts";
import { jitterSeed, type TriggerSpec } from "./trigger.ts";

/** By name: the calendars of the triggers in hand, with their bases. */
export type Calendars = ReadonlyMap<string, CompiledCalendar>;

/** A calendar followed by its bases. */
export function calendarChain(calendars: Calendars, name: string | undefined, field: string): CompiledCalendar[] {
  const chain: CompiledCalendar[] = [];
  for (let next = name; next !== undefined; ) {
    const calendar = calendars.get(next);
    if (!calendar) throw new ScheduleError(field, `there is no calendar ${JSON.stringify(next)}`);
    if (chain.includes(calendar))
      throw new ScheduleError(field, `calendar ${JSON.stringify(next)} would be its own base`);
    if (chain.push(calendar) > LIMITS.calendar_chain) {
      throw new ScheduleError(field, `the chain is over the limit calendar_chain of ${LIMITS.calendar_chain}`);
    }
    next = calendar.base;
  }
  return chain;
}

export function planOf(spec: TriggerSpec, loaded: Calendars): Plan {
  const { timing, misfire } = spec;
  const calendars = calendarChain(loaded, timing.calendar, "calendar");
  return { timing, misfire, calendars, seed: jitterSeed(spec) };
}

/** The first slot after an instant, if the calendar drops it on the way to the next fire. */
export function firstExcluded(plan: Plan, progress: Progress, after: number): number | undefined {
  if (plan.calendars.length === 0 || progress.next === null) return undefined;
  const [slot] = fireTimes({ ...plan, calendars: [] }, progress, after, 1, progress.next - 1);
  return slot !== undefined && excludedBy(plan.calendars, slot) ? slot : undefined;
}
