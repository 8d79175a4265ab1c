import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import http2, { type Http2ServerRequest, type Http2ServerResponse, type Http2Session } from "node:http2";
import net, { type AddressInfo, type Socket } from "node:net";
import type { Logger } from "pino";
import { protectFromGoaway } from "../../../sdk/deno-goaway.ts";
import { HEAP_BYTES, LIMITS } from "../../limits.ts";
import type { Patience } from "./patience.ts";
import type { Peer } from "./peer.ts";
import { PingMonitor } from "./ping-monitor.ts";
import { followTlsFiles, readTlsFiles, type TlsFiles } from "./tls.ts";

export type Request = IncomingMessage | Http2ServerRequest;
export type Response = ServerResponse | Http2ServerResponse;

export type RequestHandler = (peer: Peer, request: Request, response: Response) => void;

export interface ListenOptions {
  host: string;
  port: number;
  tls: TlsFiles | undefined;
  patience: Patience;
  logger: Logger;
}

export interface Listener {
  port: number;
  /** Takes no new calls, and lets those in flight finish. */
  close(): Promise<void>;
}

// Node's defaults reset streams under a few dozen large answers, and drop a connection that cancels a thousand calls.
const HTTP2_OPTIONS = { maxSessionMemory: 1024, streamResetBurst: 100_000, streamResetRate: 10_000 };

/** In a small heap, a node takes only as many connections as fit in this share of it. */
const CONNECTIONS_SHARE = 0.1;
const CONNECTION_BYTES = 11 * 1024;

const WARN_EVERY_MS = 60_000;

/** Serves HTTP/1.1 and HTTP/2 on one port. */
export async function listen(options: ListenOptions, handle: RequestHandler): Promise<Listener> {
  const { host, port, tls, patience, logger } = options;
  const sockets = new Set<Socket>();
  const pingMonitors = new Map<Http2Session | undefined, PingMonitor>();
  let callsInFlight = 0;
  let onIdle: (() => void) | undefined;

  const countCall = (call: Response) => {
    callsInFlight++;
    call.once("close", () => {
      if (--callsInFlight === 0) onIdle?.();
    });
  };
  const onRequest = (request: Request, response: Response) => {
    countCall(response);
    const { headers, socket } = request;
    if ("stream" in request) {
      return handle({ headers, socket, pings: pingMonitors.get(request.stream.session) }, request, response);
    }
    if (onIdle) response.setHeader("connection", "close");
    // The socket's timer measures the peer's silence, so it is off while the peer waits for the answer.
    request.once("end", () => response.writableEnded || request.socket.setTimeout(0));
    response.once("finish", () => request.socket.setTimeout(patience.silenceMs));
    handle({ headers, socket, pings: undefined }, request, response);
  };

  const { front, h2, stop } = tls ? await secure(tls, options, onRequest) : cleartext(patience, onRequest);
  h2.on("session", (session) => {
    protectFromGoaway(session);
    pingMonitors.set(session, new PingMonitor(session, patience));
    session.on("error", () => {}).once("close", () => pingMonitors.delete(session));
    if (onIdle) session.close();
  });
  capConnections(front, logger);
  front.on("connection", (socket: Socket) => {
    sockets.add(socket);
    socket.on("error", () => {}).once("close", () => sockets.delete(socket));
  });

  try {
    await once(front.listen({ host, port, backlog: 4096 }), "listening");
  } catch (error) {
    stop();
    throw error;
  }
  front.on("error", (error) => logger.error({ err: error }, "cannot accept a connection"));

  return {
    port: (front.address() as AddressInfo).port,
    async close() {
      stop();
      front.close();
      const idle = new Promise<void>((resolve) => {
        onIdle = resolve;
        if (callsInFlight === 0) resolve();
      });
      const sessions = [...pingMonitors.keys()].map((session) => new Promise<void>((closed) => session?.close(closed)));
      await waitAtMost(patience.stopMs, idle);
      // The last answers are still on their way out, but a frozen peer must not hold up the stop.
      await waitAtMost(500, Promise.all(sessions));
      for (const session of pingMonitors.keys()) session?.destroy();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** A connection over the cap is closed at once, so its client moves on to another node. */
function capConnections(server: net.Server, logger: Logger): void {
  const limit = Math.min(LIMITS.connections_per_node, Math.floor((HEAP_BYTES * CONNECTIONS_SHARE) / CONNECTION_BYTES));
  let warnedAt = -Infinity;
  server.maxConnections = limit;
  server.on("drop", () => {
    if (performance.now() - warnedAt < WARN_EVERY_MS) return;
    warnedAt = performance.now();
    logger.warn(`refusing connections: the limit connections_per_node of ${limit} is reached`);
  });
}

type OnRequest = (request: Request, response: Response) => void;

/** Without TLS nothing negotiates the version, so the first bytes decide: HTTP/2 begins with "PRI". */
function cleartext({ silenceMs }: Patience, onRequest: OnRequest) {
  const h1 = http.createServer({ keepAliveTimeout: silenceMs }, onRequest);
  h1.timeout = silenceMs;
  const h2 = http2.createServer(HTTP2_OPTIONS, onRequest);
  const front = net.createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: 10_000 }, (socket) => {
    const silence = setTimeout(() => socket.destroy(), silenceMs);
    socket.once("close", () => clearTimeout(silence));
    const peek = () => {
      const start: Buffer | null = socket.read(3);
      if (start === null) return void socket.once("readable", peek);
      clearTimeout(silence);
      if (start.length < 3) return void socket.destroy();
      socket.unshift(start);
      (start.toString("latin1") === "PRI" ? h2 : h1).emit("connection", socket);
    };
    socket.once("readable", peek);
  });
  // Deno resets a kept-alive connection after each answer if its server is not listening, and `front` listens for this one.
  // This can go when Deno keeps alive the connections that a server is handed by `emit("connection")`.
  Object.defineProperty(h1, "listening", { get: () => front.listening });
  return { front, h2, stop() {} };
}

async function secure(files: TlsFiles, { patience, logger }: ListenOptions, onRequest: OnRequest) {
  const context = await readTlsFiles(files);
  const mutual = files.clientCa !== undefined;
  const server = http2.createSecureServer(
    {
      ...HTTP2_OPTIONS,
      ...context,
      allowHTTP1: true,
      requestCert: mutual,
      rejectUnauthorized: mutual,
      handshakeTimeout: patience.silenceMs,
      noDelay: true,
    },
    onRequest,
  );
  server.on("secureConnection", (socket) => {
    if (socket.alpnProtocol !== "h2") socket.setTimeout(patience.silenceMs).on("timeout", () => socket.destroy());
  });
  const stop = followTlsFiles(files, context, logger, (renewed) => server.setSecureContext(renewed));
  return { front: server, h2: server as unknown as http2.Http2Server, stop };
}

async function waitAtMost(ms: number, promise: Promise<unknown>): Promise<void> {
  const timeout = Promise.withResolvers<void>();
  const timer = setTimeout(timeout.resolve, ms);
  await Promise.race([promise, timeout.promise]);
  clearTimeout(timer);
}
