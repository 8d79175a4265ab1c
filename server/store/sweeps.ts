// Rows that can be removed lie among rows that must stay, and those may be millions: the triggers of a backlog, or the
// jobs of a month's failures. So upkeep reads one page of an index at a time, and goes on from there the next time.

import { sql } from "kysely";
import { deleteRows } from "./bulk.ts";
import { idList, rows, type Session } from "./database.ts";
import type { JobRef } from "./lapses.ts";
import { triggerIsLive } from "./reads/conditions.ts";
import { type Condition, columnOf, type IndexKey, type Path, windowOf } from "./reads/scan.ts";

/** Reading on at once is worth it while at least this share of the rows can go. */
const RICH_SHARE = 0.1;

export interface Page {
  after: IndexKey | undefined;
  size: number;
}

export interface Swept {
  jobs: JobRef[];
  /** Where the next page begins. Absent at the end, after which the sweep starts again. */
  next: IndexKey | undefined;
  isRich: boolean;
}

/** The last column of the path's order is the primary key. */
async function sweep(session: Session, path: Path, canGo: Condition, { after = [], size }: Page): Promise<Swept> {
  const columns = path.order.map(columnOf);
  const id = sql.raw(columns.at(-1) as string);
  const query = sql<JobRef & Record<string, string | number | null>>`
    SELECT merged.*, x.SCHED_NAME AS namespace, x.JOB_ID AS jobId, ${canGo} AS canGo
    FROM ${windowOf(session, path, after, size)} LEFT JOIN ${sql.raw(path.table)} x ON x.${id} = merged.${id}
    ORDER BY ${sql.raw(path.order.map((term) => `merged.${term}`).join())}`;
  const page = await rows(session, query);
  const jobs = page.filter((row) => row.canGo);
  const last = page[size - 1];
  return {
    jobs,
    next: last && columns.map((column) => last[column] ?? null),
    isRich: last !== undefined && jobs.length >= size * RICH_SHARE,
  };
}

/** Jobs with a trigger that is COMPLETE and has no live run. */
export function findSpentTriggers(session: Session, page: Page): Promise<Swept> {
  const path: Path = {
    table: "QRTZ_TRIGGERS",
    index: "IDX_TRIGGERS_DUE",
    ranges: [sql`TRIGGER_STATE = 'COMPLETE'`],
    order: ["SCHED_NAME", "NEXT_FIRE_TIME", "PRIORITY DESC", "TRIGGER_ID"],
  };
  const isSpent = sql.raw(`NOT ${triggerIsLive(session.dialect.ddl.expressions, "x")}`);
  return sweep(session, path, isSpent, page);
}

const endedBefore = (cutoff: number) => sql`ENDED_TIME > 0 AND ENDED_TIME < ${cutoff}`;

/** An ended job's row stays while any run refers to it. */
function hasNoRuns({ dialect }: Session): Condition {
  return sql`(
    (SELECT 1 FROM DETENT_HISTORY h ${dialect.use("PRIMARY")} WHERE h.JOB_ID = x.JOB_ID LIMIT 1) IS NULL
    AND (SELECT 1 FROM DETENT_RUNS r ${dialect.use("IDX_RUNS_JOB")} WHERE r.JOB_ID = x.JOB_ID LIMIT 1) IS NULL)`;
}

export function findEndedJobs(session: Session, namespace: string, cutoff: number, page: Page) {
  const path: Path = {
    table: "DETENT_JOBS",
    index: "IDX_JOBS_HANDLER",
    ranges: [sql`SCHED_NAME = ${namespace} AND ${endedBefore(cutoff)}`],
    order: ["ENDED_TIME", "HANDLER", "JOB_ID"],
  };
  return sweep(session, path, hasNoRuns(session), page);
}

/** Run it under JOB_ACCESS. It looks again, since a job may have been scheduled anew after it was found. */
export async function deleteEndedJobs(tx: Session, ids: number[], cutoff: number): Promise<void> {
  const query = sql<{ JOB_ID: number }>`
    SELECT JOB_ID FROM DETENT_JOBS x ${tx.dialect.use("PRIMARY")}
    WHERE JOB_ID IN ${idList(ids)} AND ${endedBefore(cutoff)} AND ${hasNoRuns(tx)}`;
  const ended = (await rows(tx, query)).map((row) => row.JOB_ID);
  await deleteRows(tx, "DETENT_JOBS", "JOB_ID", ended);
}
