import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../server/index.ts";
import { insertRows } from "../../server/store/bulk.ts";
import { connectTo } from "../support/client.ts";
import type { Row } from "../support/mysql.ts";
import { failure, HOUR, iso, key, MINUTE, SECOND, Stage } from "../support/reads.ts";
import { createDatabase, stores } from "../support/stores.ts";

const nameOf = ({ job }: Row) => job.key.name;
const keyText = ({ group, name }: Row) => `${group}/${name}`;
const inBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));

describe.each(stores)("listings on %s", (store) => {
  const stage = new Stage(store);

  test("any filter and page size gives each match once, in order", async () => {
    const scene = await stage.scene();
    const groups = ["a", "A", "a ", "é", "\uFF5E", "🙂"];
    const anyJob = fc.record({
      group: fc.constantFrom(...groups),
      prefix: fc.constantFrom("x", "x%", "x_", "X", "🙂"),
      handler: fc.constantFrom("h", "H", "h "),
      minutes: fc.integer({ min: 1, max: 3 }),
      priority: fc.integer({ min: 4, max: 6 }),
      paused: fc.boolean(),
    });
    const sample = await fc.sample(anyJob, { seed: 1, numRuns: 60 });
    const jobs = sample.map((job, index) => ({ ...job, name: `${job.prefix}${index}` }));
    const requests = jobs.map(({ group, name, handler, minutes, priority, paused }) => ({
      job: { key: { group, name }, handler },
      triggers: [{ once: { at: scene.at(minutes * MINUTE) }, priority, initial: { paused } }],
    }));
    await scene.call("scheduleJobs", { requests });
    await scene.call("scheduleJobs", { namespace: "neighbour", requests: requests.slice(0, 10) });

    const maybe = <T>(...values: T[]) => fc.option(fc.constantFrom(...values), { nil: undefined, freq: 2 });
    const filters = fc.record({
      pageSize: fc.constantFrom(3, 7, 100),
      group: maybe(...groups, "none"),
      handler: maybe("h", "h "),
      namePrefix: maybe("x", "x%", "x_1", "🙂"),
      paused: maybe(true, false),
      from: maybe(2),
      before: maybe(3),
    });
    const property = fc.asyncProperty(filters, async ({ namePrefix, paused, from, before, ...shared }) => {
      const scoped = jobs.filter((job) => (shared.group ?? job.group) === job.group);
      const handled = scoped.filter((job) => (shared.handler ?? job.handler) === job.handler);
      const named = handled.filter(({ name }) => name.startsWith(namePrefix ?? ""));
      const listed = await scene.all("listJobs", { ...shared, namePrefix });
      expect(listed.map(nameOf).sort()).toEqual(named.map(({ name }) => name).sort());

      const due = handled
        .filter((job) => (paused ?? job.paused) === job.paused)
        .filter(({ minutes }) => minutes >= (from ?? 0) && minutes < (before ?? 9))
        .sort((a, b) => a.minutes - b.minutes || b.priority - a.priority);
      const triggers = await scene.all("listTriggers", {
        ...shared,
        state: paused === undefined ? undefined : paused ? "TRIGGER_STATE_PAUSED" : "TRIGGER_STATE_WAITING",
        nextFireAfter: from && scene.at(from * MINUTE),
        nextFireBefore: before && scene.at(before * MINUTE),
      });
      expect(triggers.map((trigger) => keyText(trigger.key))).toEqual(due.map(keyText));
    });
    await fc.assert(property, { seed: 2, numRuns: 25 });

    await scene.call("pause", { target: { group: "empty" } });
    const listed = await scene.all("listGroups", { pageSize: 2 });
    expect(listed.map(({ name }) => name)).toEqual([...groups, "empty"].sort(inBytes));
    expect(await scene.all("listGroups", { pausedOnly: true })).toEqual([
      { name: "empty", paused: { actor: "anonymous", time: scene.at(0) } },
    ]);
  });

  test("a token is good only for the filter that gave it", async () => {
    const scene = await stage.scene();
    for (const name of ["a", "b"]) await scene.schedule(name, { cron: { expression: "@yearly" } });
    const { nextPageToken: pageToken } = await scene.call("listJobs", { pageSize: 1 });
    const last = await scene.call("listJobs", { pageSize: 1, pageToken });
    expect([last.jobs.map(nameOf), last.nextPageToken]).toEqual([["b"], undefined]);

    const refusal = /invalid_argument.*page_token/;
    await expect(scene.call("listJobs", { pageToken, group: "g" })).rejects.toThrow(refusal);
    await expect(scene.call("listJobs", { pageToken, namespace: "other" })).rejects.toThrow(refusal);
    await expect(scene.call("listTriggers", { pageToken })).rejects.toThrow(refusal);
    await expect(scene.call("listJobs", { pageToken: "2" })).rejects.toThrow(refusal);
    await expect(scene.call("listJobs", { pageSize: -1 })).rejects.toThrow(/page_size/);
  });

  test("a page ends before it would pass the size of a message", async () => {
    const scene = await stage.scene();
    const data = { text: "x".repeat(250_000) };
    for (let index = 10; index < 30; index++) {
      await scene.call("scheduleJob", { job: { key: key(`${index}`), handler: "work", data, durable: true } });
    }
    const first = await scene.call("listJobs", { includeData: true });
    const second = await scene.call("listJobs", { includeData: true, pageToken: first.nextPageToken });
    expect([first.jobs.length, second.jobs.length, second.jobs[0].job.data.text.length]).toEqual([16, 4, 250_000]);
    expect((await scene.call("listJobs")).jobs.map(({ job }: Row) => job.data)).toEqual(Array(20).fill(undefined));
  });

  test("a filter that seldom matches has its match on the first page", async () => {
    const scene = await stage.scene();
    await scene.schedule("job", [], { durable: true });
    const digits = `(${[...Array(80).keys()].map((digit) => `SELECT ${digit} AS D`).join(" UNION ALL ")})`;
    await stage.database.query(
      `INSERT INTO DETENT_HISTORY (JOB_ID, SCHED_TIME, TRIGGER_ID, SCHED_NAME, HANDLER, STATE, END_TIME)
       SELECT JOB_ID, a.D * 80 + b.D, 1, SCHED_NAME, CASE WHEN a.D + b.D = 0 THEN 'rare' ELSE 'work' END, 'FAILED', ?
       FROM DETENT_JOBS, ${digits} a, ${digits} b WHERE SCHED_NAME = ?`,
      [stage.now, scene.namespace],
    );
    expect(await scene.call("listRuns", { handler: "rare" })).toMatchObject({ runs: [{ scheduledTime: iso(0) }] });
    expect(await scene.all("listRuns", { handler: "rare" })).toHaveLength(1);
    expect((await scene.call("listRuns", { pageSize: 5000 })).runs).toHaveLength(1000);
  });

  test("runs: live ones first, then the newest, with their attempts", async () => {
    const scene = await stage.scene();
    const worker = await scene.watch(1);
    await scene.schedule("ok", { key: key("its-trigger"), once: { at: scene.at(0) } });
    await stage.advance(SECOND);
    await worker.finish();
    await scene.schedule("bad", undefined, { key: key("bad", "other"), retry: { maxAttempts: 2 } });
    await worker.finish(failure("first"));
    await stage.advance(SECOND);
    await worker.finish(failure("second"));
    await scene.schedule("skipped", {
      cron: { expression: "5,6 * * * *" },
      misfire: { policy: "MISFIRE_POLICY_SKIP" },
    });
    await stage.advance(10 * MINUTE);
    await scene.schedule("busy");
    await scene.schedule("queued", undefined, { handler: "absent" });

    const runs = await scene.all("listRuns", { pageSize: 2 });
    const now = iso(stage.now);
    expect(runs).toMatchObject([
      { jobKey: key("busy"), state: "RUN_STATE_EXECUTING", attempts: [{ number: 1, worker: "worker-1" }] },
      { jobKey: key("queued"), state: "RUN_STATE_QUEUED", readyTime: now },
      { reason: "misfire", skipped: { count: "2", lastScheduledTime: scene.at(6 * MINUTE) }, endTime: now },
      { state: "RUN_STATE_FAILED", reason: "second", attempts: [{ error: "first" }, { number: 2, lateness: "1s" }] },
      { triggerKey: key("its-trigger"), attempts: [{ outcome: "ATTEMPT_OUTCOME_SUCCEEDED", duration: "1s" }] },
    ]);
    expect(runs[0]?.deadline).toBe(iso(stage.now + 15 * MINUTE));
    for (const run of runs) {
      expect(await scene.call("getRun", { runId: run.runId })).toEqual({ run });
      await expect(scene.call("getRun", { runId: run.runId, namespace: "other" })).rejects.toThrow(/not_found/);
      expect(await scene.all("listRuns", { jobKey: run.jobKey })).toEqual([run]);
      expect(await scene.all("listRuns", { states: [run.state] })).toEqual([run]);
    }
    expect(await scene.all("listRuns", { group: "other" })).toEqual([runs[3]]);
    expect(await scene.all("listRuns", { handler: "absent" })).toEqual([runs[1]]);
    expect(await scene.all("listRuns", { jobKey: key("ok"), states: ["RUN_STATE_FAILED"] })).toEqual([]);
    expect(await scene.all("listRuns", { jobKey: key("unknown") })).toEqual([]);
  });

  test("a spent trigger, and the job that it leaves, are gone before their rows are", async () => {
    const scene = await stage.scene();
    await scene.schedule("firing");
    await scene.schedule("later", { cron: { expression: "@yearly" } });
    await scene.schedule("spent", { cron: { expression: "@yearly" } }, { key: key("spent", "other") });
    // Draining stops the pass that would remove the rows.
    await stage.server.engine.drain();
    await scene.update("QRTZ_TRIGGERS", "TRIGGER_STATE = 'COMPLETE', NEXT_FIRE_TIME = NULL", "JOB_NAME = 'spent'");

    expect((await scene.all("listJobs")).map(nameOf)).toEqual(["firing", "later"]);
    expect(await scene.all("listTriggers", { pageSize: 1 })).toMatchObject([
      { key: key("later") },
      { key: key("firing"), state: "TRIGGER_STATE_COMPLETE" },
    ]);
    expect(await scene.all("listGroups")).toEqual([{ name: "g" }]);
    await expect(scene.call("getJob", { key: key("spent", "other") })).rejects.toThrow(/not_found/);
    const details = "SELECT JOB_NAME FROM QRTZ_JOB_DETAILS WHERE SCHED_NAME = ? ORDER BY JOB_NAME";
    expect(await stage.prompt(details, [scene.namespace])).toMatchObject([
      { JOB_NAME: "firing" },
      { JOB_NAME: "later" },
    ]);
    await stage.stop();
  });

  test("corrupt rows are listed with the others", async () => {
    const scene = await stage.scene();
    for (const name of ["a", "b", "c"]) await scene.schedule(name, { interval: { every: `${HOUR / SECOND}s` } });
    await scene.call("putCalendar", { calendar: { name: "days", monthly: { daysOfMonth: [1] } } });
    await scene.update("DETENT_JOBS", "POLICY = '{', JOB_DATA = '[]'", "JOB_NAME = 'a'");
    await scene.update("QRTZ_TRIGGERS", "OPTIONS = 'x'", "JOB_NAME = 'a'");
    await scene.update("QRTZ_TRIGGERS", `OPTIONS = '{"jitterMs":"x"}', TRIGGER_TYPE = 'DAILY_I'`, "JOB_NAME = 'b'");
    await scene.update("QRTZ_CALENDARS", `CALENDAR = '{"zone":1}'`);

    const jobs = await scene.all("listJobs", { includeData: true });
    expect(jobs.map(({ triggers }) => /corrupt/.test(triggers[0].error))).toEqual([true, true, false]);
    expect(await scene.all("listTriggers")).toHaveLength(3);
    expect(await scene.all("listCalendars")).toMatchObject([{ name: "days", description: /corrupt/ }]);
    for (const detail of ["x", '{"attempts":3}', '{"attempts":[{}]}', '{"progress":{},"stop":{"reason":1}}']) {
      await scene.update("DETENT_RUNS", `DETAIL = '${detail}'`);
      expect((await scene.all("listRuns")).map(({ reason }) => /corrupt/.test(reason))).toEqual([true, true, true]);
      expect(await scene.call("explain", { key: key("a") })).toMatchObject({ cause: "CAUSE_NO_WATCHER" });
    }
  });
});

