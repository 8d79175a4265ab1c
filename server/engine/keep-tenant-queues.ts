import type { Run } from "../domain/run.ts";
import type { Settings } from "../domain/settings.ts";
import type { Session } from "../store/database.ts";
import type { RowChanges } from "../store/row-changes.ts";
import { type QueueRef, readyQueuesBy, wakeQueues } from "../store/tenant-queues.ts";

/** The part of a transaction that this needs. */
interface QueueingTransaction extends Session {
  namespace: string;
  now: number;
  settings(): Promise<Settings>;
}

const idOf = ({ handler, tenant }: Run): string => `${handler}\0${tenant}`;
/** Transactions lock the rows in one order, so that two seldom wait for each other. */
const inOrder = <T>(byId: Map<string, T>): T[] => [...byId.keys()].sort().map((id) => byId.get(id) as T);

/**
 * Carries changes to tenants' runs over to their queues: one that gains a run gets a row, and one that may be parked at
 * its concurrency limit is woken when an attempt ends. Every write of a run passes through here, whatever its cause.
 * Returns the handlers in which it has woken any.
 */
export async function keepTenantQueues(tx: QueueingTransaction, runs: RowChanges<Run>): Promise<Set<string>> {
  const gained = new Map<string, QueueRef & { time: number; turn?: number }>();
  const freed = new Map<string, QueueRef>();
  const served = new Set<string>();
  for (const { before, after } of runs.all()) {
    if (after?.tenant !== undefined && after.state === "QUEUED") {
      const id = idOf(after);
      const stays = before?.state === "QUEUED" && idOf(before) === id && before.dueTime <= after.dueTime;
      // Never earlier than now, or a tenant could go to the front by queueing a run that is overdue.
      const time = Math.min(Math.max(after.dueTime, tx.now), gained.get(id)?.time ?? Infinity);
      if (!stays) gained.set(id, { handler: after.handler, tenant: after.tenant, time });
    }
    if (after?.tenant !== undefined && after.state === "EXECUTING") served.add(idOf(after));
    if (before?.tenant !== undefined && before.state === "EXECUTING") {
      const goesOn = after?.state === "EXECUTING" && after.handler === before.handler;
      if (!goesOn) freed.set(idOf(before), { handler: before.handler, tenant: before.tenant });
    }
  }
  // A tenant whose first runs started as they fired has had its turn.
  for (const [id, queue] of gained) if (served.has(id)) queue.turn = 1;
  await readyQueuesBy(tx, tx.namespace, inOrder(gained));
  if (freed.size === 0) return new Set();
  const { handlers } = await tx.settings();
  for (const [id, { handler }] of freed) if (!handlers.get(handler)?.maxConcurrencyPerTenant) freed.delete(id);
  await wakeQueues(tx, tx.namespace, inOrder(freed), tx.now);
  return new Set([...freed.values()].map(({ handler }) => handler));
}
