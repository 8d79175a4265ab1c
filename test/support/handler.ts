import { setTimeout as sleep } from "node:timers/promises";
import type { Handler } from "../../sdk/index.ts";

/** An attempt, as its handler met it. */
export interface Seen {
  job: string;
  runId: string;
  attempt: number;
  scheduledAt: number;
  startedAt: number;
  payloadBytes: number;
}

/**
 * A handler that reports each attempt, then does as the job's data says:
 * `takesMs` for every attempt, `firstTakesMs` for the first only, or `crashes` to kill its process.
 */
export function obedientHandler(report: (seen: Seen) => void): Handler {
  return async ({ jobKey, runId, attempt, scheduledTime, payload, data, signal }) => {
    const times = { scheduledAt: scheduledTime.getTime(), startedAt: Date.now() };
    report({ job: jobKey.name, runId, attempt, ...times, payloadBytes: payload.length });
    if (data.crashes) process.kill(process.pid, "SIGKILL");
    const takesMs = (attempt === 1 && data.firstTakesMs) || data.takesMs;
    if (takesMs) await sleep(Number(takesMs), undefined, { signal });
  };
}
