import { fromJson } from "@bufbuild/protobuf";
import { durationMs } from "@bufbuild/protobuf/wkt";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { formOf, gridOf, triggerOf } from "./schedule-form.ts";

const time = fc.integer({ min: 0, max: 4e12 }).map((ms) => new Date(ms).toISOString());
const every = fc
  .tuple(fc.integer({ min: 1, max: 999 }), fc.constantFrom(1, 1000, 60_000, 3_600_000, 86_400_000))
  .map(([count, unitMs]) => `${(count * unitMs) / 1000}s`);
const repeatCount = fc.option(fc.nat(1000));
const timeZone = fc.constantFrom("UTC", "Asia/Seoul");
const bounded = (schedule) => fc.record({ ...schedule, startTime: fc.option(time), endTime: fc.option(time) });
const schedule = fc.oneof(
  fc.record({ once: fc.record({ at: time }) }),
  bounded({ cron: fc.record({ expression: fc.constant("0 0 9 ? * MON"), timeZone }) }),
  bounded({
    recurrence: fc.record({
      rule: fc.constantFrom("FREQ=WEEKLY;BYDAY=MO", "DTSTART:20270301T090000\nRRULE:FREQ=DAILY"),
      timeZone,
    }),
  }),
  bounded({ interval: fc.record({ every, repeatCount }) }),
  bounded({
    calendarInterval: fc.record({
      every: fc.integer({ min: 1, max: 99 }),
      unit: fc.integer({ min: 1, max: 7 }),
      timeZone,
      driftWithDaylightSaving: fc.boolean(),
      skipDayIfHourDoesNotExist: fc.boolean(),
    }),
  }),
  bounded({
    dailyWindow: fc.record({
      every,
      repeatCount,
      timeZone,
      startTimeOfDay: fc.constant("09:00"),
      daysOfWeek: fc.subarray([1, 2, 7]),
    }),
  }),
);

test("an untouched form gives back the trigger that it was made from", () => {
  const settings = {
    key: { name: "a" },
    jitter: "5s",
    calendar: "holidays",
    priority: 0,
    data: { a: "b" },
    misfire: { policy: 2 },
  };
  const roundTrip = (json) => {
    const trigger = fromJson(TriggerSchema, { ...json, ...settings });
    expect(triggerOf(formOf(trigger, "UTC"), trigger, "UTC")).toEqual(trigger);
  };
  fc.assert(fc.property(schedule, roundTrip), { seed: 1, numRuns: 500 });
});

test.each([
  ["rrule:interval=2;freq=weekly;count=3", true],
  ["FREQ=WEEKLY;INTERVAL=2;UNTIL=20300101\nEXDATE;VALUE=DATE:20290101,20290115\n", true],
  ["FREQ=WEEKLY;INTERVAL=3", false],
  ["DTSTART:20290101T090000\nRRULE:FREQ=WEEKLY;INTERVAL=2", false],
])("whether %j goes on from a fortnightly rule is %s", (rule, goesOn) => {
  const grid = (rule) => gridOf(fromJson(TriggerSchema, { recurrence: { rule } }));
  expect(grid(rule) === grid("FREQ=WEEKLY;INTERVAL=2")).toBe(goesOn);
});

const hourly = fromJson(TriggerSchema, { interval: { every: "3600s" } });
const withEvery = (every: string) => triggerOf({ ...formOf(hourly, "UTC"), every }, hourly, "UTC");

test.each(["90m", " 1h 30m ", "1.5 hours", "1H30M", "5400s"])("%j is read as an hour and a half", (text) => {
  expect(durationMs(withEvery(text).schedule.value.every)).toBe(5_400_000);
});

test.each(["", "90", "1h 30", "0s", "-5m", "1 month", "1h 5 parsecs"])("%j is refused as an interval", (text) => {
  expect(() => withEvery(text)).toThrow("with its unit");
});
