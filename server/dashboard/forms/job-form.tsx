import { Code } from "@connectrpc/connect";
import { useQuery } from "@connectrpc/connect-query";
import { Alert } from "@mantine/core";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { DialogForm, type DialogFormProps } from "../components/dialog.tsx";
import { Stamped } from "../components/time.tsx";
import { reader, rpc } from "../lib/api.ts";
import { changesBetween } from "../lib/job-changes.ts";
import { useNamespace } from "../lib/place.ts";
import { msOf } from "../lib/time.ts";
import { useStandingError } from "../lib/use-standing-error.ts";

/** The job as it is now, for a form that was opened on an earlier reading. Undefined once it has gone. */
export function useLatestJob(opened: GetJobResponse): GetJobResponse | undefined {
  const query = useQuery(rpc.getJob, { namespace: useNamespace(), key: opened.job?.key, includeStatus: true });
  return useStandingError(query)?.code === Code.NotFound ? undefined : (query.data ?? opened);
}

/**
 * Reads a job just before it is saved. The etag is that of the reading which the form has shown, unless nobody has edited
 * the job since: a handler that sets data changes the etag too, perhaps more often than the form is refreshed.
 */
export async function readToSave(namespace: string, shown: GetJobResponse | undefined) {
  const { job, triggers } = await reader.getJob({ namespace, key: shown?.job?.key });
  const isUnedited = msOf(job?.edited?.time) === msOf(shown?.job?.edited?.time);
  return { job, triggers, etag: (isUnedited ? job : shown?.job)?.etag };
}

/** Its `edit` takes its etag from `readToSave`, so it overwrites no change that the form has not shown. */
interface JobFormProps extends DialogFormProps {
  opened: GetJobResponse;
  /** Undefined if what the form edits has gone. */
  latest: GetJobResponse | undefined;
}

/** A form that edits a job. If someone else edits it meanwhile, what was typed stays, and the form says what changed. */
export function JobForm({ opened, latest, edit, children, ...form }: JobFormProps) {
  const changes = latest ? changesBetween(opened, latest) : [];
  const { edited, managedBy } = latest?.job ?? {};
  return (
    <DialogForm {...form} edit={latest && edit}>
      {children}
      {managedBy && <p className="dimmed">This job is managed by {managedBy}, which may undo an edit made here.</p>}
      {!latest && (
        <Alert color="red" title="It no longer exists">
          It has ended, or was removed, while this form was open.
        </Alert>
      )}
      {changes.length > 0 && (
        <Alert color="orange" title="The job has changed meanwhile">
          <ul className="changes">
            {changes.map(({ field, was = "nothing", is = "nothing" }) => (
              <li key={field} className="clamp">
                {field}: <del>{was}</del> → <b>{is}</b>
              </li>
            ))}
          </ul>
          Last edited {edited && <Stamped by={edited} />}. Going ahead now acts on the job as it is now.
        </Alert>
      )}
    </DialogForm>
  );
}
