import { type DescMethod, isMessage, type Message } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { Logger } from "pino";
import { ScheduleJobsRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { FairSemaphore } from "../fair-semaphore.ts";
import { LIMITS, overloaded } from "../limits.ts";
import { inSpan } from "../telemetry/spans.ts";
import { isRead, requireAccessTo } from "./access/rules.ts";
import type { Call, Handlers } from "./call.ts";
import { namespaceOfBatch } from "./edits.ts";
import { statusError, toConnectError } from "./errors.ts";
import { DEFAULT_NAMESPACE, namespaceOf } from "./fields.ts";

export type Unary = (request: Message, call: Call) => Promise<unknown>;
type Streaming = (request: Message, call: Call) => AsyncIterable<unknown>;

/** How many reads run at once: well under the size of the connection pool, so that firing never waits for reads. */
const READS_AT_ONCE = 4;

/** Gives every handler the check of its namespace, its limit on load, its span, and the wording of its errors. */
export function wrapHandlers(handlers: Handlers, logger: Logger): Map<DescMethod, Unary | Streaming> {
  const reads = new FairSemaphore(READS_AT_ONCE);
  let openStreams = 0;

  /** Namespaces take turns, and one with nothing waiting is let in a while longer. */
  function queued(handle: Unary): Unary {
    return async (request: Message & { namespace?: string }, call) => {
      const namespace = request.namespace || DEFAULT_NAMESPACE;
      if (reads.waiting >= LIMITS.pending_reads * (reads.isWaiting(namespace) ? 1 : 2))
        throw overloaded("pending_reads");
      const release = await reads.acquire(namespace, 1, call.signal);
      if (!release) throw endOfCallError(call);
      try {
        call.peer.requireRoomForAnswer?.();
        return await handle(request, call);
      } finally {
        release();
      }
    };
  }

  function unary(method: DescMethod, handle: Unary): Unary {
    const run = isRead(method) ? queued(handle) : handle;
    return inSpan<Call>(method, async (request, call) => {
      try {
        checkCaller(request, call);
        return await run(request, call);
      } catch (error) {
        throw toConnectError(error, method.name, logger);
      }
    });
  }

  function streaming(method: DescMethod, handle: Streaming): Streaming {
    return async function* (request, call) {
      const signal = AbortSignal.any([call.signal, call.caller.revoked]);
      try {
        if (++openStreams > LIMITS.streams_per_node) throw overloaded("streams_per_node");
        checkCaller(request, call);
        yield* handle(request, { ...call, signal });
      } catch (error) {
        if (!signal.aborted) throw toConnectError(error, method.name, logger);
      } finally {
        openStreams--;
      }
      throw endOfCallError(call);
    };
  }

  return new Map(
    SchedulerService.methods.map((method) => {
      const handle = handlers[method.localName as keyof Handlers] as Unary | Streaming;
      const isUnary = method.methodKind === "unary";
      return [method, isUnary ? unary(method, handle as Unary) : streaming(method, handle as Streaming)];
    }),
  );
}

function checkCaller(request: Message & { namespace?: string }, call: Call): void {
  // The token was checked when the headers came, and the body may have come much later.
  if (call.caller.revoked.aborted) throw endOfCallError(call);
  const { namespace } = request;
  // Only ListNamespaces names no namespace, and it lists just the caller's own.
  if (namespace === undefined) return;
  const isBatch = isMessage(request, ScheduleJobsRequestSchema);
  requireAccessTo(call.caller, isBatch ? namespaceOfBatch(request) : namespaceOf({ namespace }));
}

/** No stream ends with OK, which a simple client would take to mean that there is no more work. */
function endOfCallError(call: Call) {
  if (call.caller.revoked.aborted) {
    return statusError(Code.Unauthenticated, "TOKEN_INVALID", "the token was revoked, or one is needed from now on");
  }
  if (call.signal.reason?.code === Code.DeadlineExceeded) {
    return statusError(Code.DeadlineExceeded, "DEADLINE_EXCEEDED", "the call's deadline has passed");
  }
  return statusError(Code.Unavailable, "STREAM_ENDED", "the node has ended this stream; open it again, on any node");
}
