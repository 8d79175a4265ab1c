import { sql } from "kysely";
import { LIVE_STATES } from "../../domain/run.ts";
import { allOf, type Condition } from "../conditions.ts";
import { idList, readNow, rows, type Session, textList } from "../database.ts";
import { FAILED_STATES } from "./outcomes.ts";
import { findFewJobs, type TriggerFilter, triggerMatches } from "./triggers.ts";

export interface PastBucket {
  start: number;
  fired: number;
  succeeded: number;
  failed: number;
  skipped: number;
  started: number;
  latenessSum: number;
  latenessMax: number;
  backlog: number;
}

interface ComingBucket {
  start: number;
  triggers: number;
  capped: boolean;
}

export interface Stats {
  now: number;
  stepMs: number;
  past: PastBucket[];
  coming: ComingBucket[];
}

/** The length of a row of DETENT_STATS. */
const RECORDED_STEP_MS = 10_000;
const BUCKETS = 60;
/** Counting what is coming reads one index entry for each trigger, so one count stops at this many. */
const COUNT_BUDGET = 60_000;
/** How many of the newest runs in each state the recorded counts are checked against. */
const CHECKED_RUNS = 5000;

const NOTHING = {
  fired: 0,
  succeeded: 0,
  failed: 0,
  skipped: 0,
  started: 0,
  latenessSum: 0,
  latenessMax: 0,
  backlog: 0,
};

/**
 * The bucket that holds the present moment is both the last of `past` and the first of `coming`. The filter's group and
 * handler narrow `coming` alone.
 */
export async function readStats(session: Session, filter: TriggerFilter, windowMs: number): Promise<Stats> {
  const { namespace } = filter;
  const now = await readNow(session);
  const stepMs = Math.ceil(windowMs / BUCKETS / RECORDED_STEP_MS) * RECORDED_STEP_MS;
  const count = Math.ceil(windowMs / stepMs) + 1;
  const current = now - (now % stepMs);
  const startsFrom = (first: number) => Array.from({ length: count }, (_, index) => first + index * stepMs);
  const past = await readPast(session, namespace, startsFrom(current - (count - 1) * stepMs), stepMs);
  await addUnrecorded(session, namespace, past, stepMs);
  const coming = startsFrom(current).map((start) => ({ start, triggers: 0, capped: false }));

  const jobIds = await findFewJobs(session, filter);
  if (jobIds) await countComingOfJobs(session, filter, jobIds, coming, stepMs);
  else await countComing(session, filter, coming, stepMs);
  // A few peaks can have the budget to themselves.
  const peaks = coming.filter((bucket) => bucket.capped);
  if (peaks.length > 0 && peaks.length <= coming.length / 2) await countComing(session, filter, peaks, stepMs);
  return { now, stepMs, past, coming };
}

/** The start of the bucket that a column's instant lies in. */
const startOf = (column: string, stepMs: number) => sql.raw(`${column} - ${column} % ${stepMs}`);

async function readPast(session: Session, namespace: string, starts: number[], stepMs: number): Promise<PastBucket[]> {
  const query = sql<PastBucket>`
    SELECT ${startOf("BUCKET_TIME", stepMs)} AS start,
      SUM(FIRED) AS fired, SUM(SUCCEEDED) AS succeeded, SUM(FAILED) AS failed, SUM(SKIPPED) AS skipped,
      SUM(STARTED) AS started, SUM(LATENESS_SUM) AS latenessSum, MAX(LATENESS_MAX) AS latenessMax,
      MAX(BACKLOG) AS backlog
    FROM DETENT_STATS WHERE SCHED_NAME = ${namespace} AND BUCKET_TIME >= ${starts[0]} GROUP BY 1`;
  const recorded = new Map((await rows(session, query)).map((bucket) => [bucket.start, bucket]));
  return starts.map((start) => recorded.get(start) ?? { start, ...NOTHING });
}

