import { sql } from "kysely";
import { decodePause } from "../columns.ts";
import { allOf, type Condition } from "../conditions.ts";
import { idList, rows, type Session } from "../database.ts";
import { jobIsLive } from "../liveness.ts";
import type { PauseColumns } from "../tables.ts";
import { beginsWith, listByName, type PageRequest } from "./listing.ts";
import { findFewLiveJobs } from "./live-jobs.ts";
import type { Pausable } from "./namespaces.ts";

/** Reading this many jobs costs about as much as the statement that would leap over them. */
const JOBS_PER_GROUP = 16;
const SAMPLED_JOBS = 100;

export interface GroupFilter {
  namespace: string;
  pausedOnly: boolean;
  namePrefix?: string;
}

export function listGroups(session: Session, filter: GroupFilter, page: PageRequest) {
  const { namespace, pausedOnly, namePrefix } = filter;
  const named = (column: string) => allOf([namePrefix === undefined ? undefined : beginsWith(column, namePrefix)]);
  return listByName<Pausable>(page, async (after, limit) => {
    const query = sql<PauseColumns & { GROUP_NAME: string }>`
      SELECT * FROM DETENT_GROUPS WHERE SCHED_NAME = ${namespace} AND GROUP_NAME > ${after} AND PAUSED_TIME IS NOT NULL
        AND ${named("GROUP_NAME")} ORDER BY GROUP_NAME LIMIT ${sql.lit(limit)}`;
    const paused = (await rows(session, query)).map((row) => ({ name: row.GROUP_NAME, paused: decodePause(row) }));
    const inUse = pausedOnly ? [] : await findGroupsInUse(session, namespace, named("JOB_GROUP"), after, limit);
    return [...inUse.map((name) => ({ name })), ...paused];
  });
}

/** At least the first `limit` groups with a live job, in any order. */
async function findGroupsInUse(
  session: Session,
  namespace: string,
  named: Condition,
  after: string,
  limit: number,
): Promise<string[]> {
  const range = (durable: number) =>
    sql`SCHED_NAME = ${namespace} AND IS_DELETED = 0 AND IS_DURABLE = ${durable} AND ${named}`;
  // A few live jobs may lie among millions that have ended, and are then found directly.
  const sample = sql<{ LIVE: number }>`
    SELECT ${jobIsLive(session, "j")} AS LIVE FROM DETENT_JOBS j ${session.dialect.use("IDX_JOBS_GROUP")}
    WHERE ${range(0)} AND JOB_GROUP > ${after} ORDER BY JOB_GROUP LIMIT ${sql.lit(SAMPLED_JOBS)}`;
  const ended = (await rows(session, sample)).filter((job) => !job.LIVE);
  const ids = ended.length > SAMPLED_JOBS / 2 && (await findFewLiveJobs(session, namespace));
  if (!ids) {
    return [
      ...(await skipScanGroups(session, range(0), after, limit)),
      ...(await skipScanGroups(session, range(1), after, limit)),
    ];
  }
  const query = sql<{ JOB_GROUP: string }>`
    SELECT DISTINCT JOB_GROUP FROM DETENT_JOBS j ${session.dialect.use("PRIMARY")}
    WHERE JOB_ID IN ${idList(ids)} AND JOB_GROUP > ${after} AND ${named} AND ${jobIsLive(session, "j")}
    ORDER BY JOB_GROUP LIMIT ${sql.lit(limit)}`;
  return (await rows(session, query)).map((row) => row.JOB_GROUP);
}

/**
 * Reads a few jobs and then leaps to the next group, so that the cost follows the number of groups and not of jobs.
 * A DISTINCT would leave that to the optimizer's statistics.
 */
async function skipScanGroups(session: Session, range: Condition, after: string, limit: number): Promise<string[]> {
  const names = new Set<string>();
  for (let last: string | undefined = after, stride = limit; last !== undefined && names.size < limit; ) {
    const query = sql<{ JOB_GROUP: string }>`
      SELECT JOB_GROUP FROM DETENT_JOBS j ${session.dialect.use("IDX_JOBS_GROUP")}
      WHERE ${range} AND JOB_GROUP > ${last} AND ${jobIsLive(session, "j")}
      ORDER BY JOB_GROUP LIMIT ${sql.lit(stride)}`;
    const found: string[] = (await rows(session, query)).map((row) => row.JOB_GROUP);
    for (const name of found) names.add(name);
    last = found[stride - 1];
    stride = JOBS_PER_GROUP * Math.min(new Set(found).size, limit - names.size);
  }
  return [...names];
}
