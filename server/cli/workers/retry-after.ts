import type { IncomingHttpHeaders } from "node:http";

/** A longer wait is more likely a mistake, such as an epoch time given as seconds, and would strand the run. */
const LONGEST_WAIT_MS = 86_400_000;

/** How long an answer's Retry-After asks to wait. A date counts from the answer's own Date, since clocks differ. */
export function retryAfterMs(headers: IncomingHttpHeaders, now: number): number | undefined {
  const text = headers["retry-after"]?.trim() ?? "";
  const isSeconds = /^\d+(\.\d+)?$/.test(text);
  const waitMs = isSeconds ? Number(text) * 1000 : instantOf(text) - (instantOf(headers.date ?? "") || now);
  return waitMs > 0 ? Math.min(waitMs, LONGEST_WAIT_MS) : undefined;
}

/** HTTP's oldest form of date names no zone, and Date would read it in the host's. */
function instantOf(text: string): number {
  if (!/\d\d:\d\d:\d\d/.test(text)) return Number.NaN;
  return Date.parse(/:\d\d \d{4}$/.test(text) ? `${text} GMT` : text);
}
