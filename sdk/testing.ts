// `detent/testing` in the client alone: calls a handler as a worker would, with no server.
import "./node-version.ts";
import { randomUUID } from "node:crypto";
import { EndScope, FiredRunSchema, type RunResult } from "../gen/detent/v1/run_pb.ts";
import { toMessage } from "./plain.ts";
import type { Input } from "./plain-types.ts";
import { Attempt, type Handler } from "./run.ts";
import { fromDuration } from "./values.ts";

/** The attempt that the handler receives. Every field has a default, and without `timeout` there is none. */
export interface TestRun extends Input<typeof FiredRunSchema> {
  /** Aborts the run's own signal, as a cancellation or a stopping worker would. */
  signal?: AbortSignal | undefined;
}

/** What a worker would have reported. */
export interface TestResult {
  outcome: "succeeded" | "failed" | "snoozed" | "interrupted" | "timed_out";
  /** What the handler threw. */
  error: unknown;
  /** The failure is not to be retried. */
  permanent: boolean;
  /** The milliseconds of a snooze, or of a RetryAfterError. */
  delay: number | undefined;
  setData: Record<string, string>;
  end: "trigger" | "job" | undefined;
  /** Past 64 KiB, only both ends. */
  output: string;
  /** The progress of each heartbeat. */
  heartbeats: string[];
}

/** Calls a handler once, by the worker's own rules, and resolves to its result whether it returns or throws. */
export async function runHandler(handler: Handler, { signal, ...given }: TestRun = {}): Promise<TestResult> {
  const { runId = randomUUID(), attempt = 1, jobKey = "test", triggerKey = jobKey, scheduledTime = Date.now() } = given;
  const fired = toMessage(FiredRunSchema, { ...given, runId, attempt, jobKey, triggerKey, scheduledTime });
  fired.handler ||= "test";
  for (const key of [fired.jobKey, fired.triggerKey]) if (key) key.group ||= "DEFAULT";

  const heartbeats: string[] = [];
  const run: Attempt = new Attempt(fired, performance.now(), async (_, progress) => {
    if (progress === undefined) return;
    heartbeats.push(progress);
    run.renew(performance.now());
  });
  const abort = () => run.abort("the test aborted the run");
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  let error: unknown;
  try {
    await handler(run);
  } catch (thrown) {
    error = thrown;
    run.fail(thrown);
  }
  signal?.removeEventListener("abort", abort);
  run.finish();
  return { ...describeResult(run.result), error, heartbeats };
}

function describeResult({ outcome, setData, end, outputChunks }: RunResult): Omit<TestResult, "error" | "heartbeats"> {
  const failed = outcome.case === "failed" ? outcome.value : undefined;
  const delay = outcome.case === "snoozed" ? outcome.value.delay : failed?.retryAfter;
  const timedOut = outcome.case === "interrupted" && outcome.value.timedOut;
  const texts = outputChunks.map(({ content }) => Buffer.from(content.value ?? "").toString());
  return {
    outcome: timedOut ? "timed_out" : (outcome.case as TestResult["outcome"]),
    permanent: failed?.permanent ?? false,
    delay: delay && fromDuration(delay),
    setData: { ...setData },
    end: end === EndScope.JOB ? "job" : end === EndScope.TRIGGER ? "trigger" : undefined,
    output: texts.join("\n…\n"),
  };
}
