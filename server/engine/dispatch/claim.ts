import type { Run } from "../../domain/run.ts";
import { isSuspect } from "../../domain/run-lifecycle.ts";
import { isLimited, isPaused } from "../../domain/settings.ts";
import { findBriefsOfRuns, INLINE_CONTENT_BYTES } from "../../store/job-briefs.ts";
import { lockReadyRuns } from "../../store/runs.ts";
import type { Transaction } from "../transaction.ts";
import { type Assignment, batchSizeOf } from "./assignment.ts";
import { type Allowance, lockAllowance } from "./handler-limits.ts";
import type { NextClaim } from "./run-queues.ts";
import { claimAmongTenants, type TenantClaim } from "./tenant-claim.ts";

/** A suspect run that no watcher can take waits up to this long, at random, so that runs lost together come apart. */
const SUSPECT_WAIT_MS = 500;

/**
 * Starts queued runs of these handlers, and writes that. A watcher that runs several shares its room evenly among
 * them. Returns when to claim again, for the handlers that may have more.
 */
export async function claimQueuedRuns(
  tx: Transaction,
  handlers: string[],
  assignment: Assignment,
): Promise<Map<string, NextClaim>> {
  const nextClaims = new Map<string, NextClaim>();
  if (handlers.length === 0) return nextClaims;
  const settings = await tx.settings();
  const atOnce: NextClaim = { when: "at", time: tx.now };
  const queues: { handler: string; runs: Run[]; limit: number; allowance?: Allowance; tenants?: TenantClaim }[] = [];
  let left = Math.min(batchSizeOf(tx), assignment.room());
  for (const [index, handler] of handlers.entries()) {
    if (isPaused(settings, handler)) continue;
    const share = Math.min(Math.ceil(left / (handlers.length - index)), assignment.room(handler));
    if (share === 0) {
      nextClaims.set(handler, atOnce);
      continue;
    }
    const limits = settings.handlers.get(handler);
    const allowance = isLimited(limits) ? await lockAllowance(tx, handler, limits) : undefined;
    const limit = Math.min(share, allowance?.count ?? Infinity);
    const tenants =
      limit > 0 && tx.status.hasTenantQueues ? await claimAmongTenants(tx, handler, limit, limits) : undefined;
    const runs = tenants?.runs ?? (limit > 0 ? await lockReadyRuns(tx, tx.namespace, handler, tx.now, limit) : []);
    queues.push({ handler, runs, limit, allowance, tenants });
    left -= runs.length;
  }

  const found = queues.flatMap(({ runs }) => runs);
  const [jobOf] = await Promise.all([
    findBriefsOfRuns(tx, found, INLINE_CONTENT_BYTES),
    found.length > 0 && assignment.readInbox(),
  ]);
  for (const { handler, runs, limit, allowance, tenants } of queues) {
    const assignedBefore = assignment.assigned.length;
    const stayed = runs.filter((run) => !assignment.offer(run, jobOf(run)));
    // A suspect that stays must not stand at the front of the queue.
    for (const run of stayed.filter(isSuspect)) {
      tx.changeRun(run, { ...run, dueTime: tx.now + Math.ceil(Math.random() * SUSPECT_WAIT_MS) });
    }
    const allowed = await allowance?.spend(assignment.assigned.length - assignedBefore);
    const turns = await tenants?.finish();
    assignment.postponedTenants ||= turns?.postponed ?? false;
    const nextTime = turns?.nextTime ?? (runs.length === limit ? tx.now : Infinity);
    if (nextTime <= tx.now || stayed.length > 0) nextClaims.set(handler, allowed ?? atOnce);
    else if (nextTime < Infinity) nextClaims.set(handler, { when: "at", time: nextTime });
  }
  await assignment.write();
  return nextClaims;
}
