import type { Command } from "@commander-js/extra-typings";
import { clientCommand } from "../connection.ts";
import { examples } from "../help.ts";
import { nonEmpty } from "../input/values.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { showDeleted, showStamp } from "../show.ts";
import { confirmDeleteAll } from "./delete-all.ts";
import { addPauseCommands } from "./pause.ts";

export function addTenantCommands(program: Command): void {
  const tenants = program
    .command("tenants")
    .alias("tenant")
    .description("list, pause and delete the customers that jobs work for")
    .addHelpText(
      "after",
      examples(
        "detent tenants pause acme",
        "detent runs list --tenant acme",
        "detent handlers limit send-mail --tenant-concurrency 3",
        "detent tenants delete acme --yes",
      ),
    );

  listCommand(tenants, "list the tenants that have a job or are paused")
    .option("--paused", "only those that are paused")
    .option("--prefix <text>", "only names that begin with this")
    .action(async (options, command) => {
      const session = await openSession(command);
      const { paused: pausedOnly, prefix: namePrefix } = options;
      await printList(session, options, {
        noun: "tenants",
        async fetch(page) {
          const response = await session.client.listTenants({ ...page, pausedOnly, namePrefix });
          return [response.tenants, response.nextPageToken];
        },
        columns: { TENANT: (tenant) => tenant.name, PAUSED: (tenant) => showStamp(tenant.paused, session.zone) },
      });
    });

  addPauseCommands(tenants, "tenant", (text) => ({
    subject: `Tenant ${text}`,
    target: { case: "tenant", value: nonEmpty(text) },
  }));

  clientCommand(tenants, "delete")
    .alias("rm")
    .description("delete every job of a tenant, in all groups, ended ones included")
    .argument("<tenant>", "the tenant", nonEmpty)
    .option("-y, --yes", "do not ask")
    .action(async (tenant, options, command) => {
      const session = await openSession(command);
      const { client, namespace, reply } = session;
      await confirmDeleteAll(session, "tenant", tenant, options);
      const response = await client.deleteTenant({ namespace, tenant });
      reply(response, () => showDeleted(response));
    });
}
