// Between what people write and the API's JSON. Scalars arrive as the text that was typed, and their field decides
// their type, so `007`, `no` and `1.10` stay as they are in data.

import { type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { base64Decode, base64Encode } from "@bufbuild/protobuf/wire";
import { DurationSchema, TimestampSchema, timestampFromMs } from "@bufbuild/protobuf/wkt";
import prettyMs from "pretty-ms";
import { messageOf } from "../errors.ts";
import { duration, parseTime } from "../input/time.ts";
import { decimal, wholeNumber } from "../input/values.ts";
import type { Fault, Path } from "./document.ts";
import { type Field, type FileType, type RecordType, wordsOf } from "./file-schema.ts";

const TEXT: FileType = { kind: "text" };
const BOOLEANS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };
const ZONED_TIME = /^\d{4}[-/].*\d:\d\d.*(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$/i;

/** The same for "timeZone", "time_zone" and "Time-Zone". */
const bare = (name: string) => name.toLowerCase().replace(/[-_\s]/g, "");

export const isSameName = (a: string, b: string) => a === b || bare(a) === bare(b);

/** Returns the API's JSON, and adds what is wrong to `faults`. */
export function readValue(type: FileType, value: unknown, path: Path, faults: Fault[]): JsonValue {
  try {
    if (type.kind === "textOrList") {
      return readValue(Array.isArray(value) ? { kind: "list", of: TEXT } : TEXT, value, path, faults);
    }
    if (type.kind === "list") {
      if (!Array.isArray(value)) throw new Error("expected a list");
      return value.map((item, index) => readValue(type.of, item, [...path, index], faults));
    }
    if (type.kind === "record" || type.kind === "map") {
      if (typeof value !== "object" || value === null || Array.isArray(value)) {
        const names =
          type.kind === "record"
            ? ` such as ${type.fields
                .slice(0, 3)
                .map(({ name }) => name)
                .join(", ")}`
            : "";
        throw new Error(`expected named fields${names}`);
      }
      if (type.kind === "record") return readRecord(type, value, path, faults);
      const read = (key: string, item: unknown) => readValue(TEXT, item ?? "", [...path, key], faults);
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, read(key, item)]));
    }
    if (typeof value !== "string") throw new Error("expected a single value; quote text that begins with { or [");
    return type.kind === "text" ? value : readScalar(type, value.trim());
  } catch (error) {
    faults.push({ path, message: messageOf(error) });
    return null;
  }
}

function readRecord({ fields }: RecordType, record: object, path: Path, faults: Fault[]): JsonObject {
  const json: JsonObject = {};
  const chosen = new Map<unknown, string>();
  for (const [key, value] of Object.entries(record)) {
    const field = fields.find(({ name }) => name === key) ?? fields.find(({ name }) => isSameName(name, key));
    const slot = typeof field?.origin === "object" ? (field.origin.oneof ?? field) : field;
    const fault = (message: string) => faults.push({ path: [...path, key], message });
    // As in Compose, "x-" marks a place to keep anchors.
    if (key.startsWith("x-")) continue;
    // Between braces, YAML reads "BYDAY=MO,WE" as a value, and a key that has none.
    const hint = value === null ? "; between { and }, quote text that has a comma" : "";
    if (!field) fault(`unknown field; expected one of ${fields.map(({ name }) => name).join(", ")}${hint}`);
    else if (chosen.has(slot)) fault(`cannot be given together with ${chosen.get(slot)}`);
    else if (value !== null) {
      chosen.set(slot, key);
      json[field.name] = readValue(field.type, value, [...path, key], faults);
    }
  }
  return json;
}

function readScalar(type: FileType, text: string): JsonValue {
  const expected = (what: string) => new Error(`expected ${what}, not ${JSON.stringify(text)}`);
  const attempt = (read: () => JsonValue, what: string) => {
    try {
      return read();
    } catch {
      throw expected(what);
    }
  };
  switch (type.kind) {
    case "enum": {
      const words = wordsOf(type.values);
      const found = [...words].find((spellings) => spellings.some((spelling) => isSameName(spelling, text)));
      if (!found) throw expected(`one of ${[...words.keys()].join(", ")}`);
      return found[1];
    }
    case "boolean":
      if (!Object.hasOwn(BOOLEANS, text.toLowerCase())) throw expected("true or false");
      return BOOLEANS[text.toLowerCase()] as boolean;
    case "integer":
      return attempt(() => wholeNumber(-(2 ** 31))(text.replace(/\.0$/, "")), "a whole number");
    case "number":
      return attempt(() => decimal(text), "a number");
    case "duration":
      return attempt(() => toJson(DurationSchema, duration(text)), "a duration with its unit, such as 90s or 1h30m");
    case "bytes":
      return attempt(() => base64Encode(base64Decode(text)), "base64");
    default: {
      // A file must mean the same on every day and in every place, so the offset is not optional.
      const instant = ZONED_TIME.test(text) ? parseTime(text, UNUSED_ZONE, "ahead", 0) : undefined;
      if (instant === undefined) throw expected("a time with its offset, such as 2027-03-01T09:00:00+09:00");
      return toJson(TimestampSchema, timestampFromMs(instant));
    }
  }
}

const UNUSED_ZONE = { instantOf: Number, format: String };

/** The API's JSON as a file has it: in the contract's order, without output fields, and with sorted data. */
export function writeValue(
  type: FileType,
  json: JsonValue,
  isDefault: (field: Field, json: JsonValue) => boolean,
): JsonValue {
  switch (type.kind) {
    case "record": {
      const written: JsonObject = {};
      for (const field of type.fields) {
        const value = (json as JsonObject)[field.name];
        if (value === undefined || isDefault(field, value)) continue;
        const inFileForm = writeValue(field.type, value, isDefault);
        const isChoice = typeof field.origin === "object" && field.origin.oneof !== undefined;
        if (isChoice || typeof inFileForm !== "object" || Object.keys(inFileForm ?? {}).length > 0)
          written[field.name] = inFileForm;
      }
      return written;
    }
    case "list":
      return (json as JsonValue[]).map((item) => writeValue(type.of, item, isDefault));
    case "map":
      return Object.fromEntries(Object.entries(json as JsonObject).sort(([a], [b]) => (a < b ? -1 : 1)));
    case "enum":
      return [...wordsOf(type.values)].find(([, name]) => name === json)?.[0] ?? json;
    case "integer":
      return Number(json);
    case "duration":
      // A year has no fixed length, so long durations stay in days.
      return prettyMs(Math.round(Number.parseFloat(json as string) * 1000), {
        hideYear: true,
        separateMilliseconds: true,
      }).replaceAll(" ", "");
    default:
      return json;
  }
}
