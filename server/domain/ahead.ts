// How edits meet runs that a node has committed ahead of their time. Such a run has moved its trigger's mark into the
// future. So the edit is judged as of the run's instant, counts the run as begun, and is not answered before then.

import type { Run } from "./run.ts";

/** No run is committed further ahead of its time than this. A time beyond it means that the clock was set back. */
export const FURTHEST_AHEAD_MS = 500;

const isAhead = (time: number, now: number): boolean => time > now && time <= now + FURTHEST_AHEAD_MS;

/** The instant of the last of these runs that is ahead of its time, or else `now`. */
export function timeAfter(runs: readonly Run[], now: number): number {
  return runs.reduce((last, { scheduledTime: time }) => (isAhead(time, now) ? Math.max(last, time) : last), now);
}
