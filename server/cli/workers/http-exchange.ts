// One request and its answer. This uses node:http, because fetch gives up after five minutes and refuses some ports.

import http, { type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { runtime } from "../../../sdk/runtime.ts";
import { isLoopback } from "../../api/access/authenticate.ts";

/** Servers close an idle connection after 2 s or more, and a call that is sent just then would fail. */
const IDLE_MS = 1000;
const MAX_BODY_BYTES = 2 ** 20;
const BODY_WAIT_MS = 3000;

export interface HttpRequest {
  method: string;
  headers: OutgoingHttpHeaders;
  body: Buffer | undefined;
  signal: AbortSignal;
}

/** Sends requests to one URL, over connections that it keeps. Each resolves with the head of its answer. */
export function httpSender(url: URL): (request: HttpRequest) => Promise<IncomingMessage> {
  const { Agent, request } = url.protocol === "https:" ? https : http;
  // HTTPS_PROXY is set for the internet's sake, and would swallow calls to localhost.
  const proxyEnv = isLoopback(url.hostname.replace(/^\[|\]$/g, "")) ? undefined : process.env;
  // When a kept connection closes, Deno sends the request again unasked, even one that was aborted.
  const keepAlive = runtime !== "deno";
  const agent = new Agent({ keepAlive, timeout: IDLE_MS, maxFreeSockets: Number.POSITIVE_INFINITY, proxyEnv });
  return ({ method, headers, body, signal }) =>
    new Promise((resolve, reject) => {
      // A timeout of 0 lifts the agent's while the call is under way. The attempt's own timeout bounds it.
      request(url, { agent, method, headers, signal, timeout: 0 }, resolve)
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
