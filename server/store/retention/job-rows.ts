// Which of many jobs have rows in the tables that hang on jobs.

import { type RawBuilder, sql } from "kysely";
import { rows, type Session } from "../database.ts";

const INDEX_BY_JOB = {
  QRTZ_TRIGGERS: "PRIMARY",
  DETENT_RUNS: "IDX_RUNS_JOB",
  DETENT_HISTORY: "PRIMARY",
  DETENT_MARKS: "PRIMARY",
} as const;

type Table = keyof typeof INDEX_BY_JOB;

/** Ids are given out in order, so those of jobs that were stored together are about this far apart at most. */
const NEAR = 50;

/**
 * A set that has each of the jobs with a row in any of the tables, and perhaps others. It is one statement, so a run
 * that moves between the tables is not missed.
 *
 * Jobs that are trimmed together were mostly stored together, and mostly have no such rows. One look at a range of ids
 * shows that for all of them, where a lookup apiece would cost more than deleting them.
 */
export async function jobsThatMayHaveRows(session: Session, jobIds: number[], tables: Table[]): Promise<Set<number>> {
  const sorted = [...new Set(jobIds)].sort((a, b) => a - b);
  const stretches: number[][] = [];
  for (const [index, id] of sorted.entries()) {
    if (id - (sorted[index - 1] ?? -Infinity) > NEAR) stretches.push([]);
    stretches.at(-1)?.push(id);
  }
  const { ranges = [], singles = [] } = Object.groupBy(stretches, (ids) => (ids.length > 8 ? "ranges" : "singles"));
  if (ranges.length === 0) return new Set(sorted);

  const among = sql.raw(ranges.map((ids) => `JOB_ID BETWEEN ${ids[0]} AND ${ids.at(-1)}`).join(" OR "));
  const limit = sorted.length;
  const firstRows = (table: Table): RawBuilder<unknown> => sql`
    SELECT * FROM (
      SELECT JOB_ID FROM ${sql.raw(table)} ${session.dialect.use(INDEX_BY_JOB[table])}
      WHERE ${among} LIMIT ${sql.lit(limit)}) part`;
  const found = await rows(session, sql<{ JOB_ID: number }>`${sql.join(tables.map(firstRows), sql` UNION ALL `)}`);
  // A search that met its limit may have missed some.
  return new Set(found.length >= limit ? sorted : [...singles.flat(), ...found.map((row) => row.JOB_ID)]);
}
