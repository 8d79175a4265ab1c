import { expect, describe as group, test } from "vitest";
import {
  begin,
  checkCalendar,
  checkTiming,
  compileCalendar,
  DEFAULT_MISFIRE,
  describe,
  excludedBy,
  fireTimes,
  formatInstant,
  goOnAfter,
  skipThrough,
  step,
  wallTimeToInstant,
} from "./index.ts";
import { DAY, HOUR, MINUTE, SECOND } from "./time.ts";

const at = (text) => Date.parse(`${text}Z`);
const MONDAY = at("2027-01-04T00:00");
const TEN_YEARS = 3653 * DAY;

const cron = (expression, zone = "UTC") => ({ kind: "cron", expression, zone });
const interval = (everyMs, repeatCount) => ({ kind: "interval", everyMs, repeatCount });
const once = { kind: "once", at: MONDAY };
const window = { kind: "dailyWindow", everyMs: HOUR, fromMs: 9 * HOUR, toMs: 11 * HOUR, weekdays: [], zone: "UTC" };
const days = { kind: "calendarInterval", every: 1, unit: "day", zone: "America/New_York" };
const calendar = (exclusion, zone = "UTC") => checkCalendar({ name: "c", description: "", zone, exclusion });
const except = (...weekdays) => [compileCalendar(calendar({ kind: "weekly", weekdays }))];
const refusal = (field) => expect.objectContaining({ name: "ScheduleError", field });

function planOf(schedule, { calendars = [], misfire, ...timing } = {}) {
  const policy = { ...DEFAULT_MISFIRE, ...misfire };
  return { timing: checkTiming({ schedule, ...timing }, policy), misfire: policy, calendars, seed: "seed" };
}

const stepAt = (plan, now) => step(plan, begin(plan, MONDAY), now);
const preview = (plan, after, count) => fireTimes(plan, begin(plan, after), after, count);

group("daylight saving", () => {
  test.each([
    ["30 2 * * *", "America/New_York", "2026-03-07T12:00", ["2026-03-08T07:00", "2026-03-09T06:30"]],
    ["30 1 * * *", "America/New_York", "2026-10-31T12:00", ["2026-11-01T05:30", "2026-11-02T06:30"]],
    ["5 2 * * *", "Europe/Berlin", "2024-10-27T01:00", ["2024-10-28T01:05"]],
    ["30 * * * *", "Europe/Helsinki", "2017-10-29T01:45", ["2017-10-29T02:30"]],
    ["* * * * * ?", "Europe/Brussels", "2018-10-28T00:59:59", ["2018-10-28T01:00"]],
    ["30 1 * * *", "Europe/London", "2025-03-29T12:00", ["2025-03-30T01:00", "2025-03-31T00:30"]],
    ["0 12 * * *", "Pacific/Apia", "2011-12-29T23:00", ["2011-12-30T10:00", "2011-12-30T22:00"]],
  ])("%s in %s after %s", (expression, zone, after, expected) => {
    expect(preview(planOf(cron(expression, zone)), at(after), expected.length)).toEqual(expected.map(at));
  });

  test("a daily window follows the clocks", () => {
    const evenings = { everyMs: 2 * HOUR, fromMs: 17 * HOUR, toMs: 19.5 * HOUR, weekdays: [1, 2, 3, 4, 5] };
    const plan = planOf({ ...window, ...evenings, zone: "America/New_York" });
    expect(preview(plan, at("2020-03-07T00:00"), 2)).toEqual([at("2020-03-09T21:00"), at("2020-03-09T23:00")]);
  });

  test.each([
    [{}, "2026-03-08T07:00"],
    [{ skipDayIfHourDoesNotExist: true }, "2026-03-09T06:30"],
    [{ driftWithDaylightSaving: true }, "2026-03-08T07:30"],
  ])("a day after 02:30, with %j", (options, expected) => {
    expect(preview(planOf({ ...days, ...options }), at("2026-03-07T07:30"), 1)).toEqual([at(expected)]);
  });

  test("wall times become instants, and instants text", () => {
    expect(wallTimeToInstant(at("2026-03-08T02:30"), "america/new_york")).toBe(at("2026-03-08T07:00"));
    expect(wallTimeToInstant(at("2026-11-01T01:30"), "America/New_York")).toBe(at("2026-11-01T05:30"));
    expect(formatInstant(MONDAY, "Asia/Seoul")).toBe("2027-01-04 09:00:00 KST");
  });
});

