import { sql } from "kysely";
import { NODE_EXPIRY_MS } from "../../domain/node.ts";
import { rows, type Session } from "../database.ts";
import { findDeadNodes } from "../dead-nodes.ts";
import type { Tables } from "../tables.ts";

export interface ListedNode {
  name: string;
  version: string;
  startTime: number;
  checkInTime: number;
  live: boolean;
  clockOffsetMs: number;
}

export async function listNodes(session: Session): Promise<ListedNode[]> {
  const query = sql<Tables["DETENT_NODES"] & { SILENCE: number }>`
    SELECT n.*, ${session.dialect.now} - LAST_CHECKIN_TIME AS SILENCE FROM DETENT_NODES n ORDER BY INSTANCE_NAME`;
  return (await rows(session, query)).map((row) => nodeOf(row, row.SILENCE <= NODE_EXPIRY_MS));
}

export async function listDeadNodes(session: Session): Promise<ListedNode[]> {
  return (await findDeadNodes(session)).map((row) => nodeOf(row, false));
}

function nodeOf(row: Tables["DETENT_DEAD_NODES"], live: boolean): ListedNode {
  return {
    name: row.INSTANCE_NAME,
    version: row.VERSION,
    startTime: row.START_TIME,
    checkInTime: row.LAST_CHECKIN_TIME,
    live,
    clockOffsetMs: row.CLOCK_OFFSET,
  };
}
