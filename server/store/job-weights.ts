// How much hangs on stored jobs, found without reading it.

import { sql } from "kysely";
import { idList, rows, type Session } from "./database.ts";

/** A row takes about as much of the heap as this many characters of text. */
const CHARACTERS_PER_ROW = 1000;

/** For each job that has any, its triggers, live runs and marks, in rows. A row with much text counts as several. */
export async function weighJobs(session: Session, jobIds: number[]): Promise<Map<number, number>> {
  const { use } = session.dialect;
  const weigh = (table: string, index: string, text: string) => sql`
    SELECT JOB_ID, COUNT(*) AS N, SUM(LENGTH(${sql.raw(text)})) AS CHARACTERS
    FROM ${sql.raw(table)} ${use(index)} WHERE JOB_ID IN ${idList(jobIds)} GROUP BY JOB_ID`;
  const parts = [
    weigh("QRTZ_TRIGGERS", "PRIMARY", "JOB_DATA"),
    weigh("DETENT_RUNS", "IDX_RUNS_JOB", "DETAIL"),
    weigh("DETENT_MARKS", "PRIMARY", "DETAIL"),
  ];
  type Row = { JOB_ID: number; N: number; CHARACTERS: number | string | null };
  const weights = new Map<number, number>();
  for (const row of await rows(session, sql<Row>`${sql.join(parts, sql` UNION ALL `)}`)) {
    weights.set(row.JOB_ID, (weights.get(row.JOB_ID) ?? 0) + row.N + Number(row.CHARACTERS) / CHARACTERS_PER_ROW);
  }
  return weights;
}
