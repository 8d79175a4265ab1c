// Asks the server for the fire times of stored and drafted triggers.

import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type Trigger, Trigger_InitialStateSchema, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { reader } from "./api.ts";
import { lengthMs, msOf } from "./time.ts";

/** The most that one PreviewSchedule gives. */
const mostPreviewed = 1000;

/** A stored trigger's timing, counted from where the server counts it. */
export function timingOf(trigger: Trigger): Trigger {
  const { key, endTime, jitter, calendar, effectiveStartTime, effectiveRepeatCount } = trigger;
  let { schedule } = trigger;
  if (schedule.case === "interval" && effectiveRepeatCount !== undefined) {
    schedule = { ...schedule, value: { ...schedule.value, repeatCount: effectiveRepeatCount } };
  }
  const startTime = schedule.case === "once" ? undefined : effectiveStartTime;
  return create(TriggerSchema, { key, schedule, startTime, endTime, jitter, calendar });
}

/** As BackfillTrigger reads it: an endless schedule that was given no start reaches back before it was stored. */
export function timingBackTo(trigger: Trigger, fromMs: number): Trigger {
  const timing = timingOf(trigger);
  const { schedule } = timing;
  // No earlier start would give a rule the same slots, so the server is told where it counts from.
  if (schedule.case === "recurrence" && !trigger.startTime) {
    const initial = create(Trigger_InitialStateSchema, { effectiveStartTime: timing.startTime });
    return { ...timing, startTime: undefined, initial };
  }
  const startMs = msOf(timing.startTime);
  const backMs = startMs - fromMs + lengthMs(timing.jitter);
  const isEndless = schedule.value && !("repeatCount" in schedule.value && schedule.value.repeatCount !== undefined);
  if (
    trigger.startTime ||
    backMs <= 0 ||
    !isEndless ||
    schedule.case === "once" ||
    schedule.case === "calendarInterval"
  ) {
    return timing;
  }
  const stepMs = schedule.case === "interval" ? lengthMs(schedule.value.every) : 1;
  return { ...timing, startTime: timestampFromMs(startMs - Math.ceil(backMs / stepMs) * stepMs) };
}

export interface Fires {
  timesMs: number[];
  /** There may be more in the span, which were not asked for. */
  more: boolean;
}

/** The fires from `fromMs` up to `toMs`, which is exclusive. It stops at about `most` of them. */
export async function firesBetween(namespace: string, trigger: Trigger, fromMs: number, toMs: number, most: number) {
  const fires: Fires = { timesMs: [], more: true };
  // Most triggers have few fires in a window, so the first request is small.
  for (let count = 50; fires.more && fires.timesMs.length < most; count = mostPreviewed) {
    const after = timestampFromMs(fires.timesMs.at(-1) ?? fromMs - 1);
    const { fireTimes } = await reader.previewSchedule({ namespace, trigger, after, count });
    const within = fireTimes.map(msOf).filter((ms) => ms < toMs);
    fires.timesMs.push(...within);
    fires.more = within.length === count;
  }
  return fires;
}
