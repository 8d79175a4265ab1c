// What recurrence rules cost beside cron, on their first day and ten years on, and what a calendar for each job costs.

import assert from "node:assert/strict";
import moment from "moment-timezone";
import { begin, checkTiming, DEFAULT_MISFIRE, type Schedule, step } from "../../server/schedule/index.ts";
import { burst } from "./burst.ts";
import type { Bench, Figures, Lab, Trial } from "./lab.ts";
import { DAY_MS, dailyAt, range, request } from "./work.ts";

const count = 50_000;
/** A whole number of fortnights, so that a rule of every second week is due again. */
const TEN_YEARS_DAYS = 3654;
const ZONE = "Europe/Berlin";

const RULES = [
  "FREQ=DAILY;COUNT=5000",
  "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,WE;COUNT=1000",
  "FREQ=MONTHLY;BYDAY=2TU,4TU",
  "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;COUNT=200",
  "FREQ=MINUTELY;INTERVAL=20;BYHOUR=9,10,11,12,13,14,15,16",
  "FREQ=SECONDLY;COUNT=1000000000",
];
const EXPRESSIONS = ["0 0 9 * * ?", "0 0 9 ? * MON,WED", "0 0 9 ? * TUE#2", "0 0 9 LW * ?", "0 0/20 9-16 * * ?"];

/** No two triggers of any trial have the same start, so none finds the end of its COUNT worked out by another. */
let startTime = Date.parse("2030-01-07T08:00:00Z");

/** Steps a second with no database: for a node's first sight of each trigger, and then for each again. */
function nextFires(schedules: Schedule[], ageDays: number): Trial {
  return async (bench) => {
    const triggers = [...range(bench.sized(count))].map((i) => {
      startTime += 1000;
      const timing = checkTiming({ schedule: schedules[i % schedules.length] as Schedule, startTime });
      const plan = { timing, misfire: DEFAULT_MISFIRE, calendars: [], seed: "" };
      const fresh = begin({ ...plan, timing: { schedule: { kind: "interval", everyMs: 1 }, startTime } }, startTime);
      return { plan, progress: { ...fresh, next: startTime + ageDays * DAY_MS } };
    });
    const stepAll = () => {
      const startedAt = performance.now();
      for (const { plan, progress } of triggers) assert(step(plan, progress, progress.next).progress.next);
      return (triggers.length * 1000) / (performance.now() - startedAt);
    };
    return { count: triggers.length, perSecond: stepAll(), againPerSecond: stepAll() };
  };
}

/** A rule that began `ageDays` ago and is next due at `ms`, in one of several zones. No two jobs have the same text. */
function ruleAt(ms: number, i: number, ageDays: number) {
  const { timeZone } = dailyAt(ms, i).schedule.value;
  const start = moment.tz(ms, timeZone as string).subtract(ageDays, "days");
  const pattern = i % 2 ? "FREQ=DAILY" : "FREQ=WEEKLY;INTERVAL=2";
  const rule = `DTSTART:${start.format("YYYYMMDD[T]HHmmss")}\nRRULE:${pattern};COUNT=${4000 + (i % 1000)}\nEXDATE:${moment.utc(i * DAY_MS + ms + 2 * DAY_MS).format("YYYYMMDD")}`;
  return { schedule: { case: "recurrence" as const, value: { rule, timeZone } } };
}

const ruleBurst = (ageDays: number) => (bench: Bench) =>
  burst(bench, { count, kind: "rule", requestOf: (i, at) => request(i, ruleAt(at, i, ageDays)) });

/** Stores a calendar of twenty holidays for each job, all on one base, and times an edit of each kind after the burst. */
async function withCalendars(lab: Lab, jobs: number): Promise<() => Promise<Figures>> {
  const dates = [...range(20)].map((day) => `2099-01-${String(day + 1).padStart(2, "0")}`);
  const put = async (name: string, base: string, dates: string[]) => {
    const startedAt = performance.now();
    await lab.detent.rpc.putCalendar({ calendar: { name, base, exclusion: { case: "holiday", value: { dates } } } });
    return performance.now() - startedAt;
  };
  await put("country", "", dates);
  const json = JSON.stringify({ description: "", zone: ZONE, exclusion: { kind: "holiday", dates }, base: "country" });
  for (const first of range(jobs, 1000)) {
    const rows = [...range(1000)].map((i) => `('default', 'tenant-${first + i}', '${json}', 'country')`);
    await lab.database.query(
      `INSERT INTO QRTZ_CALENDARS (SCHED_NAME, CALENDAR_NAME, CALENDAR, BASE_NAME) VALUES ${rows.join()}`,
    );
  }
  return async () => ({
    editOneMs: await put("tenant-0", "country", dates.slice(1)),
    editBaseMs: await put("country", "", dates.slice(1)),
  });
}

const rules = RULES.map((rule): Schedule => ({ kind: "recurrence", rule, zone: ZONE }));
const crons = EXPRESSIONS.map((expression): Schedule => ({ kind: "cron", expression, zone: ZONE }));

export const RECURRENCE_TRIALS: Record<string, Trial> = {
  "next-fire-cron": nextFires(crons, 0),
  "next-fire-rule": nextFires(rules, 0),
  "next-fire-old-rule": nextFires(rules, TEN_YEARS_DAYS),
  "rule-burst": ruleBurst(0),
  "old-rule-burst": ruleBurst(TEN_YEARS_DAYS),
  "calendars-burst": (bench) =>
    burst(bench, {
      count: 2 * count,
      kind: "calendars",
      prepare: withCalendars,
      requestOf: (i, at) => request(i, { ...dailyAt(at, i), calendar: `tenant-${i}` }),
    }),
};

export const RECURRENCE_SCENARIOS: Record<string, string[]> = {
  "next-fire": ["next-fire-cron", "next-fire-rule", "next-fire-old-rule"],
  recurrence: ["cron-burst", "rule-burst", "old-rule-burst"],
};
