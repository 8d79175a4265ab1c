import { setTimeout as sleep } from "node:timers/promises";
import { sleepUntil, storeAhead } from "./ahead.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { onceAt, request } from "./work.ts";

export async function steady(bench: Bench, perSecond: number): Promise<Figures> {
  await using lab = await Lab.open(bench);
  return await steadyStream(bench, lab, perSecond);
}

/** One-shot jobs, stored beforehand, come due evenly for ten seconds. Lateness is taken as the handler begins. */
export async function steadyStream(bench: Bench, lab: Lab, perSecond: number): Promise<Figures> {
  const count = bench.sized(perSecond * 10);
  await lab.startWorkers({ jobs: count });
  const requestOf = (i: number, first: number) => request(i, onceAt(first + Math.floor((i * 1000) / perSecond)));
  await sleepUntil(await storeAhead(lab, "steady", count, requestOf));
  const used = lab.meter();
  const tally = await lab.tally(count);
  const figures = { count, ...tally.lateness, ...used() };
  await lab.verify(tally, count);
  return figures;
}

/**
 * Jobs due now are scheduled on one node and watched on another. Lateness counts from just before the call. The gaps
 * are uneven, so that the calls fall at every phase of the other node's polling.
 */
export async function crossNode(bench: Bench): Promise<Figures> {
  const count = bench.sized(200);
  await using lab = await Lab.open(bench, { nodes: 2 });
  await lab.startWorkers({ jobs: count }, lab.nodes.slice(1));
  await lab.detent.rpc.listNodes({});
  const used = lab.meter();
  for (let i = 0; i < count; i++) {
    await Promise.all([lab.detent.rpc.scheduleJob(request(i, onceAt(Date.now()))), sleep((i * 17) % 41)]);
  }
  const tally = await lab.tally(count);
  const figures = { count, ...tally.lateness, ...used() };
  await lab.verify(tally, count);
  return figures;
}
