import { setImmediate as nextTurn } from "node:timers/promises";
import { RATE_SLACK_MS } from "../../domain/rate.ts";
import { findEmptyQueues, findMissingQueues, type StrayQueue } from "../../store/stray-tenant-queues.ts";
import { deleteQueues, peekAtQueues, readyQueuesBy, tryLockQueues } from "../../store/tenant-queues.ts";
import { type Context, reportRecovery } from "../context.ts";
import { type Transaction, transact } from "../transaction.ts";
import { PagedSweep } from "./paged-sweep.ts";

const PAGES_PER_PASS = 10;

/** Deletes the rows of tenants' queues that are empty, and restores those that a change made in SQL has left missing. */
export function tenantQueueTidier(context: Context): () => Promise<void> {
  const empty = new PagedSweep(() => findEmptyQueues(context.db));
  const missing = new PagedSweep(() => findMissingQueues(context.db));
  const mendNext = async (sweep: typeof empty, mend: (tx: Transaction, queues: StrayQueue[]) => Promise<void>) => {
    let count = 0;
    for await (const found of sweep.nextPages(PAGES_PER_PASS)) {
      for (const [namespace, queues] of Map.groupBy(found, (queue) => queue.namespace))
        await transact(context, namespace, "plain", (tx) => mend(tx, queues));
      count += found.length;
      // SQLite answers without leaving the event loop, so a long search would keep the node from firing.
      await nextTurn();
    }
    return count;
  };
  return async () => {
    await mendNext(empty, deleteIfEmpty);
    reportRecovery(context, "tenant queue", await mendNext(missing, restore));
  };
}

function restore(tx: Transaction, queues: StrayQueue[]): Promise<void> {
  const ready = queues.map((queue) => ({ ...queue, time: tx.now }));
  return readyQueuesBy(tx, tx.namespace, ready);
}

async function deleteIfEmpty(tx: Transaction, found: StrayQueue[]): Promise<void> {
  const locked = await tryLockQueues(tx, tx.namespace, found);
  const unpaced = locked.filter(({ nextStartTime }) => nextStartTime + RATE_SLACK_MS <= tx.now);
  for (const [handler, queues] of Map.groupBy(unpaced, (queue) => queue.handler)) {
    const tenants = queues.map(({ tenant }) => tenant);
    const fronts = await peekAtQueues(tx, tx.namespace, handler, tenants, 1);
    const empty = queues.filter(({ tenant }) => !fronts.get(tenant)?.length);
    await deleteQueues(tx, tx.namespace, empty);
  }
}
