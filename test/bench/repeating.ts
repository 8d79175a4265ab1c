// Load that goes on by itself: jobs that repeat, spread evenly over their period.

import { setTimeout as sleep } from "node:timers/promises";
import { storeAhead } from "./ahead.ts";
import type { Figures, Lab } from "./lab.ts";
import { everyFrom, request } from "./work.ts";

/** Returns the time of the first fire. */
export const startRepeating = (lab: Lab, jobs: number, periodMs: number): Promise<number> =>
  storeAhead(lab, "repeating", jobs, (i, first) => request(i, spreadOver(periodMs, jobs, i, first)));

export const spreadOver = (periodMs: number, jobs: number, i: number, first: number) =>
  everyFrom(first + Math.floor((i * periodMs) / jobs), periodMs);

/** The rate and lateness of what the workers get in the coming time. */
export async function watchFor(lab: Lab, ms: number): Promise<Figures> {
  const [before, startedAt] = [await lab.tally(0), Date.now()];
  await sleep(ms);
  const after = await lab.tally(0);
  const count = after.ran + after.repeated - before.ran - before.repeated;
  return { count, perSecond: (count * 1000) / (Date.now() - startedAt), ...after.lateness };
}
