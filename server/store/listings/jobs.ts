import { sql } from "kysely";
import { isLive, isSpent, type JobState, withRowlessTrigger } from "../../domain/job-state.ts";
import type { Key } from "../../domain/key.ts";
import { allOf, type Condition, equals } from "../conditions.ts";
import { idList, rows, type Session } from "../database.ts";
import { decodeJob, findJobsByKey, JOB_COLUMNS } from "../jobs.ts";
import { jobIsLive } from "../liveness.ts";
import { decodeRun } from "../runs.ts";
import type { JobRow, RunRow } from "../tables.ts";
import { findTriggersOfJobs } from "../triggers.ts";
import { weighJobsToList } from "../weights.ts";
import {
  beginsWith,
  type Listing,
  type ListingSource,
  listFrom,
  loadBy,
  type PageRequest,
  ROW_BUDGET,
} from "./listing.ts";
import { findFewLiveJobs } from "./live-jobs.ts";

export type ListedJob = Pick<JobState, "job" | "triggers">;

export interface JobFilter {
  namespace: string;
  group?: string;
  handler?: string;
  tenant?: string;
  namePrefix?: string;
  /** The beginning of a name, or of "GROUP/NAME". */
  search?: string;
  /** Those that have ended or been deleted, in place of the live ones. */
  ended?: boolean;
  withData: boolean;
}

type JobPath = Omit<ListingSource<ListedJob>, "table" | "load">;

/** How many of a search's slashes are tried as the end of the group. */
const MOST_SPLITS = 8;

export async function getJob(session: Session, namespace: string, key: Key): Promise<ListedJob | undefined> {
  const [job] = await findJobsByKey(session, namespace, [key]);
  return job && (await findLiveJobs(session, [job.id], true)).get(job.id);
}

/** In the order of the index that narrows the search most. */
export async function* listJobs(session: Session, filter: JobFilter, page: PageRequest): Listing<ListedJob> {
  if (filter.search === undefined && filter.tenant !== undefined) return yield* listJobsOfTenant(session, filter, page);
  if (filter.search !== undefined || filter.ended) return yield* searchJobs(session, filter, page);
  const { namespace, group, handler, namePrefix, withData } = filter;
  const own = sql`SCHED_NAME = ${namespace}`;
  const named = namePrefix === undefined ? undefined : beginsWith("JOB_NAME", namePrefix);
  const [grouped, handled] = [equals("JOB_GROUP", group), equals("HANDLER", handler)];
  const live = jobIsLive(session, "x");
  let path: JobPath;
  if (named && !grouped) {
    const order = ["JOB_NAME", "JOB_GROUP", "SCHED_NAME"];
    path = { index: "UQ_JOBS_KEY", ranges: [named], order, keep: [own, handled, live] };
  } else if (handled && !grouped) {
    path = {
      index: "IDX_JOBS_HANDLER",
      ranges: [allOf([own, sql`ENDED_TIME = 0`, handled])],
      order: ["JOB_ID"],
      keep: [live],
    };
  } else {
    const ranges = [0, 1].map((durable) =>
      allOf([own, sql`IS_DELETED = 0 AND IS_DURABLE = ${durable}`, grouped, named]),
    );
    path = {
      index: "IDX_JOBS_GROUP",
      ranges,
      order: grouped ? ["JOB_NAME"] : ["JOB_GROUP", "JOB_NAME"],
      keep: [handled, live],
    };
  }
  const load = loadBy("JOB_ID", (ids: number[]) => findLiveJobs(session, ids, withData));
  const source = { table: "DETENT_JOBS", ...path, id: "JOB_ID", load, weigh: jobWeigher(session, withData) } as const;
  const stoppedAt = yield* listFrom(session, [source], page, ROW_BUDGET);

  // The index also holds the jobs that have ended. Where they crowd out the live ones, those are found directly.
  if (!stoppedAt) return undefined;
  const liveIds = await findFewLiveJobs(session, namespace);
  if (!liveIds) return yield* listFrom(session, [source], { ...page, after: stoppedAt });
  const ranges = [allOf([sql`JOB_ID IN ${idList(liveIds)}`, own, grouped, named, handled])];
  return yield* listFrom(session, [{ ...source, index: "PRIMARY", ranges, keep: [] }], { ...page, after: stoppedAt });
}

/** In the order in which they were first stored. */
function listJobsOfTenant(session: Session, filter: JobFilter, page: PageRequest): Listing<ListedJob> {
  const { namespace, tenant, group, handler, namePrefix, ended, withData } = filter;
  const live = jobIsLive(session, "j");
  const matches = allOf([
    equals("JOB_GROUP", group),
    equals("HANDLER", handler),
    namePrefix === undefined ? undefined : beginsWith("JOB_NAME", namePrefix),
    ended ? sql`NOT ${live}` : live,
  ]);
  const source: ListingSource<ListedJob> = {
    table: "DETENT_TENANT_JOBS",
    index: "IDX_TENANT_JOBS",
    ranges: [sql`SCHED_NAME = ${namespace} AND TENANT = ${tenant}`],
    order: ["JOB_ID"],
    keep: [sql`(SELECT ${matches} FROM DETENT_JOBS j WHERE j.JOB_ID = x.JOB_ID)`],
    load: loadBy("JOB_ID", (ids: number[]) => (ended ? findEndedJobs : findLiveJobs)(session, ids, withData)),
    weigh: jobWeigher(session, withData),
  };
  return listFrom(session, [source], page);
}

