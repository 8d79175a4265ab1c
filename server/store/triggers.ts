// QRTZ_TRIGGERS, and DETENT_CALENDAR_USERS beside it. trigger-row.ts encodes and decodes the rows.

import { sql } from "kysely";
import { needsRow } from "../domain/job-state.ts";
import { type Key, sameKey } from "../domain/key.ts";
import type { Trigger, TriggerState } from "../domain/trigger.ts";
import { deleteRowsByKey, insertRows, type RowUpdate, updateRows } from "./bulk.ts";
import { distinctPairs } from "./columns.ts";
import { type Condition, keyIsAmong } from "./conditions.ts";
import { affected, idList, rows, type Session, type Value } from "./database.ts";
import type { RowChanges } from "./row-changes.ts";
import type { Tables, TriggerRow } from "./tables.ts";
import { decodeTrigger, encodeTrigger, stateColumns } from "./trigger-row.ts";

/** A trigger's primary key. */
export type TriggerRef = Pick<Trigger, "jobId" | "id">;

const KEY_COLUMNS = "JOB_ID, TRIGGER_ID";
const keyOf = ({ jobId, id }: TriggerRef): Value[] => [jobId, id];

export function amongTriggers(session: Session, triggers: readonly TriggerRef[]): Condition {
  return keyIsAmong(session, KEY_COLUMNS, triggers.map(keyOf));
}

/** Where a trigger stands in the due index among those of its instant. */
export interface FirePlace {
  priority: number;
  rank: number;
}

/** `placeOf` is asked about each trigger whose fire time or spec is new. */
export async function saveTriggers(
  tx: Session,
  triggers: RowChanges<Trigger>,
  placeOf: (trigger: Trigger) => FirePlace,
): Promise<void> {
  const ranked = <Row extends Partial<TriggerRow>>(row: Row, trigger: Trigger): Row => {
    const { priority, rank } =
      trigger.progress.next === null ? { priority: trigger.spec.priority, rank: 0 } : placeOf(trigger);
    return Object.assign(row, { FIRE_PRIORITY: priority, CROWD_RANK: rank });
  };
  const deleted: Trigger[] = [];
  const inserted: Trigger[] = [];
  const updates: RowUpdate<TriggerRow>[] = [];
  for (const change of triggers.all()) {
    const before = change.before?.isRowless ? undefined : change.before;
    const after = change.after && needsRow(change.after) ? change.after : undefined;
    // Two triggers may swap keys, which the unique index would refuse halfway through an UPDATE. A corrupt row is
    // written anew as well, since what was read of it does not tell which columns are wrong.
    const staysInPlace =
      before && after && (before.spec === after.spec || (!before.corrupt && sameKey(before.spec.key, after.spec.key)));
    if (staysInPlace) {
      const encode = before.spec === after.spec ? stateColumns : encodeTrigger;
      const keepsPlace = before.spec === after.spec && before.progress.next === after.progress.next;
      const row = keepsPlace ? encode(after) : ranked(encode(after), after);
      updates.push({ id: after.id, jobId: after.jobId, before: encode(before), after: row });
      continue;
    }
    if (before) deleted.push(before);
    if (after) inserted.push(after);
  }
  await deleteRowsByKey(tx, "QRTZ_TRIGGERS", KEY_COLUMNS, deleted.map(keyOf));
  await updateRows(tx, "QRTZ_TRIGGERS", "TRIGGER_ID", updates);
  await insertRows(
    tx,
    "QRTZ_TRIGGERS",
    inserted.map((trigger) => ranked(encodeTrigger(trigger), trigger)),
  );
  await saveCalendarUsers(tx, triggers);
}

/** DETENT_CALENDAR_USERS stands in for an index, which would cost every trigger that has no calendar. */
async function saveCalendarUsers(tx: Session, triggers: RowChanges<Trigger>): Promise<void> {
  const left: Value[][] = [];
  const joined: Tables["DETENT_CALENDAR_USERS"][] = [];
  for (const { before, after } of triggers.all()) {
    const [was, is] = [before?.spec.timing.calendar, after?.spec.timing.calendar];
    if (was === is) continue;
    if (before && was) left.push([before.namespace, was, before.jobId, before.id]);
    if (after && is)
      joined.push({ SCHED_NAME: after.namespace, CALENDAR_NAME: is, JOB_ID: after.jobId, TRIGGER_ID: after.id });
  }
  await deleteRowsByKey(tx, "DETENT_CALENDAR_USERS", "SCHED_NAME, CALENDAR_NAME, JOB_ID, TRIGGER_ID", left);
  await insertRows(tx, "DETENT_CALENDAR_USERS", joined, "ignore");
}

