// QRTZ_CALENDARS: each calendar as JSON, with its base in a column of its own for the index.

import { sql } from "kysely";
import { type Calendar, type CompiledCalendar, compileCalendar } from "../schedule/index.ts";
import { insertRows } from "./bulk.ts";
import { parseObject } from "./columns.ts";
import { affected, rows, type Session, textList } from "./database.ts";
import type { Tables } from "./tables.ts";

export type CalendarRow = Pick<Tables["QRTZ_CALENDARS"], "CALENDAR_NAME" | "CALENDAR">;

/** Undefined for a row that is no JSON object. The fields are not checked. */
export function decodeCalendar(row: CalendarRow): Calendar | undefined {
  try {
    return { ...parseObject<Calendar>("CALENDAR", row.CALENDAR), name: row.CALENDAR_NAME } as Calendar;
  } catch {
    return undefined;
  }
}

/** Undefined for a row that is no JSON object, so its triggers go to ERROR, as they would if it were missing. */
export function compileCalendarRow(row: CalendarRow): CompiledCalendar | undefined {
  const calendar = decodeCalendar(row);
  return calendar && compileCalendar(calendar);
}

/** A calendar's JSON may take 130 KB. Either kind of read brings at most a few megabytes. */
const SMALL_BYTES = 4000;
const SMALL_AT_ONCE = 1000;
const LARGE_AT_ONCE = 30;

/** Yields those of the named calendars that exist, in no order. */
export async function* readCalendarRows(
  session: Session,
  namespace: string,
  names: string[],
): AsyncGenerator<CalendarRow> {
  const from = (some: string[]) =>
    sql`FROM QRTZ_CALENDARS ${session.dialect.use("PRIMARY")}
      WHERE SCHED_NAME = ${namespace} AND CALENDAR_NAME IN ${textList(some)}`;
  const large: string[] = [];
  for (let done = 0; done < names.length; done += SMALL_AT_ONCE) {
    const query = sql<{ CALENDAR_NAME: string; CALENDAR: string | null }>`
      SELECT CALENDAR_NAME, CASE WHEN LENGTH(CALENDAR) <= ${SMALL_BYTES} THEN CALENDAR END AS CALENDAR
      ${from(names.slice(done, done + SMALL_AT_ONCE))}`;
    for (const { CALENDAR_NAME, CALENDAR } of await rows(session, query)) {
      if (CALENDAR === null) large.push(CALENDAR_NAME);
      else yield { CALENDAR_NAME, CALENDAR };
    }
  }
  while (large.length > 0) {
    yield* await rows(
      session,
      sql<CalendarRow>`SELECT CALENDAR_NAME, CALENDAR ${from(large.splice(0, LARGE_AT_ONCE))}`,
    );
  }
}

export function saveCalendar(tx: Session, namespace: string, calendar: Calendar): Promise<void> {
  const row = {
    SCHED_NAME: namespace,
    CALENDAR_NAME: calendar.name,
    CALENDAR: JSON.stringify(calendar),
    BASE_NAME: calendar.base ?? null,
  };
  return insertRows(tx, "QRTZ_CALENDARS", [row], "replace");
}

export async function deleteCalendar(tx: Session, namespace: string, name: string): Promise<boolean> {
  return (
    (await affected(tx, sql`DELETE FROM QRTZ_CALENDARS WHERE SCHED_NAME = ${namespace} AND CALENDAR_NAME = ${name}`)) >
    0
  );
}
