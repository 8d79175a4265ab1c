import { durationMs } from "@bufbuild/protobuf/wkt";
import type { Command, CommandUnknownOpts } from "@commander-js/extra-typings";
import { Refusal } from "../../errors.ts";
import { chosenNamespace, clientCommand, connectionSettings, wantsJson } from "../connection.ts";
import { UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { duration } from "../input/time.ts";
import { nonEmpty, wholeNumber } from "../input/values.ts";
import { warn } from "../output.ts";
import type { Binding, WorkerSettings } from "../workers/binding.ts";
import { exitCodes } from "../workers/exit-codes.ts";

const HELP = `
A program succeeds by exiting with 0. It gets the job's payload on standard input, and
DETENT_RUN_ID, DETENT_ATTEMPT, DETENT_JOB_GROUP, DETENT_JOB_NAME, DETENT_SCHEDULED_TIME,
DETENT_DATA (JSON) and DETENT_DATA_<KEY> in its environment. What it prints is passed on, and
kept with the run for \`detent runs output\`.

A URL succeeds by answering 2xx. 400, 410 and 422 fail the run for good, and anything else is
retried. Calls are signed as Standard Webhooks when DETENT_WEBHOOK_SECRET is set. In --url and
--header, \${NAME} stands for a variable and \${file:PATH} for a file's text.
${examples(
  "detent work backup -- /usr/local/bin/backup --full",
  `detent work remind -- sh -c 'echo "task $DETENT_DATA_TASK is due"'`,
  `detent work remind --url https://app.example.com/remind -H 'Authorization: Bearer \${API_KEY}'`,
  "detent work --file detent.yaml",
)}`;

/** The options that a file gives for each of its workers. */
const PER_WORKER = "url method header body capacity name heartbeat permanentExit grace output".split(" ");

const milliseconds = (text: string) => durationMs(duration(text));
const collect = (text: string, earlier: string[] | undefined) => [...(earlier ?? []), text];

export function addWorkCommand(program: Command): void {
  clientCommand(program, "work")
    .description("run a program, or call a URL, for each run of a handler")
    .usage("[options] (<handler> -- <program> [arguments...] | <handler> --url <url> | --file <file>)")
    .argument("[handler]", "the handler whose runs to take", nonEmpty)
    .argument("[program]", "started directly, with no shell")
    .argument("[arguments...]", "passed to it as they are")
    // No parser may refuse --url or --header, because Commander would repeat the value, secret and all.
    .option("--url <url>", "call this for each run")
    .option("--method <method>", "of the call (default: POST)")
    .option("-H, --header <header>", 'of the call, as "Name: value"; may be repeated', collect)
    .option("--body <form>", "what the call carries: run, data, payload or chat (default: run)")
    .option("-f, --file <files...>", "run the workers of these YAML or JSON files")
    .option("--capacity <count>", "how many to run at once (default: 10)", wholeNumber(1))
    .option("--name <name>", "how listings show this worker (default: host and process id)")
    .option(
      "--heartbeat <duration>",
      "renew each attempt this often, so that the job's timeout never ends it",
      milliseconds,
    )
    .option("--permanent-exit <codes>", "exit codes that fail a run for good, such as 2,64", exitCodes)
    .option("--grace <duration>", "how long attempts may go on after SIGTERM (default: 25s)", milliseconds)
    .option("--no-output", "do not keep what programs print, or endpoints answer, with their runs")
    .addHelpText("after", HELP)
    .action(async (handler, program, args, { file: files, header, heartbeat, grace, ...options }, command) => {
      const { namespace, ...server } = connectionSettings(command);
      const { url, method, body, capacity, name, permanentExit, output } = options;
      const settings: WorkerSettings = {
        ...{ handler, url, method, body, capacity, name, permanentExit, output },
        command: program === undefined ? undefined : [program, ...args],
        headers: header && headersOf(header),
        heartbeatMs: heartbeat,
        graceMs: grace,
      };
      const bindings = files ? await fromFiles(files, namespace, command) : [await fromOptions(settings, namespace)];
      const { runRemotely } = await import("../workers/run-remotely.ts");
      await runRemotely(bindings, server, wantsJson(command));
    });
}

function headersOf(lines: string[]): Record<string, string> {
  const headers = new Map<string, string>();
  for (const line of lines) {
    const [, name, value = ""] = /^([^:=]+)[:=](.*)$/s.exec(line) ?? [];
    if (!name) throw new UsageError('--header: expected "Name: value"');
    if (headers.has(name)) throw new UsageError(`--header: ${name} is given twice`);
    headers.set(name, value);
  }
  return Object.fromEntries(headers);
}

const optionOf = (field: string) => `--${field.replace(/[A-Z]/g, "-$&").toLowerCase()}`;

async function fromOptions(settings: WorkerSettings, namespace: string): Promise<Binding> {
  if (!settings.handler || (settings.url === undefined) === (settings.command === undefined)) {
    throw new UsageError("give a handler with either a program or --url, or give --file");
  }
  const { bindingOf } = await import("../workers/binding.ts");
  return bindingOf(settings, namespace, ".").catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    if (error.field === "command") throw new UsageError(error.message);
    const field = error.field === "headers" ? "header" : (error.field ?? "");
    throw new UsageError(`${PER_WORKER.includes(field) ? optionOf(field) : field}: ${error.message}`);
  });
}

async function fromFiles(files: string[], namespace: string, command: CommandUnknownOpts): Promise<Binding[]> {
  if (command.args.length > 0) throw new UsageError("--file names the handlers, so give no other");
  const stray = PER_WORKER.find((option) => command.getOptionValueSource(option) === "cli");
  if (stray) throw new UsageError(`with --file, set ${stray} for each worker in the file`);
  const { readWorkers } = await import("../workers/read-workers.ts");
  const { bindings, documents } = await readWorkers(files, namespace, chosenNamespace(command) !== undefined);
  if (bindings.length === 0) throw new UsageError(`there is no list of workers in ${files.join(" or ")}`);
  if (documents.some(({ content }) => content.jobs)) warn("Only the workers are run; `detent apply` stores the jobs.");
  return bindings;
}
