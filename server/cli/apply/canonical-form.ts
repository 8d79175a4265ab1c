// One spelling for each definition, so that equal things give equal text.

import { type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { Document, visit } from "yaml";
import { JobSchema, type Trigger, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { DEFAULT_GRACE_MS } from "../../domain/incidents/incident.ts";
import { DEFAULT_POLICY } from "../../domain/job.ts";
import { defaultTriggerKey, keyId, sameKey } from "../../domain/key.ts";
import { DEFAULT_PRIORITY } from "../../domain/trigger.ts";
import { checkRecurrence } from "../../schedule/recurrence/check.ts";
import { DEFAULT_MISFIRE, ScheduleError } from "../../schedule/types.ts";
import { countsFromStart } from "../../trigger-start.ts";
import type { Key } from "../input/values.ts";
import type { JobJson, KeyJson, TriggerJson } from "./document.ts";
import { type Field, type FileType, JOB } from "./file-schema.ts";
import { writeValue } from "./values.ts";

/** What a terminal would act on, or an editor would lose or take for a sign of another encoding. */
const FRAGILE = /[^\P{Cc}\n]|[\p{Zl}\p{Zp}\p{Bidi_Control}\uFEFF\uFFFD-\uFFFF]/gu;

const seconds = (ms: number) => `${ms / 1000}s`;

/** What an absent field means. No two fields of one name have different defaults. */
const DEFAULTS: Record<string, JsonValue> = {
  group: "DEFAULT",
  timeZone: "UTC",
  priority: DEFAULT_PRIORITY,
  overlap: "OVERLAP_POLICY_ALLOW",
  timeout: seconds(DEFAULT_POLICY.timeoutMs),
  // No number of attempts means the same as none, under which retries also depend on the trigger.
  maxAttempts: 0,
  initialBackoff: seconds(DEFAULT_POLICY.initialBackoffMs),
  maxBackoff: seconds(DEFAULT_POLICY.maxBackoffMs),
  multiplier: DEFAULT_POLICY.multiplier,
  policy: "MISFIRE_POLICY_FIRE_ONCE",
  threshold: seconds(DEFAULT_MISFIRE.thresholdMs),
  catchUpWindow: seconds(DEFAULT_MISFIRE.catchUpWindowMs),
  ratePeriod: "1s",
  grace: seconds(DEFAULT_GRACE_MS),
  failuresInARow: 1,
};

function isDefault({ name }: Field, json: JsonValue): boolean {
  return json === DEFAULTS[name] || json === "" || json === false;
}

/** A value as a file has it, without the fields that hold their defaults. */
export function toFileForm(type: FileType, json: JsonValue): JsonObject {
  return writeValue(type, json, isDefault) as JsonObject;
}

/** Text that YAML 1.1 tools would take for a date or a boolean is quoted too. */
export function yamlOf(value: unknown): string {
  const document = new Document(value, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      // Only this style has escapes, and keeps white space at the edges of lines wherever it is.
      const text = String(scalar.value);
      if (text.search(FRAGILE) >= 0 || /^\s|\s$|\s\n|\n\s|^<<$/.test(text)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return escapeFragile(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}

/** For YAML or JSON in which these characters stand only between double quotes. */
export function escapeFragile(text: string): string {
  return text.replace(FRAGILE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function keyOf({ group, name = "" }: KeyJson = {}): Key {
  return { group: group || "DEFAULT", name };
}

/** The keys that the server gives a job's triggers. */
export function triggerKeysOf({ key, triggers = [] }: JobJson): Key[] {
  return triggers.map((trigger, index) =>
    trigger.key?.name ? keyOf(trigger.key) : defaultTriggerKey(keyOf(key), index, triggers.length),
  );
}

/** A job as a file has it, with its triggers in the order of their keys. */
export function toFileJob(job: JobJson): JsonObject {
  const keys = triggerKeysOf(job);
  const triggers = (job.triggers ?? []).map((trigger, index) => ({ ...trigger, key: keys[index] as Key }));
  triggers.sort((a, b) => (keyId(a.key) < keyId(b.key) ? -1 : 1));
  const [only] = triggers;
  const isImplied = triggers.length === 1 && only && sameKey(only.key, defaultTriggerKey(keyOf(job.key), 0, 1));
  return toFileForm(JOB, { ...job, triggers: isImplied ? [{ ...only, key: {} }] : triggers } as JsonObject);
}

/** What two jobs are compared by: their definitions, without pauses or progress. */
export function definitionOf({ paused: _, triggers, ...job }: JobJson): JsonObject {
  const bare = triggers?.map(({ paused: _, initial: __, ...trigger }) => withStandardRule(trigger));
  return toFileJob({ ...job, triggers: bare } as JobJson);
}

/** A recurrence rule as the server stores it, so that a pasted event does not show as changed in every line. */
function withStandardRule(trigger: JsonObject): JsonObject {
  if (!trigger.recurrence) return trigger;
  const given = trigger.recurrence as { rule?: string; timeZone?: string };
  try {
    const { rule, zone } = checkRecurrence({
      kind: "recurrence",
      rule: given.rule ?? "",
      zone: given.timeZone || "UTC",
    });
    return { ...trigger, recurrence: { rule, timeZone: zone } };
  } catch (error) {
    // The server's trial run refuses it too, and that is reported with its line.
    if (error instanceof ScheduleError) return trigger;
    throw error;
  }
}

/** A stored job in the form that files are read into. Triggers that will not fire again are left out. */
export function jobJsonOf({ job, triggers }: GetJobResponse, withProgress = false): JobJson {
  const live = triggers.filter(({ nextFireTime, error }) => nextFireTime || error);
  return {
    ...(job && (toJson(JobSchema, job) as JsonObject)),
    paused: job?.paused !== undefined,
    triggers: live.map((trigger) => triggerJsonOf(trigger, withProgress)),
  };
}

function triggerJsonOf(trigger: Trigger, withProgress: boolean): TriggerJson {
  const json = toJson(TriggerSchema, trigger) as JsonObject;
  const { value: schedule } = trigger.schedule;
  const repeatCount = schedule && "repeatCount" in schedule ? schedule.repeatCount : undefined;
  // Only what the definition leaves open is carried by default, so that the file does not change with every fire.
  const carried = {
    effectiveStartTime: countsFromStart(trigger) && json.effectiveStartTime !== json.startTime,
    effectiveRepeatCount: repeatCount !== undefined && trigger.effectiveRepeatCount !== repeatCount,
    timesTriggered: withProgress || repeatCount !== undefined,
    nextFireTime: withProgress,
    previousFireTime: withProgress,
  };
  const initial = Object.entries(json).filter(([name]) => carried[name as keyof typeof carried]);
  return { ...json, paused: trigger.paused !== undefined, initial: Object.fromEntries(initial) };
}
