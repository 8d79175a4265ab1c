// What happens when nobody has chosen a setting.

import { expect, test } from "vitest";
import { startServer } from "../../server/index.ts";
import { createLogger } from "../../server/logger.ts";
import { cron, DAY, HOUR, type Json, key, MINUTE, onEachStore, until } from "./support.ts";

const DOWN = { failed: { message: "the dependency is down" } };

onEachStore((t) => {
  /** Fails every attempt of the first run, and says how many there were and when the last was. */
  async function failToTheEnd() {
    const worker = await t.worker();
    const [first] = await worker.take();
    let [attempt, seconds] = [first, 0];
    for (;;) {
      await worker.report(attempt, DOWN);
      const run = await t.getRun(first);
      if (run.state === "RUN_STATE_FAILED") return { attempts: attempt.attempt, seconds };
      seconds = t.secondsOf(run.readyTime) as number;
      t.setClock(seconds);
      attempt = (await worker.take()).find((each) => each.runId === first.runId);
    }
  }

  test("a one-shot is retried for about a day", async () => {
    await t.schedule("j", t.once(0));
    const { seconds } = await failToTheEnd();
    expect(seconds).toBeGreaterThan(20 * HOUR);
    expect(seconds).toBeLessThan(27 * HOUR);
  });

  test("a repeating trigger's run gets five attempts, and more only until its next slot", async () => {
    await t.schedule("j", cron("0 * * * *"));
    const { attempts, seconds } = await failToTheEnd();
    expect(attempts).toBeGreaterThan(10);
    expect(seconds).toBeLessThan(HOUR);
  });

  test.each([
    ["its next slot is due", cron("* * * * * ?"), {}],
    ["the job says so", cron("0 * * * *"), { retry: { maxAttempts: 5 } }],
  ])("a run stops after five attempts when %s", async (_, trigger, fields) => {
    await t.schedule("j", trigger, fields);
    expect((await failToTheEnd()).attempts).toBe(5);
  });

  test.each([
    [{}, "RUN_STATE_SUCCEEDED"],
    [{ atMostOnce: true }, "RUN_STATE_LOST"],
  ])("an interruption costs no retry, with %j", async (fields, state) => {
    const worker = await t.worker();
    await t.schedule("j", t.once(0), { retry: { maxAttempts: 1 }, ...fields });
    const [run] = await worker.take();
    await worker.report(run, { interrupted: {} });
    await worker.workAt(1);
    expect((await t.getRun(run)).state).toBe(state);
  });

  test.each([
    [true, 2],
    [false, 1],
  ])(
    "after a clean stop, only a worker that does not resume keeps its deadline (resumes: %s)",
    async (resumes, attempts) => {
      await t.schedule("j", t.once(0));
      const [run] = await (await t.worker({ resumes })).take();
      await t.downUntil(1);
      await (await t.worker()).workAt(1, 11, 21, 31);
      expect((await t.getRun(run)).attempts).toHaveLength(attempts);
    },
  );

  test("fire-once runs the latest missed slot where the earliest could only expire", async () => {
    await t.schedule("j", cron("0 * * * *", { startTime: t.at(1) }), { deliverWithin: "1800s" });
    await t.downUntil(2 * HOUR + 2);
    expect(t.times(await (await t.worker()).workAt(2 * HOUR + 2))).toEqual([2 * HOUR]);
    expect(await t.skips()).toEqual([{ from: HOUR, to: HOUR, count: 1, reason: "misfire" }]);
    expect(await t.runs("EXPIRED")).toEqual([]);
  });

  test.each([{ job: key("j") }, { trigger: key("j") }, { group: "DEFAULT" }, { handler: "work" }])(
    "a one-shot with the skip policy fires when a pause of %j ends",
    async (target) => {
      const worker = await t.worker();
      await t.schedule("j", t.once(MINUTE, { misfire: { policy: "MISFIRE_POLICY_SKIP" } }));
      await t.api.pause({ target });
      await t.moveTo(MINUTE, HOUR);
      await t.api.resume({ target });
      expect(t.times(await worker.workAt(HOUR))).toEqual([MINUTE]);
    },
  );

  test("a retry by filter is held by a pause, and one by id is not", async () => {
    const worker = await t.worker();
    for (const name of ["filtered", "chosen"]) await t.schedule(name, cron("0 0 * * *"), { retry: { maxAttempts: 1 } });
    const failed = await worker.take();
    await worker.report(failed, DOWN);
    await t.api.pause({ target: { group: "DEFAULT" } });
    await t.api.retryRuns({ runId: failed.find((run: Json) => run.jobKey.name === "chosen").runId });
    await t.api.retryRuns({ allFailed: true });
    expect((await worker.workAt(1)).map((run) => run.jobKey.name)).toEqual(["chosen"]);
    await t.api.resume({ target: { group: "DEFAULT" } });
    expect((await worker.workAt(2)).map((run) => run.jobKey.name)).toEqual(["filtered"]);
  });

  test("a stream gets no work once its worker has resumed on another node", async () => {
    const old = await t.follow("watchTriggers", { handlers: ["work"], capacity: 10 });
    const other = await t.addNode();
    const { resumeToken } = old.messages[0].hello;
    const resumed = await t.follow("watchTriggers", { handlers: ["work"], capacity: 10, resumeToken }, other.api);
    await t.schedule("j", t.once(0));
    await t.settle();
    await until(() => resumed.messages.some((message) => message.fired.length > 0));
    expect(old.messages.flatMap((message) => message.fired)).toEqual([]);
  });

  test("corrupt data of any size stops its trigger, until the job is submitted again", async () => {
    const submit = () => t.schedule("j", t.once(5), { data: { text: "x".repeat(5000) } }, { replace: true });
    const worker = await t.worker();
    await submit();
    await t.database.query("UPDATE DETENT_JOBS SET JOB_DATA = '{\"text\": 1' WHERE SCHED_NAME = ?", [t.namespace]);
    expect(await worker.workAt(5)).toEqual([]);
    expect((await t.triggersOf("j"))[0]).toMatchObject({
      state: "TRIGGER_STATE_ERROR",
      error: expect.stringContaining("JOB_DATA"),
    });
    await submit();
    expect(await worker.workAt(6)).toHaveLength(1);
  });

  test("retention is the installation's, and changes only when a node is told to change it", async () => {
    const retain = async (days: number) => {
      const options = { port: 0, clock: () => Date.parse(t.at(0)), logger: createLogger("silent") };
      await (
        await startServer({ database: t.database.url, ...options, retention: { historyMs: days * DAY * 1000 } })
      ).stop();
    };
    await t.downUntil(0, () => retain(90));
    await t.schedule("j", t.once(0));
    await (await t.worker()).workAt(0, 30 * DAY);
    expect(await t.runs("SUCCEEDED")).toHaveLength(1);
    await t.downUntil(30 * DAY, () => retain(7));
    await t.settle();
    expect(await t.runs("SUCCEEDED")).toEqual([]);
  });
});
