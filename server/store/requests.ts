// DETENT_REQUESTS: the answers given to requests with an id, so that a repeat gets the same one.

import { sql } from "kysely";
import { insertRows } from "./bulk.ts";
import { rows, type Session, textList } from "./database.ts";

/** The answer that was given to a request with an id. */
export interface AnsweredRequest {
  id: string;
  hash: string;
  answer: string;
}

/** An answer may take megabytes. One that is longer than `longestAnswer` is read as "". */
export async function findRequests(
  tx: Session,
  namespace: string,
  ids: string[],
  longestAnswer?: number,
): Promise<Map<string, AnsweredRequest>> {
  if (ids.length === 0) return new Map();
  const answer = longestAnswer ? sql`CASE WHEN LENGTH(ANSWER) > ${longestAnswer} THEN '' ELSE ANSWER END` : sql`ANSWER`;
  const query = sql<AnsweredRequest>`
    SELECT REQUEST_ID AS id, REQUEST_HASH AS hash, ${answer} AS answer FROM DETENT_REQUESTS
    WHERE SCHED_NAME = ${namespace} AND REQUEST_ID IN ${textList(ids)}`;
  return new Map((await rows(tx, query)).map((request) => [request.id, request]));
}

export function saveRequests(tx: Session, namespace: string, requests: AnsweredRequest[], now: number): Promise<void> {
  const saved = requests.map(({ id, hash, answer }) => ({
    SCHED_NAME: namespace,
    REQUEST_ID: id,
    REQUEST_HASH: hash,
    ANSWER: answer,
    REQUEST_TIME: now,
  }));
  return insertRows(tx, "DETENT_REQUESTS", saved);
}
