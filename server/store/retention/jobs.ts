// Deletes ended jobs from DETENT_JOBS. They lie among jobs that must stay, which may be millions, so the janitor reads
// one page at a time, and goes on from there the next time.

import { sql } from "kysely";
import { deleteRows, updateRows } from "../bulk.ts";
import type { Condition } from "../conditions.ts";
import { idList, rows, type Session, write } from "../database.ts";
import type { JobRef } from "../jobs.ts";
import { jobIsLive } from "../liveness.ts";
import { deleteMarksOfJobs } from "../marks.ts";
import type { SearchPage, SearchResult } from "../paging.ts";
import { searchColumn } from "../paging.ts";
import { jobsThatMayHaveRows } from "./job-rows.ts";

/** An ended job is remembered while any run refers to it, and for the retention after it was last edited or renewed. */
function canBeForgotten(session: Session, cutoff: number): Condition {
  const { use } = session.dialect;
  return sql`(x.EDITED_TIME < ${cutoff} AND x.RENEWED_TIME < ${cutoff}
    AND (SELECT 1 FROM DETENT_HISTORY h ${use("PRIMARY")} WHERE h.JOB_ID = x.JOB_ID LIMIT 1) IS NULL
    AND (SELECT 1 FROM DETENT_RUNS r ${use("IDX_RUNS_JOB")} WHERE r.JOB_ID = x.JOB_ID LIMIT 1) IS NULL
    AND NOT ${jobIsLive(session, "x")})`;
}

const lacksEndTime = (session: Session): Condition => sql`(x.ENDED_TIME = 0 AND NOT ${jobIsLive(session, "x")})`;

async function searchJobs(
  session: Session,
  keep: Condition,
  { after, size }: SearchPage,
  limit: number,
): Promise<SearchResult<JobRef>> {
  const select = sql`SCHED_NAME AS namespace, JOB_ID AS jobId`;
  const { found, cursor } = await searchColumn<JobRef>(
    session,
    { table: "DETENT_JOBS", index: "PRIMARY", column: "JOB_ID", select, keep, stride: size - 1, limit },
    after?.[0] ?? undefined,
  );
  return { found, next: cursor === undefined ? undefined : [cursor] };
}

/** Among the next jobs of any namespace, those that can be forgotten. */
export function findJobsToForget(session: Session, cutoff: number, page: SearchPage): Promise<SearchResult<JobRef>> {
  return searchJobs(session, canBeForgotten(session, cutoff), page, page.size);
}

/** Among the same jobs, the first few whose rows do not show their end yet. */
export async function findJobsToStamp(session: Session, page: SearchPage, limit: number): Promise<JobRef[]> {
  return limit > 0 ? (await searchJobs(session, lacksEndTime(session), page, limit)).found : [];
}

/** Deletes those of the jobs that can be forgotten. Run it under JOB_ACCESS, without which a job could gain a row. */
export async function forgetJobs(tx: Session, ids: number[], cutoff: number): Promise<void> {
  const mayHaveRows = await jobsThatMayHaveRows(tx, ids, ["trigger", "liveRun", "endedRun", "mark", "tenant"]);
  const { bare, others } = Object.groupBy(new Set(ids), (id) => (mayHaveRows.has(id) ? "others" : "bare"));
  if (others) await forgetJobsWithRows(tx, others, cutoff);
  if (!bare) return;
  // With no trigger and no run, a job lives only by being durable.
  const hasEnded = sql`(IS_DURABLE = 0 OR ENDED_TIME <> 0)`;
  await write(
    tx,
    sql`DELETE FROM DETENT_JOBS
      WHERE JOB_ID IN ${idList(bare)} AND EDITED_TIME < ${cutoff} AND RENEWED_TIME < ${cutoff} AND ${hasEnded}`,
  );
}

async function forgetJobsWithRows(tx: Session, ids: number[], cutoff: number): Promise<void> {
  const query = sql<{ JOB_ID: number; TENANT: string | null; TRIGGERS: number | null; MARKS: number | null }>`
    SELECT JOB_ID, TENANT, (SELECT 1 FROM QRTZ_TRIGGERS t WHERE t.JOB_ID = x.JOB_ID LIMIT 1) AS TRIGGERS,
      (SELECT 1 FROM DETENT_MARKS m WHERE m.JOB_ID = x.JOB_ID LIMIT 1) AS MARKS
    FROM DETENT_JOBS x ${tx.dialect.use("PRIMARY")} WHERE JOB_ID IN ${idList(ids)} AND ${canBeForgotten(tx, cutoff)}`;
  const jobs = await rows(tx, query);
  const idsOf = (chosen: typeof jobs) => chosen.map((job) => job.JOB_ID);
  await deleteRows(tx, "QRTZ_TRIGGERS", "JOB_ID", idsOf(jobs.filter((job) => job.TRIGGERS)));
  await deleteMarksOfJobs(tx, idsOf(jobs.filter((job) => job.MARKS)));
  await deleteRows(tx, "DETENT_TENANT_JOBS", "JOB_ID", idsOf(jobs.filter((job) => job.TENANT)));
  await deleteRows(tx, "DETENT_JOBS", "JOB_ID", idsOf(jobs));
}

/** Fills in ENDED_TIME, for SQL users. Run it under JOB_ACCESS, without which no ended job comes back to life. */
export async function stampEndedJobs(tx: Session, ids: number[]): Promise<void> {
  const query = sql<{ id: number; ENDED_TIME: number }>`
    SELECT JOB_ID AS id, COALESCE((
      SELECT END_TIME FROM DETENT_HISTORY h ${tx.dialect.use("PRIMARY")} WHERE h.JOB_ID = x.JOB_ID
      ORDER BY h.JOB_ID DESC, SCHED_TIME DESC LIMIT 1), EDITED_TIME) AS ENDED_TIME
    FROM DETENT_JOBS x ${tx.dialect.use("PRIMARY")} WHERE JOB_ID IN ${idList(ids)} AND ${lacksEndTime(tx)}`;
  const ended = (await rows(tx, query)).map(({ id, ENDED_TIME }) => ({ id, before: {}, after: { ENDED_TIME } }));
  await updateRows(tx, "DETENT_JOBS", "JOB_ID", ended);
}
