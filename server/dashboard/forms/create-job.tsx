import { create } from "@bufbuild/protobuf";
import { Group, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useState } from "react";
import { EditOutcome } from "../../../gen/detent/v1/edits_pb.ts";
import { JobSchema, type Trigger, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { DialogButton } from "../components/actions.tsx";
import { DialogForm } from "../components/dialog.tsx";
import { NameInput } from "../components/filter.tsx";
import { editor, rpc } from "../lib/api.ts";
import { go, useNamespace, usePlace } from "../lib/place.ts";
import { formOf } from "../lib/schedule-form.ts";
import { useZone } from "../lib/time.ts";
import { skipsPast, useDraft } from "../lib/use-draft.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { keyText } from "../lib/words.ts";
import { DataFields, dataOf, type Entry } from "./data-fields.tsx";
import { caveatOf, ScheduleEditor } from "./schedule-editor.tsx";

export function CreateJob() {
  const dialog = { title: "Create a job", wide: true, body: <Form /> };
  return (
    <DialogButton variant="filled" method={rpc.scheduleJob} subject="" dialog={dialog}>
      Create job
    </DialogButton>
  );
}

function Form() {
  const namespace = useNamespace();
  const zone = useZone();
  const { toJob } = usePlace();
  const [text, setText] = useState({ name: "", group: "", handler: "", tenant: "", description: "" });
  const [entries, setEntries] = useState<Entry[]>([]);
  const [form, setForm] = useState(() => ({ ...formOf(create(TriggerSchema), zone), timeZone: zone }));
  const [settled] = useDebouncedValue(text, 150);

  const key = { group: settled.group.trim() || "DEFAULT", name: settled.name.trim() };
  const { handler, tenant, description } = settled;
  const job = create(JobSchema, { key, handler: handler.trim(), tenant: tenant.trim(), description });
  const isNamed = key.name !== "" && job.handler !== "";
  const draft = useDraft(form, { job: isNamed ? job : undefined });
  const data = dataOf(entries);
  const save = (trigger: Trigger, data: Record<string, string>) => async (): Promise<Outcome> => {
    const request = { namespace, job: { ...job, data }, triggers: [trigger], skipPast: skipsPast(trigger) };
    const { outcome, triggers } = await editor.scheduleJob(request);
    const caveat = triggers[0] && caveatOf(trigger, triggers[0]);
    if (outcome === EditOutcome.UNCHANGED)
      return { warning: caveat ?? "This job exists already, just as it was typed." };
    return caveat ? { warning: `Created ${keyText(key)}. ${caveat}` } : { done: `Created ${keyText(key)}.` };
  };
  const isReady = isNamed && text === settled;
  const field = (name: keyof typeof text) => ({
    value: text[name],
    onChange: (change: string | { target: { value: string } }) =>
      setText({ ...text, [name]: typeof change === "string" ? change : change.target.value }),
  });
  return (
    <DialogForm
      verb="Create job"
      edit={
        isReady && data && draft.previewed
          ? { id: `Create ${keyText(key)}`, act: save(draft.previewed, data) }
          : undefined
      }
      note={isNamed ? undefined : "It needs a name and a handler."}
      onDone={() => go(toJob(job.key))}
    >
      <Group grow align="start" className="fields">
        <TextInput label="Name" spellCheck={false} data-autofocus {...field("name")} />
        <NameInput kind="group" label="Group" placeholder="DEFAULT" {...field("group")} />
        <NameInput kind="handler" label="Handler" {...field("handler")} />
        <NameInput kind="tenant" label="Tenant" placeholder="None" {...field("tenant")} />
      </Group>
      <TextInput label="Description" {...field("description")} />
      <ScheduleEditor form={form} onChange={setForm} draft={draft} />
      <DataFields entries={entries} onChange={setEntries} />
    </DialogForm>
  );
}
