import type { MessageInitShape } from "@bufbuild/protobuf";
import { Alert, type ButtonProps, Group } from "@mantine/core";
import type { Key, Stamp, TargetSchema } from "../../../gen/detent/v1/job_pb.ts";
import { editor, reader, rpc } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { useNamespacePause } from "../lib/session.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { counted, holdText } from "../lib/words.ts";
import { Action } from "./actions.tsx";
import { Stamped } from "./time.tsx";

export type Target = NonNullable<MessageInitShape<typeof TargetSchema>["target"]>;

const nounOf = (target: Target) => (target.case === "wholeNamespace" ? "namespace" : target.case);

interface PauseProps extends ButtonProps {
  target: Target;
  paused: boolean;
  /** The job that the target is, or belongs to. */
  jobKey?: Key | undefined;
  confirm?: string | undefined;
}

async function pausesOnJob(namespace: string, key: Key): Promise<string[]> {
  const { job, holds } = await reader.getJob({ namespace, key, includeStatus: true });
  return [...(job?.paused ? ["job"] : []), ...holds.map(holdText)];
}

export function PauseOrResume({ target, paused, jobKey, confirm, ...look }: PauseProps) {
  const namespace = useNamespace();
  const request = { namespace, target: { target } };
  const noun = nounOf(target);
  const known = useNamespacePause() && noun !== "namespace" ? ["namespace"] : [];
  const resume = async (): Promise<Outcome> => {
    await editor.resume(request);
    // A one-shot job may have run and ended by now.
    const left = jobKey ? await pausesOnJob(namespace, jobKey).catch(() => known) : known;
    if (left.length === 0) return { done: `Resumed the ${noun}.` };
    return {
      warning: `The ${noun}'s own pause is lifted, but it is still held by the pause of its ${left.join(" and its ")}.`,
    };
  };
  const pause = async (): Promise<Outcome> => {
    const begun = (await editor.pause(request)).begunRunIds.length;
    return { done: `Paused the ${noun}.${begun > 0 ? ` ${counted(begun, "run")} had begun, and may finish.` : ""}` };
  };
  return (
    <Action
      {...look}
      method={paused ? rpc.resume : rpc.pause}
      subject={JSON.stringify(target.value)}
      act={paused ? resume : pause}
      confirm={confirm}
    >
      {`${paused ? "Resume" : "Pause"} ${noun}`}
    </Action>
  );
}

/** Says that a group, a tenant, a handler or the namespace is paused, with the way to resume it. */
export function PauseAlert({ target, by }: { target: Target; by: Stamp }) {
  const isWhole = target.case === "wholeNamespace";
  const subject = isWhole ? "This namespace" : `The ${nounOf(target)} ${target.value}`;
  const confirm = isWhole ? undefined : `This resumes every job of the ${nounOf(target)} ${target.value}.`;
  return (
    <Alert color="orange" py="xs">
      <Group justify="space-between" gap="xs">
        <span>
          {subject} was paused <Stamped by={by} />. No scheduled run of it starts.
        </span>
        <PauseOrResume target={target} paused confirm={confirm} />
      </Group>
    </Alert>
  );
}
