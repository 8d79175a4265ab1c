import type { ReactNode } from "react";
import { TriggerState, TriggerStateSchema } from "../../../gen/detent/v1/job_pb.ts";
import { RunState, RunStateSchema } from "../../../gen/detent/v1/run_pb.ts";
import { enumText } from "../lib/words.ts";

export type Tone = "good" | "busy" | "held" | "bad" | "plain";

export function Status({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`status ${tone}`}>{children}</span>;
}

const runTones: Partial<Record<RunState, Tone>> = {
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

const triggerTones: Partial<Record<TriggerState, Tone>> = {
  [TriggerState.WAITING]: "good",
  [TriggerState.ACQUIRED]: "busy",
  [TriggerState.BLOCKED]: "held",
  [TriggerState.PAUSED]: "held",
  [TriggerState.ERROR]: "bad",
};

export function TriggerStatus({ state }: { state: TriggerState }) {
  return <Status tone={triggerTones[state]}>{enumText(TriggerStateSchema, state)}</Status>;
}
