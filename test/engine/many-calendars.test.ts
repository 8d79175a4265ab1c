// A namespace may have a calendar for each of its tenants. Nothing may then cost in proportion to all of them.

import { expect, onTestFinished, test, vi } from "vitest";
import { CalendarCache } from "../../server/engine/calendar-cache.ts";
import { insertRows } from "../../server/store/bulk.ts";
import { rowCounter, type Statement } from "../support/rows-read.ts";
import { cron, DAY, HOUR, job, onEachStore, range, refusal } from "./support.ts";

onEachStore((t) => {
  const dateOf = (day: number) => t.at(day * DAY).slice(0, 10);
  const holidays = (name: string, days: number[], base?: string) =>
    t.api.putCalendar({ calendar: { name, base, holiday: { dates: days.map(dateOf) } } });
  const daily = (calendar: string) => cron("0 9 * * *", { calendar });

  /** Stores calendars named "tenant-0" and so on, quicker than calls would. */
  async function addTenants(count: number, base: string, days = [100]): Promise<void> {
    const exclusion = { kind: "holiday", dates: days.map(dateOf) };
    const rows = range(count).map((n) => ({
      SCHED_NAME: t.namespace,
      CALENDAR_NAME: `tenant-${n}`,
      CALENDAR: JSON.stringify({ name: `tenant-${n}`, description: "", zone: "UTC", exclusion, base }),
      BASE_NAME: base,
    }));
    await t.engine.db.transaction((tx) => insertRows(tx, "QRTZ_CALENDARS", rows));
  }

  /** The reads of calendars during `work`, how many rows they gave, and on MySQL how many it looked at. */
  async function costOf(work: () => Promise<unknown>) {
    const prototype = await t.engine.db.q.getExecutor().provideConnection(async (held) => Object.getPrototypeOf(held));
    const spy = vi.spyOn(prototype, "executeQuery");
    onTestFinished(() => spy.mockRestore());
    await work();
    const reads = spy.mock.calls
      .map(([query], index) => ({ ...(query as Statement), result: spy.mock.results[index]?.value }))
      .filter(({ sql }) => /^\s*SELECT.*QRTZ_CALENDARS/is.test(sql));
    spy.mockRestore();
    const results = await Promise.all(reads.map(({ result }) => result));
    const examined = t.store === "sqlite" ? 0 : await (await rowCounter(t.database))(reads);
    return { statements: reads.length, rows: results.flatMap(({ rows }) => rows).length, examined };
  }

  test("among 5,000 calendars, a call reads only those that it names", async () => {
    await holidays("country", [1]);
    await holidays("other", [2]);
    await addTenants(5000, "country");
    const worker = await t.worker();
    const calls = {
      schedule: () => t.schedule("a", daily("tenant-7")),
      create: () => holidays("new", [3], "country"),
      edit: () => holidays("tenant-8", [3], "country"),
      rebase: () => holidays("tenant-7", [3], "other"),
      fire: async () => expect(await worker.workAt(9 * HOUR)).toHaveLength(1),
      delete: () => t.api.deleteCalendar({ name: "tenant-9" }),
      refuse: async () => expect(await refusal(t.api.deleteCalendar({ name: "country" }))).toContain("CALENDAR_IN_USE"),
      preview: () => t.api.previewSchedule({ trigger: daily("tenant-10") }),
      list: () => t.api.listCalendars({ pageSize: 5 }),
      pause: () => t.api.setHandlerLimits({ handler: "work", limits: { maxConcurrency: 5 } }),
    };
    for (const [name, call] of Object.entries(calls)) {
      const { statements, rows, examined } = await costOf(call);
      expect.soft(statements, name).toBeLessThanOrEqual(6);
      expect.soft(rows, name).toBeLessThanOrEqual(20);
      expect.soft(examined, name).toBeLessThanOrEqual(60);
    }
  });

  test("a batch reads its calendars together, and once", async () => {
    await holidays("country", [1]);
    await addTenants(300, "country");
    const requests = range(200).map((n) => job(`job-${n}`, daily(`tenant-${n}`)));
    expect(await costOf(() => t.api.scheduleJobs({ requests }))).toMatchObject({ statements: 2, rows: 201 });
    expect(await costOf(() => t.moveTo(9 * HOUR))).toMatchObject({ statements: 0 });
    expect(await t.nextOf("job-199")).toBe(2 * DAY + 9 * HOUR);
  });

  test("an edit of a shared base reaches every page of its dependents, and of their users", async () => {
    await holidays("country", [50]);
    await addTenants(2100, "country");
    await holidays("team 🌍", [60], "tenant-999");
    const crowd = range(1001).map((n) => job(`crowd-${n}`, daily("tenant-1")));
    const others = ["country", "tenant-0", "tenant-10", "tenant-2099", "tenant-999", "team 🌍"];
    await t.api.scheduleJobs({ requests: crowd.slice(1) });
    await t.api.scheduleJobs({ requests: [crowd[0], ...others.map((name) => job(name, daily(name)))] });
    const { statements } = await costOf(async () => expect((await holidays("country", [0])).movedCount).toBe("1007"));
    expect(statements).toBeLessThan(25);
    for (const name of others) expect(await t.nextOf(name), name).toBe(DAY + 9 * HOUR);
  });

  test("a new base is refused if it makes a dependent's chain too long", async () => {
    for (const side of ["upper", "lower"]) {
      for (const n of range(5)) await holidays(`${side}-${n}`, [9], n > 0 ? `${side}-${n - 1}` : undefined);
    }
    await expect(holidays("lower-0", [9], "upper-3")).rejects.toThrow("calendar_chain of 8");
    await holidays("lower-0", [9], "upper-2");
    await t.schedule("a", daily("lower-4"));
    await holidays("upper-0", [0]);
    expect(await t.nextOf("a")).toBe(DAY + 9 * HOUR);
  });

  test("another node fires by a calendar as it now is", async () => {
    const { api } = await t.addNode();
    await holidays("office", [5]);
    await api.scheduleJob(job("a", daily("office")));
    await holidays("office", [0, 1]);
    const { triggers } = await api.scheduleJob(job("b", daily("office")));
    expect(t.secondsOf(triggers[0].nextFireTime)).toBe(2 * DAY + 9 * HOUR);
  });

  test("a node keeps only as many large calendars as fit, and still serves more at once", async () => {
    await holidays("country", [1]);
    await addTenants(40, "country", range(1000));
    const cache = new CalendarCache(55_000);
    const { q, dialect, run } = t.engine.db;
    const reader = { q, dialect, run: run.bind(t.engine.db), namespace: t.namespace, status: { settingsVersion: 1 } };
    const names = range(40).map((n) => `tenant-${n}`);
    const first = await cache.load(reader, names);
    expect(first.size).toBe(41);
    expect(first.get("tenant-0")?.stretchAt(Date.parse(t.at(999 * DAY))).excluded).toBe(true);
    const second = await cache.load(reader, names);
    expect(names.filter((name) => first.get(name) === second.get(name))).toHaveLength(10);
  });
});
