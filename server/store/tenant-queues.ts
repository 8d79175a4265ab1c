// DETENT_TENANT_QUEUES: a row for each tenant with queued runs of a handler. The runs themselves stay in DETENT_RUNS.
//
// Whoever queues a tenant's run also locks its row, and moves READY_TIME no later than that run's time. Only a claim or
// the tidying moves it on or deletes the row, with the row locked and from a fresh read of the runs. So a row may be
// ready too early, which costs one look, but no queued run is left without one.

import { sql } from "kysely";
import { insertRows } from "./bulk.ts";
import type { Condition } from "./conditions.ts";
import { rows, rowsOfAll, type Session, textList, write } from "./database.ts";

export interface QueueRef {
  handler: string;
  /** "" stands for the runs with no tenant, which have a row only while they take turns with tenants. */
  tenant: string;
}

export interface TenantQueue extends QueueRef {
  /** When a claim should next look at it. Among those that are ready, this is also the order of their turns. */
  readyTime: number;
  /** 0 while it is owed a turn. Otherwise it orders the queues that had their turns at one instant. */
  turn: number;
  /** When its rate limit next allows a start. */
  nextStartTime: number;
}

/** A range for each whole key would take MySQL's optimizer several times the memory, and past its limit it scans. */
function amongQueues(namespace: string, queues: QueueRef[]): Condition[] {
  return [...Map.groupBy(queues, (queue) => queue.handler)].map(([handler, own]) => {
    const tenants = textList(own.map((queue) => queue.tenant));
    return sql`SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND TENANT IN ${tenants}`;
  });
}

const COLUMNS = sql`HANDLER AS handler, TENANT AS tenant, READY_TIME AS readyTime, TURN AS turn, NEXT_START_TIME AS nextStartTime`;

const readyBy = (now: number) => sql`READY_TIME = CASE WHEN READY_TIME > ${now} THEN ${now} ELSE READY_TIME END`;

/** Sees that each queue has a row, and is ready by its time. One that has a row keeps its turn, and if ready its place. */
export function readyQueuesBy(
  tx: Session,
  namespace: string,
  queues: (QueueRef & { time: number; turn?: number })[],
): Promise<void> {
  const wanted = queues.map(({ handler, tenant, time, turn = 0 }) => ({
    SCHED_NAME: namespace,
    HANDLER: handler,
    TENANT: tenant,
    READY_TIME: time,
    TURN: turn,
  }));
  return insertRows(tx, "DETENT_TENANT_QUEUES", wanted, { keepLeast: "READY_TIME" });
}

/** READY_TIME is not tested in WHERE, since MySQL would then pass over a row that a claim is just parking. */
export async function wakeQueues(tx: Session, namespace: string, queues: QueueRef[], now: number): Promise<void> {
  for (const among of amongQueues(namespace, queues))
    await write(tx, sql`UPDATE DETENT_TENANT_QUEUES ${tx.dialect.use("PRIMARY")} SET ${readyBy(now)} WHERE ${among}`);
}

/** For new limits, under which any of the handler's queues may be ready. */
export async function wakeQueuesOfHandler(
  tx: Session,
  namespace: string,
  handler: string,
  now: number,
  forgetsPace: boolean,
): Promise<void> {
  await write(
    tx,
    sql`UPDATE DETENT_TENANT_QUEUES
      SET ${readyBy(now)} ${forgetsPace ? sql`, NEXT_START_TIME = 0` : sql``}
      WHERE SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND (READY_TIME > ${now} OR NEXT_START_TIME > ${now})`,
  );
}

/** The longest ready first. Those that another transaction holds are passed over. */
export function lockReadyQueues(
  tx: Session,
  namespace: string,
  handler: string,
  now: number,
  limit: number,
): Promise<TenantQueue[]> {
  const query = sql<TenantQueue>`
    SELECT ${COLUMNS} FROM DETENT_TENANT_QUEUES ${tx.dialect.use("IDX_TENANT_QUEUES_READY")}
    WHERE SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND READY_TIME <= ${now}
    ORDER BY READY_TIME, TURN LIMIT ${limit} ${tx.dialect.skipLocked}`;
  return rows(tx, query);
}

export async function tryLockQueues(tx: Session, namespace: string, queues: QueueRef[]): Promise<TenantQueue[]> {
  const locks = amongQueues(namespace, queues).map((among) => {
    const query = sql<TenantQueue>`
      SELECT ${COLUMNS} FROM DETENT_TENANT_QUEUES ${tx.dialect.use("PRIMARY")} WHERE ${among} ${tx.dialect.skipLocked}`;
    return rows(tx, query);
  });
  return (await Promise.all(locks)).flat();
}

/** For rows that the transaction has locked. */
export function saveQueues(tx: Session, namespace: string, queues: TenantQueue[]): Promise<void> {
  const changed = queues.map(({ handler, tenant, readyTime, turn, nextStartTime }) => ({
    SCHED_NAME: namespace,
    HANDLER: handler,
    TENANT: tenant,
    READY_TIME: readyTime,
    TURN: turn,
    NEXT_START_TIME: nextStartTime,
  }));
  return insertRows(tx, "DETENT_TENANT_QUEUES", changed, "replace");
}

