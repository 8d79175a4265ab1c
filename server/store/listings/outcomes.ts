// How the runs of some jobs or handlers have fared lately. Every read here stops after a fixed number of rows.

import { sql } from "kysely";
import type { EndedState, LiveState, Occurrence } from "../../domain/run.ts";
import { rows, rowsOfAll, type Session, textList } from "../database.ts";

export interface RecentRun extends Occurrence {
  state: LiveState | EndedState;
  /** Of the last attempt of a run that has ended. */
  durationMs: number | null;
  retrying: number;
}

export interface HandlerOutcomes {
  retrying: number;
  failed: number;
  lastFailureTime?: number;
  lastSuccessTime?: number;
}

export const FAILED_STATES: EndedState[] = ["FAILED", "EXPIRED", "LOST"];

const RECENT_RUNS = 20;
/** Records of skips lie among a job's runs, so more rows are read than are wanted. */
const HISTORY_READ_PER_JOB = 60;
const LIVE_RUNS_READ_PER_HANDLER = 100;
const HISTORY_READ_PER_STATE = 2000;
const LATELY_MS = 86_400_000;

/** 1 for a live run of which an attempt has failed or timed out. A snooze is no failure. */
const isRetrying = ({ dialect }: Session) =>
  sql`CASE WHEN ${sql.raw(dialect.expressions.jsonInteger("DETAIL", "failures"))} > 0 THEN 1 ELSE 0 END`;

/** Each job's latest runs, newest first. */
export async function findRecentRuns(session: Session, jobIds: number[]): Promise<Map<number, RecentRun[]>> {
  const { use } = session.dialect;
  const columns = sql`JOB_ID AS jobId, TRIGGER_ID AS triggerId, SCHED_TIME AS scheduledTime, STATE AS state`;
  const live = (id: number) => sql`
    SELECT ${columns}, NULL AS durationMs, ${isRetrying(session)} AS retrying FROM DETENT_RUNS ${use("IDX_RUNS_JOB")}
    WHERE JOB_ID = ${id} ORDER BY RUN_SEQ DESC LIMIT ${sql.lit(RECENT_RUNS)}`;
  const ended = (id: number) => sql`
    SELECT ${columns}, CASE WHEN FIRED_TIME > 0 AND STATE IN ('SUCCEEDED', 'FAILED') THEN END_TIME - FIRED_TIME END
      AS durationMs, 0 AS retrying
    FROM DETENT_HISTORY ${use("PRIMARY")} WHERE JOB_ID = ${id} ORDER BY SCHED_TIME DESC LIMIT ${sql.lit(HISTORY_READ_PER_JOB)}`;
  const found = await rowsOfAll<RecentRun>(
    session,
    jobIds.flatMap((id) => [live(id), ended(id)]),
  );
  const runs = found.filter(({ state }) => state !== "SKIPPED").sort((a, b) => b.scheduledTime - a.scheduledTime);
  return new Map([...Map.groupBy(runs, (run) => run.jobId)].map(([id, own]) => [id, own.slice(0, RECENT_RUNS)]));
}

interface EndedCount {
  handler: string;
  count: number;
  latest: number;
}

/** Counts the newest runs that ended in each of the states, by handler. A handler may have a row for each state. */
export function countLatelyEnded(session: Session, namespace: string, states: EndedState[]): Promise<EndedCount[]> {
  const { use, now } = session.dialect;
  const inState = (state: EndedState) => sql`
    SELECT HANDLER AS handler, COUNT(*) AS count, MAX(END_TIME) AS latest FROM (
      SELECT HANDLER, END_TIME FROM DETENT_HISTORY ${use("IDX_HISTORY_END")}
      WHERE SCHED_NAME = ${namespace} AND STATE = ${state} AND END_TIME >= ${now} - ${sql.lit(LATELY_MS)}
      ORDER BY END_TIME DESC LIMIT ${sql.lit(HISTORY_READ_PER_STATE)}) newest
    GROUP BY HANDLER`;
  return rowsOfAll(session, states.map(inState));
}

/** The outcomes of each of `handlers`, in their order. */
export async function findHandlerOutcomes(
  session: Session,
  namespace: string,
  handlers: string[],
): Promise<HandlerOutcomes[]> {
  // A run that waits for its retry is due later than those that are ready, so the queue is read from its far end.
  const retrying = (handler: string, state: LiveState) => sql`
    SELECT ${sql.lit(handlers.indexOf(handler))} AS place, COALESCE(SUM(RETRYING), 0) AS count FROM (
      SELECT ${isRetrying(session)} AS RETRYING FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_QUEUE")}
      WHERE STATE = ${state} AND SCHED_NAME = ${namespace} AND HANDLER = ${handler}
      ORDER BY TENANT DESC, DUE_TIME DESC LIMIT ${sql.lit(LIVE_RUNS_READ_PER_HANDLER)}) latest`;
  const queries = handlers.flatMap((handler) => [retrying(handler, "QUEUED"), retrying(handler, "EXECUTING")]);
  const retries = Map.groupBy(await rowsOfAll<{ place: number; count: number }>(session, queries), (row) => row.place);
  const failures = Map.groupBy(await countLatelyEnded(session, namespace, FAILED_STATES), (row) => row.handler);
  const successes = Map.groupBy(await countLatelyEnded(session, namespace, ["SUCCEEDED"]), (row) => row.handler);

  const total = (found: { count: number }[] = []) => found.reduce((sum, { count }) => sum + count, 0);
  const latest = (found?: EndedCount[]) => found && Math.max(...found.map((row) => row.latest));
  const outcomes: HandlerOutcomes[] = [];
  for (const [place, handler] of handlers.entries()) {
    const lastFailureTime = latest(failures.get(handler));
    outcomes.push({
      retrying: Math.min(total(retries.get(place)), LIVE_RUNS_READ_PER_HANDLER),
      failed: total(failures.get(handler)),
      lastFailureTime,
      lastSuccessTime:
        latest(successes.get(handler)) ??
        (lastFailureTime && (await findRecovery(session, namespace, handler, lastFailureTime))),
    });
  }
  return outcomes;
}

/** A rare handler's successes are soon buried under others'. The job that failed last may still show one. */
async function findRecovery(
  session: Session,
  namespace: string,
  handler: string,
  failureTime: number,
): Promise<number | undefined> {
  const failed = sql<{ JOB_ID: number }>`
    SELECT JOB_ID FROM DETENT_HISTORY ${session.dialect.use("IDX_HISTORY_END")}
    WHERE SCHED_NAME = ${namespace} AND STATE IN ${textList(FAILED_STATES)} AND END_TIME = ${failureTime}
      AND HANDLER = ${handler} LIMIT 1`;
  const [job] = await rows(session, failed);
  const query = sql<{ latest: number | null }>`
    SELECT MAX(END_TIME) AS latest FROM (
      SELECT STATE, END_TIME FROM DETENT_HISTORY ${session.dialect.use("PRIMARY")} WHERE JOB_ID = ${job?.JOB_ID ?? 0}
      ORDER BY SCHED_TIME DESC LIMIT ${sql.lit(RECENT_RUNS)}) newest
    WHERE STATE = 'SUCCEEDED'`;
  return (await rows(session, query))[0]?.latest ?? undefined;
}
