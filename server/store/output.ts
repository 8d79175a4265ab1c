// DETENT_OUTPUT: attempts' output, in short pieces. With a row for each attempt, a program that prints a line a second
// would rewrite 64 KiB each time, twice over in the binary log. Whoever writes a piece holds the lock of its run.

import { sql } from "kysely";
import { type Chunk, chunksFrom, NO_OUTPUT, withChunk } from "../../sdk/kept-output.ts";
import type { Output } from "../domain/output.ts";
import type { Occurrence } from "../domain/run.ts";
import { deleteRowsByKey, insertRows } from "./bulk.ts";
import { type Condition, keyIsAmong } from "./conditions.ts";
import { rows, type Session, type Value } from "./database.ts";
import type { OutputRow } from "./tables.ts";

const PIECE_BYTES = 2048;
const ATTEMPTS_PER_DELETE = 100;
const KEY = "JOB_ID, SCHED_TIME, TRIGGER_ID, LEASE_ID";
const KEY_FIELDS = sql`JOB_ID AS jobId, SCHED_TIME AS scheduledTime, TRIGGER_ID AS triggerId, LEASE_ID AS leaseId`;

export interface OutputKey extends Occurrence {
  leaseId: number;
}

export interface OutputChange {
  key: OutputKey;
  attempt: number;
  before: Output;
  after: Output;
}

type OutputSize = OutputKey & { writtenBytes: number };

const valuesOf = (key: OutputKey) => [key.jobId, key.scheduledTime, key.triggerId, key.leaseId];

/** Attempts that start together share a lease id, so it takes the run's id too to name one. */
export const outputId = (key: OutputKey): string => valuesOf(key).join();

function ofRuns(session: Session, runs: Occurrence[]): Condition {
  const keys = runs.map((run) => [run.jobId, run.scheduledTime, run.triggerId]);
  return keyIsAmong(session, "JOB_ID, SCHED_TIME, TRIGGER_ID", keys);
}

/** Which attempts of these runs have output, and how much they wrote. */
export async function findOutputSizes(session: Session, runs: Occurrence[]): Promise<OutputSize[]> {
  if (runs.length === 0) return [];
  const query = sql<OutputSize>`
    SELECT ${KEY_FIELDS}, MAX(END_BYTE) AS writtenBytes FROM DETENT_OUTPUT ${session.dialect.use("PRIMARY")}
    WHERE ${ofRuns(session, runs)} GROUP BY ${sql.raw(KEY)}`;
  return rows(session, query);
}

/** By `outputId`. */
export async function findOutputs(session: Session, keys: OutputKey[]): Promise<Map<string, Output>> {
  if (keys.length === 0) return new Map();
  const query = sql<OutputKey & Chunk & Pick<OutputRow, "IS_LAST">>`
    SELECT ${KEY_FIELDS}, START_BYTE AS ${sql.id("offset")}, CONTENT AS data, IS_LAST
    FROM DETENT_OUTPUT ${session.dialect.use("PRIMARY")}
    WHERE ${keyIsAmong(session, KEY, keys.map(valuesOf))} ORDER BY ${sql.raw(KEY)}, START_BYTE`;
  const outputs = new Map<string, Output>();
  for (const [id, pieces] of Map.groupBy(await rows(session, query), outputId)) {
    outputs.set(id, { ...pieces.reduce(withChunk, NO_OUTPUT), isClosed: pieces.at(-1)?.IS_LAST === 1 });
  }
  return outputs;
}

/** Pieces end at multiples of PIECE_BYTES, so that new output changes only those at the two ends of the tail. */
function piecesOf(output: Output): Map<number, Uint8Array> {
  const pieces = new Map<number, Uint8Array>();
  for (const { offset, data } of chunksFrom(output, 0)) {
    for (let start = 0, end = 0; start < data.length; start = end) {
      end = start + PIECE_BYTES - ((offset + start) % PIECE_BYTES);
      pieces.set(offset + start, data.subarray(start, end));
    }
  }
  return pieces;
}

/** Writes only the pieces that differ. */
export async function saveOutputs(tx: Session, namespace: string, changes: OutputChange[]): Promise<void> {
  const dropped: Value[][] = [];
  const written: OutputRow[] = [];
  for (const { key, attempt, before, after } of changes) {
    const [oldPieces, newPieces] = [piecesOf(before), piecesOf(after)];
    for (const start of oldPieces.keys()) if (!newPieces.has(start)) dropped.push([...valuesOf(key), start]);
    for (const [start, data] of newPieces) {
      if (oldPieces.get(start)?.length === data.length) continue;
      written.push({
        JOB_ID: key.jobId,
        SCHED_TIME: key.scheduledTime,
        TRIGGER_ID: key.triggerId,
        LEASE_ID: key.leaseId,
        START_BYTE: start,
        END_BYTE: start + data.length,
        SCHED_NAME: namespace,
        ATTEMPT: attempt,
        IS_LAST: after.isClosed && start + data.length === after.writtenBytes ? 1 : 0,
        CONTENT: data,
      });
    }
  }
  await deleteRowsByKey(tx, "DETENT_OUTPUT", `${KEY}, START_BYTE`, dropped);
  await insertRows(tx, "DETENT_OUTPUT", written, "replace");
}

export async function deleteOutputs(session: Session, keys: OutputKey[]): Promise<void> {
  for (let from = 0; from < keys.length; from += ATTEMPTS_PER_DELETE) {
    await deleteRowsByKey(session, "DETENT_OUTPUT", KEY, keys.slice(from, from + ATTEMPTS_PER_DELETE).map(valuesOf));
  }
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
    SELECT DISTINCT ${KEY_FIELDS} FROM DETENT_OUTPUT o ${use("PRIMARY")} WHERE ${ofRuns(session, runs)} AND (
      SELECT END_TIME FROM DETENT_HISTORY h ${use("PRIMARY")}
      WHERE h.JOB_ID = o.JOB_ID AND h.SCHED_TIME = o.SCHED_TIME AND h.TRIGGER_ID = o.TRIGGER_ID) < ${cutoff}`;
  await deleteOutputs(session, await rows(session, old));
}
