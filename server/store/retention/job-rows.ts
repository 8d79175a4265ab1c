// Which of many jobs have rows of some kind.

import { type RawBuilder, sql } from "kysely";
import { rows, type Session } from "../database.ts";

/** Each kind's table, its index by job, and the test that its rows pass. */
const KINDS = {
  trigger: ["QRTZ_TRIGGERS", "PRIMARY", "TRUE"],
  liveRun: ["DETENT_RUNS", "IDX_RUNS_JOB", "TRUE"],
  endedRun: ["DETENT_HISTORY", "PRIMARY", "TRUE"],
  mark: ["DETENT_MARKS", "PRIMARY", "TRUE"],
  tenant: ["DETENT_TENANT_JOBS", "PRIMARY", "TRUE"],
  durableJob: ["DETENT_JOBS", "PRIMARY", "IS_DURABLE = 1"],
} as const;

type Kind = keyof typeof KINDS;

/** Ids are given out in order, so those of jobs that were stored together are about this far apart at most. */
const NEAR = 16;
const SHORTEST_RANGE = 8;
/** SQLite refuses an expression of a thousand terms. */
const MOST_RANGES = 500;
/** Where more than this share of the jobs have rows, the ranges save little, and the look is given up. */
const FEW = 0.25;

/**
 * A set that has each of the jobs with a row of any of the kinds, and perhaps others. It is one statement, so a run
 * that moves between the tables is not missed.
 *
 * Jobs that are trimmed together were mostly stored together, and mostly have no such rows. One look at a range of ids
 * shows that for all of them, where a lookup apiece would cost more than deleting them.
 */
export async function jobsThatMayHaveRows(session: Session, jobIds: number[], kinds: Kind[]): Promise<Set<number>> {
  const sorted = [...new Set(jobIds)].sort((a, b) => a - b);
  const stretches: number[][] = [];
  for (const [index, id] of sorted.entries()) {
    if (id - (sorted[index - 1] ?? -Infinity) > NEAR) stretches.push([]);
    stretches.at(-1)?.push(id);
  }
  stretches.sort((a, b) => b.length - a.length);
  const ranges = stretches.slice(0, MOST_RANGES).filter((ids) => ids.length >= SHORTEST_RANGE);
  const singles = stretches.slice(ranges.length);
  if (ranges.length === 0) return new Set(sorted);

  const among = sql.raw(ranges.map((ids) => `JOB_ID BETWEEN ${ids[0]} AND ${ids.at(-1)}`).join(" OR "));
  const limit = Math.ceil(sorted.length * FEW);
  const firstRows = (kind: Kind): RawBuilder<unknown> => {
    const [table, index, test] = KINDS[kind];
    return sql`
      SELECT * FROM (
        SELECT JOB_ID FROM ${sql.raw(table)} ${session.dialect.use(index)}
        WHERE (${among}) AND ${sql.raw(test)} LIMIT ${sql.lit(limit)}) part`;
  };
  const found = await rows(session, sql<{ JOB_ID: number }>`${sql.join(kinds.map(firstRows), sql` UNION ALL `)}`);
  // A search that met its limit may have missed some.
  return new Set(found.length >= limit ? sorted : [...singles.flat(), ...found.map((row) => row.JOB_ID)]);
}
