// Counts live runs by handler. Each read takes a bounded part of the index, and skips the rest of a long queue.

import { sql } from "kysely";
import type { LiveState } from "../domain/run.ts";
import { allOf, type Condition, equals } from "./conditions.ts";
import { rows, type Session } from "./database.ts";
import { type IndexPath, nextKeys, orderBy } from "./paging.ts";

/** One handler's runs are counted up to this many. */
export const MOST_COUNTED = 10_000;
/** Once a walk has counted this many runs in long queues, it counts only a window's worth of each further one. */
const COUNT_BUDGET = 200_000;
const WINDOW = 500;

/** The runs of one handler in one state. */
export interface RunCount {
  namespace: string;
  handler: string;
  /** Of those that are due. */
  count: number;
  /** There are at least `count`. */
  isCapped: boolean;
  /** The earliest DUE_TIME among them. */
  since: number | null;
}

export interface RunCountFilter {
  state: LiveState;
  /** Default: all. */
  namespace?: string;
  /** With `namespace`. */
  afterHandler?: string;
  /** Runs with a later DUE_TIME are not counted, but their handlers are still given. Without it, none are counted. */
  dueBy?: number;
}

/** In the order of namespaces and handlers. */
export async function* countRunsByHandler(session: Session, filter: RunCountFilter): AsyncGenerator<RunCount> {
  const { state, namespace, afterHandler, dueBy } = filter;
  const path: IndexPath = {
    table: "DETENT_RUNS",
    index: "IDX_RUNS_QUEUE",
    ranges: [allOf([equals("STATE", state), equals("SCHED_NAME", namespace)])],
    order: namespace === undefined ? ["SCHED_NAME", "HANDLER"] : ["HANDLER"],
    id: "DUE_TIME",
  };
  const due = sql`CASE WHEN DUE_TIME <= ${dueBy ?? null} THEN DUE_TIME END`;
  const groups = sql.raw(path.order.join());
  let budget = COUNT_BUDGET;
  for (let after = afterHandler === undefined ? [] : [afterHandler]; ; ) {
    const query = sql<{ SCHED_NAME?: string; HANDLER: string; RUNS: number; DUE: number; SINCE: number | null }>`
      SELECT ${groups}, COUNT(*) AS RUNS, COUNT(${due}) AS DUE, MIN(${due}) AS SINCE
      FROM ${nextKeys(session, path, after, WINDOW)} GROUP BY ${groups} ORDER BY ${groups}`;
    const found = await rows(session, query);
    const counts = found.map(({ SCHED_NAME = namespace as string, HANDLER, DUE, SINCE }) => ({
      namespace: SCHED_NAME,
      handler: HANDLER,
      count: DUE,
      isCapped: false,
      since: SINCE,
    }));
    // A full window may end in the middle of its last handler.
    const cut = found.reduce((sum, { RUNS }) => sum + RUNS, 0) === WINDOW ? counts.pop() : undefined;
    yield* counts;
    if (!cut) return;
    const last =
      dueBy === undefined ? cut : await countQueue(session, state, cut, dueBy, budget > 0 ? MOST_COUNTED : WINDOW);
    budget -= last.count;
    yield last;
    after = namespace === undefined ? [last.namespace, last.handler] : [last.handler];
  }
}

/** Tenants' runs are in the order of their tenants, so those that are not due yet use up the count too. */
async function countQueue(session: Session, state: LiveState, queue: RunCount, dueBy: number, most: number) {
  const part = (which: Condition, order: string) => sql`
    SELECT * FROM (
      SELECT DUE_TIME FROM DETENT_RUNS ${session.dialect.use("IDX_RUNS_QUEUE")}
      WHERE STATE = ${state} AND SCHED_NAME = ${queue.namespace} AND HANDLER = ${queue.handler} AND ${which}
      ${orderBy([order], most + 1)}) part`;
  const due = sql`CASE WHEN DUE_TIME <= ${dueBy} THEN DUE_TIME END`;
  const query = sql<{ RUNS: number; DUE: number; SINCE: number | null }>`
    SELECT COUNT(*) AS RUNS, COUNT(${due}) AS DUE, MIN(${due}) AS SINCE FROM (
      ${part(sql`TENANT = '' AND DUE_TIME <= ${dueBy}`, "DUE_TIME")} UNION ALL ${part(sql`TENANT > ''`, "TENANT")}) queued`;
  const [{ RUNS, DUE, SINCE } = { RUNS: 0, DUE: 0, SINCE: null }] = await rows(session, query);
  return { ...queue, count: Math.min(DUE, most), isCapped: RUNS > most, since: SINCE };
}
