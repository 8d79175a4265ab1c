// Ways to visit many jobs a page at a time, for the commands that touch a whole group.

import { type RawBuilder, sql } from "kysely";
import { LIMITS } from "../limits.ts";
import { rows, type Session } from "./database.ts";
import { allOf } from "./reads/scan.ts";

export const PAGE_SIZE = 1000;
const TABLE_STRIDE = 10_000;

type Cursor = string | number;

/** Gives the page of job ids after `cursor`, and where the next page begins, if there may be one. */
export type Walk = (tx: Session, cursor?: Cursor) => Promise<{ jobIds: number[]; cursor?: Cursor }>;

/** A test that the index cannot answer. A page tries it on at most `stride` rows, since it is read under a lock. */
interface Filter {
  keep: RawBuilder<unknown>;
  stride: number;
}

function walk(table: string, index: string, range: RawBuilder<unknown>, order: string, filter?: Filter): Walk {
  return async (tx, cursor) => {
    const column = sql.ref(order);
    const ahead = sql`${sql.table(table)} ${tx.dialect.use(index)}
      WHERE ${range} ${cursor === undefined ? sql`` : sql`AND ${column} > ${cursor}`}`;
    const findEnd = ({ stride }: Filter) =>
      rows(
        tx,
        sql<{ PLACE: Cursor }>`SELECT ${column} AS PLACE FROM ${ahead} ORDER BY ${column} LIMIT 1 OFFSET ${stride}`,
      );
    const [end] = filter ? await findEnd(filter) : [];
    const query = sql<{ JOB_ID: number; PLACE: Cursor }>`
      SELECT JOB_ID, ${column} AS PLACE FROM ${ahead} AND ${allOf([filter?.keep, end && sql`${column} <= ${end.PLACE}`])}
      ORDER BY ${column} LIMIT ${PAGE_SIZE}`;
    const page = await rows(tx, query);
    return { jobIds: page.map((row) => row.JOB_ID), cursor: (page[PAGE_SIZE - 1] ?? end)?.PLACE };
  };
}

export const jobsOfGroup = (namespace: string, group: string): Walk =>
  walk(
    "DETENT_JOBS",
    "IDX_JOBS_GROUP",
    sql`SCHED_NAME = ${namespace} AND ENDED_TIME = 0 AND JOB_GROUP = ${group}`,
    "JOB_NAME",
  );

/** The jobs of other groups that have a trigger in this one. A group of one page still takes one step. */
export const guestsOfGroup = (namespace: string, group: string): Walk =>
  walk(
    "QRTZ_TRIGGERS",
    "UQ_TRIGGERS_KEY",
    sql`SCHED_NAME = ${namespace} AND TRIGGER_GROUP = ${group}`,
    "TRIGGER_NAME",
    {
      keep: sql`JOB_GROUP <> ${group}`,
      stride: PAGE_SIZE * (LIMITS.triggers_per_job + 1),
    },
  );

export const jobsUsingCalendar = (namespace: string, calendar: string): Walk =>
  walk(
    "QRTZ_TRIGGERS",
    "IDX_TRIGGERS_CALENDAR",
    sql`CALENDAR_NAME = ${calendar} AND SCHED_NAME = ${namespace}`,
    "TRIGGER_ID",
  );

/** Every job with a pause on it, on a trigger or on a run. No index has these, so the tables are read through. */
export function pausedJobs(namespace: string): Walk[] {
  const through = (table: string, id: string, isPaused: RawBuilder<unknown>) =>
    walk(table, "PRIMARY", allOf([]), id, {
      keep: sql`SCHED_NAME = ${namespace} AND ${isPaused}`,
      stride: TABLE_STRIDE,
    });
  return [
    through("DETENT_JOBS", "JOB_ID", sql`PAUSED_TIME IS NOT NULL`),
    through("QRTZ_TRIGGERS", "TRIGGER_ID", sql`(TRIGGER_STATE = 'PAUSED' OR PAUSED_TIME IS NOT NULL)`),
    through("DETENT_RUNS", "RUN_SEQ", sql`DETAIL LIKE '%"paused":true%'`),
  ];
}
