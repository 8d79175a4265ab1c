import { Code, ConnectError } from "@connectrpc/connect";
import type { Logger } from "pino";
import { BadRequestSchema, ErrorInfoSchema } from "../../gen/error_details_pb.ts";
import { invalid, Refusal, type RefusalKind } from "../errors.ts";
import { ScheduleError } from "../schedule/index.ts";

export const STATUS_CODES: Record<RefusalKind, Code> = {
  invalidArgument: Code.InvalidArgument,
  notFound: Code.NotFound,
  alreadyExists: Code.AlreadyExists,
  aborted: Code.Aborted,
  failedPrecondition: Code.FailedPrecondition,
  outOfRange: Code.OutOfRange,
  resourceExhausted: Code.ResourceExhausted,
  unavailable: Code.Unavailable,
};

/** An error with a reason that programs can match. */
export function statusError(code: Code, reason: string, message: string): ConnectError {
  const info = { desc: ErrorInfoSchema, value: { reason, domain: "detent" } };
  // gRPC cannot carry half of a character, which cutting a caller's text may leave.
  return new ConnectError(message.toWellFormed(), code, undefined, [info]);
}

export function fromRefusal(refusal: Refusal): ConnectError {
  const { kind, reason, field, message } = refusal;
  const error = statusError(STATUS_CODES[kind], reason, refusal.describe());
  if (field && kind === "invalidArgument") {
    error.details.push({ desc: BadRequestSchema, value: { fieldViolations: [{ field, description: message }] } });
  }
  return error;
}

/** What the caller is told. A fault of the server is logged, and the caller learns nothing of it. */
export function toConnectError(error: unknown, method: string, logger: Logger): ConnectError {
  if (error instanceof ConnectError) return error;
  if (error instanceof Refusal) return fromRefusal(error);
  if (error instanceof ScheduleError) return fromRefusal(invalid(error.field, error.message));
  logger.error({ err: error, method }, "a call failed");
  return statusError(Code.Internal, "INTERNAL", "internal error; the server's log has the cause");
}
