// From a recurrence as it was pasted to the form that is stored, and to its values.

import { LRUCache } from "lru-cache";
import type { RecurrenceSchedule } from "../types.ts";
import { ScheduleError } from "../types.ts";
import { type Zone, zoneNamed } from "../zone.ts";
import { type ContentLine, contentLinesOf } from "./content-lines.ts";
import { type DateValue, formatDateValue, moveToZone, parseDateValue, spanOf, zoneOfTzid } from "./date-values.ts";
import { refuse, ZONE_FIELD } from "./refuse.ts";
import { formatRule, partsOf, type Rule, ruleOf } from "./rule.ts";

export interface Recurrence {
  zone: Zone;
  rule: Rule;
  /** DTSTART, as a reading of the zone's clocks. */
  start?: number;
  /** RDATE and EXDATE, ascending. */
  added: DateValue[];
  excluded: DateValue[];
}

/** With the longest rule, this many dates make a stored text of about 30 KB, which its column can hold. */
const MAX_DATES = 1000;

const parsed = new LRUCache<string, Recurrence>({
  maxSize: 16 * 1024 * 1024,
  // A date takes 16 characters, and about 100 bytes once it has been read and placed in its zone.
  sizeCalculation: (_, key) => 600 + 8 * key.length,
});

export function parseRecurrence({ rule, zone }: RecurrenceSchedule): Recurrence {
  const given = zoneNamed(zone, ZONE_FIELD);
  const key = `${given.name} ${rule}`;
  const recurrence = parsed.get(key) ?? read(String(rule), given);
  parsed.set(key, recurrence);
  return recurrence;
}

/**
 * The stored form: a bare rule, or lines whose times are all readings of the zone's clocks. Triggers' fingerprints are
 * made of it, so it must never change.
 */
export function formatRecurrence({ rule, start, added, excluded }: Recurrence): string {
  const lines = [
    ...(start === undefined ? [] : [`DTSTART:${formatDateValue({ form: "local", wall: start })}`]),
    `RRULE:${formatRule(rule)}`,
    ...dateLines("RDATE", added),
    ...dateLines("EXDATE", excluded),
  ];
  return lines.length === 1 ? formatRule(rule) : lines.join("\n");
}

function dateLines(name: string, values: DateValue[]): string[] {
  return (["date", "local", "utc"] as const).flatMap((form) => {
    const texts = values.filter((value) => value.form === form).map(formatDateValue);
    return texts.length > 0 ? `${name}${form === "date" ? ";VALUE=DATE" : ""}:${texts.join()}` : [];
  });
}

function read(text: string, given: Zone): Recurrence {
  const lines = contentLinesOf(text);
  const named = (name: string) => lines.filter((line) => line.name === name);
  if (named("EXRULE").length > 0) refuse("EXRULE is not supported; use EXDATE, or a calendar");
  if (named("RECURRENCE-ID").length > 0)
    refuse("it is one moved occurrence of an event; give the event that has the RRULE");
  const [ruleLine, anotherRule] = named("RRULE");
  if (!ruleLine) refuse('it has no rule, such as "FREQ=WEEKLY;BYDAY=MO"; for one time alone, use a once schedule');
  if (anotherRule) refuse("it has more than one RRULE; give the job a trigger for each");

  const parts = partsOf(ruleLine.value);
  const [startLine, anotherStart] = [...named("DTSTART"), ...takeStartPart(parts)];
  if (anotherStart) refuse("it has more than one DTSTART");
  const { zone, start } = startLine ? readStart(startLine, given) : { zone: given, start: undefined };
  const rule = ruleOf(parts);
  const [added, excluded] = [readDates(named("RDATE"), zone), readDates(named("EXDATE"), zone)];
  if (added.length + excluded.length > MAX_DATES) {
    refuse(`it has more than ${MAX_DATES} dates in EXDATE and RDATE; leave out the past ones, or use a calendar`);
  }
  return { zone, rule, start, added, excluded };
}

/** rrule.js used to write the start among the rule's parts, and many stored rules still have it there. */
function takeStartPart(parts: Map<string, string>): ContentLine[] {
  const [value, zone] = [parts.get("DTSTART"), parts.get("TZID")];
  if (value === undefined) return [];
  for (const name of ["DTSTART", "TZID"]) parts.delete(name);
  return [{ name: "DTSTART", zone, value }];
}

/** The zone is the one given beside the rule, where UTC stands for none, or else that of DTSTART. */
function readStart(line: ContentLine, given: Zone): { zone: Zone; start: number } {
  const value = parseDateValue("DTSTART", line.value);
  const own = line.zone ? zoneOfTzid(line.zone) : given;
  const zone = given.name === "UTC" ? own : given;
  if (value.form === "utc" || (own.name === "UTC" && value.form === "local")) {
    return { zone, start: zone.wallAt(value.wall) };
  }
  // Two names for clocks that agree, such as Europe/Berlin and Europe/Vienna, are no conflict.
  if (spanOf(own, value)[0] !== spanOf(zone, value)[0]) {
    throw new ScheduleError(ZONE_FIELD, `is ${zone.name}, but DTSTART names ${own.name}; give only one of them`);
  }
  return { zone, start: value.wall };
}

function readDates(lines: ContentLine[], zone: Zone): DateValue[] {
  const values = lines.flatMap(({ name, zone: tzid, value }) => {
    const own = tzid ? zoneOfTzid(tzid) : zone;
    const texts = value.split(/[,;]/).filter((text) => text.trim() !== "");
    // An RDATE may be a period, which fires as it begins.
    const starts = name === "RDATE" ? texts.map((text) => text.replace(/\/.*/, "")) : texts;
    return starts.map((text) => moveToZone(parseDateValue(name, text), own, zone));
  });
  const distinct = new Map(values.map((value) => [value.form + value.wall, value]));
  return [...distinct.values()].sort((a, b) => a.wall - b.wall);
}
