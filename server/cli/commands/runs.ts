import type { Command } from "@commander-js/extra-typings";
import { AttemptOutcome, type Run, RunState } from "../../../gen/detent/v1/run_pb.ts";
import { COMMAND_NAME } from "../../command-name.ts";
import { reasonText } from "../../reasons.ts";
import { confirm } from "../confirm.ts";
import { clientCommand } from "../connection.ts";
import { UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { timeOption, type Zone, zoneOption } from "../input/time.ts";
import { choices, commaList, key, nonEmpty, oneOf } from "../input/values.ts";
import { count, print, printFields, printTable } from "../output.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { clip, showDuration, showKey, showMoment, showStamp, showTime, showWord } from "../show.ts";
import { addOutputCommand } from "./run-output.ts";

const runId = (text: string) => nonEmpty(text.trim());

function states(text: string, earlier: RunState[] | undefined): RunState[] {
  return [...(earlier ?? []), ...commaList(text).map(oneOf(RunState))];
}

export function addRunCommands(program: Command): void {
  const runs = program
    .command("runs")
    .description("list, read, cancel and retry runs")
    .addHelpText(
      "after",
      examples(
        "detent runs list --job reports/daily",
        "detent runs list --state failed,lost",
        "detent runs output --job reports/daily --follow",
        'detent runs retry --all-failed --handler report --since "2h ago"',
      ),
    );

  listCommand(runs, "list live runs, then history, newest first")
    .option("--job <job>", "only this job, which may have ended or been deleted", key)
    .option("--group <group>", "only jobs in this group", nonEmpty)
    .option("--handler <handler>", "only this handler", nonEmpty)
    .option("--tenant <tenant>", "only this tenant", nonEmpty)
    .option("--state <states>", `any of ${choices(RunState)}`, states)
    .action(async (options, command) => {
      const session = await openSession(command);
      const { job: jobKey, group, handler, tenant, state: states } = options;
      await printList(session, options, {
        noun: "runs",
        async fetch(page) {
          const response = await session.client.listRuns({ ...page, jobKey, group, handler, tenant, states });
          return [response.runs, response.nextPageToken];
        },
        columns: {
          RUN: (run) => run.runId,
          JOB: (run) => showKey(run.jobKey),
          TENANT: (run) => run.tenant || undefined,
          SCHEDULED: (run) => showTime(run.scheduledTime, session.zone),
          STATE: (run) => showWord(RunState, run.state),
          ATTEMPTS: (run) => run.attempts.at(-1)?.number ?? 0,
          REASON: (run) => clip(reasonText(run) || run.progress),
        },
      });
    });

  clientCommand(runs, "get")
    .alias("show")
    .description("show a run and its attempts")
    .argument("<run>", "the run's id", runId)
    .addOption(zoneOption())
    .action(async (runId, _, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const response = await client.getRun({ namespace, runId });
      reply(response, () => response.run && printRun(response.run, zone));
    });

  addOutputCommand(runs, runId);

  clientCommand(runs, "cancel")
    .description("cancel a run, and ask its worker to stop")
    .argument("<run>", "the run's id", runId)
    .action(async (runId, _, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.cancelRun({ namespace, runId });
      reply(response, () => [
        response.state === RunState.EXECUTING
          ? `The worker of run ${runId} has been asked to stop.`
          : `Run ${runId} has ended: ${showWord(RunState, response.state)}.`,
      ]);
    });

  addRetry(runs);
}

function addRetry(runs: Command): void {
  clientCommand(runs, "retry")
    .description("put a run that ended badly back in the queue, or many of them")
    .argument("[run]", "the run's id", runId)
    .option("--all-failed", "every failed or lost run that matches the filters; a paused job's runs wait")
    .option("--job <job>", "only this job", key)
    .option("--group <group>", "only jobs in this group", nonEmpty)
    .option("--handler <handler>", "only this handler", nonEmpty)
    .option("--tenant <tenant>", "only this tenant", nonEmpty)
    .option("--since <time>", "only those that ended after this time")
    .option("--until <time>", "only those that ended before this time")
    .option("-y, --yes", "do not ask before retrying many")
    .addOption(zoneOption())
    .action(async (runId, options, command) => {
      const { allFailed, job: jobKey, group, handler, tenant, since, until } = options;
      if (!runId === !allFailed) throw new UsageError("give either a run's id or --all-failed");
      const { client, namespace, zone, reply } = await openSession(command);
      const endedAfter = timeOption("--since", since, zone, "back");
      const endedBefore = timeOption("--until", until, zone, "back");
      if (allFailed) await confirm(`Retry every matching failed or lost run in namespace ${namespace}?`, options);
      const filters = { jobKey, group, handler, tenant, endedAfter, endedBefore };
      const response = await client.retryRuns({ namespace, runId, allFailed, ...filters });
      reply(response, () => [`Put ${count(response.retriedCount, "run")} back in the queue.`]);
    });
}

function printRun(run: Run, zone: Zone): undefined {
  const { skipped } = run;
  printFields({
    Run: run.runId,
    Job: showKey(run.jobKey),
    Trigger: showKey(run.triggerKey),
    Handler: run.handler,
    Tenant: run.tenant,
    State: showWord(RunState, run.state),
    Scheduled: showMoment(run.scheduledTime, zone),
    Skipped:
      skipped &&
      `${skipped.estimated ? "about " : ""}${count(skipped.count, "occurrence")}, up to ${showTime(skipped.lastScheduledTime, zone)}`,
    Cause: skipped && [reasonText(run), showStamp(skipped.by, zone)].filter(Boolean).join(", "),
    Ready: showMoment(run.readyTime, zone),
    Deadline: showMoment(run.deadline, zone),
    Ended: showMoment(run.endTime, zone),
    Progress: run.progress,
  });
  // A reason is often a stack trace. Its lines are indented, so that none can pass for one of ours.
  if (run.reason && !skipped) print("", "Reason", ...run.reason.split(/\r?\n/).map((line) => `  ${line}`));
  if (run.attempts.length === 0) return;
  print("");
  printTable([
    ["ATTEMPT", "WORKER", "STARTED", "LATE BY", "TOOK", "OUTCOME", "ERROR"],
    ...run.attempts.map((attempt) => [
      String(attempt.number),
      attempt.worker,
      showTime(attempt.startTime, zone),
      showDuration(attempt.lateness),
      showDuration(attempt.duration),
      [attempt.outcome, attempt.lateOutcome]
        .filter(Boolean)
        .map((outcome) => showWord(AttemptOutcome, outcome))
        .join(", then "),
      clip(attempt.error),
    ]),
  ]);
  if (run.attempts.some(({ output }) => output)) print("", `For its output: ${COMMAND_NAME} runs output ${run.runId}`);
}
