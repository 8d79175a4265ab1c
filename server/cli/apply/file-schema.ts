// What a schedule file may hold. It is the API's messages, less their output, so a new field of the contract reaches
// the reader, the writer and the JSON Schema with no change here.

import type { DescEnum, DescField, DescMessage } from "@bufbuild/protobuf";
import { HandlerLimitsSchema } from "../../../gen/detent/v1/edits_pb.ts";
import { JobSchema, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { CalendarSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { valueKindOf } from "../../../sdk/value-kind.ts";

/** The type of a value in a schedule file. */
export type FileType =
  | { kind: "text" | "bytes" | "integer" | "number" | "boolean" | "duration" | "time" | "map" }
  | { kind: "textOrList" }
  | { kind: "enum"; values: DescEnum }
  | { kind: "list"; of: FileType }
  | RecordType;

export interface RecordType {
  kind: "record";
  name: string;
  fields: Field[];
}

export interface Field {
  /** As in the API's JSON. */
  name: string;
  type: FileType;
  /** The field of the contract, or the description of one that only files have. */
  origin: DescField | string;
}

/** The output-only fields of a job or a trigger are numbered from here. */
const FIRST_OUTPUT_FIELD = 20;

function recordOf(message: DescMessage, ...extra: Field[]): RecordType {
  const inputs = message.fields.filter(({ number }) => number < FIRST_OUTPUT_FIELD);
  const fields = inputs.map((field) => ({ name: field.jsonName, type: fileTypeOf(field), origin: field }));
  return { kind: "record", name: message.typeName.replace("detent.v1.", ""), fields: [...fields, ...extra] };
}

function fileTypeOf(field: DescField): FileType {
  if (field.fieldKind === "map") return { kind: "map" };
  return field.fieldKind === "list" ? listOf(elementOf(field)) : elementOf(field);
}

function elementOf(field: DescField): FileType {
  const kind = valueKindOf(field);
  if (kind === "message") return recordOf(field.message as DescMessage);
  if (kind === "enum") return { kind: "enum", values: field.enum as DescEnum };
  return { kind: kind === "int32" || kind === "int64" ? "integer" : kind };
}

function listOf(of: FileType): FileType {
  return { kind: "list", of };
}

function fileOnlyField(name: string, type: FileType, description: string): Field {
  return { name, type, origin: description };
}

const text: FileType = { kind: "text" };
const paused = fileOnlyField(
  "paused",
  { kind: "boolean" },
  "True pauses it and false resumes it. When absent, it stays as it is.",
);
const name = fileOnlyField("name", text, "Required.");

const TRIGGER = recordOf(TriggerSchema, paused);
export const JOB = recordOf(
  JobSchema,
  paused,
  fileOnlyField("triggers", listOf(TRIGGER), "At least one, unless it is durable."),
);
export const CALENDAR = recordOf(CalendarSchema);
export const LIMITS = recordOf(HandlerLimitsSchema);

const GROUP: RecordType = { kind: "record", name: "Group", fields: [name, paused] };
const TENANT: RecordType = { kind: "record", name: "Tenant", fields: [name, paused] };
export const HANDLER: RecordType = {
  kind: "record",
  name: "Handler",
  fields: [name, paused, fileOnlyField("limits", LIMITS, "`{}` lifts the limits. When absent, they stay as they are.")],
};

const NOTIFICATIONS: RecordType = {
  kind: "record",
  name: "Notifications",
  fields: [fileOnlyField("handler", text, "Gets a run whenever an incident opens or closes.")],
};

const textOrList: FileType = { kind: "textOrList" };

const WORKER: RecordType = {
  kind: "record",
  name: "Worker",
  fields: [
    fileOnlyField("handler", text, "Required. The handler whose runs it takes."),
    fileOnlyField("command", textOrList, "Text for `sh -c`, or a list of a program and its arguments."),
    fileOnlyField("url", text, "Is called for each run, in place of a command."),
    fileOnlyField("capacity", { kind: "integer" }, "How many runs it takes at once. 10 when absent."),
    fileOnlyField("name", text, "How listings show it. The host and the process id when absent."),
    fileOnlyField("heartbeat", { kind: "duration" }, "Renews each attempt this often, so that it never times out."),
    fileOnlyField("grace", { kind: "duration" }, "How long attempts may go on after SIGTERM. 25s when absent."),
    fileOnlyField("output", { kind: "boolean" }, "False keeps no output with the runs."),
    fileOnlyField("env", { kind: "map" }, "More variables for the command."),
    fileOnlyField("permanentExit", textOrList, "The command's exit codes that fail a run for good."),
    fileOnlyField("method", text, "Of the call. POST when absent."),
    fileOnlyField("headers", { kind: "map" }, "Of the call."),
    fileOnlyField("body", text, "What the call carries: run, data, payload or chat. The run when absent."),
    fileOnlyField("secret", textOrList, "Signs the call; two during a rotation. DETENT_WEBHOOK_SECRET when absent."),
  ],
};

export const DOCUMENT: RecordType = {
  kind: "record",
  name: "Document",
  fields: [
    fileOnlyField("$schema", text, "Where an editor finds this schema."),
    fileOnlyField(
      "set",
      text,
      "Names the owner of these jobs. `--prune` removes the set's jobs that are not in the file.",
    ),
    fileOnlyField("namespace", text, "When absent, that of the command line."),
    paused,
    fileOnlyField("notifications", NOTIFICATIONS, "`{}` turns notices off. When absent, they stay as they are."),
    fileOnlyField("calendars", listOf(CALENDAR), "Named sets of excluded times."),
    fileOnlyField("groups", listOf(GROUP), "The pauses of groups."),
    fileOnlyField("tenants", listOf(TENANT), "The pauses of tenants."),
    fileOnlyField("handlers", listOf(HANDLER), "The limits and pauses of handlers."),
    fileOnlyField("jobs", listOf(JOB), "Jobs, each with all its triggers."),
    fileOnlyField("workers", listOf(WORKER), "For `detent work` and `detent serve` to run. `detent apply` skips them."),
  ],
};

/** How a file spells the values of an enum: "queue-one" for OVERLAP_POLICY_QUEUE_ONE. */
export function wordsOf({ values }: DescEnum): Map<string, string> {
  const specified = values.filter(({ number }) => number !== 0);
  return new Map(specified.map(({ name, localName }) => [localName.toLowerCase().replaceAll("_", "-"), name]));
}
