// DETENT_WATCHERS and DETENT_WATCHED_HANDLERS: the workers' streams, and the handlers that each runs.

import { type RawBuilder, sql } from "kysely";
import { deleteRows, insertRows } from "./bulk.ts";
import { idList, rows, type Session, textList, write } from "./database.ts";

/** The lease end of a watcher that does not resume, and whose node stopped cleanly: its attempts stay valid until their deadlines. */
export const NEVER = Number.MAX_SAFE_INTEGER;

/** The CHANGE_TIME of a watcher whose lease has been given an end, until its own node has closed its stream. */
export const UNNOTICED = 0;

export interface WatcherRecord {
  id: number;
  namespace: string;
  handlers: string[];
  capacity: number;
  worker: string;
}

export async function insertWatchers(tx: Session, watchers: WatcherRecord[], node: string, now: number): Promise<void> {
  await insertRows(
    tx,
    "DETENT_WATCHERS",
    watchers.map(({ id, namespace, worker, capacity }) => ({
      WATCHER_ID: id,
      SCHED_NAME: namespace,
      INSTANCE_NAME: node,
      WORKER: worker,
      CAPACITY: capacity,
      CONNECT_TIME: now,
    })),
  );
  await insertRows(
    tx,
    "DETENT_WATCHED_HANDLERS",
    watchers.flatMap(({ id, namespace, handlers }) =>
      handlers.map((HANDLER) => ({ WATCHER_ID: id, SCHED_NAME: namespace, HANDLER })),
    ),
  );
}

async function findIds(session: Session, query: RawBuilder<unknown>): Promise<number[]> {
  return (await rows(session, sql<{ ID: number }>`${query}`)).map((row) => row.ID);
}

/** A page of a node's open watchers, in the order of their ids. */
export function findOpenWatchers(session: Session, node: string, afterId: number, limit: number): Promise<number[]> {
  const query = sql`
    SELECT WATCHER_ID AS ID FROM DETENT_WATCHERS ${session.dialect.use("IDX_WATCHERS_NODE")}
    WHERE INSTANCE_NAME = ${node} AND LEASE_END IS NULL AND WATCHER_ID > ${afterId}
    ORDER BY WATCHER_ID LIMIT ${limit}`;
  return findIds(session, query);
}

export function findUnnoticedWatchers(session: Session, node: string): Promise<number[]> {
  const query = sql`
    SELECT WATCHER_ID AS ID FROM DETENT_WATCHERS WHERE INSTANCE_NAME = ${node} AND CHANGE_TIME = ${UNNOTICED}`;
  return findIds(session, query);
}

/** The sequence numbers of the runs that these watchers are executing. */
export async function findAttemptsOfWatchers(session: Session, ids: number[]): Promise<number[]> {
  if (ids.length === 0) return [];
  const query = sql`
    SELECT RUN_SEQ AS ID FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_WATCHER")} WHERE WATCHER_ID IN ${idList(ids)}`;
  return findIds(session, query);
}

/** Tells the nodes of these watchers that their attempts have changed. Each call gives CHANGE_TIME a new value. */
export async function markWatchersChanged(session: Session, ids: number[]): Promise<void> {
  const { now, use } = session.dialect;
  await write(
    session,
    sql`
    UPDATE DETENT_WATCHERS ${use("PRIMARY")}
    SET CHANGE_TIME = CASE WHEN CHANGE_TIME >= ${now} THEN CHANGE_TIME + 1 ELSE ${now} END
    WHERE WATCHER_ID IN ${idList(ids)} AND LEASE_END IS NULL`,
  );
}

/** The CHANGE_TIME of each of a node's watchers that has been marked since an instant, by id. */
export async function findChangedWatchers(session: Session, node: string, since: number): Promise<Map<number, number>> {
  const query = sql<{ WATCHER_ID: number; CHANGE_TIME: number }>`
    SELECT WATCHER_ID, CHANGE_TIME FROM DETENT_WATCHERS ${session.dialect.use("IDX_WATCHERS_CHANGE")}
    WHERE INSTANCE_NAME = ${node} AND CHANGE_TIME >= ${Math.floor(since)}`;
  return new Map((await rows(session, query)).map((row) => [row.WATCHER_ID, row.CHANGE_TIME]));
}

/**
 * A text that changes when a watcher opens or closes on another node: each node's newest open watcher, and its latest
 * lease end. Those are two index dives for a node. The correlated column is in ORDER BY, or MySQL would sort.
 */
