// The reads behind `detent doctor`. Dashboards run them all the time, so none reads a table that grows with the jobs.

import { sql } from "kysely";
import type { Key } from "../../domain/key.ts";
import type { TriggerState } from "../../domain/trigger.ts";
import { countRunsByHandler, type RunCount } from "../backlog.ts";
import { allOf, type Condition } from "../conditions.ts";
import { rows, type Session, textList } from "../database.ts";
import { peek } from "../inbox.ts";
import type { TriggerRow } from "../tables.ts";

/** The namespaces to look at, or undefined for all of them. */
export type Namespaces = readonly string[] | undefined;

export const inNamespaces = (namespaces: Namespaces): Condition =>
  allOf([namespaces && sql`n.SCHED_NAME IN ${textList(namespaces)}`]);

/** A row of QRTZ_LOCKS. A node signs the row, with its name and the time, as it takes the lock. */
export interface Lock {
  namespace: string;
  name: string;
  node: string | null;
  connectionId: number | null;
  signedTime: number;
}

const selectLocks = (namespaces: Namespaces, signedBefore: number) => sql<Lock>`
  SELECT SCHED_NAME AS namespace, LOCK_NAME AS name, INSTANCE_NAME AS node, CONNECTION_ID AS connectionId,
    LOCKED_TIME AS signedTime
  FROM QRTZ_LOCKS n WHERE ${inNamespaces(namespaces)} AND LOCKED_TIME < ${signedBefore}`;

/** With the signatures that have been committed, whether or not the locks are held now. */
export function findLocks(session: Session, namespaces: Namespaces, signedBefore: number): Promise<Lock[]> {
  return rows(session, selectLocks(namespaces, signedBefore));
}

/** The locks that are held now, with the signatures that their holders have yet to commit. Only for MySQL. */
export async function findHeldLocks(session: Session, namespaces: Namespaces, signedBefore: number): Promise<Lock[]> {
  const query = selectLocks(namespaces, signedBefore);
  const keyOf = (lock: Lock) => `${lock.name} ${lock.namespace}`;
  const free = new Set((await rows(session, sql<Lock>`${query} ${session.dialect.skipLocked}`)).map(keyOf));
  const all = await peek(session, query);
  return all.filter((lock) => !free.has(keyOf(lock)));
}

export interface FirstTrigger {
  namespace: string;
  key: Key;
  state: TriggerState;
  nextFireTime: number | null;
  error: string | null;
}

/** For each namespace, the trigger in a state that is first by fire time: one step into the index. */
export async function findFirstTriggers(
  session: Session,
  namespaces: Namespaces,
  state: TriggerState,
): Promise<FirstTrigger[]> {
  const first = (column: string) => sql`(
    SELECT x.${sql.raw(column)} FROM QRTZ_TRIGGERS x ${session.dialect.use("IDX_TRIGGERS_DUE")}
    WHERE x.TRIGGER_STATE = ${state} AND x.SCHED_NAME = n.SCHED_NAME ORDER BY x.SCHED_NAME, x.NEXT_FIRE_TIME LIMIT 1)`;
  const query = sql<TriggerRow>`
    SELECT t.SCHED_NAME, t.TRIGGER_GROUP, t.TRIGGER_NAME, t.TRIGGER_STATE, t.NEXT_FIRE_TIME, t.ERROR
    FROM DETENT_NAMESPACES n LEFT JOIN QRTZ_TRIGGERS t ON t.JOB_ID = ${first("JOB_ID")} AND t.TRIGGER_ID = ${first("TRIGGER_ID")}
    WHERE ${inNamespaces(namespaces)}`;
  return (await rows(session, query))
    .filter((row) => row.TRIGGER_STATE !== null)
    .map((row) => ({
      namespace: row.SCHED_NAME,
      key: { group: row.TRIGGER_GROUP, name: row.TRIGGER_NAME },
      state: row.TRIGGER_STATE,
      nextFireTime: row.NEXT_FIRE_TIME,
      error: row.ERROR,
    }));
}

/** One handler's runs that are past their DUE_TIME. */
export type LateRuns = RunCount & { since: number };

/** Oldest first. A queued run is not late while its handler or its namespace is paused. */
export async function findLateRuns(
  session: Session,
  namespaces: Namespaces,
  state: "QUEUED" | "EXECUTING",
  dueBefore: number,
): Promise<LateRuns[]> {
  const late: LateRuns[] = [];
  for (const namespace of namespaces ?? [undefined]) {
    for await (const runs of countRunsByHandler(session, { state, namespace, dueBy: dueBefore - 1 }))
      if (runs.since !== null) late.push({ ...runs, since: runs.since });
  }
  const paused = sql`SCHED_NAME IN ${textList(new Set(late.map((runs) => runs.namespace)))} AND PAUSED_TIME IS NOT NULL`;
  const query = sql<{ SCHED_NAME: string; HANDLER: string | null }>`
    SELECT SCHED_NAME, HANDLER FROM DETENT_HANDLERS WHERE ${paused}
    UNION ALL SELECT SCHED_NAME, NULL FROM DETENT_NAMESPACES WHERE ${paused}`;
  const pauses = Map.groupBy(state === "QUEUED" ? await rows(session, query) : [], (pause) => pause.SCHED_NAME);
  return late
    .filter(({ namespace, handler }) => !pauses.get(namespace)?.some(({ HANDLER }) => (HANDLER ?? handler) === handler))
    .sort((a, b) => a.since - b.since);
}

/** The database's settings that decide whether a commit survives a crash. */
export type Durability =
  | { kind: "sqlite"; isInMemory: boolean }
  | { kind: "mysql"; flushLogAtCommit: number; hasBinlog: boolean; syncBinlog: number; isReadOnly: boolean };

export async function readDurability(session: Session): Promise<Durability> {
  if (session.dialect.name === "sqlite") {
    const [database] = await rows(session, sql<{ file: string }>`PRAGMA database_list`);
    return { kind: "sqlite", isInMemory: !database?.file };
  }
  const query = sql<Record<"flush" | "binlog" | "sync" | "readOnly", number | string>>`
    SELECT @@innodb_flush_log_at_trx_commit AS flush, @@log_bin AS binlog, @@sync_binlog AS sync, @@read_only AS readOnly`;
  const [settings] = await rows(session, query);
  const isOn = (value: unknown) => value !== 0 && value !== "OFF";
  return {
    kind: "mysql",
    flushLogAtCommit: Number(settings?.flush),
    hasBinlog: isOn(settings?.binlog),
    syncBinlog: Number(settings?.sync),
    isReadOnly: isOn(settings?.readOnly),
  };
}
