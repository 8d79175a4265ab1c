// Stored definitions as messages. What holds its default is left unset, so that exports are short; submitting the
// result again changes nothing.

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { JobSchema, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import type { CalendarSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { withoutDefaults } from "../../domain/defaults.ts";
import { DEFAULT_POLICY, type Job, type Stamp } from "../../domain/job.ts";
import { DEFAULT_PRIORITY, type Trigger } from "../../domain/trigger.ts";
import { messageOf } from "../../errors.ts";
import {
  checkTiming,
  DEFAULT_MISFIRE,
  describe,
  type Exclusion,
  type Misfire,
  type Schedule,
} from "../../schedule/index.ts";
import type { ListedCalendar } from "../../store/listings/calendars.ts";
import type { ListedJob } from "../../store/listings/jobs.ts";
import { CALENDAR_UNITS, MISFIRE_POLICIES, OVERLAP_POLICIES, TRIGGER_STATES } from "../enums.ts";
import { toDuration, toTimestamp } from "../fields.ts";

type TriggerMessage = MessageInitShape<typeof TriggerSchema>;
type CalendarMessage = MessageInitShape<typeof CalendarSchema>;

const LAST_SECOND_OF_DAY_MS = 86_399_000;

export const timestampIf = (instant?: number | null) =>
  typeof instant === "number" ? toTimestamp(instant) : undefined;
const durationIf = (ms?: number) => (ms === undefined ? undefined : toDuration(ms));
export const toStamp = (stamp?: Stamp) => stamp && { actor: stamp.actor, time: toTimestamp(stamp.time) };

const toZone = (zone: string) => (zone === "UTC" ? "" : zone);
const unlessEmpty = <T extends object>(fields: T) => (Object.values(fields).some(Boolean) ? fields : undefined);

/** As "HH:MM", with seconds and milliseconds only where there are some. */
const toTimeOfDay = (ms: number) =>
  new Date(ms)
    .toISOString()
    .slice(11, 23)
    .replace(/(:00)?\.000$/, "");

export function toJobWithTriggers({ job, triggers }: ListedJob) {
  return { job: toJob(job), triggers: triggers.map(toTrigger) };
}

function toJob(job: Job): MessageInitShape<typeof JobSchema> {
  const policy = withoutDefaults(job.policy, DEFAULT_POLICY);
  return {
    key: job.key,
    handler: job.handler,
    tenant: job.tenant,
    ...job.content,
    description: job.description,
    durable: job.durable,
    retry: unlessEmpty({
      maxAttempts: policy.maxAttempts,
      initialBackoff: durationIf(policy.initialBackoffMs),
      maxBackoff: durationIf(policy.maxBackoffMs),
      multiplier: policy.multiplier,
    }),
    timeout: durationIf(policy.timeoutMs),
    deliverWithin: durationIf(policy.deliverWithinMs),
    atMostOnce: policy.atMostOnce,
    overlap: policy.overlap && OVERLAP_POLICIES[policy.overlap],
    managedBy: job.managedBy,
    incidents: policy.incidents && {
      grace: durationIf(policy.incidents.graceMs),
      failuresInARow: policy.incidents.failuresInARow,
      lastSuccessMetric: policy.incidents.lastSuccessMetric,
    },
    etag: String(job.revision),
    version: job.version,
    paused: toStamp(job.paused),
    edited: toStamp(job.edited),
  };
}

export function toTrigger(trigger: Trigger): TriggerMessage {
  const { spec, progress } = trigger;
  const status = {
    key: spec.key,
    priority: spec.priority === DEFAULT_PRIORITY ? undefined : spec.priority,
    data: spec.data,
    description: spec.description,
    jobKey: trigger.jobKey,
    state: TRIGGER_STATES[trigger.state],
    nextFireTime: timestampIf(progress.next),
    previousFireTime: timestampIf(progress.previous),
    timesTriggered: BigInt(progress.timesTriggered),
    effectiveStartTime: timestampIf(progress.start),
    effectiveRepeatCount: progress.repeatCount ?? undefined,
    error: trigger.error,
    paused: toStamp(trigger.paused),
  };
  try {
    if (trigger.corrupt) throw new Error(trigger.corrupt);
    const timing = checkTiming(spec.timing);
    return {
      ...status,
      schedule: toSchedule(timing.schedule),
      startTime: timestampIf(timing.startTime),
      endTime: timestampIf(timing.endTime),
      jitter: durationIf(timing.jitterMs),
      calendar: timing.calendar,
      misfire: toMisfire(spec.misfire),
      summary: describe(timing),
    };
  } catch (error) {
    return { ...status, error: trigger.error ?? `its row is corrupt: ${messageOf(error)}` };
  }
}

function toSchedule(schedule: Schedule): TriggerMessage["schedule"] {
  switch (schedule.kind) {
    case "once":
      return { case: "once", value: { at: toTimestamp(schedule.at) } };
    case "interval":
      return { case: "interval", value: { every: toDuration(schedule.everyMs), repeatCount: schedule.repeatCount } };
    case "cron":
      return { case: "cron", value: { expression: schedule.expression, timeZone: toZone(schedule.zone) } };
    case "recurrence":
      return { case: "recurrence", value: { rule: schedule.rule, timeZone: toZone(schedule.zone) } };
    case "calendarInterval": {
      const { kind, unit, zone, ...rest } = schedule;
      return { case: kind, value: { ...rest, unit: CALENDAR_UNITS[unit], timeZone: toZone(zone) } };
    }
    case "dailyWindow": {
      const { kind, everyMs, fromMs, toMs, weekdays, zone, repeatCount } = schedule;
      const value = {
        every: toDuration(everyMs),
        startTimeOfDay: fromMs === 0 ? "" : toTimeOfDay(fromMs),
        endTimeOfDay: toMs === LAST_SECOND_OF_DAY_MS ? "" : toTimeOfDay(toMs),
        daysOfWeek: weekdays.length === 7 ? [] : weekdays,
        timeZone: toZone(zone),
        repeatCount,
      };
      return { case: kind, value };
    }
  }
}

function toMisfire(misfire: Misfire) {
  const { policy, thresholdMs, catchUpWindowMs } = withoutDefaults(misfire, DEFAULT_MISFIRE);
  return unlessEmpty({
    policy: policy && MISFIRE_POLICIES[policy],
    threshold: durationIf(thresholdMs),
    catchUpWindow: durationIf(catchUpWindowMs),
  });
}

export function toCalendar(calendar: ListedCalendar): CalendarMessage {
  if ("corrupt" in calendar) return { name: calendar.name, description: "Its row is corrupt; put the calendar again." };
  const { name, description, zone, base, exclusion } = calendar;
  return { name, description, timeZone: toZone(zone), base, exclusion: toExclusion(exclusion) };
}

function toExclusion(exclusion: Exclusion): CalendarMessage["exclusion"] {
  switch (exclusion.kind) {
    case "holiday":
      return { case: "holiday", value: { dates: exclusion.dates } };
    case "annual":
      return { case: "annual", value: { monthDays: exclusion.monthDays } };
    case "weekly":
      return { case: "weekly", value: { daysOfWeek: exclusion.weekdays } };
    case "monthly":
      return { case: "monthly", value: { daysOfMonth: exclusion.daysOfMonth } };
    case "daily": {
      const { fromMs, toMs, invert } = exclusion;
      return { case: "daily", value: { startTimeOfDay: toTimeOfDay(fromMs), endTimeOfDay: toTimeOfDay(toMs), invert } };
    }
    case "cron":
      return { case: "cron", value: { expression: exclusion.expression } };
  }
}
