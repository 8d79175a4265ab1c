// Single values, between the forms that callers write and the forms that protobuf carries.
import { inspect } from "node:util";
import { type DescEnum, ScalarType } from "@bufbuild/protobuf";
import { type Duration, type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import parseDuration from "parse-duration";
import type { Version } from "./plain-types.ts";

/** A value of the wrong kind. Its path grows as the error passes up through the message. */
export class FieldError extends TypeError {
  path = "";

  static expected(kind: string, value: unknown): FieldError {
    return new FieldError(`expected ${kind}, got ${inspect(value, { depth: 0, maxStringLength: 40 })}`);
  }
}

/** parse-duration skips what it cannot read, so "1h 5mn" would pass as an hour unless each term is checked. */
function readDuration(text: string): number | null {
  const terms = /\d*\.?\d+\s*\p{L}+/gu;
  const complete = text.replace(terms, "").trim() === "";
  return complete && text.match(terms)?.every((term) => parseDuration(term) !== null) ? parseDuration(text) : null;
}

export function toMs(duration: unknown): number {
  const ms = typeof duration === "string" ? readDuration(duration) : duration;
  if (typeof ms === "number" && Number.isFinite(ms) && ms >= 0) return ms;
  throw FieldError.expected('milliseconds or a duration such as "10m"', duration);
}

/** Longer delays make setTimeout fire at once. */
export const timerMs = (ms: number): number => Math.min(ms, 2 ** 31 - 1);

export function toDuration(duration: unknown): Duration {
  const ms = Math.round(toMs(duration));
  return { $typeName: "google.protobuf.Duration", seconds: BigInt(Math.floor(ms / 1000)), nanos: (ms % 1000) * 1e6 };
}

export const fromDuration = ({ seconds, nanos }: Duration): number => Number(seconds) * 1000 + nanos / 1e6;

/** Date reads a time without an offset in the host's zone, and 30 February as a day in March. Neither passes here. */
function readTime(text: string): number {
  const [, day] = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)$/i.exec(text) ?? [];
  return day && new Date(day).toJSON()?.startsWith(day) ? Date.parse(text) : Number.NaN;
}

export function toTimestamp(time: unknown): Timestamp {
  const ms = time instanceof Date ? time.getTime() : typeof time === "string" ? readTime(time.trim()) : time;
  if (typeof ms === "number" && Math.abs(ms) <= 8.64e15) return timestampFromMs(Math.round(ms));
  throw FieldError.expected('a Date, epoch milliseconds or a time such as "2030-01-31T09:00:00Z"', time);
}

export function fromInt64(value: bigint): Version {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function toScalar(type: ScalarType, value: unknown): unknown {
  switch (type) {
    case ScalarType.STRING:
      if (typeof value === "string") return value;
      throw FieldError.expected("a string", value);
    case ScalarType.BOOL:
      if (typeof value === "boolean") return value;
      throw FieldError.expected("true or false", value);
    case ScalarType.BYTES:
      if (value instanceof Uint8Array) return value;
      throw FieldError.expected("a Uint8Array", value);
    case ScalarType.DOUBLE:
      if (Number.isFinite(value)) return value;
      throw FieldError.expected("a number", value);
    case ScalarType.INT64:
      if (Number.isSafeInteger(value)) return BigInt(value as number);
      if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) return value;
      throw FieldError.expected("a safe integer or a 64-bit bigint", value);
    default:
      if (typeof value === "number" && (value | 0) === value) return value;
      throw FieldError.expected("a 32-bit integer", value);
  }
}

export function toEnum(schema: DescEnum, name: unknown): number {
  const wanted = String(name).toUpperCase().replaceAll("-", "_");
  const found = schema.values.find((value) => value.localName === wanted || value.name === wanted);
  if (found) return found.number;
  const names = schema.values.slice(1).map((value) => value.localName.toLowerCase());
  throw FieldError.expected(`one of ${names.join(", ")}`, name);
}

/** A value added by a newer server reads as "unspecified". */
export function fromEnum(schema: DescEnum, number: number): string {
  return schema.value[number]?.localName.toLowerCase() ?? "unspecified";
}
