import { hash } from "node:crypto";
import type { Command, JobDefinition, ScheduleCommand } from "./commands.ts";
import { withoutDefaults } from "./defaults.ts";
import { DEFAULT_POLICY, type JobPolicy } from "./job.ts";

/** Text that is the same for equal values, whatever the order of their properties. */
export function canonical(value: unknown): string {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Uint8Array) return value.length === 0 ? "b" : `b${hash("sha256", value)}`;
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  let text = "{";
  for (const key of Object.keys(value).sort()) {
    const each = (value as Record<string, unknown>)[key];
    if (each !== undefined) text += `${key.length}"${key}${canonical(each)},`;
  }
  return `${text}}`;
}

/** Digests are stored, so what goes into each is part of the stored format. */
export function digest(value: unknown): string {
  return hash("sha256", canonical(value), "base64url").slice(0, 16);
}

/** Stored digests do not tell a policy that gives no number of attempts from one that gives this. */
export const DIGESTED_ATTEMPTS = 5;

const digestedPolicy = (policy: JobPolicy): JobPolicy => ({
  ...policy,
  maxAttempts: policy.maxAttempts || DIGESTED_ATTEMPTS,
});
const DIGESTED_DEFAULTS = digestedPolicy(DEFAULT_POLICY);

export function definitionHash(job: JobDefinition): string {
  const { handler, tenant, description, durable, managedBy, policy, content } = job;
  const settings = policy === DEFAULT_POLICY ? {} : withoutDefaults(digestedPolicy(policy), DIGESTED_DEFAULTS);
  const parts = [handler, description, durable, managedBy, settings, content.data, content.payload];
  return digest(tenant === undefined ? parts : [...parts, tenant]);
}

const digestedSchedule = ({ job, unnamed: _, ...rest }: ScheduleCommand) => ({
  ...rest,
  job: { ...job, policy: digestedPolicy(job.policy) },
});

/** Tells whether a request id is being used for the same request again. */
export function commandHash(command: Command): string {
  if (command.kind === "schedule") return digest(digestedSchedule(command));
  return digest(command.kind === "replaceGroup" ? { ...command, jobs: command.jobs.map(digestedSchedule) } : command);
}
