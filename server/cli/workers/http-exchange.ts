// One request and its answer. This uses node:http, because fetch gives up after five minutes and refuses some ports.

import http, { type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { runtime } from "../../../sdk/runtime.ts";
import { isLoopback } from "../../api/access/authenticate.ts";
import { UsageError } from "../errors.ts";

/** Servers close an idle connection after 2 s or more, and a call that is sent just then would fail. */
const IDLE_MS = 1000;
/** How long a proxy has to open a tunnel. Once connected, only the attempt's own timeout ends a call. */
const TUNNEL_MS = 30_000;
const MAX_BODY_BYTES = 2 ** 20;
const BODY_WAIT_MS = 3000;

export interface HttpRequest {
  method: string;
  headers: OutgoingHttpHeaders;
  body: Buffer | undefined;
  signal: AbortSignal;
}

function agentFor(url: URL): http.Agent {
  const { Agent } = url.protocol === "https:" ? https : http;
  // HTTPS_PROXY is set for the internet's sake, and would swallow calls to localhost.
  const proxyEnv = isLoopback(url.hostname.replace(/^\[|\]$/g, "")) ? undefined : process.env;
  // When a kept connection closes, Deno sends the request again unasked, even one that was aborted.
  const keepAlive = runtime !== "deno";
  const timeout = keepAlive ? IDLE_MS : TUNNEL_MS;
  try {
    return new Agent({ keepAlive, timeout, maxFreeSockets: Number.POSITIVE_INFINITY, proxyEnv });
  } catch {
    // The runtime's own message may repeat the proxy's password.
    throw new UsageError("HTTPS_PROXY or HTTP_PROXY is not an http:// or https:// URL");
  }
}

/** Sends requests to one URL, over connections that it keeps. Each resolves with the head of its answer. */
export function httpSender(url: URL): (request: HttpRequest) => Promise<IncomingMessage> {
  const { request } = url.protocol === "https:" ? https : http;
  const agent = agentFor(url);
  return ({ method, headers, body, signal }) =>
    new Promise((resolve, reject) => {
      // A request that waits for a proxy's tunnel does not report its abort until the tunnel opens.
      signal.addEventListener("abort", () => reject(signal.reason));
      request(url, { agent, method, headers, signal, timeout: TUNNEL_MS }, resolve)
        .on("error", reject)
        .on("upgrade", (answer, socket) => {
          socket.destroy();
          resolve(answer);
        })
        .end(body);
    });
}

/** Reads a body until it ends, breaks off, or has taken too much room or time. It never rejects. */
export async function readBody(answer: IncomingMessage): Promise<{ bytes: Buffer; isWhole: boolean }> {
  const chunks: Buffer[] = [];
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const giveUp = () => resolve(false);
  const timer = setTimeout(giveUp, BODY_WAIT_MS);
  let size = 0;
  answer.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BODY_BYTES) giveUp();
  });
  answer.on("end", () => resolve(true)).on("error", giveUp);
  const isWhole = await promise;
  clearTimeout(timer);
  if (!isWhole) answer.destroy();
  return { bytes: Buffer.concat(chunks), isWhole };
}
