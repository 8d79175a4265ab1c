// The JSON Schema of schedule files, for editors. It describes the spellings that `detent export` writes; the reader
// accepts a few more. `npm run generate` runs this file, with the protos' descriptors on standard input.

import { buffer } from "node:stream/consumers";
import { type DescField, type DescMessage, fromBinary, type JsonObject } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { DOCUMENT, type FileType, type RecordType, wordsOf } from "./file-schema.ts";

const descriptors = fromBinary(FileDescriptorSetSchema, await buffer(process.stdin));
const definitions: JsonObject = {};

/** Numbers of the fields of descriptor.proto by which a comment's path is given. */
const [MESSAGE_IN_FILE, FIELD_IN_MESSAGE, MESSAGE_IN_MESSAGE] = [4, 2, 3];

function pathOf({ parent, file, proto }: DescMessage): number[] {
  if (!parent) return [MESSAGE_IN_FILE, file.proto.messageType.indexOf(proto)];
  return [...pathOf(parent), MESSAGE_IN_MESSAGE, parent.proto.nestedType.indexOf(proto)];
}

/** The generated code has no comments, so they are looked up in the descriptors. */
function commentAt(message: DescMessage, ...within: number[]): string {
  const path = String([...pathOf(message), ...within]);
  const locations = descriptors.file.find(({ name }) => name === message.file.proto.name)?.sourceCodeInfo?.location;
  const comment = locations?.find((location) => String(location.path) === path)?.leadingComments ?? "";
  return comment.trim().replace(/\s+/g, " ");
}

function descriptionOf({ parent, proto, message }: DescField): string {
  const own = commentAt(parent, FIELD_IN_MESSAGE, parent.proto.field.indexOf(proto));
  return own || (message?.typeName.startsWith("detent.") ? commentAt(message) : "");
}

function schemaOf(type: FileType): JsonObject {
  switch (type.kind) {
    case "record":
      definitions[type.name] ??= recordSchemaOf(type);
      return { $ref: `#/definitions/${type.name}` };
    case "list":
      return { type: "array", items: schemaOf(type.of) };
    case "textOrList":
      return { type: ["string", "number", "array"], items: { type: ["string", "number"] } };
    case "map":
      return { type: "object", additionalProperties: { type: ["string", "number", "boolean"] } };
    case "enum":
      return { enum: [...wordsOf(type.values)].flat() };
    case "duration":
      return { type: "string", pattern: "^(\\d+(\\.\\d+)? ?[a-z]+ ?)+$", examples: ["90s", "1h30m"] };
    case "time":
      return { type: "string", pattern: "^\\d{4}-.*(Z|UTC|[+-]\\d\\d:?\\d\\d)$", examples: ["2027-03-01T09:00:00Z"] };
    case "bytes":
      return { type: "string", contentEncoding: "base64" };
    case "text":
      return { type: "string" };
    default:
      return { type: type.kind };
  }
}

function recordSchemaOf({ fields }: RecordType): JsonObject {
  const properties: JsonObject = {};
  const required: string[] = [];
  const choices: JsonObject[] = [];
  for (const { name, type, origin } of fields) {
    const description = typeof origin === "string" ? origin : descriptionOf(origin);
    properties[name] = { ...(description && { description }), ...schemaOf(type) };
    if (typeof origin === "object" && origin.oneof) choices.push({ required: [name] });
    else if (description.startsWith("Required")) required.push(name);
  }
  return {
    type: "object",
    properties,
    patternProperties: { "^x-": {} },
    additionalProperties: false,
    ...(required.length > 0 && { required }),
    ...(choices.length > 0 && { oneOf: choices }),
  };
}

const document = schemaOf(DOCUMENT);
const schema = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "Detent schedules",
  anyOf: [document, { type: "array", items: document }],
  definitions,
};
process.stdout.write(`${JSON.stringify(schema, null, 2)}\n`);
