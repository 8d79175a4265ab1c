// What a message will take in memory, found without building it. Two bytes on the wire can decode to an object of
// hundreds of bytes, so a message's size alone does not bound its memory.

import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { valueKindOf } from "../../../sdk/value-kind.ts";
import { checkLimit } from "../../limits.ts";

// Heap bytes, from the time a request is decoded until it is answered. They cover the command that a part becomes,
// and its share of the answer.
const PART_BYTES = 1000;
const VALUE_BYTES = 64;
/** Text takes up to two bytes for each that was sent. */
const TEXT_FACTOR = 2;

const [QUOTE, BACKSLASH, BRACE, BRACKET, COMMA] = Buffer.from('"\\{[,');
const JSON_NAMESPACE = /^"namespace"\s*:\s*"([^"]*)/;
/** More than any valid namespace takes. */
const NAMESPACE_BYTES = 1024;

interface Contents {
  /** Nested messages and the entries of maps; in JSON, objects and arrays. */
  parts: number;
  /** The elements of lists; in JSON, the members of objects too. */
  values: number;
  namespace: string;
}

export interface Expansion {
  heapBytes: number;
  /** The first that the message names. It is unchecked, and only good for deciding whose turn it is. */
  namespace: string;
}

/** Refuses a request with too many nested messages, and otherwise says what it will expand to. */
export function checkParts(schema: DescMessage, bytes: Buffer, isJson: boolean): Expansion {
  const { parts, values, namespace } = isJson ? scanJson(bytes) : scanBinary(schema, bytes);
  checkLimit("message_parts", parts, "");
  return { heapBytes: parts * PART_BYTES + values * VALUE_BYTES + bytes.length * TEXT_FACTOR, namespace };
}

function scanJson(bytes: Buffer): Contents {
  let [parts, values] = [0, 0];
  let inString = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === BRACE || byte === BRACKET) parts++;
    else if (byte === COMMA) values++;
  }
  const named = bytes.indexOf('"namespace"');
  const match = named < 0 ? null : JSON_NAMESPACE.exec(bytes.toString("utf8", named, named + NAMESPACE_BYTES));
  return { parts, values, namespace: match?.[1] ?? "" };
}

const fieldsByNumber = new WeakMap<DescMessage, Map<number, DescField>>();

function fieldsOf(schema: DescMessage): Map<number, DescField> {
  let fields = fieldsByNumber.get(schema);
  if (!fields) {
    fields = new Map(schema.fields.map((field) => [field.number, field]));
    fieldsByNumber.set(schema, fields);
  }
  return fields;
}

const utf8 = new TextDecoder();

function scanBinary(root: DescMessage, bytes: Uint8Array): Contents {
  const reader = new BinaryReader(bytes);
  const contents: Contents = { parts: 0, values: 0, namespace: "" };
  const walk = (schema: DescMessage, end: number) => {
    const fields = fieldsOf(schema);
    while (reader.pos < end) {
      const [number, wireType] = reader.tag();
      const field = fields.get(number);
      if (!field || field.fieldKind === "map" || field.message) contents.parts++;
      // The decoder goes by the field's type, whatever the tag claims.
      if (field?.message) walk(field.message, reader.uint32() + reader.pos);
      else if (field && !allowsWireType(field, wireType)) throw new Error(`${field.name} has the wrong wire type`);
      else if (!field || wireType !== WireType.LengthDelimited) {
        reader.skip(wireType, number, 100);
        if (field?.fieldKind === "list") contents.values++;
      } else {
        const length = reader.uint32();
        // A packed list may hold a number in each byte.
        if (field.fieldKind === "list") contents.values += isText(field) ? 1 : length;
        else if (field.name === "namespace" && !contents.namespace)
          contents.namespace = utf8.decode(bytes.subarray(reader.pos, reader.pos + Math.min(length, NAMESPACE_BYTES)));
        reader.pos += length;
      }
    }
  };
  walk(root, bytes.length);
  if (reader.pos > bytes.length) throw new RangeError("premature EOF");
  return contents;
}

function isText(field: DescField): boolean {
  const kind = valueKindOf(field);
  return field.fieldKind === "map" || kind === "text" || kind === "bytes";
}

function allowsWireType(field: DescField, wireType: WireType): boolean {
  if (wireType === WireType.LengthDelimited) return field.fieldKind === "list" || isText(field);
  return !isText(field) && wireType === (valueKindOf(field) === "number" ? WireType.Bit64 : WireType.Varint);
}
