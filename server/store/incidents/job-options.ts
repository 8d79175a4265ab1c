// DETENT_GRACES and DETENT_LAST_SUCCESSES list the jobs that have a grace of their own, or a last-success metric, so
// that those can be found without an index on DETENT_JOBS, which every job would pay for.

import { sql } from "kysely";
import type { JobChange } from "../../domain/incidents/signs.ts";
import type { IncidentPolicy, Job } from "../../domain/job.ts";
import { deleteRows, insertRows } from "../bulk.ts";
import type { Session } from "../database.ts";
import { type Cursor, searchColumn } from "../paging.ts";

export const OPTION_TABLES = ["DETENT_GRACES", "DETENT_LAST_SUCCESSES"] as const;

const optionsOf = (job: Job | undefined): IncidentPolicy => (job?.deleted ? undefined : job?.policy.incidents) ?? {};

/** `changes` are in the order in which they were written, and may name a job twice. */
export async function saveJobOptions(tx: Session, changes: JobChange[]): Promise<void> {
  const graces = new Map<number, Job>();
  const metrics = new Map<number, Job>();
  for (const { before, after } of changes) {
    if (!before?.policy.incidents && !after.policy.incidents) continue;
    const [was, is] = [optionsOf(before), optionsOf(after)];
    if (was.graceMs !== is.graceMs || (is.graceMs && before?.handler !== after.handler)) graces.set(after.id, after);
    if (was.lastSuccessMetric !== is.lastSuccessMetric) metrics.set(after.id, after);
  }
  await deleteRows(tx, "DETENT_GRACES", "JOB_ID", [...graces.keys()]);
  await deleteRows(tx, "DETENT_LAST_SUCCESSES", "JOB_ID", [...metrics.keys()]);
  const graceRows = [...graces.values()].flatMap((job) => {
    const GRACE = optionsOf(job).graceMs;
    return GRACE ? { JOB_ID: job.id, SCHED_NAME: job.namespace, HANDLER: job.handler, GRACE } : [];
  });
  const metricRows = [...metrics.values()].flatMap((job) =>
    optionsOf(job).lastSuccessMetric ? { JOB_ID: job.id, SCHED_NAME: job.namespace } : [],
  );
  await insertRows(tx, "DETENT_GRACES", graceRows);
  await insertRows(tx, "DETENT_LAST_SUCCESSES", metricRows);
}

/** Deletes, from one page of a table, the rows of jobs that have been forgotten. Ids are never reused, so it needs no lock. */
export async function deleteOrphanedOptions(
  session: Session,
  table: (typeof OPTION_TABLES)[number],
  after: Cursor | undefined,
  limit: number,
): Promise<{ count: number; cursor: Cursor | undefined }> {
  const keep = sql`(SELECT 1 FROM DETENT_JOBS j WHERE j.JOB_ID = x.JOB_ID) IS NULL`;
  const search = { table, index: "PRIMARY", column: "JOB_ID", select: sql`JOB_ID`, keep, stride: limit * 10, limit };
  const { found, cursor } = await searchColumn<{ JOB_ID: number }>(session, search, after);
  await deleteRows(
    session,
    table,
    "JOB_ID",
    found.map((row) => row.JOB_ID),
  );
  return { count: found.length, cursor };
}
