import { useState } from "react";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { DialogButton } from "../components/actions.tsx";
import { editor, rpc } from "../lib/api.ts";
import { mergeData } from "../lib/job-changes.ts";
import { useNamespace } from "../lib/place.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { keyText } from "../lib/words.ts";
import { DataFields, dataOf, entriesOf } from "./data-fields.tsx";
import { JobForm, readToSave, useLatestJob } from "./job-form.tsx";

export function EditData({ opened }: { opened: GetJobResponse }) {
  const name = keyText(opened.job?.key);
  const dialog = { title: `Edit the data of ${name}`, wide: true, body: <Form opened={opened} /> };
  return (
    <DialogButton method={rpc.scheduleJobs} subject={name} dialog={dialog}>
      Edit data
    </DialogButton>
  );
}

function Form({ opened }: { opened: GetJobResponse }) {
  const namespace = useNamespace();
  const { key, data: shown = {} } = opened.job ?? {};
  const [entries, setEntries] = useState(() => entriesOf(shown));
  const latest = useLatestJob(opened);
  const typed = dataOf(entries);
  const save = (typed: Record<string, string>) => async (): Promise<Outcome> => {
    const { job, triggers, etag } = await readToSave(namespace, latest);
    const edited = job && { ...job, data: mergeData(shown, typed, job.data) };
    // The server leaves the data alone if it is what was last submitted, whatever a handler has set since. So the data
    // as it stands is submitted first, in the same transaction, or a cursor could not be put back to where it began.
    const requests = [
      { job, triggers, replace: true, etag },
      { job: edited, triggers, replace: true },
    ];
    await editor.scheduleJobs({ namespace, requests });
    return { done: "Saved the data." };
  };
  return (
    <JobForm
      opened={opened}
      latest={latest}
      verb="Save data"
      edit={typed && { id: `Edit ${keyText(key)}`, act: save(typed) }}
      note="Attempts that begin after this get the new data. The schedule stays."
    >
      <DataFields entries={entries} onChange={setEntries} />
    </JobForm>
  );
}
