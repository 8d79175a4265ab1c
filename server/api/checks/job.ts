import type { ScheduleJobRequest } from "../../../gen/detent/v1/edits_pb.ts";
import type { Job, Trigger } from "../../../gen/detent/v1/job_pb.ts";
import type { Guards, JobDefinition, ScheduleCommand, TriggerDefinition } from "../../domain/commands.ts";
import { DEFAULT_GRACE_MS } from "../../domain/incidents/incident.ts";
import { DEFAULT_POLICY, type IncidentPolicy, type JobPolicy } from "../../domain/job.ts";
import { defaultTriggerKey, type Key, keyId } from "../../domain/key.ts";
import { invalid } from "../../errors.ts";
import { checkLimit, dataBytes } from "../../limits.ts";
import { OVERLAP_POLICIES, wordOf } from "../enums.ts";
import { countOf, durationOf, handlerOf, keyOf, nameOf, required, sizeOfData, textOf, within } from "../fields.ts";
import { triggerOf } from "./trigger.ts";

const NO_PAYLOAD = new Uint8Array();

export function scheduleCommandOf(request: ScheduleJobRequest, defaultGroup?: string): ScheduleCommand {
  const message = required("job", request.job);
  const job = within("job", () => jobOf(message, defaultGroup));
  if (request.triggers.length === 0 && !job.durable) {
    throw invalid("triggers", "give at least one, or make the job durable");
  }
  const triggers = triggersOf(request.triggers, job.key);

  let bytes = sizeOfData("job.data", job.content.data) + job.content.payload.length;
  for (const { spec } of triggers) bytes += dataBytes(spec.data);
  checkLimit("job_bytes", bytes, "job");

  const { etag, version } = guardsOf(request);
  const { replace, skipPast } = request;
  const unnamed = request.triggers.map((trigger) => !trigger.key);
  const runForgotten = request.runForgotten || undefined;
  return { kind: "schedule", job, triggers, unnamed, replace, skipPast, runForgotten, etag, version };
}

export function guardsOf({ etag, version }: { etag: string; version?: bigint }): Guards {
  return { etag: textOf("etag", etag, "key_length") || undefined, version };
}

/** Refuses the second of two equal keys. */
export function requireDistinct(keys: Key[], fieldAt: (index: number) => string): void {
  const seen = new Map<string, number>();
  keys.forEach((key, index) => {
    const earlier = seen.get(keyId(key));
    if (earlier !== undefined) throw invalid(fieldAt(index), `is the same as ${fieldAt(earlier)}`);
    seen.set(keyId(key), index);
  });
}

function jobOf(job: Job, defaultGroup: string | undefined): JobDefinition {
  return {
    key: keyOf("key", job.key, defaultGroup),
    handler: handlerOf("handler", job.handler),
    tenant: textOf("tenant", job.tenant, "key_length") || undefined,
    description: textOf("description", job.description, "description_length"),
    durable: job.durable,
    managedBy: textOf("managed_by", job.managedBy, "key_length"),
    policy: policyOf(job),
    // A decoded payload is a view that would keep the whole request in memory.
    content: { data: job.data, payload: job.payload.length === 0 ? NO_PAYLOAD : new Uint8Array(job.payload) },
  };
}

function policyOf({ retry, timeout, deliverWithin, atMostOnce, overlap, incidents }: Job): JobPolicy {
  if (!retry && !timeout && !deliverWithin && !atMostOnce && !overlap && !incidents) return DEFAULT_POLICY;
  const policy = { ...DEFAULT_POLICY, atMostOnce };
  policy.overlap = wordOf("overlap", OVERLAP_POLICIES, overlap, DEFAULT_POLICY.overlap);
  if (timeout) policy.timeoutMs = durationOf("timeout", timeout, 1);
  if (deliverWithin) policy.deliverWithinMs = durationOf("deliver_within", deliverWithin, 1);
  if (retry?.maxAttempts) policy.maxAttempts = countOf("retry.max_attempts", retry.maxAttempts);
  if (retry?.initialBackoff) policy.initialBackoffMs = durationOf("retry.initial_backoff", retry.initialBackoff);
  if (retry?.maxBackoff) policy.maxBackoffMs = durationOf("retry.max_backoff", retry.maxBackoff);
  if (retry && retry.multiplier !== 0) {
    if (!Number.isFinite(retry.multiplier) || retry.multiplier < 1) {
      throw invalid("retry.multiplier", "must be a finite number of at least 1");
    }
    policy.multiplier = retry.multiplier;
  }
  const own = incidents && within("incidents", () => incidentPolicyOf(incidents));
  return own ? { ...policy, incidents: own } : policy;
}

function incidentPolicyOf(message: NonNullable<Job["incidents"]>): IncidentPolicy | undefined {
  const policy: IncidentPolicy = {};
  const graceMs = message.grace ? durationOf("grace", message.grace, 1000) : DEFAULT_GRACE_MS;
  if (graceMs !== DEFAULT_GRACE_MS) policy.graceMs = graceMs;
  if (countOf("failures_in_a_row", message.failuresInARow) > 1) policy.failuresInARow = message.failuresInARow;
  if (message.lastSuccessMetric) policy.lastSuccessMetric = true;
  return Object.keys(policy).length > 0 ? policy : undefined;
}

function triggersOf(messages: Trigger[], jobKey: Key): TriggerDefinition[] {
  if (messages.length === 1) return [triggerOf("triggers[0]", messages[0], defaultTriggerKey(jobKey, 0, 1))];
  checkLimit("triggers_per_job", messages.length, "triggers");
  const triggers = messages.map((message, index) => {
    const field = `triggers[${index}]`;
    const numbered = defaultTriggerKey(jobKey, index, messages.length);
    if (!message.key) nameOf(`${field}.key.name`, numbered.name);
    return triggerOf(field, message, numbered);
  });
  requireDistinct(
    triggers.map(({ spec }) => spec.key),
    (index) => `triggers[${index}].key`,
  );
  return triggers;
}