/** A node that is killed loses the counts that it had yet to save. The runs themselves show at least what happened. */
async function addUnrecorded(session: Session, namespace: string, past: PastBucket[], stepMs: number): Promise<void> {
  const { use } = session.dialect;
  const limit = sql.lit(CHECKED_RUNS);
  const ended = (state: string) => sql`
    SELECT * FROM (
      SELECT STATE, SCHED_TIME, END_TIME FROM DETENT_HISTORY ${use("IDX_HISTORY_END")}
      WHERE SCHED_NAME = ${namespace} AND STATE = ${state} AND END_TIME >= ${past[0]?.start}
      ORDER BY END_TIME DESC LIMIT ${limit}) part`;
  const live = sql`
    SELECT * FROM (
      SELECT STATE, SCHED_TIME, 0 AS END_TIME FROM DETENT_RUNS ${use("IDX_RUNS_QUEUE")}
      WHERE STATE IN ${textList(LIVE_STATES)} AND SCHED_NAME = ${namespace} LIMIT ${limit}) part`;
  const query = sql<{ state: string; scheduled: number; ended: number; runs: number }>`
    SELECT STATE AS state, ${startOf("SCHED_TIME", stepMs)} AS scheduled, ${startOf("END_TIME", stepMs)} AS ended,
      COUNT(*) AS runs
    FROM (${sql.join([...["SUCCEEDED", ...FAILED_STATES].map(ended), live], sql` UNION ALL `)}) newest GROUP BY 1, 2, 3`;
  const found = await rows(session, query);

  type Found = (typeof found)[number];
  // A run is recorded when it fires, which may be a later bucket than its scheduled time. So only the totals are
  // compared, and what they lack goes to the newest buckets that are short.
  const raise = (field: "fired" | "succeeded" | "failed", startOfRuns: (each: Found) => number | undefined) => {
    const byStart = Map.groupBy(found, startOfRuns);
    const lackOf = (bucket: PastBucket) =>
      (byStart.get(bucket.start) ?? []).reduce((sum, { runs }) => sum + runs, -bucket[field]);
    let lack = past.reduce((sum, bucket) => sum + lackOf(bucket), 0);
    for (const bucket of past.toReversed()) {
      const added = Math.max(0, Math.min(lack, lackOf(bucket)));
      bucket[field] += added;
      lack -= added;
    }
  };
  raise("fired", ({ scheduled }) => scheduled);
  raise("succeeded", ({ state, ended }) => (state === "SUCCEEDED" ? ended : undefined));
  raise("failed", ({ state, ended }) => (state === "SUCCEEDED" ? undefined : ended));
}

const isComing: Condition = sql`TRIGGER_STATE IN ('WAITING', 'ACQUIRED')`;

async function countComingOfJobs(
  session: Session,
  filter: TriggerFilter,
  jobIds: number[],
  buckets: ComingBucket[],
  stepMs: number,
): Promise<void> {
  const query = sql<{ start: number; triggers: number }>`
    SELECT ${startOf("NEXT_FIRE_TIME", stepMs)} AS start, COUNT(*) AS triggers
    FROM QRTZ_TRIGGERS x ${session.dialect.use("PRIMARY")}
    WHERE JOB_ID IN ${idList(jobIds)} AND ${isComing} AND ${allOf(triggerMatches(filter))} GROUP BY 1`;
  const counts = new Map((await rows(session, query)).map(({ start, triggers }) => [start, triggers]));
  for (const bucket of buckets) bucket.triggers = counts.get(bucket.start) ?? 0;
}

/** Fills in the buckets, giving each an equal share of the budget. */
async function countComing(session: Session, filter: TriggerFilter, buckets: ComingBucket[], stepMs: number) {
  const cap = Math.ceil(COUNT_BUDGET / buckets.length);
  const counts = buckets.map(
    ({ start }, index) => sql`
      SELECT ${sql.lit(index)} AS BUCKET, COUNT(*) AS TESTED, COUNT(KEPT) AS N FROM (
        SELECT CASE WHEN ${allOf(triggerMatches(filter))} THEN 1 END AS KEPT
        FROM QRTZ_TRIGGERS x ${session.dialect.use("IDX_TRIGGERS_DUE")}
        WHERE ${isComing} AND SCHED_NAME = ${filter.namespace}
          AND NEXT_FIRE_TIME >= ${start} AND NEXT_FIRE_TIME < ${start + stepMs} LIMIT ${sql.lit(cap)}) due`,
  );
  const found = await rows(
    session,
    sql<{ TESTED: number; N: number }>`${sql.join(counts, sql` UNION ALL `)} ORDER BY BUCKET`,
  );
  for (const [index, bucket] of buckets.entries()) {
    bucket.triggers = found[index]?.N ?? 0;
    bucket.capped = found[index]?.TESTED === cap;
  }
}
