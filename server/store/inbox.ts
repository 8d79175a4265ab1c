// DETENT_INBOX: the commands that applications insert with SQL.
//
// A search for PENDING rows crosses the index entries of every open transaction, and those that an old snapshot keeps
// from purge. So only the rare sweep makes one. Everything else names the ids that it wants.

import { type RawBuilder, sql } from "kysely";
import { updateRows } from "./bulk.ts";
import { type Condition, idIsAmong } from "./conditions.ts";
import { affected, type Database, idList, rows, type Session, textList } from "./database.ts";

/** How many rows are read at once when little but their ids is wanted. */
export const ID_PAGE_SIZE = 10_000;

/** Inclusive. `to` may be Infinity. */
export interface IdRange {
  from: number;
  to: number;
}

function idIsWithin(ranges: readonly IdRange[]): Condition {
  const terms = ranges.map(({ from, to }) => (to === Infinity ? `ID >= ${from}` : `ID BETWEEN ${from} AND ${to}`));
  // SQLite makes no index range of an OR, so it is given the lower bound apart.
  const lowest = ranges.reduce((least, { from }) => Math.min(least, from), Number.MAX_SAFE_INTEGER);
  return sql.raw(`ID >= ${lowest} AND (${terms.join(" OR ")})`);
}

/** Includes the rows of open transactions. SQLite shows none, and a transaction there would take the write lock. */
export async function peek<Row>(db: Session, query: RawBuilder<Row>): Promise<Row[]> {
  if (db.dialect.name === "sqlite") return rows(db, query);
  const dirty = db.q.transaction().setIsolationLevel("read uncommitted");
  return (await dirty.execute((q) => query.execute(q))).rows;
}

export function peekArrivals(db: Database, ranges: readonly IdRange[]) {
  const query = sql<{ id: number; namespace: string }>`
    SELECT ID AS id, SCHED_NAME AS namespace FROM DETENT_INBOX ${db.dialect.use("PRIMARY")}
    WHERE ${idIsWithin(ranges)} ORDER BY ID LIMIT ${ID_PAGE_SIZE}`;
  return peek(db, query);
}

export async function peekLastId(db: Database): Promise<number> {
  return (await peek(db, sql<{ ID: number | null }>`SELECT MAX(ID) AS ID FROM DETENT_INBOX`))[0]?.ID ?? 0;
}

const pendingRows = ({ dialect }: Session) =>
  sql`DETENT_INBOX ${dialect.use("IDX_INBOX_STATE")} WHERE STATE = 'PENDING'`;

export function peekPendingCounts(db: Database, except: readonly IdRange[]) {
  const query = sql<{ namespace: string; count: number }>`
    SELECT SCHED_NAME AS namespace, COUNT(*) AS count FROM ${pendingRows(db)} AND NOT (${idIsWithin(except)})
    GROUP BY SCHED_NAME`;
  return peek(db, query);
}

export async function peekPendingIds(db: Database, namespace: string, except: readonly IdRange[]): Promise<number[]> {
  const ids: number[] = [];
  for (;;) {
    const query = sql<{ ID: number }>`
      SELECT ID FROM ${pendingRows(db)} AND SCHED_NAME = ${namespace} AND ID > ${ids.at(-1) ?? 0}
        AND NOT (${idIsWithin(except)}) ORDER BY ID LIMIT ${ID_PAGE_SIZE}`;
    const page = await peek(db, query);
    for (const { ID } of page) ids.push(ID);
    if (page.length < ID_PAGE_SIZE) return ids;
  }
}

/** Those of the rows that have not been rolled back, each with the connection that inserted it. */
export async function peekConnections(db: Database, ids: number[]) {
  const query = sql<{ id: number; connectionId: number | null }>`
    SELECT ID AS id, CONNECTION_ID AS connectionId FROM DETENT_INBOX WHERE ${idIsAmong("ID", ids)} ORDER BY ID`;
  return ids.length === 0 ? [] : peek(db, query);
}

export async function findCommittedIds(session: Session, ids: number[]): Promise<Set<number>> {
  const query = sql<{ ID: number }>`SELECT ID FROM DETENT_INBOX WHERE ID IN ${idList(ids)}`;
  return new Set(ids.length === 0 ? [] : (await rows(session, query)).map((row) => row.ID));
}

export interface InboxRow {
  id: number;
  /** Null once the command has been applied or refused. */
  command: string | null;
  bytes: number;
  /** Null then too, and when it is longer than was asked for. */
  request: string | null;
}

const commandColumns = (bytesUpTo: number) => sql`
  ID AS id, CASE WHEN STATE = 'PENDING' THEN COMMAND END AS command, COALESCE(OCTET_LENGTH(REQUEST), 0) AS bytes,
  CASE WHEN STATE = 'PENDING' AND OCTET_LENGTH(REQUEST) <= ${bytesUpTo} THEN REQUEST END AS request`;

