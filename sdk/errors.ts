import { inspect, types } from "node:util";
import { ConnectError } from "@connectrpc/connect";
import { ErrorInfoSchema } from "../gen/error_details_pb.ts";
import type { DurationInput } from "./plain-types.ts";
import { toMs } from "./values.ts";

/** The server refuses a result whose delay is over 100 years. */
const LONGEST_DELAY_MS = 100 * 365 * 86_400_000;

/** Thrown by a handler, it fails the run for good: there is no retry. */
export class PermanentError extends Error {
  override name = "PermanentError";
}

/** Thrown by a handler, it fails the attempt. If the job's policy retries the run, it waits at least `delay`. */
export class RetryAfterError extends Error {
  override name = "RetryAfterError";
  readonly delayMs: number;

  constructor(message: string, delay: DurationInput, options?: ErrorOptions) {
    super(message, options);
    this.delayMs = Math.min(toMs(delay), LONGEST_DELAY_MS);
  }
}

/** The stable word that the server gives for an error, for programs to match. */
export function reasonOf(error: unknown): string | undefined {
  return ConnectError.from(error).findDetails(ErrorInfoSchema)[0]?.reason;
}

/** A chain of causes may be a circle, and an AggregateError may hold thousands. */
const MAX_CAUSES = 20;

/** Whatever was thrown, as text, with its causes: "fetch failed: connect ECONNREFUSED 127.0.0.1:443". */
export function describeError(thrown: unknown): string {
  const seen = new Set<unknown>();
  const describe = (error: unknown): string => {
    if (seen.has(error) || seen.size > MAX_CAUSES) return "";
    seen.add(error);
    if (typeof error === "string") return error;
    if (!(error instanceof Error || types.isNativeError(error))) return inspect(error);
    const { message, name, cause, errors } = error as Error & { errors?: unknown };
    // Some validators keep their errors in an object, by field.
    const causes = [cause, ...(typeof errors === "object" ? Object.values(errors ?? {}) : [])];
    const own = String(message || name);
    const untold = causes
      .map((each) => (each === undefined || each === null ? "" : describe(each)))
      .filter((text) => !String(message).endsWith(text));
    return untold.length > 0 ? `${own}: ${untold.join("; ")}` : own;
  };
  return describe(thrown);
}

export function withContext(context: string, cause: Error): Error {
  return new Error(`${context}: ${cause.message}`, { cause });
}
