// DETENT_ACTIVITY: the namespaces in which work was stored a moment ago. Rows are only added, so writers never wait.

import { sql } from "kysely";
import { rows, type Session, write } from "./database.ts";

export async function saveActivity(tx: Session, namespace: string, id: number): Promise<void> {
  await write(
    tx,
    sql`INSERT INTO DETENT_ACTIVITY (ACTIVE_TIME, ID, SCHED_NAME) VALUES (${tx.dialect.now}, ${id}, ${namespace})`,
  );
}

/** The namespaces that were active after a time, and a page of all the others if one is asked for. */
export async function findNamespacesToPoll(
  session: Session,
  activeAfter: number,
  page?: { after: string; size: number },
): Promise<{ active: string[]; page: string[] }> {
  const others = page
    ? sql`UNION ALL SELECT * FROM (
        SELECT SCHED_NAME, 0 FROM DETENT_NAMESPACES WHERE SCHED_NAME > ${page.after} ORDER BY SCHED_NAME LIMIT ${page.size}) page`
    : sql``;
  const query = sql<{ namespace: string; isActive: number }>`
    SELECT SCHED_NAME AS namespace, 1 AS isActive FROM DETENT_ACTIVITY WHERE ACTIVE_TIME > ${activeAfter} ${others}`;
  const found = await rows(session, query);
  const named = (isActive: number) => found.filter((row) => row.isActive === isActive).map((row) => row.namespace);
  return { active: named(1), page: named(0) };
}

export async function deleteActivity(tx: Session, before: number): Promise<void> {
  await write(tx, tx.dialect.deleteSome("DETENT_ACTIVITY", "ACTIVE_TIME, ID", sql`ACTIVE_TIME < ${before}`, 20_000));
}
