import { sql } from "kysely";
import { deleteRows, insertRows, updateRows } from "./bulk.ts";
import { distinctPairs } from "./columns.ts";
import { affected, idList, rows, type Session, write } from "./database.ts";
import { type Key, sameKey, type Trigger } from "./model.ts";
import type { RowChanges } from "./row-changes.ts";
import type { TriggerRow } from "./tables.ts";
import { decodeTrigger, encodeTrigger, stateColumns } from "./trigger-row.ts";

export { decodeTrigger };

export async function saveTriggers(tx: Session, triggers: RowChanges<Trigger>): Promise<void> {
  const updated = triggers.updated();
  // Two triggers may swap keys, which the unique index would refuse halfway through an UPDATE.
  const renamed = updated
    .filter(({ before, after }) => !sameKey(before.spec.key, after.spec.key))
    .map(({ after }) => after);
  await deleteRows(tx, "QRTZ_TRIGGERS", "TRIGGER_ID", [...triggers.deletedIds(), ...renamed.map(({ id }) => id)]);
  const updates = updated.map(({ before, after }) => {
    const encode = before.spec === after.spec ? stateColumns : encodeTrigger;
    return { id: after.id, before: encode(before), after: encode(after) };
  });
  await updateRows(tx, "QRTZ_TRIGGERS", "TRIGGER_ID", updates);
  await insertRows(tx, "QRTZ_TRIGGERS", [...triggers.inserted(), ...renamed].map(encodeTrigger));
}

/**
 * Takes the namespace's TRIGGER_ACCESS lock, unless another node has it. It never waits, because a frozen node's
 * queued connections would each hold the lock in turn. The holder signs the row, so that an operator can see who it is.
 */
export async function tryLockTriggerAccess(
  tx: Session,
  namespace: string,
  node: string,
  now: number,
): Promise<boolean> {
  const row = sql`SCHED_NAME = ${namespace} AND LOCK_NAME = 'TRIGGER_ACCESS'`;
  if ((await rows(tx, sql`SELECT LOCK_NAME FROM QRTZ_LOCKS WHERE ${row} ${tx.dialect.skipLocked}`)).length === 0)
    return false;
  await write(
    tx,
    sql`
    UPDATE QRTZ_LOCKS SET INSTANCE_NAME = ${node}, CONNECTION_ID = ${tx.dialect.connectionId}, LOCKED_TIME = ${now}
    WHERE ${row}`,
  );
  return true;
}

export interface DueRange {
  /** Exclusive. */
  after?: number;
  until: number;
  limit: number;
  /** Selects the triggers that this node has ACQUIRED, instead of those WAITING. */
  acquiredBy?: string;
}

/** Soonest first, then by priority. A waiting trigger without a fire time is included, to be reported as corrupt. */
export async function lockDueTriggers(tx: Session, namespace: string, range: DueRange): Promise<Trigger[]> {
  const { after, until, limit, acquiredBy } = range;
  const state = acquiredBy
    ? sql`TRIGGER_STATE = 'ACQUIRED' AND ACQUIRED_BY = ${acquiredBy}`
    : sql`TRIGGER_STATE = 'WAITING'`;
  const due =
    after === undefined
      ? sql`(NEXT_FIRE_TIME IS NULL OR NEXT_FIRE_TIME <= ${until})`
      : sql`NEXT_FIRE_TIME > ${after} AND NEXT_FIRE_TIME <= ${until}`;
  const query = sql<TriggerRow>`
    SELECT * FROM QRTZ_TRIGGERS ${tx.dialect.use("IDX_TRIGGERS_DUE")}
    WHERE ${state} AND SCHED_NAME = ${namespace} AND ${due}
    ORDER BY NEXT_FIRE_TIME, PRIORITY DESC LIMIT ${limit} ${tx.dialect.skipLocked}`;
  return (await rows(tx, query)).map(decodeTrigger);
}

export async function lockTriggersOfJobs(tx: Session, jobIds: number[]): Promise<Trigger[]> {
  if (jobIds.length === 0) return [];
  const query = sql<TriggerRow>`
    SELECT * FROM QRTZ_TRIGGERS ${tx.dialect.use("IDX_TRIGGERS_JOB")}
    WHERE JOB_ID IN ${idList(jobIds)} ORDER BY JOB_ID, TRIGGER_ID ${tx.dialect.forUpdate}`;
  return (await rows(tx, query)).map(decodeTrigger);
}

export interface TriggerOwner {
  triggerKey: Key;
  jobKey: Key;
  jobId: number;
}

export async function findTriggerOwners(tx: Session, namespace: string, keys: Key[]): Promise<TriggerOwner[]> {
  if (keys.length === 0) return [];
  const query = sql<TriggerRow>`
    SELECT TRIGGER_GROUP, TRIGGER_NAME, JOB_GROUP, JOB_NAME, JOB_ID
    FROM ${tx.dialect.joinKeys(distinctPairs(keys))} QRTZ_TRIGGERS ${tx.dialect.use("UQ_TRIGGERS_KEY")}
    ON SCHED_NAME = ${namespace} AND TRIGGER_GROUP = KEY_GROUP AND TRIGGER_NAME = KEY_NAME`;
  return (await rows(tx, query)).map((row) => ({
    triggerKey: { group: row.TRIGGER_GROUP, name: row.TRIGGER_NAME },
    jobKey: { group: row.JOB_GROUP, name: row.JOB_NAME },
    jobId: row.JOB_ID,
  }));
}

/** Returns those of the triggers that are still in `state` to WAITING. That is always safe: firing decides afresh. */
export async function returnToWaiting(tx: Session, ids: number[], state: "ACQUIRED" | "BLOCKED"): Promise<number> {
  if (ids.length === 0) return 0;
  const update = sql`
    UPDATE QRTZ_TRIGGERS ${tx.dialect.use("PRIMARY")} SET TRIGGER_STATE = 'WAITING', ACQUIRED_BY = NULL
    WHERE TRIGGER_ID IN ${idList(ids)} AND TRIGGER_STATE = ${state}`;
  return affected(tx, update);
}

export async function unblockTriggersOfJobs(tx: Session, jobIds: Iterable<number>): Promise<number> {
  // Read without locks first, so as not to wait for a sibling trigger that is being fired.
  const blocked = sql<{ TRIGGER_ID: number }>`
    SELECT TRIGGER_ID FROM QRTZ_TRIGGERS ${tx.dialect.use("IDX_TRIGGERS_JOB")}
    WHERE JOB_ID IN ${idList(jobIds)} AND TRIGGER_STATE = 'BLOCKED'`;
  return returnToWaiting(
    tx,
    (await rows(tx, blocked)).map((row) => row.TRIGGER_ID),
    "BLOCKED",
  );
}
