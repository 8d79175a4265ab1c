// DETENT_ATTEMPT_ERRORS: the long error messages of live runs. The binary log takes a run's whole row twice at each
// change, so messages that stayed in its DETAIL would be logged again at every later attempt. History holds its own.

import { sql } from "kysely";
import { digest } from "../domain/digest.ts";
import { type Attempt, type EndedRun, type Occurrence, type Run, runId } from "../domain/run.ts";
import { deleteRowsByKey, insertRows } from "./bulk.ts";
import { keyIsAmong } from "./conditions.ts";
import { rows, type Session, type Value } from "./database.ts";
import type { RowChanges } from "./row-changes.ts";
import type { Tables } from "./tables.ts";

const LONGEST_IN_PLACE = 100;
const RUN_KEY = "JOB_ID, SCHED_TIME, TRIGGER_ID";

type ErrorRow = Tables["DETENT_ATTEMPT_ERRORS"];
type StoredAttempt = Attempt & { errorIsReason?: true };

const keyOf = (run: Occurrence): Value[] => [run.jobId, run.scheduledTime, run.triggerId];
const isLong = ({ error }: Pick<Attempt, "error">): boolean => (error?.length ?? 0) > LONGEST_IN_PLACE;

/** A corrupt row's DETAIL may hold anything. */
function attemptsOf(run: Run | EndedRun | undefined): Attempt[] {
  const attempts = run?.detail.attempts;
  return Array.isArray(attempts) ? attempts.filter((attempt) => attempt) : [];
}

/** A live run's attempts as its row holds them. */
export function withoutLongErrors(run: Run): Attempt[] {
  return attemptsOf(run).map(({ error, ...attempt }) =>
    isLong({ error }) ? { ...attempt, errorId: digest(error) } : { ...attempt, error },
  );
}

/** An ended run's attempts as its row holds them: a long message that is also the run's reason stands only there. */
export function withoutReasonAsError(run: EndedRun): StoredAttempt[] {
  return attemptsOf(run).map((attempt) =>
    isLong(attempt) && attempt.error === run.reason ? { ...attempt, error: undefined, errorIsReason: true } : attempt,
  );
}

export function withReasonAsError(run: EndedRun): Attempt[] {
  return attemptsOf(run).map(({ errorIsReason, ...attempt }: StoredAttempt) =>
    errorIsReason ? { ...attempt, error: run.reason } : attempt,
  );
}

/** Stores each long message once for its run, and deletes those that the run lists no more. */
export async function saveLongErrors(tx: Session, runs: RowChanges<Run>): Promise<void> {
  const added: ErrorRow[] = [];
  const dropped: Value[][] = [];
  const idsOf = (run: Run | undefined) =>
    new Set(attemptsOf(run).flatMap((each) => (isLong(each) ? digest(each.error) : (each.errorId ?? []))));
  for (const { before, after } of runs.all()) {
    if (before?.detail.attempts === after?.detail.attempts) continue;
    const [stored, listed] = [idsOf(before), idsOf(after)];
    for (const id of stored.difference(listed)) dropped.push([...keyOf(before as Run), id]);
    for (const { error } of attemptsOf(after).filter(isLong)) {
      const { jobId: JOB_ID, scheduledTime: SCHED_TIME, triggerId: TRIGGER_ID } = after as Run;
      added.push({ JOB_ID, SCHED_TIME, TRIGGER_ID, ERROR_ID: digest(error), ERROR: error as string });
    }
  }
  await deleteRowsByKey(tx, "DETENT_ATTEMPT_ERRORS", `${RUN_KEY}, ERROR_ID`, dropped);
  await insertRows(tx, "DETENT_ATTEMPT_ERRORS", added, "ignore");
}

/** The same runs, with their long messages in place. It reads nothing unless one of them has any. */
export async function withLongErrors<R extends Run | EndedRun>(session: Session, runs: R[]): Promise<R[]> {
  const lacking = new Set(runs.filter((run) => run.detail.attempts && attemptsOf(run).some((each) => each.errorId)));
  if (lacking.size === 0) return runs;
  const query = sql<Occurrence & { id: string; error: string }>`
    SELECT JOB_ID AS jobId, SCHED_TIME AS scheduledTime, TRIGGER_ID AS triggerId, ERROR_ID AS id, ERROR AS error
    FROM DETENT_ATTEMPT_ERRORS WHERE ${keyIsAmong(session, RUN_KEY, [...lacking].map(keyOf))}`;
  const errors = new Map((await rows(session, query)).map((row) => [`${runId(row)} ${row.id}`, row.error]));
  return runs.map((run) => {
    if (!lacking.has(run)) return run;
    const attempts = attemptsOf(run).map(({ errorId, ...attempt }) => ({
      ...attempt,
      error: attempt.error ?? errors.get(`${runId(run)} ${errorId}`),
    }));
    return { ...run, detail: { ...run.detail, attempts } };
  });
}
