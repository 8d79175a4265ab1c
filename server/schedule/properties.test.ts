import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  begin,
  checkTiming,
  compileCalendar,
  DEFAULT_MISFIRE,
  describe,
  excludedBy,
  fireTimes,
  ScheduleError,
  skipThrough,
  step,
  type Timing,
} from "./index.ts";
import { DAY, HOUR, MINUTE } from "./time.ts";

const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 20270101, numRuns });
const between = (min, max) => fc.noBias(fc.integer({ min, max }));
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const kind = (name, fields) => fc.record({ kind: fc.constant(name), ...fields });

const zone = fc.constantFrom("UTC", "America/New_York", "Australia/Lord_Howe", "America/Santiago");
const weekdays = fc.subarray([1, 2, 3, 4, 5, 6, 7], { minLength: 1, maxLength: 6 });
/** Shortly before those zones change their clocks. */
const start = fc
  .tuple(fc.constantFrom("2028-03-12", "2028-04-02", "2028-09-03", "2028-10-01", "2028-11-05"), between(0, 2 * DAY))
  .map(([date, lead]) => Date.parse(date) - lead);

const schedule = fc.oneof(
  kind("interval", { everyMs: between(10 * MINUTE, DAY), repeatCount: optional(between(1, 50)) }),
  kind("cron", {
    expression: fc.constantFrom("*/20 * * * *", "0,15,30 0-3,23 * * *", "30 2 * * *", "7 10,40 * ? * SUN"),
    zone,
  }),
  kind("calendarInterval", { every: between(1, 3), unit: fc.constantFrom("hour", "day"), zone }),
  kind("dailyWindow", {
    everyMs: between(10 * MINUTE, 5 * HOUR),
    fromMs: between(0, 3 * HOUR),
    toMs: between(3 * HOUR, DAY - 1),
    weekdays,
    zone,
  }),
);

const exclusion = fc.oneof(
  kind("weekly", { weekdays }),
  kind("daily", { fromMs: between(0, 2 * HOUR), toMs: between(2 * HOUR, DAY - 1), invert: fc.boolean() }),
  kind("cron", { expression: fc.constantFrom("* * 0-7,18-23 ? * *", "* 10-35 * * * ?", "0-29 * 1 * * ?") }),
);

const scenario = fc
  .record({
    schedule,
    startTime: start,
    lasts: between(1, 6 * DAY),
    jitterMs: optional(between(1, 3 * HOUR)),
    calendars: fc.array(fc.record({ zone, exclusion }).map(compileCalendar), { maxLength: 2 }),
  })
  .map(({ calendars, lasts, ...timing }) => ({
    timing: checkTiming({ ...timing, endTime: timing.startTime + lasts }),
    misfire: DEFAULT_MISFIRE,
    calendars,
    seed: "seed",
  }));

const allTimes = (plan, after = 0) => fireTimes(plan, begin(plan, 0), after, 10_000);

test("calendars drop slots, and jitter delays each of the others by less than the gap to the next", () => {
  check(400, scenario, (plan) => {
    const { jitterMs = 0, ...plain } = plan.timing;
    const slots = allTimes({ ...plan, timing: plain, calendars: [] });
    const included = slots.filter((slot) => !excludedBy(plan.calendars, slot));
    const times = allTimes(plan);
    expect(times.map((time) => slots.findLast((slot) => slot <= time))).toEqual(included);
    expect(times.filter((time, index) => time > included[index] + jitterMs || time > plain.endTime)).toEqual([]);
    expect(times.filter((time) => excludedBy(plan.calendars, time))).toEqual([]);
  });
});

test("a preview or a pause that begins anywhere agrees with the whole series", () => {
  check(400, scenario, between(0, 6 * DAY), (plan, elapsed) => {
    const now = plan.timing.startTime + elapsed;
    const past = allTimes(plan).filter((time) => time <= now);
    const future = allTimes(plan).slice(past.length);
    expect(allTimes(plan, now)).toEqual(future);
    const { skipped, progress } = skipThrough(plan, begin(plan, 0), now);
    expect(skipped).toEqual(past.length ? { first: past[0], last: past.at(-1), count: past.length } : undefined);
    expect(progress.next).toBe(future[0] ?? null);
  });
});

test("however late the engine is, each occurrence is fired or recorded as skipped, once and in order", () => {
  const policy = fc.constantFrom("fireOnce", "skip", "catchUp");
  const delays = fc.array(fc.oneof(fc.constant(0), between(0, DAY)), { minLength: 1 });
  check(400, scenario, policy, delays, (base, policy, delays) => {
    const plan = { ...base, misfire: { policy, thresholdMs: 15 * MINUTE, catchUpWindowMs: 6 * HOUR } };
    const times = allTimes(plan);
    const accounted = [];
    let progress = begin(plan, 0);
    for (let turn = 0, now = 0; progress.next !== null; turn++) {
      now = Math.max(now, progress.next + delays[turn % delays.length]);
      const { fire, skipped, progress: advanced } = step(plan, progress, now);
      const passed = skipped ? times.slice(times.indexOf(skipped.first), times.indexOf(skipped.last) + 1) : [];
      expect(passed.length).toBe(skipped?.count ?? 0);
      const handled = [fire ?? [], passed].flat().sort((a, b) => a - b);
      expect(handled.at(-1)).toBeLessThanOrEqual(now);
      accounted.push(...handled);
      progress = advanced;
    }
    expect(accounted).toEqual(times);
  });
});

test("any text is either refused as a cron expression, or gives ascending times and words", () => {
  const token = fc.constantFrom(..."* ? / - , L W # 0 1 5 7 12 31 60 2030 99999999999999999999 mon FEB @".split(" "));
  const noise = fc.array(token, { minLength: 1, maxLength: 5 }).map((tokens) => tokens.join(""));
  const mutated = fc
    .tuple(fc.constantFrom("* * * * *", "0 0 0 ? * *", "0 0 * 31 2 ? *", "0 0 0 * * *"), fc.nat(), noise)
    .map(([line, index, text]) => [line.split(" "), index, text])
    .map(([fields, index, text]) => fields.with(index % fields.length, text).join(" "));
  const text = fc.oneof({ arbitrary: mutated, weight: 5 }, fc.string({ unit: "binary" }));
  let accepted = 0;
  check(10_000, text, zone, start, (expression, zone, now) => {
    let timing: Timing;
    try {
      timing = checkTiming({ schedule: { kind: "cron", expression, zone } });
    } catch (error) {
      expect(error).toBeInstanceOf(ScheduleError);
      return;
    }
    accepted++;
    const plan = { timing, misfire: DEFAULT_MISFIRE, calendars: [], seed: "" };
    const times = fireTimes(plan, begin(plan, now), now, 3);
    expect(times.every((time, index) => Number.isInteger(time) && time > (times[index - 1] ?? now))).toBe(true);
    expect(describe(timing)).not.toMatch(/undefined|NaN/);
  });
  expect(accepted).toBeGreaterThan(500);
});
