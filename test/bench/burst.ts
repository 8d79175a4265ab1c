import assert from "node:assert/strict";
import { sleepUntil, storeAhead } from "./ahead.ts";
import { type Bench, type Figures, Lab, type LabOptions } from "./lab.ts";
import { type Batching, onceAt, request } from "./work.ts";
import type { WorkerPlan } from "./worker.ts";

export interface Burst extends LabOptions, Batching {
  /** Bursts of one kind take about as long to store. */
  kind?: string;
  count: number;
  requestOf?(i: number, instant: number): object;
  workers?: Partial<WorkerPlan>;
  /** Stops the clock after this long, and gives the rate so far and the number of jobs left. */
  limitS?: number;
  /** Runs before the jobs are stored. What it returns runs after the burst, and may give more figures. */
  prepare?(lab: Lab, count: number): Promise<undefined | ((instant: number) => Promise<Figures>)>;
}

/** Many jobs are stored for one instant. The time runs from that instant until the last result is committed and tidied. */
export async function burst(bench: Bench, options: Burst): Promise<Figures> {
  const { kind = "plain", requestOf = (i, instant) => request(i, onceAt(instant)) } = options;
  const count = bench.sized(options.count);
  await using lab = await Lab.open(bench, options);
  await lab.startWorkers({ jobs: count, ...options.workers });
  const afterwards = await options.prepare?.(lab, count);
  const instant = await storeAhead(lab, kind, count, requestOf, options);

  // The CPU figures include what a node does just before the instant.
  await sleepUntil(instant - 300);
  const used = lab.meter();
  const { limitS } = options;
  const tally = await lab.tally(count, limitS && instant + limitS * 1000);
  if (limitS && tally.committed < count) {
    assert.equal(tally.repeated, 0);
    return { count, perSecond: tally.committed / limitS, unfinished: count - tally.committed, ...used() };
  }
  const seconds = (tally.committedAt - instant) / 1000;
  const figures = { ...(await lab.rateOf(count, seconds)), ...used(), ...(await afterwards?.(instant)) };
  await lab.verify(tally, count, instant);
  return figures;
}
