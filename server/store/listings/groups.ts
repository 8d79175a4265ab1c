// Lists groups and tenants. Neither has a row unless it is paused, so they are found through their live jobs.

import { sql } from "kysely";
import { decodePause } from "../columns.ts";
import { allOf, type Condition } from "../conditions.ts";
import { idList, rows, type Session } from "../database.ts";
import { jobIsLive } from "../liveness.ts";
import type { PauseColumns, Tables } from "../tables.ts";
import { beginsWith, type Listing, listByName, type PageRequest } from "./listing.ts";
import { findFewLiveJobs } from "./live-jobs.ts";
import type { Pausable } from "./namespaces.ts";

/** Reading this many jobs costs about as much as the statement that would leap over them. */
const JOBS_PER_NAME = 16;
const SAMPLED_JOBS = 100;

export interface NameFilter {
  namespace: string;
  pausedOnly: boolean;
  namePrefix?: string;
}

/** Where the names of one kind are found. */
interface Names {
  pauses: [table: keyof Tables, column: string];
  /** Its column in DETENT_JOBS, and in `table`. */
  column: string;
  /** It has a row for each job, is known as `x`, and `index` orders each of `ranges` by name. */
  table: keyof Tables;
  index: string;
  /** The first holds the jobs that are not durable. */
  ranges: [Condition, ...Condition[]];
  isLive: Condition;
}

export function listGroups(session: Session, filter: NameFilter, page: PageRequest): Listing<Pausable> {
  return listNames(session, filter, page, {
    pauses: ["DETENT_GROUPS", "GROUP_NAME"],
    column: "JOB_GROUP",
    table: "DETENT_JOBS",
    index: "IDX_JOBS_GROUP",
    ranges: [sql`IS_DELETED = 0 AND IS_DURABLE = 0`, sql`IS_DELETED = 0 AND IS_DURABLE = 1`],
    isLive: jobIsLive(session, "x"),
  });
}

export function listTenants(session: Session, filter: NameFilter, page: PageRequest): Listing<Pausable> {
  return listNames(session, filter, page, {
    pauses: ["DETENT_PAUSED_TENANTS", "TENANT"],
    column: "TENANT",
    table: "DETENT_TENANT_JOBS",
    index: "IDX_TENANT_JOBS",
    ranges: [sql`1 = 1`],
    isLive: sql`(SELECT ${jobIsLive(session, "j")} FROM DETENT_JOBS j WHERE j.JOB_ID = x.JOB_ID)`,
  });
}

function listNames(session: Session, filter: NameFilter, page: PageRequest, names: Names): Listing<Pausable> {
  const { namespace, pausedOnly, namePrefix } = filter;
  const wanted = (column: string, after: string) =>
    allOf([
      sql`SCHED_NAME = ${namespace} AND ${sql.raw(column)} > ${after}`,
      namePrefix === undefined ? undefined : beginsWith(column, namePrefix),
    ]);
  return listByName<Pausable>(page, async (after, limit) => {
    const [table, column] = names.pauses;
    const query = sql<PauseColumns & { NAME: string }>`
      SELECT ${sql.raw(column)} AS NAME, PAUSED_BY, PAUSED_TIME FROM ${sql.raw(table)}
      WHERE ${wanted(column, after)} AND PAUSED_TIME IS NOT NULL ORDER BY NAME LIMIT ${sql.lit(limit)}`;
    const paused = (await rows(session, query)).map((row) => ({ name: row.NAME, paused: decodePause(row) }));
    const wantedAfter = (name = after) => wanted(names.column, name);
    const inUse = pausedOnly ? [] : await findNamesInUse(session, namespace, names, wantedAfter, limit);
    return [...inUse.map((name) => ({ name })), ...paused];
  });
}

/** At least the first `limit` names with a live job, in any order. */
async function findNamesInUse(
  session: Session,
  namespace: string,
  names: Names,
  wantedAfter: (name?: string) => Condition,
  limit: number,
): Promise<string[]> {
  const column = sql.raw(names.column);
  const jobsIn = (range: Condition, after?: string) =>
    sql`${sql.raw(names.table)} x ${session.dialect.use(names.index)} WHERE ${range} AND ${wantedAfter(after)}`;
  // A few live jobs may lie among millions that have ended, and are then found directly.
  const sample = sql<{ LIVE: number }>`
    SELECT ${names.isLive} AS LIVE FROM ${jobsIn(names.ranges[0])} ORDER BY ${column} LIMIT ${sql.lit(SAMPLED_JOBS)}`;
  const ended = (await rows(session, sample)).filter((job) => !job.LIVE);
  const ids = ended.length > SAMPLED_JOBS / 2 && (await findFewLiveJobs(session, namespace));
  if (ids) {
    const query = sql<{ NAME: string }>`
      SELECT DISTINCT ${column} AS NAME FROM DETENT_JOBS j ${session.dialect.use("PRIMARY")}
      WHERE JOB_ID IN ${idList(ids)} AND ${wantedAfter()} AND ${jobIsLive(session, "j")}
      ORDER BY NAME LIMIT ${sql.lit(limit)}`;
    return (await rows(session, query)).map((row) => row.NAME);
  }
  const found: string[] = [];
  for (const range of names.ranges) {
    const read = async (after: string | undefined, size: number) => {
      const query = sql<{ NAME: string }>`
        SELECT ${column} AS NAME FROM ${jobsIn(range, after)} AND ${names.isLive} ORDER BY ${column} LIMIT ${sql.lit(size)}`;
      return (await rows(session, query)).map((row) => row.NAME);
    };
    found.push(...(await skipScan(read, limit)));
  }
  return found;
}

/**
 * Reads a few jobs and then leaps to the next name, so that the cost follows the number of names and not of jobs.
 * A DISTINCT would leave that to the optimizer's statistics.
 */
async function skipScan(
  read: (after: string | undefined, size: number) => Promise<string[]>,
  limit: number,
): Promise<Set<string>> {
  const names = new Set<string>();
  let [last, stride]: [string | undefined, number] = [undefined, limit];
  do {
    const found: string[] = await read(last, stride);
    for (const name of found) names.add(name);
    last = found[stride - 1];
    stride = JOBS_PER_NAME * Math.min(new Set(found).size, limit - names.size);
  } while (last !== undefined && names.size < limit);
  return names;
}
