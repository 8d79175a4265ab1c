import { type Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import type { HandlerLimits } from "../../../gen/detent/v1/edits_pb.ts";
import { clientCommand } from "../connection.ts";
import { UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { duration } from "../input/time.ts";
import { nonEmpty, wholeNumber } from "../input/values.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { showDistance, showDuration, showStamp } from "../show.ts";
import { addPauseCommands } from "./pause.ts";

/** Reads "100/m", "5/10s", or "20" for each second. */
function rate(text: string) {
  const [amount = "", period = "s", ...rest] = text.split("/");
  if (rest.length > 0) throw new InvalidArgumentError("Give a count and a period, such as 100/m or 5/10s.");
  return { rate: wholeNumber(1)(amount), ratePeriod: duration(period.trim().replace(/^(?=[a-z])/i, "1")) };
}

function showLimits({ maxConcurrency, rate, ratePeriod }: Partial<HandlerLimits> = {}): string {
  const limits = [
    maxConcurrency && `${maxConcurrency} at once`,
    rate && `${rate} every ${showDuration(ratePeriod) || "1s"}`,
  ];
  return limits.filter(Boolean).join(", ");
}

export function addHandlerCommands(program: Command): void {
  const handlers = program
    .command("handlers")
    .alias("handler")
    .description("see each handler's watchers and backlog; limit or pause one")
    .addHelpText(
      "after",
      examples(
        "detent handlers limit send-mail --concurrency 10 --rate 100/m",
        "detent handlers limit send-mail --none",
      ),
    );

  listCommand(handlers, "list handlers").action(async (options, command) => {
    const session = await openSession(command);
    await printList(session, options, {
      noun: "handlers",
      async fetch(page) {
        const response = await session.client.listHandlers(page);
        return [response.handlers, response.nextPageToken];
      },
      columns: {
        HANDLER: (handler) => handler.name,
        WATCHERS: (handler) => handler.watchers,
        CAPACITY: (handler) => handler.capacity,
        EXECUTING: (handler) => handler.executing,
        BACKLOG: ({ backlog, backlogIsCapped }) => (backlogIsCapped ? `at least ${backlog}` : backlog),
        OLDEST: (handler) => showDistance(handler.oldestReadyTime),
        LIMITS: (handler) => showLimits(handler.limits),
        PAUSED: (handler) => showStamp(handler.paused, session.zone),
      },
    });
  });

  clientCommand(handlers, "limit")
    .description("set a handler's limits across all workers; one that is not given is lifted")
    .argument("<handler>", "the handler", nonEmpty)
    .option("--concurrency <count>", "how many of its runs may execute at once", wholeNumber(1))
    .option("--rate <count/period>", "how many attempts may start, such as 100/m", rate)
    .addOption(new Option("--none", "lift both limits").conflicts(["concurrency", "rate"]))
    .action(async (handler, { concurrency, rate, none }, command) => {
      if (!concurrency && !rate && !none) throw new UsageError("give --concurrency, --rate or --none");
      const { client, namespace, reply } = await openSession(command);
      const limits = none ? undefined : { maxConcurrency: concurrency, ...rate };
      reply(await client.setHandlerLimits({ namespace, handler, limits }), () => [
        `Handler ${handler} ${none ? "has no limits" : `is limited to ${showLimits(limits)}`}.`,
      ]);
    });

  addPauseCommands(handlers, "handler", (text) => ({
    subject: `Handler ${text}`,
    target: { case: "handler", value: nonEmpty(text) },
  }));
}
