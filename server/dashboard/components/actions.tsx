import type { MessageInitShape } from "@bufbuild/protobuf";
import { Button, type ButtonProps, Group, Modal, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";
import { useMutation } from "@tanstack/react-query";
import type { TargetSchema } from "../../../gen/detent/v1/job_pb.ts";
import { type Run, RunState } from "../../../gen/detent/v1/run_pb.ts";
import { client, describeError, queries } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { counted, keyText } from "../lib/words.ts";

interface ActionProps extends ButtonProps {
  /** Makes the edit, and says what came of it. */
  act: () => Promise<string>;
  /** What to warn of before acting. */
  confirm?: string | undefined;
  children: string;
}

export function Action({ act, confirm, children, ...look }: ActionProps) {
  const [asking, { open, close }] = useDisclosure();
  const { mutate, isPending } = useMutation({
    mutationFn: act,
    networkMode: "always",
    onMutate: close,
    onSuccess: (message) => notifications.show({ message, color: "teal" }),
    onError: (error) => notifications.show({ ...describeError(error), color: "red", autoClose: 10_000 }),
    onSettled: () => queries.invalidateQueries(),
  });
  // A disabled button would lose the keyboard's focus.
  const run = () => isPending || mutate();
  return (
    <>
      <Button size="xs" variant="default" {...look} aria-busy={isPending} onClick={confirm ? open : run}>
        {children}
      </Button>
      {confirm && (
        <Modal opened={asking} onClose={close} title={`${children}?`} zIndex={300}>
          <Text size="sm">{confirm}</Text>
          <Group justify="end" mt="lg" gap="xs">
            <Button variant="default" onClick={close} data-autofocus>
              Go back
            </Button>
            <Button onClick={run}>{children}</Button>
          </Group>
        </Modal>
      )}
    </>
  );
}

interface PauseProps extends ButtonProps {
  target: NonNullable<MessageInitShape<typeof TargetSchema>["target"]>;
  noun: string;
  paused: boolean;
  confirm?: string;
}

export function PauseOrResume({ target, noun, paused, confirm, ...look }: PauseProps) {
  const request = { namespace: useNamespace(), target: { target } };
  const resume = () => client.resume(request).then(() => `Resumed the ${noun}.`);
  const pause = async () => {
    const begun = (await client.pause(request)).begunRunIds.length;
    return `Paused the ${noun}.${begun > 0 ? ` ${counted(begun, "run")} had begun, and may finish.` : ""}`;
  };
  return (
    <Action {...look} act={paused ? resume : pause} confirm={paused ? undefined : confirm}>
      {`${paused ? "Resume" : "Pause"} ${noun}`}
    </Action>
  );
}

export const liveStates: RunState[] = [RunState.QUEUED, RunState.EXECUTING, RunState.BLOCKED, RunState.PAUSED];
export const failedStates: RunState[] = [RunState.FAILED, RunState.EXPIRED, RunState.LOST];

/** Cancels a live run, or retries one that ended badly. */
export function RunAction({ run, ...look }: { run: Run } & ButtonProps) {
  const request = { namespace: useNamespace(), runId: run.runId };
  const cancel = async () => {
    const { state } = await client.cancelRun(request);
    if (state === RunState.EXECUTING) return "Its worker has been asked to stop.";
    return state === RunState.CANCELLED ? "Cancelled the run." : "The run had already ended.";
  };
  const retry = async () => {
    const { retriedCount } = await client.retryRuns(request);
    return retriedCount > 0 ? "The run is back in the queue." : "Nothing was retried: its job may have been deleted.";
  };
  if (liveStates.includes(run.state)) {
    return (
      <Action {...look} act={cancel} confirm={`This run of ${keyText(run.jobKey)} will never be delivered again.`}>
        Cancel run
      </Action>
    );
  }
  const warning =
    run.state === RunState.LOST ? "Its worker vanished, so the work may have been done already." : undefined;
  return (
    failedStates.includes(run.state) && (
      <Action {...look} act={retry} confirm={warning}>
        Retry
      </Action>
    )
  );
}
