import { sql } from "kysely";
import { type Calendar, type CompiledCalendar, checkCalendar, compileCalendar } from "../../schedule/index.ts";
import { decodeCalendar } from "../calendars.ts";
import { rows, type Session, textList } from "../database.ts";
import type { Tables } from "../tables.ts";
import { weighCalendars } from "../weights.ts";
import { type Listing, listFrom, loadBy, type PageRequest } from "./listing.ts";

/** A calendar whose row is corrupt has only its name. */
export type ListedCalendar = Calendar | { name: string; corrupt: true };

export function listCalendars(session: Session, namespace: string, page: PageRequest): Listing<ListedCalendar> {
  const load = loadBy("CALENDAR_NAME", (names: string[]) => findCalendars(session, namespace, names));
  const weigh = loadBy("CALENDAR_NAME", (names: string[]) => weighCalendars(session, namespace, names));
  const ranges = [sql`SCHED_NAME = ${namespace}`];
  return listFrom(
    session,
    [{ table: "QRTZ_CALENDARS", index: "PRIMARY", ranges, order: ["CALENDAR_NAME"], load, weigh }],
    page,
  );
}

export async function findCalendars(
  session: Session,
  namespace: string,
  names: string[],
): Promise<Map<string, ListedCalendar>> {
  const query = sql<Tables["QRTZ_CALENDARS"]>`
    SELECT * FROM QRTZ_CALENDARS WHERE SCHED_NAME = ${namespace} AND CALENDAR_NAME IN ${textList(names)}`;
  const found = await rows(session, query);
  return new Map(found.map((row) => [row.CALENDAR_NAME, asListed(row)]));
}

function asListed(row: Tables["QRTZ_CALENDARS"]): ListedCalendar {
  const corrupt = { name: row.CALENDAR_NAME, corrupt: true } as const;
  const calendar = decodeCalendar(row);
  try {
    return calendar ? checkCalendar(calendar) : corrupt;
  } catch {
    return corrupt;
  }
}

/** Reads a calendar and then its bases, as far as they are sound. A namespace's other calendars may be large, and stay unread. */
export async function findCalendarChain(
  session: Session,
  namespace: string,
  first: string | undefined,
): Promise<CompiledCalendar[]> {
  const chain: CompiledCalendar[] = [];
  for (let name = first; name !== undefined && !chain.some((each) => each.name === name); name = chain.at(-1)?.base) {
    const calendar = (await findCalendars(session, namespace, [name])).get(name);
    if (!calendar || "corrupt" in calendar) break;
    chain.push(compileCalendar(calendar));
  }
  return chain;
}
