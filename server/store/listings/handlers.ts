import type { Selectable } from "kysely";
import { sql } from "kysely";
import type { HandlerSettings } from "../../domain/settings.ts";
import { countRunsByHandler } from "../backlog.ts";
import { readNow, rows, type Session } from "../database.ts";
import { decodeHandler } from "../handlers.ts";
import type { HandlerRow } from "../tables.ts";
import { type Listing, listByName, type PageRequest } from "./listing.ts";
import { watcherIsOpen } from "./watchers.ts";

/** A figure that is absent is zero. */
export interface ListedHandler {
  name: string;
  settings?: HandlerSettings;
  watchers?: number;
  capacity?: number;
  executing?: number;
  backlog?: number;
  /** There are at least `backlog`. */
  backlogIsCapped?: boolean;
  oldestReadyTime?: number | null;
}

export function listHandlers(session: Session, namespace: string, page: PageRequest): Listing<ListedHandler> {
  return listByName<ListedHandler>(page, async (after, limit) => {
    const first = sql`ORDER BY HANDLER LIMIT ${sql.lit(limit)}`;
    const found: ListedHandler[] = [];
    for (const state of ["QUEUED", "BLOCKED", "PAUSED"] as const) {
      const dueBy = state === "QUEUED" ? await readNow(session) : undefined;
      let listed = 0;
      for await (const runs of countRunsByHandler(session, { state, namespace, afterHandler: after, dueBy })) {
        const backlog = { backlog: runs.count, backlogIsCapped: runs.isCapped, oldestReadyTime: runs.since };
        found.push({ name: runs.handler, ...(state === "QUEUED" && backlog) });
        if (++listed === limit) break;
      }
    }
    // The workers' capacity bounds the executing runs, so they are all counted.
    const executing = sql<ListedHandler>`
      SELECT HANDLER AS name, COUNT(*) AS executing FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_QUEUE")}
      WHERE STATE = 'EXECUTING' AND SCHED_NAME = ${namespace} AND HANDLER > ${after} GROUP BY HANDLER ${first}`;
    const watched = sql<ListedHandler>`
      SELECT HANDLER AS name, COUNT(*) AS watchers, SUM(x.CAPACITY) AS capacity
      FROM DETENT_WATCHED_HANDLERS h JOIN DETENT_WATCHERS x ON x.WATCHER_ID = h.WATCHER_ID
      WHERE h.SCHED_NAME = ${namespace} AND HANDLER > ${after} AND ${watcherIsOpen(session)} GROUP BY HANDLER ${first}`;
    for (const query of [executing, watched]) found.push(...(await rows(session, query)));

    const set = sql<Selectable<HandlerRow>>`
      SELECT * FROM DETENT_HANDLERS WHERE SCHED_NAME = ${namespace} AND HANDLER > ${after} ${first}`;
    for (const row of await rows(session, set)) {
      found.push({ name: row.HANDLER, settings: decodeHandler(row) });
    }
    return found;
  });
}
