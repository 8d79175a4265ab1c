// Deletes old runs from DETENT_HISTORY. They lie among the runs that live jobs keep, which may be millions, so the
// janitor reads one page at a time, and goes on from there the next time.

import { sql } from "kysely";
import { type Cutoffs, cutoffOf, RUNS_KEPT_BY_LIVE_JOB } from "../../domain/retention.ts";
import type { Occurrence } from "../../domain/run.ts";
import { ENDED_STATES, type EndedState } from "../../domain/run.ts";
import { idList, rows, type Session, write } from "../database.ts";
import { amongEndedRuns } from "../history.ts";
import { jobIsLive } from "../liveness.ts";
import { deleteOutputOfOldRuns } from "../output.ts";
import { type IndexPath, nextKeys, type SearchPage, type SearchResult } from "../paging.ts";
import { jobsThatMayHaveRows } from "./job-rows.ts";

/** Each costs a few index dives, so many idle namespaces are looked over in turn. */
export const NAMESPACES_PER_PASS = 500;

export interface OldHistory {
  namespace: string;
  state: EndedState;
}

/** Where history is older than its cutoff, among the namespaces after one. `next` is absent at the end of them. */
export async function findOldHistory(
  session: Session,
  before: Cutoffs,
  after = "",
): Promise<{ found: OldHistory[]; next?: string }> {
  const findEnd = sql<{ SCHED_NAME: string }>`
    SELECT SCHED_NAME FROM DETENT_NAMESPACES WHERE SCHED_NAME > ${after}
    ORDER BY SCHED_NAME LIMIT 1 OFFSET ${sql.lit(NAMESPACES_PER_PASS - 1)}`;
  const next = (await rows(session, findEnd))[0]?.SCHED_NAME;
  const page = sql`n.SCHED_NAME > ${after} ${next === undefined ? sql`` : sql`AND n.SCHED_NAME <= ${next}`}`;
  const old = ENDED_STATES.map(
    (state) => sql`
      SELECT SCHED_NAME AS namespace, ${sql.lit(state)} AS state FROM DETENT_NAMESPACES n WHERE ${page} AND (
        SELECT END_TIME FROM DETENT_HISTORY h ${session.dialect.use("IDX_HISTORY_END")}
        WHERE h.SCHED_NAME = n.SCHED_NAME AND STATE = ${state} ORDER BY h.SCHED_NAME, STATE, END_TIME LIMIT 1
      ) < ${cutoffOf(state, before)}`,
  );
  return { found: await rows(session, sql<OldHistory>`${sql.join(old, sql` UNION ALL `)}`), next };
}

export interface OldRun extends Occurrence {
  endTime: number;
  isOfLiveJob?: boolean;
}

/** The runs in one state that ended before the cutoff, less those that live jobs keep. */
export async function findOldRuns(
  session: Session,
  namespace: string,
  state: EndedState,
  cutoff: number,
  { after = [], size }: SearchPage,
): Promise<SearchResult<OldRun>> {
  const path: IndexPath = {
    table: "DETENT_HISTORY",
    index: "IDX_HISTORY_END",
    ranges: [sql`SCHED_NAME = ${namespace} AND STATE = ${state} AND END_TIME < ${cutoff}`],
    order: ["END_TIME", "JOB_ID", "SCHED_TIME", "TRIGGER_ID"],
  };
  const query = sql<OldRun>`
    SELECT END_TIME AS endTime, JOB_ID AS jobId, SCHED_TIME AS scheduledTime, TRIGGER_ID AS triggerId
    FROM ${nextKeys(session, path, after, size)} ORDER BY ${sql.raw(path.order.join())}`;
  const page = await rows(session, query);
  const keptFrom = await findKeptRuns(session, new Set(state === "SKIPPED" ? [] : page.map((run) => run.jobId)));
  for (const run of page) run.isOfLiveJob = keptFrom.has(run.jobId);
  const last = page[size - 1];
  return {
    found: page.filter((run) => run.scheduledTime < (keptFrom.get(run.jobId) ?? Infinity)),
    next: last && [last.endTime, last.jobId, last.scheduledTime, last.triggerId],
  };
}

/** For those of the jobs that live, the scheduled time from which their runs are kept. */
async function findKeptRuns(session: Session, jobIds: Set<number>): Promise<Map<number, number>> {
  const mayLive = jobIds.intersection(
    await jobsThatMayHaveRows(session, [...jobIds], ["trigger", "liveRun", "durableJob"]),
  );
  if (mayLive.size === 0) return new Map();
  const query = sql<{ JOB_ID: number; KEPT_FROM: number | null }>`
    SELECT JOB_ID, (
      SELECT SCHED_TIME FROM DETENT_HISTORY h ${session.dialect.use("PRIMARY")} WHERE h.JOB_ID = x.JOB_ID AND STATE <> 'SKIPPED'
      ORDER BY h.JOB_ID DESC, SCHED_TIME DESC LIMIT 1 OFFSET ${sql.lit(RUNS_KEPT_BY_LIVE_JOB - 1)}) AS KEPT_FROM
    FROM DETENT_JOBS x ${session.dialect.use("PRIMARY")}
    WHERE JOB_ID IN ${idList(mayLive)} AND ${jobIsLive(session, "x")}`;
  return new Map((await rows(session, query)).map((row) => [row.JOB_ID, row.KEPT_FROM ?? -Infinity]));
}

/** It checks the age again, since a run may have been retried and have ended anew after it was found. */
export async function deleteOldRuns(session: Session, runs: OldRun[], cutoff: number): Promise<void> {
  await deleteOutputOfOldRuns(session, runs, cutoff);
  await write(session, sql`DELETE FROM DETENT_HISTORY WHERE ${amongEndedRuns(session, runs)} AND END_TIME < ${cutoff}`);
}
