// What a schedule form would store, and what would then happen. The server answers that, by a dry run of the edit.

import { create } from "@bufbuild/protobuf";
import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { ConnectError } from "@connectrpc/connect";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { type Job, type Trigger, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { countsFromStart } from "../../trigger-start.ts";
import { reader } from "./api.ts";
import { timingOf } from "./fire-times.ts";
import { useNamespace } from "./place.ts";
import { gridOf, type ScheduleForm, triggerOf } from "./schedule-form.ts";
import { msOf, serverNow, useZone } from "./time.ts";

/** The job that the trigger is for, with the trigger that it replaces and those that stay. */
export interface Setting {
  job?: Job | undefined;
  old?: Trigger | undefined;
  others?: Trigger[] | undefined;
}

export interface Draft {
  /** What to submit. */
  trigger: Trigger;
  summary: string;
  /** The dry run's answer for it. Absent until there is a job to try it on. */
  status: Trigger | undefined;
  fireTimes: Timestamp[];
}

const blank = create(TriggerSchema);
const shownFires = 7;

/** Past occurrences of a new repeating schedule are not run. A one-shot's time is, and the preview says so. */
export const skipsPast = ({ schedule }: Trigger) => schedule.case !== "once";

/**
 * An interval or a rule with no start would count from the moment at which it is stored, which no preview can know, and
 * might fire then. It is given its next slot as its start instead.
 */
async function withStart(namespace: string, trigger: Trigger, nowMs: number): Promise<Trigger> {
  let { schedule } = trigger;
  if (trigger.startTime || !countsFromStart(trigger)) return trigger;
  // With added or excluded dates, the next slot may not be the rule's own, and starting there would move the others.
  if (schedule.case === "recurrence" && /RDATE|EXDATE/i.test(schedule.value.rule)) return trigger;
  if (schedule.case === "interval") schedule = { ...schedule, value: { ...schedule.value, repeatCount: undefined } };
  const after = timestampFromMs(nowMs - (nowMs % 1000));
  const { fireTimes } = await reader.previewSchedule({ namespace, trigger: { schedule }, after, count: 1 });
  return { ...trigger, startTime: fireTimes[0] };
}

async function tryOut(namespace: string, typed: Trigger, { job, old, others = [] }: Setting, typedMs: number) {
  const goesOn = old !== undefined && gridOf(old) === gridOf(typed);
  const trigger = goesOn ? typed : await withStart(namespace, typed, typedMs);
  const { summary, fireTimes } = await reader.previewSchedule({ namespace, trigger, count: shownFires });
  const timing = goesOn && timingOf({ ...old, schedule: trigger.schedule, endTime: trigger.endTime });
  const going = timing && (await reader.previewSchedule({ namespace, trigger: timing, count: shownFires }));

  const request = { job, triggers: [trigger, ...others], replace: Boolean(old), skipPast: !old && skipsPast(trigger) };
  const tried = job && (await reader.scheduleJobs({ namespace, requests: [request], validateOnly: true }));
  const result = tried?.results[0]?.result;
  const status = result?.case === "scheduled" ? result.value.triggers[0] : undefined;
  return { trigger, summary, status, fireTimes: going ? going.fireTimes : fireTimes };
}

export function useDraft(form: ScheduleForm, setting: Setting) {
  const namespace = useNamespace();
  const zone = useZone();
  const [settled] = useDebouncedValue(form, 150);
  const { typed, missing, typedMs } = useMemo(() => {
    try {
      return { typed: triggerOf(settled, blank, zone), typedMs: serverNow() };
    } catch (error) {
      return { missing: ConnectError.from(error).rawMessage, typedMs: 0 };
    }
  }, [settled, zone]);
  const { job, old = blank } = setting;
  const query = useQuery<Draft, ConnectError>({
    queryKey: ["draft", namespace, settled, typedMs, job?.key, job?.handler, job?.tenant, msOf(job?.edited?.time)],
    queryFn: typed ? () => tryOut(namespace, triggerOf(settled, old, zone), setting, typedMs) : skipToken,
    placeholderData: keepPreviousData,
  });
  // Only what the preview shows can be saved.
  const isShown = form === settled && query.isSuccess && !query.isPlaceholderData;
  return { query, missing, previewed: isShown ? query.data.trigger : undefined };
}