group("input", () => {
  test.each([
    ["cron.expression", { schedule: cron("0 0 * * L") }],
    ["cron.time_zone", { schedule: cron("@daily", "Asia/Seul") }],
    ["cron.time_zone", { schedule: cron("@daily", "constructor") }],
    ["interval.every", { schedule: interval(0) }],
    ["interval.every", { schedule: interval(Number.NaN) }],
    ["calendar_interval.every", { schedule: { ...days, every: 0 } }],
    ["calendar_interval.unit", { schedule: { ...days, unit: "fortnight" } }],
    ["daily_window.end_time_of_day", { schedule: { ...window, weekdays: [1], toMs: HOUR } }],
    ["daily_window.days_of_week", { schedule: { ...window, weekdays: [0] } }],
    ["jitter", { schedule: once, jitterMs: -1 }],
    ["end_time", { schedule: once, endTime: Number.NaN }],
  ])("a bad %s is refused when given, and when read back", (field, timing) => {
    expect(() => checkTiming(timing)).toThrow(refusal(field));
    const progress = begin(planOf(once), MONDAY);
    expect(() => step({ ...planOf(once), timing }, progress, MONDAY)).toThrow(refusal(field));
  });

  test("parts that contradict each other are refused", () => {
    expect(() => planOf(interval(1), { startTime: MONDAY, endTime: MONDAY - 1 })).toThrow(refusal("end_time"));
    expect(() => planOf(once, { startTime: MONDAY + 1 })).toThrow(refusal("start_time"));
    const misfire = { policy: "nowWithExistingCount" };
    expect(() => planOf(cron("@daily"), { misfire })).toThrow(refusal("misfire.policy"));
  });

  test.each([
    ["holiday.dates", { kind: "holiday", dates: ["2027-02-29"] }],
    ["holiday.dates", { kind: "holiday", dates: ["25/12/2027"] }],
    ["annual.month_days", { kind: "annual", monthDays: ["13-01"] }],
    ["monthly.days_of_month", { kind: "monthly", daysOfMonth: [32] }],
    ["daily.end_time_of_day", { kind: "daily", fromMs: HOUR, toMs: 0, invert: false }],
    ["cron.expression", { kind: "cron", expression: "never" }],
  ])("a calendar with bad %s is refused", (field, exclusion) => {
    expect(() => calendar(exclusion)).toThrow(refusal(field));
  });

  test("every spelling of a timing has one fingerprint", () => {
    const typed = { jitterMs: 0, calendar: "", schedule: cron(" 0  0 9\t? * mon-fri\r\n", " asia/SEOUL") };
    expect(JSON.stringify(checkTiming(typed))).toBe(
      '{"schedule":{"kind":"cron","expression":"0 0 9 ? * MON-FRI","zone":"Asia/Seoul"}}',
    );
    expect(planOf({ ...window, zone: "" })).toStrictEqual(planOf({ ...window, weekdays: [7, 6, 5, 4, 3, 2, 1, 1] }));
    const { exclusion } = calendar({ kind: "annual", monthDays: ["12-25", " 2-29", "02-29"] });
    expect(exclusion.monthDays).toEqual(["02-29", "12-25"]);
  });

  test("an ambiguous line without ? is refused with both spellings", () => {
    expect(() => planOf(cron("0 0 9 * * 1-5"))).toThrow(/"0 0 9 \? \* SUN-THU" for Quartz.*"0 0 9 \? \* MON-FRI" for/);
    expect(() => planOf(cron("0 0 9 15 * MON"))).toThrow('"0 0 9 15 * ?" or "0 0 9 ? * MON"');
  });

  test.each([
    [cron("30 7 * * 4"), "At 07:30 on Thursday (UTC)"],
    [cron("0 30 7 ? * 4"), "At 07:30 on Wednesday (UTC)"],
    [cron("0 0 9 * * MON-FRI", "Asia/Seoul"), "At 09:00 on Monday to Friday (Asia/Seoul)"],
    [cron("0 0 9,17 * * *"), "At 09:00 and 17:00 every day (UTC)"],
    [cron("* * * * * ?"), "Every second (UTC)"],
    [cron("@hourly"), "Every hour (UTC)"],
    [cron("5 * * * *"), "At minute 5 of every hour (UTC)"],
    [cron("*/15 9-17 * * *"), "Every 15 minutes during hours 9 to 17 (UTC)"],
    [cron("*/25 */2 * * *"), "At minutes 0, 25 and 50 of every 2nd hour (UTC)"],
    [cron("0 0 1,15 * 1"), "At 00:00 on the 1st and 15th of the month, and also on Monday (UTC)"],
    [cron("0 0 0 ? JAN 6#3 2030"), "At 00:00 on the 3rd Friday of the month in January in 2030 (UTC)"],
    [cron("0 0 0 15W,L * ?"), "At 00:00 on the weekday nearest the 15th and the last day of the month (UTC)"],
    [interval(90 * MINUTE, 3), "Every 90 minutes, 4 times in all"],
    [{ ...days, every: 2, unit: "month" }, "Every 2 months at the same time of day (America/New_York)"],
    [window, "Every hour from 09:00 to 11:00 every day (UTC)"],
    [once, "Once, at 2027-01-04 00:00:00 UTC"],
  ])("%j in words", (schedule, words) => {
    expect(describe(planOf(schedule).timing)).toBe(words);
  });
});

