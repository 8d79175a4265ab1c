// Evenly spaced starts, for the rate limit of a handler and of each of its tenants.

/** How far a rate limit lets its subject make up for starts that it was allowed and did not take. */
export const RATE_SLACK_MS = 20;

export interface Pace {
  /** How many attempts may start now. */
  count: number;
  /** When the next may start, once this many have. */
  nextStartTime(started: number): number;
}

/** A `rate` of 0 is no limit. `nextStartTime` is the one that the last start left. */
export function paceOf(rate: number, periodMs: number, nextStartTime: number, now: number): Pace {
  if (rate === 0) return { count: Infinity, nextStartTime: () => 0 };
  const gapMs = periodMs / rate;
  const from = Math.max(nextStartTime, now - Math.min(RATE_SLACK_MS, periodMs / 50));
  return {
    count: Math.max(0, Math.floor((now - from) / gapMs) + 1),
    nextStartTime: (started) => from + started * gapMs,
  };
}
