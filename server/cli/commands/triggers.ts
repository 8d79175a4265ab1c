import type { Command } from "@commander-js/extra-typings";
import { TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import { clientCommand } from "../connection.ts";
import { examples } from "../help.ts";
import { guardsOf, withGuards } from "../input/edit.ts";
import { timeOption, zoneOption } from "../input/time.ts";
import { triggerOf, withSchedule } from "../input/trigger.ts";
import { choices, entries, KEY_FORM, key, nonEmpty, oneOf } from "../input/values.ts";
import { count } from "../output.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { clip, showEdit, showKey, showTime, showWord } from "../show.ts";
import { runForgottenOption, showForgottenCount, showSubmitted } from "./forgotten.ts";
import { addPauseCommands } from "./pause.ts";

const TRIGGER_KEY = "GROUP/NAME; a job's only trigger has the job's key";

/** A command whose options define a whole trigger. */
function definingCommand(triggers: Command, name: string) {
  const command = clientCommand(triggers, name)
    .option("--key <trigger>", "the new trigger's key", key)
    .option("-d, --data <key=value>", "lay an entry over the job's data; repeat for more", entries)
    .option("--description <text>", "a note for people")
    .addOption(runForgottenOption());
  return withGuards(withSchedule(command));
}

export function addTriggerCommands(program: Command): void {
  const triggers = program
    .command("triggers")
    .alias("trigger")
    .description("list, add, reschedule, pause and backfill triggers")
    .addHelpText(
      "after",
      examples(
        "detent triggers list --before 1h",
        'detent triggers reschedule task-42/deadline --at "tomorrow 9am" --zone Asia/Seoul',
        'detent triggers add reports/daily --key reports/month-end --cron "0 0 18 L * ?"',
        'detent triggers backfill reports/daily --from "3d ago"',
      ),
    );
  addList(triggers);

  definingCommand(triggers, "add")
    .description("give a job one more trigger")
    .argument("<job>", KEY_FORM, key)
    .action(async (jobKey, options, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const { key, data, description, runForgotten } = options;
      const trigger = { ...(await triggerOf(options, zone)), key, data, description };
      const response = await client.addTrigger({ namespace, jobKey, trigger, runForgotten, ...guardsOf(options) });
      reply(response, () => [
        ...showEdit(`Trigger ${showKey(key ?? jobKey)}`, response),
        ...showSubmitted(response.trigger, zone),
      ]);
    });

  definingCommand(triggers, "reschedule")
    .description("replace a trigger, its data and policies too, and cancel the waiting runs whose times it drops")
    .argument("<trigger>", TRIGGER_KEY, key)
    .action(async (triggerKey, options, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const { key, data, description, runForgotten } = options;
      const trigger = { ...(await triggerOf(options, zone)), key, data, description };
      const response = await client.rescheduleJob({
        namespace,
        triggerKey,
        trigger,
        runForgotten,
        ...guardsOf(options),
      });
      reply(response, () => [
        ...showEdit(`Trigger ${showKey(triggerKey)}`, response, "rescheduled"),
        ...showSubmitted(response.trigger, zone),
      ]);
    });

  addPauseCommands(triggers, "trigger", (text) => ({
    subject: `Trigger ${showKey(key(text))}`,
    target: { case: "trigger", value: key(text) },
  }));

  clientCommand(triggers, "backfill")
    .description("run the occurrences in a past range that have had no run")
    .argument("<trigger>", TRIGGER_KEY, key)
    .requiredOption("--from <time>", "the start of the range")
    .option("--to <time>", "its end", "now")
    .addOption(runForgottenOption())
    .addOption(zoneOption())
    .action(async (triggerKey, { from, to, runForgotten }, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const response = await client.backfillTrigger({
        namespace,
        triggerKey,
        startTime: timeOption("--from", from, zone, "back"),
        endTime: timeOption("--to", to, zone, "back"),
        runForgotten,
      });
      reply(response, () => [
        `Created ${count(response.runIds.length, "run")}.`,
        ...showForgottenCount(response.forgottenCount),
      ]);
    });

  clientCommand(triggers, "reset")
    .description("return a trigger from the error state")
    .argument("<trigger>", TRIGGER_KEY, key)
    .action(async (triggerKey, _, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const response = await client.resetTrigger({ namespace, triggerKey });
      reply(response, () => showSubmitted(response.trigger, zone));
    });

  withGuards(clientCommand(triggers, "delete"))
    .aliases(["rm", "unschedule"])
    .description("delete a trigger; a job that is not durable ends with its last one")
    .argument("<trigger>", TRIGGER_KEY, key)
    .action(async (triggerKey, options, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.unscheduleJob({ namespace, triggerKey, ...guardsOf(options) });
      reply(response, () => showEdit(`Trigger ${showKey(triggerKey)}`, response));
    });
}

function addList(triggers: Command): void {
  listCommand(triggers, "list triggers, soonest first")
    .option("--group <group>", "only jobs in this group", nonEmpty)
    .option("--handler <handler>", "only this handler", nonEmpty)
    .option("--tenant <tenant>", "only this tenant", nonEmpty)
    .option("--state <state>", choices(TriggerState), oneOf(TriggerState))
    .option("--after <time>", "only those that next fire at or after this time")
    .option("--before <time>", "only those that next fire before this time")
    .action(async (options, command) => {
      const session = await openSession(command);
      const { client, zone } = session;
      const { group, handler, tenant, state } = options;
      const nextFireAfter = timeOption("--after", options.after, zone, "ahead");
      const nextFireBefore = timeOption("--before", options.before, zone, "ahead");
      await printList(session, options, {
        noun: "triggers",
        async fetch(page) {
          const response = await client.listTriggers({
            ...page,
            group,
            handler,
            tenant,
            state,
            nextFireAfter,
            nextFireBefore,
          });
          return [response.triggers, response.nextPageToken];
        },
        columns: {
          TRIGGER: (trigger) => showKey(trigger.key),
          JOB: (trigger) => showKey(trigger.jobKey),
          STATE: (trigger) => showWord(TriggerState, trigger.state),
          "NEXT FIRE": (trigger) => showTime(trigger.nextFireTime, zone),
          SCHEDULE: (trigger) => clip(trigger.error || trigger.summary),
        },
      });
    });
}
