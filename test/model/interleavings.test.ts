// Orders of events that are too rare for chance to find, arranged by hand.

import { sql } from "kysely";
import { describe, expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../server/startup/open-database.ts";
import { createDatabase, type StoreName, stores } from "../support/stores.ts";
import type { Call } from "./calls.ts";
import { Cluster } from "./cluster.ts";
import { type Definition, GRACE_MS, TIMEOUT_MS } from "./state.ts";

const START = Date.UTC(2030, 0);
const JOB: Definition = { handler: "x", durable: false, data: "", maxAttempts: 1, atMostOnce: false, overlap: "allow" };

/** One node with one watcher. */
async function setUp(store: StoreName) {
  const database = await createDatabase(store);
  const time = { now: START };
  const db = await openDatabase(database.url, { clock: () => time.now });
  const cluster = new Cluster(db, "default");
  await cluster.start(0);
  onTestFinished(async () => {
    await cluster.stop(0, true);
    await db.close();
    await database.drop();
  });
  const stream = await cluster.watch(0, ["x"], 10, []);
  const call = (each: Call) => cluster.call(0, each);
  return {
    database,
    db,
    cluster,
    time,
    call,
    watcher: cluster.watchers.get(stream).watcher,
    deliveries: async () => (await cluster.look([stream])).deliveries,
    states: async () => (await cluster.look([])).runs.map((run) => run.state),
    schedule(at: number, rest: Partial<Definition> = {}) {
      const schedules = [{ serial: 0, name: "a.p", slots: [at], misfire: "fireOnce" as const }];
      return call({ kind: "schedule", name: "a", definition: { ...JOB, ...rest }, schedules, replace: false });
    },
    /** Holds up the next statement that matches, once it has run, until `meanwhile` is done. */
    holdUp(statement: RegExp, meanwhile: () => Promise<unknown>) {
      const driver = db.dialect.kysely.createDriver();
      const acquire = driver.acquireConnection.bind(driver);
      let met = false;
      driver.acquireConnection = async () => {
        const connection = await acquire();
        const execute = connection.executeQuery.bind(connection);
        connection.executeQuery = async (query) => {
          const result = await execute(query);
          if (met || !statement.test(query.sql)) return result;
          met = true;
          return meanwhile().then(() => result);
        };
        return connection;
      };
      onTestFinished(() => expect(met, `a statement matched ${statement}`).toBe(true));
    },
  };
}

describe("on any store", () => {
  test("once a job stops overlapping, a run that is handed back waits for the one beside it", async () => {
    const { cluster, call, deliveries } = await setUp("sqlite");
    const define = (overlap: Definition["overlap"]) =>
      call({
        kind: "schedule",
        name: "a",
        definition: { ...JOB, durable: true, overlap },
        schedules: [],
        replace: true,
      });
    await define("allow");
    await call({ kind: "runNow", name: "a" });
    await call({ kind: "runNow", name: "a" });
    const [first, second] = await deliveries();
    await define("skip");
    await cluster.report(0, [[first.token, "released"]]);
    expect(await deliveries()).toEqual([]);
    await cluster.report(0, [[second.token, "succeeded"]]);
    expect(await deliveries()).toMatchObject([{ runId: first.runId }]);
  });

  test("an attempt that timed out before it was sent is not sent after a delete", async () => {
    const { time, call, schedule, states, deliveries } = await setUp("sqlite");
    await schedule(START, { maxAttempts: 2 });
    expect(await states()).toEqual(["EXECUTING"]);
    time.now += TIMEOUT_MS;
    expect(await states()).toEqual(["QUEUED"]);
    expect((await call({ kind: "delete", name: "a" })).begun).toEqual([]);
    expect(await deliveries()).toEqual([]);
  });

  test("a cancelled at-most-once run that is then lost cannot be retried", async () => {
    const { cluster, time, call, schedule, states, deliveries, watcher } = await setUp("sqlite");
    await schedule(START, { atMostOnce: true });
    const [{ runId }] = await deliveries();
    await call({ kind: "cancelRun", name: runId });
    watcher.close();
    await states();
    time.now += GRACE_MS + TIMEOUT_MS;
    expect(await states()).toEqual(["LOST"]);
    await cluster.nodes[0].edit({ namespace: "default", actor: "test", command: { kind: "retryFailed", filter: {} } });
    expect(await states()).toEqual(["LOST"]);
  });
});

describe.for(stores.filter((store) => store !== "sqlite"))("on %s", (store) => {
  test("an acquired trigger that an edit holds at its time fires as soon as it is let go", async () => {
    const { database, db, cluster, time, schedule, deliveries } = await setUp(store);
    await schedule(START + 30);
    await expect
      .poll(() => database.query("SELECT TRIGGER_STATE AS S FROM QRTZ_TRIGGERS"))
      .toEqual([{ S: "ACQUIRED" }]);
    await db.transaction(async (tx) => {
      await sql`SELECT * FROM QRTZ_TRIGGERS FOR UPDATE`.execute(tx.q);
      time.now += 30;
      await cluster.nodes[0].settle();
    });
    time.now += 10;
    expect(await deliveries()).toHaveLength(1);
  });

  test("a run that is retried just as its job ends is still reached through its group", async () => {
    const { cluster, call, schedule, deliveries, holdUp } = await setUp(store);
    await schedule(START);
    const [first] = await deliveries();
    await call({ kind: "runNow", name: "a" });
    await cluster.report(0, [[first.token, "failed"]]);
    const [last] = await deliveries();
    holdUp(/IS_DELETED\s+FROM DETENT_JOBS\s+WHERE JOB_ID/, () => cluster.report(0, [[last.token, "succeeded"]]));
    await call({ kind: "retryRun", name: first.runId });
    expect(await deliveries()).toHaveLength(1);
    expect((await call({ kind: "deleteGroup", name: "a" })).begun).toEqual([first.runId]);
  });

  test("a node that was taken for dead gives nothing to the watchers whose leases were ended", async () => {
    const { database, cluster, schedule, states, holdUp } = await setUp(store);
    let seen: unknown;
    await states();
    // The node rejoins before its regular look at its watchers can tell it anything.
    holdUp(/FROM DETENT_WATCHERS WHERE INSTANCE_NAME/, async () => {
      await database.query("UPDATE DETENT_WATCHERS SET LEASE_END = ?", [START]);
      await database.query("DELETE FROM DETENT_NODES");
      await expect.poll(() => database.query("SELECT 1 FROM DETENT_NODES")).toHaveLength(1);
      await schedule(START - 1000, { atMostOnce: true });
      await expect.poll(() => database.query("SELECT 1 FROM DETENT_RUNS")).toHaveLength(1);
      seen = await database.query("SELECT STATE FROM DETENT_RUNS");
    });
    await cluster.nodes[0].settle();
    expect(seen).toEqual([{ STATE: "QUEUED" }]);
  });
});
