import { paceOf, RATE_SLACK_MS } from "../../domain/rate.ts";
import type { HandlerSettings } from "../../domain/settings.ts";
import { saveNextStartTime, tryLockHandler } from "../../store/handlers.ts";
import { countExecuting } from "../../store/runs.ts";
import type { Transaction } from "../transaction.ts";
import type { NextClaim } from "./run-queues.ts";

/** How many attempts of a handler may start now. */
export interface Allowance {
  count: number;
  /** Records the starts, and says when to claim again if they have used the allowance up. */
  spend(started: number): Promise<NextClaim>;
}

/** What a handler's cluster-wide limits let this node start now. It locks the handler's row, so that nodes take turns. */
export async function lockAllowance(tx: Transaction, handler: string, limits: HandlerSettings): Promise<Allowance> {
  const nextStartTime = await tryLockHandler(tx, tx.namespace, handler);
  if (nextStartTime === undefined)
    return { count: 0, spend: async () => ({ when: "at", time: tx.now + RATE_SLACK_MS }) };
  const byConcurrency = limits.maxConcurrency
    ? limits.maxConcurrency - (await countExecuting(tx, tx.namespace, handler))
    : Infinity;
  const pace = paceOf(limits.rate, limits.ratePeriodMs, nextStartTime, tx.now);
  return {
    count: Math.max(0, Math.min(byConcurrency, pace.count)),
    async spend(started) {
      const next = pace.nextStartTime(started);
      if (limits.rate && started > 0) await saveNextStartTime(tx, tx.namespace, handler, next);
      return started >= byConcurrency ? { when: "after an attempt ends" } : { when: "at", time: Math.ceil(next) };
    },
  };
}
