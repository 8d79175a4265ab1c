// Where each request that edits becomes a command, whether it came by RPC or through the inbox.

import type * as Edits from "../../../gen/detent/v1/edits_pb.ts";
import type { Target } from "../../../gen/detent/v1/job_pb.ts";
import type { Command, Edit } from "../../domain/commands.ts";
import { invalid } from "../../errors.ts";
import { checkLimit, LIMITS, requireHeapFor } from "../../limits.ts";
import {
  countOf,
  durationOf,
  handlerOf,
  instantOf,
  keyOf,
  nameOf,
  namespaceOf,
  runOf,
  sizeOfData,
  textOf,
  within,
} from "../fields.ts";
import { calendarOf } from "./calendar.ts";
import { guardsOf, requireDistinct, scheduleCommandOf } from "./job.ts";
import { triggerOf } from "./trigger.ts";

/** Where an edit comes from. */
export type Origin = Pick<Edit, "namespace" | "actor" | "traceparent">;

export function requestIdOf({ requestId }: { requestId?: string }): string | undefined {
  return requestId ? textOf("request_id", requestId, "request_id_length") : undefined;
}

export function editOf<C extends Command>(origin: Origin, request: { requestId?: string }, command: C): Edit<C> {
  const requestId = requestIdOf(request);
  return { namespace: origin.namespace, actor: origin.actor, command, requestId, traceparent: origin.traceparent };
}

/** A request inside another, or in a row of the inbox, may repeat its namespace but not name a different one. */
export function requireNamespace(request: { namespace: string }, namespace: string): void {
  if (request.namespace === "" || request.namespace === namespace) return;
  throw invalid("namespace", `must be absent or ${JSON.stringify(namespace)}, the namespace that this request is in`);
}

/** A trigger's key is copied into its command, its row, the answer and the record of that, at up to two bytes a character. */
const BYTES_PER_KEY_CHARACTER = 8;

/**
 * A trigger without a key takes its job's, so a few bytes on the wire can stand for hundreds. Only a heap of under about
 * 2.5 GB is too small for the most that a request can hold.
 */
export function requireRoomForKeys(field: string, requests: Edits.ScheduleJobRequest[], defaultGroup = ""): void {
  let bytes = 0;
  for (const { job, triggers } of requests) {
    const length = (job?.key?.group || defaultGroup).length + (job?.key?.name.length ?? 0);
    bytes += triggers.length * Math.min(length, 4 * LIMITS.key_length) * BYTES_PER_KEY_CHARACTER;
  }
  requireHeapFor(bytes, "their triggers' keys", field);
}

