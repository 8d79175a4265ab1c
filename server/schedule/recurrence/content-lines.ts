// From iCalendar text, as people paste it, to the lines that say when something recurs.

import { quote } from "../time.ts";
import { refuse } from "./refuse.ts";

export interface ContentLine {
  /** In upper case. */
  name: string;
  /** Its TZID parameter. */
  zone?: string;
  value: string;
}

const TIMING = "RRULE|DTSTART|EXDATE|RDATE|EXRULE|RECURRENCE-ID";
/** The other properties of RFC 5545's events and calendars, which say nothing of when a rule fires. */
const IGNORED =
  "ACTION|ATTACH|ATTENDEE|CALSCALE|CATEGORIES|CLASS|COMMENT|CONTACT|CREATED|DESCRIPTION|DTEND|DTSTAMP|DUE|DURATION|GEO|" +
  "LAST-MODIFIED|LOCATION|METHOD|ORGANIZER|PRIORITY|PRODID|RELATED-TO|RESOURCES|SEQUENCE|STATUS|SUMMARY|TRANSP|" +
  "TRIGGER|TZNAME|TZOFFSETFROM|TZOFFSETTO|UID|URL|VERSION|X-[A-Z0-9-]{1,60}";
const KNOWN = `(?:BEGIN|END|${TIMING}|${IGNORED}) ?[:;]`;

const KNOWN_START = new RegExp(`^${KNOWN}`, "i");
const TIMING_NAME = new RegExp(`^(?:${TIMING})$`);
const IGNORED_START = new RegExp(`^(?:${IGNORED}) ?[:;]`, "i");
const ANY_START = /^[A-Z][A-Z0-9-]*(?: ?:|;.*:)/i;
const RULE_PART_START = /^(?:FREQ|INTERVAL|COUNT|UNTIL|WKST|BY[A-Z]+) ?=/i;
/** Where a space or a semicolon has taken the place of a line break, as when YAML folds a block. */
const LOST_BREAK = new RegExp(` (?=${KNOWN})|;(?=(?:${TIMING})[:;])|(?<=\\dZ?) (?=FREQ ?=)`, "i");
const CONTENT_LINE = /^([A-Z][A-Z0-9-]*) ?((?:;(?:"[^"]*"|[^":])*)?):(.*)$/is;
const ZONE_PARAMETER = /; ?TZID ?= ?(?:"([^"]*)"|([^;]*))/i;

/** Programs fold a line at 75 bytes, or a little before. */
const FOLDED_BYTES = 70;

/** Leaves out time zones' definitions and alarms, which have rules and times of their own. */
export function contentLinesOf(text: string): ContentLine[] {
  const found: ContentLine[] = [];
  const open: string[] = [];
  let events = 0;
  for (const written of linesOf(text)) {
    const line = contentLineOf(written);
    const isInEvent = /^V(EVENT|TODO|JOURNAL)$/.test(open.at(-1) ?? "");
    if (line?.name === "BEGIN") {
      open.push(line.value.toUpperCase());
      if (/^V(EVENT|TODO|JOURNAL)$/i.test(line.value) && ++events > 1) {
        refuse("it holds more than one event; give one, and write a moved occurrence as an EXDATE and an RDATE");
      }
    } else if (line?.name === "END") {
      open.pop();
    } else if (line && TIMING_NAME.test(line.name)) {
      if (isInEvent || (open.at(-1) ?? "VCALENDAR") === "VCALENDAR") found.push(line);
    } else if (open.length === 0 ? !IGNORED_START.test(written) : !line && KNOWN_START.test(written)) {
      refuse(`${quote(written)} is not a rule such as "FREQ=WEEKLY;BYDAY=MO", nor a DTSTART, EXDATE or RDATE line`);
    }
  }
  return found;
}

function contentLineOf(written: string): ContentLine | undefined {
  if (RULE_PART_START.test(written)) return { name: "RRULE", value: written };
  const [, name, parameters = "", value = ""] = CONTENT_LINE.exec(written) ?? [];
  const [, quoted, plain] = ZONE_PARAMETER.exec(parameters) ?? [];
  return name ? { name: name.toUpperCase(), zone: (quoted ?? plain)?.trim(), value: value.trim() } : undefined;
}

function linesOf(text: string): string[] {
  const trimmed = text.trim();
  // A shell or a form passes on the two characters \n. Within real lines they belong to a description.
  const physical = trimmed.split(/[\r\n]/.test(trimmed) ? /[\r\n]+/ : /(?:\\r)?\\n/);
  const lines = unwrap(unfold(physical).map((line) => line.replace(/\s+/g, " ").trim()));
  const isFreeText = (line: string) => physical.length > 1 && IGNORED_START.test(line);
  return lines.flatMap((line) => (isFreeText(line) ? line : line.split(LOST_BREAK).map((part) => part.trim())));
}

/** An indented line continues the one before it, unless it plainly begins a new one: pasted text is often indented. */
function unfold(physical: string[]): string[] {
  const lines: { head: string; rest: string[]; indent: number; endsInZone: boolean }[] = [];
  for (const [index, written] of physical.entries()) {
    const text = written.trimStart();
    const indent = written.length - text.length;
    const last = lines.at(-1);
    if (!last || indent <= last.indent || beginsLine(text, last.head, physical[index - 1] as string)) {
      if (text !== "")
        lines.push({ head: text, rest: [], indent, endsInZone: !text.includes(":") && /TZID=/i.test(text) });
    } else {
      // Only the first blank marks the fold. A second may be part of a zone's name.
      last.rest.push(indent === last.indent + 2 && last.endsInZone ? ` ${text}` : text);
    }
  }
  return lines.map(({ head, rest }) => head + rest.join(""));
}

/** Whether indented `text` begins a line. The line before it began with `head`, and ended with `previous`. */
function beginsLine(text: string, head: string, previous: string): boolean {
  const isWithinName = /^[A-Z-]+$/i.test(previous);
  const isWithinFreeText = IGNORED_START.test(head) && Buffer.byteLength(previous) >= FOLDED_BYTES;
  if (isWithinName || isWithinFreeText) return false;
  return KNOWN_START.test(text) || RULE_PART_START.test(text) || (ANY_START.test(text) && /^BEGIN ?:/i.test(head));
}

/** Joins what was wrapped without an indent, as by a mail program or by hand. */
function unwrap(lines: string[]): string[] {
  const joined: string[][] = [];
  for (const line of lines) {
    const last = joined.at(-1);
    const head = last?.[0] ?? "";
    const followsRule = /^RRULE/i.test(head) || RULE_PART_START.test(head);
    if (last && followsRule && RULE_PART_START.test(line)) last.push(`;${line}`);
    else if (last && !ANY_START.test(line) && !KNOWN_START.test(line) && !RULE_PART_START.test(line)) last.push(line);
    else joined.push([line]);
  }
  return joined.map((pieces) => pieces.join(""));
}
