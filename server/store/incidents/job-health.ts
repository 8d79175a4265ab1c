// Reads how jobs stand, for the rules of their troubles. Nothing here locks.

import { sql } from "kysely";
import type { BrokenTrigger, JobHealth, Success } from "../../domain/incidents/troubles.ts";
import { keyText } from "../../domain/key.ts";
import { idList, rows, type Session } from "../database.ts";
import { decodeJob, JOB_COLUMNS, type JobRowWithoutContent } from "../jobs.ts";
import type { TriggerRow } from "../tables.ts";

type Found = 1 | null;

export async function findJobHealth(session: Session, ids: ReadonlySet<number>): Promise<Map<number, JobHealth>> {
  if (ids.size === 0) return new Map();
  const { use } = session.dialect;
  const trigger = (states: string) => sql`(
    SELECT 1 FROM QRTZ_TRIGGERS t ${use("PRIMARY")}
    WHERE t.JOB_ID = j.JOB_ID AND t.TRIGGER_STATE NOT IN (${sql.raw(states)}) LIMIT 1)`;
  const run = (test: string) => sql`(
    SELECT 1 FROM DETENT_RUNS r ${use("IDX_RUNS_JOB")} WHERE r.JOB_ID = j.JOB_ID ${sql.raw(test)} LIMIT 1)`;
  const query = sql<
    JobRowWithoutContent & Record<"HAS_TRIGGER" | "HAS_RUN" | "IS_ACTIVE" | "IS_HELD" | "HAS_PAUSED_RUN", Found>
  >`
    SELECT ${JOB_COLUMNS}, ${trigger("'COMPLETE'")} AS HAS_TRIGGER, ${run("")} AS HAS_RUN,
      COALESCE(${trigger("'COMPLETE', 'PAUSED'")}, ${run("AND r.STATE = 'QUEUED'")}) AS IS_ACTIVE,
      COALESCE(
        (SELECT 1 FROM DETENT_NAMESPACES n WHERE n.SCHED_NAME = j.SCHED_NAME AND n.PAUSED_TIME IS NOT NULL),
        (SELECT 1 FROM DETENT_HANDLERS h
         WHERE h.SCHED_NAME = j.SCHED_NAME AND h.HANDLER = j.HANDLER AND h.PAUSED_TIME IS NOT NULL)) AS IS_HELD,
      ${run("AND r.STATE = 'PAUSED'")} AS HAS_PAUSED_RUN
    FROM DETENT_JOBS j ${use("PRIMARY")} WHERE JOB_ID IN ${idList(ids)}`;
  const jobs = new Map<number, JobHealth>();
  for (const row of await rows(session, query)) {
    const { id, key, handler, policy, durable, deleted, firstLife, edited } = decodeJob(row);
    const [hasTrigger, hasRun] = [row.HAS_TRIGGER === 1, row.HAS_RUN === 1];
    const isPaused = row.IS_HELD === 1 || (row.IS_ACTIVE === null && (hasTrigger || row.HAS_PAUSED_RUN === 1));
    jobs.set(id, {
      id,
      key,
      handler,
      policy,
      durable,
      deleted,
      firstLife,
      editedTime: edited.time,
      hasTrigger,
      hasRun,
      isPaused,
    });
  }
  return jobs;
}

/** For each job, its success with the latest slot. It reads the job's history back to there. */
export async function findLatestSuccesses(session: Session, ids: number[]): Promise<Success[]> {
  if (ids.length === 0) return [];
  const primary = session.dialect.use("PRIMARY");
  const query = sql<Success>`
    SELECT s.JOB_ID AS jobId, s.TRIGGER_ID AS triggerId, s.SCHED_TIME AS scheduledTime, s.END_TIME AS endTime
    FROM (
      SELECT JOB_ID, (
        SELECT h.SCHED_TIME FROM DETENT_HISTORY h ${primary} WHERE h.JOB_ID = j.JOB_ID AND h.STATE = 'SUCCEEDED'
        ORDER BY h.JOB_ID DESC, h.SCHED_TIME DESC LIMIT 1) AS SCHED_TIME
      FROM DETENT_JOBS j ${primary} WHERE JOB_ID IN ${idList(ids)} LIMIT ${sql.lit(ids.length)}) latest
    CROSS JOIN DETENT_HISTORY s ${primary}
    WHERE s.JOB_ID = latest.JOB_ID AND s.SCHED_TIME = latest.SCHED_TIME AND s.STATE = 'SUCCEEDED'`;
  return (await rows(session, query)).sort((a, b) => a.triggerId - b.triggerId);
}

/** One trigger in ERROR of each of the jobs that has any. */
export async function findBrokenTriggers(session: Session, jobIds: number[]): Promise<Map<number, BrokenTrigger>> {
  if (jobIds.length === 0) return new Map();
  const query = sql<TriggerRow>`
    SELECT JOB_ID, JOB_GROUP, JOB_NAME, TRIGGER_GROUP, TRIGGER_NAME, ERROR FROM QRTZ_TRIGGERS ${session.dialect.use("PRIMARY")}
    WHERE JOB_ID IN ${idList(jobIds)} AND TRIGGER_STATE = 'ERROR'`;
  return new Map(
    (await rows(session, query)).map((row) => {
      const trigger = keyText({ group: row.TRIGGER_GROUP, name: row.TRIGGER_NAME });
      const jobKey = { group: row.JOB_GROUP, name: row.JOB_NAME };
      return [row.JOB_ID, { jobKey, error: `trigger ${trigger}: ${row.ERROR ?? "it was set to ERROR in SQL"}` }];
    }),
  );
}

/** Jobs with a trigger in ERROR and no trouble for it: a migration or SQL put the trigger there. */
export function findUnnoticedBrokenJobs(
  session: Session,
  limit: number,
): Promise<{ namespace: string; jobId: number }[]> {
  const { use } = session.dialect;
  const query = sql<{ namespace: string; jobId: number }>`
    SELECT SCHED_NAME AS namespace, JOB_ID AS jobId FROM QRTZ_TRIGGERS x ${use("IDX_TRIGGERS_DUE")}
    WHERE TRIGGER_STATE = 'ERROR'
      AND (SELECT 1 FROM DETENT_TROUBLES t ${use("PRIMARY")} WHERE t.JOB_ID = x.JOB_ID AND t.TOPIC = 'trigger') IS NULL
    LIMIT ${sql.lit(limit)}`;
  return rows(session, query);
}

/** By id. A row that has been trimmed is absent. */
export async function findInboxStates(session: Session, ids: number[]): Promise<Map<number, string>> {
  if (ids.length === 0) return new Map();
  const query = sql<{ ID: number; STATE: string }>`SELECT ID, STATE FROM DETENT_INBOX WHERE ID IN ${idList(ids)}`;
  return new Map((await rows(session, query)).map((row) => [row.ID, row.STATE]));
}
