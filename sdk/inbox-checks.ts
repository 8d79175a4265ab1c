// What a request must have before it goes into the inbox, where a refusal would come after the caller's commit.
// Only missing parts are caught here. The server judges what they say, such as a cron expression or a size.
import { Code, ConnectError } from "@connectrpc/connect";
import type { InboxCommand as Command, ScheduleJobRequest } from "../gen/detent/v1/edits_pb.ts";
import type { Key, Target, Trigger } from "../gen/detent/v1/job_pb.ts";

/** Throws INVALID_ARGUMENT, with the field's path, for a request that the server is certain to refuse. */
export function checkInboxRequest(request: Command["request"]): void {
  switch (request.case) {
    case "scheduleJob":
      checkJob("", request.value);
      break;
    case "addTrigger":
      checkKey("jobKey", request.value.jobKey);
      checkTrigger("trigger", request.value.trigger);
      break;
    case "rescheduleJob":
      checkKey("triggerKey", request.value.triggerKey);
      checkTrigger("trigger", request.value.trigger);
      break;
    case "unscheduleJob":
      checkKey("triggerKey", request.value.triggerKey);
      break;
    case "deleteJob":
    case "runJob":
      checkKey("key", request.value.key);
      break;
    case "deleteGroup":
      need("group", request.value.group);
      break;
    case "deleteTenant":
      need("tenant", request.value.tenant);
      break;
    case "replaceGroup":
      need("group", request.value.group);
      for (const [index, job] of request.value.jobs.entries()) checkJob(`jobs[${index}].`, job);
      break;
    case "pause":
      checkTarget(request.value.target);
      break;
    case "resume":
      if (!request.value.all) checkTarget(request.value.target);
      break;
  }
}

function need(path: string, value: unknown, problem = "is required"): asserts value {
  if (!value) throw new ConnectError(`${path}: ${problem}`, Code.InvalidArgument);
}

function checkKey(path: string, key: Key | undefined): void {
  need(path, key);
  need(`${path}.name`, key.name);
}

function checkJob(prefix: string, { job, triggers }: ScheduleJobRequest): void {
  need(`${prefix}job`, job);
  checkKey(`${prefix}job.key`, job.key);
  need(`${prefix}job.handler`, job.handler);
  need(`${prefix}triggers`, triggers.length > 0 || job.durable, "give at least one, or make the job durable");
  for (const [index, trigger] of triggers.entries()) checkTrigger(`${prefix}triggers[${index}]`, trigger);
}

function checkTrigger(path: string, trigger: Trigger | undefined): void {
  need(path, trigger);
  const { key, schedule } = trigger;
  if (key) checkKey(`${path}.key`, key);
  need(path, schedule.case, "needs a schedule, such as once, interval or cron");
  if (schedule.case === "once") need(`${path}.once.at`, schedule.value.at);
  if (schedule.case === "cron") need(`${path}.cron.expression`, schedule.value.expression);
  if (schedule.case === "recurrence") need(`${path}.recurrence.rule`, schedule.value.rule);
  if (schedule.case === "calendarInterval") need(`${path}.calendarInterval.unit`, schedule.value.unit);
  if (schedule.case === "interval" || schedule.case === "calendarInterval" || schedule.case === "dailyWindow") {
    need(`${path}.${schedule.case}.every`, schedule.value.every);
  }
}

function checkTarget(message: Target | undefined): void {
  const target = message?.target;
  need("target", target?.value, "is required: give one of trigger, job, group, handler, tenant and wholeNamespace");
  if (target.case === "trigger" || target.case === "job") checkKey(`target.${target.case}`, target.value);
}
