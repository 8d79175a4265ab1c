import { type DescMethod, isMessage, type Message } from "@bufbuild/protobuf";
import { Code, type HandlerContext, type ServiceImpl } from "@connectrpc/connect";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { ScheduleJobsRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { LIMITS, overloaded } from "../limits.ts";
import { isRead, requireAccessTo } from "./access/rules.ts";
import { callerOf } from "./caller.ts";
import { namespaceOfBatch } from "./edits.ts";
import { statusError, toConnectError } from "./errors.ts";
import { namespaceOf } from "./fields.ts";
import { peerOf } from "./transport/peer.ts";

type Handlers = Partial<ServiceImpl<typeof SchedulerService>>;
type Unary = (request: Message, context: HandlerContext) => Promise<unknown>;
type Streaming = (request: Message, context: HandlerContext) => AsyncIterable<unknown>;

/** Well under the database's pool of connections, so that reads cannot keep firing waiting. */
const READS_AT_ONCE = 4;

/** Gives every handler the check of its namespace, its limit on load, and the wording of its errors. */
export function guard(handlers: Handlers, logger: Logger): Handlers {
  const reads = pLimit(READS_AT_ONCE);
  let openStreams = 0;

  function inTurn(handle: Unary): Unary {
    return (request, context) => {
      if (reads.pendingCount >= LIMITS.pending_reads) throw overloaded("pending_reads");
      return reads(() => (context.signal.aborted ? Promise.reject(whyEnded(context)) : handle(request, context)));
    };
  }

  function unary(method: DescMethod, handle: Unary): Unary {
    const run = isRead(method) ? inTurn(handle) : handle;
    return async (request, context) => {
      try {
        begin(request, context);
        return await run(request, context);
      } catch (error) {
        throw toConnectError(error, method.name, logger);
      }
    };
  }

  function streaming(method: DescMethod, handle: Streaming): Streaming {
    return async function* (request, context) {
      const signal = AbortSignal.any([context.signal, callerOf(context).revoked]);
      try {
        if (++openStreams > LIMITS.streams_per_node) throw overloaded("streams_per_node");
        begin(request, context);
        yield* handle(request, { ...context, signal });
      } catch (error) {
        if (!signal.aborted) throw toConnectError(error, method.name, logger);
      } finally {
        openStreams--;
      }
      throw whyEnded(context);
    };
  }

  const guarded = Object.entries(handlers).map(([name, handle]) => {
    const method: DescMethod = SchedulerService.method[name as keyof Handlers];
    const isUnary = method.methodKind === "unary";
    return [name, isUnary ? unary(method, handle as Unary) : streaming(method, handle as Streaming)];
  });
  return Object.fromEntries(guarded);
}

function begin(request: Message & { namespace?: string }, context: HandlerContext): void {
  peerOf(context).body = undefined;
  // The token was checked when the headers came, and the body may have come much later.
  if (callerOf(context).revoked.aborted) throw whyEnded(context);
  const { namespace } = request;
  // Only ListNamespaces has none, and it lists just the caller's own.
  if (namespace === undefined) return;
  const isBatch = isMessage(request, ScheduleJobsRequestSchema);
  requireAccessTo(callerOf(context), isBatch ? namespaceOfBatch(request) : namespaceOf({ namespace }));
}

/** No stream ends with OK, which a simple client would take to mean that there is no more work. */
function whyEnded(context: HandlerContext) {
  if (callerOf(context).revoked.aborted) {
    return statusError(Code.Unauthenticated, "TOKEN_INVALID", "the token was revoked, or one is needed from now on");
  }
  if (context.signal.reason?.code === Code.DeadlineExceeded) {
    return statusError(Code.DeadlineExceeded, "DEADLINE_EXCEEDED", "the call's deadline has passed");
  }
  return statusError(Code.Unavailable, "STREAM_ENDED", "the node has ended this stream; open it again, on any node");
}
