import { sql } from "kysely";
import { idList, rows, type Session } from "../database.ts";
import { isLive, type JobState, withoutSpentTriggers } from "../job-state.ts";
import { decodeJob, findJobsByKey, JOB_COLUMNS } from "../jobs.ts";
import type { Key } from "../model.ts";
import { decodeRun } from "../runs.ts";
import type { JobRow, RunRow } from "../tables.ts";
import { allOf, equals, type Listing, loadBy, type PageRequest, scan, type Walk } from "./scan.ts";
import { findTriggers } from "./triggers.ts";

export type ListedJob = Pick<JobState, "job" | "triggers">;

export interface JobFilter {
  namespace: string;
  group?: string;
  handler?: string;
  namePrefix?: string;
  withData: boolean;
}

const LAST_CHARACTER = "\u{10FFFF}";

export async function getJob(session: Session, namespace: string, key: Key): Promise<ListedJob | undefined> {
  const [job] = await findJobsByKey(session, namespace, [key]);
  return job && (await findLiveJobs(session, [job.id], true)).get(job.id);
}

/** In the order of the index that narrows the search most. */
export function listJobs(session: Session, filter: JobFilter, page: PageRequest): Listing<ListedJob> {
  const { namespace, group, handler, namePrefix, withData } = filter;
  const current = sql`SCHED_NAME = ${namespace} AND ENDED_TIME = 0`;
  const named =
    namePrefix === undefined ? undefined : sql`JOB_NAME BETWEEN ${namePrefix} AND ${namePrefix + LAST_CHARACTER}`;
  const handled = equals("HANDLER", handler);
  let path: Omit<Walk<ListedJob>, "table" | "load">;
  if (group !== undefined) {
    const ranges = [allOf([current, equals("JOB_GROUP", group), named])];
    path = { index: "IDX_JOBS_GROUP", ranges, order: ["JOB_NAME"], keep: [handled] };
  } else if (named) {
    const order = ["JOB_NAME", "JOB_GROUP", "SCHED_NAME"];
    path = { index: "UQ_JOBS_KEY", ranges: [named], order, keep: [current, handled] };
  } else if (handled) {
    path = { index: "IDX_JOBS_HANDLER", ranges: [allOf([current, handled])], order: ["JOB_ID"] };
  } else {
    path = { index: "IDX_JOBS_GROUP", ranges: [current], order: ["JOB_GROUP", "JOB_NAME"] };
  }
  const load = loadBy("JOB_ID", (ids: number[]) => findLiveJobs(session, ids, withData));
  return scan(session, [{ table: "DETENT_JOBS", ...path, id: "JOB_ID", load }], page);
}

async function findLiveJobs(session: Session, ids: number[], withData: boolean): Promise<Map<number, ListedJob>> {
  const query = sql<JobRow>`
    SELECT ${withData ? sql`*` : JOB_COLUMNS} FROM DETENT_JOBS WHERE JOB_ID IN ${idList(ids)}`;
  const jobs = (await rows(session, query)).map(decodeJob).filter((job) => job.endedTime === 0);
  const triggersOf = Map.groupBy(await findTriggers(session, "JOB_ID", ids, withData), (trigger) => trigger.jobId);

  // Runs matter only where they may be all that keeps a trigger or a job alive.
  const finishing = ids.filter((id) => triggersOf.get(id)?.some(({ state }) => state === "COMPLETE") ?? true);
  const runs = await rows(session, sql<RunRow>`SELECT * FROM DETENT_RUNS WHERE JOB_ID IN ${idList(finishing)}`);
  const runsOf = Map.groupBy(runs.map(decodeRun), (run) => run.jobId);

  const states = jobs.map((job) =>
    withoutSpentTriggers({ job, triggers: triggersOf.get(job.id) ?? [], runs: runsOf.get(job.id) ?? [] }),
  );
  return new Map(states.filter(isLive).map((state) => [state.job.id, state]));
}