test.each(stores)("live jobs and groups are listed from behind many that have ended, on %s", async (store) => {
  const database = await createDatabase(store);
  onTestFinished(() => database.drop());
  const server = await startServer({ database: database.url, port: 0 });
  onTestFinished(() => server.stop());
  const ended = Array.from({ length: 12_000 }, (_, index) => ({
    ...{ JOB_ID: -1 - index, SCHED_NAME: "default", JOB_GROUP: `a-${index}`, JOB_NAME: "n", HANDLER: "work" },
    ...{ DEFINITION_HASH: "", REVISION: 1, EDITED_BY: "", EDITED_TIME: Date.now() },
  }));
  await insertRows(server.engine.db, "DETENT_JOBS", ended);
  const client = connectTo(server.url);
  const triggers = [{ schedule: { case: "cron", value: { expression: "@yearly" } } }];
  await client.scheduleJob({ job: { key: { group: "z", name: "n" }, handler: "work" }, triggers });
  await client.scheduleJob({ job: { key: { group: "y", name: "n" }, handler: "work", durable: true } });

  for (const filter of [{}, { handler: "work" }, { namePrefix: "n" }]) {
    const { jobs, nextPageToken } = await client.listJobs(filter);
    expect([jobs.map(({ job }) => job.key.group).sort(), nextPageToken]).toEqual([["y", "z"], ""]);
  }
  expect((await client.listGroups({})).groups.map(({ name }) => name)).toEqual(["y", "z"]);
});
