// The format of the journal's entries. Job keys are left out, and looked up when an observer reads.

import type { RunEvent } from "../domain/commands.ts";
import type { Key } from "../domain/key.ts";
import { type EndedRun, type EndedState, type Run, runId } from "../domain/run.ts";
import { cut } from "../domain/run-lifecycle.ts";
import type { Activity } from "./events.ts";

export type StoredEvent = [
  jobId: number,
  triggerId: number,
  scheduledTime: number,
  handler: string,
  triggerKey: Key | null,
  state?: EndedState,
  reason?: string | null,
  skippedCount?: number | null,
];

/** Bounds the size of an entry, which is read whole. */
const EVENTS_PER_ENTRY = 250;
const REASON_LENGTH = 200;

function common(run: Run | EndedRun) {
  return [run.jobId, run.triggerId, run.scheduledTime, run.handler, run.detail.triggerKey ?? null] as const;
}

export function journalEntries({ fired, ended }: Activity): string[] {
  const events: StoredEvent[] = fired.map((run) => [...common(run)]);
  for (const run of ended) {
    events.push([...common(run), run.state, run.reason && cut(run.reason, REASON_LENGTH), run.detail.skipped?.count]);
  }
  const entries: string[] = [];
  for (let from = 0; from < events.length; from += EVENTS_PER_ENTRY) {
    entries.push(JSON.stringify(events.slice(from, from + EVENTS_PER_ENTRY)));
  }
  return entries;
}

export function readEvent(stored: StoredEvent, time: number, jobKey: Key): RunEvent {
  const [jobId, triggerId, scheduledTime, handler, triggerKey, state, reason, skippedCount] = stored;
  return {
    kind: state === undefined ? "fired" : state === "SKIPPED" ? "skipped" : "ended",
    time,
    runId: runId({ jobId, triggerId, scheduledTime }),
    jobKey,
    triggerKey: triggerKey ?? jobKey,
    handler,
    scheduledTime,
    state,
    reason: reason ?? undefined,
    skippedCount: skippedCount ?? undefined,
  };
}
