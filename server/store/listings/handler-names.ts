import { sql } from "kysely";
import { rows, type Session } from "../database.ts";
import { beginsWith, type Listing, listByName, type PageRequest } from "./listing.ts";
import { countLatelyEnded, FAILED_STATES } from "./outcomes.ts";

/** The handlers with a prefix that a job, a watcher, a setting or a recent failure names. */
export function listHandlerNames(
  session: Session,
  namespace: string,
  prefix: string,
  page: PageRequest,
): Listing<{ name: string }> {
  return listByName(page, async (after, limit) => {
    const beyond = (name: string) =>
      sql`SCHED_NAME = ${namespace} AND HANDLER > ${name} AND ${beginsWith("HANDLER", prefix)}`;
    const names: string[] = [];
    // Each statement leaps over one handler's jobs, so that the cost follows the number of handlers and not of jobs.
    while (names.length < limit) {
      const next = sql<{ HANDLER: string }>`
        SELECT HANDLER FROM DETENT_JOBS ${session.dialect.use("IDX_JOBS_HANDLER")}
        WHERE ENDED_TIME = 0 AND ${beyond(names.at(-1) ?? after)} ORDER BY HANDLER LIMIT 1`;
      const [row] = await rows(session, next);
      if (!row) break;
      names.push(row.HANDLER);
    }
    for (const table of ["DETENT_WATCHED_HANDLERS", "DETENT_HANDLERS"]) {
      const query = sql<{ HANDLER: string }>`
        SELECT DISTINCT HANDLER FROM ${sql.raw(table)} WHERE ${beyond(after)} ORDER BY HANDLER LIMIT ${sql.lit(limit)}`;
      names.push(...(await rows(session, query)).map((row) => row.HANDLER));
    }
    for (const { handler } of await countLatelyEnded(session, namespace, FAILED_STATES)) {
      const isLater = Buffer.compare(Buffer.from(handler), Buffer.from(after)) > 0;
      if (isLater && handler.startsWith(prefix)) names.push(handler);
    }
    return names.map((name) => ({ name }));
  });
}
