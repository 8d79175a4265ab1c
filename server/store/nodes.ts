// DETENT_NODES: the servers of the cluster, and when each last checked in.

import { sql } from "kysely";
import { NODE_EXPIRY_MS } from "../domain/node.ts";
import { insertRows } from "./bulk.ts";
import { affected, rows, type Session, textList, write } from "./database.ts";
import { rememberDeadNodes } from "./dead-nodes.ts";
import type { Tables } from "./tables.ts";
import { UNNOTICED } from "./watchers.ts";

export function registerNode(session: Session, row: Tables["DETENT_NODES"]): Promise<void> {
  return insertRows(session, "DETENT_NODES", [row], "replace");
}

/** False if the node's row is gone, because its peers took it for dead. */
export async function checkIn(session: Session, node: string, clockOffsetMs: number): Promise<boolean> {
  const update = sql`
    UPDATE DETENT_NODES SET LAST_CHECKIN_TIME = ${session.dialect.now}, CLOCK_OFFSET = ${clockOffsetMs}
    WHERE INSTANCE_NAME = ${node}`;
  return (await affected(session, update)) > 0;
}

export async function deregisterNode(session: Session, node: string): Promise<void> {
  await session.q.deleteFrom("DETENT_NODES").where("INSTANCE_NAME", "=", node).execute();
}

/** The versions of the time zone rules that the live nodes hold. */
export async function findZoneRulesInUse(session: Session): Promise<string[]> {
  const query = sql<{ ZONE_RULES: string }>`
    SELECT DISTINCT ZONE_RULES FROM DETENT_NODES WHERE LAST_CHECKIN_TIME >= ${session.dialect.now} - ${NODE_EXPIRY_MS}`;
  return (await rows(session, query)).map((row) => row.ZONE_RULES);
}

/** The other nodes that have been silent for too long, or have left open watchers behind. */
export async function findSilentNodes(session: Session, self: string, expiryMs: number): Promise<string[]> {
  const { now, use } = session.dialect;
  const nodes = await rows(
    session,
    sql<{ INSTANCE_NAME: string; IS_SILENT: number }>`
    SELECT INSTANCE_NAME, LAST_CHECKIN_TIME <= ${now} - ${expiryMs} AS IS_SILENT FROM DETENT_NODES`,
  );
  const live = nodes.filter((node) => !node.IS_SILENT).map((node) => node.INSTANCE_NAME);
  // Given the names themselves, MySQL reads only the index entries between them, and so no watcher of a live node.
  const withWatchers = await rows(
    session,
    sql<{ INSTANCE_NAME: string }>`
    SELECT DISTINCT INSTANCE_NAME FROM DETENT_WATCHERS ${use("IDX_WATCHERS_NODE")}
    WHERE INSTANCE_NAME NOT IN ${textList([self, ...live])} AND LEASE_END IS NULL`,
  );
  const names = new Set([...nodes, ...withWatchers].map((node) => node.INSTANCE_NAME));
  return [...names.difference(new Set([self, ...live]))];
}

/** Removes those of the nodes that are still silent, and ends their watchers' leases. Returns how many it removed. */
export async function expireNodes(tx: Session, nodes: string[], expiryMs: number): Promise<number> {
  const { now } = tx.dialect;
  const listed = sql`INSTANCE_NAME IN ${textList(nodes)}`;
  await rememberDeadNodes(tx, nodes, expiryMs);
  const removed = await affected(
    tx,
    sql`DELETE FROM DETENT_NODES WHERE ${listed} AND LAST_CHECKIN_TIME <= ${now} - ${expiryMs}`,
  );
  await write(
    tx,
    sql`
    UPDATE DETENT_WATCHERS SET LEASE_END = ${now}, CHANGE_TIME = ${UNNOTICED}
    WHERE LEASE_END IS NULL AND ${listed} AND INSTANCE_NAME NOT IN (SELECT INSTANCE_NAME FROM DETENT_NODES)`,
  );
  return removed;
}
