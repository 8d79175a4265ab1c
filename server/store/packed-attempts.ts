// The short form of a live run's attempts. The binary log takes the run's whole row twice at each change, so whatever
// DETAIL says of an attempt is logged four times more for every later one.

import { isDeepStrictEqual } from "node:util";
import type { Attempt } from "../domain/run.ts";

type Ending = Omit<Attempt, "number" | "leaseId" | "startTime" | "endTime">;

export interface PackedAttempts {
  /** Attempts in a row that ended alike share an entry. The last is the latest attempt's, which `Explain` reads in SQL. */
  attempts: Ending[];
  /** One for each attempt. The wait is since the previous attempt's end, and `ending` is an index into `attempts`. */
  attemptTimes: [number: number, leaseId: number, waitMs: number, tookMs: number, ending: number][];
}

export function packAttempts(all: Attempt[]): PackedAttempts {
  const packed: PackedAttempts = { attempts: [], attemptTimes: [] };
  for (const [index, { number, leaseId, startTime, endTime, ...ending }] of all.entries()) {
    if (!isDeepStrictEqual(ending, packed.attempts.at(-1))) packed.attempts.push(ending);
    const waitMs = startTime - (all[index - 1]?.endTime ?? 0);
    packed.attemptTimes.push([number, leaseId, waitMs, endTime - startTime, packed.attempts.length - 1]);
  }
  return packed;
}

export function unpackAttempts({ attempts, attemptTimes }: PackedAttempts): Attempt[] {
  let endTime = 0;
  return attemptTimes.map(([number, leaseId, waitMs, tookMs, ending]) => {
    endTime += waitMs + tookMs;
    return { number, leaseId, startTime: endTime - tookMs, endTime, ...(attempts[ending] as Ending) };
  });
}
