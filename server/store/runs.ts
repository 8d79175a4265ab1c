// DETENT_RUNS: the runs that have not ended. A run moves to DETENT_HISTORY when it does.

import { type RawBuilder, sql } from "kysely";
import type { Run, RunDetail } from "../domain/run.ts";
import { messageOf } from "../errors.ts";
import { saveLongErrors, withoutLongErrors } from "./attempt-errors.ts";
import { deleteRows, insertRows, updateRows } from "./bulk.ts";
import { compactJson, parseObject } from "./columns.ts";
import { idIsAmong } from "./conditions.ts";
import { idList, rows, type Session } from "./database.ts";
import { type PackedAttempts, packAttempts, unpackAttempts } from "./packed-attempts.ts";
import type { RowChanges } from "./row-changes.ts";
import type { RunRow } from "./tables.ts";

function encodeDetail(run: Run): string | null {
  return compactJson(run.detail.attempts ? { ...run.detail, ...packAttempts(withoutLongErrors(run)) } : run.detail);
}

/** A run whose detail is corrupt may have been cancelled, so it is not delivered. */
export function decodeDetail(json: string | null): RunDetail {
  try {
    const stored = parseObject<RunDetail & PackedAttempts>("DETAIL", json);
    if (!stored.attemptTimes) return stored;
    const { attemptTimes, attempts = [], ...detail } = stored;
    return { ...detail, attempts: unpackAttempts({ attempts, attemptTimes }) };
  } catch (error) {
    return { stop: { reason: `its row is corrupt: ${messageOf(error)}`, abort: false } };
  }
}

export function decodeRun(row: RunRow): Run {
  return {
    seq: row.RUN_SEQ,
    namespace: row.SCHED_NAME,
    jobId: row.JOB_ID,
    triggerId: row.TRIGGER_ID,
    scheduledTime: row.SCHED_TIME,
    life: row.LIFE,
    handler: row.HANDLER,
    tenant: row.TENANT || undefined,
    priority: row.PRIORITY,
    state: row.STATE,
    dueTime: row.DUE_TIME,
    attempt: row.ATTEMPT,
    leaseId: row.LEASE_ID,
    watcherId: row.WATCHER_ID,
    worker: row.WORKER,
    startTime: row.FIRED_TIME,
    awaited: row.IS_AWAITED === 1,
    detail: decodeDetail(row.DETAIL),
  };
}

function encodeRun(run: Run): RunRow {
  return {
    RUN_SEQ: run.seq,
    SCHED_NAME: run.namespace,
    JOB_ID: run.jobId,
    TRIGGER_ID: run.triggerId,
    SCHED_TIME: run.scheduledTime,
    LIFE: run.life,
    HANDLER: run.handler,
    TENANT: run.tenant ?? "",
    PRIORITY: run.priority,
    STATE: run.state,
    DUE_TIME: run.dueTime,
    ATTEMPT: run.attempt,
    LEASE_ID: run.leaseId,
    WATCHER_ID: run.watcherId,
    WORKER: run.worker,
    FIRED_TIME: run.startTime,
    IS_AWAITED: run.awaited ? 1 : 0,
    DETAIL: encodeDetail(run),
  };
}

export async function saveRuns(tx: Session, runs: RowChanges<Run>): Promise<void> {
  await deleteRows(tx, "DETENT_RUNS", "RUN_SEQ", runs.deletedIds());
  const updates = runs
    .updated()
    .map(({ before, after }) => ({ id: after.seq, before: encodeRun(before), after: encodeRun(after) }));
  await updateRows(tx, "DETENT_RUNS", "RUN_SEQ", updates);
  await insertRows(tx, "DETENT_RUNS", runs.inserted().map(encodeRun));
  await saveLongErrors(tx, runs);
  const expiries = [];
  for (const { before, after } of runs.all()) {
    const expiryTime = after?.attempt === 0 ? after.detail.expiryTime : undefined;
    if (!after || expiryTime === undefined || before?.attempt === 0) continue;
    expiries.push({ EXPIRY_TIME: expiryTime, RUN_SEQ: after.seq, SCHED_NAME: after.namespace });
  }
  await insertRows(tx, "DETENT_EXPIRIES", expiries, "ignore");
}

/** Those with no tenant: oldest first, then by priority. Rows that another transaction holds are passed over. */
export async function lockReadyRuns(
  tx: Session,
  namespace: string,
  handler: string,
  now: number,
  limit: number,
): Promise<Run[]> {
  const query = sql<RunRow>`
    SELECT * FROM DETENT_RUNS ${tx.dialect.use("IDX_RUNS_QUEUE")}
    WHERE STATE = 'QUEUED' AND SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND TENANT = '' AND DUE_TIME <= ${now}
    ORDER BY DUE_TIME, PRIORITY DESC LIMIT ${limit} ${tx.dialect.skipLocked}`;
  return (await rows(tx, query)).map(decodeRun);
}

