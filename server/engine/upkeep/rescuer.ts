// Ends the held states that have outlived their owner or their time. True means that there is more to do.

import { expire } from "../../domain/run-lifecycle.ts";
import { LIMITS } from "../../limits.ts";
import { lockRuns } from "../../store/runs.ts";
import { deleteExpiries, findOverdueRuns, findStuckAcquired, type OverdueRun } from "../../store/stuck-rows.ts";
import { returnToWaiting } from "../../store/triggers.ts";
import { type EndedAttempt, endAttempts } from "../complete/end-attempts.ts";
import { type Context, reportRecovery } from "../context.ts";
import { isCurrent } from "../tokens.ts";
import { type Transaction, transact } from "../transaction.ts";
import type { Membership } from "./membership.ts";

const BATCH = LIMITS.batch_size;
/** Far more than the look-ahead. Taking a trigger from a live owner is harmless: it is acquired again. */
const ACQUIRED_MARGIN_MS = 2000;

export async function rescueRuns(context: Context, membership: Membership): Promise<boolean> {
  if (!membership.mayTimeOut) return false;
  const overdueRuns = await findOverdueRuns(context.db, membership.mayRecover, BATCH);
  for (const [namespace, found] of Map.groupBy(overdueRuns, (overdue) => overdue.namespace)) {
    const { lost, timedOut } = await transact(context, namespace, "plain", (tx) => endOverdueRuns(tx, found));
    reportRecovery(context, "lost attempt", lost);
    reportRecovery(context, "timed-out attempt", timedOut);
  }
  return overdueRuns.length >= BATCH;
}

async function endOverdueRuns(tx: Transaction, overdueRuns: OverdueRun[]): Promise<{ lost: number; timedOut: number }> {
  const counts = { lost: 0, timedOut: 0 };
  const runs = await lockRuns(
    tx,
    tx.namespace,
    overdueRuns.map((overdue) => overdue.seq),
  );
  const ended: EndedAttempt[] = [];
  for (const overdue of overdueRuns) {
    const run = runs.get(overdue.seq);
    if (!run) continue;
    const expired = expire(run, tx.now);
    const isLost = overdue.kind === "leaseEnded" && run.watcherId === overdue.watcherId;
    const kind = isLost ? "lost" : run.dueTime <= tx.now ? "timedOut" : undefined;
    if (expired) tx.changeRun(run, expired);
    else if (kind && overdue.kind !== "pastDeliverBy" && isCurrent(run, overdue)) {
      ended.push({ run, ending: { kind } });
      counts[kind]++;
    }
  }
  await endAttempts(tx, ended);
  await deleteExpiries(
    tx,
    overdueRuns.filter((overdue) => overdue.kind === "pastDeliverBy").map((overdue) => overdue.seq),
    tx.now,
  );
  return counts;
}

export async function repairAcquired(context: Context): Promise<boolean> {
  const ids = await findStuckAcquired(context.db, ACQUIRED_MARGIN_MS, BATCH);
  if (ids.length === 0) return false;
  reportRecovery(
    context,
    "acquired trigger",
    await context.db.transaction((tx) => returnToWaiting(tx, ids, "ACQUIRED")),
  );
  return ids.length === BATCH;
}
