// Reads the cluster's own account of the run, through the API, once the faults are over.
import { setTimeout as sleep } from "node:timers/promises";
import { durationMs, type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import { TriggerStateSchema } from "../../gen/detent/v1/job_pb.ts";
import { AttemptOutcomeSchema, type Run, RunState, RunStateSchema } from "../../gen/detent/v1/run_pb.ts";
import type { Caller } from "./caller.ts";
import type { Recorded } from "./evidence.ts";

const LIVE = [RunState.QUEUED, RunState.EXECUTING, RunState.BLOCKED, RunState.PAUSED];
/** Longer than an attempt's timeout and the repair of a stuck trigger together. */
const STUCK_AFTER_MS = 60_000;

const ms = (time?: Timestamp) => (time ? timestampMs(time) : Number.NaN);

/** Waits for every trigger and run to end, and describes those that remain once nothing has moved for a minute. */
export async function settle(callers: Caller[], timeoutMs: number): Promise<string[]> {
  const deadline = Date.now() + timeoutMs;
  let [previous, movedAt] = ["", Date.now()];
  for (;;) {
    const remaining = (await Promise.all(callers.map(listRemaining))).flat();
    if (remaining.join() !== previous) [previous, movedAt] = [remaining.join(), Date.now()];
    if (remaining.length === 0 || Date.now() > Math.min(deadline, movedAt + STUCK_AFTER_MS)) return remaining;
    await sleep(500);
  }
}

async function listRemaining(caller: Caller): Promise<string[]> {
  const triggers = await caller.call("listTriggers", {});
  const runs = await caller.call("listRuns", { states: LIVE });
  return [
    ...(triggers?.triggers ?? []).map(
      ({ key, state, nextFireTime }) =>
        `trigger ${key?.name} is ${TriggerStateSchema.value[state]?.localName}, due at ${ms(nextFireTime)}`,
    ),
    ...(runs?.runs ?? []).map(toRecorded).map((run) => `run ${run.runId} of ${run.trigger} is ${run.state}`),
  ];
}

export async function readHistory(caller: Caller): Promise<Recorded[]> {
  const history: Recorded[] = [];
  let pageToken = "";
  do {
    const page = await caller.call("listRuns", { pageSize: 1_000, pageToken });
    history.push(...(page?.runs ?? []).map(toRecorded));
    pageToken = page?.nextPageToken ?? "";
  } while (pageToken);
  return history;
}

function toRecorded({ runId, triggerKey, scheduledTime, state, reason, attempts, skipped }: Run): Recorded {
  return {
    runId,
    trigger: triggerKey?.name ?? "",
    scheduledAt: ms(scheduledTime),
    state: RunStateSchema.value[state]?.localName ?? "",
    reason,
    attempts: attempts.map(({ number, startTime, duration, outcome }) => ({
      number,
      startedAt: ms(startTime),
      endedAt: duration && ms(startTime) + durationMs(duration),
      outcome: AttemptOutcomeSchema.value[outcome]?.localName ?? "",
    })),
    skipped: skipped && { count: Number(skipped.count), lastAt: ms(skipped.lastScheduledTime) },
  };
}
