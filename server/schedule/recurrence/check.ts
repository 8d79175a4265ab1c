// What the rest of the scheduler asks of a recurrence, apart from its slots and its words.

import { type RecurrenceSchedule, ScheduleError } from "../types.ts";
import { spanOf } from "./date-values.ts";
import { formatRecurrence, parseRecurrence, type Recurrence } from "./parse.ts";
import { Readings } from "./readings.ts";
import { refuse } from "./refuse.ts";

/** Throws a ScheduleError, or returns the schedule in the one form that all its spellings share. */
export function checkRecurrence(schedule: RecurrenceSchedule): RecurrenceSchedule {
  const recurrence = parseRecurrence(schedule);
  const { zone, rule, start, added } = recurrence;
  // This refuses a rule that would take too long to search, whatever its start.
  new Readings(rule, start ?? 0);
  const isOver = rule.until && start !== undefined && spanOf(zone, rule.until)[1] < zone.instantOf(start);
  if (isOver && added.length === 0) refuse("its UNTIL is before its DTSTART, so it would never fire");
  const stored = { kind: "recurrence", rule: formatRecurrence(recurrence), zone: zone.name } as const;
  // Moving a time to the rule's zone may have taken it out of the years that can be read back.
  parseRecurrence(stored);
  return stored;
}

/** The rule without COUNT, UNTIL, RDATE and EXDATE. One that was damaged in SQL is left as it is. */
export function patternOf(schedule: RecurrenceSchedule): RecurrenceSchedule {
  const recurrence = parseIfSound(schedule);
  if (!recurrence) return schedule;
  const rule = { ...recurrence.rule, count: undefined, until: undefined };
  return { ...schedule, rule: formatRecurrence({ ...recurrence, rule, added: [], excluded: [] }) };
}

export function hasOwnStart(schedule: RecurrenceSchedule): boolean {
  return parseIfSound(schedule)?.start !== undefined;
}

function parseIfSound(schedule: RecurrenceSchedule): Recurrence | undefined {
  try {
    return parseRecurrence(schedule);
  } catch (error) {
    if (error instanceof ScheduleError) return undefined;
    throw error;
  }
}
