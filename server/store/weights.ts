// How much of the heap stored things will take, found without reading them. Weights are in rows, and a row with much
// text counts as several.

import { type RawBuilder, sql } from "kysely";
import { idList, rows, type Session, textList } from "./database.ts";

/** A row takes about as much of the heap as this many characters of text. */
const CHARACTERS_PER_ROW = 1000;

const TRIGGER_TEXT = "COALESCE(LENGTH(JOB_DATA), 0) + COALESCE(LENGTH(CRON_EXPRESSION), 0)";

/** What an edit loads for each job: its triggers, live runs and marks. */
export function weighJobsToEdit(session: Session, jobIds: number[]): Promise<Map<number, number>> {
  return weigh(session, [
    ofJobs(session, jobIds, "QRTZ_TRIGGERS", TRIGGER_TEXT),
    ofJobs(session, jobIds, "DETENT_RUNS", "LENGTH(DETAIL)", "IDX_RUNS_JOB"),
    ofJobs(session, jobIds, "DETENT_MARKS", "LENGTH(DETAIL)"),
  ]);
}

/** What a listing loads for each job: its row and its triggers. */
export function weighJobsToList(session: Session, jobIds: number[], withData: boolean): Promise<Map<number, number>> {
  const triggers = ofJobs(session, jobIds, "QRTZ_TRIGGERS", TRIGGER_TEXT);
  return weigh(session, withData ? [triggers, ofJobs(session, jobIds, "DETENT_JOBS", "CONTENT_BYTES")] : [triggers]);
}

export function weighCalendars(session: Session, namespace: string, names: string[]): Promise<Map<string, number>> {
  return weigh(session, [
    sql`SELECT CALENDAR_NAME AS ID, 1 AS N, LENGTH(CALENDAR) AS CHARACTERS FROM QRTZ_CALENDARS
      WHERE SCHED_NAME = ${namespace} AND CALENDAR_NAME IN ${textList(names)}`,
  ]);
}

function ofJobs({ dialect }: Session, jobIds: number[], table: string, length: string, index = "PRIMARY") {
  return sql`
    SELECT JOB_ID AS ID, COUNT(*) AS N, SUM(${sql.raw(length)}) AS CHARACTERS
    FROM ${sql.raw(table)} ${dialect.use(index)} WHERE JOB_ID IN ${idList(jobIds)} GROUP BY JOB_ID`;
}

async function weigh<Id>(session: Session, parts: RawBuilder<unknown>[]): Promise<Map<Id, number>> {
  const query = sql<{ ID: Id; N: number; CHARACTERS: number | string | null }>`${sql.join(parts, sql` UNION ALL `)}`;
  const weights = new Map<Id, number>();
  for (const { ID, N, CHARACTERS } of await rows(session, query)) {
    weights.set(ID, (weights.get(ID) ?? 0) + N + Number(CHARACTERS) / CHARACTERS_PER_ROW);
  }
  return weights;
}
