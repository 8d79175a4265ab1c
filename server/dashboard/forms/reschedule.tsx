import { useState } from "react";
import type { Trigger } from "../../../gen/detent/v1/job_pb.ts";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { DialogButton } from "../components/actions.tsx";
import { editor, rpc } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { formOf } from "../lib/schedule-form.ts";
import { useZone } from "../lib/time.ts";
import { useDraft } from "../lib/use-draft.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { keyText } from "../lib/words.ts";
import { JobForm, readToSave, useLatestJob } from "./job-form.tsx";
import { caveatOf, ScheduleEditor } from "./schedule-editor.tsx";

interface Subject {
  opened: GetJobResponse;
  trigger: Trigger;
}

export function Reschedule(subject: Subject) {
  const name = keyText(subject.trigger.key);
  const dialog = { title: `Reschedule ${name}`, wide: true, body: <Form {...subject} /> };
  return (
    <DialogButton method={rpc.rescheduleJob} subject={name} dialog={dialog}>
      Reschedule
    </DialogButton>
  );
}

function Form({ opened, trigger: shown }: Subject) {
  const namespace = useNamespace();
  const zone = useZone();
  const [form, setForm] = useState(() => formOf(shown, zone));
  const latest = useLatestJob(opened);
  const old = latest?.triggers.find(({ key }) => key?.group === shown.key?.group && key?.name === shown.key?.name);
  const others = latest?.triggers.filter((each) => each !== old && each.schedule.case);
  const draft = useDraft(form, { job: old && latest?.job, old: old ?? shown, others });
  const save = (trigger: Trigger) => async (): Promise<Outcome> => {
    const { etag } = await readToSave(namespace, latest);
    const answer = await editor.rescheduleJob({ namespace, triggerKey: shown.key, trigger, etag });
    const caveat = answer.trigger && caveatOf(trigger, answer.trigger);
    return caveat ? { warning: `Rescheduled the trigger. ${caveat}` } : { done: "Rescheduled the trigger." };
  };
  return (
    <JobForm
      opened={opened}
      latest={old && latest}
      verb="Save schedule"
      edit={draft.previewed && { id: `Reschedule ${keyText(shown.key)}`, act: save(draft.previewed) }}
      note="Saving cancels the waiting runs whose times it drops. Its data and policies stay."
    >
      <ScheduleEditor form={form} onChange={setForm} draft={draft} />
    </JobForm>
  );
}
