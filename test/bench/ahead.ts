import { setTimeout as sleep } from "node:timers/promises";
import type { Lab } from "./lab.ts";
import { type Batching, storeJobs } from "./work.ts";

/** Storing ran into the time that was to be measured. The trial is void, and is run again with a longer lead. */
export class Overrun extends Error {}

const HEADROOM = 1.25;
const QUIET_MS = 700;
const FIRST_GUESS_MS_PER_JOB = 0.15;
/** How long storing took last time, for each kind of work. */
const storingMs = new Map<string, number>();

/** Stores jobs for a whole second that comes shortly after the last of them is stored, and returns that instant. */
export async function storeAhead(
  lab: Lab,
  kind: string,
  count: number,
  requestOf: (i: number, instant: number) => object,
  batching?: Batching,
): Promise<number> {
  const key = `${kind} ${count}`;
  const startedAt = Date.now();
  const expectedMs = storingMs.get(key) ?? 500 + count * FIRST_GUESS_MS_PER_JOB;
  const instant = Math.ceil((startedAt + expectedMs * HEADROOM + QUIET_MS) / 1000) * 1000;
  const checkTime = (stored: number) => {
    if (Date.now() < instant - QUIET_MS / 2) return;
    // The first calls to a fresh server are the slowest, so a guess from a few of them is held within bounds.
    storingMs.set(key, (Date.now() - startedAt) * Math.min(count / Math.max(stored, 1), 4) * HEADROOM);
    throw new Overrun(`only about ${stored} of ${count} jobs were stored in time`);
  };
  const timely = (i: number) => {
    checkTime(i);
    return requestOf(i, instant);
  };
  await storeJobs(lab.detent.rpc, count, timely, batching);
  checkTime(count);
  storingMs.set(key, Date.now() - startedAt);
  return instant;
}

export const sleepUntil = (instant: number) => sleep(Math.max(0, instant - Date.now()));
