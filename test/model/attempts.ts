// How attempts end, and what becomes of them when streams break.

import { type Attempt, BACKOFF_MS, GRACE_MS, type Model, type Run, type Stream, TIMEOUT_MS } from "./state.ts";

export type Report = "succeeded" | "failed" | "failedForGood" | "snoozed" | "released";
export type Lapse = "lost" | "timedOut";

export const SNOOZE_MS = 3000;
const MAX_LOSSES = 5;

export function endAttempt(model: Model, attempt: Attempt, how: Report | Lapse): void {
  const lapsed = how === "lost" || how === "timedOut";
  attempt.state = lapsed ? "lapsed" : how === "released" ? how : "reported";
  attempt.run.state = stateAfter(attempt.run, how, model.now);
  model.count(`attempt ${how}`);
}

function stateAfter(run: Run, how: Report | Lapse, now: number): Run["state"] {
  const { atMostOnce, maxAttempts } = run.job.policy;
  const waitFor = (least: number, most = least) => {
    run.ready = [now + least, now + most];
    return "WAITING" as const;
  };
  if (how === "released") run.attempt--;
  if (how === "succeeded") return "SUCCEEDED";
  if (atMostOnce && (how === "lost" || how === "timedOut")) return "LOST";
  if (run.stopped) return "CANCELLED";
  if (how === "released") return waitFor(0);
  if (how === "snoozed") return waitFor(SNOOZE_MS);
  if (how === "lost") return ++run.losses < MAX_LOSSES ? waitFor(0) : "LOST";
  if (++run.failures >= maxAttempts || atMostOnce || how === "failedForGood") return "FAILED";
  return waitFor(BACKOFF_MS * 0.8, BACKOFF_MS);
}

/** Whether the result should be accepted. A repeated one gets the first answer, and a superseded one changes nothing. */
export function expectResult(model: Model, attempt: Attempt, report: Report): boolean {
  if (attempt.state !== "current") {
    model.count(`result for a ${attempt.state} attempt`);
    return attempt.state === "reported" || (attempt.state === "released" && report === "released");
  }
  endAttempt(model, attempt, report);
  return true;
}

/** Whether the worker should be told to stop. */
export function expectHeartbeat(model: Model, attempt: Attempt): boolean {
  if (attempt.state !== "current" || attempt.run.stopped === "abort") return true;
  attempt.deadline = model.now + TIMEOUT_MS;
  return false;
}

export function breakStream(model: Model, stream: Stream, how: "broken" | "drained"): void {
  stream.open = false;
  if (how === "broken") stream.leaseEnd = model.now + GRACE_MS;
}

/** The worker keeps the attempts that it names. The rest of what `previous` carried never reached it. */
export function openStream(model: Model, stream: Stream, named: Attempt[], previous?: Stream): void {
  model.streams.set(stream.id, stream);
  for (const attempt of named.filter(({ state }) => state === "current")) {
    Object.assign(attempt, { stream, toldToStop: false });
    model.count("attempt kept");
  }
  if (!previous) return;
  model.streams.delete(previous.id);
  for (const attempt of model.current(previous)) endAttempt(model, attempt, "released");
}
