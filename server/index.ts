import "../sdk/node-version.ts";
import { isIPv6 } from "node:net";
import type { Transport } from "@connectrpc/connect";
import { metrics } from "@opentelemetry/api";
import type { Logger } from "pino";
import manifest from "../package.json" with { type: "json" };
import { isLoopback } from "./api/access/authenticate.ts";
import { Keyring } from "./api/access/keyring.ts";
import { createRequestHandler } from "./api/http.ts";
import { inProcessTransport } from "./api/in-process.ts";
import { decodeInbox } from "./api/inbox.ts";
import { listen } from "./api/transport/listener.ts";
import { PATIENCE, type Patience } from "./api/transport/patience.ts";
import type { TlsFiles } from "./api/transport/tls.ts";
import { COMMAND_NAME } from "./command-name.ts";
import { Engine, type Retention } from "./engine/engine.ts";
import { createLogger } from "./logger.ts";
import { openDatabase } from "./startup/open-database.ts";
import { type MetricsPage, recordMetrics } from "./telemetry/metrics.ts";

export type { MetricsPage, Patience, TlsFiles };

export interface ServerOptions {
  /** "mysql://…", "sqlite:PATH" or "sqlite::memory:". The tables are created or migrated. */
  database: string;
  /** Default "127.0.0.1". Anything but loopback needs an access token or mutual TLS. */
  host?: string;
  /** Default 7420; 0 takes a free one. */
  port?: number;
  tls?: TlsFiles;
  /** Default: warnings and errors, on standard output. */
  logger?: Logger;
  /** Stands in for the database's clock, in epoch milliseconds. For tests, with `engine.settle()`. */
  clock?: () => number;
  /** How long ended runs are kept, on every node. Default: as it is, which at first is 7 days, and 30 for failures. */
  retention?: Partial<Retention>;
  /** How long the node waits for its peers. The defaults suit the SDKs. */
  patience?: Partial<Patience>;
  /** Serves /metrics. With or without it, metrics and spans go to the OpenTelemetry SDK registered before the start. */
  metricsPage?: MetricsPage;
}

export interface Server {
  /** host:port */
  address: string;
  url: string;
  port: number;
  engine: Engine;
  /** Reaches the API with every right, and with no connection. Its edits are recorded as `actor`'s. */
  inProcessTransport(actor: string): Transport;
  /** Stops firing, ends streams, answers the calls in flight, and closes the database. */
  stop(): Promise<void>;
}

/** Starts a node in this process. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const {
    host = "127.0.0.1",
    port = 7420,
    tls,
    clock,
    retention,
    metricsPage,
    logger = createLogger("warn"),
  } = options;
  const patience = { ...PATIENCE, ...options.patience };
  const stopping = new AbortController();

  // Undone in reverse, by a stop or by a start that fails part way.
  const steps: (() => Promise<void>)[] = [];
  const undo = async () => {
    stopping.abort();
    for (const step of steps.toReversed()) await step().catch((err) => logger.warn({ err }, "the stop was not clean"));
  };

  try {
    const db = await openDatabase(options.database, { clock, logger, waitForNodesMs: Infinity });
    steps.push(() => db.close());
    const keyring = await Keyring.open(db, logger);
    steps.push(() => keyring.close());
    if (!isLoopback(host) && !keyring.required.aborted && tls?.clientCa === undefined) {
      throw new Error(
        `refusing to listen on ${host} with no authentication; ` +
          `first make a token in the same database: ${COMMAND_NAME} token create NAME --role admin --all-namespaces`,
      );
    }
    if (!isLoopback(host) && !tls) logger.warn("tokens and job data travel in clear text unless a proxy adds TLS");

    const engine = await Engine.start({ db, logger, version: manifest.version, decodeInbox, retention });
    steps.push(() => engine.drain().then(() => engine.stop()));
    steps.push(recordMetrics(engine, metrics.getMeterProvider()));
    if (metricsPage) steps.push(recordMetrics(engine, metricsPage.provider));
    const backend = { engine, keyring, logger, patience, metricsPage, stopping: stopping.signal };
    const listener = await listen({ host, port, tls, patience, logger }, createRequestHandler(backend));
    steps.push(listener.close, () => engine.drain());

    const address = `${isIPv6(host) ? `[${host}]` : host}:${listener.port}`;
    const url = `${tls ? "https" : "http"}://${address}`;
    logger.info({ url, port: listener.port, node: engine.name, store: db.dialect.name }, "listening");
    let stopped: Promise<void> | undefined;
    return {
      address,
      url,
      port: listener.port,
      engine,
      inProcessTransport: (actor) => inProcessTransport(backend, actor),
      stop: () => (stopped ??= undo()),
    };
  } catch (error) {
    await undo();
    throw error;
  }
}
