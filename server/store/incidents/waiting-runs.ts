// Finds runs that have been ready for long. Each read is one bounded range of an index, whatever the backlog.

import { sql } from "kysely";
import type { Run } from "../../domain/run.ts";
import { idList, rows, type Session } from "../database.ts";
import { type IndexPath, nextKeys, type SearchPage, type SearchResult } from "../paging.ts";
import { findRuns } from "../runs.ts";

/** The queued runs of one handler. */
export interface Queue {
  namespace: string;
  handler: string;
  /** Of the runs with no tenant. */
  oldestDueTime: number | null;
  hasTenants: 1 | null;
  /** The shortest that any job of the handler has set. */
  shortestGraceMs: number | null;
  isPaused: boolean;
}

/** The next queues, in any namespace. It reads `size` runs, and the next page skips the rest of the last one's queue. */
export async function findQueues(session: Session, { after = [], size }: SearchPage): Promise<SearchResult<Queue>> {
  const { use } = session.dialect;
  const path: IndexPath = {
    table: "DETENT_RUNS",
    index: "IDX_RUNS_QUEUE",
    ranges: [sql`STATE = 'QUEUED'`],
    order: ["SCHED_NAME", "HANDLER"],
  };
  const queued = sql`DETENT_RUNS r ${use("IDX_RUNS_QUEUE")}
    WHERE r.STATE = 'QUEUED' AND r.SCHED_NAME = q.namespace AND r.HANDLER = q.handler`;
  const query = sql<Omit<Queue, "isPaused"> & { RUNS: number; PAUSED_TIME: number | null }>`
    SELECT q.*,
      (SELECT r.DUE_TIME FROM ${queued} AND r.TENANT = '' ORDER BY r.SCHED_NAME, r.HANDLER, r.DUE_TIME LIMIT 1) AS oldestDueTime,
      (SELECT 1 FROM DETENT_TENANT_QUEUES t WHERE t.SCHED_NAME = q.namespace AND t.HANDLER = q.handler LIMIT 1) AS hasTenants, (
        SELECT GRACE FROM DETENT_GRACES g ${use("IDX_GRACES_HANDLER")} WHERE g.SCHED_NAME = q.namespace AND g.HANDLER = q.handler
        ORDER BY g.SCHED_NAME, g.HANDLER, g.GRACE LIMIT 1) AS shortestGraceMs,
      COALESCE(
        (SELECT PAUSED_TIME FROM DETENT_NAMESPACES n WHERE n.SCHED_NAME = q.namespace),
        (SELECT PAUSED_TIME FROM DETENT_HANDLERS h WHERE h.SCHED_NAME = q.namespace AND h.HANDLER = q.handler)) AS PAUSED_TIME
    FROM (
      SELECT SCHED_NAME AS namespace, HANDLER AS handler, COUNT(*) AS RUNS
      FROM ${nextKeys(session, path, after, size)}
      GROUP BY SCHED_NAME, HANDLER) q
    ORDER BY q.namespace, q.handler`;
  const found = await rows(session, query);
  const last = found.reduce((sum, queue) => sum + Number(queue.RUNS), 0) === size ? found.at(-1) : undefined;
  return {
    found: found.map((queue) => ({ ...queue, isPaused: queue.PAUSED_TIME !== null })),
    next: last && [last.namespace, last.handler],
  };
}

/** Of runs that are due at one instant, a search reads this many and passes over the rest. */
const TIES_READ = 5000;

/**
 * The runs with no tenant that were ready by a time, from the back of the queue, so that those which will start last come first.
 * MySQL would sort the whole range to order it by more than DUE_TIME, so a position is a due time and a count of its runs.
 */
