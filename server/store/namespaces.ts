// DETENT_NAMESPACES, and DETENT_PAUSES, which holds the pauses of namespaces and handlers that have ended.

import { sql } from "kysely";
import type { Stamp } from "../domain/job.ts";
import type { PastPause } from "../domain/settings.ts";
import { insertRows } from "./bulk.ts";
import { pauseColumns } from "./columns.ts";
import { rows, type Session, write } from "./database.ts";
import { UNNOTICED } from "./watchers.ts";

/** It is safe to repeat. The namespace's own row comes last, so that whoever sees it finds the others. */
export async function createNamespace(session: Session, SCHED_NAME: string): Promise<void> {
  const locks = (["JOB_ACCESS", "TRIGGER_ACCESS"] as const).map((LOCK_NAME) => ({ SCHED_NAME, LOCK_NAME }));
  await insertRows(session, "QRTZ_LOCKS", locks, "ignore");
  await insertRows(session, "DETENT_JOURNAL_HEADS", [{ SCHED_NAME }], "ignore");
  await insertRows(session, "DETENT_NAMESPACES", [{ SCHED_NAME }], "ignore");
}

export async function listNamespaceNames(session: Session): Promise<string[]> {
  const found = await session.q.selectFrom("DETENT_NAMESPACES").select("SCHED_NAME").execute();
  return found.map((row) => row.SCHED_NAME);
}

/** What every transaction needs to know first. */
export interface NamespaceStatus {
  now: number;
  settingsVersion: number;
  /** Until then, events are written to the journal. */
  observedUntil: number | null;
  /** Null once its peers have taken this node for dead. */
  node: string | null;
  /** Set while one of this node's watchers has been closed by another node, and this one has not yet heeded that. */
  unnoticedWatcher: number | null;
  /** What became of a slot through this instant may no longer be on record. */
  forgottenThrough: number | null;
  /** Null while no incident is open. */
  hasIncidents: 1 | null;
  /** Null while no tenant has a queued run, which spares a claim from looking for one. */
  hasTenantQueues: 1 | null;
}

/**
 * Each table that the statement opens has a cost, so the fields about the node are read only by a transaction that
 * `starts` attempts, and the memory only by one that `edits`. With `starts`, settings cannot change until it ends.
 */
export async function readNamespaceStatus(
  tx: Session,
  namespace: string,
  node: string,
  { starts, edits }: { starts: boolean; edits: boolean },
): Promise<NamespaceStatus | undefined> {
  const ofNode = sql`
    (SELECT INSTANCE_NAME FROM DETENT_NODES WHERE INSTANCE_NAME = ${node}) AS node,
    (SELECT WATCHER_ID FROM DETENT_WATCHERS WHERE INSTANCE_NAME = ${node} AND CHANGE_TIME = ${UNNOTICED} LIMIT 1) AS unnoticedWatcher,
    (SELECT 1 FROM DETENT_TENANT_QUEUES WHERE SCHED_NAME = ${namespace} LIMIT 1) AS hasTenantQueues`;
  const memory = sql`(SELECT FORGOTTEN_THROUGH FROM DETENT_MEMORY WHERE SCHED_NAME = ${namespace})`;
  const query = sql<NamespaceStatus>`
    SELECT ${tx.dialect.now} AS now, SETTINGS_VERSION AS settingsVersion,
      (SELECT OBSERVED_UNTIL FROM DETENT_JOURNAL_HEADS WHERE SCHED_NAME = ${namespace}) AS observedUntil,
      (SELECT 1 FROM DETENT_INCIDENTS ${tx.dialect.use("IDX_INCIDENTS_NAMESPACE")}
       WHERE SCHED_NAME = ${namespace} AND CLOSED_TIME = 0 LIMIT 1) AS hasIncidents,
      ${starts ? ofNode : sql`NULL AS node, NULL AS unnoticedWatcher, NULL AS hasTenantQueues`}, ${edits ? memory : sql`NULL`} AS forgottenThrough
    FROM DETENT_NAMESPACES WHERE SCHED_NAME = ${namespace} ${starts ? tx.dialect.forShare : sql``}`;
  return (await rows(tx, query))[0];
}

/** Call it before changing any setting. It waits for the transactions that are starting runs under the old ones. */
export async function saveSettingsVersion(tx: Session, namespace: string, version: number): Promise<void> {
  await write(tx, sql`UPDATE DETENT_NAMESPACES SET SETTINGS_VERSION = ${version} WHERE SCHED_NAME = ${namespace}`);
}

export async function saveNamespacePause(tx: Session, namespace: string, paused: Stamp | undefined): Promise<void> {
  await tx.q.updateTable("DETENT_NAMESPACES").set(pauseColumns(paused)).where("SCHED_NAME", "=", namespace).execute();
}

export function savePastPause(tx: Session, namespace: string, id: number, pause: PastPause): Promise<void> {
  const row = { SCHED_NAME: namespace, RESUMED_TIME: pause.resumedTime, PAUSE_ID: id, HANDLER: pause.handler };
  return insertRows(tx, "DETENT_PAUSES", [{ ...row, ...pauseColumns(pause) }]);
}
