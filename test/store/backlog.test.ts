// What reads the live runs and the BLOCKED rows must be right, and no statement may read far into a long queue.

import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { diagnose } from "../../server/diagnostics/doctor.ts";
import { countRunsByHandler, MOST_COUNTED } from "../../server/store/backlog.ts";
import { insertRows } from "../../server/store/bulk.ts";
import { listHandlers } from "../../server/store/listings/handlers.ts";
import { measureBacklog } from "../../server/store/stats.ts";
import { BLOCKED_PAGE_SIZE, findOverdueRuns, findStuckBlocked, findStuckRuns } from "../../server/store/stuck-rows.ts";
import { rowCounter } from "../support/rows-read.ts";
import { SharedDatabase } from "../support/shared-database.ts";
import { stores } from "../support/stores.ts";

const NOW = 1_000_000;
const range = (length: number) => Array.from({ length }, (_, index) => index);
const ascending = (a: number, b: number) => a - b;

const runRow = (seq: number, columns: object) => ({
  ...{ RUN_SEQ: seq, SCHED_NAME: "a", JOB_ID: seq, TRIGGER_ID: seq, SCHED_TIME: 0, HANDLER: "h", PRIORITY: 5 },
  ...{ STATE: "QUEUED", DUE_TIME: 1, IS_AWAITED: 1, WATCHER_ID: 0, ...columns },
});

