// What the SDK waits out, and that an edit which it sends again takes effect once.
import type { ServerHttp2Stream } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { Code, ConnectError, type Run } from "../../sdk/index.ts";
import { freePort } from "../support/process.ts";
import { test as rigTest } from "../support/rig.ts";
import { stores } from "../support/stores.ts";
import { answerWithPage, startEmptyProxy } from "./empty-proxy.ts";
import { clientFor, due, ended, runsOf, type Service, startRelay, startService, until } from "./support.ts";

const ELECTION_MS = 22_000;

describe.concurrent.for(stores)("on %s", (store) => {
  let service: Service;
  beforeAll(async () => {
    service = await startService(store);
  });
  afterAll(() => service.stop());

  /** A client whose first call of `method` commits, and whose answer is lost once `meanwhile` has run. */
  async function losingFirstAnswer(context: TestContext, method: string, meanwhile: () => Promise<unknown>) {
    let isFirst = true;
    async function hook(_, forward) {
      const answer = await forward();
      if (!isFirst) return answer;
      isFirst = false;
      await meanwhile();
      throw new ConnectError("cut off", Code.Unavailable);
    }
    return clientFor(context, await startRelay(context, service.address, { [method]: hook }));
  }

  test.for(["scheduleJob", "scheduleJobs"])("a job stays deleted when its %s is retried", async (method, context) => {
    const direct = clientFor(context, service.address);
    const detent = await losingFirstAnswer(context, method, () => direct.deleteJob({ key: "a" }));
    const request = { ...due("a"), triggers: [{ once: { at: Date.now() + 3_600_000 } }] };
    const answer =
      method === "scheduleJob"
        ? await detent.scheduleJob(request)
        : (await detent.scheduleJobs({ requests: [request] })).results[0].scheduled;
    expect(answer.outcome).toBe("created");
    await expect(direct.getJob({ key: "a" })).rejects.toThrow("[not_found]");
  });

  const calendar = { name: "closed", weekly: {} };

  test("a calendar stays deleted when its putCalendar is retried", async (context) => {
    const direct = clientFor(context, service.address);
    const detent = await losingFirstAnswer(context, "putCalendar", () => direct.deleteCalendar({ name: "closed" }));
    await detent.putCalendar({ calendar });
    expect(await Array.fromAsync(direct.listCalendars())).toEqual([]);
  });

  test("a calendar that was made again outlives a retried deleteCalendar", async (context) => {
    const direct = clientFor(context, service.address);
    await direct.putCalendar({ calendar });
    const detent = await losingFirstAnswer(context, "deleteCalendar", () => direct.putCalendar({ calendar }));
    await detent.deleteCalendar({ name: "closed" });
    expect(await Array.fromAsync(direct.listCalendars())).toMatchObject([{ name: "closed" }]);
  });

  test.for(["one run", "all that failed"])("a retried retryRuns of %s requeues once", async (which, context) => {
    const direct = clientFor(context, service.address);
    direct.work({ act: () => Promise.reject(new Error("down")) });
    await direct.scheduleJob(due("a", { retry: { maxAttempts: 1 } }));
    const { runId } = await ended(direct, "a");
    const failedTwice = async () =>
      expect(await runsOf(direct, "a")).toMatchObject([{ state: "failed", attempts: { length: 2 } }]);
    const detent = await losingFirstAnswer(context, "retryRuns", () => until(failedTwice));
    const { retriedCount } = await detent.retryRuns(which === "one run" ? { runId } : { allFailed: true });
    expect(retriedCount).toBe(1);
    await failedTwice();
  });
});

describe.concurrent("behind a proxy with no ready backend", () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService("sqlite");
  });
  afterAll(() => service.stop());

  const grpcHeaders = { ":status": 200, "content-type": "application/grpc", "grpc-status": "12" };

  test.for([
    ["404", answerWithPage(404)],
    ["500", answerWithPage(500)],
    ["404 with no body", (stream: ServerHttp2Stream) => stream.respond({ ":status": 404 }, { endStream: true })],
    ["UNIMPLEMENTED", (stream: ServerHttp2Stream) => stream.respond(grpcHeaders, { endStream: true })],
  ] as const)("which answers %s, workers and calls go on trying", async ([, refuse], context) => {
    const proxy = await startEmptyProxy(context, refuse);
    const detent = clientFor(context, proxy.address);
    detent.work({ act() {} });
    const scheduled = detent.scheduleJob(due("a"));
    for (const method of ["WatchTriggers", "ScheduleJob"]) {
      await until(() => expect(proxy.refusalsOf(method)).toBeGreaterThan(2));
    }
    proxy.routeTo(service.port);
    await scheduled;
    expect((await ended(detent, "a")).state).toBe("succeeded");
  });
});

rigTest
  .runIf(stores.includes("mysql"))
  .concurrent("with default settings, calls, heartbeats and results wait out an election", async ({ rig, expect }) => {
    const node = await rig.proxiedNode(await rig.database());
    const detent = rig.client(node);
    const [started, lost] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    async function act(run: Run) {
      started.resolve();
      await lost.promise;
      await run.heartbeat();
    }
    const errors: string[] = [];
    detent.work({ act }, { onError: (error) => errors.push(error.message) });
    await detent.scheduleJob(due("before"));
    await started.promise;

    const { target } = node.proxy;
    node.proxy.target = await freePort();
    node.proxy.cut();
    lost.resolve();
    const elect = () => Object.assign(node.proxy, { target });
    await Promise.all([
      sleep(ELECTION_MS).then(elect),
      detent.scheduleJob(due("during")),
      detent.retryRuns({ allFailed: true }),
      detent.getStats(),
    ]);
    for (const key of ["before", "during"]) {
      expect((await ended(detent, key)).attempts).toMatchObject([{ outcome: "succeeded" }]);
    }
    expect(errors.filter((message) => message.includes("heartbeat"))).toEqual([]);
  });
