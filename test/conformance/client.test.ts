// The cases that start a driver of their own. They share one node, and each has its own namespace.
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { Code, ConnectError, type Detent, type JobInput } from "../../sdk/index.ts";
import { answerWithPage, startEmptyProxy } from "../sdk/empty-proxy.ts";
import { clientFor, due, ended, type Service, startRelay, startService, until } from "../sdk/support.ts";
import { type Child, freePort } from "../support/process.ts";
import { languages, START_MS, startDriver } from "./languages.ts";

let service: Service;
beforeAll(async () => {
  service = await startService("mysql");
});
afterAll(() => service.stop());

const IN_AN_HOUR = Math.ceil(Date.now() / 1000) + 3600;
const PRODUCE = ["a", "act", String(IN_AN_HOUR)];

const succeeds = async (driver: Child) => expect(await driver.exited, driver.output()).toBe(0);

/** What `produce` leaves behind. */
async function expectProduced(detent: Detent) {
  expect(await Array.fromAsync(detent.listJobs())).toMatchObject([
    { job: { key: { name: "a" }, handler: "act" }, triggers: [{ nextFireTime: new Date(IN_AN_HOUR * 1000) }] },
  ]);
  expect((await detent.getJob({ key: "a" })).job.data).toEqual({ say: "안녕 🌍" });
}

describe.concurrent.for(languages)("$name", (language) => {
  describe("client", { concurrent: false }, () => {
    /** A client of the test's namespace, and a way to start drivers in it. */
    function open(context: TestContext) {
      const detent = clientFor(context, service.address);
      function drive(args: string[], env: Record<string, string> = { DETENT_SERVER: service.address }) {
        const driver = startDriver(language, args, { DETENT_NAMESPACE: detent.namespace, ...env });
        context.onTestFinished(() => driver.kill());
        return driver;
      }
      return { detent, drive };
    }

    test("the inbox follows the caller's commit and rollback, and takes no incomplete request", async (context) => {
      const { detent, drive } = open(context);
      const driver = drive(["inbox", ...PRODUCE], { DETENT_DATABASE: service.database.url });
      await succeeds(driver);
      expect(driver.stdout().match(/^refused .*/gm)).toEqual([
        expect.stringMatching(/handler/i),
        expect.stringMatching(/name|key/i),
      ]);
      const sql = "SELECT COMMAND, STATE, ERROR FROM DETENT_INBOX WHERE SCHED_NAME = ? ORDER BY ID";
      const commands = ["ScheduleJob", "RescheduleJob", "ScheduleJob", "RescheduleJob", "DeleteJob"];
      const applied = commands.map((COMMAND) => ({ COMMAND, STATE: "APPLIED" }));
      await until(async () => expect(await service.database.query(sql, [detent.namespace])).toMatchObject(applied));
      await expectProduced(detent);
    });

    test("passes over a dead address, and repeats an edit's request id when its answer is lost", async (context) => {
      const { detent, drive } = open(context);
      const ids: string[] = [];
      async function loseFirstAnswer(request, forward) {
        const { requestId } = request.requests?.[0] ?? request;
        const answer = await forward();
        if (ids.push(requestId) % 2 === 1) throw new ConnectError("cut off", Code.Unavailable);
        return answer;
      }
      const methods = ["scheduleJob", "scheduleJobs", "rescheduleJob", "deleteJob"];
      const hooks = Object.fromEntries(methods.map((method) => [method, loseFirstAnswer]));
      const relay = await startRelay(context, service.address, hooks);
      await succeeds(drive(["produce", ...PRODUCE], { DETENT_SERVER: `127.0.0.1:${await freePort()},${relay}` }));
      const distinct = [...new Set(ids)];
      expect(distinct).toEqual(Array(5).fill(expect.stringMatching(/./)));
      expect(ids).toEqual(distinct.flatMap((id) => [id, id]));
      await expectProduced(detent);
    });

    test("calls and workers wait out a proxy's 404", async (context) => {
      const { detent, drive } = open(context);
      const proxy = await startEmptyProxy(context, answerWithPage(404));
      const env = { DETENT_SERVER: proxy.address };
      const [worker, producer] = [drive(["work", "act"], env), drive(["produce", ...PRODUCE], env)];
      for (const method of ["WatchTriggers", "ScheduleJob"]) {
        const output = () => worker.output() + producer.output();
        await until(() => expect(proxy.refusalsOf(method), output()).toBeGreaterThan(2), START_MS);
      }
      proxy.routeTo(service.port);
      await succeeds(producer);
      await expectProduced(detent);
      await detent.scheduleJob(due("b"));
      expect((await ended(detent, "b")).state).toBe("succeeded");
    });

    test("a stopping worker hands back what it cuts short, at no cost in retries", async (context) => {
      const { detent, drive } = open(context);
      const worker = drive(["work", "act", "200"]);
      const waiting = { do: "wait", gate: "no-such-gate" };
      const jobs: Record<string, JobInput> = {
        returns: { data: waiting },
        throws: { data: { ...waiting, ending: "throw" } },
        hangs: { data: { do: "hang" } },
        "at-most-once": { data: waiting, atMostOnce: true },
      };
      const keys = Object.keys(jobs);
      await detent.scheduleJobs({ requests: keys.map((key) => due(key, { ...jobs[key], retry: { maxAttempts: 1 } })) });
      await until(() => expect(worker.stdout().match(/^started/gm), worker.output()).toHaveLength(4), START_MS);
      expect(await worker.stop(60_000), worker.output()).toBe(language.cleanExit);

      const checkpoints: Record<string, string> = {};
      detent.work({ act: (run) => Object.assign(checkpoints, { [run.jobKey.name]: run.data.checkpoint }) });
      const stories: Record<string, string[]> = {};
      for (const key of keys) {
        const { state, attempts } = await ended(detent, key);
        stories[key] = [...attempts.map(({ outcome }) => outcome), state];
      }
      const again = ["interrupted", "succeeded", "succeeded"];
      expect(stories).toEqual({ returns: again, throws: again, hangs: again, "at-most-once": ["interrupted", "lost"] });
      expect(checkpoints).toEqual({ returns: "saved", throws: "saved" });
    });

    test("the benchmarks' modes schedule and handle every job", async (context) => {
      const { detent, drive } = open(context);
      const [worker, producer] = [drive(["bench-work", "act", "50"]), drive(["bench-schedule", "act", "8", "5", "40"])];
      await succeeds(producer);
      expect(producer.stdout()).toMatch(/^scheduled 5 \d+\nscheduled 40 \d+$/m);
      expect(await Array.fromAsync(detent.listJobs())).toHaveLength(45);
      expect((await detent.getJob({ key: "job-1-39" })).job.data).toEqual({ payload: "x".repeat(200) });
      await detent.scheduleJob(due("a"));
      expect((await ended(detent, "a")).state, worker.output()).toBe("succeeded");
    });
  });
});
