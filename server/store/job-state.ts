import type { Job, Run, Trigger } from "./model.ts";

/** A job with all that hangs on it. */
export interface JobState {
  job: Job;
  triggers: readonly Trigger[];
  runs: readonly Run[];
}

/** A trigger that is COMPLETE and has no live run is gone, whether or not its row has been removed yet. */
export function withoutSpentTriggers(state: JobState): JobState {
  const triggers = state.triggers.filter(
    (trigger) => trigger.state !== "COMPLETE" || state.runs.some((run) => run.triggerId === trigger.id),
  );
  return triggers.length === state.triggers.length ? state : { ...state, triggers };
}

/** Whether callers can see the job. Give it a state without spent triggers. */
export function isLive({ job, triggers, runs }: JobState): boolean {
  return !job.deleted && (job.durable || triggers.length > 0 || runs.some((run) => !run.detail.stop));
}