export interface DueRange {
  /** Spares the scan the entries of triggers that have fired, which an old snapshot keeps in the index. */
  from?: number;
  until: number;
  limit: number;
  /** Selects the triggers that this node has ACQUIRED, instead of those WAITING. */
  acquiredBy?: string;
}

/** Soonest first, then by priority and rank. A waiting trigger without a fire time is included, to be reported as corrupt. */
export async function lockDueTriggers(tx: Session, namespace: string, range: DueRange): Promise<Trigger[]> {
  const { from, until, limit, acquiredBy } = range;
  const state = acquiredBy
    ? sql`TRIGGER_STATE = 'ACQUIRED' AND ACQUIRED_BY = ${acquiredBy}`
    : sql`TRIGGER_STATE = 'WAITING'`;
  const due =
    from === undefined
      ? sql`(NEXT_FIRE_TIME IS NULL OR NEXT_FIRE_TIME <= ${until})`
      : sql`NEXT_FIRE_TIME >= ${from} AND NEXT_FIRE_TIME <= ${until}`;
  const query = sql<TriggerRow>`
    SELECT * FROM QRTZ_TRIGGERS ${tx.dialect.use("IDX_TRIGGERS_DUE")}
    WHERE ${state} AND SCHED_NAME = ${namespace} AND ${due}
    ORDER BY NEXT_FIRE_TIME, FIRE_PRIORITY DESC, CROWD_RANK LIMIT ${limit} ${tx.dialect.skipLocked}`;
  return (await rows(tx, query)).map(decodeTrigger);
}

/** Without locks: the WAITING triggers in a span of time whose handlers have the fewest others then. */
export function findLeastCrowdedTriggers(
  tx: Session,
  namespace: string,
  { from = 0, until, limit }: DueRange,
): Promise<(TriggerRef & { crowdRank: number })[]> {
  const query = sql<TriggerRef & { crowdRank: number }>`
    SELECT JOB_ID AS jobId, TRIGGER_ID AS id, CROWD_RANK AS crowdRank FROM QRTZ_TRIGGERS ${tx.dialect.use("IDX_TRIGGERS_DUE")}
    WHERE TRIGGER_STATE = 'WAITING' AND SCHED_NAME = ${namespace} AND NEXT_FIRE_TIME BETWEEN ${from} AND ${until}
    ORDER BY CROWD_RANK, NEXT_FIRE_TIME LIMIT ${limit}`;
  return rows(tx, query);
}

/** The earliest fire time of a WAITING trigger that is later than an instant. */
export async function findFireTimeAfter(tx: Session, namespace: string, after: number): Promise<number> {
  const query = sql<{ NEXT_FIRE_TIME: number }>`
    SELECT NEXT_FIRE_TIME FROM QRTZ_TRIGGERS ${tx.dialect.use("IDX_TRIGGERS_DUE")}
    WHERE TRIGGER_STATE = 'WAITING' AND SCHED_NAME = ${namespace} AND NEXT_FIRE_TIME > ${after}
    ORDER BY NEXT_FIRE_TIME LIMIT 1`;
  return (await rows(tx, query))[0]?.NEXT_FIRE_TIME ?? Infinity;
}

