import { once } from "node:events";
import { type JsonObject, toJson } from "@bufbuild/protobuf";
import { HandlerLimitsSchema } from "../../../gen/detent/v1/edits_pb.ts";
import { CalendarSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { isNoticeJob } from "../../domain/incidents/notices.ts";
import type { Connection, SchedulerClient } from "../connection.ts";
import { count, warn } from "../output.ts";
import { escapeFragile, jobJsonOf, toFileForm, toFileJob, yamlOf } from "./canonical-form.ts";
import { DOCUMENT } from "./file-schema.ts";
import { calendarsOf, handlersOf, jobsOf, namespacesOf, pausedGroupsOf } from "./server.ts";

/** An export is split into documents of this many jobs, which bounds the memory of both its writer and its reader. */
const JOBS_PER_DOCUMENT = 1000;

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
  let settings = toFileForm(DOCUMENT, { paused, ...(await settingsOf(client, namespace)) });
  let jobs: JsonObject[] = [];
  for await (const stored of jobsOf(client, namespace, true)) {
    if (isNoticeJob(stored.job?.key)) continue;
    const job = jobJsonOf(stored, withProgress);
    // Any other job has fired for the last time, and is only waiting for that run to end.
    if (job.durable || job.triggers?.length) jobs.push(toFileJob(job));
    if (jobs.length === JOBS_PER_DOCUMENT) {
      yield { namespace, ...settings, jobs };
      [settings, jobs] = [{}, []];
    }
  }
  if (jobs.length > 0) yield { namespace, ...settings, jobs };
  else if (Object.keys(settings).length > 0) yield { namespace, ...settings };
}

async function settingsOf(client: SchedulerClient, namespace: string): Promise<JsonObject> {
  const [calendars, groups, handlers, { handler }] = await Promise.all([
    calendarsOf(client, namespace),
    pausedGroupsOf(client, namespace),
    handlersOf(client, namespace),
    client.getNotifications({ namespace }),
  ]);
  const runs = handlers.reduce((sum, { backlog, executing }) => sum + backlog + executing, 0n);
  if (runs > 0n)
    warn(`An export holds no runs: ${count(runs, "run")} in namespace ${namespace} must end on this server.`);
  return {
    notifications: { handler },
    calendars: [...calendars.values()].map((calendar) => toJson(CalendarSchema, calendar)),
    groups: groups.map((name) => ({ name, paused: true })),
    handlers: handlers
      .filter(({ paused, limits }) => paused || limits?.maxConcurrency || limits?.rate)
      .map(({ name, paused, limits }) => ({
        name,
        paused: paused !== undefined,
        limits: limits ? toJson(HandlerLimitsSchema, limits) : {},
      })),
  };
}
