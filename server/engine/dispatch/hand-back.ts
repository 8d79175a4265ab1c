// Returns the attempts that never reached their worker, and moves those that it names on reconnecting. The other
// attempts of a broken stream are ended by upkeep/rescuer.ts.

import { DEFAULT_POLICY } from "../../domain/job.ts";
import type { Run } from "../../domain/run.ts";
import { conclude } from "../../domain/run-lifecycle.ts";
import { lockRuns } from "../../store/runs.ts";
import { findAttemptsOfWatchers, supersedeWatchers } from "../../store/watchers.ts";
import { isCurrent } from "../tokens.ts";
import type { Transaction } from "../transaction.ts";

/** How long a broken stream's attempts stay valid, for the worker to reconnect and keep them. */
export const GRACE_MS = 10_000;

/** Puts a run back in its queue, as if this attempt had not been made. */
function handBack(tx: Transaction, run: Run): void {
  tx.changeRun(run, conclude(run, { kind: "released" }, DEFAULT_POLICY, tx.now));
}

/** Hands back attempts that their worker never saw, so that they cost it nothing. */
export async function handBackUnsent(tx: Transaction, unsent: Run[]): Promise<void> {
  const runs = await lockRuns(
    tx,
    tx.namespace,
    unsent.map((run) => run.seq),
  );
  for (const attempt of unsent) {
    const run = runs.get(attempt.seq);
    if (isCurrent(run, attempt)) handBack(tx, run);
  }
}

/** A new stream, and what its worker says of the one before. */
export interface Takeover {
  watcherId: number;
  heldTokens: string[];
  previousId: number | undefined;
}

/**
 * Moves the attempts that reconnecting workers name to their new watchers, and returns each one's by token. Whatever
 * else their previous streams carried never reached them, and is handed back.
 */
export async function takeOverAttempts(tx: Transaction, takeovers: Takeover[]): Promise<Map<string, Run>[]> {
  const previousIds = new Set(takeovers.flatMap(({ previousId }) => previousId ?? []));
  const named = takeovers.flatMap(({ heldTokens }, index) =>
    heldTokens.flatMap((token) => {
      const lease = tx.context.tokens.readAttempt(tx.namespace, token);
      return lease ? { token, lease, index } : [];
    }),
  );
  const carried = await findAttemptsOfWatchers(tx, [...previousIds]);
  const runs = await lockRuns(tx, tx.namespace, [...carried, ...named.map(({ lease }) => lease.seq)]);
  // The leases are locked after the runs, so that they can be renewed for as long as this waits for a run.
  await supersedeWatchers(tx, [...previousIds], tx.now + GRACE_MS);

  const kept = takeovers.map(() => new Map<string, Run>());
  const unnamed = new Map(runs);
  for (const { token, lease, index } of named) {
    const run = runs.get(lease.seq);
    if (!isCurrent(run, lease)) continue;
    const moved = { ...run, watcherId: (takeovers[index] as Takeover).watcherId };
    runs.set(run.seq, moved);
    unnamed.delete(run.seq);
    kept[index]?.set(token, moved);
    tx.changeRun(run, moved);
  }
  for (const run of unnamed.values()) {
    if (run.state === "EXECUTING" && previousIds.has(run.watcherId)) handBack(tx, run);
  }
  return kept;
}
