import { createConnectRouter, type HandlerContext } from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import type { Logger } from "pino";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { Health } from "../../gen/health/v1/health_pb.ts";
import type { Engine } from "../engine/engine.ts";
import { LIMITS } from "../limits.ts";
import type { MetricsPage } from "../telemetry/metrics.ts";
import { callSpans } from "../telemetry/spans.ts";
import { authenticate, refuseWebPages } from "./access/door.ts";
import type { Keyring } from "./access/keyring.ts";
import { requireRole } from "./access/rules.ts";
import { callerKey } from "./caller.ts";
import { editHandlers } from "./edits.ts";
import { toConnectError } from "./errors.ts";
import { guard } from "./guard.ts";
import { healthHandlers } from "./health.ts";
import { readHandlers } from "./reads/index.ts";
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
  metricsPage?: MetricsPage;
}

/** The most that a request for health or reflection may hold. */
const PROBE_BYTES = 4096;

/** Every RPC's handler, by its path. */
export function createRoutes(backend: Backend): Map<string, UniversalHandler> {
  const { engine, keyring, logger, patience } = backend;
  const router = createConnectRouter({
    readMaxBytes: PROBE_BYTES,
    jsonOptions: { ignoreUnknownFields: false },
    requestGate: (context) =>
      admit(keyring, context).catch((error) => Promise.reject(toConnectError(error, context.method.name, logger))),
  });
  const handlers = { ...editHandlers(engine), ...readHandlers(engine), ...workHandlers(engine, patience) };
  router.service(SchedulerService, guard(handlers, logger), {
    readMaxBytes: LIMITS.message_bytes,
    interceptors: callSpans(),
  });
  router.service(Health, healthHandlers(engine, backend.stopping));
  addReflection(router, [SchedulerService, Health]);
  return new Map(router.handlers.map((handler) => [handler.requestPath, handler]));
}

/** Runs before a request's body is read. Probes carry no token, so health needs none. */
async function admit(keyring: Keyring, context: HandlerContext): Promise<void> {
  const peer = peerOf(context);
  const credentials = credentialsOf(peer.request);
  context.signal.addEventListener("abort", () => peer.body?.reword(context.signal.reason));
  if (context.service === Health) return refuseWebPages(keyring, credentials);
  const caller = await authenticate(keyring, credentials);
  if (context.service === SchedulerService) requireRole(caller, context.method);
  context.values.set(callerKey, caller);
}
