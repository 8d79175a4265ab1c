import { describe, expect, test } from "vitest";
import { every, HOUR, type Json, job, key, MINUTE, names, onEachStore, range, refusal } from "./support.ts";

const FAILED = { failed: { message: "no luck" } };
const GIVEN_UP = { failed: { message: "never", permanent: true } };
const [ACCEPTED, STALE] = [[{ status: "RESULT_STATUS_ACCEPTED" }], [{ status: "RESULT_STATUS_STALE" }]];

onEachStore((t) => {
  /** Schedules a job for now, and takes its first attempt. */
  async function begin(fields?: Json, triggers: Json = t.once(0)) {
    const worker = await t.worker();
    await t.schedule("a", triggers, fields);
    const [run] = await worker.take();
    return { worker, run };
  }

  describe("retries", () => {
    test.for([
      [{ maxAttempts: 5 }, [1, 2, 4, 8]],
      [{ maxAttempts: 4, initialBackoff: "10s", multiplier: 3, maxBackoff: "50s" }, [10, 30, 50]],
    ] as const)("the policy %j waits %j s, less up to a fifth", async ([retry, waits]) => {
      let { worker, run } = await begin({ retry });
      const { runId } = run;
      let now = 0;
      for (const wait of waits) {
        await worker.report(run, FAILED);
        expect(await worker.workAt(now + wait * 0.8 - 0.001)).toEqual([]);
        now += wait;
        t.setClock(now);
        [run] = await worker.take();
        expect(run.runId).toBe(runId);
      }
      await worker.report(run, FAILED);
      const { attempts, ...ended } = await t.getRun(run);
      expect(ended).toMatchObject({ state: "RUN_STATE_FAILED", reason: "no luck" });
      expect(attempts).toHaveLength(waits.length + 1);
    });

    test("long messages stand apart from a live run's row, each once, and are shown and kept whole", async () => {
      const { worker, run } = await begin({ retry: { maxAttempts: 4 } });
      const messages = ["a", "b", "a", "c"].map((letter) => `${letter}😀`.repeat(200));
      const errors = async () => (await t.getRun(run)).attempts.map(({ error }) => error);
      const count = async (from: string) => Number((await t.database.query(`SELECT COUNT(*) AS N FROM ${from}`))[0].N);
      let attempt = run;
      for (const [index, message] of messages.slice(0, 3).entries()) {
        await worker.report(attempt, { failed: { message } });
        expect(await errors()).toEqual(messages.slice(0, index + 1));
        expect(JSON.stringify(await t.api.explain({ key: key("a") }))).toContain(message.slice(0, 30));
        t.setClock((index + 1) * HOUR);
        [attempt] = await worker.take();
      }
      expect([await count("DETENT_ATTEMPT_ERRORS"), await count("DETENT_RUNS WHERE DETAIL LIKE '%😀%'")]).toEqual([
        2, 0,
      ]);
      await worker.report(attempt, { failed: { message: messages[3] } });
      expect(await errors()).toEqual(messages);
      expect([await count("DETENT_ATTEMPT_ERRORS"), await count("DETENT_HISTORY WHERE DETAIL LIKE '%c😀%'")]).toEqual([
        0, 0,
      ]);
    });

    test("a run that failed for good is retried on request, under its id and with fresh attempts", async () => {
      const { worker, run } = await begin({ retry: { maxAttempts: 2 } }, t.once(0, { data: { x: "1" } }));
      const retry = () => t.api.retryRuns({ runId: run.runId });
      await worker.report(run, GIVEN_UP);
      expect(await worker.workAt(HOUR)).toEqual([]);
      expect((await retry()).retriedCount).toBe("1");
      await worker.report(await worker.take(), FAILED);
      expect(await worker.workAt(2 * HOUR)).toMatchObject([{ runId: run.runId, attempt: 3, data: { x: "1" } }]);
      expect(await refusal(retry())).toBe("FailedPrecondition RUN_NOT_RETRIABLE");
      expect(await refusal(t.api.getJob({ key: key("a") }))).toBe("NotFound JOB_NOT_FOUND");
    });

    test("failures are retried by filter, but not those of deleted jobs", async () => {
      const worker = await t.worker({ handlers: ["work", "other"] });
      const requests = ["a", "G/b", "late", "deleted"].map((name) => job(name, t.once(0), { durable: true }));
      await t.api.scheduleJobs({ requests: [...requests, job("c", t.once(0), { handler: "other" })] });
      const { late, early } = Object.groupBy(await worker.take(), (run) =>
        run.jobKey.name === "late" ? "late" : "early",
      );
      await worker.report(early, GIVEN_UP);
      await t.moveTo(10);
      await worker.report(late, GIVEN_UP);
      await t.api.deleteJob({ key: key("deleted") });
      const filters = [{ endedAfter: t.at(5) }, { jobKey: key("a") }, { group: "G" }, { handler: "other" }, {}];
      const retried = [];
      for (const filter of filters) {
        await t.api.retryRuns({ allFailed: true, ...filter });
        retried.push(names(await worker.take()));
      }
      expect(retried).toEqual([["late"], ["a"], ["b"], ["c"], []]);
    });
  });

  describe("outcomes", () => {
    test("a snooze and a release use up no attempt", async () => {
      const { worker, run } = await begin({ retry: { maxAttempts: 1 } });
      await worker.report(run, { released: {} });
      const [again] = await worker.take();
      expect(again.attempt).toBe(1);
      expect(await worker.report(run)).toMatchObject(STALE);
      await worker.report(again, { snoozed: { delay: "30s" } });
      expect(await worker.workAt(29.999)).toEqual([]);
      expect(await worker.workAt(30)).toMatchObject([{ attempt: 2 }]);
    });

    test("a repeated result gets the first answer, and changes nothing", async () => {
      const { worker, run } = await begin();
      for (const result of [undefined, FAILED]) expect(await worker.report(run, result)).toMatchObject(ACCEPTED);
      expect((await t.getRun(run)).state).toBe("RUN_STATE_SUCCEEDED");
    });

    test("set_data reaches later runs, and survives the same definition", async () => {
      const { worker, run } = await begin({ data: { a: "1", b: "1" } }, every(10));
      await worker.report(run, { succeeded: {}, setData: { b: "2" } });
      await t.schedule("a", every(10), { data: { a: "1", b: "1" } }, { replace: true });
      t.setClock(10);
      const [next] = await worker.take();
      expect(next.data).toEqual({ a: "1", b: "2" });
      const [{ warning }] = await worker.report(next, { succeeded: {}, setData: { c: "x".repeat(256 * 1024) } });
      expect([warning, (await t.getRun(next)).state]).toEqual([
        expect.stringMatching("job_bytes"),
        "RUN_STATE_SUCCEEDED",
      ]);
    });

    test.for([
      ["TRIGGER", [15]],
      ["JOB", []],
    ] as const)("a result ends its %s for good", async ([scope, later]) => {
      const triggers = [every(10), t.once(15)];
      const { worker, run } = await begin({}, triggers);
      await worker.report(run, { succeeded: {}, end: `END_SCOPE_${scope}` });
      expect((await t.schedule("a", triggers)).outcome).toBe("EDIT_OUTCOME_UNCHANGED");
      expect(t.times(await worker.workAt(10, 15, 20))).toEqual(later);
    });
  });

  describe("deadlines", () => {
    test("an attempt times out after 15 minutes, and its result is then stale", async () => {
      const { worker, run } = await begin();
      await t.moveTo(15 * MINUTE - 0.001);
      expect((await t.getRun(run)).state).toBe("RUN_STATE_EXECUTING");
      await t.moveTo(15 * MINUTE);
      await expect.poll(worker.cancellations).toMatchObject([{ token: run.token }]);
      expect(await worker.report(run, { succeeded: {}, end: "END_SCOPE_JOB" })).toMatchObject(STALE);
      expect(await worker.workAt(15 * MINUTE + 1)).toMatchObject([{ attempt: 2 }]);
      expect((await t.getRun(run)).attempts[0].outcome).toBe("ATTEMPT_OUTCOME_TIMED_OUT");
    });

    test("a heartbeat gives the whole timeout again, and records progress", async () => {
      const { run } = await begin({ timeout: "10s" });
      const beat = async () =>
        (await t.api.heartbeat({ beats: [{ token: run.token, progress: "half" }] })).cancellations;
      await t.moveTo(9);
      expect(await beat()).toEqual([]);
      await t.moveTo(18);
      const { progress, deadline } = await t.getRun(run);
      expect([progress, t.secondsOf(deadline)]).toEqual(["half", 19]);
      await t.moveTo(19);
      expect(await beat()).toMatchObject([{ token: run.token }]);
    });

    test("a run that has not started by its deliver-by time expires, and one that has is retried", async () => {
      const { worker, run } = await begin({ deliverWithin: "10s" });
      await t.schedule("unwatched", every(60), { handler: "nobody", deliverWithin: "10s" });
      await t.schedule("overdue", t.once(-11), { deliverWithin: "10s" });
      await t.moveTo(10);
      expect(names(await t.runs("EXPIRED"))).toEqual(["overdue"]);
      await t.moveTo(11);
      expect(names(await t.runs("EXPIRED"))).toEqual(["overdue", "unwatched"]);
      await worker.report(run, FAILED);
      expect(names(await worker.workAt(60))).toEqual(["a"]);
      expect(t.times(await t.runs("QUEUED"))).toEqual([60]);
    });
  });

  describe("lost workers", () => {
    test("a run is delivered again 10 s after its stream ends, at no cost in retries", async () => {
      const { worker, run } = await begin({ retry: { maxAttempts: 1 } });
      await worker.vanish();
      const next = await t.worker();
      expect(await next.workAt(9)).toEqual([]);
      expect(await next.workAt(10)).toMatchObject([{ runId: run.runId, attempt: 2 }]);
      expect(await worker.report(run, FAILED)).toMatchObject(STALE);
    });

    test("runs lost 3 times are delivered apart, and end at 5", async () => {
      for (const name of ["a", "b"]) await t.schedule(name, t.once(0));
      const sizes = [];
      for (const round of range(7)) {
        const worker = await t.worker();
        await t.moveTo(round * 20 + 1);
        sizes.push((await worker.take()).length);
        await worker.vanish();
        await t.moveTo(round * 20 + 12);
      }
      expect(sizes).toEqual([2, 2, 2, 1, 1, 1, 1]);
      expect(await t.runs("LOST")).toMatchObject(range(2).map(() => ({ reason: "worker lost 5 times" })));
    });

    test("at most once: a failure is final, a loss is LOST, and a late result is recorded beside it", async () => {
      const { worker, run } = await begin({ atMostOnce: true }, [t.once(0), t.once(1)]);
      await worker.report(run, FAILED);
      t.setClock(1);
      const [second] = await worker.take();
      await worker.vanish();
      expect(await (await t.worker()).workAt(20, HOUR)).toEqual([]);
      await worker.report(second);
      expect(await t.runs()).toMatchObject([
        { state: "RUN_STATE_FAILED" },
        { state: "RUN_STATE_LOST", attempts: [{ lateOutcome: "ATTEMPT_OUTCOME_SUCCEEDED" }] },
      ]);
    });
  });

  describe("cancelling", () => {
    test("an executing run's worker is told, and the run is not retried", async () => {
      const { worker, run } = await begin({}, every(60));
      const cancel = async () => (await t.api.cancelRun({ runId: run.runId })).state;
      expect(await cancel()).toBe("RUN_STATE_EXECUTING");
      await expect.poll(worker.cancellations).toEqual([{ token: run.token, reason: "cancelled by anonymous" }]);
      await worker.report(run, FAILED);
      expect(await cancel()).toBe("RUN_STATE_CANCELLED");
      expect(t.times(await worker.workAt(30, 60))).toEqual([60]);
    });

    test("a queued run ends at once, and its trigger goes on", async () => {
      await t.schedule("a", every(60));
      await t.moveTo(0, 60);
      const [{ runId }] = await t.runs();
      expect(await refusal(t.api.cancelRun({ namespace: "another", runId }))).toBe("NotFound RUN_NOT_FOUND");
      expect((await t.api.cancelRun({ runId })).state).toBe("RUN_STATE_CANCELLED");
      expect(t.times(await (await t.worker()).workAt(60))).toEqual([60]);
    });
  });

  test("history has each attempt's worker, lateness, duration and error, and outlives the job", async () => {
    const { worker, run } = await begin({}, every(HOUR, { startTime: t.at(-2) }));
    await t.moveTo(3);
    await worker.report(run, FAILED);
    await worker.workAt(5);
    await t.api.deleteJob({ key: key("a") });
    const attempts = [
      { number: 1, worker: worker.name, lateness: "2s", duration: "3s", error: "no luck" },
      { number: 2, lateness: "7s", duration: "0s", outcome: "ATTEMPT_OUTCOME_SUCCEEDED" },
    ];
    expect(await t.list("listRuns", "runs", { jobKey: key("a") })).toMatchObject([{ runId: run.runId, attempts }]);
  });
});
