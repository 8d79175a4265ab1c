// Reads what runs need of their jobs. A key's present life is in DETENT_JOBS, and its earlier ones in DETENT_LIVES.

import { sql } from "kysely";
import { DEFAULT_POLICY, type JobBrief } from "../domain/job.ts";
import type { Key } from "../domain/key.ts";
import { messageOf } from "../errors.ts";
import { decodeVersion, parseData } from "./columns.ts";
import { type Condition, keyIsAmong } from "./conditions.ts";
import { idList, rows, type Session, write } from "./database.ts";
import { decodeContent, decodePolicy } from "./jobs.ts";
import type { JobRow, LifeRow } from "./tables.ts";

/** Content up to this size is read with every job of a batch; larger content only for the runs that start. */
export const INLINE_CONTENT_BYTES = 2048;
/** Values of `contentUpTo`. */
export const NO_CONTENT = -1;
export const ALL_CONTENT = Number.MAX_SAFE_INTEGER;
/** Bounds the memory that checking large data takes. */
const CHECKED_BYTES = 8 * 2 ** 20;

interface LifeRef {
  jobId: number;
  life: number;
}

const briefColumns = (contentUpTo: number) => sql`
  JOB_ID, LIFE, HANDLER, TENANT, POLICY, CONTENT_BYTES, CALLER_VERSION, TRACEPARENT,
  CASE WHEN CONTENT_BYTES <= ${contentUpTo} THEN JOB_DATA END AS JOB_DATA,
  CASE WHEN CONTENT_BYTES <= ${contentUpTo} THEN PAYLOAD END AS PAYLOAD`;

function noteCorruption(brief: JobBrief, read: () => unknown): JobBrief {
  try {
    read();
  } catch (error) {
    brief.corrupt = `its job's ${messageOf(error)}`;
  }
  return brief;
}

function decodeBrief(row: LifeRow, key: Key, contentUpTo: number): JobBrief {
  const brief: JobBrief = {
    id: row.JOB_ID,
    key,
    life: row.LIFE,
    handler: row.HANDLER,
    tenant: row.TENANT ?? undefined,
    policy: DEFAULT_POLICY,
    content: undefined,
    contentBytes: row.CONTENT_BYTES,
    version: decodeVersion(row.CALLER_VERSION),
    traceparent: row.TRACEPARENT ?? undefined,
  };
  return noteCorruption(brief, () => {
    brief.policy = decodePolicy(row.POLICY);
    if (row.CONTENT_BYTES <= contentUpTo) brief.content = decodeContent(row);
  });
}

/** The present lives. Content is included only where it is at most `contentUpTo` bytes, which bounds a batch's memory. */
export async function findJobBriefs(
  tx: Session,
  ids: Iterable<number>,
  contentUpTo: number,
): Promise<Map<number, JobBrief>> {
  const briefs = new Map<number, JobBrief>();
  const wanted = new Set(ids);
  if (wanted.size === 0) return briefs;
  const query = sql<JobRow>`
    SELECT JOB_GROUP, JOB_NAME, ${briefColumns(contentUpTo)} FROM DETENT_JOBS WHERE JOB_ID IN ${idList(wanted)}`;
  for (const row of await rows(tx, query)) {
    briefs.set(row.JOB_ID, decodeBrief(row, { group: row.JOB_GROUP, name: row.JOB_NAME }, contentUpTo));
  }
  return briefs;
}

/** Gives a lookup from each of the runs to the life that fired it. */
export async function findBriefsOfRuns(
  tx: Session,
  runs: readonly LifeRef[],
  contentUpTo: number,
): Promise<(run: LifeRef) => JobBrief | undefined> {
  const present = await findJobBriefs(
    tx,
    runs.map((run) => run.jobId),
    contentUpTo,
  );
  const isEarlier = (run: LifeRef) => run.life !== present.get(run.jobId)?.life;
  const earlier = new Map<string, JobBrief>();
  const wanted = runs.filter(isEarlier);
  const query = sql<LifeRow>`SELECT ${briefColumns(contentUpTo)} FROM DETENT_LIVES WHERE`;
  for (const row of wanted.length > 0 ? await rows(tx, sql<LifeRow>`${query} ${amongLives(tx, wanted)}`) : []) {
    const key = present.get(row.JOB_ID)?.key;
    if (key) earlier.set(`${row.JOB_ID} ${row.LIFE}`, decodeBrief(row, key, contentUpTo));
  }
  return (run) => (isEarlier(run) ? earlier.get(`${run.jobId} ${run.life}`) : present.get(run.jobId));
}

/** As `findJobBriefs`, but data that is too large to be included is still checked for corruption. */
export async function findCheckedJobBriefs(tx: Session, ids: Iterable<number>): Promise<Map<number, JobBrief>> {
  const briefs = await findJobBriefs(tx, ids, INLINE_CONTENT_BYTES);
  let bytes = 0;
  const large = [...briefs.values()].filter((brief) => !brief.content && !brief.corrupt);
  const chunks = Map.groupBy(large, (brief) => {
    bytes += brief.contentBytes;
    return Math.floor(bytes / CHECKED_BYTES);
  });
  for (const chunk of chunks.values()) {
    const query = sql<Pick<JobRow, "JOB_ID" | "JOB_DATA">>`
      SELECT JOB_ID, JOB_DATA FROM DETENT_JOBS WHERE JOB_ID IN ${idList(chunk.map(({ id }) => id))}`;
    for (const row of await rows(tx, query)) {
      noteCorruption(briefs.get(row.JOB_ID) as JobBrief, () => parseData(row.JOB_DATA));
    }
  }
  return briefs;
}

/** Copies the present lives of these jobs, before new ones overwrite them, so that their runs can still be retried. */
export async function keepLives(tx: Session, jobIds: number[], now: number): Promise<void> {
  if (jobIds.length === 0) return;
  const columns = sql`JOB_ID, LIFE, HANDLER, TENANT, POLICY, JOB_DATA, PAYLOAD, CONTENT_BYTES, CALLER_VERSION, TRACEPARENT`;
  await write(
    tx,
    sql`INSERT INTO DETENT_LIVES (${columns}, RENEWED_TIME)
        SELECT ${columns}, ${now} FROM DETENT_JOBS WHERE JOB_ID IN ${idList(jobIds)}`,
  );
}

/** Keeps the earlier lives of these runs for the whole retention again. */
export async function renewLives(tx: Session, runs: readonly LifeRef[], now: number): Promise<void> {
  if (runs.length > 0)
    await write(tx, sql`UPDATE DETENT_LIVES SET RENEWED_TIME = ${now} WHERE ${amongLives(tx, runs)}`);
}

function amongLives(session: Session, runs: readonly LifeRef[]): Condition {
  return keyIsAmong(
    session,
    "JOB_ID, LIFE",
    runs.map(({ jobId, life }) => [jobId, life]),
  );
}
