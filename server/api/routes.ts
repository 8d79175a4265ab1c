import { type DescMethod, isMessage, type Message } from "@bufbuild/protobuf";
import { Code, createConnectRouter, type HandlerContext, type ServiceImpl } from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import { compressionGzip } from "@connectrpc/connect-node";
import type { Logger } from "pino";
import { ScheduleJobsRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { Health } from "../../gen/health/v1/health_pb.ts";
import type { Engine } from "../engine/engine.ts";
import { LIMITS, overloaded } from "../limits.ts";
import { authenticate, refuseWebPages } from "./access/door.ts";
import type { Keyring } from "./access/keyring.ts";
import { requireAccessTo, requireRole } from "./access/rules.ts";
import { callerKey, callerOf } from "./caller.ts";
import { editHandlers, namespaceOfBatch } from "./edits.ts";
import { statusError, stopping, toConnectError } from "./errors.ts";
import { namespaceOf } from "./fields.ts";
import { healthHandlers } from "./health.ts";
import { addReflection } from "./reflection.ts";
import { credentialsOf, peerOf } from "./transport/peer.ts";
import type { Patience } from "./transport/pings.ts";
import { workHandlers } from "./work.ts";

/** What the API is served from. */
export interface Backend {
  engine: Engine;
  keyring: Keyring;
  logger: Logger;
  patience: Patience;
  /** Aborts when the node begins to stop. */
  stopping: AbortSignal;
}

type Unary = (request: Message, context: HandlerContext) => Promise<unknown>;
type Streaming = (request: Message, context: HandlerContext) => AsyncIterable<unknown>;

/** Every RPC's handler, by its path. */
export function createRoutes(backend: Backend): Map<string, UniversalHandler> {
  const { engine, keyring, patience } = backend;
  const router = createConnectRouter({
    readMaxBytes: LIMITS.message_bytes,
    acceptCompression: [compressionGzip],
    // Compressing an answer costs several times as much as the rest of sending it.
    compressMinBytes: Number.MAX_SAFE_INTEGER,
    jsonOptions: { ignoreUnknownFields: false },
    requestGate: (context) => admit(keyring, context),
  });
  router.service(SchedulerService, guard(backend, { ...editHandlers(engine), ...workHandlers(engine, patience) }));
  router.service(Health, healthHandlers(engine, backend.stopping));
  addReflection(router, [SchedulerService, Health]);
  return new Map(router.handlers.map((handler) => [handler.requestPath, handler]));
}

/** Runs before a request's body is read. Probes carry no token, so health needs none. */
async function admit(keyring: Keyring, context: HandlerContext): Promise<void> {
  const credentials = credentialsOf(peerOf(context).request);
  if (context.service === Health) return refuseWebPages(keyring, credentials);
  const caller = await authenticate(keyring, credentials);
  if (context.service === SchedulerService) requireRole(caller, context.method);
  context.values.set(callerKey, caller);
}

/** Gives every handler the check of its namespace, and the wording of its errors. */
function guard({ logger }: Backend, handlers: Partial<ServiceImpl<typeof SchedulerService>>) {
  let openStreams = 0;

  const unary = (method: DescMethod, handle: Unary): Unary =>
    async function guarded(request, context) {
      try {
        authorize(request, context);
        return await handle(request, context);
      } catch (error) {
        throw toConnectError(error, method.name, logger);
      }
    };

  const streaming = (method: DescMethod, handle: Streaming): Streaming =>
    async function* guarded(request, context) {
      const { revoked } = callerOf(context);
      const signal = AbortSignal.any([context.signal, revoked]);
      try {
        if (++openStreams > LIMITS.streams_per_node) throw overloaded("streams_per_node");
        authorize(request, context);
        yield* handle(request, { ...context, signal });
      } catch (error) {
        if (!signal.aborted) throw toConnectError(error, method.name, logger);
      } finally {
        openStreams--;
      }
      if (revoked.aborted) throw statusError(Code.Unauthenticated, "TOKEN_INVALID", "this stream's access has ended");
      throw context.signal.aborted ? context.signal.reason : stopping();
    };

  const guarded = Object.entries(handlers).map(([name, handle]) => {
    const method: DescMethod = SchedulerService.method[name as keyof typeof handlers];
    return [
      name,
      method.methodKind === "unary" ? unary(method, handle as Unary) : streaming(method, handle as Streaming),
    ];
  });
  return Object.fromEntries(guarded) as typeof handlers;
}

/** Only ListNamespaces has no namespace, and it lists just the caller's own. */
function authorize(request: Message & { namespace?: string }, context: HandlerContext): void {
  const { namespace } = request;
  if (namespace === undefined) return;
  const isBatch = isMessage(request, ScheduleJobsRequestSchema);
  requireAccessTo(callerOf(context), isBatch ? namespaceOfBatch(request) : namespaceOf({ namespace }));
}
