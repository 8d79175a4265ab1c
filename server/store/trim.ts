// Deletes what has outlived its retention, a bounded batch at a time.

import { type RawBuilder, sql } from "kysely";
import { affected, rows, type Session } from "./database.ts";
import type { Tables } from "./tables.ts";

/** What is older than each of these instants goes. */
export interface Cutoffs {
  history: number;
  failures: number;
  journal: number;
  requests: number;
  stats: number;
}

/** Deletes up to `limit` rows, and says how many. */
export type Trim = (tx: Session, limit: number) => Promise<number>;

function trim(table: keyof Tables, key: string, where: RawBuilder<unknown>): Trim {
  return (tx, limit) => affected(tx, tx.dialect.deleteSome(table, key, where, limit));
}

export function sharedTrims(before: Cutoffs): Trim[] {
  return [
    trim("DETENT_JOURNAL", "SCHED_NAME, ENTRY", sql`EVENT_TIME < ${before.journal}`),
    trim("DETENT_REQUESTS", "SCHED_NAME, REQUEST_ID", sql`REQUEST_TIME < ${before.requests}`),
    trim("DETENT_STATS", "SCHED_NAME, BUCKET_TIME, INSTANCE_NAME", sql`BUCKET_TIME < ${before.stats}`),
    trim("DETENT_EDITS", "JOB_ID, EDIT_TIME, EDIT_ID", sql`EDIT_TIME < ${before.history}`),
    trim("DETENT_GROUPS", "SCHED_NAME, GROUP_NAME", sql`PAUSED_TIME IS NULL AND EDITED_TIME < ${before.history}`),
    trim("DETENT_INBOX", "ID", sql`APPLIED_TIME < ${before.history} AND STATE <> 'PENDING'`),
  ];
}

function historyCutoffs(before: Cutoffs): [state: string, cutoff: number][] {
  return [
    ...["SUCCEEDED", "CANCELLED", "SKIPPED"].map((state): [string, number] => [state, before.history]),
    ...["FAILED", "LOST", "EXPIRED"].map((state): [string, number] => [state, before.failures]),
  ];
}

export function historyTrim(namespace: string, before: Cutoffs): Trim {
  const old = historyCutoffs(before).map(
    ([state, cutoff]) => sql`(SCHED_NAME = ${namespace} AND STATE = ${state} AND END_TIME < ${cutoff})`,
  );
  return trim("DETENT_HISTORY", "JOB_ID, SCHED_TIME, TRIGGER_ID", sql.join(old, sql` OR `));
}

/** One statement, so that idle namespaces cost none each. It compares each index range's oldest entry. */
export async function findNamespacesToTrim(session: Session, before: Cutoffs): Promise<string[]> {
  const { use } = session.dialect;
  const old = historyCutoffs(before).map(
    ([state, cutoff]) => sql`(
      SELECT END_TIME FROM DETENT_HISTORY h ${use("IDX_HISTORY_END")}
      WHERE h.SCHED_NAME = n.SCHED_NAME AND STATE = ${state} ORDER BY h.SCHED_NAME, STATE, END_TIME LIMIT 1) < ${cutoff}`,
  );
  const query = sql<{ SCHED_NAME: string }>`
    SELECT SCHED_NAME FROM DETENT_NAMESPACES n WHERE ${sql.join(old, sql` OR `)}
    UNION
    SELECT SCHED_NAME FROM DETENT_NAMESPACES n
    WHERE (SELECT ENDED_TIME FROM DETENT_JOBS j ${use("IDX_JOBS_HANDLER")}
           WHERE j.SCHED_NAME = n.SCHED_NAME ORDER BY j.SCHED_NAME DESC, ENDED_TIME DESC LIMIT 1) > 0`;
  return (await rows(session, query)).map((row) => row.SCHED_NAME);
}