const selectCommands = ({ dialect }: Session, ids: number[], bytesUpTo: number) => sql<InboxRow>`
  SELECT ${commandColumns(bytesUpTo)} FROM DETENT_INBOX ${dialect.use("PRIMARY")} WHERE ${idIsAmong("ID", ids)} ORDER BY ID`;

/** Those of the rows that have been committed. */
export function findCommands(session: Session, ids: number[], bytesUpTo: number): Promise<InboxRow[]> {
  return rows(session, selectCommands(session, ids, bytesUpTo));
}

export function peekCommands(db: Database, ids: number[], bytesUpTo: number): Promise<InboxRow[]> {
  return peek(db, selectCommands(db, ids, bytesUpTo));
}

/**
 * The test of COMMAND is there to keep the index from covering the query. MariaDB would then run on past the end of a
 * range until it met a committed entry, across the open transactions of other namespaces. So it would in the primary key.
 */
const rowsWithin = ({ dialect }: Session, states: string[], namespace: string, ranges: readonly IdRange[]) => sql`
  DETENT_INBOX ${dialect.use("IDX_INBOX_STATE")}
  WHERE STATE IN ${textList(states)} AND SCHED_NAME = ${namespace} AND ${idIsWithin(ranges)} AND COMMAND <> ''`;

/** An SQL expression: whether the namespace has a committed row, in any state, among these ids. */
export function hasCommandWithin(session: Session, namespace: string, ranges: readonly IdRange[]): RawBuilder<number> {
  return sql`EXISTS (SELECT 1 FROM ${rowsWithin(session, ["PENDING", "APPLIED", "REFUSED"], namespace, ranges)})`;
}

/** An SQL expression: whether any namespace has a committed row among these ids. */
export function hasArrivals({ dialect }: Session, ranges: readonly IdRange[]): RawBuilder<number> {
  return sql`EXISTS (SELECT 1 FROM DETENT_INBOX ${dialect.use("PRIMARY")} WHERE ${idIsWithin(ranges)})`;
}

export function findWaitingCommands(
  session: Session,
  namespace: string,
  ranges: readonly IdRange[],
  { limit, bytesUpTo }: { limit: number; bytesUpTo: number },
): Promise<InboxRow[]> {
  const waiting = rowsWithin(session, ["PENDING"], namespace, ranges);
  return rows(session, sql<InboxRow>`SELECT ${commandColumns(bytesUpTo)} FROM ${waiting} LIMIT ${limit}`);
}

export interface LockedRow extends InboxRow {
  /** When it was inserted. */
  time: number | null;
}

/** Leaves out the rows that a caller has locked or deleted. */
export function lockCommands(db: Database, tx: Session, ids: number[], bytesUpTo: number): Promise<LockedRow[]> {
  // The column's default is the real time, which means nothing to a clock that is moved by hand.
  const time = db.manualClock
    ? sql`CASE WHEN ABS(CREATED_TIME - ${Date.now()}) > 3600000 THEN CREATED_TIME END`
    : sql`CREATED_TIME`;
  const query = sql<LockedRow>`
    SELECT ${commandColumns(bytesUpTo)}, ${time} AS time FROM DETENT_INBOX ${tx.dialect.use("PRIMARY")}
    WHERE ID IN ${idList(ids)} ORDER BY ID ${tx.dialect.skipLocked}`;
  return rows(tx, query);
}

export function markInbox(tx: Session, outcomes: { id: number; error?: string }[], now: number): Promise<void> {
  const updates = outcomes.map(({ id, error }) => ({
    id,
    before: { ERROR: null },
    after: { STATE: error === undefined ? "APPLIED" : "REFUSED", ERROR: error ?? null, APPLIED_TIME: now } as const,
  }));
  return updateRows(tx, "DETENT_INBOX", "ID", updates);
}

/** Deletes up to `limit` finished commands, by id: a DELETE that searched for them would wait for callers' open rows. */
export async function trimInbox(session: Session, before: number, limit: number): Promise<number> {
  const { name, use } = session.dialect;
  const isOld = sql`APPLIED_TIME < ${before} AND STATE <> 'PENDING'`;
  const query = sql<{ ID: number }>`SELECT ID FROM DETENT_INBOX ${use("IDX_INBOX_TIME")} WHERE ${isOld} LIMIT ${limit}`;
  const ids = (await rows(session, query)).map((row) => row.ID);
  const table = name === "sqlite" ? sql`FROM DETENT_INBOX` : sql`x FROM DETENT_INBOX x ${use("PRIMARY")}`;
  return ids.length === 0 ? 0 : affected(session, sql`DELETE ${table} WHERE ID IN ${idList(ids)} AND ${isOld}`);
}