/** The function that turns a request into its command, by the name of the method. */
export const COMMANDS = {
  scheduleJob: (request: Edits.ScheduleJobRequest) => scheduleCommandOf(request),

  addTrigger(request: Edits.AddTriggerRequest) {
    const jobKey = keyOf("job_key", request.jobKey);
    const trigger = triggerOf("trigger", request.trigger, jobKey);
    return {
      kind: "addTrigger",
      jobKey,
      trigger,
      runForgotten: request.runForgotten || undefined,
      ...guardsOf(request),
    };
  },

  rescheduleJob(request: Edits.RescheduleJobRequest) {
    const triggerKey = keyOf("trigger_key", request.triggerKey);
    const trigger = triggerOf("trigger", request.trigger, triggerKey);
    return {
      kind: "reschedule",
      triggerKey,
      trigger,
      runForgotten: request.runForgotten || undefined,
      ...guardsOf(request),
    };
  },

  unscheduleJob: (request: Edits.UnscheduleJobRequest) => ({
    kind: "unschedule",
    triggerKey: keyOf("trigger_key", request.triggerKey),
    ...guardsOf(request),
  }),

  deleteJob: (request: Edits.DeleteJobRequest) => ({
    kind: "delete",
    jobKey: keyOf("key", request.key),
    ...guardsOf(request),
  }),

  runJob({ key, data }: Edits.RunJobRequest) {
    checkLimit("trigger_data_bytes", sizeOfData("data", data), "data");
    return { kind: "runNow", jobKey: keyOf("key", key), data };
  },

  backfillTrigger(request: Edits.BackfillTriggerRequest) {
    const triggerKey = keyOf("trigger_key", request.triggerKey);
    const from = instantOf("start_time", request.startTime);
    const to = instantOf("end_time", request.endTime);
    if (to < from) throw invalid("end_time", "is before start_time");
    return { kind: "backfill", triggerKey, from, to, runForgotten: request.runForgotten || undefined };
  },

  resetTrigger: ({ triggerKey }: Edits.ResetTriggerRequest) => ({
    kind: "reset",
    triggerKey: keyOf("trigger_key", triggerKey),
  }),

  pause: ({ target }: Edits.PauseRequest) => targeted("pause", target),

  resume({ target, all }: Edits.ResumeRequest) {
    if (all && target?.target.case) throw invalid("all", "cannot be given together with a target");
    return all ? { kind: "resumeAll" } : targeted("resume", target);
  },

  deleteGroup: ({ group }: Edits.DeleteGroupRequest) => ({ kind: "deleteGroup", group: nameOf("group", group) }),

  deleteTenant: ({ tenant }: Edits.DeleteTenantRequest) => ({ kind: "deleteTenant", tenant: nameOf("tenant", tenant) }),

  replaceGroup(request: Edits.ReplaceGroupRequest) {
    const group = nameOf("group", request.group);
    checkLimit("batch_size", request.jobs.length, "jobs");
    requireRoomForKeys("jobs", request.jobs, group);
    const jobs = request.jobs.map((member, index) =>
      within(`jobs[${index}]`, () => {
        requireNamespace(member, namespaceOf(request));
        if (member.requestId) throw invalid("request_id", "belongs on the ReplaceGroup request itself");
        const command = scheduleCommandOf(member, group);
        if (command.job.key.group !== group) throw invalid("job.key.group", "must be absent or the request's group");
        return { ...command, replace: true, skipPast: command.skipPast || request.skipPast };
      }),
    );
    requireDistinct(
      jobs.map(({ job }) => job.key),
      (index) => `jobs[${index}].job.key`,
    );
    return { kind: "replaceGroup", group, jobs, version: request.version };
  },

  putCalendar: ({ calendar }: Edits.PutCalendarRequest) => ({
    kind: "putCalendar",
    calendar: calendarOf("calendar", calendar),
  }),

  deleteCalendar: ({ name }: Edits.DeleteCalendarRequest) => ({ kind: "deleteCalendar", name: nameOf("name", name) }),

  setHandlerLimits: ({ handler, limits }: Edits.SetHandlerLimitsRequest) => ({
    kind: "setLimits",
    handler: handlerOf("handler", handler),
    limits: {
      maxConcurrency: countOf("limits.max_concurrency", limits?.maxConcurrency ?? 0),
      rate: countOf("limits.rate", limits?.rate ?? 0),
      ratePeriodMs: limits?.ratePeriod ? durationOf("limits.rate_period", limits.ratePeriod, 1) : 1000,
      maxConcurrencyPerTenant:
        countOf("limits.max_concurrency_per_tenant", limits?.maxConcurrencyPerTenant ?? 0) || undefined,
      ratePerTenant: countOf("limits.rate_per_tenant", limits?.ratePerTenant ?? 0) || undefined,
    },
  }),

  cancelRun: ({ runId }: Edits.CancelRunRequest) => ({ kind: "cancelRun", run: runOf("run_id", runId) }),

  retryRuns({ runId, allFailed, jobKey, group, handler, tenant, endedAfter, endedBefore }: Edits.RetryRunsRequest) {
    if (!allFailed && !runId) throw invalid("run_id", "is required, unless all_failed is set");
    if (runId && (allFailed || jobKey || group || handler || tenant || endedAfter || endedBefore)) {
      throw invalid("run_id", "cannot be given together with all_failed or its filters");
    }
    if (runId) return { kind: "retryRun", run: runOf("run_id", runId) };
    const filter = {
      jobKey: jobKey && keyOf("job_key", jobKey),
      group: group ? nameOf("group", group) : undefined,
      handler: handler ? handlerOf("handler", handler) : undefined,
      tenant: tenant ? nameOf("tenant", tenant) : undefined,
      endedAfter: endedAfter && instantOf("ended_after", endedAfter),
      endedBefore: endedBefore && instantOf("ended_before", endedBefore),
    };
    return { kind: "retryFailed", filter };
  },
} satisfies Record<string, (request: never) => Command>;

function targeted(verb: "pause" | "resume", message: Target | undefined): Command {
  const target = message?.target;
  if (target?.case === "trigger" || target?.case === "job") {
    return { kind: verb, target: { scope: target.case, key: keyOf(`target.${target.case}`, target.value) } };
  }
  const kind = `${verb}Wide` as const;
  if (target?.case === "group" || target?.case === "tenant") {
    return { kind, target: { scope: target.case, name: nameOf(`target.${target.case}`, target.value) } };
  }
  if (target?.case === "handler") {
    return { kind, target: { scope: "handler", name: handlerOf("target.handler", target.value) } };
  }
  if (target?.value === true) return { kind, target: { scope: "namespace" } };
  throw invalid("target", "is required: give one of trigger, job, group, tenant, handler and whole_namespace");
}
