import { ScheduleError } from "../types.ts";

export const RULE_FIELD = "recurrence.rule";
export const ZONE_FIELD = "recurrence.time_zone";

export function refuse(cause: string): never {
  throw new ScheduleError(RULE_FIELD, cause);
}
