import { EndScope, type OutputChunk, type RunResult } from "../../../gen/detent/v1/run_pb.ts";
import type { HeartbeatRequest_Beat, WatchTriggersRequest } from "../../../gen/detent/v1/work_pb.ts";
import type { Beat, Outcome, Result, SentOutput, WatchRequest } from "../../domain/commands.ts";
import { invalid } from "../../errors.ts";
import { checkLimit } from "../../limits.ts";
import { wordOf } from "../enums.ts";
import { countOf, durationOf, handlerOf, namespaceOf, textOf } from "../fields.ts";

const END_SCOPES = { trigger: EndScope.TRIGGER, job: EndScope.JOB };
const SUCCEEDED: Outcome = { kind: "succeeded" };
const MAX_OUTPUT_OFFSET = 2 ** 52;

export function watchRequestOf(request: WatchTriggersRequest, callersAddress: string): WatchRequest {
  const { handlers, heldTokens } = request;
  if (handlers.length === 0) throw invalid("handlers", "name at least one");
  checkLimit("handlers_per_watcher", handlers.length, "handlers");
  const capacity = countOf("capacity", request.capacity ?? 1);
  checkLimit("watcher_capacity", capacity, "capacity");
  checkLimit("held_tokens", heldTokens.length, "held_tokens");
  return {
    namespace: namespaceOf(request),
    handlers: [...new Set(handlers.map((handler, index) => handlerOf(`handlers[${index}]`, handler)))],
    capacity,
    worker: textOf("worker", request.worker, "key_length") || callersAddress,
    heldTokens,
    resumes: request.resumes || request.resumeToken !== "",
    resumeToken: request.resumeToken || undefined,
  };
}

/** The token is not checked here: one that names no attempt is answered as stale, and the others still count. */
export function resultOf({ token, outcome, setData, end, output, outputChunks }: RunResult, index: number): Result {
  const result: Result = { token, outcome: outcomeOf(outcome, index) };
  if (Object.keys(setData).length > 0) result.setData = setData;
  if (end !== EndScope.UNSPECIFIED) result.end = wordOf(`results[${index}].end`, END_SCOPES, end);
  if (output || outputChunks.length > 0) result.output = { chunks: chunksOf(outputChunks), closingText: output };
  return result;
}

export function beatOf({ token, progress, outputChunks, outputOnly }: HeartbeatRequest_Beat): Beat {
  return {
    token,
    progress,
    outputOnly,
    output: outputChunks.length > 0 ? { chunks: chunksOf(outputChunks) } : undefined,
  };
}

/** Output never fails a call, so a chunk whose offset is impossible is dropped. */
function chunksOf(chunks: OutputChunk[]): SentOutput["chunks"] {
  return chunks
    .filter(({ offset }) => offset >= 0 && offset <= MAX_OUTPUT_OFFSET)
    .map(({ offset, content }) => ({
      offset: Number(offset),
      data: content.case === "data" ? content.value : Buffer.from(content.value ?? ""),
    }));
}

function outcomeOf({ case: kind, value }: RunResult["outcome"], index: number): Outcome {
  switch (kind) {
    case "succeeded":
      return SUCCEEDED;
    case "failed": {
      const retryAfterMs = value.retryAfter && durationOf(`results[${index}].failed.retry_after`, value.retryAfter);
      return { kind, message: value.message, permanent: value.permanent, retryAfterMs };
    }
    case "snoozed":
      return { kind, delayMs: value.delay ? durationOf(`results[${index}].snoozed.delay`, value.delay) : 0 };
    case "interrupted":
      return { kind: value.timedOut ? "timedOut" : kind, message: value.message };
    case "released":
      return { kind };
    default:
      throw invalid(
        `results[${index}].outcome`,
        "is required: give one of succeeded, failed, snoozed, interrupted and released",
      );
  }
}
