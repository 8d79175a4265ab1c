// Deletes old rows, a bounded batch at a time, from the tables that need no lock and no note of what was forgotten.

import { type RawBuilder, sql } from "kysely";
import type { Cutoffs } from "../../domain/retention.ts";
import { keyIsAmong } from "../conditions.ts";
import { affected, rows, type Session } from "../database.ts";
import { trimInbox } from "../inbox.ts";
import type { Tables } from "../tables.ts";

/** Deletes up to `limit` rows, and says how many. */
export type Trim = (tx: Session, limit: number) => Promise<number>;

function trim(table: keyof Tables, key: string, where: RawBuilder<unknown>): Trim {
  return (tx, limit) => affected(tx, tx.dialect.deleteSome(table, key, where, limit));
}

/** An earlier life stays while any of its runs is live. */
const lifeIsIdle = sql`
  (SELECT 1 FROM DETENT_RUNS r WHERE r.JOB_ID = DETENT_LIVES.JOB_ID AND r.LIFE = DETENT_LIVES.LIFE LIMIT 1) IS NULL`;

/** A group keeps its version while any of its jobs is remembered. Such a group is looked at again a retention later. */
function groupTrim(cutoff: number): Trim {
  return async (tx, limit) => {
    const isOld = sql`PAUSED_TIME IS NULL AND EDITED_TIME < ${cutoff}`;
    const hasJob = (durable: number) => sql`(
      SELECT 1 FROM DETENT_JOBS j ${tx.dialect.use("IDX_JOBS_GROUP")} WHERE j.SCHED_NAME = g.SCHED_NAME AND IS_DELETED = 0
        AND IS_DURABLE = ${durable} AND JOB_GROUP = g.GROUP_NAME LIMIT 1)`;
    const query = sql<{ SCHED_NAME: string; GROUP_NAME: string; IN_USE: number | null }>`
      SELECT SCHED_NAME, GROUP_NAME, COALESCE(${hasJob(0)}, ${hasJob(1)}) AS IN_USE FROM DETENT_GROUPS g
      WHERE ${isOld} LIMIT ${sql.lit(limit)}`;
    const old = await rows(tx, query);
    for (const [inUse, groups] of Map.groupBy(old, (group) => group.IN_USE)) {
      const keys = groups.map((group) => [group.SCHED_NAME, group.GROUP_NAME]);
      const verb = inUse
        ? sql`UPDATE DETENT_GROUPS SET EDITED_TIME = ${tx.dialect.now}`
        : sql`DELETE FROM DETENT_GROUPS`;
      await affected(tx, sql`${verb} WHERE ${keyIsAmong(tx, "SCHED_NAME, GROUP_NAME", keys)} AND ${isOld}`);
    }
    return old.length;
  };
}

export function otherTableTrims(before: Cutoffs): Trim[] {
  return [
    trim("DETENT_JOURNAL", "SCHED_NAME, ENTRY", sql`EVENT_TIME < ${before.journal}`),
    trim("DETENT_REQUESTS", "SCHED_NAME, REQUEST_ID", sql`REQUEST_TIME < ${before.requests}`),
    trim("DETENT_STATS", "SCHED_NAME, BUCKET_TIME, INSTANCE_NAME", sql`BUCKET_TIME < ${before.stats}`),
    trim("DETENT_EDITS", "JOB_ID, EDIT_TIME, EDIT_ID", sql`EDIT_TIME < ${before.history}`),
    trim("DETENT_PAUSES", "SCHED_NAME, RESUMED_TIME, PAUSE_ID", sql`RESUMED_TIME < ${before.history}`),
    trim(
      "DETENT_LIVES",
      "JOB_ID, LIFE",
      sql`RENEWED_TIME < ${Math.min(before.history, before.failures)} AND ${lifeIsIdle}`,
    ),
    groupTrim(before.history),
    (session, limit) => trimInbox(session, before.history, limit),
  ];
}
