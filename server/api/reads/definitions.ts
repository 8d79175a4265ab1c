// Reads of what has been scheduled, and of the runs that came of it.

import { TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { GetJobResponseSchema, ListGroupsResponse_GroupSchema } from "../../../gen/detent/v1/queries_pb.ts";
import { RunSchema } from "../../../gen/detent/v1/run_pb.ts";
import { CalendarSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { keyText } from "../../domain/key.ts";
import { invalid, Refusal } from "../../errors.ts";
import type { Session } from "../../store/database.ts";
import { findCalendars, listCalendars } from "../../store/listings/calendars.ts";
import { countFailures, type FailureCounts } from "../../store/listings/failure-counts.ts";
import { listGroups } from "../../store/listings/groups.ts";
import { getJob, listJobs } from "../../store/listings/jobs.ts";
import { getRun, listRuns } from "../../store/listings/runs.ts";
import { listTriggers } from "../../store/listings/triggers.ts";
import type { Handlers } from "../call.ts";
import { RUN_STATES, TRIGGER_STATES, wordOf } from "../enums.ts";
import { instantOf, keyOf, nameOf, namespaceOf, runOf, textOf, toTimestamp } from "../fields.ts";
import { toCalendar, toJobWithTriggers, toStamp, toTrigger } from "./job-messages.ts";
import { readPage } from "./pages.ts";
import { toRun } from "./run-messages.ts";
import { toRunWithOutput } from "./run-output.ts";
import { holdsOfTriggers, statusOfJobs } from "./status.ts";

export function definitionHandlers(db: Session) {
  return {
    async getJob(request) {
      const key = keyOf("key", request.key);
      const found = await getJob(db, namespaceOf(request), key);
      if (!found) throw new Refusal("notFound", "JOB_NOT_FOUND", `there is no job ${keyText(key)}`);
      const [status] = request.includeStatus ? await statusOfJobs(db, namespaceOf(request), [found]) : [];
      return { ...toJobWithTriggers(found), ...status };
    },

    async listJobs(request) {
      const namePrefix = textOf("name_prefix", request.namePrefix, "key_length") || undefined;
      const search = textOf("search", request.search, "description_length") || undefined;
      if (search && namePrefix) throw invalid("search", "cannot be given with name_prefix");
      const filter = {
        ...scopeOf(request),
        namePrefix,
        search,
        ended: request.ended || undefined,
        withData: request.includeData,
      };
      const { items, nextPageToken } = await readPage(request, {
        filter,
        list: (page) => listJobs(db, filter, page),
        schema: GetJobResponseSchema,
        toMessage: toJobWithTriggers,
        readMore: request.includeStatus ? (jobs) => statusOfJobs(db, filter.namespace, jobs) : undefined,
      });
      return { jobs: items, nextPageToken };
    },

    async listTriggers(request) {
      const filter = {
        ...scopeOf(request),
        state: request.state ? wordOf("state", TRIGGER_STATES, request.state) : undefined,
        nextFrom: request.nextFireAfter && instantOf("next_fire_after", request.nextFireAfter),
        nextBefore: request.nextFireBefore && instantOf("next_fire_before", request.nextFireBefore),
      };
      const { items, nextPageToken } = await readPage(request, {
        filter,
        list: (page) => listTriggers(db, filter, page),
        schema: TriggerSchema,
        toMessage: toTrigger,
        readMore: request.includeHolds ? (triggers) => holdsOfTriggers(db, filter.namespace, triggers) : undefined,
      });
      return { triggers: items, nextPageToken };
    },

    async listGroups(request) {
      const namePrefix = textOf("name_prefix", request.namePrefix, "key_length") || undefined;
      const filter = { namespace: namespaceOf(request), pausedOnly: request.pausedOnly, namePrefix };
      const { items, nextPageToken } = await readPage(request, {
        filter,
        list: (page) => listGroups(db, filter, page),
        schema: ListGroupsResponse_GroupSchema,
        toMessage: ({ name, paused }) => ({ name, paused: toStamp(paused) }),
      });
      return { groups: items, nextPageToken };
    },

    async getCalendar(request) {
      const name = nameOf("name", request.name);
      const found = (await findCalendars(db, namespaceOf(request), [name])).get(name);
      if (!found) throw new Refusal("notFound", "CALENDAR_NOT_FOUND", `there is no calendar ${name}`);
      return { calendar: toCalendar(found) };
    },

    async listCalendars(request) {
      const namespace = namespaceOf(request);
      const { items, nextPageToken } = await readPage(request, {
        filter: namespace,
        list: (page) => listCalendars(db, namespace, page),
        schema: CalendarSchema,
        toMessage: toCalendar,
      });
      return { calendars: items, nextPageToken };
    },

    async getRun(request) {
      const found = await getRun(db, namespaceOf(request), runOf("run_id", request.runId));
      if (!found) throw new Refusal("notFound", "RUN_NOT_FOUND", "there is no run with this id", "run_id");
      return toRunWithOutput(db, found, request.outputCursor);
    },

    async listRuns(request) {
      const states = request.states.map((state, index) => wordOf(`states[${index}]`, RUN_STATES, state));
      const jobKey = request.jobKey && keyOf("job_key", request.jobKey);
      const filter = {
        ...scopeOf(request),
        jobKey,
        states: [...new Set(states)].sort(),
        endedFrom: request.endedAfter && instantOf("ended_after", request.endedAfter),
        endedBefore: request.endedBefore && instantOf("ended_before", request.endedBefore),
      };
      const { items, nextPageToken } = await readPage(request, {
        filter,
        list: (page) => listRuns(db, filter, page),
        schema: RunSchema,
        toMessage: toRun,
      });
      const failures = request.countFailures ? toFailures(await countFailures(db, filter)) : undefined;
      return { runs: items, nextPageToken, failures };
    },
  } satisfies Partial<Handlers>;
}

function toFailures({ retriable, lost, expired, withdrawn, capped, endedBefore }: FailureCounts) {
  return {
    retriable: BigInt(retriable),
    lost: BigInt(lost),
    expired: BigInt(expired),
    withdrawn: BigInt(withdrawn),
    capped,
    endedBefore: toTimestamp(endedBefore),
  };
}

function scopeOf(request: { namespace: string; group: string; handler: string; tenant: string }) {
  return {
    namespace: namespaceOf(request),
    group: textOf("group", request.group, "key_length") || undefined,
    handler: textOf("handler", request.handler, "handler_length") || undefined,
    tenant: textOf("tenant", request.tenant, "key_length") || undefined,
  };
}
