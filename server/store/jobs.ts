// DETENT_JOBS: one row for each job key, which holds the definition of its present life.

import { sql } from "kysely";
import { withoutDefaults } from "../domain/defaults.ts";
import { DEFAULT_POLICY, type Job, type JobContent, type JobPolicy } from "../domain/job.ts";
import type { Key } from "../domain/key.ts";
import { insertRows, updateRows } from "./bulk.ts";
import {
  compactJson,
  decodePause,
  decodeVersion,
  distinctPairs,
  parseData,
  parseObject,
  pauseColumns,
} from "./columns.ts";
import { idList, rows, type Session } from "./database.ts";
import type { RowChanges } from "./row-changes.ts";
import type { JobRow } from "./tables.ts";
import { saveTenantJobs } from "./tenants.ts";

export type ContentColumns = Pick<JobRow, "JOB_DATA" | "PAYLOAD">;
export type JobRowWithoutContent = Omit<JobRow, keyof ContentColumns>;

/** All but the content. */
export const JOB_COLUMNS = sql.raw(
  `JOB_ID, SCHED_NAME, JOB_GROUP, JOB_NAME, HANDLER, TENANT, DESCRIPTION, IS_DURABLE, MANAGED_BY, POLICY, CONTENT_BYTES,
   DEFINITION_HASH, SUBMITTED_DATA_HASH, DATA_BYTES, LIFE, FIRST_LIFE, ONE_SHOT_ID, ONE_SHOT_TIME, REVISION,
   CALLER_VERSION, TRACEPARENT, PAUSED_BY, PAUSED_TIME, EDITED_BY, EDITED_TIME, ENDED_TIME, RENEWED_TIME, IS_DELETED`,
);

const NO_PAYLOAD = new Uint8Array();

export function decodePolicy(json: string | null): JobPolicy {
  if (json === null) return DEFAULT_POLICY;
  const policy = { ...DEFAULT_POLICY, ...parseObject<JobPolicy>("POLICY", json) };
  for (const [name, value] of Object.entries(DEFAULT_POLICY)) {
    if (typeof policy[name as keyof JobPolicy] !== typeof value) throw new Error(`POLICY has a bad ${name}`);
  }
  return policy;
}

export function decodeContent(row: ContentColumns): JobContent {
  return { data: parseData(row.JOB_DATA), payload: row.PAYLOAD ?? NO_PAYLOAD };
}

/** A job whose JSON is corrupt can still be listed, replaced and deleted: it matches no definition. */
export function decodeJob(row: JobRowWithoutContent | JobRow): Job {
  const job: Job = {
    id: row.JOB_ID,
    namespace: row.SCHED_NAME,
    key: { group: row.JOB_GROUP, name: row.JOB_NAME },
    handler: row.HANDLER,
    tenant: row.TENANT ?? undefined,
    description: row.DESCRIPTION ?? "",
    durable: row.IS_DURABLE === 1,
    managedBy: row.MANAGED_BY ?? "",
    policy: DEFAULT_POLICY,
    contentBytes: row.CONTENT_BYTES,
    definitionHash: row.DEFINITION_HASH,
    submittedData: row.SUBMITTED_DATA_HASH ? { hash: row.SUBMITTED_DATA_HASH, bytes: row.DATA_BYTES ?? 0 } : undefined,
    life: row.LIFE,
    firstLife: row.FIRST_LIFE,
    oneShot: row.ONE_SHOT_ID === null ? undefined : { id: row.ONE_SHOT_ID, at: row.ONE_SHOT_TIME ?? 0 },
    revision: row.REVISION,
    version: decodeVersion(row.CALLER_VERSION),
    traceparent: row.TRACEPARENT ?? undefined,
    paused: decodePause(row),
    edited: { actor: row.EDITED_BY, time: row.EDITED_TIME },
    endedTime: row.ENDED_TIME,
    renewedTime: row.RENEWED_TIME,
    deleted: row.IS_DELETED === 1,
  };
  try {
    job.policy = decodePolicy(row.POLICY);
    if ("JOB_DATA" in row) job.content = decodeContent(row);
  } catch {
    job.definitionHash = "";
  }
  return job;
}

