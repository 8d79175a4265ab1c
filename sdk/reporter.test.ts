import { create } from "@bufbuild/protobuf";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { FiredRunSchema } from "../gen/detent/v1/run_pb.ts";
import type { Connection } from "./connection.ts";
import { Reporter } from "./reporter.ts";
import { Attempt } from "./run.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A reporter that has just made a call, and the tokens of each call since. */
async function setUp() {
  const calls: string[] = [];
  const worker = { hasRoom: true };
  async function completeRuns({ results }: { results: { token: string }[] }) {
    calls.push(results.map(({ token }) => token).join(""));
    return { answers: [] };
  }
  const events = { onSettled() {}, onError() {}, onFatal() {}, hasRoomToSpare: () => worker.hasRoom };
  const reporter = new Reporter(
    { rpc: { completeRuns } } as unknown as Connection,
    new AbortController().signal,
    events,
  );
  async function end(token: string, act = (_: Attempt) => {}, fields = {}) {
    const fired = create(FiredRunSchema, { token, resultMayWait: true, timeout: { seconds: 60n }, ...fields });
    const attempt = new Attempt(fired, performance.now(), async () => {});
    act(attempt);
    attempt.finish();
    reporter.add(attempt);
    await vi.advanceTimersByTimeAsync(1);
  }
  await end("lone");
  expect(calls.splice(0)).toEqual(["lone"]);
  return { calls, worker, reporter, end };
}

test("plain successes share a call each 100 ms", async () => {
  const { calls, end } = await setUp();
  for (const token of "abc") await end(token);
  await vi.advanceTimersByTimeAsync(90);
  expect(calls).toEqual([]);
  await vi.advanceTimersByTimeAsync(10);
  expect(calls).toEqual(["abc"]);
});

test.each<[string, (attempt: Attempt) => void, object?]>([
  ["a failure", (attempt) => attempt.fail(new Error("no"))],
  ["a snooze", (attempt) => attempt.snooze(0)],
  ["new data", (attempt) => attempt.setData({ a: "1" })],
  ["the end of a trigger", (attempt) => attempt.endTrigger()],
  ["a result that something waits for", () => {}, { resultMayWait: undefined }],
  ["a result near its deadline", () => {}, { timeout: { nanos: 30_000_000 } }],
])("%s goes at once, with those that linger", async (_, act, fields) => {
  const { calls, end } = await setUp();
  await end("a");
  await end("b", act, fields);
  expect(calls).toEqual(["ab"]);
});

test("results linger no more once the worker's room is short", async () => {
  const { calls, worker, reporter, end } = await setUp();
  await end("a");
  worker.hasRoom = false;
  reporter.review();
  await vi.advanceTimersByTimeAsync(1);
  expect(calls).toEqual(["a"]);
});
