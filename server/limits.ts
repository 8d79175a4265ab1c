import { getHeapStatistics } from "node:v8";
import { Refusal } from "./errors.ts";

/** Every limit on what callers send, under the name that a refusal gives. docs/api.md explains them. */
export const LIMITS = {
  message_bytes: 4 * 1024 * 1024,
  message_parts: 200_000,
  batch_size: 1000,
  namespace_length: 120,
  key_length: 200,
  handler_length: 250,
  description_length: 1000,
  request_id_length: 128,
  expression_length: 1000,
  /** A recurrence as it is pasted, which may be a whole event. */
  rule_length: 100_000,
  /** A job's data and payload, with its triggers' data. */
  job_bytes: 256 * 1024,
  trigger_data_bytes: 16 * 1024,
  triggers_per_job: 1000,
  live_runs_per_job: 10_000,
  backfill_count: 1000,
  preview_count: 1000,
  calendar_chain: 8,
  calendar_dates: 10_000,
  watcher_capacity: 10_000,
  handlers_per_watcher: 1000,
  held_tokens: 20_000,
  connections_per_node: 10_000,
  streams_per_node: 5000,
  pending_edits: 20_000,
  pending_results: 100_000,
  pending_reads: 500,
  pending_bytes: 64 * 1024 * 1024,
} as const;

/** The most that this process's heap may grow to. Bun has no such limit, and reports one that follows its use. */
export const HEAP_BYTES = Math.max(getHeapStatistics().heap_size_limit, "Bun" in globalThis ? 2 ** 31 : 0);

export type LimitName = keyof typeof LIMITS;

export function checkLimit(name: LimitName, amount: number, field: string): void {
  if (amount <= LIMITS[name]) return;
  const message = `${amount} is over the limit ${name} of ${LIMITS[name]}`;
  throw new Refusal("invalidArgument", "LIMIT_EXCEEDED", message, field);
}

/** Refuses a request that would take more than a quarter of the heap. `what` is the subject of "would take". */
export function requireHeapFor(bytes: number, what: string, field?: string): void {
  if (bytes <= HEAP_BYTES / 4) return;
  const message = `${what} would take over ${Math.floor(bytes / 1e6)} MB, which is too much for this node's heap; name fewer jobs at once`;
  throw new Refusal("invalidArgument", "LIMIT_EXCEEDED", message, field);
}

/** For limits on load rather than on one request: the same call may succeed later. */
export function overloaded(name: LimitName): Refusal {
  return overloadedBy(`the limit ${name} of ${LIMITS[name]} is reached`);
}

export function overloadedBy(cause: string): Refusal {
  return new Refusal("resourceExhausted", "OVERLOADED", `${cause}; try again later`);
}

/** What a data map counts toward the limits: its keys and values in UTF-8. */
export function dataBytes(data: Record<string, string>): number {
  let bytes = 0;
  for (const key in data) bytes += Buffer.byteLength(key) + Buffer.byteLength(data[key] as string);
  return bytes;
}