export async function readPeerWatchersVersion(session: Session, node: string): Promise<string> {
  const last = (column: string, leaseEnd: RawBuilder<unknown>) => sql`
    SELECT w.${sql.raw(column)} FROM DETENT_WATCHERS w ${session.dialect.use("IDX_WATCHERS_NODE")}
    WHERE w.INSTANCE_NAME = n.INSTANCE_NAME ${leaseEnd}
    ORDER BY w.INSTANCE_NAME DESC, w.${sql.raw(column)} DESC LIMIT 1`;
  const query = sql`
    SELECT n.INSTANCE_NAME, (${last("WATCHER_ID", sql`AND w.LEASE_END IS NULL`)}) AS OPENED,
      (${last("LEASE_END", sql``)}) AS CLOSED
    FROM DETENT_NODES n WHERE n.INSTANCE_NAME <> ${node} ORDER BY n.INSTANCE_NAME`;
  return JSON.stringify(await rows(session, query));
}

export async function findNamespacesWatchedByPeers(session: Session, node: string): Promise<Set<string>> {
  const query = sql<{ SCHED_NAME: string }>`
    SELECT DISTINCT SCHED_NAME FROM DETENT_WATCHERS WHERE INSTANCE_NAME <> ${node} AND LEASE_END IS NULL AND CAPACITY > 0`;
  return new Set((await rows(session, query)).map((row) => row.SCHED_NAME));
}

/** Since when each of these handlers has had one of the watchers that it has now. */
export async function findWatchedSince(
  tx: Session,
  namespace: string,
  handlers: string[],
): Promise<Map<string, number>> {
  if (handlers.length === 0) return new Map();
  const query = sql<{ HANDLER: string; SINCE: number }>`
    SELECT h.HANDLER, MIN(w.CONNECT_TIME) AS SINCE
    FROM DETENT_WATCHED_HANDLERS h JOIN DETENT_WATCHERS w ON w.WATCHER_ID = h.WATCHER_ID
    WHERE h.SCHED_NAME = ${namespace} AND h.HANDLER IN ${textList(new Set(handlers))} AND w.LEASE_END IS NULL AND w.CAPACITY > 0
    GROUP BY h.HANDLER`;
  return new Map((await rows(tx, query)).map((row) => [row.HANDLER, row.SINCE]));
}

/** For a node's own watchers, whose streams it has closed: gives their leases an end, or an earlier one. */
export async function endLeases(tx: Session, ids: number[], leaseEnd: number): Promise<void> {
  if (ids.length === 0) return;
  await write(
    tx,
    sql`
    UPDATE DETENT_WATCHERS ${tx.dialect.use("PRIMARY")}
    SET CHANGE_TIME = NULL, LEASE_END = CASE WHEN LEASE_END < ${leaseEnd} THEN LEASE_END ELSE ${leaseEnd} END
    WHERE WATCHER_ID IN ${idList(ids)}`,
  );
}

/** For the previous streams of workers that are reconnecting, on whichever node they were: sets their leases' end. */
export async function supersedeWatchers(tx: Session, ids: number[], leaseEnd: number): Promise<void> {
  if (ids.length === 0) return;
  // MySQL assigns from left to right, so CHANGE_TIME must come first.
  await write(
    tx,
    sql`
    UPDATE DETENT_WATCHERS ${tx.dialect.use("PRIMARY")}
    SET CHANGE_TIME = CASE WHEN LEASE_END IS NULL THEN ${UNNOTICED} ELSE CHANGE_TIME END, LEASE_END = ${leaseEnd}
    WHERE WATCHER_ID IN ${idList(ids)}`,
  );
}

/** Removes the closed watchers that hold no attempt. */
export async function forgetClosedWatchers(session: Session): Promise<void> {
  const { now, use } = session.dialect;
  const query = sql`
    SELECT WATCHER_ID AS ID FROM DETENT_WATCHERS w ${use("IDX_WATCHERS_NODE")}
    WHERE (LEASE_END <= ${now} OR LEASE_END = ${NEVER})
      AND (SELECT 1 FROM DETENT_RUNS r ${use("IDX_RUNS_WATCHER")} WHERE r.WATCHER_ID = w.WATCHER_ID LIMIT 1) IS NULL`;
  const ids = await findIds(session, query);
  await deleteRows(session, "DETENT_WATCHED_HANDLERS", "WATCHER_ID", ids);
  await deleteRows(session, "DETENT_WATCHERS", "WATCHER_ID", ids);
}
