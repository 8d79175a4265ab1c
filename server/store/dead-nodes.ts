// DETENT_DEAD_NODES: the nodes that their peers took for dead, kept so that a person can see what happened.

import { sql } from "kysely";
import { rows, type Session, textList, write } from "./database.ts";
import type { Tables } from "./tables.ts";

const KEPT_MS = 86_400_000;
const MOST_LISTED = 100;
const COLUMNS = sql`INSTANCE_NAME, VERSION, START_TIME, LAST_CHECKIN_TIME, CLOCK_OFFSET`;

/** Copies those of the nodes that are still silent, before their rows in DETENT_NODES are removed. */
export async function rememberDeadNodes(tx: Session, nodes: string[], expiryMs: number): Promise<void> {
  const { now } = tx.dialect;
  await write(
    tx,
    sql`REPLACE INTO DETENT_DEAD_NODES (${COLUMNS}) SELECT ${COLUMNS} FROM DETENT_NODES
      WHERE INSTANCE_NAME IN ${textList(nodes)} AND LAST_CHECKIN_TIME <= ${now} - ${expiryMs}`,
  );
  await write(tx, sql`DELETE FROM DETENT_DEAD_NODES WHERE LAST_CHECKIN_TIME < ${now} - ${KEPT_MS}`);
}

/** A node that was only frozen checks in again under its name, and is then left out. */
export function findDeadNodes(session: Session): Promise<Tables["DETENT_DEAD_NODES"][]> {
  const query = sql<Tables["DETENT_DEAD_NODES"]>`
    SELECT ${COLUMNS} FROM DETENT_DEAD_NODES
    WHERE LAST_CHECKIN_TIME >= ${session.dialect.now} - ${KEPT_MS}
      AND INSTANCE_NAME NOT IN (SELECT INSTANCE_NAME FROM DETENT_NODES)
    ORDER BY LAST_CHECKIN_TIME DESC LIMIT ${sql.lit(MOST_LISTED)}`;
  return rows(session, query);
}