/** First the jobs that a search names with their group, then those whose name begins so, then those whose group does. */
function searchJobs(session: Session, filter: JobFilter, page: PageRequest): Listing<ListedJob> {
  const { namespace, group, handler, tenant, ended, withData, search = "", namePrefix = search } = filter;
  const own = sql`SCHED_NAME = ${namespace}`;
  const live = jobIsLive(session, "x");
  const keep = [
    own,
    equals("JOB_GROUP", group),
    equals("HANDLER", handler),
    equals("TENANT", tenant),
    ended ? sql`NOT ${live}` : live,
  ];
  const rangesOf = (keys: Condition) =>
    (ended ? [0, 1] : [0]).flatMap((deleted) =>
      [0, 1].map((durable) => sql`${own} AND IS_DELETED = ${deleted} AND IS_DURABLE = ${durable} AND ${keys}`),
    );
  const named = beginsWith("JOB_NAME", namePrefix);
  const byKey = (keys: Condition, order: string[]): JobPath => ({
    index: "IDX_JOBS_GROUP",
    ranges: rangesOf(keys),
    order,
    keep: [...keep, search ? sql`NOT (${named})` : named],
  });
  const inGroup = (name: string, prefix: string) =>
    byKey(allOf([equals("JOB_GROUP", name), beginsWith("JOB_NAME", prefix)]), ["JOB_NAME"]);

  // Both a group and a name may hold slashes, so any slash may be the one between them.
  const splits = [...search.matchAll(/\//g)].slice(0, MOST_SPLITS);
  const byName: JobPath =
    group === undefined
      ? { index: "UQ_JOBS_KEY", ranges: [named], order: ["JOB_NAME", "JOB_GROUP", "SCHED_NAME"], keep }
      : { ...inGroup(group, namePrefix), keep };
  const byGroup = byKey(allOf([beginsWith("JOB_GROUP", search), equals("JOB_GROUP", group)]), [
    "JOB_GROUP",
    "JOB_NAME",
  ]);
  const paths = [
    ...splits.map(({ index }) => inGroup(search.slice(0, index), search.slice(index + 1))),
    ...(namePrefix ? [byName] : []),
    ...(search || !namePrefix ? [byGroup] : []),
  ];
  const load = loadBy("JOB_ID", (ids: number[]) => (ended ? findEndedJobs : findLiveJobs)(session, ids, withData));
  const weigh = jobWeigher(session, withData);
  const sources = paths.map((path) => ({ table: "DETENT_JOBS", ...path, id: "JOB_ID", load, weigh }) as const);
  return listFrom(session, sources, page);
}

const jobWeigher = (session: Session, withData: boolean) =>
  loadBy("JOB_ID", (ids: number[]) => weighJobsToList(session, ids, withData));

async function findJobs(session: Session, ids: number[], withData: boolean): Promise<ListedJob["job"][]> {
  const query = sql<JobRow>`
    SELECT ${withData ? sql`*` : JOB_COLUMNS} FROM DETENT_JOBS WHERE JOB_ID IN ${idList(ids)}`;
  return (await rows(session, query)).map(decodeJob);
}

async function findEndedJobs(session: Session, ids: number[], withData: boolean): Promise<Map<number, ListedJob>> {
  return new Map((await findJobs(session, ids, withData)).map((job) => [job.id, { job, triggers: [] }]));
}

/** Liveness is decided again on the rows as they are read here, since a job may have changed after the index was read. */
async function findLiveJobs(session: Session, ids: number[], withData: boolean): Promise<Map<number, ListedJob>> {
  const jobs = (await findJobs(session, ids, withData)).filter((job) => job.endedTime === 0);
  const triggersOf = Map.groupBy(await findTriggersOfJobs(session, ids, withData), (trigger) => trigger.jobId);

  // Runs matter only where they may be all that keeps a trigger or a job alive.
  const finishing = jobs
    .filter(
      (job) =>
        withRowlessTrigger(job, triggersOf.get(job.id) ?? []).some(({ state }) => state === "COMPLETE") ||
        !triggersOf.has(job.id),
    )
    .map((job) => job.id);
  const runs = await rows(session, sql<RunRow>`SELECT * FROM DETENT_RUNS WHERE JOB_ID IN ${idList(finishing)}`);
  const runsOf = Map.groupBy(runs.map(decodeRun), (run) => run.jobId);

  const live = new Map<number, ListedJob>();
  for (const job of jobs) {
    const state = {
      job,
      triggers: withRowlessTrigger(job, triggersOf.get(job.id) ?? []),
      runs: runsOf.get(job.id) ?? [],
    };
    if (isLive(state))
      live.set(job.id, { job, triggers: state.triggers.filter((trigger) => !isSpent(trigger, state.runs)) });
  }
  return live;
}
