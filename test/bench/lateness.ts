import { setTimeout as sleep } from "node:timers/promises";
import { sleepUntil, storeAhead } from "./ahead.ts";
import { type Bench, type Figures, Lab, type LabOptions } from "./lab.ts";
import { onceAt, request } from "./work.ts";
import type { WorkerPlan } from "./worker.ts";

/** A fresh process runs its first few thousand fires in code that V8 has yet to compile. */
const WARM_UP_MS = 5000;
const STEADY_MS = 10_000;
const CALM_MS = 3000;

export async function steady(
  bench: Bench,
  perSecond: number,
  options: LabOptions & { workers?: Partial<WorkerPlan> } = {},
): Promise<Figures> {
  await using lab = await Lab.open(bench, options);
  return await steadyStream(bench, lab, perSecond, options.workers);
}

/**
 * One-shot jobs, stored beforehand, come due evenly: for five seconds of warming up, and then for ten that count.
 * Lateness is taken as the handler begins. `cores` is the CPU of the servers and MySQL, with the tidying afterwards.
 */
export async function steadyStream(
  bench: Bench,
  lab: Lab,
  perSecond: number,
  workers?: Partial<WorkerPlan>,
): Promise<Figures> {
  const [warmUpMs, steadyMs] = [bench.sized(WARM_UP_MS), bench.sized(STEADY_MS)];
  const count = Math.ceil(((warmUpMs + steadyMs) * perSecond) / 1000);
  await lab.startWorkers({ jobs: count, ...workers });
  const requestOf = (i: number, first: number) => request(i, onceAt(first + Math.floor((i * 1000) / perSecond)));
  await sleepUntil((await storeAhead(lab, "steady", count, requestOf)) + warmUpMs);
  const used = lab.meter();
  const cold = await lab.tally(0);
  const tally = await lab.tally(count);
  await lab.settle();
  const usage = used();
  const lateness = { ...tally.lateness, minMs: Math.min(tally.lateness.minMs, cold.lateness.minMs ?? Infinity) };
  await lab.verify({ ...tally, lateness }, count);
  return { count, ...lateness, coldP99Ms: cold.lateness.p99Ms, cores: coresOf(usage, steadyMs), ...usage };
}

const coresOf = ({ serverCpuS, mysqlCpuS = 0 }: Figures, ms: number) => ((serverCpuS + mysqlCpuS) * 1000) / ms;

/**
 * Jobs due now are scheduled on one node and watched on another. Lateness counts from just before the call. The gaps
 * are uneven, so that the calls fall at every phase of the other node's polling. The first tenth, which finds the
 * nodes idle, is given apart. Last comes what the two nodes cost once the work has stopped.
 */
export async function crossNode(bench: Bench): Promise<Figures> {
  const count = bench.sized(500);
  await using lab = await Lab.open(bench, { nodes: 2 });
  await lab.startWorkers({ jobs: count }, lab.nodes.slice(1));
  await lab.detent.rpc.listNodes({});
  const send = async (from: number, to: number) => {
    for (let i = from; i < to; i++) {
      await Promise.all([lab.detent.rpc.scheduleJob(request(i, onceAt(Date.now()))), sleep((i * 17) % 41)]);
    }
  };
  const used = lab.meter();
  const leading = Math.floor(count / 10);
  await send(0, leading);
  const fromIdle = await lab.tally(leading);
  await send(leading, count);
  const tally = await lab.tally(count);
  const figures = { count, ...tally.lateness, fromIdleMaxMs: fromIdle.lateness.maxMs, ...used() };
  await lab.verify(tally, count);

  await lab.settle();
  await sleep(CALM_MS);
  const [idleMs, statementsBefore, usedIdle] = [bench.sized(STEADY_MS), await lab.statements(), lab.meter()];
  await sleep(idleMs);
  const idleCores = coresOf(usedIdle(), idleMs);
  return {
    ...figures,
    idleCores,
    idleStatementsPerSecond: (((await lab.statements()) - statementsBefore) * 1000) / idleMs,
  };
}
