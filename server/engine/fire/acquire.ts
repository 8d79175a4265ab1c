// Locks the triggers that a pass is to fire, or to move from WAITING to ACQUIRED.

import type { Trigger } from "../../domain/trigger.ts";
import { tryLockTriggerAccess } from "../../store/locks.ts";
import {
  countAcquiredDue,
  findFireTimeAfter,
  findLeastCrowdedTriggers,
  lockDueTriggers,
  tryLockTriggers,
} from "../../store/triggers.ts";
import type { Transaction } from "../transaction.ts";

/** Behind a backlog, this many triggers of a batch are taken out of turn, so that other handlers stay on time. */
const OUT_OF_TURN = 200;

export interface AcquirePlan {
  /** No trigger is known to be due before this. */
  from?: number;
  lookAheadMs: number;
  /** Whether to take no more triggers than the watchers have room for. */
  withinRoom: boolean;
  /** Behind a backlog, the fire times from this one on have yet to be searched for triggers to take out of turn. */
  searchFrom: number;
}

export type Acquisition =
  | { kind: "not tried" }
  | { kind: "lock taken" }
  | {
      kind: "acquired";
      /** When this node got TRIGGER_ACCESS, on the monotonic clock. */
      lockedAt: number;
      /** The triggers that are already due. They are acquired and fired by one write. */
      due: Trigger[];
      /** The triggers that are due within the look-ahead. */
      soon: Trigger[];
      /** The earliest that a trigger which is left may be due, where that is known. */
      nextTime: number;
      /** The batch was full, and what is left is overdue. */
      isBehind: boolean;
      wasWholeBatch: boolean;
      /** Set when only crowded triggers are left to take out of turn, through this fire time. */
      searchedThrough?: number;
    };

/** Locks the triggers that this node acquired earlier and that have come due. `times` are the fire times of them all. */
export async function lockAcquiredTriggers(
  tx: Transaction,
  times: readonly number[],
  limit: number,
): Promise<{ due: Trigger[]; foundAll: boolean }> {
  const { namespace, now, context } = tx;
  const expected = times.findLastIndex((time) => time <= now) + 1;
  if (expected === 0) return { due: [], foundAll: false };
  const range = { from: times[0] as number, until: now, limit, acquiredBy: context.name };
  const due = await lockDueTriggers(tx, namespace, range);
  if (due.length === limit) return { due, foundAll: false };
  // A missing trigger was either removed by an edit or is only locked by one. The count tells which, since no poll
  // would bring a locked one back.
  return { due, foundAll: due.length >= expected || due.length === (await countAcquiredDue(tx, namespace, range)) };
}

/** Acquires under TRIGGER_ACCESS. The batch has space for `wholeBatch` more triggers, and the watchers have `room`. */
export async function acquireTriggers(
  tx: Transaction,
  { from, lookAheadMs, withinRoom, searchFrom }: AcquirePlan,
  wholeBatch: number,
  room: () => number,
): Promise<Acquisition> {
  const { namespace, now, context } = tx;
  const limit = withinRoom ? Math.min(wholeBatch, room()) : wholeBatch;
  if (limit <= 0) return { kind: "not tried" };
  if (!(await tryLockTriggerAccess(tx, namespace, context.name, now))) return { kind: "lock taken" };
  const lockedAt = performance.now();
  const until = now + lookAheadMs;
  const [found, laterTime] = await Promise.all([
    lockDueTriggers(tx, namespace, { from, until, limit }),
    lookAheadMs > 0 ? findFireTimeAfter(tx, namespace, until) : Infinity,
  ]);
  const nextTime = found.length === limit ? (found.at(-1)?.progress.next ?? 0) : laterTime;
  const isBehind = nextTime <= now;
  const { taken = [], searchedThrough } = isBehind ? await takeOutOfTurn(tx, Math.max(nextTime + 1, searchFrom)) : {};
  const { due = [], soon = [] } = Object.groupBy([...found, ...taken], ({ progress }) =>
    (progress.next ?? now) <= now ? "due" : "soon",
  );
  const wasWholeBatch = limit === wholeBatch;
  return { kind: "acquired", lockedAt, due, soon, nextTime, isBehind, wasWholeBatch, searchedThrough };
}

async function takeOutOfTurn(tx: Transaction, from: number): Promise<{ taken?: Trigger[]; searchedThrough?: number }> {
  const { namespace, now } = tx;
  if (from > now) return {};
  const found = await findLeastCrowdedTriggers(tx, namespace, { from, until: now, limit: OUT_OF_TURN });
  const locked = await tryLockTriggers(tx, found, "WAITING");
  // An edit may have moved one since it was found, perhaps into the part of the index that the batch already has.
  const taken = locked.filter(({ progress: { next } }) => next !== null && next >= from && next <= now);
  // A span that has been emptied costs nothing to search again, and a trigger may yet be stored with a time in it.
  return { taken, searchedThrough: found[OUT_OF_TURN - 1]?.crowdRank ? now : undefined };
}
