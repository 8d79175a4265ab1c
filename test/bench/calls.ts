import assert from "node:assert/strict";
import pMap from "p-map";
import { type Bench, type Figures, Lab, type LabOptions } from "./lab.ts";
import { timeMs } from "./statistics.ts";
import { DAY_MS, onceAt, plainRequest, range, request, storeJobs } from "./work.ts";

export const CALLERS = 32;

/** Stores jobs that are due tomorrow, by whatever means `store` has, and checks that they are all there. */
export async function storing(
  bench: Bench,
  fullCount: number,
  store: (lab: Lab, count: number, due: number) => Promise<unknown>,
  options?: LabOptions,
): Promise<Figures> {
  const count = bench.sized(fullCount);
  await using lab = await Lab.open(bench, options);
  const used = lab.meter();
  const tookMs = await timeMs(() => store(lab, count, Date.now() + DAY_MS));
  const figures = { ...(await lab.rateOf(count, tookMs / 1000)), ...used() };
  const [{ found }] = await lab.database.query("SELECT COUNT(*) AS found FROM QRTZ_TRIGGERS");
  assert.equal(found, count);
  return figures;
}

export const fromManyCallers = (count: number, call: (i: number) => Promise<unknown>) =>
  pMap(range(count), async (i) => void (await call(i)), { concurrency: CALLERS });

export const oneByOne = (lab: Lab, count: number, due: number) =>
  fromManyCallers(count, (i) => lab.detent.rpc.scheduleJob(request(i, onceAt(due))));

export const throughSdk = (lab: Lab, count: number, due: number) =>
  fromManyCallers(count, (i) => lab.detent.scheduleJob(plainRequest(i, due)));

export const inBatches = (lab: Lab, count: number, due: number) =>
  storeJobs(lab.detent.rpc, count, (i) => request(i, onceAt(due)));
