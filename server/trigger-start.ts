// What a trigger's start time means for its schedule, for the command line and the dashboard.

import type { Trigger } from "../gen/detent/v1/job_pb.ts";

/** Whether a trigger's fire times are counted from its start time, and not only bounded by it. */
export function countsFromStart({ schedule }: Pick<Trigger, "schedule">): boolean {
  if (schedule.case === "recurrence") return !/DTSTART/i.test(schedule.value.rule);
  return schedule.case === "interval" || schedule.case === "calendarInterval";
}
