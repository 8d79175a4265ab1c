// What the poll reads. Each answer is an index dive, however many jobs there are.

import { type RawBuilder, sql } from "kysely";
import { rows, type Session, textList } from "./database.ts";

export interface NamespaceOutlook {
  namespace: string;
  now: number;
  /** The earliest fire time of a WAITING trigger. */
  fireTime: number | null;
  hasQueuedRuns: number;
  /** When another node last took TRIGGER_ACCESS, or 0 if this node took it last. */
  lockedByPeerAt: number;
}

export interface OutlookScope {
  /** Absent for all of them. */
  namespaces?: Iterable<string>;
  /**
   * Namespaces in which to look only at fire times from an instant on. While an old snapshot holds up InnoDB's purge,
   * the index keeps an entry for every trigger that has fired since, and a dive from its start would cross them all.
   */
  bounded?: { namespaces: string[]; from: number };
}

/** `hasNews` is an expression that shares the statement. It gets a row of its own, since there may be no namespace. */
export async function readOutlook(
  session: Session,
  node: string,
  scope: OutlookScope,
  hasNews: RawBuilder<number> = sql`0`,
): Promise<{ namespaces: NamespaceOutlook[]; hasNews: boolean }> {
  const { now, use } = session.dialect;
  const { namespaces, bounded = { namespaces: [], from: 0 } } = scope;
  const waiting = sql`QRTZ_TRIGGERS t ${use("IDX_TRIGGERS_DUE")} WHERE t.TRIGGER_STATE = 'WAITING'`;
  // The correlated column is repeated in ORDER BY, because MySQL would otherwise sort. It takes a lower bound into the
  // dive only where the namespace is a constant.
  const anyTime = sql`(
    SELECT COALESCE(t.NEXT_FIRE_TIME, 0) FROM ${waiting} AND t.SCHED_NAME = l.SCHED_NAME
    ORDER BY t.SCHED_NAME, t.NEXT_FIRE_TIME LIMIT 1)`;
  const boundedTimes = bounded.namespaces.map(
    (namespace) => sql`WHEN ${namespace} THEN (
      SELECT t.NEXT_FIRE_TIME FROM ${waiting} AND t.SCHED_NAME = ${namespace} AND t.NEXT_FIRE_TIME >= ${bounded.from}
      ORDER BY t.NEXT_FIRE_TIME LIMIT 1)`,
  );
  const fireTime =
    boundedTimes.length === 0 ? anyTime : sql`CASE l.SCHED_NAME ${sql.join(boundedTimes, sql` `)} ELSE ${anyTime} END`;
  const query = sql<NamespaceOutlook>`
    SELECT l.SCHED_NAME AS namespace, ${now} AS now, ${fireTime} AS fireTime,
      EXISTS (SELECT 1 FROM DETENT_RUNS r ${use("IDX_RUNS_QUEUE")}
              WHERE r.STATE = 'QUEUED' AND r.SCHED_NAME = l.SCHED_NAME) AS hasQueuedRuns,
      CASE WHEN l.INSTANCE_NAME = ${node} THEN 0 ELSE l.LOCKED_TIME END AS lockedByPeerAt
    FROM QRTZ_LOCKS l
    WHERE l.LOCK_NAME = 'TRIGGER_ACCESS' ${namespaces ? sql`AND l.SCHED_NAME IN ${textList(namespaces)}` : sql``}
    UNION ALL SELECT NULL, 0, NULL, ${hasNews}, 0`;
  const found = await rows(session, query);
  return {
    namespaces: found.filter(({ namespace }) => namespace !== null),
    hasNews: found.some(({ namespace, hasQueuedRuns: news }) => namespace === null && news === 1),
  };
}

export interface QueueOutlook {
  namespace: string;
  handler: string;
  /** When its first queued run may start. */
  readyTime: number | null;
}

/** For each of these handlers that is not paused. */
export async function readQueueOutlook(
  session: Session,
  handlers: [namespace: string, handler: string][],
): Promise<QueueOutlook[]> {
  const { joinKeys, use } = session.dialect;
  // MariaDB would sort the whole queue if the constant TENANT were in ORDER BY too.
  const query = sql<QueueOutlook & { tenantTime: number | null }>`
    SELECT KEY_GROUP AS namespace, KEY_NAME AS handler,
      (SELECT r.DUE_TIME FROM DETENT_RUNS r ${use("IDX_RUNS_QUEUE")}
       WHERE r.STATE = 'QUEUED' AND r.SCHED_NAME = KEY_GROUP AND r.HANDLER = KEY_NAME AND r.TENANT = ''
       ORDER BY r.SCHED_NAME, r.HANDLER, r.DUE_TIME LIMIT 1) AS readyTime,
      (SELECT q.READY_TIME FROM DETENT_TENANT_QUEUES q ${use("IDX_TENANT_QUEUES_READY")}
       WHERE q.SCHED_NAME = KEY_GROUP AND q.HANDLER = KEY_NAME
       ORDER BY q.SCHED_NAME, q.HANDLER, q.READY_TIME LIMIT 1) AS tenantTime
    FROM ${joinKeys(handlers)} DETENT_NAMESPACES n ON n.SCHED_NAME = KEY_GROUP
    WHERE n.PAUSED_TIME IS NULL
      AND (SELECT PAUSED_TIME FROM DETENT_HANDLERS p WHERE p.SCHED_NAME = KEY_GROUP AND p.HANDLER = KEY_NAME) IS NULL`;
  return (await rows(session, query)).map(({ tenantTime, ...queue }) =>
    (tenantTime ?? Infinity) < (queue.readyTime ?? Infinity) ? { ...queue, readyTime: tenantTime } : queue,
  );
}
