import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../server/limits.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { onceAt, range, request } from "./work.ts";

/** As in Main.java: storing stays at most this many jobs ahead of running. */
const AHEAD = 10_000;
const POLL_MS = 50;

/**
 * One-shot jobs are scheduled for now, run and trimmed, all at once and as fast as they can be. The time runs until no
 * row of any of them is left, and InnoDB has purged them. History is kept for a second, which counts too.
 */
export async function wholeLife(bench: Bench, fullCount: number): Promise<Figures> {
  const count = bench.sized(fullCount);
  await using lab = await Lab.open(bench, { args: ["--history-retention", "1s"] });
  await lab.startWorkers({ jobs: count });
  const used = lab.meter();
  const startedAt = Date.now();
  for (const first of range(count, LIMITS.batch_size)) {
    if (first > AHEAD) await lab.tally(first - AHEAD);
    const due = onceAt(Date.now());
    const size = Math.min(LIMITS.batch_size, count - first);
    // With so short a retention, a slow call's "now" can be older than Detent's memory.
    const requests = Array.from({ length: size }, (_, i) => ({ ...request(first + i, due), runForgotten: true }));
    await lab.detent.rpc.scheduleJobs({ requests });
  }
  const { ran, repeated, committedAt } = await lab.tally(count);
  assert.deepEqual({ ran, repeated }, { ran: count, repeated: 0 });
  await trimmed(lab);
  const figures: Figures = { ...(await lab.rateOf(count, (Date.now() - startedAt) / 1000)), ...used() };
  const cpuUsPerJob = ((figures.serverCpuS + figures.mysqlCpuS) * 1e6) / count;
  return { ...figures, allRanAfterS: (committedAt - startedAt) / 1000, ...(figures.mysqlCpuS && { cpuUsPerJob }) };
}

async function trimmed(lab: Lab): Promise<void> {
  const tables = ["DETENT_JOBS", "QRTZ_TRIGGERS", "DETENT_RUNS", "DETENT_HISTORY"];
  // The newest rows are the last to go, so looking at those crosses none that wait for purge.
  const isLeft = (table: string) => lab.database.query(`SELECT 1 FROM ${table} ORDER BY JOB_ID DESC LIMIT 1`);
  const deadline = Date.now() + 300_000;
  for (const table of tables) {
    while ((await isLeft(table)).length > 0) {
      assert(Date.now() < deadline, `${table} still had rows after five minutes`);
      await sleep(POLL_MS);
    }
  }
}
