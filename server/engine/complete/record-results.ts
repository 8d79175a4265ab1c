import type { Result, ResultAnswer } from "../../domain/commands.ts";
import { lockRuns } from "../../store/runs.ts";
import { lockTriggersOfJobs } from "../../store/triggers.ts";
import { applyEffects, type Effect } from "../edits/result-effects.ts";
import { isCurrent, type Lease } from "../tokens.ts";
import type { Transaction } from "../transaction.ts";
import { type EndedAttempt, endAttempts } from "./end-attempts.ts";
import { ACCEPTED, answerLateResults, type LateResult, STALE } from "./late-results.ts";
import { recordOutput } from "./record-output.ts";

export interface Report {
  result: Result;
  /** Absent when the token is not one of ours. */
  lease?: Lease;
}

/** Whether a result also edits its job, which needs a transaction in `edit` mode. */
export const hasEffects = ({ setData, end }: Result): boolean =>
  end !== undefined || (setData !== undefined && Object.keys(setData).length > 0);

/** Ends the attempts whose tokens are current, applies what their results do to their jobs, and answers each report. */
export async function recordResults(tx: Transaction, reports: Report[]): Promise<ResultAnswer[]> {
  const leases = (wanted: (result: Result) => boolean) =>
    reports.flatMap(({ result, lease }) => (lease && wanted(result) ? lease : []));
  // The triggers that the effects may change are locked first, to keep the order of locks.
  await lockTriggersOfJobs(
    tx,
    leases(hasEffects).map((lease) => lease.jobId),
  );
  const runs = await lockRuns(
    tx,
    tx.namespace,
    leases(() => true).map((lease) => lease.seq),
  );
  await recordOutput(
    tx,
    reports.flatMap(({ result: { output }, lease }) => (output && lease ? { output, lease } : [])),
  );

  const answers = reports.map(() => STALE);
  const ended: EndedAttempt[] = [];
  const effects: Effect[] = [];
  const late: (LateResult & { index: number })[] = [];
  for (const [index, { result, lease }] of reports.entries()) {
    if (!lease) continue;
    const run = runs.get(lease.seq);
    if (!isCurrent(run, lease)) {
      late.push({ index, outcome: result.outcome, lease });
      continue;
    }
    runs.delete(run.seq);
    ended.push({ run, ending: result.outcome });
    answers[index] = ACCEPTED;
    if (!hasEffects(result)) continue;
    effects.push({ run, result, warn: (warning) => answers.splice(index, 1, { accepted: true, warning }) });
  }
  await endAttempts(tx, ended);
  if (late.length + effects.length === 0) return answers;

  await tx.flush();
  await applyEffects(tx, effects);
  const lateAnswers = await answerLateResults(tx, late);
  for (const [place, { index }] of late.entries()) answers[index] = lateAnswers[place] as ResultAnswer;
  return answers;
}
