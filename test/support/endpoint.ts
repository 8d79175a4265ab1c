import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Call {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** By `Date.now()`. */
  time: number;
  /** Whether it has been answered, or the caller has hung up. */
  isOver: boolean;
}

export type Answerer = (call: Call, response: ServerResponse) => unknown;

/** An HTTP server on loopback for a worker to call. `calls` grows as they arrive. */
export async function startEndpoint(answer: Answerer = (_, response) => response.end("ok"), tls?: ServerOptions) {
  const calls: Call[] = [];
  const server = tls ? createTlsServer(tls) : createServer();
  server.on("request", async (request, response) => {
    const { method, url: path, headers } = request;
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const call = { method, path, headers, body, time: Date.now(), isOver: false };
    response.once("close", () => Object.assign(call, { isOver: true }));
    calls.push(call);
    answer(call, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const stop = () => server.close().closeAllConnections();
  return { port, url: `${tls ? "https" : "http"}://127.0.0.1:${port}`, calls, server, stop };
}

export const jsonOf = ({ body }: Call) => JSON.parse(body.toString());
