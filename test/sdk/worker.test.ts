import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Code, ConnectError, PermanentError, type Run } from "../../sdk/index.ts";
import { startNode } from "../support/node.ts";
import { freePort } from "../support/process.ts";
import { FaultProxy } from "../support/proxy.ts";
import { createDatabase, stores } from "../support/stores.ts";
import { clientFor, due, ended, runsOf, type Service, startRelay, startService, until } from "./support.ts";

/** A handler that waits until it is let go or aborted. */
function gated() {
  const started = Promise.withResolvers<Run>();
  const gate = Promise.withResolvers<void>();
  async function act(run: Run) {
    started.resolve(run);
    await Promise.race([gate.promise, once(run.signal, "abort")]);
    run.signal.throwIfAborted();
  }
  return { act, started: started.promise, open: gate.resolve };
}

const outcomes = async (detent, key: string) => (await ended(detent, key)).attempts.map(({ outcome }) => outcome);

describe.concurrent("the worker", () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService("sqlite");
  });
  afterAll(() => service.stop());

  test("shows a handler its run, but not its token", async (context) => {
    const detent = clientFor(context, service.address);
    const at = new Date();
    await detent.scheduleJob({
      job: { key: { group: "g", name: "a" }, handler: "act", data: { a: "1", b: "1" }, payload: Uint8Array.of(7) },
      triggers: [{ key: "t", once: { at }, data: { b: "2" } }],
      version: 3,
    });
    const run = await new Promise<Run>((act) => detent.work({ act }));
    expect({ ...run }).toEqual({
      runId: expect.any(String),
      attempt: 1,
      handler: "act",
      tenant: "",
      jobKey: { group: "g", name: "a" },
      triggerKey: { group: expect.any(String), name: "t" },
      data: { a: "1", b: "2" },
      version: 3,
    });
    expect([run.scheduledTime, run.payload]).toEqual([at, Uint8Array.of(7)]);
  });

  test("reports whatever is thrown, and keeps data set before a failure", async (context) => {
    const detent = clientFor(context, service.address);
    const thrown = [new Error("plain"), "text", { status: 500 }, new PermanentError("for good")];
    function act(run: Run) {
      run.setData({ seen: `${run.data.seen ?? ""}${run.attempt}` });
      throw thrown[run.attempt - 1];
    }
    detent.work({ act });
    await detent.scheduleJob(due("a", { durable: true, retry: { maxAttempts: 9, initialBackoff: 1 } }));
    const { state, attempts } = await ended(detent, "a");
    expect([state, ...attempts.map(({ error }) => error)]).toEqual([
      "failed",
      "plain",
      "text",
      "{ status: 500 }",
      "for good",
    ]);
    expect((await detent.getJob({ key: "a" })).job.data).toEqual({ seen: "1234" });
    expect(detent.errors).toHaveLength(4);
  });

  test("ends one trigger and leaves the other", async (context) => {
    const detent = clientFor(context, service.address);
    detent.work({ act: (run) => run.endTrigger() });
    const triggers = [
      { key: "now", interval: { every: "1h" } },
      { key: "later", once: { at: Date.now() + 86_400_000 } },
    ];
    await detent.scheduleJob({ ...due("a"), triggers });
    await ended(detent, "a");
    const firing = (await detent.getJob({ key: "a" })).triggers.filter(({ nextFireTime }) => nextFireTime);
    expect(firing).toMatchObject([{ key: { name: "later" } }]);
  });

  test("aborts the signal when the job is deleted, and at the timeout", async (context) => {
    const detent = clientFor(context, service.address);
    const [deleted, slow] = [gated(), gated()];
    detent.work({ act: deleted.act, slow: slow.act });
    await detent.scheduleJob(due("a"));
    await detent.scheduleJob(due("b", { handler: "slow", timeout: "1s", retry: { maxAttempts: 1 } }));
    const runs = await Promise.all([deleted.started, slow.started]);
    expect((await detent.deleteJob({ key: "a" })).begunRunIds).toEqual([runs[0].runId]);
    await until(() => expect(runs.map(({ signal }) => signal.aborted)).toEqual([true, true]));
    expect([(await ended(detent, "a")).state, (await ended(detent, "b")).state]).toEqual(["cancelled", "failed"]);
  });

  test("heartbeats made together share a call, with the latest progress", async (context) => {
    const calls = [];
    const heartbeat = (request, forward) => calls.push(request) && forward();
    const detent = clientFor(context, await startRelay(context, service.address, { heartbeat }));
    const { act, started, open } = gated();
    detent.work({ act });
    await detent.scheduleJob(due("a"));
    const run = await started;
    await Promise.all(["1", "2", "3"].map((progress) => run.heartbeat(progress)));
    expect(calls).toHaveLength(1);
    expect((await detent.getRun({ runId: run.runId })).run.progress).toBe("3");
    open();
  });

  test("batches results, and repeats a call whose answer is lost", async (context) => {
    const sizes: number[] = [];
    async function completeRuns(request, forward) {
      const first = sizes.push(request.results.length) === 1;
      const answer = await forward();
      if (first) throw new ConnectError("cut off", Code.Unavailable);
      return answer;
    }
    const detent = clientFor(context, await startRelay(context, service.address, { completeRuns }));
    for (const half of "ab") {
      await detent.scheduleJobs({ requests: Array.from({ length: 750 }, (_, index) => due(half + index)) });
    }
    const all = Promise.withResolvers<void>();
    let handled = 0;
    const act = () => (++handled === 1500 ? all.resolve() : all.promise);
    const worker = detent.work({ act }, { capacity: 1500 });
    await all.promise;
    await worker.stop();
    expect(sizes.toSorted((a, b) => a - b)).toEqual([500, sizes[0], 1000]);
    expect(await Array.fromAsync(detent.listRuns({ states: ["succeeded"], pageSize: 1000 }))).toHaveLength(1500);
    expect([handled, detent.errors]).toEqual([1500, []]);
  });

  test("a result that is always refused holds up no other", async (context) => {
    let mended = false;
    function completeRuns({ results }, forward) {
      if (results.some(({ setData }) => setData.bad)) throw new ConnectError("bad data", Code.InvalidArgument);
      if (results.some(({ setData }) => setData.bug) && !mended) throw new ConnectError("a bug", Code.Internal);
      return forward();
    }
    const detent = clientFor(context, await startRelay(context, service.address, { completeRuns }));
    const keys = ["a", "bad", "b", "bug", "c"];
    await detent.scheduleJobs({ requests: keys.map((key) => due(key)) });
    detent.work({ act: (run) => run.setData({ [run.jobKey.name]: "yes" }) });
    for (const key of ["a", "b", "c", "bad"]) expect(await outcomes(detent, key)).toEqual(["succeeded"]);
    expect(detent.errors).toContain("the result was refused: [invalid_argument] bad data");
    mended = true;
    expect(await outcomes(detent, "bug")).toEqual(["succeeded"]);
  });

  test("keeps an attempt when its connection is cut", async (context) => {
    const proxy = await FaultProxy.start(service.port);
    context.onTestFinished(() => proxy.stop());
    const detent = clientFor(context, `127.0.0.1:${proxy.port}`);
    const { act, started, open } = gated();
    detent.work({ act });
    await detent.scheduleJob(due("a"));
    await started;
    const [before] = await Array.fromAsync(detent.listWatchers());
    proxy.cut();
    await until(async () => {
      const watchers = await Array.fromAsync(detent.listWatchers());
      expect(watchers.filter(({ watcherId }) => watcherId !== before.watcherId)).toMatchObject([{ executing: 1 }]);
    });
    open();
    expect(await outcomes(detent, "a")).toEqual(["succeeded"]);
  });

  test("a stop finishes what has begun and takes nothing more", async (context) => {
    const detent = clientFor(context, service.address);
    const { act, started, open } = gated();
    const worker = detent.work({ act });
    await detent.scheduleJob(due("begun"));
    await started;
    const stopped = worker.stop();
    await until(async () => expect(await Array.fromAsync(detent.listWatchers())).toMatchObject([{ capacity: 0 }]));
    await detent.scheduleJob(due("late"));
    await until(async () => expect(await runsOf(detent, "late")).toHaveLength(1));
    open();
    await stopped;
    expect(await runsOf(detent, "begun")).toMatchObject([{ state: "succeeded" }]);
    expect(await runsOf(detent, "late")).toMatchObject([{ state: "queued", attempts: [] }]);
  });

  test("a stop hands back runs that were on their way, even at-most-once ones", async (context) => {
    const sent = Promise.withResolvers<void>();
    async function* watchTriggers(_, forward) {
      for await (const message of forward()) {
        if (message.fired.length > 0) sent.resolve();
        yield { ...message, fired: [] };
      }
    }
    const relayed = clientFor(context, await startRelay(context, service.address, { watchTriggers }));
    const worker = relayed.work({ act() {} });
    await relayed.scheduleJob(due("a", { atMostOnce: true }));
    await sent.promise;
    await worker.stop();
    clientFor(context, service.address).work({ act() {} });
    expect(await outcomes(relayed, "a")).toEqual(["succeeded"]);
  });

  test("a stop aborts a handler that outlasts the grace, and reports it", async (context) => {
    const detent = clientFor(context, service.address);
    const { act, started } = gated();
    const worker = detent.work({ act }, { grace: 100 });
    await detent.scheduleJob(due("a"));
    const { runId } = await started;
    await worker.stop();
    expect((await detent.getRun({ runId })).run.attempts).toMatchObject([{ error: "the worker is stopping" }]);
  });

  test("says that there is no server, and still stops", async (context) => {
    const detent = clientFor(context, `127.0.0.1:${await freePort()}`);
    const worker = detent.work({ act() {} });
    await until(() => expect(detent.errors).toEqual([expect.stringContaining("ECONNREFUSED")]));
    await expect(worker.stop()).resolves.toBeUndefined();
  });

  test("fails when it is refused", async (context) => {
    const detent = clientFor(context, service.address);
    await expect(detent.work({}).ready()).rejects.toThrow(/invalid_argument.*handlers/);
    expect(() => detent.work({ act() {} }, { capacity: 0 })).toThrow("capacity must be");
    expect(() => detent.work({ act: undefined })).toThrow('handler "act" is not a function');
  });

  const [shared] = stores.filter((store) => store !== "sqlite");
  test.for(shared ? [shared] : [])("moves to another node when its own freezes, on %s", async (store, context) => {
    const database = await createDatabase(store);
    const nodes = await Promise.all([startNode({ database }), startNode({ database })]);
    context.onTestFinished(() => Promise.all(nodes.map((node) => node.kill())).then(database.drop));
    // A worker that can reach only the first node at the start is known to be on it.
    const way = await FaultProxy.start(nodes[1].port);
    context.onTestFinished(() => way.stop());
    const openWay = way.stall();
    const detent = clientFor(context, [nodes[0].address, `127.0.0.1:${way.port}`]);
    const { act, started, open } = gated();
    detent.work({ act });
    await detent.scheduleJob(due("a"));
    await started;
    openWay();
    await nodes[0].kill("SIGSTOP");
    await detent.scheduleJob(due("b"));
    await until(async () => expect(await runsOf(detent, "b")).toMatchObject([{ state: "executing" }]));
    open();
    expect(await outcomes(detent, "a")).toEqual(["succeeded"]);
  });
});
