// The journal feeds observers. Each namespace numbers its entries in the order of their commits, with no gaps.

import { sql } from "kysely";
import type { Key } from "../domain/key.ts";
import { idIsAmong } from "./conditions.ts";
import { rows, type Session, textList, write } from "./database.ts";

/** Call it last in a transaction, because the head's row lock is what orders the commits. */
export async function appendToJournal(tx: Session, namespace: string, entries: string[], now: number): Promise<void> {
  await write(tx, sql`UPDATE DETENT_JOURNAL_HEADS SET HEAD = HEAD + ${entries.length} WHERE SCHED_NAME = ${namespace}`);
  for (const [index, events] of entries.entries()) {
    await write(
      tx,
      sql`
      INSERT INTO DETENT_JOURNAL (SCHED_NAME, ENTRY, EVENT_TIME, EVENTS)
      SELECT SCHED_NAME, HEAD - ${entries.length - 1 - index}, ${now}, ${events}
      FROM DETENT_JOURNAL_HEADS WHERE SCHED_NAME = ${namespace}`,
    );
  }
}

/** Keeps the journal written until a time, and returns its newest entry's number. */
export async function keepJournal(tx: Session, namespace: string, until: number): Promise<number> {
  await write(tx, sql`UPDATE DETENT_JOURNAL_HEADS SET OBSERVED_UNTIL = ${until} WHERE SCHED_NAME = ${namespace}`);
  const head = tx.q.selectFrom("DETENT_JOURNAL_HEADS").select("HEAD").where("SCHED_NAME", "=", namespace);
  return (await head.executeTakeFirstOrThrow()).HEAD;
}

export interface JournalEntry {
  entry: number;
  time: number;
  events: string;
}

export function readJournal(
  session: Session,
  namespace: string,
  after: number,
  limit: number,
): Promise<JournalEntry[]> {
  const query = sql<JournalEntry>`
    SELECT ENTRY AS entry, EVENT_TIME AS time, EVENTS AS events FROM DETENT_JOURNAL
    WHERE SCHED_NAME = ${namespace} AND ENTRY > ${after} ORDER BY ENTRY LIMIT ${limit}`;
  return rows(session, query);
}

export interface JournalHead {
  namespace: string;
  head: number;
}

export function readJournalHeads(session: Session, namespaces: string[]): Promise<JournalHead[]> {
  const query = sql<JournalHead>`
    SELECT SCHED_NAME AS namespace, HEAD AS head FROM DETENT_JOURNAL_HEADS ${session.dialect.use("PRIMARY")}
    WHERE SCHED_NAME IN ${textList(namespaces)}`;
  return rows(session, query);
}

/** The newest entry of each namespace, among those of transactions that began since an instant. */
export function readRecentJournalHeads(session: Session, since: number): Promise<JournalHead[]> {
  const query = sql<JournalHead>`
    SELECT SCHED_NAME AS namespace, MAX(ENTRY) AS head FROM DETENT_JOURNAL ${session.dialect.use("IDX_JOURNAL_TIME")}
    WHERE EVENT_TIME >= ${Math.floor(since)} GROUP BY SCHED_NAME`;
  return rows(session, query);
}

/** The keys that the entries leave out, by job id. */
export async function findJobKeys(session: Session, jobIds: Set<number>): Promise<Map<number, Key>> {
  const query = sql<{ JOB_ID: number; JOB_GROUP: string; JOB_NAME: string }>`
    SELECT JOB_ID, JOB_GROUP, JOB_NAME FROM DETENT_JOBS WHERE ${idIsAmong("JOB_ID", jobIds)}`;
  return new Map((await rows(session, query)).map((row) => [row.JOB_ID, { group: row.JOB_GROUP, name: row.JOB_NAME }]));
}
