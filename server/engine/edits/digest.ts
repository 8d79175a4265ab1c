import { hash } from "node:crypto";
import type { Timing } from "../../schedule/index.ts";
import { withoutDefaults } from "../../store/columns.ts";
import { DEFAULT_POLICY } from "../../store/model.ts";
import type { JobDefinition } from "../commands.ts";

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

/** The commonest timing, a bare instant, is short enough to stand for itself. */
export function timingHash(timing: Timing): string {
  const { schedule } = timing;
  if (schedule.kind !== "once") return digest(timing);
  return Object.keys(timing).length === 1 ? `@${schedule.at}` : `@${digest(timing)}`;
}

export const isOneShotHash = (hash: string): boolean => hash.startsWith("@");

export function definitionHash({ handler, description, durable, managedBy, policy, content }: JobDefinition): string {
  return digest([
    handler,
    description,
    durable,
    managedBy,
    withoutDefaults(policy, DEFAULT_POLICY),
    content.data,
    content.payload,
  ]);
}
