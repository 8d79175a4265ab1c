import { confirm } from "../confirm.ts";
import { CliError, ExitCode } from "../errors.ts";
import { count } from "../output.ts";
import type { Session } from "../reply.ts";

/** Asks before every job of a group or a tenant is deleted, and says how many that is. */
export async function confirmDeleteAll(
  { client, namespace }: Session,
  kind: "group" | "tenant",
  name: string,
  options: { yes?: boolean },
): Promise<void> {
  if (options.yes) return;
  const filter = { namespace, [kind]: name };
  const ask = (jobs: string) =>
    confirm(`Delete ${jobs} ${kind === "group" ? "in" : "of"} ${kind} ${name} of namespace ${namespace}?`, options);
  const { jobs, nextPageToken } = await client.listJobs({ ...filter, pageSize: 1000 });
  if (jobs.length > 0 || nextPageToken) return ask(`${nextPageToken ? "at least " : ""}${count(jobs.length, "job")}`);
  // Deleting an ended job still matters: its runs can no longer be retried.
  const history = await client.listRuns({ ...filter, pageSize: 1 });
  if (history.runs.length > 0 || history.nextPageToken) return ask("any ended jobs");
  throw new CliError(`${kind} ${name} holds no job`, ExitCode.notFound);
}
