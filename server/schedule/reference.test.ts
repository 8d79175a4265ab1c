import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import {
  begin,
  checkTiming,
  compileCalendar,
  DEFAULT_MISFIRE,
  describe,
  excludedBy,
  fireTimes,
  misfirePolicyOfQuartz,
  step,
} from "./index.ts";

const WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];
const UNIT_MS = { SECOND: 1000, MINUTE: 60_000, HOUR: 3_600_000 };
const QUARTZ_TYPES = { simple: "SIMPLE", cron: "CRON", calendarInterval: "CAL_INT", dailyTimeInterval: "DAILY_I" };

const iso = (instant) => new Date(instant).toISOString();
const timeOfDay = (text) => Date.parse(`1970-01-01T${text}Z`);
const weekdays = (names) => names.map((name) => WEEKDAYS.indexOf(name) + 1);

function rows(file) {
  const text = readFileSync(new URL(`../../test/reference/${file}.jsonl`, import.meta.url), "utf8");
  return text.trim().split("\n").map(JSON.parse);
}

function scheduleOf(trigger) {
  const { zone, unit, interval } = trigger;
  const repeatCount = trigger.repeatCount < 0 ? undefined : trigger.repeatCount;
  switch (trigger.type) {
    case "simple":
      return { kind: "interval", everyMs: trigger.intervalMs, repeatCount };
    case "cron":
      return { kind: "cron", expression: trigger.expression, zone };
    case "calendarInterval":
      return {
        kind: "calendarInterval",
        every: interval,
        unit: unit.toLowerCase(),
        zone,
        // Quartz keeps the wall time whatever `preserveHourOfDay` says, so no row drifts.
        skipDayIfHourDoesNotExist: trigger.skipDayIfHourDoesNotExist,
      };
    default:
      return {
        kind: "dailyWindow",
        everyMs: interval * UNIT_MS[unit],
        fromMs: timeOfDay(trigger.startTimeOfDay),
        toMs: timeOfDay(trigger.endTimeOfDay),
        weekdays: weekdays(trigger.daysOfWeek),
        zone,
        repeatCount,
      };
  }
}

function calendarsOf(calendar) {
  if (!calendar) return [];
  const exclusion = {
    ...calendar,
    kind: calendar.type,
    weekdays: weekdays(calendar.daysOfWeek ?? []),
    fromMs: timeOfDay(calendar.from),
    toMs: timeOfDay(calendar.to),
  };
  return [
    compileCalendar({ name: "c", description: "", zone: calendar.zone, exclusion }),
    ...calendarsOf(calendar.base),
  ];
}

function planOf({ trigger, calendar }, misfire = DEFAULT_MISFIRE) {
  const endTime = trigger.end ? Date.parse(trigger.end) : undefined;
  const timing = checkTiming({ schedule: scheduleOf(trigger), startTime: Date.parse(trigger.start), endTime }, misfire);
  return { timing, misfire, calendars: calendarsOf(calendar), seed: "" };
}

function cronTimes({ expression, zone, after }, count) {
  const plan = planOf({ trigger: { type: "cron", expression, zone, start: after } });
  expect(describe(plan.timing)).not.toMatch(/undefined|NaN/);
  return fireTimes(plan, begin(plan, 0), Date.parse(after), count).map(iso);
}

/** What an engine that is never late would fire. */
function firesOnTime(plan, progress, count) {
  if (count === 0 || progress.next === null) return [];
  const stepped = step(plan, progress, progress.next);
  return [iso(stepped.fire), ...firesOnTime(plan, stepped.progress, count - 1)];
}

test.each(["cron", "cron-dst", "unix-cron", "quartz-quirks"])("every row of %s.jsonl", (file) => {
  for (const row of rows(file)) {
    // tzdata 2026f keeps Cuba on summer time through that winter, so the gap that this row expects never comes.
    const isOutdated = row.zone === "America/Havana" && row.after === "2027-03-14T03:17:18.000Z";
    const expected = isOutdated ? ["2027-03-14T04:29:00.000Z", ...row.next.slice(0, 7)] : row.next;
    expect.soft(cronTimes(row, 8), JSON.stringify(row)).toEqual(expected);
  }
});

test("every row of cron-invalid.jsonl is refused", () => {
  for (const { expression } of rows("cron-invalid")) {
    expect
      .soft(() => checkTiming({ schedule: { kind: "cron", expression, zone: "UTC" } }), expression)
      .toThrow(expect.objectContaining({ field: "cron.expression" }));
  }
});

test("of the malformed expressions that Quartz lets through, only full names and steps of 0 are accepted", () => {
  for (const row of rows("cron-lenient")) {
    if (/DAY|JANUARY/.test(row.expression)) {
      const expression = row.expression.replace(/([A-Z]{3})[A-Z]+/g, "$1");
      expect(cronTimes(row, 4)).toEqual(cronTimes({ ...row, expression }, 4));
    } else if (row.expression.includes("/0")) {
      expect(cronTimes(row, row.quartz.length)).toEqual(row.quartz);
    } else {
      expect(() => cronTimes(row, 4), row.expression).toThrow(expect.objectContaining({ field: "cron.expression" }));
    }
  }
});

test("every row of triggers.jsonl, previewed and fired", () => {
  for (const row of rows("triggers")) {
    const plan = planOf(row);
    const progress = begin(plan, 0);
    expect.soft(fireTimes(plan, progress, 0, row.count).map(iso), JSON.stringify(row)).toEqual(row.next);
    expect.soft(firesOnTime(plan, progress, row.count), JSON.stringify(row)).toEqual(row.next);
  }
});

test("every row of misfire.jsonl", () => {
  for (const row of rows("misfire")) {
    const check = (actual) => expect.soft(actual, JSON.stringify(row));
    const now = Date.parse(row.now);
    const instant = (text) => text && (text.startsWith("NOW") ? now + Number(text.slice(3)) : Date.parse(text));
    const progressOf = ({ start, nextFireTime, previousFireTime, timesTriggered = 0, repeatCount = -1 }) => ({
      start: instant(start),
      next: instant(nextFireTime),
      previous: instant(previousFireTime),
      timesTriggered,
      repeatCount: repeatCount < 0 ? null : repeatCount,
    });
    const policy = misfirePolicyOfQuartz(QUARTZ_TYPES[row.trigger.type], row.misfireCode, row.trigger.repeatCount);
    // Quartz catches up without limit, and the rows hold for any threshold up to 5 s.
    const plan = planOf(row, { policy, thresholdMs: 5000, catchUpWindowMs: now });
    const before = progressOf(row.before);
    const quartz = progressOf(row.after);
    const following = row.following.map((text) => iso(instant(text)));

    const { fire, progress } = step(plan, before, now);

    if (quartz.next === null) {
      check([fire, progress.next]).toEqual([undefined, null]);
    } else if (quartz.next > now) {
      check({ fire, progress }).toEqual({ fire: undefined, progress: quartz });
      check(firesOnTime(plan, progress, 4).slice(1)).toEqual(following);
    } else {
      // The departures: a late run keeps its own scheduled time, and a restart never fires at an excluded time.
      const restarts = policy.startsWith("now");
      const fires = !restarts || !excludedBy(plan.calendars, now);
      check(fire).toBe(fires ? (restarts ? now : before.next) : undefined);
      check(progress).toMatchObject({
        start: quartz.start,
        repeatCount: quartz.repeatCount,
        timesTriggered: quartz.timesTriggered + (fires ? 1 : 0),
      });
      check(firesOnTime(plan, progress, 3)).toEqual(following);
    }
  }
});
