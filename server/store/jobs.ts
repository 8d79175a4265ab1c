import { sql } from "kysely";
import { messageOf } from "../errors.ts";
import { insertRows, updateRows } from "./bulk.ts";
import {
  compactJson,
  decodePause,
  decodeVersion,
  distinctPairs,
  parseData,
  parseObject,
  pauseColumns,
  withoutDefaults,
} from "./columns.ts";
import { idList, rows, type Session } from "./database.ts";
import { DEFAULT_POLICY, type Job, type JobBrief, type JobContent, type JobPolicy, type Key } from "./model.ts";
import type { RowChanges } from "./row-changes.ts";
import type { JobRow } from "./tables.ts";

type ContentColumns = Pick<JobRow, "JOB_DATA" | "PAYLOAD">;
export type JobRowWithoutContent = Omit<JobRow, keyof ContentColumns>;

/** All but the content. */
export const JOB_COLUMNS = sql.raw(
  `JOB_ID, SCHED_NAME, JOB_GROUP, JOB_NAME, HANDLER, DESCRIPTION, IS_DURABLE, MANAGED_BY, POLICY, CONTENT_BYTES,
   DEFINITION_HASH, TIMING_HASHES, REVISION, CALLER_VERSION, TRACEPARENT, PAUSED_BY, PAUSED_TIME, EDITED_BY,
   EDITED_TIME, ENDED_TIME, IS_DELETED`,
);

const NO_PAYLOAD = new Uint8Array();

function decodePolicy(json: string | null): JobPolicy {
  if (json === null) return DEFAULT_POLICY;
  const policy = { ...DEFAULT_POLICY, ...parseObject<JobPolicy>("POLICY", json) };
  for (const [name, value] of Object.entries(DEFAULT_POLICY)) {
    if (typeof policy[name as keyof JobPolicy] !== typeof value) throw new Error(`POLICY has a bad ${name}`);
  }
  return policy;
}

function decodeContent(row: ContentColumns): JobContent {
  return { data: parseData(row.JOB_DATA), payload: row.PAYLOAD ?? NO_PAYLOAD };
}

/** A job whose JSON is corrupt can still be listed, replaced and deleted: it matches no definition. */
export function decodeJob(row: JobRowWithoutContent | JobRow): Job {
  const job: Job = {
    id: row.JOB_ID,
    namespace: row.SCHED_NAME,
    key: { group: row.JOB_GROUP, name: row.JOB_NAME },
    handler: row.HANDLER,
    description: row.DESCRIPTION ?? "",
    durable: row.IS_DURABLE === 1,
    managedBy: row.MANAGED_BY ?? "",
    policy: DEFAULT_POLICY,
    contentBytes: row.CONTENT_BYTES,
    definitionHash: row.DEFINITION_HASH,
    timingHashes: row.TIMING_HASHES ? row.TIMING_HASHES.split(" ") : [],
    revision: row.REVISION,
    version: decodeVersion(row.CALLER_VERSION),
    traceparent: row.TRACEPARENT ?? undefined,
    paused: decodePause(row),
    edited: { actor: row.EDITED_BY, time: row.EDITED_TIME },
    endedTime: row.ENDED_TIME,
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
    DESCRIPTION: job.description || null,
    IS_DURABLE: job.durable ? 1 : 0,
    MANAGED_BY: job.managedBy || null,
    POLICY: compactJson(withoutDefaults(job.policy, DEFAULT_POLICY)),
    CONTENT_BYTES: job.contentBytes,
    DEFINITION_HASH: job.definitionHash,
    TIMING_HASHES: job.timingHashes.join(" "),
    REVISION: job.revision,
    CALLER_VERSION: job.version?.toString() ?? null,
    TRACEPARENT: job.traceparent ?? null,
    EDITED_BY: job.edited.actor,
    EDITED_TIME: job.edited.time,
    ENDED_TIME: job.endedTime,
    IS_DELETED: job.deleted ? 1 : 0,
    ...pauseColumns(job.paused),
  };
  if (job.content) {
    row.JOB_DATA = compactJson(job.content.data);
    row.PAYLOAD = job.content.payload.length > 0 ? job.content.payload : null;
  }
  return row;
}

