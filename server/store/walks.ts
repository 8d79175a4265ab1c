// Ways to visit many jobs a page at a time, for the commands that touch a whole group.

import { type RawBuilder, sql } from "kysely";
import { rows, type Session } from "./database.ts";

export const PAGE_SIZE = 1000;

type Cursor = string | number;

/** Gives the page of job ids after `cursor`, and where the next page begins, if there may be one. */
export type Walk = (tx: Session, cursor?: Cursor) => Promise<{ jobIds: number[]; cursor?: Cursor }>;

function walk(table: string, index: string, where: RawBuilder<unknown>, order: string): Walk {
  return async (tx, cursor) => {
    const column = sql.ref(order);
    const query = sql<{ JOB_ID: number; PLACE: Cursor }>`
      SELECT JOB_ID, ${column} AS PLACE FROM ${sql.table(table)} ${tx.dialect.use(index)}
      WHERE ${where} ${cursor === undefined ? sql`` : sql`AND ${column} > ${cursor}`}
      ORDER BY ${column} LIMIT ${PAGE_SIZE}`;
    const page = await rows(tx, query);
    return { jobIds: page.map((row) => row.JOB_ID), cursor: page[PAGE_SIZE - 1]?.PLACE };
  };
}

export const jobsOfGroup = (namespace: string, group: string): Walk =>
  walk(
    "DETENT_JOBS",
    "IDX_JOBS_GROUP",
    sql`SCHED_NAME = ${namespace} AND ENDED_TIME = 0 AND JOB_GROUP = ${group}`,
    "JOB_NAME",
  );

/** The jobs of other groups that have a trigger in this one. */
export const guestsOfGroup = (namespace: string, group: string): Walk =>
  walk(
    "QRTZ_TRIGGERS",
    "UQ_TRIGGERS_KEY",
    sql`SCHED_NAME = ${namespace} AND TRIGGER_GROUP = ${group} AND JOB_GROUP <> ${group}`,
    "TRIGGER_NAME",
  );

export const jobsUsingCalendar = (namespace: string, calendar: string): Walk =>
  walk(
    "QRTZ_TRIGGERS",
    "IDX_TRIGGERS_CALENDAR",
    sql`CALENDAR_NAME = ${calendar} AND SCHED_NAME = ${namespace}`,
    "TRIGGER_ID",
  );

/** Every job with a pause on it, on a trigger or on a run. */
export const pausedJobs = (namespace: string): Walk[] => [
  walk("DETENT_JOBS", "PRIMARY", sql`SCHED_NAME = ${namespace} AND PAUSED_TIME IS NOT NULL`, "JOB_ID"),
  walk(
    "QRTZ_TRIGGERS",
    "PRIMARY",
    sql`SCHED_NAME = ${namespace} AND (TRIGGER_STATE = 'PAUSED' OR PAUSED_TIME IS NOT NULL)`,
    "TRIGGER_ID",
  ),
  walk("DETENT_RUNS", "PRIMARY", sql`SCHED_NAME = ${namespace} AND DETAIL LIKE '%"paused":true%'`, "RUN_SEQ"),
];
