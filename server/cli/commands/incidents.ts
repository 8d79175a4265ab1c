import type { Command } from "@commander-js/extra-typings";
import { EditOutcome } from "../../../gen/detent/v1/edits_pb.ts";
import { IncidentKind } from "../../../gen/detent/v1/incident_pb.ts";
import { clientCommand } from "../connection.ts";
import { examples } from "../help.ts";
import { KEY_FORM, key, nonEmpty } from "../input/values.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { clip, showTime, showWord } from "../show.ts";

const SUMMARY_LENGTH = 160;

export function addIncidentCommands(program: Command): void {
  const incidents = program
    .command("incidents")
    .alias("incident")
    .description("list the jobs that need a person; close an incident")
    .addHelpText("after", examples("detent incidents", "detent incidents list --closed --job ops/backup"));

  listCommand(incidents, "list the open incidents, newest first")
    .option("--job <job>", `only those that this job is part of; ${KEY_FORM}`, key)
    .option("--handler <handler>", "only those of this handler")
    .option("--closed", "also list those that have closed")
    .action(async (options, command) => {
      const session = await openSession(command);
      const { job: jobKey, handler, closed: includeClosed } = options;
      await printList(session, options, {
        noun: includeClosed ? "incidents" : "open incidents",
        async fetch(page) {
          const response = await session.client.listIncidents({ ...page, jobKey, handler, includeClosed });
          return [response.incidents, response.nextPageToken];
        },
        columns: {
          ID: (incident) => incident.id,
          KIND: (incident) => showWord(IncidentKind, incident.kind),
          OPENED: (incident) => showTime(incident.openTime, session.zone),
          STATE: ({ closeTime, settleTime, resolution }) =>
            closeTime
              ? `closed at ${showTime(closeTime, session.zone)}: ${resolution}`
              : settleTime
                ? "settling"
                : "open",
          SUMMARY: (incident) => clip(incident.summary, SUMMARY_LENGTH),
        },
      });
    });

  clientCommand(incidents, "close")
    .description("close an incident by hand; only new trouble opens another")
    .argument("<id>", "as the list shows it", nonEmpty)
    .action(async (id, _, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.closeIncident({ namespace, id });
      reply(response, () => [
        response.outcome === EditOutcome.UPDATED
          ? `Incident ${id} was closed.`
          : `Incident ${id} had already closed: ${response.incident?.resolution}.`,
      ]);
    });

  addNotificationCommands(program);
}

const showSetting = (handler: string): string[] => [
  handler ? `Notices go to the handler ${handler}.` : "Notices are off.",
];

function addNotificationCommands(program: Command): void {
  const notifications = program
    .command("notifications")
    .description("name the handler that is told when an incident opens or closes")
    .addHelpText("after", examples("detent notifications set notify", "detent work notify -- ./post-to-chat.sh"));

  clientCommand(notifications, "get", { isDefault: true })
    .alias("show")
    .description("show where notices go")
    .action(async (_, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.getNotifications({ namespace });
      reply(response, () => showSetting(response.handler));
    });

  clientCommand(notifications, "set")
    .description("send notices to a handler")
    .argument("<handler>", "the handler", nonEmpty)
    .action(async (handler, _, command) => {
      const { client, namespace, reply } = await openSession(command);
      reply(await client.setNotifications({ namespace, handler }), () => showSetting(handler));
    });

  clientCommand(notifications, "off")
    .description("send no notices, and cancel those that wait")
    .action(async (_, command) => {
      const { client, namespace, reply } = await openSession(command);
      reply(await client.setNotifications({ namespace }), () => showSetting(""));
    });
}
