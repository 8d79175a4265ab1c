// DETENT_TROUBLES: a row for each thing that is wrong with a job. Healthy jobs have none.

import { sql } from "kysely";
import { type Trouble, type TroubleRef, troubleId } from "../../domain/incidents/incident.ts";
import { deleteRowsByKey, insertRows } from "../bulk.ts";
import type { Condition } from "../conditions.ts";
import { idList, rows, type Session, textList, write } from "../database.ts";
import type { TroubleRow } from "../tables.ts";
import { decodeFinding, findingColumns } from "./incidents.ts";

type ReadRow = TroubleRow & { CLOSED_TIME: number | null; CLOSED_BY: string | null };

function decodeTrouble(row: ReadRow): Trouble {
  const isClosed = row.INCIDENT_ID !== 0 && row.CLOSED_TIME !== 0;
  return {
    ...decodeFinding(row),
    jobId: row.JOB_ID,
    topic: row.TOPIC,
    incidentId: row.INCIDENT_ID || undefined,
    inboxId: row.INBOX_ID ?? undefined,
    failures: row.FAILURES,
    skippedTime: row.SKIPPED_TIME ?? undefined,
    reviewTime: row.REVIEW_TIME,
    incidentClosed: isClosed ? { time: row.CLOSED_TIME ?? 0, byHand: row.CLOSED_BY !== null } : undefined,
  };
}

function encodeTrouble(trouble: Trouble): TroubleRow {
  return {
    ...findingColumns(trouble),
    JOB_ID: trouble.jobId,
    TOPIC: trouble.topic,
    INCIDENT_ID: trouble.incidentId ?? 0,
    INBOX_ID: trouble.inboxId ?? null,
    FAILURES: trouble.failures,
    SKIPPED_TIME: trouble.skippedTime ?? null,
    REVIEW_TIME: trouble.reviewTime,
  };
}

async function select(session: Session, index: string, rest: Condition): Promise<Trouble[]> {
  const query = sql<ReadRow>`
    SELECT t.*, i.CLOSED_TIME, i.CLOSED_BY FROM DETENT_TROUBLES t ${session.dialect.use(index)}
    LEFT JOIN DETENT_INCIDENTS i ON i.INCIDENT_ID = t.INCIDENT_ID WHERE ${rest}`;
  return (await rows(session, query)).map(decodeTrouble);
}

/** All the troubles of these jobs, and the refusals with these topics. By `troubleId`. */
export async function findTroubles(
  session: Session,
  jobIds: ReadonlySet<number>,
  refusalTopics: ReadonlySet<string> = new Set(),
): Promise<Map<string, Trouble>> {
  const found = await Promise.all([
    jobIds.size === 0 ? [] : select(session, "PRIMARY", sql`t.JOB_ID IN ${idList(jobIds)}`),
    refusalTopics.size === 0
      ? []
      : select(session, "PRIMARY", sql`t.JOB_ID = 0 AND t.TOPIC IN ${textList(refusalTopics)}`),
  ]);
  return new Map(found.flat().map((trouble) => [troubleId(trouble), trouble]));
}

export function findTroublesOfIncident(session: Session, incidentId: number, limit: number): Promise<Trouble[]> {
  return select(session, "IDX_TROUBLES_INCIDENT", sql`t.INCIDENT_ID = ${incidentId} LIMIT ${sql.lit(limit)}`);
}

/** In every namespace, the longest overdue first. */
export function findTroublesToReview(session: Session, limit: number): Promise<(TroubleRef & { namespace: string })[]> {
  const query = sql<TroubleRef & { namespace: string }>`
    SELECT SCHED_NAME AS namespace, JOB_ID AS jobId, TOPIC AS topic
    FROM DETENT_TROUBLES ${session.dialect.use("IDX_TROUBLES_REVIEW")}
    WHERE REVIEW_TIME <= ${session.dialect.now} ORDER BY REVIEW_TIME LIMIT ${sql.lit(limit)}`;
  return rows(session, query);
}

export async function saveTroubles(tx: Session, saved: Trouble[], mended: TroubleRef[]): Promise<void> {
  const keys = mended.map(({ jobId, topic }) => [jobId, topic]);
  await deleteRowsByKey(tx, "DETENT_TROUBLES", "JOB_ID, TOPIC", keys);
  await insertRows(tx, "DETENT_TROUBLES", saved.map(encodeTrouble), "replace");
}

/** Has the first troubles of an incident reviewed at once. The others are within a few minutes. */
export async function hastenReviews(tx: Session, incidentId: number, limit: number): Promise<void> {
  const troubles = await findTroublesOfIncident(tx, incidentId, limit);
  const jobIds = idList(troubles.map(({ jobId }) => jobId));
  await write(tx, sql`UPDATE DETENT_TROUBLES SET REVIEW_TIME = 0 WHERE JOB_ID IN ${jobIds} AND TOPIC = 'runs'`);
}
