import { once } from "node:events";
import { type JsonObject, toJson } from "@bufbuild/protobuf";
import { HandlerLimitsSchema } from "../../../gen/detent/v1/edits_pb.ts";
import { CalendarSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { isNoticeJob } from "../../domain/incidents/notices.ts";
import type { Connection, SchedulerClient } from "../connection.ts";
import { count, warn } from "../output.ts";
import { escapeFragile, jobJsonOf, toFileForm, toFileJob, yamlOf } from "./canonical-form.ts";
import { CALENDAR, DOCUMENT, HANDLER } from "./file-schema.ts";
import { calendarsOf, handlersOf, jobsOf, namespacesOf, pausedNamesOf } from "./server.ts";

/** An export is split into documents of this many list items, which bounds the memory of both its writer and its reader. */
const ITEMS_PER_DOCUMENT = 1000;

type Item = [list: "calendars" | "groups" | "tenants" | "handlers" | "jobs", value: JsonObject];

export interface ExportOptions {
  /** When absent, every namespace that the caller may read. */
  namespace?: string;
  progress?: boolean;
}

export async function exportSchedules({ client, json, namespace }: Connection, options: ExportOptions): Promise<void> {
  async function* documents() {
    let isEmpty = true;
    for (const { name, paused } of await namespacesOf(client)) {
      if (options.namespace !== undefined && name !== options.namespace) continue;
      for await (const document of documentsOf(client, name, paused !== undefined, options.progress)) {
        isEmpty = false;
        yield document;
      }
    }
    if (isEmpty) yield { namespace };
  }
  await printDocuments(documents(), json);
}

/** As a stream of YAML documents, or a JSON list. */
export async function printDocuments(documents: AsyncIterable<object> | object[], json: boolean): Promise<void> {
  let separator = json ? "[\n" : "";
  for await (const document of documents) {
    const text = json ? escapeFragile(JSON.stringify(document, null, 2)) : yamlOf(document);
    if (!process.stdout.write(separator + text)) await once(process.stdout, "drain");
    separator = json ? ",\n" : "---\n";
  }
  if (json) process.stdout.write("\n]\n");
}

async function* documentsOf(client: SchedulerClient, namespace: string, paused: boolean, withProgress?: boolean) {
  const { handler } = await client.getNotifications({ namespace });
  let content = toFileForm(DOCUMENT, { paused, notifications: { handler } });
  let size = 0;
  for await (const [list, value] of itemsOf(client, namespace, withProgress)) {
    content[list] ??= [];
    (content[list] as JsonObject[]).push(value);
    if (++size < ITEMS_PER_DOCUMENT) continue;
    yield { namespace, ...content };
    [content, size] = [{}, 0];
  }
  if (Object.keys(content).length > 0) yield { namespace, ...content };
}

/** What the lists of a namespace's documents hold, as files have it. */
async function* itemsOf(client: SchedulerClient, namespace: string, withProgress?: boolean): AsyncGenerator<Item> {
  for await (const calendar of calendarsOf(client, namespace)) {
    yield ["calendars", toFileForm(CALENDAR, toJson(CalendarSchema, calendar))];
  }
  for (const list of ["groups", "tenants"] as const) {
    for await (const name of pausedNamesOf(client, namespace, list)) yield [list, { name, paused: true }];
  }

  const handlers = await handlersOf(client, namespace);
  const runs = handlers.reduce((sum, { backlog, executing }) => sum + backlog + executing, 0n);
  if (runs > 0n)
    warn(`An export holds no runs: ${count(runs, "run")} in namespace ${namespace} must end on this server.`);
  for (const { name, paused, limits } of handlers) {
    const json = { name, paused: paused !== undefined, limits: limits ? toJson(HandlerLimitsSchema, limits) : {} };
    const handler = toFileForm(HANDLER, json);
    if (handler.paused || handler.limits) yield ["handlers", handler];
  }

  for await (const stored of jobsOf(client, namespace, true)) {
    if (isNoticeJob(stored.job?.key)) continue;
    const job = jobJsonOf(stored, withProgress);
    // Any other job has fired for the last time, and is only waiting for that run to end.
    if (job.durable || job.triggers?.length) yield ["jobs", toFileJob(job)];
  }
}
