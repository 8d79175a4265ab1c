import { ConnectError } from "@connectrpc/connect";
import { ErrorInfoSchema } from "../gen/error_details_pb.ts";
import type { Run } from "./run.ts";

/** Thrown by a handler, it fails the run for good: there is no retry. */
export class PermanentError extends Error {
  override name = "PermanentError";
}

/** The stable word that the server gives for an error, for programs to match. */
export function reasonOf(error: unknown): string | undefined {
  return ConnectError.from(error).findDetails(ErrorInfoSchema)[0]?.reason;
}

/** Hears of what has no caller to be thrown to: a handler's error, a broken stream, a refused result. */
export type ErrorListener = (error: Error, run?: Run) => void;

export const printError: ErrorListener = (error, run) => {
  if (!run) return console.error(`detent: ${error.message}`);
  console.error(
    "detent: run %s of %s/%s, attempt %d:",
    run.runId,
    run.jobKey.group,
    run.jobKey.name,
    run.attempt,
    error,
  );
};

export function withContext(context: string, cause: Error): Error {
  return new Error(`${context}: ${cause.message}`, { cause });
}