describe.each(stores)("on %s", (store) => {
  const shared = new SharedDatabase(store, NOW);

  async function setUp() {
    const { database, db } = shared;
    await shared.empty("DETENT_RUNS", "QRTZ_TRIGGERS");
    const countRows = store === "sqlite" ? async () => 0 : await rowCounter(database);
    const run = vi.spyOn(db, "run");
    onTestFinished(() => run.mockRestore());
    return {
      db,
      fill: (table, rows) => db.transaction((tx) => insertRows(tx, table, rows)),
      /** Gives the result, and how many rows each statement read. SQLite does not say. */
      async measured<T>(work: () => Promise<T>): Promise<[T, number[]]> {
        run.mockClear();
        const result = await work();
        const counts: number[] = [];
        for (const statement of run.mock.calls.flat()) counts.push(await countRows([statement]));
        return [result, counts];
      },
    };
  }

  test("runs are counted by handler, wherever a window ends", async () => {
    const { db, fill } = await setUp();
    const aQueue = fc.record({
      namespace: fc.constantFrom("a", "b"),
      handler: fc.constantFrom("H", "h", "h ", "é"),
      count: fc.constantFrom(0, 1, 250, 499, 500, 501),
      later: fc.constantFrom(0, 0, 1, 500),
    });
    const keyOf = ({ namespace, handler }) => `${namespace}\0${handler}`;
    const property = fc.asyncProperty(fc.uniqueArray(aQueue, { selector: keyOf, maxLength: 5 }), async (queues) => {
      await db.q.deleteFrom("DETENT_RUNS").execute();
      const runs = queues.flatMap(({ namespace, handler, count, later }) =>
        range(count + later).map((n) => ({ SCHED_NAME: namespace, HANDLER: handler, DUE_TIME: NOW - count + n + 1 })),
      );
      await fill(
        "DETENT_RUNS",
        runs.map((columns, seq) => runRow(seq, columns)),
      );
      const expected = queues
        .filter(({ count, later }) => count + later > 0)
        .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
        .map(({ later, ...queue }) => ({
          ...queue,
          isCapped: false,
          since: queue.count ? NOW - queue.count + 1 : null,
        }));
      const counted = (filter: object) =>
        Array.fromAsync(countRunsByHandler(db, { state: "QUEUED", dueBy: NOW, ...filter }));
      expect(await counted({})).toEqual(expected);
      expect(await counted({ namespace: "a", afterHandler: "H" })).toEqual(
        expected.filter(({ namespace, handler }) => namespace === "a" && handler !== "H"),
      );
    });
    await fc.assert(property, { seed: 5, numRuns: 10 });
  });

  test("a long queue is counted only so far, and reading it costs no more when it grows", async () => {
    const { db, fill, measured } = await setUp();
    const read = () =>
      Promise.all([
        Array.fromAsync(listHandlers(db, "a", { size: 10 })),
        measureBacklog(db, NOW),
        diagnose(db, undefined),
      ]);
    const rowsRead: number[] = [];
    await fill("DETENT_RUNS", [runRow(0, { HANDLER: "short", DUE_TIME: NOW })]);
    for (const [first, count] of [
      [1, MOST_COUNTED + 1],
      [20_000, 4000],
    ]) {
      await fill(
        "DETENT_RUNS",
        range(count).map((n) => runRow(first + n, {})),
      );
      const [[handlers, backlog, checks], counts] = await measured(read);
      expect(handlers.map(({ item }) => item)).toEqual([
        { name: "h", backlog: MOST_COUNTED, backlogIsCapped: true, oldestReadyTime: 1 },
        { name: "short", backlog: 1, backlogIsCapped: false, oldestReadyTime: NOW },
      ]);
      expect(backlog).toMatchObject([{ count: MOST_COUNTED, isCapped: true }, { count: 1 }]);
      expect(checks.find(({ name }) => name === "backlog").finding).toContain(`has at least ${MOST_COUNTED} runs`);
      rowsRead.push(counts.reduce((sum, each) => sum + each));
    }
    expect(rowsRead[1]).toBeLessThanOrEqual(rowsRead[0] + 100);
  });

  test("stuck rows are found on every page, among rows that tie in the index", async () => {
    const { db, fill, measured } = await setUp();
    const ids = range(2.5 * BLOCKED_PAGE_SIZE);
    const isStuck = (id: number) => id % 997 === 0 || id % BLOCKED_PAGE_SIZE < 2;
    const namespace = (id: number) => (id < 2.3 * BLOCKED_PAGE_SIZE ? "a" : "b");
    const time = (id: number) => (id < 1.2 * BLOCKED_PAGE_SIZE ? 1 : id % 3);
    const trigger = (id: number) => ({
      ...{ SCHED_NAME: namespace(id), JOB_ID: id, JOB_GROUP: "G", JOB_NAME: `${id}`, TRIGGER_STATE: "BLOCKED" },
      ...{ TRIGGER_ID: id, TRIGGER_GROUP: "G", TRIGGER_NAME: `${id}`, TRIGGER_TYPE: "SIMPLE", START_TIME: 0 },
      ...{ NEXT_FIRE_TIME: time(id) || null, PRIORITY: id % 7 === 0 ? 9 : 5 },
    });
    await fill("QRTZ_TRIGGERS", ids.map(trigger));
    // A stuck job's only run is BLOCKED, and not awaited.
    const run = (id: number) => runRow(id, isStuck(id) ? { STATE: "BLOCKED", IS_AWAITED: 0 } : {});
    await fill("DETENT_RUNS", ids.map(run));
    for (const find of [findStuckBlocked, findStuckRuns]) {
      const [pages, counts] = await measured(() => Array.fromAsync<{ jobId: number }[]>(find(db)));
      expect([...new Set(pages.flat().map(({ jobId }) => jobId))].sort(ascending)).toEqual(ids.filter(isStuck));
      expect(Math.max(...counts)).toBeLessThan(5 * BLOCKED_PAGE_SIZE);
      expect(pages.length).toBeLessThan(25);
    }
  });

  test("overdue attempts are found once each, without a lookup for each healthy one", async () => {
    const { db, fill, measured } = await setUp();
    const watcher = { SCHED_NAME: "a", INSTANCE_NAME: "n", WORKER: "w", CAPACITY: 1, CONNECT_TIME: 0 };
    await fill("DETENT_WATCHERS", [
      { ...watcher, WATCHER_ID: 1, LEASE_END: null },
      { ...watcher, WATCHER_ID: 2, LEASE_END: NOW },
    ]);
    const executing = (seq: number, WATCHER_ID: number, DUE_TIME: number) =>
      runRow(seq, { STATE: "EXECUTING", WATCHER_ID, DUE_TIME });
    const healthy = range(2000).map((n) => executing(10 + n, 1, NOW + 1));
    const overdue = [executing(1, 1, NOW), executing(2, 2, NOW), executing(3, 2, NOW + 1), executing(4, 3, NOW + 1)];
    await fill("DETENT_RUNS", [...overdue, ...healthy]);
    const kinds = async (leases: boolean) =>
      (await findOverdueRuns(db, leases, 100)).map(({ seq, kind }) => `${seq} ${kind}`).sort();
    expect(await kinds(false)).toEqual(["1 pastDeadline", "2 pastDeadline"]);
    const [found, [rowsRead]] = await measured(() => kinds(true));
    expect(found).toEqual(["1 pastDeadline", "2 leaseEnded", "3 leaseEnded", "4 leaseEnded"]);
    expect(rowsRead).toBeLessThan(2.1 * healthy.length);
  });
});
