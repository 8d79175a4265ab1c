// The costs that docs/architecture.md states: statements and round trips for each batch, and rows read by the poll.

import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { sql } from "kysely";
import { Connection } from "mysql2";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { rows } from "../../server/store/database.ts";
import { readOutlook, readQueueOutlook } from "../../server/store/due-work.ts";
import { serve } from "../api/support.ts";
import { createDatabase, stores } from "../support/stores.ts";

const START = Date.UTC(2030, 0, 1);
const JOBS = 1000;

describe.each(stores.filter((store) => store !== "sqlite"))("on %s", (store) => {
  async function setUp() {
    const database = await createDatabase(store);
    onTestFinished(() => database.drop());
    const clock = { now: START };
    const server = await serve({ database: database.url, clock: () => clock.now });
    const schedule = (handler: string, at: number, count = JOBS) =>
      server.client.scheduleJobs({
        requests: Array.from({ length: count }, (_, index) => ({
          job: { key: { group: handler, name: `job-${index}` }, handler },
          triggers: [{ schedule: { case: "once", value: { at: timestampFromMs(at) } } }],
        })),
      });
    const watch = (handler: string, capacity: number) =>
      server.engine.watch({ namespace: "default", handlers: [handler], capacity, worker: "test", heldTokens: [] });
    return { engine: server.engine, clock, schedule, watch };
  }

  test("a thousand jobs take five statements to schedule, nine to fire and four to complete", async () => {
    const { engine, clock, schedule, watch } = await setUp();
    const driver = engine.db.dialect.kysely.createDriver();
    const acquire = driver.acquireConnection.bind(driver);
    const spies = [];
    driver.acquireConnection = async () => {
      const connection = await acquire();
      spies.push(vi.spyOn(connection, "executeQuery"));
      return connection;
    };
    const sizesOfTransactionsThat = (write: string) =>
      spies
        .map((spy) => spy.mock.calls.map(([query]) => query.sql))
        .filter((statements) => statements.some((text) => text.startsWith(write)))
        .map((statements) => statements.length);

    const watcher = await watch("work", JOBS);
    await schedule("work", START + 60_000);
    clock.now += 60_000;
    await engine.settle();
    const tokens = [];
    while (tokens.length < JOBS) tokens.push(...(await watcher.take(1000)).deliveries.map(({ token }) => token));
    await engine.complete(
      "default",
      tokens.map((token) => ({ token, outcome: { kind: "succeeded" } })),
    );

    expect(sizesOfTransactionsThat("INSERT INTO DETENT_JOBS")).toEqual([5]);
    expect(sizesOfTransactionsThat("INSERT INTO DETENT_RUNS")).toEqual([9]);
    expect(sizesOfTransactionsThat("REPLACE INTO DETENT_HISTORY")).toEqual([4]);
  });

  test("ten jobs take three round trips to schedule, five to fire and three to complete", async () => {
    const { engine, clock, schedule, watch } = await setUp();
    const query = vi.spyOn(Connection.prototype, "query");
    onTestFinished(() => query.mockRestore());
    const tripsOfTransactionThat = (write: string) => {
      const packets = query.mock.calls.map(([packet], index) => ({
        text: packet.sql ?? packet,
        on: query.mock.contexts[index],
      }));
      const last = packets.findIndex(({ text }) => text.includes(write) && text.endsWith("COMMIT"));
      const own = packets.slice(0, last + 1).filter(({ on }) => on === packets[last].on);
      return own.length - own.findLastIndex(({ text }) => text.startsWith("BEGIN"));
    };

    const watcher = await watch("work", 10);
    await schedule("work", START + 60_000, 10);
    clock.now += 60_000;
    await engine.settle();
    const { deliveries } = await watcher.take(1000);
    await engine.complete(
      "default",
      deliveries.map(({ token }) => ({ token, outcome: { kind: "succeeded" } })),
    );

    const writes = ["INSERT INTO DETENT_JOBS", "INSERT INTO DETENT_RUNS", "REPLACE INTO DETENT_HISTORY"];
    expect(writes.map(tripsOfTransactionThat)).toEqual([3, 5, 3]);
  });

  test("a result and the start of the run that waited for its room share a commit", async () => {
    const { engine, schedule, watch } = await setUp();
    const watcher = await watch("work", 1);
    await schedule("work", START, 4);
    await engine.settle();
    const commits = [];
    engine.events.on("committed", ({ ended, started }) => {
      if (ended.length + started.length > 0) commits.push([ended.length, started.length]);
    });
    for (let left = 4; left > 0; left--) {
      const { deliveries } = await watcher.take(1000);
      expect(deliveries).toHaveLength(1);
      await engine.complete("default", [{ token: deliveries[0].token, outcome: { kind: "succeeded" } }]);
    }
    expect(commits).toEqual([
      [1, 1],
      [1, 1],
      [1, 1],
      [1, 0],
    ]);
  });

  test("the poll reads a few rows, however many triggers wait and runs are queued", async () => {
    const { engine, schedule, watch } = await setUp();
    await watch("queued", 0);
    await schedule("later", START + 60_000);
    await schedule("queued", START);
    await engine.settle();

    const { dueWork, reads } = await engine.db.transaction(async (tx) => {
      const countReads = async () =>
        (await rows(tx, sql`SHOW SESSION STATUS LIKE 'Handler_read%'`)).reduce(
          (sum, row) => sum + Number(row.Value),
          0,
        );
      const before = await countReads();
      const dueWork = [
        (await readOutlook(tx, engine.name, {})).namespaces,
        await readQueueOutlook(tx, [["default", "queued"]]),
      ];
      return { dueWork, reads: (await countReads()) - before };
    });
    expect(dueWork).toMatchObject([[{ fireTime: START + 60_000, hasQueuedRuns: 1 }], [{ readyTime: START }]]);
    expect(reads).toBeLessThan(100);
  });
});
