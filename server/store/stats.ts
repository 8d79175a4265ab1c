// DETENT_STATS: each node's counts for each ten seconds, and the measure of the backlog that goes into them.

import { countRunsByHandler } from "./backlog.ts";
import { insertRows } from "./bulk.ts";
import type { Session } from "./database.ts";
import type { StatsRow } from "./tables.ts";

export function saveStats(session: Session, buckets: StatsRow[]): Promise<void> {
  return insertRows(session, "DETENT_STATS", buckets, "replace");
}

/** The runs of one handler that are ready to start. */
export interface Backlog {
  namespace: string;
  handler: string;
  count: number;
  /** There are at least `count`. */
  isCapped?: boolean;
  oldestReadyTime: number;
}

export async function measureBacklog(session: Session, now: number): Promise<Backlog[]> {
  const counts = await Array.fromAsync(countRunsByHandler(session, { state: "QUEUED", dueBy: now }));
  return counts.flatMap(({ since, ...count }) => (since === null ? [] : { ...count, oldestReadyTime: since }));
}