function encodeJob(job: Job): JobRowWithoutContent & Partial<ContentColumns> {
  const row: JobRowWithoutContent & Partial<ContentColumns> = {
    JOB_ID: job.id,
    SCHED_NAME: job.namespace,
    JOB_GROUP: job.key.group,
    JOB_NAME: job.key.name,
    HANDLER: job.handler,
    TENANT: job.tenant ?? null,
    DESCRIPTION: job.description || null,
    IS_DURABLE: job.durable ? 1 : 0,
    MANAGED_BY: job.managedBy || null,
    POLICY: compactJson(withoutDefaults(job.policy, DEFAULT_POLICY)),
    CONTENT_BYTES: job.contentBytes,
    DEFINITION_HASH: job.definitionHash,
    SUBMITTED_DATA_HASH: job.submittedData?.hash ?? null,
    DATA_BYTES: job.submittedData?.bytes ?? null,
    LIFE: job.life,
    FIRST_LIFE: job.firstLife,
    ONE_SHOT_ID: job.oneShot?.id ?? null,
    ONE_SHOT_TIME: job.oneShot?.at ?? null,
    REVISION: job.revision,
    CALLER_VERSION: job.version?.toString() ?? null,
    TRACEPARENT: job.traceparent ?? null,
    EDITED_BY: job.edited.actor,
    EDITED_TIME: job.edited.time,
    ENDED_TIME: job.endedTime,
    RENEWED_TIME: job.renewedTime,
    IS_DELETED: job.deleted ? 1 : 0,
    ...pauseColumns(job.paused),
  };
  const { data, payload } = job.content ?? {};
  if (data) row.JOB_DATA = compactJson(data);
  if (payload) row.PAYLOAD = payload.length > 0 ? payload : null;
  return row;
}

export async function saveJobs(tx: Session, jobs: RowChanges<Job>): Promise<void> {
  await insertRows(tx, "DETENT_JOBS", jobs.inserted().map(encodeJob) as JobRow[]);
  const updates = jobs.updated().map(({ before, after }) => ({
    id: after.id,
    // POLICY is written with any new content, so that a new definition mends a corrupt one.
    before: { ...encodeJob(before), ...(after.content && { POLICY: undefined }) },
    after: encodeJob(after),
  }));
  await updateRows(tx, "DETENT_JOBS", "JOB_ID", updates);
  await saveTenantJobs(tx, jobs);
}

export async function findJobsByKey(tx: Session, namespace: string, keys: Key[]): Promise<Job[]> {
  if (keys.length === 0) return [];
  const query = sql<JobRowWithoutContent>`
    SELECT ${JOB_COLUMNS} FROM ${tx.dialect.joinKeys(distinctPairs(keys))} DETENT_JOBS ${tx.dialect.use("UQ_JOBS_KEY")}
    ON JOB_NAME = KEY_NAME AND JOB_GROUP = KEY_GROUP AND SCHED_NAME = ${namespace}`;
  return (await rows(tx, query)).map(decodeJob);
}

export async function findJobsById(tx: Session, namespace: string, ids: number[]): Promise<Job[]> {
  if (ids.length === 0) return [];
  const query = sql<JobRowWithoutContent>`SELECT ${JOB_COLUMNS} FROM DETENT_JOBS WHERE JOB_ID IN ${idList(ids)}`;
  return (await rows(tx, query)).map(decodeJob).filter((job) => job.namespace === namespace);
}

/** Makes the nodes that fire a job's triggers take turns. Returns the ids that could be locked at once. */
export async function tryLockJobs(tx: Session, ids: number[]): Promise<Set<number>> {
  if (ids.length === 0) return new Set();
  const query = sql<{ JOB_ID: number }>`
    SELECT JOB_ID FROM DETENT_JOBS ${tx.dialect.use("PRIMARY")} WHERE JOB_ID IN ${idList(ids)} ${tx.dialect.skipLocked}`;
  return new Set((await rows(tx, query)).map((row) => row.JOB_ID));
}

export interface JobRef {
  namespace: string;
  jobId: number;
}
