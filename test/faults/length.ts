/** `npm run test:faults` waits as long as the field cases say, and holds each recovery to its promised time. */
export const FULL = process.env.MODE === "full";

/** `npm test` takes the shortest wait that still outlasts the timer in question. */
export const seconds = (full: number, short: number) => (FULL ? full : short) * 1_000;

export const LIMIT = { timeout: seconds(900, 150) };

/** Prints a time. Only the full run holds it to its bound: `npm test` shares the machine with other tests. */
export function timed(what: string, ms: number, boundSeconds: number): void {
  const line = `${what}: ${(ms / 1_000).toFixed(1)} s (at most ${boundSeconds} s)`;
  console.log(line);
  if (FULL && ms > boundSeconds * 1_000) throw new Error(line);
}
