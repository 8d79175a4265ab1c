import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { DialogButton } from "../components/actions.tsx";
import { editor, rpc } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { counted, keyText } from "../lib/words.ts";
import { JobForm, readToSave, useLatestJob } from "./job-form.tsx";

export function DeleteJob({ opened }: { opened: GetJobResponse }) {
  const dialog = { title: "Delete job?", body: <Form opened={opened} /> };
  return (
    <DialogButton method={rpc.deleteJob} subject={keyText(opened.job?.key)} dialog={dialog}>
      Delete job
    </DialogButton>
  );
}

function Form({ opened }: { opened: GetJobResponse }) {
  const latest = useLatestJob(opened);
  const namespace = useNamespace();
  const key = opened.job?.key;
  const act = async (): Promise<Outcome> => {
    const { etag } = await readToSave(namespace, latest);
    const begun = (await editor.deleteJob({ namespace, key, etag })).begunRunIds.length;
    return { done: `Deleted the job.${begun > 0 ? ` ${counted(begun, "run")} had begun, and must now stop.` : ""}` };
  };
  return (
    <JobForm opened={opened} latest={latest} verb="Delete job" edit={{ id: `Delete ${keyText(key)}`, act }} asksOnly>
      <p>
        <b>{keyText(key)}</b> and its triggers will be removed, and its live runs cancelled. Its history stays, but none
        of its runs can be retried. This cannot be undone.
      </p>
    </JobForm>
  );
}
