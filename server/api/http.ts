import { ConnectError } from "@connectrpc/connect";
import { refuseWebPages } from "./access/authenticate.ts";
import { serveDashboard } from "./dashboard.ts";
import { metricsReader } from "./metrics.ts";
import { type Backend, createRoutes } from "./routes.ts";
import { ConnectCalls } from "./transport/connect.ts";
import { GrpcCalls, isPlainGrpc } from "./transport/grpc.ts";
import type { RequestHandler, Response } from "./transport/listener.ts";
import { credentialsOf } from "./transport/peer.ts";
import { RequestBudget } from "./transport/request-budget.ts";

/** Sends each request to an RPC, a probe or the dashboard. */
export function createRequestHandler(backend: Backend): RequestHandler {
  const { engine, keyring, patience, logger } = backend;
  const readMetrics = metricsReader(backend);
  const routes = createRoutes(backend);
  const budget = new RequestBudget(patience);
  const connectCalls = new ConnectCalls(budget, patience, logger);
  const grpcCalls = new GrpcCalls(budget, patience, logger);

  return (peer, request, response) => {
    if ("stream" in response && isPlainGrpc(peer.headers)) {
      const plain = routes.plain.get(request.url ?? "");
      if (plain) return grpcCalls.serve(plain, peer, response);
    }

    const [path = "/"] = (request.url ?? "/").split("?", 1);
    const rpc = routes.all.get(path);
    if (rpc?.supportedContentType(request.headers["content-type"] ?? "")) {
      return void connectCalls.serve(rpc, peer, request, response);
    }
    if (rpc) {
      const type = rpc.method.methodKind === "unary" ? "application/json" : "application/connect+json";
      return reply(response, 415, `Call ${rpc.method.name} with gRPC, or POST it with Content-Type: ${type}.`);
    }

    try {
      refuseWebPages(keyring, credentialsOf(peer));
    } catch (error) {
      return reply(response, 403, ConnectError.from(error).rawMessage);
    }
    if (path === "/healthz" || path === "/readyz") {
      const { live, ready, problem = "not ready" } = engine.health();
      const healthy = path === "/healthz" ? live : ready;
      return healthy ? reply(response, 200, "ok") : reply(response, 503, problem);
    }
    if (path === "/metrics" && readMetrics) {
      return void readMetrics(credentialsOf(peer)).then(
        (text) => reply(response, 200, text.trimEnd()),
        (error) => reply(response, 500, ConnectError.from(error).rawMessage),
      );
    }
    serveDashboard(request, response);
  };
}

function reply(response: Response, status: number, line: string): void {
  response.statusCode = status;
  response.setHeader("content-type", "text/plain; charset=utf-8");
  response.end(`${line}\n`);
}
