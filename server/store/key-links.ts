import { sql } from "kysely";
import { type Key, sameKey } from "../domain/key.ts";
import { distinctPairs } from "./columns.ts";
import { rows, type Session, textList } from "./database.ts";
import type { TriggerRow } from "./tables.ts";
import { findTriggerOwners } from "./triggers.ts";

/**
 * The triggers whose keys differ from their jobs': those of each job that has one of `keys`, as its own or a trigger's,
 * and those that the jobs of `groups` have in other groups.
 */
export async function findKeyLinks(
  tx: Session,
  namespace: string,
  keys: Key[],
  groups: string[],
): Promise<[jobKey: Key, triggerKey: Key][]> {
  const { joinKeys, use } = tx.dialect;
  const owners = await findTriggerOwners(tx, namespace, keys);
  const jobKeys = distinctPairs([...keys, ...owners.map((owner) => owner.jobKey)]);
  const columns = sql`t.JOB_GROUP, t.JOB_NAME, t.TRIGGER_GROUP, t.TRIGGER_NAME`;
  const triggers = sql`LEFT JOIN QRTZ_TRIGGERS t ${use("PRIMARY")} ON t.JOB_ID = j.JOB_ID`;
  const ofJobs = sql<TriggerRow>`
    SELECT ${columns} FROM ${joinKeys(jobKeys)} DETENT_JOBS j ${use("UQ_JOBS_KEY")}
    ON j.SCHED_NAME = ${namespace} AND j.JOB_GROUP = KEY_GROUP AND j.JOB_NAME = KEY_NAME ${triggers}`;
  const ofGroups = sql<TriggerRow>`
    SELECT ${columns} FROM DETENT_JOBS j ${use("IDX_JOBS_GROUP")} ${triggers}
    WHERE j.SCHED_NAME = ${namespace} AND j.IS_DELETED = 0 AND j.IS_DURABLE IN (0, 1) AND j.JOB_GROUP IN ${textList(groups)}
      AND COALESCE(t.TRIGGER_GROUP, j.JOB_GROUP) <> j.JOB_GROUP`;
  const found = await Promise.all([
    keys.length > 0 ? rows(tx, ofJobs) : [],
    groups.length > 0 ? rows(tx, ofGroups) : [],
  ]);
  return found
    .flat()
    .map((row): [Key, Key] => [
      { group: row.JOB_GROUP, name: row.JOB_NAME },
      { group: row.TRIGGER_GROUP, name: row.TRIGGER_NAME },
    ])
    .filter(([jobKey, triggerKey]) => !sameKey(jobKey, triggerKey));
}