export async function saveJobs(tx: Session, jobs: RowChanges<Job>): Promise<void> {
  await insertRows(tx, "DETENT_JOBS", jobs.inserted().map(encodeJob) as JobRow[]);
  const updates = jobs.updated().map(({ before, after }) => ({
    id: after.id,
    // A result may have ended the job since it was read, and a new definition mends a corrupt policy.
    before: { ...encodeJob(before), ENDED_TIME: undefined, ...(after.content && { POLICY: undefined }) },
    after: encodeJob(after),
  }));
  await updateRows(tx, "DETENT_JOBS", "JOB_ID", updates);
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

type BriefRow = ContentColumns &
  Pick<
    JobRow,
    "JOB_ID" | "JOB_GROUP" | "JOB_NAME" | "HANDLER" | "POLICY" | "CONTENT_BYTES" | "CALLER_VERSION" | "TRACEPARENT"
  >;

/** Content is included only where it is at most `contentUpTo` bytes, which bounds the memory of a batch. */
export async function findJobBriefs(
  tx: Session,
  ids: Iterable<number>,
  contentUpTo: number,
): Promise<Map<number, JobBrief>> {
  const briefs = new Map<number, JobBrief>();
  const wanted = new Set(ids);
  if (wanted.size === 0) return briefs;
  const query = sql<BriefRow>`
    SELECT JOB_ID, JOB_GROUP, JOB_NAME, HANDLER, POLICY, CONTENT_BYTES, CALLER_VERSION, TRACEPARENT,
      CASE WHEN CONTENT_BYTES <= ${contentUpTo} THEN JOB_DATA END AS JOB_DATA,
      CASE WHEN CONTENT_BYTES <= ${contentUpTo} THEN PAYLOAD END AS PAYLOAD
    FROM DETENT_JOBS WHERE JOB_ID IN ${idList(wanted)}`;
  for (const row of await rows(tx, query)) {
    const brief: JobBrief = {
      id: row.JOB_ID,
      key: { group: row.JOB_GROUP, name: row.JOB_NAME },
      handler: row.HANDLER,
      policy: DEFAULT_POLICY,
      content: undefined,
      contentBytes: row.CONTENT_BYTES,
      version: decodeVersion(row.CALLER_VERSION),
      traceparent: row.TRACEPARENT ?? undefined,
    };
    try {
      brief.policy = decodePolicy(row.POLICY);
      if (row.CONTENT_BYTES <= contentUpTo) brief.content = decodeContent(row);
    } catch (error) {
      brief.corrupt = `its job's ${messageOf(error)}`;
    }
    briefs.set(brief.id, brief);
  }
  return briefs;
}

/** Makes the nodes that fire a job's triggers take turns. Returns the ids that could be locked at once. */
export async function tryLockJobs(tx: Session, ids: number[]): Promise<Set<number>> {
  if (ids.length === 0) return new Set();
  const query = sql<{ JOB_ID: number }>`
    SELECT JOB_ID FROM DETENT_JOBS ${tx.dialect.use("PRIMARY")} WHERE JOB_ID IN ${idList(ids)} ${tx.dialect.skipLocked}`;
  return new Set((await rows(tx, query)).map((row) => row.JOB_ID));
}

/** Ends those of the jobs that have nothing left to live for. */
export async function endIdleJobs(tx: Session, ids: Iterable<number>, now: number): Promise<void> {
  const idle = sql<{ JOB_ID: number }>`
    SELECT JOB_ID FROM DETENT_JOBS j WHERE JOB_ID IN ${idList(ids)} AND ENDED_TIME = 0 AND IS_DURABLE = 0
      AND (SELECT 1 FROM QRTZ_TRIGGERS t ${tx.dialect.use("IDX_TRIGGERS_JOB")} WHERE t.JOB_ID = j.JOB_ID LIMIT 1) IS NULL
      AND (SELECT 1 FROM DETENT_RUNS r ${tx.dialect.use("IDX_RUNS_JOB")} WHERE r.JOB_ID = j.JOB_ID LIMIT 1) IS NULL`;
  const ended = (await rows(tx, idle)).map((row) => ({ id: row.JOB_ID, before: {}, after: { ENDED_TIME: now } }));
  await updateRows(tx, "DETENT_JOBS", "JOB_ID", ended);
}
