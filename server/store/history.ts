// DETENT_HISTORY: the runs that have ended, and the records of slots that were skipped.

import { sql } from "kysely";
import { JITTER_REACH_MS } from "../domain/jitter-reach.ts";
import type { Attempt, EndedRun, EndedState, Occurrence } from "../domain/run.ts";
import { withoutReasonAsError, withReasonAsError } from "./attempt-errors.ts";
import { insertRows } from "./bulk.ts";
import { compactJson } from "./columns.ts";
import { type Condition, keyIsAmong } from "./conditions.ts";
import { rows, type Session, write } from "./database.ts";
import { decodeDetail } from "./runs.ts";
import type { HistoryRow } from "./tables.ts";
import type { TriggerRef } from "./triggers.ts";

/** Most runs succeed at their first attempt, which the columns describe in full, so that needs no JSON. */
function encodeEndedRun(run: EndedRun): HistoryRow {
  const { attempts, ...rest } = run.detail;
  const last = attempts?.at(-1);
  const isPlain = run.state === "SUCCEEDED" && attempts?.length === 1;
  return {
    JOB_ID: run.jobId,
    SCHED_TIME: run.scheduledTime,
    TRIGGER_ID: run.triggerId,
    SCHED_NAME: run.namespace,
    LIFE: run.life,
    HANDLER: run.handler,
    TENANT: run.tenant ?? null,
    STATE: run.state,
    END_TIME: run.endTime,
    ATTEMPT: last?.number ?? 0,
    LEASE_ID: last?.leaseId ?? 0,
    WORKER: last?.worker ?? "",
    FIRED_TIME: last?.startTime ?? 0,
    REASON: run.reason ?? null,
    DETAIL: compactJson(isPlain || !attempts ? rest : { ...rest, attempts: withoutReasonAsError(run) }),
  };
}

export function decodeEndedRun(row: HistoryRow): EndedRun {
  const detail = decodeDetail(row.DETAIL);
  const only: Attempt = {
    number: row.ATTEMPT,
    leaseId: row.LEASE_ID,
    worker: row.WORKER,
    startTime: row.FIRED_TIME,
    endTime: row.END_TIME,
    outcome: "succeeded",
  };
  const run: EndedRun = {
    jobId: row.JOB_ID,
    triggerId: row.TRIGGER_ID,
    scheduledTime: row.SCHED_TIME,
    namespace: row.SCHED_NAME,
    life: row.LIFE,
    handler: row.HANDLER,
    tenant: row.TENANT ?? undefined,
    state: row.STATE,
    endTime: row.END_TIME,
    reason: row.REASON ?? undefined,
    detail: row.STATE === "SUCCEEDED" && !detail.attempts ? { ...detail, attempts: [only] } : detail,
  };
  return detail.attempts ? { ...run, detail: { ...detail, attempts: withReasonAsError(run) } } : run;
}

/** A row with the same key is replaced, so that an operator who winds a trigger back cannot make a batch of results fail. */
export function saveHistory(tx: Session, runs: EndedRun[]): Promise<void> {
  return insertRows(tx, "DETENT_HISTORY", runs.map(encodeEndedRun), "replace");
}

export function amongEndedRuns(session: Session, runs: Occurrence[]): Condition {
  const keys = runs.map((run) => [run.jobId, run.scheduledTime, run.triggerId]);
  return keyIsAmong(session, "JOB_ID, SCHED_TIME, TRIGGER_ID", keys);
}

export async function lockEndedRuns(tx: Session, namespace: string, runs: Occurrence[]): Promise<EndedRun[]> {
  if (runs.length === 0) return [];
  const query = sql<HistoryRow>`
    SELECT * FROM DETENT_HISTORY ${tx.dialect.use("PRIMARY")} WHERE ${amongEndedRuns(tx, runs)} ${tx.dialect.forUpdate}`;
  return (await rows(tx, query)).map(decodeEndedRun).filter((run) => run.namespace === namespace);
}

export async function deleteEndedRuns(tx: Session, runs: Occurrence[]): Promise<void> {
  if (runs.length > 0) await write(tx, sql`DELETE FROM DETENT_HISTORY WHERE ${amongEndedRuns(tx, runs)}`);
}