export async function lockTriggersOfJobs(tx: Session, jobIds: number[]): Promise<Trigger[]> {
  if (jobIds.length === 0) return [];
  const query = sql<TriggerRow>`
    SELECT * FROM QRTZ_TRIGGERS ${tx.dialect.use("PRIMARY")}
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

/** Without locks. */
export async function findTriggersByRef(session: Session, triggers: readonly TriggerRef[]): Promise<Trigger[]> {
  if (triggers.length === 0) return [];
  const query = sql<TriggerRow>`SELECT * FROM QRTZ_TRIGGERS WHERE ${amongTriggers(session, triggers)}`;
  return (await rows(session, query)).map(decodeTrigger);
}

/** Returns those of the triggers that are still in `state` to WAITING. That is always safe: firing decides afresh. */
export async function returnToWaiting(
  tx: Session,
  triggers: TriggerRef[],
  state: "ACQUIRED" | "BLOCKED",
): Promise<number> {
  if (triggers.length === 0) return 0;
  const update = sql`
    UPDATE QRTZ_TRIGGERS ${tx.dialect.use("PRIMARY")} SET TRIGGER_STATE = 'WAITING', ACQUIRED_BY = NULL
    WHERE ${amongTriggers(tx, triggers)} AND TRIGGER_STATE = ${state}`;
  return affected(tx, update);
}

/** The triggers of these jobs that wait for a run. It takes no locks, so as not to wait for a sibling that is being fired. */
export function findTriggersAwaitingRuns(tx: Session, jobIds: Iterable<number>) {
  const query = sql<TriggerRef & { state: "BLOCKED" | "COMPLETE" }>`
    SELECT JOB_ID AS jobId, TRIGGER_ID AS id, TRIGGER_STATE AS state FROM QRTZ_TRIGGERS ${tx.dialect.use("PRIMARY")}
    WHERE JOB_ID IN ${idList(jobIds)} AND TRIGGER_STATE IN ('BLOCKED', 'COMPLETE')`;
  return rows(tx, query);
}

/** Locks those of the triggers that are in `state`, and that no other transaction has locked. */
export async function tryLockTriggers(tx: Session, triggers: TriggerRef[], state: TriggerState): Promise<Trigger[]> {
  if (triggers.length === 0) return [];
  const query = sql<TriggerRow>`
    SELECT * FROM QRTZ_TRIGGERS ${tx.dialect.use("PRIMARY")}
    WHERE ${amongTriggers(tx, triggers)} AND TRIGGER_STATE = ${state} ${tx.dialect.skipLocked}`;
  return (await rows(tx, query)).map(decodeTrigger);
}

export function findAcquiredBy(session: Session, node: string): Promise<TriggerRef[]> {
  return findTriggerRefs(session, sql`TRIGGER_STATE = 'ACQUIRED' AND ACQUIRED_BY = ${node}`, 100_000);
}

export async function countAcquiredDue(tx: Session, namespace: string, range: Required<DueRange>): Promise<number> {
  const query = sql<{ N: number }>`
    SELECT COUNT(*) AS N FROM QRTZ_TRIGGERS ${tx.dialect.use("IDX_TRIGGERS_DUE")}
    WHERE TRIGGER_STATE = 'ACQUIRED' AND SCHED_NAME = ${namespace} 
      AND NEXT_FIRE_TIME BETWEEN ${range.from} AND ${range.until} AND ACQUIRED_BY = ${range.acquiredBy}`;
  return (await rows(tx, query))[0]?.N ?? 0;
}

/** Takes no locks. `where` must name a state, and may refer to the table as `t`. */
export function findTriggerRefs(session: Session, where: Condition, limit: number): Promise<TriggerRef[]> {
  const query = sql<TriggerRef>`
    SELECT JOB_ID AS jobId, TRIGGER_ID AS id FROM QRTZ_TRIGGERS t ${session.dialect.use("IDX_TRIGGERS_DUE")} WHERE ${where} LIMIT ${limit}`;
  return rows(session, query);
}

export function findTriggersOfJobs(session: Session, jobIds: number[], withData: boolean): Promise<Trigger[]> {
  return findTriggers(session, sql`JOB_ID IN ${idList(jobIds)}`, withData);
}

/** Without locks, in the order in which they were made. */
export async function findTriggers(session: Session, where: Condition, withData: boolean): Promise<Trigger[]> {
  const query = sql<TriggerRow>`SELECT * FROM QRTZ_TRIGGERS WHERE ${where}`;
  const found = (await rows(session, query)).sort((a, b) => a.TRIGGER_ID - b.TRIGGER_ID);
  return found.map((row) => decodeTrigger(withData ? row : { ...row, JOB_DATA: null }));
}
