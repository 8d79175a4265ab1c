import "./base64-polyfill.ts";
import { Command, CommanderError } from "@commander-js/extra-typings";
import manifest from "../../package.json" with { type: "json" };
import { addApplyCommands } from "./apply/commands.ts";
import { addCalendarCommands } from "./commands/calendars.ts";
import { addClusterCommands } from "./commands/cluster.ts";
import { addDemoCommand } from "./commands/demo.ts";
import { addDiagnosisCommands } from "./commands/diagnose.ts";
import { addGroupCommands } from "./commands/groups.ts";
import { addHandlerCommands } from "./commands/handlers.ts";
import { addIncidentCommands } from "./commands/incidents.ts";
import { addJobCommands } from "./commands/jobs.ts";
import { addNamespaceCommands } from "./commands/namespaces.ts";
import { addPreviewCommand } from "./commands/preview.ts";
import { addRunCommands } from "./commands/runs.ts";
import { addTailCommand } from "./commands/tail.ts";
import { addTenantCommands } from "./commands/tenants.ts";
import { addTriggerCommands } from "./commands/triggers.ts";
import { addWorkCommand } from "./commands/work.ts";
import { withConnection } from "./connection.ts";
import { ExitCode, exitCodeOf, messageOf } from "./errors.ts";
import { examples, helpLayout } from "./help.ts";
import { addImportCommands } from "./import/commands.ts";
import { warn } from "./output.ts";
import { addServeCommand } from "./serve.ts";
import { addTokenCommands } from "./tokens.ts";

/** Builds the command tree. Each action imports what is heavy when it runs, so that every command starts quickly. */
function createProgram(): Command {
  const program = new Command("detent")
    .description(manifest.description)
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp(helpLayout)
    .configureOutput({ outputError: reportUsage })
    .addHelpText(
      "after",
      examples(
        "detent demo",
        "detent jobs schedule task-42/deadline --handler remind --in 10m --data task=42",
        "detent work remind -- ./remind.sh",
        "detent explain task-42/deadline",
      ),
    );
  withConnection(program);

  program.commandsGroup("Schedule and work:");
  addJobCommands(program);
  addTriggerCommands(program);
  addRunCommands(program);
  addGroupCommands(program);
  addTenantCommands(program);
  addCalendarCommands(program);
  addHandlerCommands(program);
  addNamespaceCommands(program);
  addPreviewCommand(program);
  addWorkCommand(program);

  program.commandsGroup("Look into it:");
  addIncidentCommands(program);
  addDiagnosisCommands(program);
  addTailCommand(program);
  addClusterCommands(program);

  program.commandsGroup("Keep in files, and move in:");
  addApplyCommands(program);
  addImportCommands(program);

  program.commandsGroup("Set up:").helpCommand(true);
  addServeCommand(program);
  addTokenCommands(program);
  addDemoCommand(program);

  return program;
}

function report(message: string): void {
  warn(`detent: ${message}`);
}

/** Commander puts its "Did you mean" on a second line. */
function reportUsage(text: string): void {
  report(text.replace(/^error: |\n$/g, "").replace("\n(Did you", " (Did you"));
}

/** EPIPE is no failure: the reader has seen enough, as in `detent jobs list | head`. */
function stopWriting(error: NodeJS.ErrnoException): never {
  if (error.code !== "EPIPE") report(`cannot write the output: ${error.message}`);
  process.exit(error.code === "EPIPE" ? 0 : ExitCode.failed);
}

/** Runs one command line. An action fails by throwing, or by setting `process.exitCode`. */
export async function run(args: string[]): Promise<void> {
  process.stdout.off("error", stopWriting).on("error", stopWriting);
  try {
    await createProgram().parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : ExitCode.usage;
    } else {
      report(messageOf(error));
      process.exitCode = exitCodeOf(error);
    }
  }
}
