// Parsers for arguments and options. Commander adds the name of the option to what they throw.

import { InvalidArgumentError } from "@commander-js/extra-typings";
import type { DayOfWeek } from "../../../gen/detent/v1/schedule_pb.ts";

export interface Key {
  group: string;
  name: string;
}

export const KEY_FORM = "GROUP/NAME, or NAME for the group DEFAULT";

/** Reads "GROUP/NAME", or "NAME" in the default group. In the group, "\/" is a slash and "\\" a backslash. */
export function key(text: string): Key {
  const [, group = "", name = text] = /^((?:\\.|[^\\/])*)\/(.*)$/s.exec(text) ?? [];
  if (name === "") throw new InvalidArgumentError(`Give ${KEY_FORM}.`);
  return { group: group.replace(/\\([\\/])/g, "$1") || "DEFAULT", name };
}

/** For a filter or a target. An unset shell variable must not widen it to everything. */
export function nonEmpty(text: string): string {
  if (text === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

export function wholeNumber(min: number, max = 2 ** 31 - 1): (text: string) => number {
  return (text) => {
    const value = /^\s*[-+]?\d+([,_]\d{3})*\s*$/.test(text) ? Number(text.replace(/[,_]/g, "")) : Number.NaN;
    if (!(value >= min && value <= max)) throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
    return value;
  };
}

export function decimal(text: string): number {
  if (!/^\s*\d+(\.\d+)?\s*$/.test(text)) throw new InvalidArgumentError("Give a number, such as 1.5.");
  return Number(text);
}

/** Collects a repeated KEY=VALUE option. */
export function entries(text: string, earlier: Record<string, string> | undefined): Record<string, string> {
  const split = text.indexOf("=");
  if (split < 1) throw new InvalidArgumentError("Give KEY=VALUE.");
  return { ...earlier, [text.slice(0, split)]: text.slice(split + 1) };
}

export function commaList(text: string): string[] {
  const items = text.match(/[^\s,]+/g);
  if (!items) throw new InvalidArgumentError("It is empty.");
  return items;
}

/** A generated enum. */
export type Words<Value> = Readonly<Record<string, Value>>;

/** The values of an enum as they are typed and shown: "queue-one" for QUEUE_ONE. */
export function wordsOf<Value extends number>(values: Words<Value>): Map<string, Value> {
  const specified = Object.entries(values).filter(([, value]) => value !== 0);
  return new Map(specified.map(([name, value]) => [name.toLowerCase().replaceAll("_", "-"), value]));
}

export function choices(values: Words<number>): string {
  return [...wordsOf(values).keys()].join(", ");
}

export function oneOf<Value extends number>(values: Words<Value>): (text: string) => Value {
  return (text) => {
    const value = wordsOf(values).get(text.trim().toLowerCase().replace(/[_ ]/g, "-"));
    if (value === undefined) throw new InvalidArgumentError(`Give one of ${choices(values)}.`);
    return value;
  };
}

const dayNames = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/** Reads "mon-fri" or "sat,sun". A range may wrap, as "fri-mon" does. */
export function weekdays(text: string): DayOfWeek[] {
  const days = commaList(text.toLowerCase().replace(/\s*[-–]\s*/g, "-")).flatMap((range) => {
    const ends = range.split("-").map((day) => dayNames.findIndex((name) => day.length > 1 && name.startsWith(day)));
    const [first = -1, last = first] = ends;
    if (ends.length > 2 || ends.includes(-1)) throw new InvalidArgumentError("Give days such as mon-fri or sat,sun.");
    return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, step) => ((first + step) % 7) + 1);
  });
  return [...new Set(days)].sort() as DayOfWeek[];
}
