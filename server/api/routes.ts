import type { DescMethod, Message } from "@bufbuild/protobuf";
import { createConnectRouter, createContextKey, type HandlerContext } from "@connectrpc/connect";
import { createMethodUrl, type UniversalHandler } from "@connectrpc/connect/protocol";
import type { Logger } from "pino";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { Health } from "../../gen/health/v1/health_pb.ts";
import type { Engine } from "../engine/engine.ts";
import { LIMITS } from "../limits.ts";
import type { MetricsPage } from "../telemetry/metrics.ts";
import { authenticate, refuseWebPages } from "./access/authenticate.ts";
import type { Keyring } from "./access/keyring.ts";
import { requireRole } from "./access/rules.ts";
import { type Call, newCall } from "./call.ts";
import type { Caller } from "./caller.ts";
import { editHandlers } from "./edits.ts";
import { toConnectError } from "./errors.ts";
import { healthHandlers } from "./health.ts";
import { incidentHandlers } from "./incidents.ts";
import { readHandlers } from "./reads/index.ts";
import { addReflection } from "./reflection.ts";
import type { PlainRpc } from "./transport/grpc.ts";
import type { Patience } from "./transport/patience.ts";
import { credentialsOf, type Peer, peerOf } from "./transport/peer.ts";
import { withLenientText } from "./transport/worker-reports.ts";
import { workHandlers } from "./work.ts";
import { wrapHandlers } from "./wrap-handlers.ts";

/** What the API is served from. */
export interface Backend {
  engine: Engine;
  keyring: Keyring;
  logger: Logger;
  patience: Patience;
  /** Aborts when the node begins to stop. */
  stopping: AbortSignal;
  metricsPage?: MetricsPage;
}

/** The most that a request for health or reflection may hold. */
const PROBE_BYTES = 4096;

/** The RPCs by their paths. */
export interface Routes {
  /** Every RPC, as Connect serves it. */
  all: Map<string, UniversalHandler>;
  /** The scheduler's RPCs again, for plain gRPC calls, which bypass Connect. */
  plain: Map<string, PlainRpc>;
}

const callerKey = createContextKey<Caller | undefined>(undefined);

export function createRoutes(backend: Backend): Routes {
  const { engine, keyring, logger, patience } = backend;
  const handlers = wrapHandlers(
    {
      ...editHandlers(engine),
      ...readHandlers(engine),
      ...incidentHandlers(engine),
      ...workHandlers(engine, patience),
    },
    logger,
  );

  /** Runs before a request's body is read. */
  const authorize = async (peer: Peer, method: DescMethod): Promise<Caller> => {
    const caller = await authenticate(keyring, credentialsOf(peer));
    if (method.parent === SchedulerService) requireRole(caller, method);
    return caller;
  };

  const router = createConnectRouter({
    readMaxBytes: PROBE_BYTES,
    jsonOptions: { ignoreUnknownFields: false },
    async requestGate(context) {
      const peer = peerOf(context);
      context.signal.addEventListener("abort", () => peer.body?.rewordDecodingError(context.signal.reason));
      try {
        // Probes carry no token, so health needs none.
        if (context.service === Health) refuseWebPages(keyring, credentialsOf(peer));
        else context.values.set(callerKey, await authorize(peer, context.method));
      } catch (error) {
        throw toConnectError(error, context.method.name, logger);
      }
    },
  });
  const plain = new Map<string, PlainRpc>();
  for (const [declared, handle] of handlers) {
    const method = withLenientText(declared);
    const handleForConnect = (request: Message, context: HandlerContext) => handle(request, callOf(context));
    router.rpc(method, handleForConnect as never, { readMaxBytes: LIMITS.message_bytes });
    plain.set(createMethodUrl("/", method), {
      method,
      handle,
      authorize: (peer) => authorize(peer, method),
    });
  }
  router.service(Health, healthHandlers(engine, backend.stopping));
  addReflection(router, [SchedulerService, Health]);
  return { all: new Map(router.handlers.map((handler) => [handler.requestPath, handler])), plain };
}

function callOf(context: HandlerContext): Call {
  const peer = peerOf(context);
  peer.body = undefined;
  return newCall(peer, context.values.get(callerKey) as Caller, context.signal);
}
