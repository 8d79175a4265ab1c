import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { ConnectError } from "@connectrpc/connect";
import { Checkbox, Group, TextInput } from "@mantine/core";
import { skipToken, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Trigger } from "../../../gen/detent/v1/job_pb.ts";
import { DialogButton } from "../components/actions.tsx";
import { DialogForm } from "../components/dialog.tsx";
import { Loaded } from "../components/states.tsx";
import { editor, rpc } from "../lib/api.ts";
import { type Fires, firesBetween, timingBackTo } from "../lib/fire-times.ts";
import { useNamespace } from "../lib/place.ts";
import { formatTime, fromTimeInput, serverNow, toTimeInput, useZone } from "../lib/time.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { counted, formatCount, keyText } from "../lib/words.ts";

/** The contract's limit on one backfill. */
const mostSlots = 1000;

export function Backfill({ trigger }: { trigger: Trigger }) {
  const name = keyText(trigger.key);
  const dialog = { title: `Backfill ${name}`, body: <Form trigger={trigger} /> };
  return (
    <DialogButton method={rpc.backfillTrigger} subject={name} dialog={dialog}>
      Backfill
    </DialogButton>
  );
}

function problemOf(fromMs: number, toMs: number): string | undefined {
  if (Number.isNaN(fromMs + toMs)) return "Choose both ends of the range.";
  if (fromMs > toMs) return "The range ends before it begins.";
  return toMs > serverNow() ? "The range must lie in the past." : undefined;
}

function Form({ trigger }: { trigger: Trigger }) {
  const namespace = useNamespace();
  const zone = useZone();
  const [range, setRange] = useState(() => ({ from: "", to: toTimeInput(serverNow(), zone) }));
  const [runForgotten, setRunForgotten] = useState(false);
  const [fromMs, toMs] = [fromTimeInput(range.from, zone), fromTimeInput(range.to, zone)];
  const problem = problemOf(fromMs, toMs);
  const id = JSON.stringify([namespace, "Backfill", trigger.key, fromMs, toMs, runForgotten]);
  const slots = useQuery<Fires, ConnectError>({
    queryKey: [id],
    queryFn: problem
      ? skipToken
      : () => firesBetween(namespace, timingBackTo(trigger, fromMs), fromMs, toMs + 1, mostSlots + 1),
    gcTime: 0,
  });
  const count = slots.data?.timesMs.length ?? 0;

  const act = async (requestId: string): Promise<Outcome> => {
    const bounds = { startTime: timestampFromMs(fromMs), endTime: timestampFromMs(toMs) };
    const request = { namespace, triggerKey: trigger.key, ...bounds, runForgotten, requestId };
    const { runIds, forgottenCount } = await editor.backfillTrigger(request);
    const queued = `Queued ${counted(runIds.length, "run")}.`;
    if (forgottenCount > 0)
      return { warning: `${queued} Left out ${formatCount(forgottenCount)} that the history no longer covers.` };
    return runIds.length > 0 ? { done: queued } : { warning: "Nothing was queued: each occurrence has a run already." };
  };
  const end = (name: keyof typeof range, label: string) => (
    <TextInput
      label={`${label} (${zone})`}
      type="datetime-local"
      step={1}
      max="9999-12-31T23:59"
      data-autofocus={name === "from" || undefined}
      value={range[name]}
      onChange={({ target }) => setRange({ ...range, [name]: target.value })}
    />
  );
  return (
    <DialogForm verb="Backfill" edit={!problem && count > 0 && count <= mostSlots ? { id, act } : undefined}>
      <Group grow className="fields">
        {end("from", "From")}
        {end("to", "To")}
      </Group>
      <Checkbox
        label="Also run those that are older than the history, and may have run before"
        checked={runForgotten}
        onChange={({ target }) => setRunForgotten(target.checked)}
      />
      <section className="preview" aria-label="Preview" aria-live="polite">
        {problem ?? <Loaded query={slots}>{({ timesMs }) => describeSlots(timesMs, zone)}</Loaded>}
      </section>
    </DialogForm>
  );
}

function describeSlots(timesMs: number[], zone: string): string {
  if (timesMs.length === 0) return "The trigger has no occurrence in this range.";
  if (timesMs.length > mostSlots)
    return `This range has over ${formatCount(mostSlots)} occurrences. Choose a shorter one.`;
  const ends = new Set([timesMs[0], timesMs.at(-1)].map((ms = 0) => formatTime(ms, zone)));
  return `${counted(timesMs.length, "occurrence")}: ${[...ends].join(" to ")}. Those that have a run already are left out.`;
}
