// What it costs to open streams and to keep them open, and that a reconnect keeps its runs whatever delays it.

import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { describe, expect, test } from "vitest";
import type { WatchRequest } from "../../server/domain/commands.ts";
import type { Context } from "../../server/engine/context.ts";
import type { Watcher } from "../../server/engine/dispatch/watcher.ts";
import { Watchers } from "../../server/engine/dispatch/watchers.ts";
import { transact } from "../../server/engine/transaction.ts";
import { insertRows } from "../../server/store/bulk.ts";
import { findSilentNodes } from "../../server/store/nodes.ts";
import { findRuns, lockRuns } from "../../server/store/runs.ts";
import { NEVER } from "../../server/store/watchers.ts";
import { type StoreName, stores } from "../support/stores.ts";
import { range, setUpCluster } from "./support.ts";

const REQUEST: WatchRequest = {
  namespace: "default",
  handlers: ["work"],
  capacity: 10,
  worker: "test",
  heldTokens: [],
  resumes: true,
};

const tokensOf = (watcher: Watcher) => [...watcher.held.values()].map(({ token }) => token);
const resuming = (watcher: Watcher, heldTokens = tokensOf(watcher)) => ({
  ...REQUEST,
  resumeToken: watcher.resumeToken,
  heldTokens,
});

/** Two nodes. The first has `count` watchers, each of which has long been executing `runsEach` runs. */
async function setUp(store: StoreName, count: number, runsEach: number) {
  const cluster = await setUpCluster(store);
  const contexts = [await cluster.addNode("one"), await cluster.addNode("two")];
  const [one, two] = contexts.map((context) => new Watchers(context));
  const watchers = await Promise.all(range(count).map(() => one.open(REQUEST)));
  const rows = range(count * runsEach).map((seq) => ({
    RUN_SEQ: seq + 1,
    SCHED_NAME: "default",
    JOB_ID: seq + 1,
    TRIGGER_ID: 1,
    SCHED_TIME: 0,
    LIFE: 0,
    HANDLER: "work",
    PRIORITY: 5,
    STATE: "EXECUTING" as const,
    DUE_TIME: Date.now() + 3_600_000,
    ATTEMPT: 1,
    LEASE_ID: 1,
    WATCHER_ID: watchers[Math.floor(seq / runsEach)].id,
    WORKER: "test",
    FIRED_TIME: 1,
    IS_AWAITED: 0 as const,
    DETAIL: null,
  }));
  await insertRows(cluster.db, "DETENT_RUNS", rows);
  const runs = await findRuns(
    cluster.db,
    rows.map((row) => row.RUN_SEQ),
  );
  for (const run of runs.values()) {
    const watcher = watchers[Math.floor((run.seq - 1) / runsEach)];
    watcher.hold(run, contexts[0].tokens.ofAttempt(run));
    watcher.held.get(run.seq).since = -1e6;
  }
  const leaseEndOf = async ({ id }: Watcher) => {
    const lease = cluster.db.q.selectFrom("DETENT_WATCHERS").select("LEASE_END").where("WATCHER_ID", "=", id);
    return (await lease.executeTakeFirstOrThrow()).LEASE_END;
  };
  return { ...cluster, contexts, one, two, watchers, leaseEndOf };
}

function cancel(context: Context, seq: number) {
  return transact(context, "default", "plain", async (tx) => {
    const run = (await lockRuns(tx, "default", [seq])).get(seq);
    tx.changeRun(run, { ...run, detail: { stop: { reason: "cancelled", abort: true } } });
  });
}

