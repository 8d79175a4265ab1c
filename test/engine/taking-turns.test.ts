// One handler's or namespace's load does not stand in the way of another's. These count fires, commits and rows read.

import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Activity } from "../../server/engine/events.ts";
import { createNamespace } from "../../server/store/namespaces.ts";
import { post, serve } from "../api/support.ts";
import { rowCounter } from "../support/rows-read.ts";
import { createDatabase, type StoreName, stores } from "../support/stores.ts";

const START = Date.UTC(2030, 0, 1);
const range = (length: number) => Array.from({ length }, (_, index) => index);

async function setUp(store: StoreName) {
  const database = await createDatabase(store);
  onTestFinished(() => database.drop());
  const clock = { now: START };
  const addNode = () => serve({ database: database.url, clock: () => clock.now });
  const node = await addNode();
  const commits: Activity[] = [];
  node.engine.events.on("committed", (activity) => activity.fired.length > 0 && commits.push(activity));
  const schedule = async (handler: string, times: number[], namespace = "default", on = node) => {
    for (let from = 0; from < times.length; from += 1000) {
      const requests = times.slice(from, from + 1000).map((time, index) => ({
        job: { key: { group: handler, name: `job-${from + index}` }, handler },
        triggers: [{ schedule: { case: "once", value: { at: timestampFromMs(time) } } }],
      }));
      await on.client.scheduleJobs({ namespace, requests });
    }
  };
  const watch = (handlers: string[], namespace = "default") =>
    node.engine.watch({ namespace, handlers, capacity: 1000, worker: "w", heldTokens: [] });
  return { database, clock, node, addNode, commits, schedule, watch };
}

describe.each(stores)("on %s", (store) => {
  test.each([
    ["at the same instant", () => 0, 0],
    ["a moment later", () => 0, 300],
    ["in the midst of a spread-out crowd", (index: number) => index / 5, 500],
  ])("twenty triggers %s are in the first batch, behind another handler's 3,000", async (_, spreadMs, laterMs) => {
    const { clock, node, commits, schedule } = await setUp(store);
    const time = START + 60_000;
    await schedule(
      "crowd",
      range(3000).map((index) => time + Math.floor(spreadMs(index))),
    );
    await schedule("few", Array(20).fill(time + laterMs));
    clock.now = time + 1000;
    await node.engine.settle();
    expect(commits[0].fired.filter(({ handler }) => handler === "few")).toHaveLength(20);
    expect(commits.flatMap(({ fired }) => fired)).toHaveLength(3020);
  });

  test("an interval of 1 ms fires all its slots that are due in one pass", async () => {
    const { clock, node, commits, watch } = await setUp(store);
    await watch(["h"]);
    const trigger = { interval: { every: "0.001s" }, startTime: new Date(START + 1000).toISOString() };
    await post(node, "ScheduleJob", { job: { key: { name: "quick" }, handler: "h" }, triggers: [trigger] });
    clock.now = START + 1199;
    await node.engine.settle();
    expect(commits.map(({ started }) => started.map((run) => run.scheduledTime - START - 1000))).toEqual([range(200)]);
  });

  test("namespaces that are due together share transactions", async () => {
    const { clock, node, commits, schedule } = await setUp(store);
    await Promise.all(range(40).map((index) => schedule("h", [START + 1000], `n${index}`)));
    await node.engine.settle();
    const transaction = vi.spyOn(node.engine.db, "transaction");
    const fired = () => {
      clock.now += 1000;
      expect(commits).toHaveLength(40);
    };
    await vi.waitFor(fired, { timeout: 20_000, interval: 500 });
    expect(transaction.mock.calls.filter(([, options]) => options).length).toBeLessThan(20);
  });

  test("among 500 idle namespaces the poll reads a few, and still finds what a peer has stored", async () => {
    const { database, clock, node, addNode, schedule, watch } = await setUp(store);
    await node.engine.db.transaction(async (tx) => {
      for (const index of range(500)) await createNamespace(tx, `n${index}`);
    });
    const [watcher, peer] = [await watch(["h"], "n499"), await addNode()];
    clock.now += 60_000;
    for (const each of [node, peer]) await each.engine.settle();

    const compile = vi.spyOn(node.engine.db.q.getExecutor(), "compileQuery");
    await node.engine.settle();
    const polls = compile.mock.results.map(({ value }) => value).filter(({ sql }) => /fireTime|isActive/.test(sql));
    expect(polls.length).toBeGreaterThan(1);
    const countRows = store === "sqlite" ? undefined : await rowCounter(database);
    for (const poll of countRows ? polls : []) expect(await countRows([poll]), poll.sql).toBeLessThan(200);

    await schedule("h", [clock.now + 30_000], "n499", peer);
    await peer.stop();
    await node.engine.settle();
    clock.now += 30_000;
    await node.engine.settle();
    expect((await watcher.take(0)).deliveries).toHaveLength(1);
  });
});
