// The times of day of a cron expression or a recurrence rule, in English.

import { HOUR, MINUTE, SECOND } from "./time.ts";
import { clock, every, list, ordinal, plural, ranges } from "./words.ts";

/** Every combination of these. Each list ascends. */
type TimesOfDay = Record<"hours" | "minutes" | "seconds", readonly number[]>;

/** More times of day than this read better as a pattern than as a list. */
const MAX_LISTED_TIMES = 6;

export function listedTimes({ hours, minutes, seconds }: TimesOfDay): string | undefined {
  if (hours.length * minutes.length * seconds.length > MAX_LISTED_TIMES) return undefined;
  const times = hours.flatMap((hour) =>
    minutes.flatMap((minute) => seconds.map((second) => clock(hour * HOUR + minute * MINUTE + second * SECOND))),
  );
  return `at ${list(times)}`;
}

/** From the finest field outwards: "at minute 5 of every hour", "every 15 minutes during hours 9 to 17". */
export function timePattern({ hours, minutes, seconds }: TimesOfDay): string {
  const fields = [
    { values: seconds, unit: "second", cycle: 60 },
    { values: minutes, unit: "minute", cycle: 60 },
    { values: hours, unit: "hour", cycle: 24 },
  ];
  let text = "";
  let repeats = false;
  for (const { values, unit, cycle } of fields) {
    const stride = cycle / values.length;
    const isRegular = values.length > 1 && values.every((value, index) => value === index * stride);
    const named = `${unit}${values.length > 1 ? "s" : ""} ${ranges(values)}`;
    if (text === "") {
      if (values.length === 1 && values[0] === 0 && unit !== "hour") continue;
      text = isRegular ? every(plural(stride, unit)) : `at ${unit === "hour" ? "the start of " : ""}${named}`;
    } else if (!(repeats && stride === 1)) {
      const pace = stride === 1 ? `every ${unit}` : `every ${ordinal(stride)} ${unit}`;
      text += ` ${repeats ? "during" : "of"} ${isRegular ? pace : named}`;
    }
    repeats = isRegular;
  }
  return text;
}
