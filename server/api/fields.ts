// Checks of single fields. Each takes the field's path, for the refusal, and returns the domain value.

import type { Duration, Timestamp } from "@bufbuild/protobuf/wkt";
import type { Data } from "../domain/job.ts";
import { DEFAULT_GROUP, type Key } from "../domain/key.ts";
import { type Occurrence, parseRunId } from "../domain/run.ts";
import { invalid, Refusal } from "../errors.ts";
import { checkLimit, LIMITS, type LimitName } from "../limits.ts";
import { ScheduleError } from "../schedule/index.ts";

export const DEFAULT_NAMESPACE = "default";
export { DEFAULT_GROUP };

const FIRST_SECOND = -62_135_596_800;
const LAST_SECOND = 253_402_300_799;
const LONGEST_MS = 100 * 366 * 86_400_000;

/** Runs the checks of a nested message, and puts its path in front of what they refuse. */
export function within<T>(path: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    const refusal = error instanceof ScheduleError ? invalid(error.field, error.message) : error;
    throw refusal instanceof Refusal ? refusal.within(path) : refusal;
  }
}

export function required<T>(field: string, value: T | undefined): T {
  if (value === undefined) throw invalid(field, "is required");
  return value;
}

/** Text that may be empty. Lengths count characters, as the columns do. */
export function textOf(field: string, text: string, limit: LimitName): string {
  if (text.length > LIMITS[limit]) checkLimit(limit, countCharacters(text), field);
  if (text.includes("\0")) throw invalid(field, "must not hold a NUL character");
  if (!text.isWellFormed()) throw invalid(field, "is not well-formed Unicode");
  return text;
}

function countCharacters(text: string): number {
  let count = 0;
  for (const _ of text) count++;
  return count;
}

export function nameOf(field: string, name: string, limit: LimitName = "key_length"): string {
  if (name === "") throw invalid(field, "is required");
  return textOf(field, name, limit);
}

export function handlerOf(field: string, handler: string): string {
  return nameOf(field, handler, "handler_length");
}

export function namespaceOf(request: { namespace: string }): string {
  return textOf("namespace", request.namespace, "namespace_length") || DEFAULT_NAMESPACE;
}

export function keyOf(field: string, key: Key | undefined, defaultGroup = DEFAULT_GROUP): Key {
  const { group, name } = required(field, key);
  return within(field, () => ({
    group: textOf("group", group, "key_length") || defaultGroup,
    name: nameOf("name", name),
  }));
}

export function runOf(field: string, runId: string): Occurrence {
  const run = parseRunId(nameOf(field, runId).trim());
  if (!run) throw new Refusal("notFound", "RUN_NOT_FOUND", "there is no run with this id", field);
  return run;
}

/** What a data map counts toward the limits. Its text is left out of refusals. */
export function sizeOfData(field: string, data: Data): number {
  let bytes = 0;
  for (const key in data) {
    const value = data[key] as string;
    if (!key.isWellFormed() || !value.isWellFormed()) throw invalid(field, "is not well-formed Unicode");
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  }
  return bytes;
}

export function countOf(field: string, count: number | bigint): number {
  if (count < 0) throw invalid(field, "must not be negative");
  if (count > Number.MAX_SAFE_INTEGER) throw invalid(field, "is too large");
  return Number(count);
}

/** Parts of a millisecond round up unless told otherwise, so that nothing fires early. */
export function instantOf(field: string, time: Timestamp | undefined, round = Math.ceil): number {
  const { seconds, nanos } = required(field, time);
  const whole = Number(seconds);
  if (whole < FIRST_SECOND || whole > LAST_SECOND || nanos < 0 || nanos >= 1e9) {
    throw invalid(field, "must be a time in the years 1 to 9999; check that its seconds are not milliseconds");
  }
  return whole * 1000 + round(nanos / 1e6);
}

export function durationOf(field: string, duration: Duration | undefined, minMs = 0): number {
  const { seconds, nanos } = required(field, duration);
  if (seconds < 0n || nanos < 0) throw invalid(field, "must not be negative");
  if (nanos >= 1e9) throw invalid(field, "must have less than a second in its nanos");
  const exactMs = Number(seconds) * 1000 + nanos / 1e6;
  if (exactMs < minMs) throw invalid(field, `must be at least ${minMs} ms`);
  if (exactMs > LONGEST_MS) throw invalid(field, "must be at most 100 years");
  return Number(seconds) * 1000 + Math.ceil(nanos / 1e6);
}

/** Milliseconds since midnight. */
export function timeOfDayOf(field: string, text: string): number {
  const parts = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,3}))?)?$/.exec(text.trim());
  if (!parts) throw invalid(field, 'must be a time of day from "00:00" to "23:59:59", such as "09:30"');
  const [, hours, minutes, seconds = "0", fraction = ""] = parts;
  return ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + Number(fraction.padEnd(3, "0"));
}

export function toTimestamp(instant: number): Timestamp {
  const seconds = Math.floor(instant / 1000);
  return { $typeName: "google.protobuf.Timestamp", seconds: BigInt(seconds), nanos: (instant - seconds * 1000) * 1e6 };
}

export function toDuration(ms: number): Duration {
  const seconds = Math.trunc(ms / 1000);
  const nanos = Math.round((ms - seconds * 1000) * 1e6);
  return { $typeName: "google.protobuf.Duration", seconds: BigInt(seconds), nanos };
}
