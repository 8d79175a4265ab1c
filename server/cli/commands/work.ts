import { setMaxListeners } from "node:events";
import { durationMs } from "@bufbuild/protobuf/wkt";
import type { Command } from "@commander-js/extra-typings";
import type { Run } from "../../../sdk/index.ts";
import { clientCommand, connectionSettings, wantsJson } from "../connection.ts";
import { messageOf, UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { duration } from "../input/time.ts";
import { commaList, nonEmpty, wholeNumber } from "../input/values.ts";
import { warn } from "../output.ts";
import { clip, showKey } from "../show.ts";

export function addWorkCommand(program: Command): void {
  clientCommand(program, "work")
    .description("run a program for each run of a handler")
    .usage("[options] <handler> -- <program> [arguments...]")
    .argument("<handler>", "the handler whose runs to take", nonEmpty)
    .argument("<program>", "started directly, with no shell")
    .argument("[arguments...]", "passed to it as they are")
    .option("--capacity <count>", "how many to run at once", wholeNumber(1), 10)
    .option("--name <name>", "how listings show this worker (default: host and process id)")
    .option(
      "--heartbeat <duration>",
      "renew each attempt this often, so that the job's timeout never ends it",
      duration,
    )
    .option("--permanent-exit <codes>", "exit codes that fail a run for good, such as 2,64", exitCodes)
    .option("--grace <duration>", "how long programs may go on after SIGTERM (default: 25s)", duration)
    .option("--no-output", "do not keep what programs print with their runs")
    .addHelpText(
      "after",
      `
The program succeeds by exiting with 0. It gets the job's payload on standard input, and
DETENT_RUN_ID, DETENT_ATTEMPT, DETENT_JOB_GROUP, DETENT_JOB_NAME, DETENT_SCHEDULED_TIME,
DETENT_DATA (JSON) and DETENT_DATA_<KEY> in its environment. What it prints is passed on, and
kept with the run for \`detent runs output\`.
${examples("detent work backup -- /usr/local/bin/backup --full", `detent work remind -- sh -c 'echo "task $DETENT_DATA_TASK is due"'`)}`,
    )
    .action(async (handler, program, args, options, command) => {
      const settings = connectionSettings(command);
      const [{ Detent }, { runProgram }, { default: which }] = await Promise.all([
        import("../../../sdk/index.ts"),
        import("../run-program.ts"),
        import("which"),
      ]);
      // The program is looked up now, or a mistyped name would show only at the first run, and use up its attempts.
      if (!which.sync(program, { nothrow: true }))
        throw new UsageError(`"${program}" is not a program that can be run`);
      const heartbeatMs = options.heartbeat && durationMs(options.heartbeat);
      if (heartbeatMs !== undefined && !(heartbeatMs >= 100 && heartbeatMs <= 86_400_000)) {
        throw new UsageError("--heartbeat must be from 100ms to 24h");
      }
      const log = wantsJson(command) ? logJson : logText;
      const stopping = new AbortController();
      setMaxListeners(0, stopping.signal);
      const invocation = {
        program,
        args,
        permanentCodes: options.permanentExit ?? [],
        keepsOutput: options.output,
        stopping: stopping.signal,
      };

      async function handle(run: Run): Promise<void> {
        log(run, "started");
        const beat = heartbeatMs && setInterval(() => run.heartbeat(), heartbeatMs);
        try {
          await runProgram(run, invocation);
          log(run, "succeeded");
        } catch (error) {
          log(run, run.signal.aborted ? "interrupted" : "failed", messageOf(error));
          throw error;
        } finally {
          clearInterval(beat);
        }
      }

      // Losing the log, as when the terminal closes, must not orphan the programs.
      for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error").on("error", () => {});
      const detent = new Detent(settings);
      const worker = detent.work(
        { [handler]: handle },
        {
          capacity: options.capacity,
          name: options.name,
          grace: options.grace && durationMs(options.grace),
          onError(error, run) {
            // A run's error has been logged, and the one that ends the worker is thrown by `done`.
            if (!run && !error.message.startsWith("the worker has stopped")) warn(`detent: ${error.message}`);
          },
        },
      );
      const stop = () => {
        warn("Stopping, once the programs that are running have ended.");
        stopping.abort(performance.now());
        worker.stop().catch(() => {});
      };
      for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, stop);
      try {
        await worker.ready();
        warn(`Waiting for runs of ${handler} in namespace ${settings.namespace}.`);
        await worker.done;
      } finally {
        await detent.close();
      }
    });
}

function exitCodes(text: string): number[] {
  return commaList(text).map(wholeNumber(1, 255));
}

// Standard output belongs to the programs.

function logText({ jobKey, runId, attempt }: Run, event: string, error?: string): void {
  const cause = error ? `: ${clip(error, 200)}` : "";
  warn(`${new Date().toISOString()} ${showKey(jobKey)} run ${runId} attempt ${attempt} ${event}${cause}`);
}

function logJson({ jobKey, runId, attempt }: Run, event: string, error?: string): void {
  warn(JSON.stringify({ time: new Date(), event, jobKey, runId, attempt, error }));
}
