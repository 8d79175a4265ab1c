import { ConnectError } from "@connectrpc/connect";
import { pino } from "pino";
import { afterAll, onTestFinished } from "vitest";
import type { FiredRun } from "../../gen/detent/v1/run_pb.ts";
import { ErrorInfoSchema } from "../../gen/error_details_pb.ts";
import { type Server, type ServerOptions, startServer } from "../../server/index.ts";
import { connectTo, type SchedulerClient } from "../support/client.ts";

export type TestServer = Awaited<ReturnType<typeof start>>;

async function start(options: Partial<ServerOptions>) {
  const log: string[] = [];
  const logger = pino({ level: "debug" }, { write: (line) => log.push(line) });
  const server = await startServer({ database: "sqlite::memory:", port: 0, logger, ...options });
  return { ...server, log, client: connectTo(server.url) };
}

/** A server that lasts for one test. */
export async function serve(options: Partial<ServerOptions> = {}) {
  const server = await start(options);
  onTestFinished(() => server.stop());
  return server;
}

/** A server that lasts for a file. */
export async function serveFile(options: Partial<ServerOptions> = {}) {
  const server = await start(options);
  afterAll(() => server.stop());
  return server;
}

/** Calls a method as curl would. Text and bytes are sent as they are. */
export async function post(server: Pick<Server, "url">, method: string, request: unknown, headers = {}) {
  const response = await fetch(`${server.url}/detent.v1.SchedulerService/${method}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: typeof request === "string" || request instanceof Uint8Array ? request : JSON.stringify(request),
  });
  // biome-ignore lint/suspicious/noExplicitAny: tests read whichever fields they asked for
  const answer: any = await response.json();
  return response.ok ? answer : { ...answer, reason: answer.details?.[0].debug.reason };
}

/** How a call ended, in words: "ok", or its reason. */
export async function reasonOf(call: Promise<unknown> | AsyncIterable<unknown>): Promise<string> {
  try {
    if (Symbol.asyncIterator in call) for await (const _ of call);
    else await call;
    return "ok";
  } catch (error) {
    const failure = ConnectError.from(error);
    return failure.findDetails(ErrorInfoSchema)[0]?.reason ?? failure.message;
  }
}

export const LATER = { once: { at: "2100-01-01T00:00:00Z" } };
export const NOW = { once: { at: "2020-01-01T00:00:00Z" } };

/** A ScheduleJob request, in JSON. */
export function jobRequest(name: string, job: object = {}, trigger: object = LATER) {
  return { job: { key: { name }, handler: "h", ...job }, triggers: [trigger] };
}

/** Opens a stream and collects what it delivers, until the test ends. */
export async function watch(client: SchedulerClient, request: Parameters<SchedulerClient["watchTriggers"]>[0]) {
  const abort = new AbortController();
  onTestFinished(() => abort.abort());
  const fired: FiredRun[] = [];
  const hello = Promise.withResolvers<void>();
  const read = async () => {
    for await (const message of client.watchTriggers(request, { signal: abort.signal })) {
      hello.resolve();
      fired.push(...message.fired);
    }
  };
  const ended = reasonOf(read());
  await Promise.race([hello.promise, ended]);
  return { fired, ended, close: () => abort.abort() };
}

/** A message with the prefix that gRPC and Connect's streams put before it. */
export function framed(message: string | Uint8Array): Buffer {
  const bytes = Buffer.from(message);
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([prefix, bytes]);
}
