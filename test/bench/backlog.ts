// A handler has no worker, and its runs pile up. That is when people look at the dashboard, and other work must go on.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { steadyStream } from "./lateness.ts";
import { median, timeMs } from "./statistics.ts";
import { handlerName, jobName, onceAt, range, request, storeJobs } from "./work.ts";

const BACKLOG = 200_000;
const FIRES_PER_SECOND = 200;
const TRIES = 5;

/** Gives the median milliseconds of each read, the lateness of another handler, and the rate once a worker comes. */
export async function behindBacklog(bench: Bench): Promise<Figures> {
  await using lab = await Lab.open(bench);
  const { rpc } = lab.detent;
  const [count, group, handler, due] = [bench.sized(BACKLOG), "backlog", handlerName(1), onceAt(Date.now())];
  await storeJobs(rpc, count, (i) => request(i, due, { group, handler }));
  const deadline = Date.now() + 120_000;
  const queued = "SELECT COUNT(*) AS runs FROM DETENT_RUNS WHERE STATE = 'QUEUED'";
  while ((await lab.database.query(queued))[0].runs !== count) {
    assert(Date.now() < deadline, "the runs were never all queued");
    await sleep(1000);
  }

  const reads = {
    listHandlersMs: () => rpc.listHandlers({}),
    diagnoseMs: () => rpc.diagnose({}),
    listQueuedMs: () => rpc.listRuns({ states: [RunState.QUEUED] }),
    explainMs: () => rpc.explain({ key: { group, name: jobName(count - 1) } }),
  };
  const figures: Figures = {};
  for (const [name, read] of Object.entries(reads)) {
    const times = [];
    for (const _ of range(TRIES)) times.push(await timeMs(read));
    figures[name] = median(times);
  }
  const { p50Ms, p99Ms } = await steadyStream(bench, lab, FIRES_PER_SECOND);

  const startedAt = Date.now();
  await lab.startWorkers({ jobs: count, handlers: 2 });
  const used = lab.meter();
  const { committedAt, ran, repeated } = await lab.tally(count);
  assert.deepEqual({ ran, repeated }, { ran: count, repeated: 0 });
  return { ...(await lab.rateOf(count, (committedAt - startedAt) / 1000)), p50Ms, p99Ms, ...figures, ...used() };
}