export async function deleteQueues(tx: Session, namespace: string, queues: QueueRef[]): Promise<void> {
  for (const among of amongQueues(namespace, queues))
    await write(tx, tx.dialect.deleteByKey("DETENT_TENANT_QUEUES", among));
}

export async function findFirstReadyTime(session: Session, namespace: string, handler: string): Promise<number> {
  const query = sql<{ READY_TIME: number }>`
    SELECT READY_TIME FROM DETENT_TENANT_QUEUES ${session.dialect.use("IDX_TENANT_QUEUES_READY")}
    WHERE SCHED_NAME = ${namespace} AND HANDLER = ${handler} ORDER BY READY_TIME LIMIT 1`;
  return (await rows(session, query))[0]?.READY_TIME ?? Infinity;
}

const queuedRuns = ({ dialect }: Session, namespace: string, handler: string) => sql`
  DETENT_RUNS r ${dialect.use("IDX_RUNS_QUEUE")}
  WHERE r.STATE = 'QUEUED' AND r.SCHED_NAME = ${namespace} AND r.HANDLER = ${handler}`;

/** Whether runs with no tenant are ready, and have no row by which to get a turn. */
export async function lacksQueueForNoTenant(
  session: Session,
  namespace: string,
  handler: string,
  now: number,
): Promise<boolean> {
  const query = sql`
    SELECT 1 FROM DETENT_NAMESPACES WHERE SCHED_NAME = ${namespace}
      AND (SELECT 1 FROM ${queuedRuns(session, namespace, handler)} AND r.TENANT = '' AND r.DUE_TIME <= ${now} LIMIT 1) = 1
      AND (SELECT 1 FROM DETENT_TENANT_QUEUES q
           WHERE q.SCHED_NAME = ${namespace} AND q.HANDLER = ${handler} AND q.TENANT = '') IS NULL`;
  return (await rows(session, query)).length > 0;
}

export interface QueuedRun {
  seq: number;
  dueTime: number;
}

/** Up to this depth, an index dive for each run costs less than planning a query for each tenant. */
const MOST_DIVES = 4;

/** Without locks, and from the index alone: the first `depth` queued runs of each tenant, whether due or not. */
export async function peekAtQueues(
  session: Session,
  namespace: string,
  handler: string,
  tenants: string[],
  depth: number,
): Promise<Map<string, QueuedRun[]>> {
  const queued = queuedRuns(session, namespace, handler);
  if (depth > MOST_DIVES) {
    const queries = tenants.map(
      (tenant) => sql`
        SELECT r.TENANT AS tenant, r.RUN_SEQ AS seq, r.DUE_TIME AS dueTime, r.PRIORITY AS priority
        FROM ${queued} AND r.TENANT = ${tenant} ORDER BY r.DUE_TIME, r.PRIORITY DESC LIMIT ${sql.lit(depth)}`,
    );
    const found = await rowsOfAll<QueuedRun & { tenant: string; priority: number }>(session, queries);
    found.sort((a, b) => a.dueTime - b.dueTime || b.priority - a.priority || a.seq - b.seq);
    return Map.groupBy(found, (run) => run.tenant);
  }
  const { joinKeys, expressions } = session.dialect;
  const entry = sql.raw(expressions.concat("r.RUN_SEQ", "' '", "r.DUE_TIME"));
  const places = Array.from({ length: depth }, (_, place) => place);
  // The correlated column is repeated in ORDER BY, because MySQL would otherwise sort.
  const dives = places.map(
    (place) => sql`(
      SELECT ${entry} FROM ${queued} AND r.TENANT = KEY_NAME
      ORDER BY r.TENANT, r.DUE_TIME, r.PRIORITY DESC LIMIT 1 OFFSET ${sql.lit(place)}) AS ${sql.raw(`RUN_${place}`)}`,
  );
  const query = sql<{ tenant: string } & Record<`RUN_${number}`, string | null>>`
    SELECT KEY_NAME AS tenant, ${sql.join(dives)}
    FROM ${joinKeys(tenants.map((tenant) => ["", tenant]))} DETENT_NAMESPACES n ON n.SCHED_NAME = ${namespace}`;
  const runsOf = (row: Record<`RUN_${number}`, string | null>) =>
    places.flatMap((place) => {
      const [seq, dueTime] = row[`RUN_${place}`]?.split(" ") ?? [];
      return seq === undefined ? [] : { seq: Number(seq), dueTime: Number(dueTime) };
    });
  return new Map((await rows(session, query)).map((row) => [row.tenant, runsOf(row)]));
}

/** A tenant with no attempt executing is left out. */
export async function countExecutingByTenant(
  session: Session,
  namespace: string,
  handler: string,
  tenants: string[],
): Promise<Map<string, number>> {
  const query = sql<{ TENANT: string; N: number }>`
    SELECT TENANT, COUNT(*) AS N FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_QUEUE")}
    WHERE STATE = 'EXECUTING' AND SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND TENANT IN ${textList(tenants)}
    GROUP BY TENANT`;
  return new Map((await rows(session, query)).map((row) => [row.TENANT, row.N]));
}
