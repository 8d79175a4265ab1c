// Converts any message to and from a plain object, by its schema. Plain objects have the shape of the API's JSON.
import { create, type DescField, type DescMessage, type MessageShape } from "@bufbuild/protobuf";
import { type Duration, type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import { ScheduleJobRequestSchema } from "../gen/detent/v1/edits_pb.ts";
import { GetJobResponseSchema } from "../gen/detent/v1/queries_pb.ts";
import type { Input, Output } from "./plain-types.ts";
import { valueKindOf } from "./value-kind.ts";
import { FieldError, fromDuration, fromEnum, fromInt64, toEnum, toSingleValue } from "./values.ts";

type Fields = Record<string, unknown>;

/** Refuses an unknown field or a value of the wrong kind as the server would: INVALID_ARGUMENT, with the path. */
export function toMessage<S extends DescMessage>(schema: S, input: Input<S>): MessageShape<S> {
  try {
    return writeMessage(schema, input) as MessageShape<S>;
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    throw new ConnectError(`${error.path.slice(1) || "request"}: ${error.message}`, Code.InvalidArgument);
  }
}

export function toPlain<S extends DescMessage>(schema: S, message: MessageShape<S>): Output<S> {
  return readMessage(schema, message) as Output<S>;
}

function prependPath(step: string, error: unknown): unknown {
  if (error instanceof FieldError) error.path = step + error.path;
  return error;
}

function asFields(value: unknown): Fields {
  if (Object.prototype.toString.call(value) === "[object Object]") return value as Fields;
  throw FieldError.expected("a plain object", value);
}

function writeMessage(schema: DescMessage, input: unknown): unknown {
  const fields = schema.typeName === "detent.v1.Key" && typeof input === "string" ? { name: input } : asFields(input);
  const message: Fields = create(schema);
  for (const name of Object.keys(fields)) {
    const given = fields[name];
    if (given === undefined || given === null) continue;
    try {
      const field = schema.field[name];
      // A job as it was read can be submitted again, with whatever else the answer says of it.
      if (!field && schema === ScheduleJobRequestSchema && Object.hasOwn(GetJobResponseSchema.field, name)) continue;
      if (!field?.parent) throw new FieldError(`no such field; there are ${Object.keys(schema.field).join(", ")}`);
      if (field.oneof) {
        const rival = (message[field.oneof.localName] as Fields).case;
        if (rival) throw new FieldError(`cannot be given together with ${rival}`);
        message[field.oneof.localName] = { case: name, value: writeValue(field, given) };
      } else {
        message[name] = writeField(field, given);
      }
    } catch (error) {
      throw prependPath(`.${name}`, error);
    }
  }
  return message;
}

function writeField(field: DescField, given: unknown): unknown {
  if (field.fieldKind === "map") {
    const entries = Object.entries(asFields(given)).filter(([, value]) => value !== undefined);
    return Object.fromEntries(entries.map(([key, value]) => [key, writeElement(field, key, value)]));
  }
  if (field.fieldKind !== "list") return writeValue(field, given);
  if (!Array.isArray(given)) throw FieldError.expected("an array", given);
  return given.map((element, index) => writeElement(field, index, element));
}

function writeElement(field: DescField, key: string | number, value: unknown): unknown {
  try {
    return writeValue(field, value);
  } catch (error) {
    throw prependPath(`[${JSON.stringify(key)}]`, error);
  }
}

function writeValue(field: DescField, value: unknown): unknown {
  const kind = valueKindOf(field);
  if (field.message && kind === "message") return writeMessage(field.message, value);
  if (field.enum) return toEnum(field.enum, value);
  const single = toSingleValue(kind, value);
  // A message may be encoded later, or again for a retry, and by then the caller may have reused its buffer.
  return single instanceof Uint8Array ? new Uint8Array(single) : single;
}

function readMessage(schema: DescMessage, message: Fields): unknown {
  const plain: Fields = {};
  for (const field of schema.fields) {
    const choice = field.oneof && (message[field.oneof.localName] as Fields);
    const value = choice?.case === field.localName ? choice.value : message[field.localName];
    if (value === undefined) continue;
    if (field.fieldKind === "map") plain[field.localName] = value;
    else if (Array.isArray(value)) plain[field.localName] = value.map((element) => readValue(field, element));
    else plain[field.localName] = readValue(field, value);
  }
  return plain;
}

function readValue(field: DescField, value: unknown): unknown {
  const kind = valueKindOf(field);
  if (kind === "time") return timestampDate(value as Timestamp);
  if (kind === "duration") return fromDuration(value as Duration);
  if (field.message) return readMessage(field.message, value as Fields);
  if (field.enum) return fromEnum(field.enum, value as number);
  return typeof value === "bigint" ? fromInt64(value) : value;
}
