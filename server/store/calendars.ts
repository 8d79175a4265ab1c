// QRTZ_CALENDARS: each calendar as JSON.

import { hash } from "node:crypto";
import { sql } from "kysely";
import { LRUCache } from "lru-cache";
import type { Calendar, Exclusion } from "../schedule/index.ts";
import { insertRows } from "./bulk.ts";
import { parseObject } from "./columns.ts";
import { affected, type Session } from "./database.ts";
import type { Tables } from "./tables.ts";

/** Undefined for a row that is no JSON object. The fields are not checked. */
export function decodeCalendar(row: Tables["QRTZ_CALENDARS"]): Calendar | undefined {
  try {
    return { ...parseObject<Calendar>("CALENDAR", row.CALENDAR), name: row.CALENDAR_NAME } as Calendar;
  } catch {
    return undefined;
  }
}

/** A calendar's JSON may take 130 KB, and a namespace may have a thousand. */
const CALENDARS_AT_ONCE = 50;
const LARGE_CHARACTERS = 2000;

/** By the hash of their rows, so that reading a namespace's settings again decodes only what has changed. */
const largeCalendars = new LRUCache<string, Calendar>({ max: 1000 });
const exclusionsInUse = new LRUCache<Buffer, Exclusion>({ max: 32, memoMethod: (json) => JSON.parse(json.toString()) });

/** A large calendar keeps its dates as bytes, outside the heap, until they are asked for. */
function decodeLazily(row: Tables["QRTZ_CALENDARS"]): Calendar | undefined {
  if (row.CALENDAR.length < LARGE_CHARACTERS) return decodeCalendar(row);
  const key = hash("sha256", row.CALENDAR) + row.CALENDAR_NAME;
  const known = largeCalendars.get(key);
  if (known) return known;
  const calendar = decodeCalendar(row);
  if (!calendar?.exclusion) return calendar;
  const json = Buffer.from(JSON.stringify(calendar.exclusion));
  Object.defineProperty(calendar, "exclusion", { get: exclusionGetter(json) });
  largeCalendars.set(key, calendar);
  return calendar;
}

const exclusionGetter = (json: Buffer) => () => exclusionsInUse.memo(json);

/** A calendar that cannot be decoded is left out, so its triggers go to ERROR, as they would if it were missing. */
export async function findAllCalendars({ q }: Session, namespace: string): Promise<Map<string, Calendar>> {
  const calendars = new Map<string, Calendar>();
  const own = q.selectFrom("QRTZ_CALENDARS").selectAll().where("SCHED_NAME", "=", namespace);
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: Tables["QRTZ_CALENDARS"][] = await own
      .where("CALENDAR_NAME", ">", after)
      .orderBy("CALENDAR_NAME")
      .limit(CALENDARS_AT_ONCE)
      .execute();
    for (const calendar of page.map(decodeLazily)) if (calendar) calendars.set(calendar.name, calendar);
    after = page[CALENDARS_AT_ONCE - 1]?.CALENDAR_NAME;
  }
  return calendars;
}

export function saveCalendar(tx: Session, namespace: string, calendar: Calendar): Promise<void> {
  const row = { SCHED_NAME: namespace, CALENDAR_NAME: calendar.name, CALENDAR: JSON.stringify(calendar) };
  return insertRows(tx, "QRTZ_CALENDARS", [row], "replace");
}

export async function deleteCalendar(tx: Session, namespace: string, name: string): Promise<boolean> {
  return (
    (await affected(tx, sql`DELETE FROM QRTZ_CALENDARS WHERE SCHED_NAME = ${namespace} AND CALENDAR_NAME = ${name}`)) >
    0
  );
}
