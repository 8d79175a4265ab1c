// Compares two readings of a job, for a form that was open while someone else edited it.

import { type JsonValue, toJson } from "@bufbuild/protobuf";
import { JobSchema, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";

type Data = Record<string, string>;

function flatten(value: JsonValue | undefined, path: string): [string, string][] {
  if (value === undefined || value === null) return [];
  if (typeof value !== "object") return [[path, String(value)]];
  return Object.entries(value).flatMap(([name, inner]) => flatten(inner, path ? `${path} ${name}` : name));
}

function fieldsOf({ job, triggers }: GetJobResponse): Map<string, string> {
  const own = job && toJson(JobSchema, { ...job, etag: "", edited: undefined, payload: new Uint8Array() });
  const ofTriggers = triggers.flatMap((trigger) => {
    const { summary, misfire, priority, data, description, paused } = toJson(TriggerSchema, trigger) as Data;
    const fields = Object.entries({ schedule: summary, misfire, priority, data, description, paused });
    return fields.flatMap(([name, value]) => flatten(value, `trigger ${trigger.key?.name}: ${name}`));
  });
  return new Map([...flatten(own, ""), ...ofTriggers]);
}

export function changesBetween(before: GetJobResponse, after: GetJobResponse) {
  const [was, is] = [fieldsOf(before), fieldsOf(after)];
  return [...new Set([...was.keys(), ...is.keys()])]
    .filter((field) => was.get(field) !== is.get(field))
    .map((field) => ({ field, was: was.get(field), is: is.get(field) }));
}

/** The latest data, with the entries that the form added, changed or removed since it showed `shown`. */
export function mergeData(shown: Data, typed: Data, latest: Data): Data {
  const [was, wanted] = [new Map(Object.entries(shown)), new Map(Object.entries(typed))];
  const kept = Object.entries(latest).filter(([name]) => was.get(name) === wanted.get(name));
  return Object.fromEntries([...kept, ...[...wanted].filter(([name, value]) => was.get(name) !== value)]);
}
