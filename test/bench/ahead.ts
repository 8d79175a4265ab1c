import { setTimeout as sleep } from "node:timers/promises";
import type { Lab } from "./lab.ts";
import { type Batching, storeJobs } from "./work.ts";

/** Storing ran into the time that was to be measured. The trial is void, and is run again with a longer lead. */
export class Overrun extends Error {}

const HEADROOM = 1.25;
const QUIET_MS = 700;
const WARM_UP_MS = 500;
/** How long storing took last time, for each kind of work. A new kind is taken to be like the plain one. */
const msPerJob = new Map([["plain", 0.15]]);

/** Stores jobs for a whole second that comes shortly after the last of them is stored, and returns that instant. */
export async function storeAhead(
  lab: Lab,
  kind: string,
  count: number,
  requestOf: (i: number, instant: number) => object,
  batching?: Batching,
): Promise<number> {
  const startedAt = Date.now();
  const expectedMs = WARM_UP_MS + count * (msPerJob.get(kind) ?? msPerJob.get("plain"));
  const learn = (tookMs: number) => msPerJob.set(kind, Math.max(0, tookMs - WARM_UP_MS) / count);
  const instant = Math.ceil((startedAt + expectedMs * HEADROOM + QUIET_MS) / 1000) * 1000;
  const checkTime = (stored: number) => {
    if (Date.now() < instant - QUIET_MS / 2) return;
    // The first calls to a fresh server are the slowest, so a guess from a few of them is held within bounds.
    learn((Date.now() - startedAt) * Math.min(count / Math.max(stored, 1), 4) * HEADROOM);
    throw new Overrun(`only about ${stored} of ${count} jobs were stored in time`);
  };
  const timely = (i: number) => {
    checkTime(i);
    return requestOf(i, instant);
  };
  await storeJobs(lab.detent.rpc, count, timely, batching);
  checkTime(count);
  learn(Date.now() - startedAt);
  return instant;
}

export const sleepUntil = (instant: number) => sleep(Math.max(0, instant - Date.now()));
