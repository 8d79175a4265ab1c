import { setImmediate as nextTurn } from "node:timers/promises";
import { findStuckBlocked, findStuckRuns } from "../../store/stuck-rows.ts";
import { returnToWaiting } from "../../store/triggers.ts";
import { type Context, reportRecovery } from "../context.ts";
import { releaseWaiters } from "../release-waiters.ts";
import { transact } from "../transaction.ts";
import { PagedSweep } from "./paged-sweep.ts";

/** A full page is 5,000 rows. Pages at the end of an index range are shorter. */
const PAGES_PER_PASS = 8;

/**
 * Frees triggers and runs that are BLOCKED with nothing to wait for. Only a change made in SQL leaves those behind, and no
 * index can show them, so each pass tests a bounded part of the BLOCKED rows, and the next goes on from there.
 */
export function blockedRepairer(context: Context): () => Promise<void> {
  const { db } = context;
  const triggers = new PagedSweep(() => findStuckBlocked(db));
  const runs = new PagedSweep(() => findStuckRuns(db));
  return async () => {
    for await (const ids of triggers.nextPages(PAGES_PER_PASS)) {
      if (ids.length > 0)
        reportRecovery(context, "blocked trigger", await db.transaction((tx) => returnToWaiting(tx, ids, "BLOCKED")));
      // SQLite answers without leaving the event loop, so a long search would keep the node from firing.
      await nextTurn();
    }
    for await (const found of runs.nextPages(PAGES_PER_PASS)) {
      for (const [namespace, jobs] of Map.groupBy(found, (job) => job.namespace)) {
        await transact(context, namespace, "plain", (tx) => releaseWaiters(tx, new Set(jobs.map((job) => job.jobId))));
        reportRecovery(context, "blocked run", jobs.length);
      }
      await nextTurn();
    }
  };
}
