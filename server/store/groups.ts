// DETENT_GROUPS: the pause and the caller's version of each group that has either.

import { sql } from "kysely";
import type { Group } from "../domain/settings.ts";
import { insertRows } from "./bulk.ts";
import { decodePause, decodeVersion, pauseColumns } from "./columns.ts";
import { affected, rows, type Session, textList } from "./database.ts";
import type { Tables } from "./tables.ts";

/** Only groups that have been paused or given a version have a row. */
export async function findGroups(tx: Session, namespace: string, names: Set<string>): Promise<Map<string, Group>> {
  if (names.size === 0) return new Map();
  const query = sql<Tables["DETENT_GROUPS"]>`
    SELECT GROUP_NAME, PAUSED_BY, PAUSED_TIME, CALLER_VERSION FROM DETENT_GROUPS
    WHERE SCHED_NAME = ${namespace} AND GROUP_NAME IN ${textList(names)}`;
  const found = await rows(tx, query);
  return new Map(
    found.map((row) => [row.GROUP_NAME, { paused: decodePause(row), version: decodeVersion(row.CALLER_VERSION) }]),
  );
}

export function saveGroups(tx: Session, namespace: string, groups: Map<string, Group>, now: number): Promise<void> {
  const changed = [...groups].map(([name, { version, paused }]) => ({
    SCHED_NAME: namespace,
    GROUP_NAME: name,
    CALLER_VERSION: version?.toString(),
    EDITED_TIME: now,
    ...pauseColumns(paused),
  }));
  return insertRows(tx, "DETENT_GROUPS", changed, "replace");
}

export interface GroupMember {
  group: string;
  jobId: number;
}

/** The jobs of several groups, ended ones included. Unless there are fewer than `limit`, some may be missing. */
export function findGroupMembers(
  tx: Session,
  namespace: string,
  names: string[],
  limit: number,
): Promise<GroupMember[]> {
  const query = sql<GroupMember>`
    SELECT JOB_GROUP AS ${sql.id("group")}, JOB_ID AS jobId FROM DETENT_JOBS ${tx.dialect.use("IDX_JOBS_GROUP")}
    WHERE SCHED_NAME = ${namespace} AND IS_DELETED = 0 AND IS_DURABLE IN (0, 1) AND JOB_GROUP IN ${textList(names)}
    LIMIT ${limit}`;
  return rows(tx, query);
}

/** The groups, among these, that have a trigger whose job is in another group. */
export async function findGroupsWithGuestTriggers(
  tx: Session,
  namespace: string,
  names: string[],
): Promise<Set<string>> {
  const query = sql<{ TRIGGER_GROUP: string }>`
    SELECT DISTINCT TRIGGER_GROUP FROM QRTZ_TRIGGERS ${tx.dialect.use("UQ_TRIGGERS_KEY")}
    WHERE SCHED_NAME = ${namespace} AND TRIGGER_GROUP IN ${textList(names)} AND JOB_GROUP <> TRIGGER_GROUP`;
  return new Set(names.length === 0 ? [] : (await rows(tx, query)).map((row) => row.TRIGGER_GROUP));
}

export function resumeAllGroups(tx: Session, namespace: string): Promise<number> {
  return affected(
    tx,
    sql`UPDATE DETENT_GROUPS SET PAUSED_BY = NULL, PAUSED_TIME = NULL WHERE SCHED_NAME = ${namespace} AND PAUSED_TIME IS NOT NULL`,
  );
}
