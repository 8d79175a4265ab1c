// DETENT_OUTPUT: a row for each attempt that has left output. Whoever writes one holds the lock of its run.

import { sql } from "kysely";
import type { Output } from "../domain/output.ts";
import type { Occurrence } from "../domain/run.ts";
import { deleteRowsByKey, insertRows } from "./bulk.ts";
import { type Condition, keyIsAmong } from "./conditions.ts";
import { rows, type Session } from "./database.ts";
import type { OutputRow } from "./tables.ts";

const KEY = "JOB_ID, SCHED_TIME, TRIGGER_ID, LEASE_ID";
const KEY_FIELDS = sql`JOB_ID AS jobId, SCHED_TIME AS scheduledTime, TRIGGER_ID AS triggerId, LEASE_ID AS leaseId`;

export interface OutputKey extends Occurrence {
  leaseId: number;
}

export interface StoredOutput extends OutputKey, Output {
  namespace: string;
  attempt: number;
}

type OutputSize = OutputKey & { writtenBytes: number };

const valuesOf = (key: OutputKey) => [key.jobId, key.scheduledTime, key.triggerId, key.leaseId];

/** Attempts that start together share a lease id, so it takes the run's id too to name one. */
export const outputId = (key: OutputKey): string => valuesOf(key).join();

function ofRuns(session: Session, runs: Occurrence[]): Condition {
  const keys = runs.map((run) => [run.jobId, run.scheduledTime, run.triggerId]);
  return keyIsAmong(session, "JOB_ID, SCHED_TIME, TRIGGER_ID", keys);
}

/** Which attempts of these runs have output, and how much. It reads none of the text. */
export async function findOutputSizes(session: Session, runs: Occurrence[]): Promise<OutputSize[]> {
  if (runs.length === 0) return [];
  const query = sql<OutputSize>`
    SELECT ${KEY_FIELDS}, WRITTEN_BYTES AS writtenBytes FROM DETENT_OUTPUT ${session.dialect.use("PRIMARY")}
    WHERE ${ofRuns(session, runs)}`;
  return rows(session, query);
}

/** By `outputId`. */
export async function findOutputs(session: Session, keys: OutputKey[]): Promise<Map<string, Output>> {
  if (keys.length === 0) return new Map();
  const query = sql<OutputKey & Pick<OutputRow, "HEAD" | "TAIL" | "WRITTEN_BYTES" | "IS_CLOSED">>`
    SELECT ${KEY_FIELDS}, HEAD, TAIL, WRITTEN_BYTES, IS_CLOSED FROM DETENT_OUTPUT ${session.dialect.use("PRIMARY")}
    WHERE ${keyIsAmong(session, KEY, keys.map(valuesOf))}`;
  return new Map(
    (await rows(session, query)).map((row) => [
      outputId(row),
      { head: row.HEAD, tail: row.TAIL, writtenBytes: row.WRITTEN_BYTES, isClosed: row.IS_CLOSED === 1 },
    ]),
  );
}

export function saveOutputs(tx: Session, outputs: StoredOutput[]): Promise<void> {
  const encoded = outputs.map(
    (output): OutputRow => ({
      JOB_ID: output.jobId,
      SCHED_TIME: output.scheduledTime,
      TRIGGER_ID: output.triggerId,
      LEASE_ID: output.leaseId,
      SCHED_NAME: output.namespace,
      ATTEMPT: output.attempt,
      WRITTEN_BYTES: output.writtenBytes,
      IS_CLOSED: output.isClosed ? 1 : 0,
      HEAD: output.head,
      TAIL: output.tail,
    }),
  );
  return insertRows(tx, "DETENT_OUTPUT", encoded, "replace");
}

export function deleteOutputs(tx: Session, keys: OutputKey[]): Promise<void> {
  return deleteRowsByKey(tx, "DETENT_OUTPUT", KEY, keys.map(valuesOf));
}

/**
 * Goes before the delete of these runs from history, so that a crash between the two leaves no output without a run.
 * Where none of their jobs has output, it costs one index dive for the whole batch.
 */
export async function deleteOutputOfOldRuns(session: Session, runs: Occurrence[], cutoff: number): Promise<void> {
  if (runs.length === 0) return;
  const { use } = session.dialect;
  const jobIds = runs.map((run) => run.jobId);
  const probe = sql`
    SELECT 1 FROM DETENT_OUTPUT WHERE JOB_ID BETWEEN ${Math.min(...jobIds)} AND ${Math.max(...jobIds)} LIMIT 1`;
  if ((await rows(session, probe)).length === 0) return;
  const old = sql<OutputKey>`
    SELECT ${KEY_FIELDS} FROM DETENT_OUTPUT o ${use("PRIMARY")} WHERE ${ofRuns(session, runs)} AND (
      SELECT END_TIME FROM DETENT_HISTORY h ${use("PRIMARY")}
      WHERE h.JOB_ID = o.JOB_ID AND h.SCHED_TIME = o.SCHED_TIME AND h.TRIGGER_ID = o.TRIGGER_ID) < ${cutoff}`;
  await deleteOutputs(session, await rows(session, old));
}
