// What depends on a calendar: the calendars that have it as their base, and the jobs whose triggers name it.

import { type RawBuilder, sql } from "kysely";
import { rows, type Session, textList } from "./database.ts";
import { type JobSearch, PAGE_SIZE } from "./job-searches.ts";
import { orderBy } from "./paging.ts";

/** The calendars whose dependents have yet to be read. With `after`, the first of them has been read that far. */
export interface Unread {
  names: string[];
  after?: string | number;
}

export interface DependentsPage<T> {
  found: T[];
  unread?: Unread;
}

/** An index that begins with the namespace, a calendar's name and what depends on that calendar. */
interface Link {
  table: string;
  index: string;
  calendar: string;
  dependent: string;
}

const DERIVED: Link = {
  table: "QRTZ_CALENDARS",
  index: "IDX_CALENDARS_BASE",
  calendar: "BASE_NAME",
  dependent: "CALENDAR_NAME",
};
const USERS: Link = {
  table: "DETENT_CALENDAR_USERS",
  index: "PRIMARY",
  calendar: "CALENDAR_NAME",
  dependent: "JOB_ID",
};

/** One statement serves many calendars with few dependents each. One with many gets pages of its own. */
async function readPage<T extends string | number>(
  tx: Session,
  link: Link,
  namespace: string,
  { names, after }: Unread,
  limit: number,
): Promise<DependentsPage<T>> {
  const [calendar, dependent] = [sql.raw(link.calendar), sql.raw(link.dependent)];
  const asked = after === undefined ? names : names.slice(0, 1);
  // Given a column that has only one value, MariaDB would sort the whole range.
  const order = asked.length > 1 ? [link.calendar, link.dependent] : [link.dependent];
  const page = await rows(
    tx,
    sql<{ calendar: string; dependent: T }>`
      SELECT ${calendar} AS calendar, ${dependent} AS dependent FROM ${sql.raw(link.table)} x ${tx.dialect.use(link.index)}
      WHERE SCHED_NAME = ${namespace} AND ${calendar} IN ${textList(asked)}
        ${after === undefined ? sql`` : sql`AND ${dependent} > ${after}`}
      ${orderBy(order, limit)}`,
  );
  const found = page.map((row) => row.dependent);
  const last = page[limit - 1];
  if (!last) return { found, unread: asked.length < names.length ? { names: names.slice(1) } : undefined };
  const met = new Set(page.map((row) => row.calendar));
  return {
    found,
    unread: { names: [last.calendar, ...names.filter((name) => !met.has(name))], after: last.dependent },
  };
}

/** A page of the calendars whose base is one of these. */
export function findDerivedCalendars(
  tx: Session,
  namespace: string,
  bases: Unread,
  limit = PAGE_SIZE,
): Promise<DependentsPage<string>> {
  return readPage(tx, DERIVED, namespace, bases, limit);
}

export function jobsUsingCalendars(namespace: string, names: string[]): JobSearch {
  return async (tx, cursor) => {
    const from: Unread = cursor === undefined ? { names } : JSON.parse(String(cursor));
    const { found, unread } = await readPage<number>(tx, USERS, namespace, from, PAGE_SIZE);
    return { jobs: found.map((jobId) => ({ namespace, jobId })), cursor: unread && JSON.stringify(unread) };
  };
}

/** Whether some calendar reaches this one through `steps` bases. It reads only the index entries of its dependents. */
export async function hasDependentAt(tx: Session, namespace: string, name: string, steps: number): Promise<boolean> {
  const below = (base: RawBuilder<unknown>, step: number): RawBuilder<unknown> => {
    const row = sql.raw(`c${step}`);
    return sql`
      SELECT 1 FROM QRTZ_CALENDARS ${row} ${tx.dialect.use(DERIVED.index)}
      WHERE ${row}.SCHED_NAME = ${namespace} AND ${row}.BASE_NAME = ${base}
        ${step < steps ? sql`AND (${below(sql`${row}.CALENDAR_NAME`, step + 1)}) IS NOT NULL` : sql``}
      LIMIT 1`;
  };
  return (await rows(tx, below(sql`${name}`, 1))).length > 0;
}
