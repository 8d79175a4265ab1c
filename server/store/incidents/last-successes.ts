// DETENT_LAST_SUCCESSES: the jobs that have a last-success metric. A success writes nothing here, since history has it.
// END_TIME is filled in when the job gets into trouble, as failures may then push that success out of history.

import { sql } from "kysely";
import type { Key } from "../../domain/key.ts";
import { updateRows } from "../bulk.ts";
import { rows, type Session } from "../database.ts";
import { jobIsLive } from "../liveness.ts";

export interface LastSuccess {
  namespace: string;
  jobKey: Key;
  handler: string;
  /** Null if no run has succeeded. */
  time: number | null;
}

/** The first `limit` live jobs that have opted in, oldest first, in every namespace. */
export async function findLastSuccesses(session: Session, limit: number): Promise<LastSuccess[]> {
  const { use } = session.dialect;
  // A job in an open incident has had no success since, and its history may be a long row of failures.
  const query = sql<Omit<LastSuccess, "jobKey"> & Key>`
    SELECT s.SCHED_NAME AS namespace, j.JOB_GROUP AS ${sql.id("group")}, j.JOB_NAME AS name, j.HANDLER AS handler,
      COALESCE(CASE WHEN i.CLOSED_TIME = 0 AND s.END_TIME IS NOT NULL THEN NULL ELSE (
        SELECT h.END_TIME FROM DETENT_HISTORY h ${use("PRIMARY")} WHERE h.JOB_ID = s.JOB_ID AND h.STATE = 'SUCCEEDED'
        ORDER BY h.JOB_ID DESC, h.SCHED_TIME DESC LIMIT 1) END, s.END_TIME) AS time
    FROM DETENT_LAST_SUCCESSES s LEFT JOIN DETENT_JOBS j ON j.JOB_ID = s.JOB_ID
      LEFT JOIN DETENT_TROUBLES t ON t.JOB_ID = s.JOB_ID AND t.TOPIC = 'runs'
      LEFT JOIN DETENT_INCIDENTS i ON i.INCIDENT_ID = t.INCIDENT_ID
    WHERE COALESCE(${jobIsLive(session, "j")}, 0) = 1 ORDER BY s.JOB_ID LIMIT ${sql.lit(limit)}`;
  return (await rows(session, query)).map(({ group, name, ...rest }) => ({ ...rest, jobKey: { group, name } }));
}

/** `times` is by job id. */
export function keepLastSuccesses(tx: Session, times: Map<number, number>): Promise<void> {
  const updates = [...times].map(([id, END_TIME]) => ({ id, before: {}, after: { END_TIME } }));
  return updateRows(tx, "DETENT_LAST_SUCCESSES", "JOB_ID", updates);
}