group("misfires", () => {
  test("skip drops what is later than the threshold, and no more", () => {
    const plan = planOf(cron("0/15 * * * * ?"), { misfire: { policy: "skip", thresholdMs: 5 * SECOND } });
    const skipped = { first: MONDAY, last: MONDAY + 30 * SECOND, count: 3 };
    const progress = expect.objectContaining({ next: MONDAY + 45 * SECOND });
    expect(stepAt(plan, MONDAY + 42 * SECOND)).toEqual({ skipped, progress });
    expect(stepAt(plan, MONDAY + 50 * SECOND)).toMatchObject({ skipped, fire: MONDAY + 45 * SECOND });
  });

  test("fire once runs the earliest missed occurrence, also after the end time", () => {
    expect(stepAt(planOf(cron("@daily")), MONDAY + 9 * HOUR)).toMatchObject({ fire: MONDAY });
    expect(stepAt(planOf(cron("@daily"), { endTime: MONDAY + 2 * DAY }), MONDAY + 9 * DAY)).toMatchObject({
      fire: MONDAY,
      skipped: { first: MONDAY + DAY, last: MONDAY + 2 * DAY, count: 2 },
      progress: { next: null },
    });
  });

  test("catch up begins at the edge of its window", () => {
    expect(stepAt(planOf(interval(HOUR), { misfire: { policy: "catchUp" } }), MONDAY + 2 * DAY)).toMatchObject({
      skipped: { first: MONDAY, count: 24 },
      fire: MONDAY + DAY,
      progress: { next: MONDAY + DAY + HOUR },
    });
  });

  test.each(["fireOnce", "catchUp", "nowWithExistingCount"])("a one-shot survives ten years under %s", (policy) => {
    const stepped = stepAt(planOf(once, { misfire: { policy } }), MONDAY + TEN_YEARS);
    expect(stepped).toMatchObject({ fire: MONDAY, progress: { next: null } });
  });

  test("a long outage is counted exactly for an interval, and closely for anything else", () => {
    const skipped = (schedule, calendars) => stepAt(planOf(schedule, { calendars }), MONDAY + TEN_YEARS).skipped;
    expect(skipped(interval(1))).toEqual({ first: MONDAY + 1, last: MONDAY + TEN_YEARS, count: TEN_YEARS });
    const { count, estimated } = skipped(cron("* * * * * ?"), except(6, 7));
    expect(estimated).toBe(true);
    expect(count / (TEN_YEARS / SECOND)).toBeCloseTo(5 / 7, 1);
  });

  test("resuming goes on at the next slot, and leaves a one-shot due", () => {
    const resume = (plan) => skipThrough(plan, begin(plan, MONDAY), MONDAY + 20 * SECOND);
    expect(resume(planOf(interval(5 * SECOND)))).toMatchObject({
      skipped: { count: 5 },
      progress: { next: MONDAY + 25 * SECOND },
    });
    expect(resume(planOf(once))).toEqual({ progress: expect.objectContaining({ next: MONDAY }) });
  });

  test("a time set by hand fires, and does not make a one-shot fire twice", () => {
    const byHand = (plan, next) => step(plan, { ...begin(plan, MONDAY), next }, next);
    expect(byHand(planOf(cron("@daily")), MONDAY + 7)).toMatchObject({
      fire: MONDAY + 7,
      progress: { next: MONDAY + DAY },
    });
    expect(byHand(planOf(once), MONDAY - HOUR)).toMatchObject({ fire: MONDAY - HOUR, progress: { next: null } });
  });

  test("a daily window's count is shared between its past and its preview", () => {
    const plan = planOf({ ...window, repeatCount: 3 });
    const { progress } = stepAt(plan, MONDAY + 9 * HOUR);
    expect(fireTimes(plan, progress, 0, 9)).toEqual([9, 10, 11, 33].map((hour) => MONDAY + hour * HOUR));
    expect(fireTimes(plan, progress, MONDAY + DAY, 9)).toEqual([MONDAY + 33 * HOUR]);
  });
});

