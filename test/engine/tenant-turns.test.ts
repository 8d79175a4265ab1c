// Tenants take turns within a handler, and keep to their limits.

import { expect, test, vi } from "vitest";
import { Random } from "../chaos/random.ts";
import { rowCounter, type Statement } from "../support/rows-read.ts";
import { type Json, job, key, names, onEachStore, range } from "./support.ts";

const tenantsOf = (runs: Json[]) => runs.map((run) => run.tenant);
const countsOf = (runs: Json[]) =>
  Object.fromEntries([...Map.groupBy(runs, (run) => run.tenant)].map(([tenant, own]) => [tenant, own.length]));

onEachStore((t) => {
  let serial = 0;
  const store = async (requests: Json[]) => {
    while (requests.length > 0) await t.api.scheduleJobs({ requests: requests.splice(0, 1000) });
  };
  const add = (tenant: string, count: number, trigger = t.once(0)) =>
    store(range(count).map(() => job(`job-${serial++}`, trigger, { tenant })));
  const limit = (limits: Json) => t.api.setHandlerLimits({ handler: "work", limits });

  /** The next runs of a worker with one place. */
  async function oneByOne(worker: Awaited<ReturnType<typeof t.worker>>, held: Json[], count: number) {
    const seen: Json[] = [];
    for (const _ of range(count)) {
      await worker.report(held);
      held.splice(0, 1, ...(await worker.take()));
      seen.push(...held);
    }
    return seen;
  }

  async function statementsOf(work: () => Promise<unknown>): Promise<Statement[]> {
    const spy = vi.spyOn(t.engine.db.q.getExecutor(), "compileQuery");
    await work();
    const statements = spy.mock.results.map(({ value }) => value);
    spy.mockRestore();
    return statements;
  }

  test("a quiet tenant has the next place, whatever the priorities, and the claim reads few rows", async () => {
    await add("noisy", 1500, t.once(0, { priority: 10 }));
    const worker = await t.worker({ capacity: 1 });
    const held = await worker.take();
    await t.moveTo(5);
    await add("quiet", 2, t.once(5, { priority: 1 }));
    await t.settle();
    const statements = await statementsOf(async () =>
      expect(tenantsOf(await oneByOne(worker, held, 5))).toEqual(["quiet", "noisy", "quiet", "noisy", "noisy"]),
    );
    statements.push(...(await statementsOf(() => t.worker({ capacity: 20 }).then(({ take }) => take()))));
    const reads = statements.filter(({ sql }) => /AS RUN_0|r\.TENANT AS tenant|AS tenantTime|q\.TENANT = ''/.test(sql));
    expect(reads.length).toBeGreaterThan(5);
    const countRows = t.store === "sqlite" ? undefined : await rowCounter(t.database);
    for (const read of countRows ? reads : []) expect(await countRows([read]), read.sql).toBeLessThan(200);
  });

  test.each([
    ["at the same instant", () => 10, 10],
    ["a moment later", () => 10, 10.3],
    ["in the midst of a spread-out crowd", (index: number) => 10 + index / 2000, 10.9],
    ["after a crowd that was overdue for long", (index: number) => index - 1500, 0],
  ])("a quiet tenant's trigger %s fires in the first batch", async (_, timeOf, time) => {
    const requests = range(1500).map((index) =>
      job(`job-${index}`, t.once(timeOf(index), { priority: 10 }), { tenant: "noisy" }),
    );
    // A node that is draining stores jobs, and fires none.
    await t.engine.drain();
    await store([...requests, job("quiet", t.once(time, { priority: 1 }), { tenant: "quiet" })]);
    await t.downUntil(11);
    await t.settle();
    const query = "SELECT TENANT FROM DETENT_RUNS WHERE SCHED_NAME = ? ORDER BY RUN_SEQ";
    const fired = (await t.database.query(query, [t.namespace])).map((row) => row.TENANT);
    expect(fired).toHaveLength(1501);
    expect(fired.indexOf("quiet")).toBeLessThan(1200);
  });

  test("runs that fire together start in turns, and each tenant's by priority", async () => {
    const worker = await t.worker({ capacity: 3 });
    await store(range(6).map((n) => job(`a${n}`, t.once(1, { priority: 10 + n }), { tenant: "a" })));
    await t.schedule("b", t.once(1, { priority: 1 }), { tenant: "b" });
    t.setClock(1);
    const first = await worker.take();
    expect(names(first).sort()).toEqual(["a4", "a5", "b"]);
    expect(names(await oneByOne(worker, [first[0]], 4))).toEqual(["a3", "a2", "a1", "a0"]);
  });

  test("jobs with no tenant take turns as one more", async () => {
    await add("", 10);
    await add("a", 10);
    await add("b", 3);
    await t.settle();
    const worker = await t.worker({ capacity: 1 });
    const runs = await oneByOne(worker, [], 23);
    expect(countsOf(runs.slice(0, 9))).toEqual({ "": 3, a: 3, b: 3 });
    expect(countsOf(runs.slice(9, 15))).toEqual({ "": 3, a: 3 });
    expect(runs).toHaveLength(23);
  });

  test("a stream of new tenants does not starve one that has had a turn", async () => {
    await add("old", 10);
    const worker = await t.worker({ capacity: 1 });
    const [held, seen] = [await worker.take(), []];
    for (const n of range(8)) {
      t.setClock(n + 1);
      await add(`new-${n}`, 1);
      await t.settle();
      seen.push(...(await oneByOne(worker, held, 1)));
    }
    expect(countsOf(seen).old).toBeGreaterThanOrEqual(2);
  });

  test.each([1, 2, 3])("places are shared evenly, and none is left over (seed %i)", async (seed) => {
    const random = new Random(seed, "tenants");
    const sizes = range(random.between(3, 25)).map(() => random.pick([1, 1, 2, 5, 40]));
    await store(
      sizes.flatMap((size, n) => range(size).map((each) => job(`${n}-${each}`, t.once(0), { tenant: `t${n}` }))),
    );
    await t.settle();
    const capacity = random.between(
      1,
      sizes.reduce((sum, size) => sum + size),
    );
    const runs = await (await t.worker({ capacity })).take();
    expect(runs).toHaveLength(capacity);
    const counts = sizes.map((_, n) => countsOf(runs)[`t${n}`] ?? 0);
    for (const [n, count] of counts.entries())
      expect(count).toBeGreaterThanOrEqual(Math.min(sizes[n], Math.max(...counts) - 1));
  });

  test("a concurrency limit holds across nodes, and follows each change at once", async () => {
    await limit({ maxConcurrencyPerTenant: 2 });
    const workers = [await t.worker(), await t.worker({}, (await t.addNode()).api)];
    const take = async () => [...(await workers[0].take()), ...(await workers[1].take())];
    await add("a", 12);
    await add("b", 1);
    await add("", 4);
    const first = await take();
    expect(countsOf(first)).toEqual({ a: 2, b: 1, "": 4 });
    const held = first.filter(({ tenant }) => tenant === "a");
    const more = async () => held.push(...(await take()));
    const end = async () => {
      await workers[0].report(held.shift());
      await more();
    };
    const executing = async () => countsOf(await t.runs("EXECUTING")).a;

    await end();
    expect(await executing()).toBe(2);
    await limit({ maxConcurrencyPerTenant: 4 });
    await more();
    expect(await executing()).toBe(4);
    await limit({ maxConcurrencyPerTenant: 1 });
    for (const left of [3, 2, 1, 1]) {
      await end();
      expect(await executing()).toBe(left);
    }
    await limit({});
    await more();
    expect(await executing()).toBe(7);
    expect(await t.count("DETENT_TENANT_QUEUES")).toBe(0);
  });

  test("a rate limit spaces each tenant's starts, even after its queue was empty, or a restart", async () => {
    await limit({ ratePerTenant: 6, ratePeriod: "60s" });
    expect((await t.api.listHandlers({})).handlers[0].limits).toMatchObject({ ratePerTenant: 6, ratePeriod: "60s" });
    await add("a", 1);
    await add("b", 3);
    await add("", 3);
    expect(countsOf(await (await t.worker()).workAt(0))).toEqual({ a: 1, b: 1, "": 3 });
    await t.downUntil(2);
    await add("a", 3);
    await limit({ ratePerTenant: 6, ratePeriod: "60s" });
    const worker = await t.worker();
    expect(await worker.workAt(2, 9.9)).toEqual([]);
    expect(countsOf(await worker.workAt(10))).toEqual({ a: 1, b: 1 });
    await limit({ ratePerTenant: 1 });
    expect(countsOf(await worker.workAt(10))).toEqual({ a: 1, b: 1 });
    expect(countsOf(await worker.workAt(11))).toEqual({ a: 1 });
    await t.moveTo(13);
    expect(await t.count("DETENT_TENANT_QUEUES")).toBe(0);
  });

  test("a handler's own limit is shared among its tenants, and parked ones stand in nobody's way", async () => {
    await limit({ maxConcurrency: 103, maxConcurrencyPerTenant: 1 });
    await store(range(200).map((n) => job(`job-${n}`, t.once(0), { tenant: `t${n % 100}` })));
    const worker = await t.worker({ capacity: 103 });
    expect(Object.keys(countsOf(await worker.take()))).toHaveLength(100);
    t.setClock(5);
    for (const tenant of ["w", "x", "y", "z"]) await add(tenant, 2, t.once(5));
    expect(Object.values(countsOf(await worker.take()))).toEqual([1, 1, 1]);
  });

  test("a retry, a lost worker and a cancellation each free their tenant's place", async () => {
    await limit({ maxConcurrencyPerTenant: 1 });
    const retry = { initialBackoff: "100s" };
    for (const [n, name] of ["a", "b", "c"].entries()) await t.schedule(name, t.once(n - 3), { tenant: "t", retry });
    const first = await t.worker();
    await first.report(await first.take(), { failed: { message: "no" } });
    expect(names(await first.take())).toEqual(["b"]);
    await first.vanish();
    const second = await t.worker();
    await t.moveTo(5, 9);
    expect(await second.take()).toEqual([]);
    await t.moveTo(15, 21);
    const [again] = await second.take();
    expect(again).toMatchObject({ jobKey: key("b"), attempt: 2, tenant: "t" });
    await t.api.cancelRun({ runId: again.runId });
    expect(await second.take()).toEqual([]);
    await second.report(again);
    expect(names(await second.workAt(22, 101))).toEqual(["c", "a"]);
  });

  test("a job that changes tenant takes its waiting runs along, and its attempt counts where it began", async () => {
    await limit({ maxConcurrencyPerTenant: 1 });
    const define = (name: string, tenant: string, at: number) =>
      t.schedule(name, t.once(at), { tenant, retry: { initialBackoff: "1s" } }, { replace: true });
    for (const [n, name] of ["first", "second", "third"].entries()) await define(name, "a", n - 3);
    const worker = await t.worker();
    const [first] = await worker.take();
    await define("first", "b", -3);
    expect(await worker.take()).toEqual([]);
    await define("third", "c", -1);
    expect(await worker.take()).toMatchObject([{ jobKey: key("third"), tenant: "c" }]);
    await worker.report(first, { failed: { message: "no" } });
    expect(await worker.take()).toMatchObject([{ jobKey: key("second"), tenant: "a" }]);
    t.setClock(2);
    expect(await worker.take()).toMatchObject([{ jobKey: key("first"), tenant: "b", attempt: 2 }]);
  });

  test("a run that waits for another of its job holds no place of its tenant", async () => {
    await limit({ maxConcurrencyPerTenant: 2 });
    await t.schedule("alone", [], { tenant: "t", durable: true, overlap: "OVERLAP_POLICY_QUEUE_ONE" });
    for (const _ of range(2)) await t.api.runJob({ key: key("alone") });
    await t.schedule("other", t.once(1), { tenant: "t" });
    const worker = await t.worker();
    t.setClock(1);
    const runs = await worker.take();
    expect(names(runs).sort()).toEqual(["alone", "other"]);
    await worker.report(runs);
    expect(names(await worker.take())).toEqual(["alone"]);
  });

  test("a queue's row goes when its runs have, with no watcher, and one that SQL removed comes back", async () => {
    await add("gone", 2);
    await add("kept", 2);
    await t.settle();
    await t.api.deleteTenant({ tenant: "gone" });
    await t.settle();
    expect(await t.count("DETENT_TENANT_QUEUES")).toBe(1);
    await t.engine.db.transaction(({ q }) => q.deleteFrom("DETENT_TENANT_QUEUES").execute());
    expect(tenantsOf(await (await t.worker()).take())).toEqual(["kept", "kept"]);
  });

  test("jobs with no tenant cause no statement on the tenants' tables", async () => {
    const statements = await statementsOf(async () => {
      await add("", 5);
      await t.settle();
      expect(await (await t.worker({ capacity: 2 })).workAt(0)).toHaveLength(5);
    });
    // The tidier's searches are by the clock, and the others are parts of statements that are made in any case.
    const isShared = /AS FOUND|AS hasTenantQueues|AS tenantTime|AS hasTenants/;
    expect(statements.filter(({ sql }) => /DETENT_\w*TENANT/.test(sql) && !isShared.test(sql))).toEqual([]);
  });
});
