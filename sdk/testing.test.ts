import { once } from "node:events";
import { expect, test } from "vitest";
import { PermanentError, RetryAfterError } from "./errors.ts";
import type { Run } from "./run.ts";
import { runHandler } from "./testing.ts";

test("a handler gets the run that the test describes, and defaults for the rest", async () => {
  let run: Run;
  const given = { jobKey: "a", tenant: "acme", data: { task: "1" }, scheduledTime: "2030-01-01T00:00:00Z" };
  await runHandler((received) => (run = received), given);
  const key = { group: "DEFAULT", name: "a" };
  expect(run).toMatchObject({ jobKey: key, triggerKey: key, tenant: "acme", data: { task: "1" }, attempt: 1 });
  expect(run.scheduledTime).toEqual(new Date(given.scheduledTime));
});

test("the result has all that the handler did", async () => {
  const result = await runHandler(async (run) => {
    run.log("page", 1);
    await run.heartbeat("halfway");
    run.setData({ page: "1" });
    run.endJob();
  });
  const done = { output: "page 1\n", heartbeats: ["halfway"], setData: { page: "1" }, end: "job" };
  expect(result).toEqual({ outcome: "succeeded", permanent: false, ...done });
});

test.for([
  [new Error("boom"), { permanent: false, delay: undefined }],
  [new PermanentError("no use"), { permanent: true }],
  [new RetryAfterError("busy", "2m"), { permanent: false, delay: 120_000 }],
] as const)("a handler that throws %s has failed", async ([error, expected]) => {
  expect(await runHandler(() => Promise.reject(error))).toMatchObject({ outcome: "failed", error, ...expected });
});

test("a handler that returns on seeing its timeout or an abort has not succeeded", async () => {
  const wait = (run: Run) => run.signal.aborted || once(run.signal, "abort");
  expect(await runHandler(wait, { timeout: 5 })).toMatchObject({ outcome: "timed_out" });
  expect(await runHandler(wait, { signal: AbortSignal.timeout(5) })).toMatchObject({ outcome: "interrupted" });
  expect(await runHandler(wait, { signal: AbortSignal.abort() })).toMatchObject({ outcome: "interrupted" });
});
