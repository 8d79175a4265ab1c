import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "@commander-js/extra-typings";
import { type Attempt, RunState } from "../../../gen/detent/v1/run_pb.ts";
import { RETRY_FOR_MS, retryWhileUnavailable } from "../../../sdk/retry.ts";
import { type Connection, clientCommand, connect } from "../connection.ts";
import { CliError, ExitCode, UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { type Key, key, wholeNumber } from "../input/values.ts";
import { printable, printJson, warn } from "../output.ts";
import { showKey, showWord } from "../show.ts";

const POLL_MS = 500;

export function addOutputCommand(runs: Command, runId: (text: string) => string): void {
  clientCommand(runs, "output")
    .alias("logs")
    .description("print what a run's attempts wrote")
    .argument("[run]", "the run's id", runId)
    .option("--job <job>", "this job's latest run that has begun", key)
    .option("--attempt <number>", "only this attempt", wholeNumber(1))
    .option("-f, --follow", "go on printing until the run, or that attempt, ends")
    .addHelpText("after", examples("detent runs output 7-8-1798761600000", "detent runs output --job db/backup -f"))
    .action(async (givenId, { job, attempt: only, follow }, command) => {
      if (!givenId === !job) throw new UsageError("give either a run's id or --job");
      const connection = await connect(command);
      const { client, namespace, json } = connection;
      const runId = job ? await findLatestRun(connection, job) : givenId;
      const printer = new OutputPrinter();
      let { run, outputCursor } = await client.getRun({ namespace, runId });
      while (run) {
        const attempts = run.attempts.filter(({ number }) => number === (only ?? number));
        for (const attempt of attempts.filter(({ output }) => output)) {
          if (json) printJson({ runId, attempt: attempt.number, output: attempt.output });
          else printer.print(attempt, attempts.length > 1);
        }
        if (!follow || run.endTime || (only && attempts[0]?.outcome)) {
          if (only && attempts.length === 0)
            throw new CliError(`run ${runId} lists no attempt ${only}`, ExitCode.notFound);
          printer.endLine();
          if (!attempts.some(({ outputSize }) => outputSize)) warn("No output.");
          if (follow && run.endTime) warn(`Run ${runId} has ended: ${showWord(RunState, run.state)}.`);
          return;
        }
        await sleep(POLL_MS);
        const readOn = () => client.getRun({ namespace, runId, outputCursor });
        ({ run, outputCursor } = await retryWhileUnavailable(readOn, RETRY_FOR_MS, undefined));
      }
    });
}

async function findLatestRun({ client, namespace }: Connection, jobKey: Key): Promise<string> {
  let pageToken = "";
  do {
    const page = await client.listRuns({ namespace, jobKey, pageToken });
    const begun = page.runs.find(({ attempts }) => attempts.length > 0);
    if (begun) return begun.runId;
    pageToken = page.nextPageToken;
  } while (pageToken);
  throw new CliError(`no run of ${showKey(jobKey)} has begun`, ExitCode.notFound);
}

/** Prints output as it comes, in lines and tabs but with nothing else that a terminal would act on. */
class OutputPrinter {
  #attempt = 0;
  #isMidLine = false;

  /** Headings go to standard error, so that standard output holds only what was written. */
  print({ number, worker, output }: Attempt, withHeading: boolean): void {
    if (number !== this.#attempt) {
      this.endLine();
      if (withHeading) warn(`Attempt ${number}, on ${worker}:`);
    }
    this.#attempt = number;
    process.stdout.write(output.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, printable));
    this.#isMidLine = !output.endsWith("\n");
  }

  endLine(): void {
    if (this.#isMidLine) process.stdout.write("\n");
    this.#isMidLine = false;
  }
}
