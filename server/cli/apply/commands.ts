import type { Command } from "@commander-js/extra-typings";
import { chosenNamespace, clientCommand, connect } from "../connection.ts";
import { examples } from "../help.ts";
import { readLines } from "../input/file.ts";

export function addApplyCommands(program: Command): void {
  clientCommand(program, "apply")
    .description("show how a file of schedules differs from the server, and apply it")
    .requiredOption("-f, --file <files...>", 'YAML or JSON; "-" is standard input')
    .option("--dry-run", "show the difference, and change nothing")
    .option("--prune", "also delete the jobs of the file's set that are no longer in it")
    .option("--adopt", "take over jobs of the same keys that belong to another set, or to none")
    .addHelpText(
      "after",
      examples("detent apply -f schedules.yaml --dry-run", "detent apply -f schedules/*.yaml --prune"),
    )
    .action(async ({ file: files, ...options }, command) => {
      const [{ readDocuments }, { apply }] = await Promise.all([import("./read.ts"), import("./apply.ts")]);
      const documents = await Promise.all(files.map(async (file) => readDocuments(file, await readLines(file))));
      await apply(await connect(command), documents.flat(), { ...options, namespace: chosenNamespace(command) });
    });

  clientCommand(program, "export")
    .description(
      "write jobs, calendars, pauses, limits and notifications as `apply` reads them (every namespace, unless one is named)",
    )
    .option("--progress", "include each trigger's next fire time, so that what comes due during a move is not skipped")
    .addHelpText(
      "after",
      examples(
        "detent export -n billing > billing.yaml",
        "detent export --progress | detent apply -f - --server new:7420",
      ),
    )
    .action(async (options, command) => {
      const { exportSchedules } = await import("./export.ts");
      await exportSchedules(await connect(command), { ...options, namespace: chosenNamespace(command) });
    });
}