/** Those of the runs that are still queued, and that no other transaction holds. */
export async function tryLockQueuedRuns(tx: Session, seqs: number[]): Promise<Map<number, Run>> {
  if (seqs.length === 0) return new Map();
  const query = sql<RunRow>`
    SELECT * FROM DETENT_RUNS ${tx.dialect.use("PRIMARY")}
    WHERE ${idIsAmong("RUN_SEQ", seqs)} AND STATE = 'QUEUED' ${tx.dialect.skipLocked}`;
  return new Map((await rows(tx, query)).map((row) => [row.RUN_SEQ, decodeRun(row)]));
}

export async function lockRuns(tx: Session, namespace: string, seqs: number[]): Promise<Map<number, Run>> {
  const runs = new Map<number, Run>();
  if (seqs.length === 0) return runs;
  const query = sql<RunRow>`
    SELECT * FROM DETENT_RUNS ${tx.dialect.use("PRIMARY")} WHERE ${idIsAmong("RUN_SEQ", seqs)} ${tx.dialect.forUpdate}`;
  for (const row of await rows(tx, query)) if (row.SCHED_NAME === namespace) runs.set(row.RUN_SEQ, decodeRun(row));
  return runs;
}

/** By job id, oldest first. */
export async function lockRunsOfJobs(tx: Session, jobIds: number[]): Promise<Map<number, Run[]>> {
  if (jobIds.length === 0) return new Map();
  const query = sql<RunRow>`
    SELECT * FROM DETENT_RUNS ${tx.dialect.use("IDX_RUNS_JOB")}
    WHERE JOB_ID IN ${idList(jobIds)} ORDER BY JOB_ID, RUN_SEQ ${tx.dialect.forUpdate}`;
  return Map.groupBy((await rows(tx, query)).map(decodeRun), (run) => run.jobId);
}

/** Those of the jobs that have a live run, each with whether one of its runs has yet to start. */
export async function findJobsWithRuns(tx: Session, jobIds: number[]): Promise<Map<number, { hasUnstarted: boolean }>> {
  if (jobIds.length === 0) return new Map();
  const query = sql<{ JOB_ID: number; ATTEMPT: number }>`
    SELECT JOB_ID, MIN(ATTEMPT) AS ATTEMPT FROM DETENT_RUNS ${tx.dialect.use("IDX_RUNS_JOB")}
    WHERE JOB_ID IN ${idList(jobIds)} GROUP BY JOB_ID`;
  return new Map((await rows(tx, query)).map((row) => [row.JOB_ID, { hasUnstarted: row.ATTEMPT === 0 }]));
}

/** Without locks: the leases of those of these runs for whose namespace `isHeldUp` gives 0. */
export function findLeasesUnless(session: Session, seqs: number[], isHeldUp: Map<string, RawBuilder<number>>) {
  const cases = [...isHeldUp].map(([namespace, test]) => sql`WHEN ${namespace} THEN ${test}`);
  const query = sql<{ seq: number; leaseId: number }>`
    SELECT RUN_SEQ AS seq, LEASE_ID AS leaseId FROM DETENT_RUNS r
    WHERE ${idIsAmong("RUN_SEQ", seqs)} AND CASE r.SCHED_NAME ${sql.join(cases, sql` `)} END = 0`;
  return rows(session, query);
}

/** When the last of a namespace's executing attempts starts, which for one that was committed ahead is still to come. */
export async function findLastStartTime(session: Session, namespace: string): Promise<number> {
  const query = sql<{ TIME: number | null }>`
    SELECT MAX(FIRED_TIME) AS TIME FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_QUEUE")}
    WHERE STATE = 'EXECUTING' AND SCHED_NAME = ${namespace}`;
  return (await rows(session, query))[0]?.TIME ?? 0;
}

/** Without locks: for a node to learn what others have done to the attempts of its watchers. */
export async function findRuns(session: Session, seqs: number[]): Promise<Map<number, Run>> {
  const found = await rows(session, sql<RunRow>`SELECT * FROM DETENT_RUNS WHERE RUN_SEQ IN ${idList(seqs)}`);
  return new Map(found.map((row) => [row.RUN_SEQ, decodeRun(row)]));
}

export async function countExecuting(tx: Session, namespace: string, handler: string): Promise<number> {
  const query = sql<{ N: number }>`
    SELECT COUNT(*) AS N FROM DETENT_RUNS ${tx.dialect.use("IDX_RUNS_QUEUE")}
    WHERE STATE = 'EXECUTING' AND SCHED_NAME = ${namespace} AND HANDLER = ${handler}`;
  return (await rows(tx, query))[0]?.N ?? 0;
}

/** Up to `limit` executing runs of a namespace, or of one handler in it. */
export async function findExecuting(tx: Session, namespace: string, limit: number, handler?: string): Promise<Run[]> {
  const query = sql<RunRow>`
    SELECT * FROM DETENT_RUNS ${tx.dialect.use("IDX_RUNS_QUEUE")}
    WHERE STATE = 'EXECUTING' AND SCHED_NAME = ${namespace} ${handler === undefined ? sql`` : sql`AND HANDLER = ${handler}`}
    LIMIT ${limit}`;
  return (await rows(tx, query)).map(decodeRun);
}
