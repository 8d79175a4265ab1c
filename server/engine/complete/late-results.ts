// Answers results whose attempts are no longer current: repeats, and those that come after a timeout or a lost lease.

import type { Outcome, ResultAnswer } from "../../domain/commands.ts";
import { type EndedRun, type Run, runId } from "../../domain/run.ts";
import { lockEndedRuns, saveHistory } from "../../store/history.ts";
import { lockRuns, lockRunsOfJobs } from "../../store/runs.ts";
import type { Lease } from "../tokens.ts";
import type { Transaction } from "../transaction.ts";

export const ACCEPTED: ResultAnswer = { accepted: true };
export const STALE: ResultAnswer = { accepted: false };

export interface LateResult {
  outcome: Outcome;
  lease: Lease;
}

export async function answerLateResults(tx: Transaction, results: LateResult[]): Promise<ResultAnswer[]> {
  const runs = await lockRunsWherever(
    tx,
    results.map(({ lease }) => lease),
  );
  const answers: ResultAnswer[] = [];
  for (const result of results) answers.push(await answerLate(tx, result, runs.get(runId(result.lease))));
  return answers;
}

/** The runs of these attempts, live or ended, by run id. */
export async function lockRunsWherever(tx: Transaction, leases: Lease[]): Promise<Map<string, Run | EndedRun>> {
  const live = await lockRuns(
    tx,
    tx.namespace,
    leases.map((lease) => lease.seq),
  );
  const ended = await lockEndedRuns(
    tx,
    tx.namespace,
    leases.filter((lease) => !live.has(lease.seq)),
  );
  const found = new Map([...live.values(), ...ended].map((run) => [runId(run), run]));
  // A run that has been retried is live again, in a new row.
  const jobIds = leases.filter((lease) => !found.has(runId(lease))).map((lease) => lease.jobId);
  for (const runs of (await lockRunsOfJobs(tx, jobIds)).values()) for (const run of runs) found.set(runId(run), run);
  return found;
}

/** A repeated result gets the first answer. One that comes too late changes no outcome. */
async function answerLate(
  tx: Transaction,
  { outcome, lease }: LateResult,
  run?: Run | EndedRun,
): Promise<ResultAnswer> {
  const attempts = run?.detail.attempts ?? [];
  const attempt = attempts.find(({ leaseId }) => leaseId === lease.leaseId);
  // An attempt that was handed back leaves no record.
  if (!attempt) return outcome.kind === "released" ? ACCEPTED : STALE;
  if (attempt.outcome === outcome.kind || (attempt.outcome !== "lost" && attempt.outcome !== "timedOut"))
    return ACCEPTED;
  if (run?.state === "LOST" && attempt === attempts.at(-1) && !attempt.lateOutcome && outcome.kind !== "released") {
    const detail = { ...run.detail, attempts: attempts.with(-1, { ...attempt, lateOutcome: outcome.kind }) };
    await saveHistory(tx, [{ ...run, detail }]);
  }
  return STALE;
}
