import type { Command } from "@commander-js/extra-typings";
import type { GetStatsResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { clientCommand } from "../connection.ts";
import { examples } from "../help.ts";
import { duration, type Zone, zoneOption } from "../input/time.ts";
import { printFields } from "../output.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { clip, showDistance, showDuration, showTime } from "../show.ts";

export function addClusterCommands(program: Command): void {
  const watchers = program.command("watchers").description("list the workers that are connected");
  listCommand(watchers, "list watchers").action(async (options, command) => {
    const session = await openSession(command);
    await printList(session, options, {
      noun: "watchers",
      async fetch(page) {
        const response = await session.client.listWatchers(page);
        return [response.watchers, response.nextPageToken];
      },
      columns: {
        WATCHER: (watcher) => watcher.watcherId,
        WORKER: (watcher) => watcher.worker,
        NODE: (watcher) => watcher.node,
        BUSY: (watcher) => `${watcher.executing}/${watcher.capacity}`,
        CONNECTED: (watcher) => showTime(watcher.connectTime, session.zone),
        HANDLERS: (watcher) => clip(watcher.handlers.join(", ")),
      },
    });
  });

  const nodes = program.command("nodes").description("list the server processes");
  listCommand(nodes, "list nodes").action(async (options, command) => {
    const session = await openSession(command);
    await printList(session, options, {
      noun: "nodes",
      fetch: async ({ namespace }) => [
        (await session.client.listNodes({ namespace })).nodes.slice(0, options.limit),
        "",
      ],
      columns: {
        NODE: (node) => node.name,
        VERSION: (node) => node.version,
        STATE: (node) => (node.live ? "live" : "silent"),
        STARTED: (node) => showTime(node.startTime, session.zone),
        "CHECKED IN": (node) => showDistance(node.checkInTime),
        "CLOCK OFFSET": (node) => showDuration(node.clockOffset),
      },
    });
  });

  clientCommand(program, "stats")
    .description("count recent and coming fires")
    .option("--window <duration>", "how far to look back and ahead (default: 1h)", duration)
    .addOption(zoneOption())
    .addHelpText("after", examples("detent stats --window 24h"))
    .action(async ({ window }, command) => {
      const { client, namespace, zone, reply } = await openSession(command);
      const response = await client.getStats({ namespace, window });
      reply(response, () => printStats(response, zone));
    });
}

function printStats({ past, coming }: GetStatsResponse, zone: Zone): undefined {
  const sum = (counts: bigint[]) => counts.reduce((total, each) => total + each, 0n).toLocaleString("en-US");
  const latenesses = past.flatMap(({ maxLateness }) => maxLateness ?? []);
  printFields({
    Since: showTime(past[0]?.startTime, zone),
    Fired: sum(past.map(({ fired }) => fired)),
    Succeeded: sum(past.map(({ succeeded }) => succeeded)),
    Failed: sum(past.map(({ failed }) => failed)),
    Skipped: sum(past.map(({ skipped }) => skipped)),
    "Worst lateness": showDuration(latenesses.sort((a, b) => Number(b.seconds - a.seconds) || b.nanos - a.nanos)[0]),
    "Triggers coming due": `${coming.some(({ capped }) => capped) ? "at least " : ""}${sum(coming.map(({ triggers }) => triggers))}`,
  });
}
