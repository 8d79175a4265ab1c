import { fromJson } from "@bufbuild/protobuf";
import type { Command } from "@commander-js/extra-typings";
import { type ScheduleJobRequest, ScheduleJobRequestSchema } from "../../../gen/detent/v1/edits_pb.ts";
import { confirm } from "../confirm.ts";
import { clientCommand } from "../connection.ts";
import { messageOf, UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { readText } from "../input/file.ts";
import { nonEmpty } from "../input/values.ts";
import { count } from "../output.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { showDeleted, showEdit, showNextFire, showStamp } from "../show.ts";
import { confirmDeleteAll } from "./delete-all.ts";
import { addPauseCommands } from "./pause.ts";

export function addGroupCommands(program: Command): void {
  const groups = program
    .command("groups")
    .alias("group")
    .description("list, pause, replace and delete groups of jobs")
    .addHelpText(
      "after",
      examples(
        "detent groups pause reports",
        "detent groups delete task-42 --yes",
        "detent groups replace task-42 jobs.json",
      ),
    );

  listCommand(groups, "list groups")
    .option("--paused", "only those that are paused")
    .action(async (options, command) => {
      const session = await openSession(command);
      await printList(session, options, {
        noun: "groups",
        async fetch(page) {
          const response = await session.client.listGroups({ ...page, pausedOnly: options.paused });
          return [response.groups, response.nextPageToken];
        },
        columns: { GROUP: (group) => group.name, PAUSED: (group) => showStamp(group.paused, session.zone) },
      });
    });

  addPauseCommands(groups, "group", (text) => ({
    subject: `Group ${text}`,
    target: { case: "group", value: nonEmpty(text) },
  }));

  clientCommand(groups, "replace")
    .description("make a group hold exactly the given jobs, atomically")
    .argument("<group>", "the group", nonEmpty)
    .argument("<file>", "a JSON array of ScheduleJob requests; - is standard input")
    .option("--skip-past", "leave out occurrences that are already past")
    .option("-y, --yes", "do not ask")
    .action(async (group, file, options, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const jobs = await readRequests(file);
      const question = `Leave group ${group} of namespace ${namespace} with only ${count(jobs.length, "job")} from the file?`;
      await confirm(question, options);
      const response = await client.replaceGroup({ namespace, group, jobs, skipPast: options.skipPast });
      const verb = `replaced: ${count(jobs.length, "job")} stored and ${response.deletedCount} deleted`;
      const idle = response.jobs.flatMap(({ triggers }) => triggers).filter(({ noFireReason }) => noFireReason);
      reply(response, () => [
        ...showEdit(`Group ${group}`, response, verb),
        ...idle.map((each) => showNextFire(each, zone)),
      ]);
    });

  clientCommand(groups, "delete")
    .alias("rm")
    .description("delete every job in a group, ended ones included")
    .argument("<group>", "the group", nonEmpty)
    .option("-y, --yes", "do not ask")
    .action(async (group, options, command) => {
      const session = await openSession(command);
      const { client, namespace, reply } = session;
      await confirmDeleteAll(session, "group", group, options);
      const response = await client.deleteGroup({ namespace, group });
      reply(response, () => showDeleted(response));
    });
}

async function readRequests(file: string): Promise<ScheduleJobRequest[]> {
  const text = await readText(file);
  try {
    const requests = JSON.parse(text);
    if (!Array.isArray(requests)) throw new Error("it must hold a JSON array");
    return requests.map((request) => fromJson(ScheduleJobRequestSchema, request));
  } catch (error) {
    throw new UsageError(`${file}: ${messageOf(error)}`);
  }
}
