// Runs that are committed ahead of their time, on the real clock. The lead is stretched, so that a test can act between
// the commit and the instant. What each test asserts holds however slow the machine is.

import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Lead } from "../../server/engine/fire/lead.ts";
import { jobRequest, post, serve, type TestServer } from "../api/support.ts";
import { createDatabase, type StoreName, stores } from "../support/stores.ts";

const PATIENTLY = { timeout: 20_000, interval: 10 };
const once = (time: number) => ({ once: { at: new Date(time).toISOString() } });

async function setUp(store: StoreName, capacity = 100) {
  const spies = [
    vi.spyOn(Lead.prototype, "ms", "get").mockReturnValue(490),
    vi.spyOn(Lead.prototype, "lookAheadMs", "get").mockReturnValue(500),
  ];
  const database = await createDatabase(store);
  onTestFinished(async () => {
    for (const spy of spies) spy.mockRestore();
    await database.drop();
  });
  const node = await serve({ database: database.url });
  const { engine } = node;
  const watcher = await engine.watch({ namespace: "default", handlers: ["h"], capacity, worker: "w", heldTokens: [] });
  const delivered = [];
  void (async () => {
    for (let message = await watcher.take(1000); message; message = await watcher.take(1000))
      delivered.push(...message.deliveries.map((delivery) => ({ ...delivery, at: Date.now() })));
  })();

  /** Schedules a job for a moment from now, and returns as its run is committed. */
  async function commit(name: string, job = {}, triggerAt = once) {
    const time = Date.now() + 700;
    const started = new Promise<{ isAhead: boolean }>((resolve) => {
      engine.events.on("committed", (activity) => {
        if (activity.started.some((run) => run.scheduledTime === time)) resolve({ isAhead: activity.time < time });
      });
    });
    await post(node, "ScheduleJob", jobRequest(name, job, triggerAt(time)));
    return { name, time, ...(await started) };
  }

  /** The same, again and again until the run is committed ahead. */
  async function commitAhead(job = {}, triggerAt = once) {
    for (let tries = 0; tries < 20; tries++) {
      const run = await commit(`job-${tries}`, job, triggerAt);
      if (run.isAhead) return { ...run, deliveries: () => delivered.filter(({ jobKey }) => jobKey.name === run.name) };
    }
    throw new Error("no run was committed ahead");
  }
  return { database, node, watcher, commit, commitAhead };
}

const runsOf = async (node: TestServer, name: string) =>
  (await post(node, "ListRuns", { jobKey: { name } })).runs ?? [];

describe.each(stores)("on %s", (store) => {
  test("a run is sent at its instant and no sooner, even by a node that is stopping", async () => {
    const { node, commitAhead } = await setUp(store);
    const { time, deliveries } = await commitAhead();
    await node.engine.drain();
    await vi.waitFor(() => expect(deliveries()).toMatchObject([{ attempt: 1, scheduledTime: time }]), PATIENTLY);
    expect(deliveries()[0].at).toBeGreaterThanOrEqual(time);
  });

  test.each([
    ["DeleteJob", (name) => ({ key: { name } })],
    ["Pause", () => ({ target: { handler: "h" } })],
  ])("%s on another node names the run, and is answered after its instant", async (method, request) => {
    const { database, commitAhead } = await setUp(store);
    const peer = await serve({ database: database.url });
    const { name, time, deliveries } = await commitAhead();
    const { begunRunIds } = await post(peer, method, request(name));
    expect(Date.now()).toBeGreaterThanOrEqual(time);
    await vi.waitFor(() => expect(deliveries()).toHaveLength(1), PATIENTLY);
    expect(begunRunIds).toContain(deliveries()[0].runId);
  });

  test("a tenant's run is named by its pause, and under a limit the next takes the ordinary path", async () => {
    const { node, commit, commitAhead } = await setUp(store);
    const { deliveries } = await commitAhead({ tenant: "a" });
    const { begunRunIds } = await post(node, "Pause", { target: { tenant: "a" } });
    await vi.waitFor(() => expect(deliveries()).toMatchObject([{ tenant: "a" }]), PATIENTLY);
    expect(begunRunIds).toContain(deliveries()[0].runId);
    await post(node, "SetHandlerLimits", { handler: "h", limits: { maxConcurrencyPerTenant: 1 } });
    expect(await commit("limited", { tenant: "b" })).toMatchObject({ isAhead: false });
  });

  test("a replace is judged as of the instant, so that no slot before it passes without a record", async () => {
    const { node, commitAhead } = await setUp(store);
    const hourlyFrom = (time: number) => ({ interval: { every: "3600s" }, startTime: new Date(time).toISOString() });
    const { name, time } = await commitAhead({}, hourlyFrom);
    const answer = await post(node, "ScheduleJob", { ...jobRequest(name, {}, hourlyFrom(time - 50)), replace: true });
    expect(Date.now()).toBeGreaterThanOrEqual(time);
    expect(Date.parse(answer.triggers[0].nextFireTime)).toBe(time - 50 + 3_600_000);
    expect((await runsOf(node, name)).map(({ scheduledTime }) => Date.parse(scheduledTime))).toEqual([time]);
  });

  test("the first command of an inbox stops a run that was committed before it", async () => {
    const { database, node, commitAhead, commit } = await setUp(store);
    const { name, time, deliveries } = await commitAhead();
    const request = JSON.stringify({ key: { name } });
    await database.query("INSERT INTO DETENT_INBOX (COMMAND, REQUEST) VALUES ('DeleteJob', ?)", [request]);
    if (Date.now() < time - 100) {
      const cancelled = [{ state: "RUN_STATE_CANCELLED" }];
      await vi.waitFor(async () => expect(await runsOf(node, name)).toMatchObject(cancelled), PATIENTLY);
      expect(deliveries()).toEqual([]);
    }
    expect(await commit("later")).toMatchObject({ isAhead: false });
  });

  test("a run whose stream closes before its instant goes back to its queue, at no cost", async () => {
    const { database, watcher, commitAhead } = await setUp(store);
    const { time, deliveries } = await commitAhead();
    watcher.close();
    if (deliveries().length > 0) return;
    const read = () => database.query("SELECT STATE, ATTEMPT FROM DETENT_RUNS WHERE SCHED_TIME = ?", [time]);
    await vi.waitFor(async () => expect(await read()).toEqual([{ STATE: "QUEUED", ATTEMPT: 0 }]), PATIENTLY);
  });
});

test("an at-most-once job, a job with a live run, and a watcher without spare room take the ordinary path", async () => {
  const { node, commit } = await setUp("sqlite");
  await post(node, "ScheduleJob", jobRequest("busy", { durable: true }));
  await post(node, "RunJob", { key: { name: "busy" } });
  const twice = (time: number) => ({ ...once(time), key: { name: "second" } });
  const small = await setUp("sqlite", 1);
  const runs = await Promise.all([
    commit("careful", { atMostOnce: true }),
    small.commit("alone"),
    (async () => {
      const time = Date.now() + 900;
      await post(node, "AddTrigger", { jobKey: { name: "busy" }, trigger: twice(time) });
      const [activity] = await new Promise<[{ time: number }]>((resolve) => {
        node.engine.events.on("committed", (each) => each.started[0]?.scheduledTime === time && resolve([each]));
      });
      return { isAhead: activity.time < time };
    })(),
  ]);
  expect(runs.map(({ isAhead }) => isAhead)).toEqual([false, false, false]);
});
