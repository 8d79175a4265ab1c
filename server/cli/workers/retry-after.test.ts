import { expect, onTestFinished, test, vi } from "vitest";
import { retryAfterMs } from "./retry-after.ts";

const NOW = Date.parse("1994-11-06T08:49:00Z");

test.for([
  ["120", 120_000],
  ["1.5", 1500],
  ["Sun, 06 Nov 1994 08:49:37 GMT", 37_000],
  ["Sunday, 06-Nov-94 08:49:37 GMT", 37_000],
  ["Sun Nov  6 08:49:37 1994", 37_000],
  ["1798761600", 86_400_000],
  ["9".repeat(400), 86_400_000],
  ["Sun, 06 Nov 1994 08:00:00 GMT", undefined],
  ["0", undefined],
  ["-5", undefined],
  ["soon 2030", undefined],
  ["", undefined],
] as const)("Retry-After: %s", ([text, expected]) => {
  vi.stubEnv("TZ", "Asia/Seoul");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(retryAfterMs({ "retry-after": text }, NOW)).toBe(expected);
});
