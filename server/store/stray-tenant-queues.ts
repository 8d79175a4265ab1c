// Where DETENT_TENANT_QUEUES and the queued runs disagree. These reads take no locks, and each is of one bounded page.

import { type RawBuilder, sql } from "kysely";
import { rows, type Session } from "./database.ts";
import { type IndexKey, type IndexPath, nextKeys } from "./paging.ts";
import type { QueueRef } from "./tenant-queues.ts";

export type StrayQueue = QueueRef & { namespace: string };

const PAGE_SIZE = 500;
const ORDER = ["SCHED_NAME", "HANDLER", "TENANT"];
const IS_SAME_QUEUE = sql`o.SCHED_NAME = page.SCHED_NAME AND o.HANDLER = page.HANDLER AND o.TENANT = page.TENANT`;

/** The queues along a path for which `counterpart` finds nothing. Each page skips the rest of the one before's last queue. */
async function* findStrays(
  session: Session,
  path: Pick<IndexPath, "table" | "index" | "ranges">,
  counterpart: RawBuilder<unknown>,
): AsyncGenerator<StrayQueue[]> {
  for (let after: IndexKey | undefined = []; after; ) {
    const query = sql<StrayQueue & { N: number; FOUND: 1 | null }>`
      SELECT SCHED_NAME AS namespace, HANDLER AS handler, TENANT AS tenant, N, (${counterpart} LIMIT 1) AS FOUND FROM (
        SELECT SCHED_NAME, HANDLER, TENANT, COUNT(*) AS N FROM ${nextKeys(session, { ...path, order: ORDER }, after, PAGE_SIZE)}
        GROUP BY SCHED_NAME, HANDLER, TENANT) page
      ORDER BY SCHED_NAME, HANDLER, TENANT`;
    const queues: (StrayQueue & { N: number; FOUND: 1 | null })[] = await rows(session, query);
    const last = queues.reduce((sum, { N }) => sum + N, 0) === PAGE_SIZE ? queues.at(-1) : undefined;
    after = last && [last.namespace, last.handler, last.tenant];
    yield queues.filter(({ FOUND }) => !FOUND);
  }
}

/** Rows whose runs have all gone. A claim deletes those too, but a handler may have no watcher. */
export function findEmptyQueues(session: Session): AsyncGenerator<StrayQueue[]> {
  const run = sql`
    SELECT 1 FROM DETENT_RUNS o ${session.dialect.use("IDX_RUNS_QUEUE")} WHERE o.STATE = 'QUEUED' AND ${IS_SAME_QUEUE}`;
  return findStrays(session, { table: "DETENT_TENANT_QUEUES", index: "PRIMARY", ranges: [sql`1 = 1`] }, run);
}

/** Tenants with a queued run and no row. Only a change made in SQL leaves one. */
export async function* findMissingQueues(session: Session): AsyncGenerator<StrayQueue[]> {
  const row = sql`SELECT 1 FROM DETENT_TENANT_QUEUES o WHERE ${IS_SAME_QUEUE}`;
  const ranges = [sql`STATE = 'QUEUED'`];
  for await (const found of findStrays(session, { table: "DETENT_RUNS", index: "IDX_RUNS_QUEUE", ranges }, row))
    yield found.filter(({ tenant }) => tenant !== "");
}
