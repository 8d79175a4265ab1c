import type { Command, CommandUnknownOpts } from "@commander-js/extra-typings";
import { clientCommand, connectionSettings } from "../connection.ts";
import { examples } from "../help.ts";
import { nonEmpty } from "../input/values.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { showEdit, showStamp } from "../show.ts";
import { type Pausable, pause, resume } from "./pause.ts";

/** The argument, if there is one, takes the place of --namespace. */
function namespaceOf(command: CommandUnknownOpts, name: string | undefined): Pausable {
  if (name) command.setOptionValueWithSource("namespace", name, "cli");
  return {
    subject: `Namespace ${connectionSettings(command).namespace}`,
    target: { case: "wholeNamespace", value: true },
  };
}

export function addNamespaceCommands(program: Command): void {
  const namespaces = program
    .command("namespaces")
    .alias("namespace")
    .description("list namespaces, or pause all of one")
    .addHelpText("after", examples("detent namespaces pause billing", "detent namespaces resume billing --everything"));

  listCommand(namespaces, "list the namespaces that you may read").action(async (options, command) => {
    const session = await openSession(command);
    await printList(session, options, {
      noun: "namespaces",
      async fetch({ pageSize, pageToken }) {
        const response = await session.client.listNamespaces({ pageSize, pageToken });
        return [response.namespaces, response.nextPageToken];
      },
      columns: { NAMESPACE: ({ name }) => name, PAUSED: ({ paused }) => showStamp(paused, session.zone) },
    });
  });

  clientCommand(namespaces, "pause")
    .description("let no run in a namespace start")
    .argument("[namespace]", "the namespace (default: that of --namespace)", nonEmpty)
    .action((name, _, command) => pause(command, namespaceOf(command, name)));

  clientCommand(namespaces, "resume")
    .description("lift a namespace's pause")
    .argument("[namespace]", "the namespace (default: that of --namespace)", nonEmpty)
    .option("--everything", "lift the pauses of its triggers, jobs, groups and handlers too")
    .action(async (name, { everything }, command) => {
      const pausable = namespaceOf(command, name);
      if (!everything) return resume(command, pausable);
      const { client, namespace, reply } = await openSession(command);
      const response = await client.resume({ namespace, all: true });
      reply(response, () => showEdit(pausable.subject, response, "resumed, with everything in it"));
    });
}
