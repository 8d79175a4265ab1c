// Converts between a trigger and the text of the schedule form.

import { create } from "@bufbuild/protobuf";
import { type Duration, durationFromMs, type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type Trigger, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { CalendarUnit, type DayOfWeek } from "../../../gen/detent/v1/schedule_pb.ts";
import { readDuration } from "../../../sdk/duration-text.ts";
import { fromTimeInput, hourMs, lengthMs, minuteMs, msOf, toTimeInput } from "./time.ts";

export type ScheduleKind = NonNullable<Trigger["schedule"]["case"]>;
export type ScheduleForm = ReturnType<typeof formOf>;

export function formOf({ schedule, startTime, endTime }: Trigger, zone: string) {
  const timeText = (time: Timestamp | undefined) => (time ? toTimeInput(msOf(time), zone) : "");
  const { case: kind = "cron", value } = schedule;
  const interval = schedule.case === "interval" || schedule.case === "dailyWindow" ? schedule.value : undefined;
  const calendar = schedule.case === "calendarInterval" ? schedule.value : undefined;
  const daily = schedule.case === "dailyWindow" ? schedule.value : undefined;
  return {
    kind,
    expression: schedule.case === "cron" ? schedule.value.expression : "",
    rule: schedule.case === "recurrence" ? schedule.value.rule : "",
    timeZone: (value && "timeZone" in value && value.timeZone) || "UTC",
    at: schedule.case === "once" ? timeText(schedule.value.at) : "",
    every: interval ? lengthText(lengthMs(interval.every)) : "",
    repeatCount: String(interval?.repeatCount ?? ""),
    count: String(calendar?.every ?? 1),
    unit: String(calendar?.unit ?? CalendarUnit.DAY),
    from: daily?.startTimeOfDay ?? "",
    until: daily?.endTimeOfDay ?? "",
    days: daily?.daysOfWeek.map(String) ?? [],
    startTime: timeText(startTime),
    endTime: timeText(endTime),
  };
}

/** The old trigger with the form's schedule. Throws an error that says what is missing from the form. */
export function triggerOf(form: ScheduleForm, old: Trigger, zone: string): Trigger {
  // An input holds neither milliseconds nor which of a repeated hour is meant, so an untouched time is kept as it was.
  const timeOf = (text: string, was: Timestamp | undefined) => {
    if (was && text === toTimeInput(msOf(was), zone)) return was;
    const ms = fromTimeInput(text, zone);
    return Number.isNaN(ms) ? undefined : timestampFromMs(ms);
  };
  const timeZone = form.timeZone.trim();
  const repeating = () => ({
    every: lengthOf(form.every),
    repeatCount: form.repeatCount.trim() ? wholeNumberOf(form.repeatCount, "Repeats") : undefined,
  });
  const schedule = () => {
    switch (form.kind) {
      case "cron":
        if (!form.expression.trim()) throw new Error("Type a cron expression.");
        return { case: form.kind, value: { expression: form.expression, timeZone } };
      case "recurrence":
        if (!form.rule.trim()) throw new Error("Type or paste a recurrence rule.");
        return { case: form.kind, value: { rule: form.rule, timeZone: ruleNamesZone(form) ? "" : timeZone } };
      case "once": {
        const at = timeOf(form.at, old.schedule.case === "once" ? old.schedule.value.at : undefined);
        if (!at) throw new Error("Choose a time.");
        return { case: form.kind, value: { at } };
      }
      case "interval":
        return { case: form.kind, value: repeating() };
      case "calendarInterval": {
        const was = old.schedule.case === form.kind ? old.schedule.value : undefined;
        const value = {
          every: wholeNumberOf(form.count, "Every"),
          unit: Number(form.unit) as CalendarUnit,
          timeZone,
          driftWithDaylightSaving: was?.driftWithDaylightSaving,
          skipDayIfHourDoesNotExist: was?.skipDayIfHourDoesNotExist,
        };
        return { case: form.kind, value };
      }
      case "dailyWindow": {
        const daysOfWeek = form.days.map((day) => Number(day) as DayOfWeek);
        const window = { startTimeOfDay: form.from.trim(), endTimeOfDay: form.until.trim(), daysOfWeek, timeZone };
        return { case: form.kind, value: { ...repeating(), ...window } };
      }
    }
  };
  const { key, jitter, calendar, misfire, priority, data, description } = old;
  const bounds = { startTime: timeOf(form.startTime, old.startTime), endTime: timeOf(form.endTime, old.endTime) };
  return create(TriggerSchema, {
    ...{ key, jitter, calendar, misfire, priority, data, description },
    ...(form.kind === "once" ? {} : bounds),
    schedule: schedule(),
  });
}

/** The same for two triggers that differ only in their ends, so that one goes on counting from where the other began. */
export function gridOf(trigger: Trigger): string {
  const form = formOf(trigger, "UTC");
  const parts = form.rule
    .toUpperCase()
    .replace(/\b(EX|R)DATE.*|RRULE:/g, "")
    .split(/[\s;]+/);
  const rule = parts.filter((part) => part !== "" && !/^(COUNT|UNTIL)=/.test(part)).sort();
  return JSON.stringify({ ...form, rule, endTime: "" });
}

/** A pasted event brings its zone along, and the form's own must not contradict it. */
export function ruleNamesZone({ kind, rule }: ScheduleForm): boolean {
  return kind === "recurrence" && /DTSTART ?;[^:]*TZID/i.test(rule);
}

function lengthText(ms: number): string {
  const units = Object.entries({ d: 24 * hourMs, h: hourMs, m: minuteMs, s: 1000 });
  const [unit, unitMs] = units.find(([, unitMs]) => ms % unitMs === 0) ?? ["ms", 1];
  return `${ms / unitMs}${unit}`;
}

function lengthOf(text: string): Duration {
  // An interval takes only the units that have a fixed length, so no months or years.
  const wellFormed = /^(\s*\d+(\.\d+)?\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?))+\s*$/i;
  const ms = wellFormed.test(text) ? readDuration(text) : null;
  if (!ms || ms > Number.MAX_SAFE_INTEGER) throw new Error("Type an interval with its unit, such as 90s or 1h 30m.");
  return durationFromMs(Math.round(ms));
}

function wholeNumberOf(text: string, label: string): number {
  if (!/^\s*\d{1,9}\s*$/.test(text)) throw new Error(`"${label}" must be a whole number of up to nine digits.`);
  return Number(text);
}
