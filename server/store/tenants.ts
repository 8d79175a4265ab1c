// DETENT_TENANT_JOBS and DETENT_PAUSED_TENANTS. A tenant has no row of its own: it exists while something names it.

import { sql } from "kysely";
import type { Job, Stamp } from "../domain/job.ts";
import { deleteRows, insertRows } from "./bulk.ts";
import { affected, rows, type Session, textList, write } from "./database.ts";
import type { RowChanges } from "./row-changes.ts";
import type { Tables } from "./tables.ts";

/** DETENT_TENANT_JOBS stands in for an index, which would cost every job that has no tenant. */
export async function saveTenantJobs(tx: Session, jobs: RowChanges<Job>): Promise<void> {
  const left: number[] = [];
  const joined: Tables["DETENT_TENANT_JOBS"][] = [];
  for (const { before, after } of jobs.all()) {
    if (before?.tenant === after?.tenant) continue;
    if (before?.tenant) left.push(before.id);
    if (after?.tenant) joined.push({ JOB_ID: after.id, SCHED_NAME: after.namespace, TENANT: after.tenant });
  }
  await deleteRows(tx, "DETENT_TENANT_JOBS", "JOB_ID", left);
  await insertRows(tx, "DETENT_TENANT_JOBS", joined, "ignore");
}

/** Those of the tenants that are paused. */
export async function findPausedTenants(
  session: Session,
  namespace: string,
  tenants: (string | undefined)[],
): Promise<Map<string, Stamp>> {
  const names = new Set(tenants.filter((tenant) => tenant !== undefined));
  if (names.size === 0) return new Map();
  const query = sql<Tables["DETENT_PAUSED_TENANTS"]>`
    SELECT * FROM DETENT_PAUSED_TENANTS WHERE SCHED_NAME = ${namespace} AND TENANT IN ${textList(names)}`;
  const found = await rows(session, query);
  return new Map(found.map((row) => [row.TENANT, { actor: row.PAUSED_BY, time: row.PAUSED_TIME }]));
}

export async function saveTenantPause(
  tx: Session,
  namespace: string,
  tenant: string,
  paused: Stamp | undefined,
): Promise<void> {
  const row = paused && { SCHED_NAME: namespace, TENANT: tenant, PAUSED_BY: paused.actor, PAUSED_TIME: paused.time };
  if (row) await insertRows(tx, "DETENT_PAUSED_TENANTS", [row]);
  else await write(tx, sql`DELETE FROM DETENT_PAUSED_TENANTS WHERE SCHED_NAME = ${namespace} AND TENANT = ${tenant}`);
}

export function resumeAllTenants(tx: Session, namespace: string): Promise<number> {
  return affected(tx, sql`DELETE FROM DETENT_PAUSED_TENANTS WHERE SCHED_NAME = ${namespace}`);
}
