import { type Command, Option } from "@commander-js/extra-typings";
import type { HandlerLimits } from "../../../gen/detent/v1/edits_pb.ts";
import { clientCommand } from "../connection.ts";
import { UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { rate, rateLimitsOf } from "../input/rate.ts";
import { nonEmpty, wholeNumber } from "../input/values.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { showDistance, showDuration, showStamp } from "../show.ts";
import { addPauseCommands } from "./pause.ts";

const LIMIT_OPTIONS = ["concurrency", "rate", "tenantConcurrency", "tenantRate"];

function showLimits(limits: Partial<HandlerLimits> = {}): string {
  const period = showDuration(limits.ratePeriod) || "1s";
  const pair = (concurrency?: number, rate?: number) =>
    [concurrency && `${concurrency} at once`, rate && `${rate} every ${period}`].filter(Boolean).join(", ");
  const perTenant = pair(limits.maxConcurrencyPerTenant, limits.ratePerTenant);
  return [pair(limits.maxConcurrency, limits.rate), perTenant && `${perTenant} for each tenant`]
    .filter(Boolean)
    .join("; ");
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
        "detent handlers limit send-mail --concurrency 50 --tenant-concurrency 3 --tenant-rate 10/m",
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
    .option("--tenant-concurrency <count>", "how many runs of any one tenant may execute at once", wholeNumber(1))
    .option("--tenant-rate <count/period>", "how many attempts of any one tenant may start", rate)
    .addOption(new Option("--none", "lift every limit").conflicts(LIMIT_OPTIONS))
    .action(async (handler, options, command) => {
      const { concurrency: maxConcurrency, tenantConcurrency: maxConcurrencyPerTenant, none } = options;
      if (!none && !LIMIT_OPTIONS.some((name) => name in options)) {
        throw new UsageError("give --concurrency, --rate, --tenant-concurrency, --tenant-rate or --none");
      }
      const { client, namespace, reply } = await openSession(command);
      const rates = rateLimitsOf(options.rate, options.tenantRate);
      const limits = none ? undefined : { maxConcurrency, maxConcurrencyPerTenant, ...rates };
      reply(await client.setHandlerLimits({ namespace, handler, limits }), () => [
        `Handler ${handler} ${none ? "has no limits" : `is limited to ${showLimits(limits)}`}.`,
      ]);
    });

  addPauseCommands(handlers, "handler", (text) => ({
    subject: `Handler ${text}`,
    target: { case: "handler", value: nonEmpty(text) },
  }));
}
