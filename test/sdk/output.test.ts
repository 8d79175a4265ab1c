import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PermanentError, type Run } from "../../sdk/index.ts";
import { clientFor, due, ended, runsOf, type Service, startRelay, startService, until } from "./support.ts";

describe.concurrent("a handler's output", () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService("sqlite");
  });
  afterAll(() => service.stop());

  test("shows while it runs, and is whole after it throws", async (context) => {
    const detent = clientFor(context, service.address);
    const seen = Promise.withResolvers<void>();
    const started = Promise.withResolvers<Run>();
    async function act(run: Run) {
      run.log("copied %d files", 3, { to: "s3" });
      started.resolve(run);
      await seen.promise;
      run.write("half a pair: \ud83d");
      throw new PermanentError("no");
    }
    detent.work({ act });
    await detent.scheduleJob(due("a"));
    const run = await started.promise;
    const line = "copied 3 files { to: 's3' }\n";
    await until(async () => expect((await detent.getRun({ runId: run.runId })).run.attempts[0].output).toBe(line));
    seen.resolve();
    expect((await ended(detent, "a")).attempts).toMatchObject([{ output: `${line}half a pair: \ufffd` }]);
    expect(() => run.log("after the end")).not.toThrow();
  });

  test("does not keep a hung handler alive", async (context) => {
    const detent = clientFor(context, service.address);
    async function act(run: Run) {
      const chatter = setInterval(() => run.log("waiting"), 100);
      await once(run.signal, "abort");
      clearInterval(chatter);
      run.log("aborted");
    }
    detent.work({ act });
    await detent.scheduleJob(due("a", { timeout: "2500ms", retry: { maxAttempts: 1 } }));
    const expected = [{ outcome: "timed_out", output: expect.stringMatching(/^(waiting\n)+aborted\n$/) }];
    await until(async () => expect((await ended(detent, "a")).attempts).toMatchObject(expected));
  });

  test("of many handlers at once fits in calls that the server takes", async (context) => {
    const detent = clientFor(context, service.address);
    async function act(run: Run) {
      run.write("x".repeat(100_000));
      await run.heartbeat();
      run.write(`${"y".repeat(100_000)}${run.jobKey.name}`);
    }
    await detent.scheduleJobs({ requests: Array.from({ length: 100 }, (_, n) => due(`job-${n}`)) });
    await until(async () => expect(await runsOf(detent, "job-99")).toHaveLength(1));
    detent.work({ act }, { capacity: 100 });
    for (const name of ["job-0", "job-99"]) {
      expect((await ended(detent, name)).attempts[0].output).toMatch(new RegExp(`^x+\n.*\ny+${name}$`));
    }
    expect(detent.errors).toEqual([]);
  });

  test("from a plain worker may be broken UTF-8", async (context) => {
    const detent = clientFor(context, service.address);
    const token = Promise.withResolvers<string>();
    const relay = await startRelay(context, service.address, {
      completeRuns({ results }) {
        token.resolve(results[0].token);
        return sleep(5000, {}, { ref: false });
      },
    });
    clientFor(context, relay).work({ act() {} }, { grace: 0 });
    await detent.scheduleJob(due("a"));
    const request = {
      namespace: `test-${context.task.id}`,
      results: [{ token: await token.promise, succeeded: {}, output: "<@>\0\ud83d" }],
    };
    const body = Buffer.from(JSON.stringify(request));
    body[body.indexOf("@")] = 0xff;
    const url = `http://${service.address}/detent.v1.SchedulerService/CompleteRuns`;
    const response = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
    expect(await response.json()).toEqual({ answers: [{ status: "RESULT_STATUS_ACCEPTED" }] });
    expect((await ended(detent, "a")).attempts[0].output).toBe("<\ufffd>\0\ufffd");
  });
});
