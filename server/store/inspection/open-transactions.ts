// What an account with no global privilege can learn of other sessions' transactions.

import { sql } from "kysely";
import { rows, type Session, sessionOn } from "../database.ts";
import { findCommittedIds, peek } from "../inbox.ts";
import { inNamespaces, type Namespaces } from "./doctor-queries.ts";

const MOST_NAMESPACES = 100;
const MOST_COMMANDS = 10_000;

/** The oldest command that waits in a namespace's inbox. */
export interface OldestCommand {
  namespace: string;
  id: number;
  time: number | null;
  connectionId: number | null;
  isCommitted: boolean;
}

/** One step into the index for each namespace that has any. */
export async function findOldestCommands(db: Session, namespaces: Namespaces): Promise<OldestCommand[]> {
  const firstIn = async (where: ReturnType<typeof sql>, order: string) =>
    peek(
      db,
      sql<Omit<OldestCommand, "isCommitted">>`
        SELECT SCHED_NAME AS namespace, ID AS id, CREATED_TIME AS time, CONNECTION_ID AS connectionId
        FROM DETENT_INBOX ${db.dialect.use("IDX_INBOX_STATE")} WHERE STATE = 'PENDING' AND ${where}
        ORDER BY ${sql.raw(order)} LIMIT 1`,
    );
  const found: Omit<OldestCommand, "isCommitted">[] = [];
  for (const namespace of namespaces ?? []) found.push(...(await firstIn(sql`SCHED_NAME = ${namespace}`, "ID")));
  while (!namespaces && found.length < MOST_NAMESPACES) {
    const [next] = await firstIn(sql`SCHED_NAME > ${found.at(-1)?.namespace ?? ""}`, "SCHED_NAME, ID");
    if (!next) break;
    found.push(next);
  }
  const committed = await findCommittedIds(
    db,
    found.map(({ id }) => id),
  );
  return found.map((command) => ({ ...command, isCommitted: committed.has(command.id) }));
}

/** Counts the commands that wait in a namespace from the oldest on, committed or not. */
export async function countCommands(db: Session, { namespace, id }: OldestCommand) {
  const query = sql<{ N: number }>`
    SELECT COUNT(*) AS N FROM (
      SELECT 1 FROM DETENT_INBOX ${db.dialect.use("IDX_INBOX_STATE")}
      WHERE STATE = 'PENDING' AND SCHED_NAME = ${namespace} AND ID >= ${id} LIMIT ${sql.lit(MOST_COMMANDS + 1)}) waiting`;
  const count = (await peek(db, query))[0]?.N ?? 0;
  return { count: Math.min(count, MOST_COMMANDS), isCapped: count > MOST_COMMANDS };
}

/** The namespaces that have fired most since a time, which are those that a snapshot harms most. */
export async function findBusiestNamespaces(db: Session, namespaces: Namespaces, since: number, limit: number) {
  const query = sql<{ SCHED_NAME: string }>`
    SELECT SCHED_NAME FROM DETENT_STATS n ${db.dialect.use("IDX_STATS_TIME")}
    WHERE BUCKET_TIME >= ${since} AND FIRED > 0 AND ${inNamespaces(namespaces)}
    GROUP BY SCHED_NAME ORDER BY SUM(FIRED) DESC LIMIT ${limit}`;
  return (await rows(db, query)).map((row) => row.SCHED_NAME);
}

export async function countFiresSince(db: Session, namespace: string, since: number): Promise<number> {
  const query = sql<{ N: number | null }>`
    SELECT SUM(FIRED) AS N FROM DETENT_STATS WHERE SCHED_NAME = ${namespace} AND BUCKET_TIME >= ${since}`;
  return (await rows(db, query))[0]?.N ?? 0;
}

/**
 * How many milliseconds MySQL takes to find the first trigger between two fire times. In the past there should be none,
 * so the time is that of crossing index entries which were deleted and could not be purged. No counter or estimate that
 * such an account can read includes those. The clock is the server's, and the statements share one packet, so neither
 * the network nor this node's own load counts. `idleMs` is the time of a statement that reads nothing.
 */
export function timeDueScan(db: Session, namespace: string, from: number, to: number) {
  const clock = sql<{ US: number }>`SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) AS US`;
  const scan = sql`
    SELECT 1 FROM QRTZ_TRIGGERS ${db.dialect.use("IDX_TRIGGERS_DUE")}
    WHERE TRIGGER_STATE = 'WAITING' AND SCHED_NAME = ${namespace} AND NEXT_FIRE_TIME >= ${from} AND NEXT_FIRE_TIME < ${to}
    LIMIT 1`;
  return db.q.connection().execute(async (q) => {
    const session = await sessionOn(q, db.dialect);
    const read = async () => Number((await rows(session, clock))[0]?.US) / 1000;
    const [first, second, , third] = await Promise.all([read(), read(), rows(session, scan), read()]);
    return { idleMs: second - first, scanMs: third - second };
  });
}
