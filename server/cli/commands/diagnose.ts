import type { Command } from "@commander-js/extra-typings";
import { clientCommand } from "../connection.ts";
import { ExitCode } from "../errors.ts";
import { examples, withCommandName } from "../help.ts";
import { timeOption, zoneOption } from "../input/time.ts";
import { KEY_FORM, key } from "../input/values.ts";
import { count, printTable } from "../output.ts";
import { openSession } from "../reply.ts";
import { showDistance } from "../show.ts";

export function addDiagnosisCommands(program: Command): void {
  clientCommand(program, "explain")
    .description("say why a job did or did not run")
    .argument("<job>", `${KEY_FORM}; it may have been deleted`, key)
    .option("--at <time>", "ask about the occurrence at this time")
    .addOption(zoneOption("the IANA zone in which --at is read"))
    .addHelpText(
      "after",
      examples("detent explain reports/daily", 'detent explain reports/daily --at "yesterday 09:00" --zone Asia/Seoul'),
    )
    .action(async (key, options, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const response = await client.explain({ namespace, key, at: timeOption("--at", options.at, zone, "back") });
      const { summary, evidence, nextStep, runId, incidents } = response;
      reply(response, () => [
        summary,
        ...evidence.map((fact) => `  - ${fact}`),
        ...(nextStep ? [`Next step: ${withCommandName(nextStep)}`] : []),
        ...(runId ? [`Run: ${runId}`] : []),
        ...incidents.map(({ id, summary, openTime }) => `Incident ${id}, opened ${showDistance(openTime)}: ${summary}`),
      ]);
    });

  clientCommand(program, "doctor")
    .description("check the whole installation, and exit with 1 on a problem")
    .addHelpText("after", examples("detent doctor --server scheduler.internal:7420"))
    .action(async (_, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.diagnose({ namespace });
      const problems = response.checks.filter((check) => !check.healthy);
      if (problems.length > 0) process.exitCode = ExitCode.failed;
      reply(response, () => {
        printTable(response.checks.map(({ healthy, name, finding }) => [healthy ? "ok" : "PROBLEM", name, finding]));
        if (problems.length === 0) return ["", "No problem was found."];
        return [
          "",
          `${count(problems.length, "problem")}:`,
          ...problems.map(({ name, remedy }) => `  ${name}: ${withCommandName(remedy)}`),
        ];
      });
    });
}
