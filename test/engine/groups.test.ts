import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Dispatcher } from "../../server/engine/dispatch/dispatcher.ts";
import { every, job, key, names, onEachStore, range, refusal, until } from "./support.ts";

onEachStore((t) => {
  describe("pauses", () => {
    const narrow = [{ trigger: key("a", "G") }, { job: key("a", "G") }, { group: "G" }];

    test.for([...narrow, { handler: "work" }, { wholeNamespace: true }])(
      "%j names the executing run, and holds its retry and the next fire until the resume",
      async (target) => {
        const worker = await t.worker();
        await t.schedule("G/a", every(10));
        const [run] = await worker.take();
        expect(await t.api.pause({ target })).toEqual({ outcome: "EDIT_OUTCOME_UPDATED", begunRunIds: [run.runId] });
        expect((await t.api.pause({ target })).outcome).toBe("EDIT_OUTCOME_UNCHANGED");
        await worker.report(run, { failed: {} });
        expect(await worker.workAt(10, 20, 30, 35)).toEqual([]);
        await t.api.resume({ target });
        const waited = narrow.includes(target as never) ? [] : [10, 20];
        expect(t.times(await worker.workAt(35, 40))).toEqual([0, ...waited, 40]);
      },
    );

    test("a one-shot job fires on resume, whether it had come due or was already queued", async () => {
      await t.schedule("G/queued", t.once(0));
      await t.schedule("G/due", t.once(10));
      await t.settle();
      await t.api.pause({ target: { group: "G" } });
      const worker = await t.worker();
      expect(await worker.workAt(1000)).toEqual([]);
      await t.api.resume({ target: { group: "G" } });
      expect(names(await worker.workAt(1000))).toEqual(["queued", "due"]);
    });

    test("a paused group holds triggers added later, by their own group or their job's", async () => {
      const worker = await t.worker();
      await t.schedule("guest", t.once(1, { key: key("t", "G") }));
      await t.api.pause({ target: { group: "G" } });
      await t.schedule("G/member", t.once(1, { key: key("t", "H") }));
      await t.schedule("free", t.once(1));
      expect(names(await worker.workAt(1))).toEqual(["free"]);
      await t.api.resume({ target: { group: "G" } });
      expect(names(await worker.take()).sort()).toEqual(["guest", "member"]);
    });

    test("each pause is lifted by its own resume, or by resuming all", async () => {
      const worker = await t.worker();
      await t.schedule("G/a", t.once(1));
      for (const target of narrow) await t.api.pause({ target });
      expect((await t.api.resume({ target: narrow[1] })).triggers).toMatchObject([{ state: "TRIGGER_STATE_PAUSED" }]);
      await t.api.pause({ target: narrow[1] });
      await t.api.resume({ target: narrow[2] });
      expect(await worker.workAt(1)).toEqual([]);
      for (const target of [...narrow, { handler: "work" }, { wholeNamespace: true }]) await t.api.pause({ target });
      await t.api.resume({ all: true });
      expect(await worker.take()).toHaveLength(1);
    });

    test("a run that someone asks for is held only by a later pause", async () => {
      const worker = await t.worker();
      await t.schedule("G/a", every(10));
      const [run] = await worker.take();
      await worker.report(run, { failed: { permanent: true } });
      await t.api.pause({ target: { group: "G" } });
      await t.api.runJob({ key: key("a", "G") });
      await t.api.retryRuns({ runId: run.runId });
      await t.api.backfillTrigger({ triggerKey: key("a", "G"), startTime: t.at(-10), endTime: t.at(-1) });
      const asked = await worker.take();
      expect(asked).toHaveLength(3);
      await t.api.pause({ target: { job: key("a", "G") } });
      await worker.report(asked, { failed: {} });
      expect(await worker.workAt(60)).toEqual([]);
    });
  });

  describe("groups", () => {
    const jobNames = async (filter?: object) =>
      (await t.list("listJobs", "jobs", filter)).map(({ job }) => job.key.name).sort();

    test("deleting one cancels its runs, and touches no other", async () => {
      const worker = await t.worker({ capacity: 1 });
      await t.api.scheduleJobs({ requests: [job("G/a", t.once(-1)), job("G/b", t.once(0)), job("H/c", t.once(5))] });
      const [run] = await worker.take();
      expect(await t.api.deleteGroup({ group: "G" })).toEqual({ deletedCount: "2", begunRunIds: [run.runId] });
      await worker.report(run, { failed: {} });
      expect(names(await worker.workAt(5))).toEqual(["c"]);
      expect(await t.runs("CANCELLED")).toHaveLength(2);
    });

    test("replacing one leaves exactly the given jobs, or changes nothing", async () => {
      const replace = (jobs: object[], version?: number) => t.api.replaceGroup({ group: "G", jobs, version });
      await replace(["G/kept", "G/moved", "G/gone"].map((name) => job(name, t.once(10))));
      const jobs = [job("G/kept", t.once(10)), job("G/moved", t.once(20)), job("G/new", t.once(30))];
      expect(await refusal(replace([...jobs, job("G/bad", every(1, { calendar: "none" }))]))).toMatch(
        "InvalidArgument",
      );
      expect(await jobNames()).toEqual(["gone", "kept", "moved"]);
      expect(await replace(jobs, 7)).toMatchObject({
        deletedCount: "1",
        jobs: ["UNCHANGED", "UPDATED", "CREATED"].map((outcome) => ({ outcome: `EDIT_OUTCOME_${outcome}` })),
      });
      expect((await replace([], 6)).outcome).toBe("EDIT_OUTCOME_STALE");
      expect(names(await (await t.worker()).workAt(10, 20, 30))).toEqual(["kept", "moved", "new"]);
      expect((await replace(jobs, 7)).outcome).toBe("EDIT_OUTCOME_UNCHANGED");
    });

    test("a group's version is delivered with its runs", async () => {
      const replace = (jobs: object[], version: number) => t.api.replaceGroup({ group: "G", jobs, version });
      await replace([job("G/a", every(10))], 7);
      const worker = await t.worker();
      expect(await worker.workAt(0)).toMatchObject([{ version: "7" }]);
      await replace([job("a", every(10), { key: { name: "a" } })], 8);
      expect(await worker.workAt(10)).toMatchObject([{ version: "8" }]);
    });

    test("one of more than 1,000 jobs is paused, resumed and deleted whole, and a repeat finishes the work", async () => {
      for (const part of ["a", "b"]) {
        await t.api.scheduleJobs({ requests: range(505).map((n) => job(`G/${part}${n}`, t.once(100))) });
      }
      const states = () =>
        t.database.query("SELECT TRIGGER_STATE AS S, COUNT(*) AS N FROM QRTZ_TRIGGERS GROUP BY TRIGGER_STATE");
      await t.api.pause({ target: { group: "G" } });
      expect(await states()).toEqual([{ S: "PAUSED", N: 1010 }]);
      // As a resume that was cut off after its first transaction leaves it.
      await t.database.query("DELETE FROM DETENT_GROUPS WHERE SCHED_NAME = ?", [t.namespace]);
      await t.api.resume({ target: { group: "G" } });
      expect(await states()).toEqual([{ S: "WAITING", N: 1010 }]);
      expect((await t.api.deleteGroup({ group: "G" })).deletedCount).toBe("1010");
      expect(await states()).toEqual([]);
    });

    test("triggers are listed by group, handler, state and next fire time", async () => {
      const requests = [job("G/a", t.once(30)), job("G/b", t.once(20), { handler: "other" }), job("c", t.once(10))];
      await t.api.scheduleJobs({ requests });
      await t.api.pause({ target: { job: key("c") } });
      const list = async (filter: object) => names(await t.list("listTriggers", "triggers", filter));
      expect(await list({ group: "G" })).toEqual(["b", "a"]);
      expect(await list({ handler: "work" })).toEqual(["c", "a"]);
      expect(await list({ state: "TRIGGER_STATE_PAUSED" })).toEqual(["c"]);
      expect(await list({ nextFireAfter: t.at(20), nextFireBefore: t.at(30) })).toEqual(["b"]);
    });
  });

  describe("routing", () => {
    const many = (count: number, prefix: string, time: number, fields?: object, namespace = t.namespace) =>
      t.api.scheduleJobs({ namespace, requests: range(count).map((n) => job(`${prefix}${n}`, t.once(time), fields)) });

    test.for([true, false])("earlier runs go first, then higher priorities (queued: %s)", async (queued) => {
      const requests = [1, 9, undefined].map((priority) => job(`p${priority ?? 5}`, t.once(2, { priority })));
      await t.api.scheduleJobs({ requests: [...requests, job("early", t.once(1, { priority: 0 }))] });
      if (queued) await t.moveTo(2);
      expect(names(await (await t.worker({ capacity: 1 })).workAt(2))).toEqual(["early", "p9", "p5", "p1"]);
    });

    test("each watcher gets its own handlers' runs, within its capacity", async () => {
      const small = await t.worker({ capacity: undefined });
      const large = await t.worker({ capacity: 3 });
      const other = await t.worker({ handlers: ["other"] });
      await many(6, "a", 1);
      await many(2, "b", 1, { handler: "other" });
      t.setClock(1);
      const taken = [await small.take(), await large.take(), await other.take()];
      expect(taken.map((runs) => runs.map((run) => run.handler).join())).toEqual([
        "work",
        "work,work,work",
        "other,other",
      ]);
      await large.report(taken[1]?.[0]);
      expect([await small.take(), await large.take()]).toMatchObject([[], [{}]]);
    });

    test("a concurrency limit holds across nodes", async () => {
      const [one, two] = [await t.worker({ capacity: 2 }), await t.worker({}, (await t.addNode()).api)];
      await t.api.setHandlerLimits({ handler: "work", limits: { maxConcurrency: 3 } });
      await many(7, "a", 0);
      for (const expected of [3, 3, 1]) {
        await t.settle();
        const runs = [...(await one.take()), ...(await two.take())];
        expect(runs).toHaveLength(expected);
        await one.report(runs);
      }
    });

    test("a rate limit spaces starts evenly across nodes, and an idle spell earns no burst", async () => {
      await t.worker({ capacity: 2 });
      await t.worker({}, (await t.addNode()).api);
      await t.api.setHandlerLimits({ handler: "work", limits: { rate: 2, ratePeriod: "2s" } });
      await many(10, "a", 0);
      const started = [];
      for (const time of [0, 0.9, 1, 2, 8]) {
        await t.moveTo(time);
        started.push((await t.runs("EXECUTING")).length);
      }
      expect(started).toEqual([1, 1, 2, 3, 4]);
    });

    test("setting the same rate again earns no start, and a higher rate applies at once", async () => {
      const worker = await t.worker();
      const limit = (ratePeriod: string) =>
        t.api.setHandlerLimits({ handler: "work", limits: { rate: 1, ratePeriod } });
      await limit("3600s");
      await many(5, "a", 0);
      expect(await worker.workAt(0)).toHaveLength(1);
      await limit("3600s");
      await t.api.pause({ target: { handler: "work" } });
      await t.api.resume({ target: { handler: "work" } });
      expect(await worker.workAt(1)).toEqual([]);
      await limit("1s");
      expect(await worker.workAt(2, 3)).toHaveLength(2);
    });

    test("a handler's backlog does not starve another on the same watcher", async () => {
      await many(50, "busy", 0);
      const worker = await t.worker({ handlers: ["work", "quiet"], capacity: 1 });
      let runs = await worker.take();
      await t.schedule("quiet", t.once(1), { handler: "quiet" });
      await t.moveTo(1);
      const next = [];
      while (next.length < 2) {
        await worker.report(runs);
        runs = await worker.take();
        next.push(...names(runs));
      }
      expect(next).toContain("quiet");
    });

    test("a namespace's backlog does not hold up another", async () => {
      const namespace = `${t.namespace}-busy`;
      for (const part of ["a", "b", "c"]) await many(700, part, 1, {}, namespace);
      await t.worker();
      await t.schedule("quiet", t.once(2));
      await t.settle();
      const order: string[] = [];
      t.engine.events.on("committed", (activity) => activity.fired.length > 0 && order.push(activity.namespace));
      // The backlog's later passes wait for the quiet fire, so the order does not depend on which connection is quicker.
      const { startAttempts } = Dispatcher.prototype;
      const passes = vi.spyOn(Dispatcher.prototype, "startAttempts").mockImplementation(async function (...args) {
        if (args[0] === namespace && order.includes(namespace)) await until(() => order.includes(t.namespace));
        return startAttempts.apply(this, args);
      });
      onTestFinished(() => passes.mockRestore());
      await t.moveTo(2);
      expect(order.slice(0, 2)).toContain(t.namespace);
      expect(order.at(-1)).toBe(namespace);
    });
  });
});
