import { durationMs } from "@bufbuild/protobuf/wkt";
import { type Command, Option } from "@commander-js/extra-typings";
import type { TlsFiles } from "../index.ts";
import { UsageError } from "./errors.ts";
import { examples } from "./help.ts";
import { duration } from "./input/time.ts";
import { nonEmpty, wholeNumber } from "./input/values.ts";

const DEFAULT_PORT = 7420;
const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;

/** An option that can also be set by a variable: DETENT_LOG_LEVEL for --log-level. */
function setting<Flags extends string>(flags: Flags, description: string) {
  const option = new Option(flags, description);
  return option.env(`DETENT_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

/** The database option has no parser, because Commander would repeat a refused URL, password and all. */
export function databaseOption() {
  return setting("--database <url>", "mysql://USER:PASSWORD@HOST/SCHEMA, or sqlite:PATH").default("sqlite:./detent.db");
}

function retentionSetting<Flags extends string>(flags: Flags, description: string, byDefault: string) {
  const help = `${description}; sets it for every node (default: as it is, at first ${byDefault})`;
  return setting(flags, help).argParser((text) => durationMs(duration(text)));
}

export function addServeCommand(program: Command): void {
  program
    .command("serve")
    .description("run a node")
    .addOption(databaseOption())
    .addOption(
      setting("--host <address>", "where to listen; beyond loopback, a token or mutual TLS is needed")
        .argParser((text) => nonEmpty(text.trim()))
        .default("127.0.0.1"),
    )
    .addOption(setting("--port <number>", "0 takes a free one").argParser(portOf).default(DEFAULT_PORT))
    .addOption(setting("-f, --file <files...>", "apply these files of schedules at start-up, and run their workers"))
    .option("--prune", "with --file, also delete the jobs of the file's set that are no longer in it")
    .addOption(retentionSetting("--history-retention <duration>", "how long ended runs are kept", "7d"))
    .addOption(
      retentionSetting("--failure-retention <duration>", "how long failed, expired and lost runs are kept", "30d"),
    )
    .addOption(setting("--tls-cert <file>", "serve TLS with this certificate chain; reloaded when it changes"))
    .addOption(setting("--tls-key <file>", "the key of --tls-cert"))
    .addOption(setting("--tls-client-ca <file>", "admit only clients whose certificates this authority has signed"))
    .addOption(
      setting("--log-level <level>", "the least that is logged")
        .choices(LOG_LEVELS)
        .default("info" as const),
    )
    .addHelpText(
      "after",
      examples(
        "detent serve",
        "detent serve --file detent.yaml --prune",
        "DETENT_DATABASE=mysql://detent:PASSWORD@db.internal/detent detent serve --host 0.0.0.0",
      ),
    )
    .action(async (options) => {
      const tls = tlsFilesOf(options);
      const { file: paths = [], prune } = options;
      if (prune && !paths[0]) throw new UsageError("--prune needs --file");
      (await import("./heap.ts")).boundHeap();
      // A mistake in a file is reported before the database is touched.
      const files = paths[0] && (await (await import("./workers/read-workers.ts")).readWorkers(paths, "default"));
      const [{ startServer }, { createLogger }, { startTelemetry }] = await Promise.all([
        import("../index.ts"),
        import("../logger.ts"),
        import("./telemetry.ts"),
      ]);
      const logger = createLogger(options.logLevel);
      const { database, host, port, historyRetention: historyMs, failureRetention: failuresMs } = options;
      const { metricsPage, flush } = await startTelemetry(logger);
      const retention = { historyMs, failuresMs };
      // A closed terminal would otherwise end the node at once, and orphan its workers' programs.
      const signal = stopSignal(files ? ["SIGHUP"] : []);
      const starting = startServer({ database, host, port, tls, logger, metricsPage, retention });
      // A start that is waiting for the database has nothing to hand over.
      const server = await Promise.race([starting, signal.then(() => undefined)]);
      if (!server) process.exit(0);

      const stopped = signal.then((name) => logger.info({ signal: name }, "stopping"));
      try {
        if (files)
          await (await import("./workers/run-in-node.ts")).runInNode(server, files, { prune, logger, stopped });
        await stopped;
      } finally {
        await server.stop();
        await flush();
      }
      logger.info("stopped");
    });
}

/** Beside a Service named "detent", Kubernetes sets DETENT_PORT to that Service's tcp:// address in every pod. */
function portOf(text: string): number {
  const isServiceLink = text.startsWith("tcp://") && process.env.DETENT_SERVICE_HOST !== undefined;
  return isServiceLink ? DEFAULT_PORT : wholeNumber(0, 65_535)(text);
}

function tlsFilesOf(options: { tlsCert?: string; tlsKey?: string; tlsClientCa?: string }): TlsFiles | undefined {
  const { tlsCert: cert, tlsKey: key, tlsClientCa: clientCa } = options;
  if (cert && key) return { cert, key, clientCa: clientCa || undefined };
  if (cert || key || clientCa) throw new UsageError("TLS needs both --tls-cert and --tls-key");
  return undefined;
}

/** The listeners stay, because `npm start` passes on the Ctrl-C that the terminal has already sent. */
function stopSignal(more: string[]): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT", ...more]) process.on(signal, () => resolve(signal));
  });
}