describe.each(stores)("on %s", (store) => {
  test("200 workers that reconnect together share their statements, and hand back what they do not name", async () => {
    const { db, two, watchers, statementsOf } = await setUp(store, 200, 5);
    let resumed: Watcher[];
    const statements = await statementsOf(async () => {
      resumed = await Promise.all(watchers.map((each) => two.open(resuming(each, tokensOf(each).slice(1)))));
    });
    expect(statements.length).toBeLessThanOrEqual(12);
    expect(resumed.map(tokensOf)).toEqual(watchers.map((each) => tokensOf(each).slice(1)));
    const runs = await db.q.selectFrom("DETENT_RUNS").select(["STATE", "WATCHER_ID"]).orderBy("RUN_SEQ").execute();
    expect(runs.map((run) => (run.STATE === "QUEUED" ? "queued" : run.WATCHER_ID))).toEqual(
      resumed.flatMap(({ id }) => ["queued", id, id, id, id]),
    );
  });

  test("among a thousand attempts, one that another node cancels is found by the next pass", async () => {
    const { contexts, one, two, watchers } = await setUp(store, 200, 5);
    for (const [seq, watcher] of [[1000, watchers[199]] as const, [999, watchers[199]] as const]) {
      await cancel(contexts[1], seq);
      await two.checkHeldAttempts();
      await one.checkHeldAttempts();
      expect((await watcher.take(0)).cancellations).toEqual([
        { token: watcher.held.get(seq).token, reason: "cancelled" },
      ]);
    }
  });

  test("what is changed in SQL is found a page at a time", async () => {
    const { db, one, watchers } = await setUp(store, 600, 1);
    await one.syncLeases();
    await db.q.deleteFrom("DETENT_RUNS").where("RUN_SEQ", "=", 590).execute();
    await db.q.deleteFrom("DETENT_WATCHERS").where("WATCHER_ID", "=", watchers[599].id).execute();
    for (const _ of range(7)) await Promise.all([one.checkHeldAttempts(), one.syncLeases()]);
    expect(watchers.filter(({ held }) => held.size === 0).map(({ id }) => id)).toEqual([watchers[589].id]);
    expect([...one.takingWork("default")].map(({ id }) => id)).toEqual(watchers.slice(0, -1).map(({ id }) => id));
  });

  test("a reconnect that commits after the one that replaced it ends that stream, so that the worker returns", async () => {
    const { contexts, one, two, watchers } = await setUp(store, 1, 3);
    const request = resuming(watchers[0]);
    const live = await two.open(request);
    (await one.open(request)).close();
    await one.checkHeldAttempts();
    await two.checkHeldAttempts();
    expect(await live.take(0)).toBeUndefined();
    const again = await two.open(resuming(live, request.heldTokens));
    expect(tokensOf(again)).toEqual(request.heldTokens);
    expect((await findRuns(contexts[0].db, [1])).get(1).watcherId).toBe(again.id);
  });

  test("a stream whose worker has resumed on another node is closed before it is given work", async () => {
    const { contexts, one, two, watchers, statementsOf } = await setUp(store, 2, 1);
    const dropSuperseded = () => transact(contexts[0], "default", "start", (tx) => one.dropSuperseded(tx));
    const usually = (await statementsOf(dropSuperseded)).length;
    await two.open(resuming(watchers[0]));
    await dropSuperseded();
    expect([...one.takingWork("default")].map(({ id }) => id)).toEqual([watchers[1].id]);
    await one.syncLeases();
    expect(await statementsOf(dropSuperseded)).toHaveLength(usually);
  });

  test("a node learns where its peers have watchers, and where they no longer do", async () => {
    const { one, two, watchers } = await setUp(store, 1, 0);
    const seen = async () => two.readPeers().then(() => [...two.namespacesOfPeers].sort());
    expect(await seen()).toEqual(["default"]);
    await one.open({ ...REQUEST, namespace: "other" });
    expect(await seen()).toEqual(["default", "other"]);
    watchers[0].close();
    await one.syncLeases();
    expect(await seen()).toEqual(["other"]);
  });

  test("a stopping node gives an end to the lease of a stream that is just opening, and of one that has just closed", async () => {
    const { db, one, watchers, leaseEndOf } = await setUp(store, 1, 0);
    watchers[0].close();
    const transaction = db.transaction.bind(db);
    const drained = Promise.withResolvers<void>();
    db.transaction = (work) => {
      db.transaction = transaction;
      drained.resolve(one.drain());
      return sleep(20).then(() => transaction(work));
    };
    const opened = await one.open({ ...REQUEST, resumes: false });
    await drained.promise;
    expect(await leaseEndOf(opened)).toBe(NEVER);
    expect(await leaseEndOf(watchers[0])).toBeGreaterThan(Date.now());
  });
});

describe.each(stores.filter((store) => store !== "sqlite"))("on %s", (store) => {
  test("neither a reconnect nor a periodic pass reads the streams and attempts that have not changed", async () => {
    const { db, contexts, one, two, watchers, rowsReadBy } = await setUp(store, 2000, 2);
    await Promise.all([one.syncLeases(), two.readPeers()]);
    expect.soft(await rowsReadBy(() => one.syncLeases()), "leases").toBeLessThan(600);
    expect.soft(await rowsReadBy(() => one.checkHeldAttempts()), "held attempts").toBeLessThan(250);
    expect.soft(await rowsReadBy(() => two.readPeers()), "peers").toBeLessThan(30);
    expect.soft(await rowsReadBy(() => findSilentNodes(db, "two", 600_000)), "silent nodes").toBeLessThan(30);
    expect.soft(await rowsReadBy(() => two.open(resuming(watchers[1000]))), "a reconnect").toBeLessThan(40);

    for (const watcher of watchers) watcher.close();
    await one.syncLeases();
    const dropSuperseded = () => transact(contexts[0], "default", "start", (tx) => one.dropSuperseded(tx));
    expect.soft(await rowsReadBy(dropSuperseded), "a transaction, after many have closed").toBeLessThan(30);
  });

  test("a lease is renewed for as long as its worker's reconnect waits", async () => {
    const { db, two, watchers, leaseEndOf } = await setUp(store, 1, 1);
    const aboutToEnd = Date.now() + 1000;
    await db.q.updateTable("DETENT_WATCHERS").set({ LEASE_END: aboutToEnd }).execute();
    let opened: Promise<Watcher>;
    await db.transaction(async (tx) => {
      await sql`SELECT * FROM DETENT_RUNS FOR UPDATE`.execute(tx.q);
      opened = two.open(resuming(watchers[0]));
      await sleep(600);
      await two.syncLeases();
      expect(await leaseEndOf(watchers[0])).toBeGreaterThan(aboutToEnd + 9000);
    });
    expect(tokensOf(await opened)).toEqual(tokensOf(watchers[0]));
  });
});