export async function findRunsReadyBy(
  session: Session,
  { namespace, handler }: Queue,
  time: number,
  { after, size }: SearchPage,
): Promise<SearchResult<Run>> {
  const [dueTime = time, offset = 0] = (after ?? []) as number[];
  const query = sql<{ RUN_SEQ: number; DUE_TIME: number }>`
    SELECT RUN_SEQ, DUE_TIME FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_QUEUE")}
    WHERE STATE = 'QUEUED' AND SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND TENANT = '' AND DUE_TIME <= ${dueTime}
    ORDER BY DUE_TIME DESC LIMIT ${sql.lit(size)} OFFSET ${sql.lit(offset)}`;
  const page = await rows(session, query);
  const runs = await findRuns(
    session,
    page.map((row) => row.RUN_SEQ),
  );
  const last = page[size - 1]?.DUE_TIME;
  if (last === undefined) return { found: [...runs.values()], next: undefined };
  const ties = (last === dueTime ? offset : 0) + page.filter((row) => row.DUE_TIME === last).length;
  return { found: [...runs.values()], next: ties < TIES_READ ? [last, ties] : [last - 1, 0] };
}

/** How many of tenants' runs one search looks over. */
const TENANT_RUNS_READ = 2000;

/** The runs of the next tenants that were ready by a time. The next page skips the rest of the last one's runs. */
export async function findTenantRunsReadyBy(
  session: Session,
  { namespace, handler }: Queue,
  time: number,
  { after, size }: SearchPage,
): Promise<SearchResult<Run>> {
  const query = sql<{ RUN_SEQ: number; TENANT: string; DUE_TIME: number }>`
    SELECT RUN_SEQ, TENANT, DUE_TIME FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_QUEUE")}
    WHERE STATE = 'QUEUED' AND SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND TENANT > ${after?.[0] ?? ""}
    ORDER BY TENANT, DUE_TIME LIMIT ${sql.lit(TENANT_RUNS_READ)}`;
  const page = await rows(session, query);
  const ready = page.filter((row) => row.DUE_TIME <= time).slice(0, size);
  const runs = await findRuns(
    session,
    ready.map((row) => row.RUN_SEQ),
  );
  const last = ready[size - 1] ?? page[TENANT_RUNS_READ - 1];
  return { found: [...runs.values()], next: last && [last.TENANT] };
}

/** Among a page of the handler's jobs that have a grace of their own, a run of each that has been ready for that long. */
export async function findRunsPastOwnGrace(
  session: Session,
  { namespace, handler }: Queue,
  now: number,
  longestWaitMs: number,
  { after = [], size }: SearchPage,
): Promise<SearchResult<Run>> {
  const path: IndexPath = {
    table: "DETENT_GRACES",
    index: "IDX_GRACES_HANDLER",
    ranges: [sql`SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND GRACE <= ${longestWaitMs}`],
    order: ["GRACE", "JOB_ID"],
  };
  const keys = nextKeys(session, path, after, size);
  const found = await rows(
    session,
    sql<{ GRACE: number; JOB_ID: number }>`SELECT * FROM ${keys} ORDER BY GRACE, JOB_ID`,
  );
  const last = found[size - 1];
  const query = sql<{ RUN_SEQ: number | null }>`
    SELECT (
      SELECT RUN_SEQ FROM DETENT_RUNS r ${session.dialect.use("IDX_RUNS_JOB")}
      WHERE r.JOB_ID = g.JOB_ID AND r.STATE = 'QUEUED' AND r.DUE_TIME <= ${now} - g.GRACE LIMIT 1) AS RUN_SEQ
    FROM DETENT_GRACES g WHERE JOB_ID IN ${idList(found.map((row) => row.JOB_ID))}`;
  const seqs = (await rows(session, query)).flatMap((row) => row.RUN_SEQ ?? []);
  return { found: [...(await findRuns(session, seqs)).values()], next: last && [last.GRACE, last.JOB_ID] };
}

/** When each group, handler or the namespace was last resumed since a time, by the subject of its audit record. */
export async function findWideResumes(
  session: Session,
  namespace: string,
  since: number,
): Promise<Map<string, number>> {
  const query = sql<{ SUBJECT: string; EDIT_TIME: number }>`
    SELECT SUBJECT, MAX(EDIT_TIME) AS EDIT_TIME FROM DETENT_EDITS ${session.dialect.use("PRIMARY")}
    WHERE JOB_ID = 0 AND EDIT_TIME > ${since} AND SCHED_NAME = ${namespace} AND ACTION = 'resumed' GROUP BY SUBJECT`;
  return new Map((await rows(session, query)).map((row) => [row.SUBJECT, row.EDIT_TIME]));
}
