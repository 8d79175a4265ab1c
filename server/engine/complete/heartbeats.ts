import type { Beat, Cancellation } from "../../domain/commands.ts";
import { DEFAULT_POLICY } from "../../domain/job.ts";
import { cut, withDetail } from "../../domain/run-lifecycle.ts";
import { findBriefsOfRuns, NO_CONTENT } from "../../store/job-briefs.ts";
import { lockRuns } from "../../store/runs.ts";
import { isCurrent, SUPERSEDED } from "../tokens.ts";
import type { Transaction } from "../transaction.ts";
import { recordOutput } from "./record-output.ts";

/**
 * Records the output that the beats carry, and gives each current attempt its whole timeout again. Returns, for each
 * call, the attempts that should stop.
 */
export async function extendDeadlines(tx: Transaction, calls: Beat[][]): Promise<Cancellation[][]> {
  const leases = new Map(calls.flat().map(({ token }) => [token, tx.context.tokens.readAttempt(tx.namespace, token)]));
  const runs = await lockRuns(
    tx,
    tx.namespace,
    [...leases.values()].flatMap((lease) => lease?.seq ?? []),
  );
  await recordOutput(
    tx,
    calls.flat().flatMap(({ token, output }) => {
      const lease = leases.get(token);
      return output && lease ? { output, lease } : [];
    }),
  );
  const jobOf = await findBriefsOfRuns(tx, [...runs.values()], NO_CONTENT);
  return calls.map((beats) =>
    beats.flatMap(({ token, progress, outputOnly }) => {
      const lease = leases.get(token);
      const run = lease && runs.get(lease.seq);
      if (!lease || !isCurrent(run, lease)) return { token, reason: SUPERSEDED };
      // A cancelled attempt keeps its deadline, so that a worker which ignores the request cannot hold it for ever.
      if (run.detail.stop?.abort) return { token, reason: run.detail.stop.reason };
      if (outputOnly) return [];
      const dueTime = tx.now + (jobOf(run)?.policy ?? DEFAULT_POLICY).timeoutMs;
      tx.changeRun(run, withDetail({ ...run, dueTime }, progress ? { progress: cut(progress) } : {}));
      return [];
    }),
  );
}
