import type { Trigger, Trigger_InitialState } from "../../../gen/detent/v1/job_pb.ts";
import type { Misfire as MisfireMessage } from "../../../gen/detent/v1/schedule_pb.ts";
import type { TriggerDefinition } from "../../domain/commands.ts";
import type { Key } from "../../domain/key.ts";
import { DEFAULT_PRIORITY } from "../../domain/trigger.ts";
import { invalid } from "../../errors.ts";
import { checkLimit } from "../../limits.ts";
import { checkTiming, DEFAULT_MISFIRE, type Misfire, type Schedule, type Weekday } from "../../schedule/index.ts";
import { CALENDAR_UNITS, MISFIRE_POLICIES, wordOf } from "../enums.ts";
import { countOf, durationOf, instantOf, keyOf, required, sizeOfData, textOf, timeOfDayOf, within } from "../fields.ts";

export function triggerOf(field: string, message: Trigger | undefined, defaultKey: Key): TriggerDefinition {
  const trigger = required(field, message);
  return within(field, () => {
    const misfire = trigger.misfire ? misfireOf(trigger.misfire) : DEFAULT_MISFIRE;
    const timing = {
      schedule: scheduleOf(trigger.schedule),
      startTime: trigger.startTime && instantOf("start_time", trigger.startTime),
      endTime: trigger.endTime && instantOf("end_time", trigger.endTime),
      jitterMs: trigger.jitter && durationOf("jitter", trigger.jitter),
      calendar: textOf("calendar", trigger.calendar, "key_length"),
    };
    checkLimit("trigger_data_bytes", sizeOfData("data", trigger.data), "data");
    const spec = {
      key: trigger.key ? keyOf("key", trigger.key) : defaultKey,
      timing: checkTiming(timing, misfire),
      misfire,
      priority: trigger.priority ?? DEFAULT_PRIORITY,
      data: trigger.data,
      description: textOf("description", trigger.description, "description_length"),
    };
    return trigger.initial ? { spec, initial: initialStateOf(trigger.initial) } : { spec };
  });
}

export function zoneOf(name: string): string {
  return name.trim() || "UTC";
}

function scheduleOf({ case: kind, value }: Trigger["schedule"]): Schedule {
  switch (kind) {
    case "once":
      return { kind, at: instantOf("once.at", value.at) };
    case "interval":
      return { kind, everyMs: durationOf("interval.every", value.every, 1), repeatCount: value.repeatCount };
    case "cron":
      return {
        kind,
        expression: textOf("cron.expression", value.expression, "expression_length"),
        zone: zoneOf(value.timeZone),
      };
    case "calendarInterval":
      return {
        kind,
        every: value.every,
        unit: wordOf("calendar_interval.unit", CALENDAR_UNITS, value.unit),
        zone: zoneOf(value.timeZone),
        driftWithDaylightSaving: value.driftWithDaylightSaving || undefined,
        skipDayIfHourDoesNotExist: value.skipDayIfHourDoesNotExist || undefined,
      };
    case "dailyWindow":
      return {
        kind,
        everyMs: durationOf("daily_window.every", value.every),
        fromMs: timeOfDayOf("daily_window.start_time_of_day", value.startTimeOfDay || "00:00"),
        toMs: timeOfDayOf("daily_window.end_time_of_day", value.endTimeOfDay || "23:59:59"),
        weekdays: value.daysOfWeek as Weekday[],
        zone: zoneOf(value.timeZone),
        repeatCount: value.repeatCount,
      };
    case "recurrence":
      return { kind, rule: textOf("recurrence.rule", value.rule, "rule_length"), zone: zoneOf(value.timeZone) };
    default:
      throw invalid(
        "schedule",
        "is required: give one of cron, once, interval, calendar_interval, daily_window and recurrence",
      );
  }
}

function misfireOf({ policy, threshold, catchUpWindow }: MisfireMessage): Misfire {
  return {
    policy: wordOf("misfire.policy", MISFIRE_POLICIES, policy, DEFAULT_MISFIRE.policy),
    thresholdMs: threshold ? durationOf("misfire.threshold", threshold) : DEFAULT_MISFIRE.thresholdMs,
    catchUpWindowMs: catchUpWindow
      ? durationOf("misfire.catch_up_window", catchUpWindow)
      : DEFAULT_MISFIRE.catchUpWindowMs,
  };
}

function initialStateOf(initial: Trigger_InitialState): TriggerDefinition["initial"] {
  return {
    paused: initial.paused,
    next: initial.nextFireTime && instantOf("initial.next_fire_time", initial.nextFireTime),
    previous: initial.previousFireTime && instantOf("initial.previous_fire_time", initial.previousFireTime),
    timesTriggered: countOf("initial.times_triggered", initial.timesTriggered),
    start: initial.effectiveStartTime && instantOf("initial.effective_start_time", initial.effectiveStartTime),
    repeatCount:
      initial.effectiveRepeatCount && countOf("initial.effective_repeat_count", initial.effectiveRepeatCount),
  };
}
