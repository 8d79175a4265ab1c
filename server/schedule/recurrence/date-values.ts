// iCalendar's dates and times, and the zones that its lines name.

import { DAY, floorTo, isDate, quote } from "../time.ts";
import { ScheduleError } from "../types.ts";
import { type Zone, zoneNamed } from "../zone.ts";
import { RULE_FIELD, refuse } from "./refuse.ts";
import { WINDOWS_ZONES } from "./windows-zones.ts";

export interface DateValue {
  /** A whole date, a reading of the rule's own clocks, or a reading in UTC. */
  form: "date" | "local" | "utc";
  wall: number;
}

/** Early enough for anyone's birthday. It bounds the counting of a rule's occurrences. */
const FIRST_YEAR = 1900;

/** ISO 8601's dashes and colons are allowed too. */
const DATE_VALUE = /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ]([01]\d|2[0-3]):?([0-5]\d)(?::?([0-5]\d)(?:\.0+)?)?)?(Z)?$/i;

/** `subject` names the value in an error. */
export function parseDateValue(subject: string, text: string): DateValue {
  const match = DATE_VALUE.exec(text.trim());
  const [year = 0, month = 0, day = 0, ...time] = match?.slice(1, 7).map((digits) => Number(digits ?? 0)) ?? [];
  if (!match || !isDate(year, month, day)) {
    refuse(
      `${subject} ${quote(text)} is not a date such as 20300131, or a time such as 20300131T090000 or 20300131T090000Z`,
    );
  }
  if (year < FIRST_YEAR) refuse(`${subject} ${quote(text)} is before the year ${FIRST_YEAR}`);
  const form = match[4] === undefined ? "date" : match[7] ? "utc" : "local";
  return { form, wall: Date.UTC(year, month - 1, day, ...time) };
}

export function formatDateValue({ form, wall }: DateValue): string {
  const text = new Date(wall).toISOString().replace(/[-:]|\.\d+/g, "");
  return form === "utc" ? text : text.slice(0, form === "date" ? 8 : -1);
}

/** As RFC 5545 has it, a time in a gap keeps the offset from before the gap, and a repeated time means its first pass. */
export function instantOfReading(zone: Zone, wall: number): number {
  const instant = zone.instantOf(wall);
  return zone.wallAt(instant) === wall ? instant : wall - zone.periodAt(instant).offsetBefore;
}

/** The first and last instants of a date, or the one instant of a time. */
export function spanOf(zone: Zone, { form, wall }: DateValue): [first: number, last: number] {
  if (form === "date") return [zone.instantOf(wall), zone.instantOf(floorTo(wall, DAY) + DAY) - 1];
  const instant = form === "utc" ? wall : instantOfReading(zone, wall);
  return [instant, instant];
}

/** A time that was written for the zone `from`, as `to` reads it. It stays in UTC where that reading is ambiguous. */
export function moveToZone(value: DateValue, from: Zone, to: Zone): DateValue {
  if (value.form === "date" || (value.form === "local" && from === to)) return value;
  const [instant] = spanOf(from, value);
  const wall = to.wallAt(instant);
  return to.instantOf(wall) === instant ? { form: "local", wall } : { form: "utc", wall: instant };
}

/** Outlook gives Windows's name for a zone, and some programs put a path of their own before IANA's. */
export function zoneOfTzid(tzid: string): Zone {
  const name =
    WINDOWS_ZONES.get(tzid.toLowerCase()) ?? tzid.replace(/^\/(?:[^/.]*\.[^/]*\/(?:(?:\d[^/]*|Tzfile)\/)?)?/, "");
  try {
    return zoneNamed(name, RULE_FIELD);
  } catch (error) {
    if (error instanceof ScheduleError) refuse(`its TZID is an ${error.message}`);
    throw error;
  }
}