group("calendars", () => {
  const cronCalendar = (expression) => [compileCalendar(calendar({ kind: "cron", expression }))];

  test("a trigger that never fires has no first time", () => {
    expect(begin(planOf(cron("0 0 31 2 *")), MONDAY).next).toBeNull();
    expect(begin(planOf(cron("0 0 29 2 *")), MONDAY).next).toBe(at("2028-02-29T00:00"));
    expect(begin(planOf(interval(7 * DAY), { calendars: except(1) }), MONDAY).next).toBeNull();
    expect(begin(planOf(cron("* * * * * ?"), { calendars: cronCalendar("* * * * * ?") }), MONDAY).next).toBeNull();
  });

  test("an exclusion that lasts for years is crossed", () => {
    const plan = planOf(cron("* * * * * ?"), { calendars: cronCalendar("* * * * * ? 2027-2090") });
    expect(begin(plan, MONDAY).next).toBe(at("2091-01-01T00:00"));
  });

  test("a search that runs out of budget neither ends the trigger nor fires it", () => {
    const open = planOf(cron("0 * * * * ?"));
    const plan = { ...open, calendars: cronCalendar("0 * * * * ? 2027") };
    expect(() => begin(plan, MONDAY)).toThrow(refusal("calendar"));
    let stepped = { progress: goOnAfter(plan, begin(open, MONDAY), MONDAY) };
    for (let turn = 0; turn < 3 && !stepped.fire; turn++) stepped = step(plan, stepped.progress, stepped.progress.next);
    expect(stepped.fire).toBe(at("2028-01-01T00:00"));
  });

  test("an edit strands a trigger, and another brings it back without its past", () => {
    const open = planOf(interval(7 * DAY));
    const stranded = goOnAfter({ ...open, calendars: except(1) }, stepAt(open, MONDAY).progress, MONDAY + HOUR);
    expect(stranded.next).toBeNull();
    expect(goOnAfter(open, stranded, MONDAY + 8 * DAY).next).toBe(MONDAY + 14 * DAY);
  });

  test("an edit keeps an overdue time that is still included", () => {
    const plan = planOf(cron("@daily"), { calendars: except(3) });
    expect(goOnAfter(plan, begin(plan, MONDAY), MONDAY - 1).next).toBe(MONDAY);
  });

  test("a calendar is read in its own zone", () => {
    const holiday = compileCalendar(calendar({ kind: "holiday", dates: ["2027-01-04"] }, "Asia/Seoul"));
    expect(excludedBy([...except(3), holiday], MONDAY - 9 * HOUR)).toBe(holiday);
    expect(excludedBy([holiday], MONDAY + 15 * HOUR)).toBeUndefined();
  });
});

test("jitter is spread by the seed, and an edit between slot and fire does not lose the fire", () => {
  const plan = planOf(cron("*/10 * * * *"), { jitterMs: MINUTE });
  const delays = Array.from({ length: 600 }, (_, seed) => begin({ ...plan, seed: `${seed}` }, MONDAY).next - MONDAY);
  expect(new Set(delays.map((delay) => Math.floor(delay / SECOND))).size).toBe(60);

  const progress = begin(plan, MONDAY);
  expect(progress.next).toBeGreaterThan(MONDAY + 1);
  expect(skipThrough(plan, progress, MONDAY + 1)).toEqual({ progress });
  expect(goOnAfter(plan, progress, MONDAY - 1)).toEqual(progress);
});
