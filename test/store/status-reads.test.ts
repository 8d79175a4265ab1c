// The reads that say how things stand, which the dashboard is built on.

import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { rememberDeadNodes } from "../../server/store/dead-nodes.ts";
import type { Row } from "../support/mysql.ts";
import { failure, HOUR, key, MINUTE, SECOND, Stage } from "../support/reads.ts";
import { stores } from "../support/stores.ts";

const keyText = ({ group, name }: Row) => `${group}/${name}`;
const total = (buckets: Row[], field: string) => buckets.reduce((sum, bucket) => sum + Number(bucket[field] ?? 0), 0);
const yearly = { cron: { expression: "@yearly" } };

describe.each(stores)("status reads on %s", (store) => {
  const stage = new Stage(store);

  test("a search gives each live or ended job whose name or printed key begins so, once", async () => {
    const scene = await stage.scene();
    const keys = ["a", "a/b", "ab", "b", "a/"].flatMap((group) =>
      ["a", "b/c", "a/b/c", "c", "%"].map((name) => ({ group, name })),
    );
    const requests = keys.map((key, n) => ({
      job: { key, handler: "work", durable: n % 2 === 0 },
      triggers: [{ ...yearly, key: { name: `${n}` } }],
    }));
    await scene.call("scheduleJobs", { requests });
    await scene.call("scheduleJobs", { namespace: "neighbour", requests });
    const deleted = keys.filter((_, n) => n % 3 === 0);
    for (const key of deleted) await scene.call("deleteJob", { key });

    const filters = fc.record({
      search: fc.string({ unit: fc.constantFrom("a", "b", "c", "/", "/", "%"), maxLength: 4 }),
      group: fc.constantFrom(undefined, undefined, "a", "a/b"),
      ended: fc.boolean(),
      pageSize: fc.constantFrom(2, 100),
    });
    const property = fc.asyncProperty(filters, async (filter) => {
      const expected = keys
        .filter((key) => deleted.includes(key) === filter.ended && (filter.group ?? key.group) === key.group)
        .filter((key) => key.name.startsWith(filter.search) || keyText(key).startsWith(filter.search));
      const listed = await scene.all("listJobs", filter);
      expect(listed.map(({ job }) => keyText(job.key)).sort()).toEqual(expected.map(keyText).sort());
    });
    const examples = ["a/b/c", "a/b/", "a/"].map((search) => [{ search, group: undefined, ended: false, pageSize: 2 }]);
    await fc.assert(property, { seed: 3, numRuns: 40, examples });
    await expect(scene.call("listJobs", { search: "a", namePrefix: "a" })).rejects.toThrow(/search: cannot be given/);
  });

  test("groups and handlers are found by their beginning, even a handler that no worker has run", async () => {
    const scene = await stage.scene();
    await scene.watch(1, ["send-sms", "other"]);
    await scene.schedule("a", yearly, { key: key("a", "billing"), handler: "send-mail" });
    await scene.schedule("b", yearly, { key: key("b", "reports"), handler: "send-mail" });
    expect(await scene.all("listGroups", { namePrefix: "bi" })).toEqual([{ name: "billing" }]);
    expect(await scene.all("listHandlers", { namesBeginning: "send", pageSize: 1 })).toEqual([
      { name: "send-mail" },
      { name: "send-sms" },
    ]);
    expect(await scene.all("listHandlers", { namesBeginning: "" })).toHaveLength(3);
  });

  test("a job's status has its holds and its latest runs, and a handler's its outcomes", async () => {
    const scene = await stage.scene();
    const worker = await scene.watch();
    await scene.schedule("job", { interval: { every: "60s" } });
    await stage.advance(2 * SECOND);
    await worker.finish();
    await stage.advance(58 * SECOND);
    await worker.finish(failure("for good", true));
    await stage.advance(MINUTE);
    await worker.finish(failure("for now"));

    const [{ outcomes }] = await scene.all("listHandlers", { includeOutcomes: true });
    const times = { lastFailureTime: scene.at(MINUTE), lastSuccessTime: scene.at(2 * SECOND) };
    expect(outcomes).toEqual({ retrying: 1, failed: 1, ...times });

    const targets = [{ group: "g" }, { handler: "work" }, { wholeNamespace: true }];
    for (const target of targets) await scene.call("pause", { target });
    const holds = targets.map((target) => ({ target, paused: { actor: "anonymous", time: scene.at(2 * MINUTE) } }));
    const status = await scene.call("getJob", { key: key("job"), includeStatus: true });
    expect(status).toMatchObject({
      holds,
      recentRuns: [
        { state: "RUN_STATE_PAUSED", retrying: true },
        { state: "RUN_STATE_FAILED", duration: "0s" },
        { state: "RUN_STATE_SUCCEEDED", scheduledTime: scene.at(0), duration: "2s" },
      ],
    });
    expect(await scene.all("listJobs", { includeStatus: true })).toEqual([status]);
    expect(await scene.all("listTriggers", { includeHolds: true })).toMatchObject([{ holds }]);
  });

  test("a handler's recovery is seen behind thousands of others' successes", async () => {
    const scene = await stage.scene();
    const worker = await scene.watch();
    await scene.schedule("rare", { interval: { every: "600s" } });
    await worker.finish(failure("no", true));
    await stage.advance(10 * MINUTE);
    await worker.finish();
    const digits = `(${[...Array(50).keys()].map((digit) => `SELECT ${digit} AS D`).join(" UNION ALL ")})`;
    await stage.database.query(
      `INSERT INTO DETENT_HISTORY (JOB_ID, SCHED_TIME, TRIGGER_ID, SCHED_NAME, HANDLER, STATE, END_TIME)
       SELECT -1, a.D * 50 + b.D, 1, ?, 'busy', 'SUCCEEDED', ? FROM ${digits} a, ${digits} b`,
      [scene.namespace, stage.now + 1],
    );
    expect(await scene.all("listHandlers", { includeOutcomes: true })).toMatchObject([
      { outcomes: { lastFailureTime: scene.at(0), lastSuccessTime: scene.at(10 * MINUTE) } },
    ]);
  });

  test("failures are filtered by their end, and counted as a retry of all would treat them", async () => {
    const scene = await stage.scene();
    const worker = await scene.watch();
    for (const name of ["early", "deleted", "late"]) {
      await scene.schedule(name);
      await worker.finish(failure("no", true));
      await stage.advance(MINUTE);
    }
    await scene.call("deleteJob", { key: key("deleted") });
    await scene.schedule("expired", undefined, { handler: "absent", deliverWithin: "1s" });
    await stage.advance(MINUTE);

    const between = { endedAfter: scene.at(MINUTE), endedBefore: scene.at(2 * MINUTE) };
    expect(await scene.all("listRuns", between)).toMatchObject([{ jobKey: key("deleted") }]);
    expect(await scene.all("listRuns", { ...between, jobKey: key("late") })).toEqual([]);
    const count = async (filter = {}) => (await scene.call("listRuns", { ...filter, countFailures: true })).failures;
    expect(await count(between)).toEqual({ withdrawn: "1", endedBefore: between.endedBefore });
    expect(await count({ handler: "absent" })).toEqual({ expired: "1", endedBefore: expect.any(String) });
    const { endedBefore, ...counts } = await count();
    expect(counts).toEqual({ retriable: "2", expired: "1", withdrawn: "1" });
    expect(await scene.call("retryRuns", { allFailed: true, endedBefore })).toEqual({ retriedCount: "2" });
  });

  test("the figures hold what a killed node had yet to save, and the coming ones follow a filter", async () => {
    const scene = await stage.scene();
    const worker = await scene.watch();
    for (const name of ["a", "b", "c"]) await scene.schedule(name);
    await worker.finish(failure("no", true));
    await scene.schedule("d", { once: { at: scene.at(5 * MINUTE) } }, { handler: "other" });
    await scene.schedule("e", { once: { at: scene.at(9 * MINUTE) } }, { key: key("e", "far") });
    await stage.advance(MINUTE);
    const figures = async () => {
      const { past } = await scene.call("getStats");
      return [total(past, "fired"), total(past, "failed")];
    };
    expect(await figures()).toEqual([3, 3]);
    await scene.update("DETENT_STATS", "FIRED = 1, FAILED = 0", "FIRED > 0");
    expect(await figures()).toEqual([3, 3]);

    const coming = async (filter: object) => total((await scene.call("getStats", filter)).coming, "triggers");
    expect(await coming({})).toBe(2);
    expect(await coming({ comingHandler: "other" })).toBe(1);
    expect(await coming({ comingGroup: "far", comingHandler: "other" })).toBe(0);
  });

  test("a node that was taken for dead is listed for a day", async () => {
    const scene = await stage.scene();
    await stage.database.query(
      `INSERT INTO DETENT_NODES (INSTANCE_NAME, VERSION, START_TIME, LAST_CHECKIN_TIME, CHECKIN_INTERVAL, CLOCK_OFFSET,
         ZONE_RULES) VALUES ('killed', '1', 0, ?, 2000, 0, '')`,
      [stage.now - MINUTE],
    );
    await stage.server.engine.db.transaction((tx) => rememberDeadNodes(tx, ["killed"], 10 * SECOND));
    expect((await scene.call("listNodes")).deadNodes).toBeUndefined();
    await stage.database.query("DELETE FROM DETENT_NODES WHERE INSTANCE_NAME = 'killed'");
    expect(await scene.call("listNodes")).toMatchObject({
      nodes: [{ live: true }],
      deadNodes: [{ name: "killed", checkInTime: scene.at(-MINUTE) }],
    });
    await stage.advance(24 * HOUR);
    expect((await scene.call("listNodes")).deadNodes).toBeUndefined();
  });
});
