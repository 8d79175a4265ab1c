import { sql } from "kysely";
import type { Key } from "../../domain/key.ts";
import {
  ENDED_STATES,
  type EndedRun,
  type EndedState,
  LIVE_STATES,
  type LiveState,
  type Occurrence,
  type Run,
  runId,
} from "../../domain/run.ts";
import { withLongErrors } from "../attempt-errors.ts";
import { allOf, equals, keyIsAmong } from "../conditions.ts";
import { idList, rows, type Session, textList } from "../database.ts";
import { decodeEndedRun } from "../history.ts";
import { findJobsByKey } from "../jobs.ts";
import { decodeRun } from "../runs.ts";
import type { HistoryRow, JobRow, RunRow } from "../tables.ts";
import { type Listing, type ListingSource, listFrom, loadBy, type PageRequest, type RowKey } from "./listing.ts";

export interface ListedRun {
  run: Run | EndedRun;
  jobKey: Key;
}

export interface RunFilter {
  namespace: string;
  jobKey?: Key;
  group?: string;
  handler?: string;
  tenant?: string;
  /** Any state when empty. */
  states: (LiveState | EndedState)[];
  /** Inclusive. With either bound, live runs are left out. */
  endedFrom?: number;
  /** Exclusive. */
  endedBefore?: number;
}

type RunPath = Omit<ListingSource<ListedRun>, "table" | "load">;
type JobKeyColumns = { [Column in "JOB_GROUP" | "JOB_NAME"]: JobRow[Column] | null };

export async function getRun(session: Session, namespace: string, run: Occurrence): Promise<ListedRun | undefined> {
  const where = sql`x.JOB_ID = ${run.jobId} AND x.SCHED_TIME = ${run.scheduledTime} AND x.TRIGGER_ID = ${run.triggerId}`;
  // A run moves to the history when it ends, and back when it is retried, so one look at each could miss it.
  for (const find of [findLive, findEnded, findLive]) {
    const [found] = await find(session, where);
    if (found) return found.run.namespace === namespace ? found : undefined;
  }
  return undefined;
}

/** Live runs, then ended ones: a job's by scheduled time, and otherwise by end time, newest first. */
export async function* listRuns(session: Session, filter: RunFilter, page: PageRequest): Listing<ListedRun> {
  const { namespace, jobKey, group, handler, tenant, states, endedFrom, endedBefore } = filter;
  const isWanted = (state: LiveState | EndedState) => states.length === 0 || states.includes(state);
  const inTime =
    (endedFrom ?? endedBefore) === undefined
      ? undefined
      : sql`END_TIME >= ${endedFrom ?? Number.MIN_SAFE_INTEGER} AND END_TIME < ${endedBefore ?? Number.MAX_SAFE_INTEGER}`;
  const [liveStates, endedStates] = [inTime ? [] : LIVE_STATES.filter(isWanted), ENDED_STATES.filter(isWanted)];
  if (liveStates.length + endedStates.length === 0) return undefined;
  const [handled, ofTenant] = [equals("HANDLER", handler), equals("TENANT", tenant)];
  const grouped =
    group === undefined ? undefined : sql`(SELECT JOB_GROUP FROM DETENT_JOBS j WHERE j.JOB_ID = x.JOB_ID) = ${group}`;

  let live: RunPath[];
  let ended: RunPath;
  if (jobKey) {
    const [job] = await findJobsByKey(session, namespace, [jobKey]);
    if (!job || (group ?? jobKey.group) !== jobKey.group) return undefined;
    const ranges = [sql`JOB_ID = ${job.id}`];
    const keep = [handled, ofTenant, sql`STATE IN ${textList([...liveStates, ...endedStates])}`];
    live = [{ index: "IDX_RUNS_JOB", ranges, order: ["RUN_SEQ DESC"], keep }];
    ended = {
      index: "PRIMARY",
      ranges,
      order: ["SCHED_TIME DESC", "TRIGGER_ID DESC"],
      id: "JOB_ID",
      keep: [...keep, inTime],
    };
  } else {
    const inState = (state: string) => sql`STATE = ${state} AND SCHED_NAME = ${namespace}`;
    live = liveStates.map((state) => ({
      index: "IDX_RUNS_QUEUE",
      ranges: [allOf([inState(state), handled, handled && ofTenant])],
      order: [
        ...(handled ? [] : ["HANDLER"]),
        ...(handled && ofTenant ? [] : ["TENANT"]),
        "DUE_TIME",
        "PRIORITY DESC",
        "RUN_SEQ",
      ],
      keep: [grouped, ofTenant],
    }));
    ended = {
      index: "IDX_HISTORY_END",
      ranges: endedStates.map((state) => allOf([inState(state), inTime])),
      order: ["END_TIME DESC", "JOB_ID DESC", "SCHED_TIME DESC", "TRIGGER_ID DESC"],
      keep: [handled, grouped, ofTenant],
    };
  }

  // A run that ends while the page is being read is met a second time, in the history.
  const listed = new Set<string>();
  const loadLive = loadBy("RUN_SEQ", async (seqs: number[]) => {
    const found = (await findLive(session, sql`x.RUN_SEQ IN ${idList(seqs)}`)).filter(
      ({ run }) => isWanted(run.state) && !listed.has(runId(run)),
    );
    for (const { run } of found) listed.add(runId(run));
    return new Map(found.map((each) => [each.run.seq, each]));
  });
  const loadEnded = async (keys: RowKey[]) => {
    const tuples = keys.map((key) => [key.JOB_ID, key.SCHED_TIME, key.TRIGGER_ID] as number[]);
    const found = await findEnded(session, keyIsAmong(session, "x.JOB_ID, x.SCHED_TIME, x.TRIGGER_ID", tuples));
    const byId = new Map(found.map((each) => [runId(each.run), each]));
    const ids = keys.map((key) => runId(occurrenceOf(key)));
    return ids.map((id) => (listed.has(id) ? undefined : byId.get(id)));
  };

  const sources = live.map((path): ListingSource<ListedRun> => ({ table: "DETENT_RUNS", ...path, load: loadLive }));
  if (endedStates.length > 0) sources.push({ table: "DETENT_HISTORY", ...ended, load: loadEnded });
  return yield* listFrom(session, sources, page);
}

function occurrenceOf({ JOB_ID, TRIGGER_ID, SCHED_TIME }: RowKey): Occurrence {
  return { jobId: Number(JOB_ID), triggerId: Number(TRIGGER_ID), scheduledTime: Number(SCHED_TIME) };
}

const runFinder =
  <Row, Decoded extends Run | EndedRun>(table: string, decode: (row: Row) => Decoded) =>
  async (session: Session, where: unknown): Promise<{ run: Decoded; jobKey: Key }[]> => {
    const query = sql<Row & JobKeyColumns>`
      SELECT x.*, j.JOB_GROUP, j.JOB_NAME FROM ${sql.raw(table)} x LEFT JOIN DETENT_JOBS j ON j.JOB_ID = x.JOB_ID
      WHERE ${where}`;
    const found = await rows(session, query);
    const runs = await withLongErrors(session, found.map(decode));
    return found.map((row, index) => ({
      run: runs[index] as Decoded,
      jobKey: { group: row.JOB_GROUP ?? "", name: row.JOB_NAME ?? "" },
    }));
  };

const findLive = runFinder<RunRow, Run>("DETENT_RUNS", decodeRun);
const findEnded = runFinder<HistoryRow, EndedRun>("DETENT_HISTORY", decodeEndedRun);
