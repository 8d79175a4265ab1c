import type { ReactNode } from "react";
import { type Hold, TriggerState, TriggerStateSchema } from "../../../gen/detent/v1/job_pb.ts";
import { RunState, RunStateSchema } from "../../../gen/detent/v1/run_pb.ts";
import { enumText, holdText, type Tone } from "../lib/words.ts";

export function Status({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`status ${tone}`}>{children}</span>;
}

export const liveStates: RunState[] = [RunState.QUEUED, RunState.EXECUTING, RunState.BLOCKED, RunState.PAUSED];
export const failedStates: RunState[] = [RunState.FAILED, RunState.EXPIRED, RunState.LOST];

export const runTones: Partial<Record<RunState, Tone>> = {
  [RunState.EXECUTING]: "busy",
  [RunState.BLOCKED]: "held",
  [RunState.PAUSED]: "held",
  [RunState.SUCCEEDED]: "good",
  [RunState.FAILED]: "bad",
  [RunState.EXPIRED]: "bad",
  [RunState.LOST]: "bad",
};

export function RunStatus({ state }: { state: RunState }) {
  return <Status tone={runTones[state]}>{enumText(RunStateSchema, state)}</Status>;
}

// A trigger that waits is not green: that says nothing of whether its runs succeed.
const triggerTones: Partial<Record<TriggerState, Tone>> = {
  [TriggerState.ACQUIRED]: "busy",
  [TriggerState.BLOCKED]: "held",
  [TriggerState.PAUSED]: "held",
  [TriggerState.ERROR]: "bad",
};

/** A paused handler or namespace leaves a trigger's own state as it was, so a hold is named in its place. */
export function TriggerStatus({ state, holds: [hold] }: { state: TriggerState; holds: Hold[] }) {
  if (hold && state !== TriggerState.ERROR) return <Status tone="held">Paused: {holdText(hold).split(" ")[0]}</Status>;
  return <Status tone={triggerTones[state]}>{enumText(TriggerStateSchema, state)}</Status>;
}