/** A run's slot, in DETENT_RUNS or DETENT_HISTORY. DETAIL holds it only where jitter has moved the run away from it. */
export const slotOfRun = (tx: Session) =>
  sql`COALESCE(${sql.raw(tx.dialect.expressions.jsonInteger("DETAIL", "slot"))}, SCHED_TIME)`;

/** A job's ended runs for one slot, whatever their jitter. Each is given with the slot as its time. */
export function findEndedRunsOfSlot(tx: Session, jobId: number, slot: number): Promise<Occurrence[]> {
  const query = sql<Occurrence>`
    SELECT JOB_ID AS jobId, TRIGGER_ID AS triggerId FROM DETENT_HISTORY ${tx.dialect.use("PRIMARY")}
    WHERE JOB_ID = ${jobId} AND SCHED_TIME BETWEEN ${slot} AND ${slot + JITTER_REACH_MS}
      AND (SCHED_TIME = ${slot} OR ${slotOfRun(tx)} = ${slot})`;
  return rows(tx, query).then((runs) => runs.map((run) => ({ ...run, scheduledTime: slot })));
}

/** A trigger's ended runs for a span of slots, and the job's runs from format 1, in which an edit changed a trigger's id. */
export async function findEndedRunsOfTrigger(
  tx: Session,
  trigger: TriggerRef,
  from: number,
  to: number,
): Promise<EndedRun[]> {
  const query = sql<HistoryRow>`
    SELECT * FROM DETENT_HISTORY ${tx.dialect.use("PRIMARY")}
    WHERE JOB_ID = ${trigger.jobId} AND SCHED_TIME BETWEEN ${from} AND ${to + JITTER_REACH_MS} AND STATE <> 'SKIPPED'
      AND ${slotOfRun(tx)} <= ${to}
      AND (TRIGGER_ID = ${trigger.id} OR LIFE <= 0)`;
  return (await rows(tx, query)).map(decodeEndedRun);
}

export interface EndedFilter {
  state: EndedState;
  jobId?: number;
  group?: string;
  handler?: string;
  tenant?: string;
  /** Exclusive. */
  before: number;
}

export interface EndedPosition extends Occurrence {
  endTime: number;
}

/** The next `limit` runs in a state, by end time: where they stop, and those among them that match the filter. */
export async function scanEndedRuns(
  tx: Session,
  namespace: string,
  filter: EndedFilter,
  after: EndedPosition,
  limit: number,
): Promise<{ matches: Occurrence[]; last?: EndedPosition }> {
  const query = sql<EndedPosition & { handler: string; tenant: string | null; jobGroup: string | null }>`
    SELECT JOB_ID AS jobId, TRIGGER_ID AS triggerId, SCHED_TIME AS scheduledTime, END_TIME AS endTime, HANDLER AS handler,
      TENANT AS tenant, (SELECT JOB_GROUP FROM DETENT_JOBS j WHERE j.JOB_ID = h.JOB_ID) AS jobGroup
    FROM DETENT_HISTORY h
    WHERE SCHED_NAME = ${namespace} AND STATE = ${filter.state}
      AND END_TIME >= ${after.endTime} AND END_TIME < ${filter.before}
      AND (END_TIME, JOB_ID, SCHED_TIME, TRIGGER_ID) > (${after.endTime}, ${after.jobId}, ${after.scheduledTime}, ${after.triggerId})
      ${filter.jobId === undefined ? sql`` : sql`AND JOB_ID = ${filter.jobId}`}
    ORDER BY END_TIME, JOB_ID, SCHED_TIME, TRIGGER_ID LIMIT ${limit}`;
  const found = await rows(tx, query);
  const matches = found.filter(
    (run) =>
      (filter.group ?? run.jobGroup) === run.jobGroup &&
      (filter.handler ?? run.handler) === run.handler &&
      (filter.tenant ?? run.tenant) === run.tenant,
  );
  return { matches, last: found.length === limit ? found.at(-1) : undefined };
}
