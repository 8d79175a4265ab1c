import type { ButtonProps } from "@mantine/core";
import { type Run, RunState, RunStateSchema } from "../../../gen/detent/v1/run_pb.ts";
import { editor, rpc } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { msOf } from "../lib/time.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { enumText, keyText } from "../lib/words.ts";
import { Action } from "./actions.tsx";
import { failedStates, liveStates } from "./status.tsx";

/** A run that was retried can have ended more than once, so its id alone does not name what the person saw. */
export const runIdentity = (run: Run) => `${run.runId} ${msOf(run.endTime)}`;

/** Cancels a live run, or retries one that ended badly. */
export function RunAction({ run, ...look }: { run: Run } & ButtonProps) {
  const request = { namespace: useNamespace(), runId: run.runId };
  const job = keyText(run.jobKey);
  const cancel = async (): Promise<Outcome> => {
    const { state } = await editor.cancelRun(request);
    if (state === RunState.EXECUTING) return { done: "Its worker has been asked to stop." };
    if (state === RunState.CANCELLED) return { done: `Cancelled the run of ${job}.` };
    const ending = enumText(RunStateSchema, state).toLowerCase();
    return { warning: `The run had already ended as ${ending}. Nothing was changed.` };
  };
  const retry = async (requestId: string): Promise<Outcome> => {
    await editor.retryRuns({ ...request, requestId });
    return { done: `The run of ${job} is back in the queue.` };
  };
  const common = { ...look, subject: runIdentity(run) };
  if (liveStates.includes(run.state)) {
    return (
      <Action
        {...common}
        method={rpc.cancelRun}
        act={cancel}
        confirm={`This run of ${job} will never be delivered again.`}
      >
        Cancel run
      </Action>
    );
  }
  const warning = `The worker of this run of ${job} vanished, so the work may have been done already.`;
  return (
    failedStates.includes(run.state) && (
      <Action {...common} method={rpc.retryRuns} act={retry} confirm={run.state === RunState.LOST && warning}>
        Retry
      </Action>
    )
  );
}
