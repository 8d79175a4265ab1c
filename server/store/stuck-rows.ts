// What the rescuer looks for: runs and triggers that are held by an owner who has gone, or past their time. These reads
// take no locks, so whoever acts on a row checks it again.

import { type RawBuilder, sql } from "kysely";
import { allOf, keyIsAmong } from "./conditions.ts";
import { idList, rows, type Session, write } from "./database.ts";
import type { JobRef } from "./jobs.ts";
import { beyond, columnOf, columnsOf, type IndexKey, type IndexPath, orderBy } from "./paging.ts";
import type { TriggerRef } from "./triggers.ts";
import { findTriggerRefs } from "./triggers.ts";

export type OverdueRun = { namespace: string; seq: number } & (
  | { kind: "leaseEnded"; leaseId: number; watcherId: number }
  | { kind: "pastDeadline"; leaseId: number }
  | { kind: "pastDeliverBy" }
);

/**
 * Attempts past their deadline or, with `leases`, their watcher's lease; and unstarted runs past their deliver-by time.
 * Of the other attempts it reads only index entries.
 */
export function findOverdueRuns(session: Session, leases: boolean, limit: number): Promise<OverdueRun[]> {
  const { now, use } = session.dialect;
  const leaseEnded = leases ? sql`(w.WATCHER_ID IS NULL OR w.LEASE_END <= ${now})` : sql`0`;
  const attempt = sql`r.SCHED_NAME AS namespace, r.RUN_SEQ AS seq, r.LEASE_ID AS leaseId, r.WATCHER_ID AS watcherId`;
  // Each inner LIMIT also keeps its table from being merged, so that rows are fetched only for what it has found.
  const query = sql<OverdueRun>`
    SELECT CASE WHEN ${leaseEnded} THEN 'leaseEnded' ELSE 'pastDeadline' END AS kind, ${attempt}
    FROM (SELECT RUN_SEQ FROM DETENT_RUNS ${use("IDX_RUNS_QUEUE")}
          WHERE STATE = 'EXECUTING' AND DUE_TIME <= ${now} LIMIT ${limit}) late
    JOIN DETENT_RUNS r ${use("PRIMARY")} ON r.RUN_SEQ = late.RUN_SEQ LEFT JOIN DETENT_WATCHERS w ON w.WATCHER_ID = r.WATCHER_ID
    UNION ALL
    SELECT * FROM (
      SELECT 'leaseEnded' AS kind, ${attempt}
      FROM (SELECT holders.WATCHER_ID
            FROM (SELECT DISTINCT WATCHER_ID FROM DETENT_RUNS ${use("IDX_RUNS_WATCHER")} WHERE WATCHER_ID > 0) holders
            LEFT JOIN DETENT_WATCHERS w ON w.WATCHER_ID = holders.WATCHER_ID WHERE ${leaseEnded} LIMIT ${limit}) gone
      JOIN DETENT_RUNS r ${use("IDX_RUNS_WATCHER")} ON r.WATCHER_ID = gone.WATCHER_ID
      WHERE r.STATE = 'EXECUTING' AND r.DUE_TIME > ${now} LIMIT ${limit}) lost
    UNION ALL
    SELECT * FROM (
      SELECT 'pastDeliverBy' AS kind, SCHED_NAME, RUN_SEQ, NULL AS leaseId, NULL AS watcherId FROM DETENT_EXPIRIES
      WHERE EXPIRY_TIME < ${now} ORDER BY EXPIRY_TIME LIMIT ${limit}) unstarted`;
  return rows(session, query);
}

export async function deleteExpiries(tx: Session, seqs: number[], now: number): Promise<void> {
  if (seqs.length === 0) return;
  const query = sql<{ EXPIRY_TIME: number; RUN_SEQ: number }>`
    SELECT EXPIRY_TIME, RUN_SEQ FROM DETENT_EXPIRIES WHERE EXPIRY_TIME < ${now} AND RUN_SEQ IN ${idList(seqs)}
    ORDER BY EXPIRY_TIME LIMIT ${seqs.length}`;
  const keys = (await rows(tx, query)).map((row) => [row.EXPIRY_TIME, row.RUN_SEQ]);
  if (keys.length === 0) return;
  await write(tx, sql`DELETE FROM DETENT_EXPIRIES WHERE ${keyIsAmong(tx, "EXPIRY_TIME, RUN_SEQ", keys)}`);
}

