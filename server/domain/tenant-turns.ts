// The order in which tenants' runs start.

import type { Run } from "./run.ts";

/** The first of each list, then the second of each, and so on. */
export function inTurns<T>(lists: T[][]): T[] {
  const dealt: T[] = [];
  for (let [round, open] = [0, lists]; open.length > 0; round++) {
    open = open.filter((list) => round < list.length);
    for (const list of open) dealt.push(list[round] as T);
  }
  return dealt;
}

/** Orders runs that have just been fired: tenants in turns, and each one's oldest first and then by priority. */
export function inTurnsOfTenants(runs: Run[]): Run[] {
  if (runs.every((run) => run.tenant === undefined)) return runs;
  const sorted = runs.toSorted((a, b) => a.dueTime - b.dueTime || b.priority - a.priority);
  // The noisiest tenant has the oldest runs too, so it goes last in each round.
  return inTurns([...Map.groupBy(sorted, (run) => run.tenant).values()].sort((a, b) => a.length - b.length));
}
