import { expect, test } from "vitest";
import { DAY, every, type Json, job, onEachStore, range, refusal } from "./support.ts";

const chunk = (offset: number, text: string) => ({ offset, text });

onEachStore((t) => {
  const outputs = async (run: Json) => (await t.getRun(run)).attempts.map((attempt: Json) => attempt.output);
  const send = ({ token }: Json, ...outputChunks: Json[]) =>
    t.api.heartbeat({ beats: [{ token, outputChunks, outputOnly: true }] });

  async function begin(fields?: Json) {
    const worker = await t.worker();
    await t.schedule("a", t.once(0), fields);
    const [run] = await worker.take();
    return { worker, run };
  }

  test("each attempt keeps its own output, once, and only GetRun gives it", async () => {
    const { worker, run } = await begin();
    const failure = { failed: { message: "no" }, output: "first\0try\n" };
    await Promise.all([worker.report(run, failure), worker.report([run, run], failure)]);
    await t.moveTo(2);
    const [again] = await worker.take();
    for (const _ of range(2)) await worker.report(again, { succeeded: {}, output: "second" });
    expect((await t.getRun(run)).attempts).toMatchObject([
      { output: "first\0try\n", outputSize: "10" },
      { output: "second", outputSize: "6" },
    ]);
    expect(JSON.stringify(await t.runs())).not.toContain("second");
  });

  test("runs that start and end together keep their outputs apart, and those with none have no row", async () => {
    const worker = await t.worker({ capacity: 300 });
    await t.api.scheduleJobs({ requests: range(300).map((n) => job(`${n}`, t.once(1))) });
    await t.moveTo(1);
    const runs = await worker.take();
    const outputOf = ({ jobKey }: Json) => (jobKey.name % 2 ? `of ${jobKey.name}` : "");
    await t.api.completeRuns({
      results: runs.map((run) => ({ token: run.token, succeeded: {}, output: outputOf(run) })),
    });
    expect(await Promise.all(runs.map(outputs))).toEqual(runs.map((run) => [outputOf(run)]));
    expect(await t.count("DETENT_OUTPUT")).toBe(150);
  });

  test("chunks show while the attempt runs, may be repeated, and a cursor gives what is new", async () => {
    const { worker, run } = await begin();
    await send(run, chunk(0, "é1"));
    const first = await t.api.getRun({ runId: run.runId });
    expect(first.run.attempts).toMatchObject([{ output: "é1" }]);
    await send(run, chunk(0, "é1"), chunk(0, "é12"), chunk(-1, "impossible"));
    await worker.report(run, { succeeded: {}, outputChunks: [chunk(3, "23")], output: "4" });
    await send(run, chunk(6, "too late"));
    expect(await outputs(run)).toEqual(["é1234"]);
    const next = await t.api.getRun({ runId: run.runId, outputCursor: first.outputCursor });
    expect(next.run.attempts).toMatchObject([{ output: "234", outputSize: "6" }]);
    const last = await t.api.getRun({ runId: run.runId, outputCursor: next.outputCursor });
    expect(last.run.attempts).toMatchObject([{ output: "" }]);
    expect(await refusal(t.api.getRun({ runId: run.runId, outputCursor: "x" }))).toMatch(/^InvalidArgument/);
  });

  test("too much output keeps both ends, within 64 KiB", async () => {
    const { worker, run } = await begin();
    const output = `first\n${"😀".repeat(500_000)}\nlast`;
    expect(await worker.report(run, { succeeded: {}, output })).toMatchObject([{ status: "RESULT_STATUS_ACCEPTED" }]);
    const [kept] = await outputs(run);
    expect(kept).toMatch(/^first\n😀+\n\[… \d+ bytes left out …\]\n😀+\nlast$/u);
    expect(Buffer.byteLength(kept)).toBeLessThanOrEqual(65_536);
    expect(Buffer.byteLength(kept)).toBeGreaterThan(65_400);
  });

  test("output that comes bit by bit ends as if it had come at once, and no more than the cap is stored", async () => {
    const { worker, run } = await begin();
    await t.schedule("b", t.once(0));
    const [atOnce] = await worker.take();
    let written = "";
    for (const [index, length] of [1, 2047, 1, 30_000, 5000, 28_487, 1, 7, 2048, 50_000, 3].entries()) {
      const text = "abcdefghijk".charAt(index).repeat(length);
      await send(run, chunk(written.length, text));
      written += text;
    }
    await worker.report(atOnce, { succeeded: {}, output: written });
    expect(await outputs(run)).toEqual(await outputs(atOnce));
    const stored = "SELECT SUM(LENGTH(CONTENT)) AS N FROM DETENT_OUTPUT WHERE SCHED_NAME = ? GROUP BY JOB_ID";
    expect((await t.database.query(stored, [t.namespace])).map(({ N }) => Number(N))).toEqual([65_472, 65_472]);
  });

  test("output does not put off a timeout, and is kept when it comes after one", async () => {
    const { worker, run } = await begin({ timeout: "60s", retry: { maxAttempts: 1 } });
    await t.moveTo(20, 59);
    await send(run, chunk(0, "stuck\n"));
    await t.moveTo(61);
    expect(await t.getRun(run)).toMatchObject({ state: "RUN_STATE_FAILED" });
    for (const _ of range(2)) {
      const answers = await worker.report(run, { succeeded: {}, output: "done at last" });
      expect(answers).toMatchObject([{ status: "RESULT_STATUS_STALE" }]);
    }
    expect(await outputs(run)).toEqual(["stuck\ndone at last"]);
  });

  test("a run that snoozes without end keeps output only for the attempts that it lists", async () => {
    let { worker, run } = await begin();
    for (const number of range(25)) {
      await worker.report(run, { snoozed: { delay: "0s" }, output: `${number + 1}` });
      [run] = await worker.take();
    }
    expect(await outputs(run)).toEqual([...range(20).map((n) => `${n + 6}`), ""]);
    expect(await t.count("DETENT_OUTPUT")).toBe(21);
  });

  test("output outlasts a retry by hand, and is trimmed with its run and no sooner", async () => {
    const { worker, run } = await begin();
    await t.schedule("lives", every(100 * DAY, { startTime: t.at(0) }));
    const [kept] = await worker.take();
    await worker.report(kept, { succeeded: {}, output: "kept" });
    await worker.report(run, { failed: { permanent: true }, output: "one" });
    await t.api.retryRuns({ runId: run.runId });
    await worker.report(await worker.take(), { succeeded: {}, output: "two" });
    await t.moveTo(6 * DAY);
    expect(await outputs(run)).toEqual(["one", "two"]);
    await t.moveTo(8 * DAY);
    expect([await t.count("DETENT_OUTPUT"), await outputs(kept)]).toEqual([1, ["kept"]]);
    await t.api.deleteJob({ key: kept.jobKey });
    await t.moveTo(16 * DAY);
    expect([await t.count("DETENT_HISTORY"), await t.count("DETENT_OUTPUT")]).toEqual([0, 0]);
  });
});
