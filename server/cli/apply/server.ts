// Calls that apply, export and the importers share.

import { isDeepStrictEqual } from "node:util";
import { clone, create, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import pMap from "p-map";
import {
  RefusalSchema,
  type ScheduleJobRequest,
  ScheduleJobRequestSchema,
  type ScheduleJobsResponse_Result,
} from "../../../gen/detent/v1/edits_pb.ts";
import type { ListGroupsResponse, ListTenantsResponse } from "../../../gen/detent/v1/queries_pb.ts";
import type { Calendar } from "../../../gen/detent/v1/schedule_pb.ts";
import { calendarOf } from "../../api/checks/calendar.ts";
import { LIMITS } from "../../limits.ts";
import type { SchedulerClient } from "../connection.ts";
import type { Fault } from "./document.ts";

export type Result = ScheduleJobsResponse_Result["result"];

/** The size of a batch. It leaves room for each request's framing, and for an answer that repeats every trigger's key. */
const BATCH_BYTES = LIMITS.message_bytes / 2;
/** More than a call adds to a single job: its namespace and flags. */
const FRAMING_BYTES = 1024;
/** A trigger is about a dozen of the parts that `message_parts` counts. */
const BATCH_TRIGGERS = 5000;
/** Up to this many jobs or calendars are fetched singly, so that a small file is quick to apply to a large namespace. */
export const FETCHED_SINGLY = 1000;
export const CALLS_AT_ONCE = 32;

/** Schedules any number of jobs, each succeeding or failing alone, and answers for each in order. */
export async function submit(
  client: SchedulerClient,
  namespace: string,
  requests: ScheduleJobRequest[],
  { validateOnly }: { validateOnly?: boolean } = {},
): Promise<Result[]> {
  const results: Result[] = [];
  for (const batch of batchesOf(requests)) {
    const [first] = batch as [ScheduleJobRequest];
    const size = batch.length === 1 ? toBinary(ScheduleJobRequestSchema, first).length : 0;
    if (size > LIMITS.message_bytes - FRAMING_BYTES) {
      // A job that is too large is refused here, because the server would fail the whole call for it.
      const message = `${size} bytes are too many for the limit message_bytes of ${LIMITS.message_bytes}`;
      results.push({ case: "refused", value: create(RefusalSchema, { code: Code.InvalidArgument, message }) });
      continue;
    }
    const response = await client.scheduleJobs({ namespace, requests: batch, independent: true, validateOnly });
    results.push(...response.results.map(({ result }) => result));
  }
  return results;
}

function* batchesOf(requests: ScheduleJobRequest[]): Generator<ScheduleJobRequest[]> {
  let batch: ScheduleJobRequest[] = [];
  let [bytes, triggers] = [0, 0];
  for (const request of requests) {
    const size = toBinary(ScheduleJobRequestSchema, request).length;
    const isOver = bytes + size > BATCH_BYTES || triggers + request.triggers.length > BATCH_TRIGGERS;
    if (batch.length === LIMITS.batch_size || (batch.length > 0 && isOver)) {
      yield batch;
      [batch, bytes, triggers] = [[], 0, 0];
    }
    batch.push(request);
    bytes += size;
    triggers += request.triggers.length;
  }
  if (batch.length > 0) yield batch;
}

/** For a trial run, in which the server would refuse the names of calendars that have not been stored. */
export function withoutCalendars(request: ScheduleJobRequest, unstored: ReadonlySet<string>): ScheduleJobRequest {
  if (!request.triggers.some(({ calendar }) => unstored.has(calendar))) return request;
  const copy = clone(ScheduleJobRequestSchema, request);
  for (const trigger of copy.triggers) if (unstored.has(trigger.calendar)) trigger.calendar = "";
  return copy;
}

/** Compares meanings, not spellings. PutCalendar has no trial run, so this also throws what the server would. */
export function isSameCalendar(wanted: Calendar, stored: Calendar | undefined): boolean {
  return isDeepStrictEqual(calendarOf("calendar", wanted), stored && calendarOf("calendar", stored));
}

/** Splits a refusal, such as "triggers[0].cron.expression: …", into its path and its text. */
export function faultOf(refusal: string): Fault {
  const [, field = "", message = refusal] = /^([\w.[\]]+): (.*)$/s.exec(refusal) ?? [];
  const steps = field.replace(/_(\w)/g, (_, letter) => letter.toUpperCase()).match(/\w+/g) ?? [];
  return { path: steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)), message };
}

/** Whether the server turned down what was sent, so that calls about other things may still succeed. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ConnectError && [Code.InvalidArgument, Code.FailedPrecondition].includes(error.code);
}

/** For `catch`, where a job or trigger may have ended by itself. */
export function unlessNotFound(error: unknown): undefined {
  if (ConnectError.from(error).code !== Code.NotFound) throw error;
}

/** For `catch`, on a read by name. A name that is not valid is reported, with its line, when its definition is checked. */
export function unlessAbsent(error: unknown): undefined {
  if (ConnectError.from(error).code !== Code.InvalidArgument) unlessNotFound(error);
}

/** Everything in a paged list. */
export async function* each<Response extends { nextPageToken: string }, Item>(
  list: (page: { pageSize: number; pageToken: string }) => Promise<Response>,
  itemsOf: (response: Response) => Item[],
): AsyncGenerator<Item> {
  let pageToken = "";
  do {
    const response = await list({ pageSize: LIMITS.batch_size, pageToken });
    yield* itemsOf(response);
    pageToken = response.nextPageToken;
  } while (pageToken);
}

export function jobsOf(client: SchedulerClient, namespace: string, includeData: boolean) {
  return each(
    (page) => client.listJobs({ namespace, includeData, ...page }),
    ({ jobs }) => jobs,
  );
}

export function calendarsOf(client: SchedulerClient, namespace: string) {
  return each(
    (page) => client.listCalendars({ namespace, ...page }),
    ({ calendars }) => calendars,
  );
}

/** Those of these names that are stored. No others are kept, because a namespace may have one for each tenant. */
export async function findCalendars(client: SchedulerClient, namespace: string, names: ReadonlySet<string>) {
  const fetch = async (name: string) => (await client.getCalendar({ namespace, name }).catch(unlessAbsent))?.calendar;
  const candidates =
    names.size <= FETCHED_SINGLY
      ? await pMap(names, fetch, { concurrency: CALLS_AT_ONCE })
      : calendarsOf(client, namespace);
  const found = new Map<string, Calendar>();
  for await (const calendar of candidates) if (calendar && names.has(calendar.name)) found.set(calendar.name, calendar);
  return found;
}

export function handlersOf(client: SchedulerClient, namespace: string) {
  return Array.fromAsync(
    each(
      (page) => client.listHandlers({ namespace, ...page }),
      ({ handlers }) => handlers,
    ),
  );
}

/** The names of the groups or tenants that are paused. */
export async function* pausedNamesOf(client: SchedulerClient, namespace: string, list: "groups" | "tenants") {
  const paused = each<ListGroupsResponse | ListTenantsResponse, { name: string }>(
    (page) => client[list === "groups" ? "listGroups" : "listTenants"]({ namespace, pausedOnly: true, ...page }),
    (response) => ("groups" in response ? response.groups : response.tenants),
  );
  for await (const { name } of paused) yield name;
}

export function namespacesOf(client: SchedulerClient) {
  return Array.fromAsync(
    each(
      (page) => client.listNamespaces(page),
      ({ namespaces }) => namespaces,
    ),
  );
}
