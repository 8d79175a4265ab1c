import { Command, CommanderError } from "@commander-js/extra-typings";
import manifest from "../../package.json" with { type: "json" };
import { withConnection } from "./connection.ts";
import { ExitCode, exitCodeOf, messageOf } from "./errors.ts";
import { warn } from "./output.ts";

/** Builds the command tree. Each action imports what is heavy when it runs, so that every command starts quickly. */
function createProgram(): Command {
  const program = new Command("detent")
    .description(manifest.description)
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      outputError: (text) =>
        report(
          text
            .replace(/^error: /, "")
            .trim()
            .replaceAll("\n", " "),
        ),
    });
  withConnection(program);

  return program;
}

function report(message: string): void {
  warn(`detent: ${message}`);
}

/** Runs one command line. An action fails by throwing, or by setting `process.exitCode`. */
export async function run(args: string[]): Promise<void> {
  // The reader has seen enough, as in `detent jobs list | head`.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") report(`cannot write the output: ${error.message}`);
    process.exit(error.code === "EPIPE" ? 0 : ExitCode.failed);
  });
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