/** ACQUIRED triggers that are far from their fire time. A node acquires one just before it, so these have no live owner. */
export function findStuckAcquired(session: Session, marginMs: number, limit: number): Promise<TriggerRef[]> {
  const far = sql`(NEXT_FIRE_TIME IS NULL OR ABS(NEXT_FIRE_TIME - ${session.dialect.now}) > ${marginMs})`;
  return findTriggerRefs(session, sql`TRIGGER_STATE = 'ACQUIRED' AND ${far}`, limit);
}

/** How many BLOCKED rows one statement tests. */
export const BLOCKED_PAGE_SIZE = 5000;

/**
 * Gives the rows of a path as tables of a bounded size, known as `page`. Only a change made in SQL leaves a BLOCKED row
 * stuck, and no index can show which, so each is tested in turn.
 */
async function* pagesOf(
  session: Session,
  path: IndexPath,
  columns: RawBuilder<unknown>,
): AsyncGenerator<RawBuilder<unknown>> {
  const table = sql`${sql.raw(path.table)} x ${session.dialect.use(path.index)}`;
  // What is left of the path is a few ranges of the index, of which the last comes first.
  let ranges = beyond(path.order, []).map((range) => ({ range, tied: 0 }));
  for (let next = ranges.pop(); next; next = ranges.pop()) {
    const rest = sql`FROM ${table} WHERE ${allOf([...path.ranges, next.range])}`;
    const order = path.order.slice(next.tied);
    const findEnd = sql<Record<string, IndexKey[number]>>`
      SELECT ${columnsOf(path)} ${rest} ${orderBy(order, 1)} OFFSET ${sql.lit(BLOCKED_PAGE_SIZE - 1)}`;
    const [end] = await rows(session, findEnd);
    // The extra rows allow for those that were blocked since the end was found.
    yield sql`(SELECT ${columns} ${rest} ${orderBy(order, BLOCKED_PAGE_SIZE * 1.1)}) page`;
    if (!end) continue;
    const key = path.order.map((term) => end[columnOf(term)] ?? null);
    const after = beyond(path.order, key).map((range, tied) => ({ range, tied }));
    ranges = [...ranges, ...after.slice(next.tied)];
  }
}

/** Blocked triggers that no run will unblock, a page's worth at a time. */
export async function* findStuckBlocked(session: Session): AsyncGenerator<TriggerRef[]> {
  const path: IndexPath = {
    table: "QRTZ_TRIGGERS",
    index: "IDX_TRIGGERS_DUE",
    ranges: [sql`TRIGGER_STATE = 'BLOCKED'`],
    order: ["SCHED_NAME", "NEXT_FIRE_TIME", "FIRE_PRIORITY DESC", "CROWD_RANK", "JOB_ID", "TRIGGER_ID"],
  };
  const blocker = sql`
    SELECT 1 FROM DETENT_RUNS r ${session.dialect.use("IDX_RUNS_JOB")}
    WHERE r.JOB_ID = page.JOB_ID AND r.TRIGGER_ID = page.TRIGGER_ID AND r.ATTEMPT = 0 AND r.IS_AWAITED = 1 LIMIT 1`;
  for await (const page of pagesOf(session, path, sql`JOB_ID, TRIGGER_ID`))
    yield rows(
      session,
      sql<TriggerRef>`SELECT JOB_ID AS jobId, TRIGGER_ID AS id FROM ${page} WHERE (${blocker}) IS NULL`,
    );
}

/** Jobs with a BLOCKED run, and no queued or executing run for it to wait for, a page's worth at a time. */
export async function* findStuckRuns(session: Session): AsyncGenerator<JobRef[]> {
  const path: IndexPath = {
    table: "DETENT_RUNS",
    index: "IDX_RUNS_QUEUE",
    ranges: [sql`STATE = 'BLOCKED'`],
    order: ["SCHED_NAME", "HANDLER", "TENANT", "DUE_TIME", "PRIORITY DESC", "RUN_SEQ"],
  };
  for await (const page of pagesOf(session, path, sql`SCHED_NAME, JOB_ID`)) {
    const query = sql<JobRef>`
      SELECT * FROM (SELECT DISTINCT SCHED_NAME AS namespace, JOB_ID AS jobId FROM ${page}) b
      WHERE (SELECT 1 FROM DETENT_RUNS r ${session.dialect.use("IDX_RUNS_JOB")}
             WHERE r.JOB_ID = b.jobId AND r.STATE IN ('QUEUED', 'EXECUTING') LIMIT 1) IS NULL`;
    yield rows(session, query);
  }
}
