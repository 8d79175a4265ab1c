// QRTZ_LOCKS: a namespace's two locks, one for editing its jobs and one for acquiring its triggers.

import { sql } from "kysely";
import { affected, rows, type Session, write } from "./database.ts";

/**
 * Takes the lock under which all of a namespace's jobs are edited. Editors share their commits, so taking turns costs
 * little, and it rules out deadlocks on the unique keys. Firing never waits for it.
 */
export async function lockJobAccess(tx: Session, namespace: string, node: string): Promise<boolean> {
  const update = sql`
    UPDATE QRTZ_LOCKS SET INSTANCE_NAME = ${node}, CONNECTION_ID = ${tx.dialect.connectionId}, LOCKED_TIME = ${tx.dialect.now}
    WHERE SCHED_NAME = ${namespace} AND LOCK_NAME = 'JOB_ACCESS'`;
  return (await affected(tx, update)) > 0;
}

/**
 * Takes a share in JOB_ACCESS, which keeps out every editor but those who only create jobs. The unique keys settle
 * their conflicts with each other.
 */
export async function shareJobAccess(tx: Session, namespace: string): Promise<boolean> {
  const query = sql`
    SELECT LOCK_NAME FROM QRTZ_LOCKS WHERE SCHED_NAME = ${namespace} AND LOCK_NAME = 'JOB_ACCESS' ${tx.dialect.forShare}`;
  return (await rows(tx, query)).length > 0;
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
