import { sql } from "kysely";
import { NODE_EXPIRY_MS } from "../../domain/node.ts";
import { idList, rows, type Session } from "../database.ts";
import type { Tables } from "../tables.ts";
import { type Listing, listFrom, loadBy, type PageRequest } from "./listing.ts";

export interface ListedWatcher {
  id: number;
  worker: string;
  node: string;
  handlers: string[];
  capacity: number;
  executing: number;
  connectTime: number;
}

/** A dead node's streams are broken, though its peers may not have closed their rows yet. */
export const watcherIsOpen = ({ dialect }: Session) => sql`
  x.LEASE_END IS NULL AND x.INSTANCE_NAME IN (
    SELECT INSTANCE_NAME FROM DETENT_NODES WHERE LAST_CHECKIN_TIME >= ${dialect.now} - ${sql.lit(NODE_EXPIRY_MS)})`;

export function listWatchers(session: Session, namespace: string, page: PageRequest): Listing<ListedWatcher> {
  const ranges = [sql`SCHED_NAME = ${namespace} AND ${watcherIsOpen(session)}`];
  const load = loadBy("WATCHER_ID", (ids: number[]) => findWatchers(session, ids));
  return listFrom(session, [{ table: "DETENT_WATCHERS", index: "PRIMARY", ranges, order: ["WATCHER_ID"], load }], page);
}

async function findWatchers(session: Session, ids: number[]): Promise<Map<number, ListedWatcher>> {
  const own = sql<Omit<ListedWatcher, "handlers">>`
    SELECT w.WATCHER_ID AS id, WORKER AS worker, INSTANCE_NAME AS node, CAPACITY AS capacity,
      CONNECT_TIME AS connectTime, COALESCE(busy.N, 0) AS executing
    FROM DETENT_WATCHERS w LEFT JOIN (
      SELECT WATCHER_ID, COUNT(*) AS N FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_WATCHER")}
      WHERE WATCHER_ID IN ${idList(ids)} GROUP BY WATCHER_ID) busy ON busy.WATCHER_ID = w.WATCHER_ID
    WHERE w.WATCHER_ID IN ${idList(ids)}`;
  const watchers = new Map<number, ListedWatcher>();
  for (const row of await rows(session, own)) watchers.set(row.id, { ...row, handlers: [] });
  const watched = sql<Tables["DETENT_WATCHED_HANDLERS"]>`
    SELECT * FROM DETENT_WATCHED_HANDLERS WHERE WATCHER_ID IN ${idList(ids)} ORDER BY WATCHER_ID, HANDLER`;
  for (const row of await rows(session, watched)) watchers.get(row.WATCHER_ID)?.handlers.push(row.HANDLER);
  return watchers;
}
