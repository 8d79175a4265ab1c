// Searches that find many jobs a page at a time, for the commands that touch a whole group, calendar or namespace.

import { sql } from "kysely";
import type { Condition } from "./conditions.ts";
import type { Session } from "./database.ts";
import type { JobRef } from "./jobs.ts";
import { type ColumnSearch, type Cursor, searchColumn } from "./paging.ts";

export const PAGE_SIZE = 1000;
/** A page is read under a lock, so it tests about this many rows at most. */
const TABLE_STRIDE = 10_000;

/** Gives the page of jobs after `cursor`, and where the next page begins, if there may be one. */
export type JobSearch = (tx: Session, cursor?: Cursor) => Promise<{ jobs: JobRef[]; cursor?: Cursor }>;

function jobSearch(where: Omit<ColumnSearch, "select" | "limit">): JobSearch {
  const search = { ...where, select: sql`SCHED_NAME AS namespace, JOB_ID AS jobId`, limit: PAGE_SIZE };
  return async (tx, after) => {
    const { found, cursor } = await searchColumn<JobRef>(tx, search, after);
    return { jobs: found, cursor };
  };
}

/** For a condition that no index has, so that the whole table must be read. */
function tableSearch(table: ColumnSearch["table"], column: string, keep: Condition): JobSearch {
  return jobSearch({ table, index: "PRIMARY", column, keep, stride: TABLE_STRIDE });
}

const IS_ACTIVE = sql`(
  (SELECT 1 FROM QRTZ_TRIGGERS t WHERE t.JOB_ID = x.JOB_ID LIMIT 1) IS NOT NULL
  OR (SELECT 1 FROM DETENT_RUNS r WHERE r.JOB_ID = x.JOB_ID LIMIT 1) IS NOT NULL)`;

/** A group's jobs, ended ones included. With `activeOnly`, those that have a trigger or a run for a pause to hold. */
export function jobsOfGroup(namespace: string, group: string, activeOnly = false): JobSearch[] {
  return [0, 1].map((durable) =>
    jobSearch({
      table: "DETENT_JOBS",
      index: "IDX_JOBS_GROUP",
      range: sql`SCHED_NAME = ${namespace} AND IS_DELETED = 0 AND IS_DURABLE = ${durable} AND JOB_GROUP = ${group}`,
      column: "JOB_NAME",
      ...(activeOnly && { keep: IS_ACTIVE, stride: TABLE_STRIDE }),
    }),
  );
}

/** A tenant's jobs, as `jobsOfGroup` gives a group's. */
export const jobsOfTenant = (namespace: string, tenant: string, activeOnly = false): JobSearch =>
  jobSearch({
    table: "DETENT_TENANT_JOBS",
    index: "IDX_TENANT_JOBS",
    range: sql`SCHED_NAME = ${namespace} AND TENANT = ${tenant}`,
    column: "JOB_ID",
    keep: activeOnly ? IS_ACTIVE : sql`(SELECT IS_DELETED FROM DETENT_JOBS j WHERE j.JOB_ID = x.JOB_ID) = 0`,
    stride: TABLE_STRIDE,
  });

/** The jobs of other groups that have a trigger in this one. */
export const jobsWithTriggerInGroup = (namespace: string, group: string): JobSearch =>
  jobSearch({
    table: "QRTZ_TRIGGERS",
    index: "UQ_TRIGGERS_KEY",
    range: sql`SCHED_NAME = ${namespace} AND TRIGGER_GROUP = ${group}`,
    column: "TRIGGER_NAME",
    keep: sql`JOB_GROUP <> ${group}`,
    // A group whose jobs fit in one page is searched in one page too, even at 100 triggers a job.
    stride: PAGE_SIZE * 101,
  });

/** Every job with a pause on it, on a trigger or on a run. */
export function pausedJobs(namespace: string): JobSearch[] {
  const own = sql`SCHED_NAME = ${namespace}`;
  return [
    tableSearch("DETENT_JOBS", "JOB_ID", sql`${own} AND PAUSED_TIME IS NOT NULL`),
    tableSearch("QRTZ_TRIGGERS", "JOB_ID", sql`${own} AND (TRIGGER_STATE = 'PAUSED' OR PAUSED_TIME IS NOT NULL)`),
    tableSearch("DETENT_RUNS", "RUN_SEQ", sql`${own} AND DETAIL LIKE '%"paused":true%'`),
  ];
}

/** The jobs, in any namespace, with a trigger whose times depend on a zone's rules. */
export const jobsWithZonedTriggers: JobSearch = tableSearch(
  "QRTZ_TRIGGERS",
  "JOB_ID",
  sql`(TIME_ZONE_ID <> 'UTC' OR CALENDAR_NAME IS NOT NULL)`,
);
