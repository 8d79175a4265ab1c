import type { Command } from "@commander-js/extra-typings";
import { OverlapPolicy, TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { RunState } from "../../../gen/detent/v1/run_pb.ts";
import { clientCommand } from "../connection.ts";
import { examples } from "../help.ts";
import { guardsOf, withGuards } from "../input/edit.ts";
import { readBytes } from "../input/file.ts";
import { duration, type Zone, zoneOption } from "../input/time.ts";
import { hasSchedule, triggerOf, withSchedule } from "../input/trigger.ts";
import { choices, decimal, entries, KEY_FORM, key, nonEmpty, oneOf, wholeNumber } from "../input/values.ts";
import { count, print, printFields } from "../output.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { clip, showData, showDuration, showEdit, showKey, showMoment, showStamp, showTime, showWord } from "../show.ts";
import { runForgottenOption, showSubmitted } from "./forgotten.ts";
import { addPauseCommands } from "./pause.ts";

export function addJobCommands(program: Command): void {
  const jobs = program
    .command("jobs")
    .alias("job")
    .description("schedule, read, run, pause and delete jobs")
    .addHelpText(
      "after",
      examples(
        "detent jobs schedule task-42/deadline --handler remind --in 10m --data task=42",
        "detent jobs list --group task-42",
        "detent jobs delete task-42/deadline",
      ),
    );
  addList(jobs);

  clientCommand(jobs, "get")
    .alias("show")
    .description("show a job and its triggers")
    .argument("<job>", KEY_FORM, key)
    .addOption(zoneOption())
    .action(async (key, _, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const response = await client.getJob({ namespace, key });
      reply(response, () => printJob(response, zone));
    });

  addSchedule(jobs);

  clientCommand(jobs, "run")
    .description("run a job now, apart from its schedule")
    .argument("<job>", KEY_FORM, key)
    .option("-d, --data <key=value>", "lay an entry over the job's data; repeat for more", entries)
    .option("--request-id <id>", "repeating the command with this id starts no second run", nonEmpty)
    .action(async (key, { data, requestId }, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.runJob({ namespace, key, data, requestId });
      reply(response, () => [`Run ${response.runId} of ${showKey(key)} is ${showWord(RunState, response.state)}.`]);
    });

  addPauseCommands(jobs, "job", (text) => ({
    subject: `Job ${showKey(key(text))}`,
    target: { case: "job", value: key(text) },
  }));

  withGuards(clientCommand(jobs, "delete"))
    .alias("rm")
    .description("delete a job, live or ended, and cancel its runs; none can be retried")
    .argument("<job>", KEY_FORM, key)
    .action(async (key, options, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.deleteJob({ namespace, key, ...guardsOf(options) });
      reply(response, () => showEdit(`Job ${showKey(key)}`, response));
    });
}

function addList(jobs: Command): void {
  listCommand(jobs, "list jobs")
    .option("--group <group>", "only this group", nonEmpty)
    .option("--handler <handler>", "only this handler", nonEmpty)
    .option("--tenant <tenant>", "only this tenant", nonEmpty)
    .option("--prefix <text>", "only names that begin with this")
    .action(async (options, command) => {
      const session = await openSession(command);
      const { group, handler, tenant, prefix: namePrefix } = options;
      await printList(session, options, {
        noun: "jobs",
        async fetch(page) {
          const response = await session.client.listJobs({ ...page, group, handler, tenant, namePrefix });
          return [response.jobs, response.nextPageToken];
        },
        columns: {
          JOB: ({ job }) => showKey(job?.key),
          HANDLER: ({ job }) => job?.handler ?? "",
          TENANT: ({ job }) => job?.tenant || undefined,
          STATE: ({ job, triggers }) =>
            job?.paused
              ? "paused"
              : [...new Set(triggers.map(({ state }) => showWord(TriggerState, state)))].join(", "),
          "NEXT FIRE": ({ triggers }) => {
            const times = triggers.flatMap(({ nextFireTime }) => nextFireTime ?? []);
            return showTime(times.sort((a, b) => Number(a.seconds - b.seconds))[0], session.zone);
          },
          SCHEDULE: ({ triggers }) =>
            triggers.length > 1 ? count(triggers.length, "trigger") : clip(triggers[0]?.summary ?? ""),
        },
      });
    });
}

function addSchedule(jobs: Command): void {
  const command = clientCommand(jobs, "schedule")
    .aliases(["add", "create"])
    .description("store a job with a trigger")
    .argument("<job>", KEY_FORM, key)
    .optionsGroup("Job:")
    .requiredOption("--handler <handler>", "the name under which workers take its runs")
    .option("--tenant <tenant>", "the customer that it works for; a handler's tenants take turns", nonEmpty)
    .option("-d, --data <key=value>", "an entry of its data; repeat for more", entries)
    .option("--payload <file>", "bytes to deliver with each run; - is standard input")
    .option("--description <text>", "a note for people")
    .option("--durable", "keep it when it has no trigger; then it needs no schedule")
    .option("--replace", "overwrite a different definition, with all its triggers")
    .option("--skip-past", "leave out occurrences that are already past")
    .addOption(runForgottenOption())
    .optionsGroup("Delivery:")
    .option("--timeout <duration>", "how long an attempt may be silent (default: 15m)", duration)
    .option(
      "--max-attempts <count>",
      "how many attempts may fail (default: 38, about a day; fewer once a repeating trigger is due again)",
      wholeNumber(1),
    )
    .option("--backoff <duration>", "the wait before the first retry (default: 1s)", duration)
    .option("--backoff-multiplier <number>", "how each wait grows (default: 2)", decimal)
    .option("--max-backoff <duration>", "the longest wait (default: 1h)", duration)
    .option("--deliver-within <duration>", "expire a run that has not started by then", duration)
    .option("--at-most-once", "never deliver a run twice")
    .option("--overlap <policy>", `${choices(OverlapPolicy)} (default: allow)`, oneOf(OverlapPolicy))
    .optionsGroup("Incidents:")
    .option("--grace <duration>", "how long a run may wait, keep failing or be skipped (default: 15m)", duration)
    .option("--failures-in-a-row <count>", "how many runs in a row must end badly (default: 1)", wholeNumber(1))
    .option("--last-success-metric", "give it a series of its own, with the time of its last success")
    .addHelpText(
      "after",
      examples(
        "detent jobs schedule task-42/deadline --handler remind --in 10m --data task=42",
        'detent jobs schedule launch --handler announce --at "2027-03-01 09:00" --zone Asia/Seoul',
        'detent jobs schedule reports/daily --handler report --cron "0 9 * * MON-FRI" --zone Europe/Paris',
        "detent jobs schedule sync --handler sync --every 15m --between 09:00-17:30 --days mon-fri --overlap skip",
        "detent jobs schedule acme/standup --tenant acme --handler remind --rrule-file standup.ics",
      ),
    );

  withGuards(withSchedule(command)).action(async (key, options, command) => {
    const { client, namespace, zone, reply } = await openSession(command);
    const { handler, tenant, data, description, durable, timeout, deliverWithin, atMostOnce, overlap } = options;
    const { maxAttempts, backoff: initialBackoff, backoffMultiplier: multiplier, maxBackoff } = options;
    const triggers = durable && !hasSchedule(options) ? [] : [await triggerOf(options, zone)];
    const payload = options.payload === undefined ? undefined : await readBytes(options.payload);
    const retry = { maxAttempts, initialBackoff, multiplier, maxBackoff };
    const delivery = { retry, timeout, deliverWithin, atMostOnce, overlap };
    const { grace, failuresInARow, lastSuccessMetric } = options;
    const incidents = { grace, failuresInARow, lastSuccessMetric };
    const response = await client.scheduleJob({
      namespace,
      job: { key, handler, tenant, data, payload, description, durable, ...delivery, incidents },
      triggers,
      replace: options.replace,
      skipPast: options.skipPast,
      runForgotten: options.runForgotten,
      ...guardsOf(options),
    });
    reply(response, () => [
      ...showEdit(`Job ${showKey(key)}`, response),
      ...response.triggers.flatMap((trigger) => showSubmitted(trigger, zone)),
    ]);
  });
}

function printJob({ job, triggers }: GetJobResponse, zone: Zone): undefined {
  if (!job) return;
  printFields({
    Job: showKey(job.key),
    Handler: job.handler,
    Tenant: job.tenant,
    Description: job.description,
    Data: showData(job.data),
    Payload: job.payload.length > 0 ? count(job.payload.length, "byte") : "",
    Durable: job.durable ? "yes" : "",
    Delivery: job.atMostOnce ? "at most once" : "at least once",
    "Max attempts": String(job.retry?.maxAttempts || ""),
    Timeout: showDuration(job.timeout),
    "Deliver within": showDuration(job.deliverWithin),
    Overlap: showWord(OverlapPolicy, job.overlap),
    Grace: showDuration(job.incidents?.grace),
    "Failures in a row": String(job.incidents?.failuresInARow || ""),
    "Last-success metric": job.incidents?.lastSuccessMetric ? "yes" : "",
    "Managed by": job.managedBy,
    Paused: showStamp(job.paused, zone),
    Edited: showStamp(job.edited, zone),
    Version: job.version?.toString(),
    Etag: job.etag,
  });
  for (const trigger of triggers) {
    print("");
    printFields({
      Trigger: showKey(trigger.key),
      Description: trigger.description,
      Schedule: trigger.summary,
      Rule: trigger.schedule.case === "recurrence" ? trigger.schedule.value.rule.split("\n") : "",
      Calendar: trigger.calendar,
      State: showWord(TriggerState, trigger.state),
      Error: trigger.error,
      Paused: showStamp(trigger.paused, zone),
      "Next fire": showMoment(trigger.nextFireTime, zone),
      "Previous fire": showMoment(trigger.previousFireTime, zone),
      Fired: count(trigger.timesTriggered, "time"),
      Data: showData(trigger.data),
    });
  }
}
