import type { Calendar as CalendarMessage } from "../../../gen/detent/v1/schedule_pb.ts";
import { invalid } from "../../errors.ts";
import { checkLimit } from "../../limits.ts";
import { type Calendar, checkCalendar, type Exclusion, type Weekday } from "../../schedule/index.ts";
import { nameOf, required, textOf, timeOfDayOf, within } from "../fields.ts";
import { zoneOf } from "./trigger.ts";

export function calendarOf(field: string, message: CalendarMessage | undefined): Calendar {
  const calendar = required(field, message);
  return within(field, () =>
    checkCalendar({
      name: nameOf("name", calendar.name),
      description: textOf("description", calendar.description, "description_length"),
      zone: zoneOf(calendar.timeZone),
      exclusion: exclusionOf(calendar.exclusion),
      base: textOf("base", calendar.base, "key_length"),
    }),
  );
}

function exclusionOf({ case: kind, value }: CalendarMessage["exclusion"]): Exclusion {
  switch (kind) {
    case "holiday":
      checkLimit("calendar_dates", value.dates.length, "holiday.dates");
      return { kind, dates: value.dates };
    case "annual":
      checkLimit("calendar_dates", value.monthDays.length, "annual.month_days");
      return { kind, monthDays: value.monthDays };
    case "weekly":
      return { kind, weekdays: value.daysOfWeek as Weekday[] };
    case "monthly":
      return { kind, daysOfMonth: value.daysOfMonth };
    case "daily":
      return {
        kind,
        fromMs: timeOfDayOf("daily.start_time_of_day", value.startTimeOfDay),
        toMs: timeOfDayOf("daily.end_time_of_day", value.endTimeOfDay),
        invert: value.invert,
      };
    case "cron":
      return { kind, expression: textOf("cron.expression", value.expression, "expression_length") };
    default:
      throw invalid("exclusion", "is required: give one of holiday, annual, weekly, monthly, daily and cron");
  }
}
