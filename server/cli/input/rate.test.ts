import { durationMs } from "@bufbuild/protobuf/wkt";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { rate, rateLimitsOf } from "./rate.ts";

test("two rates that are brought to one period keep their spacing", () => {
  const typed = fc
    .tuple(fc.integer({ min: 1, max: 500 }), fc.integer({ min: 1, max: 90 }), fc.constantFrom("s", "m", "h"))
    .map(([count, length, unit]) => rate(`${count}/${length}${unit}`));
  const keepsSpacing = (whole, perTenant) => {
    const limits = rateLimitsOf(whole, perTenant);
    const periodMs = durationMs(limits.ratePeriod);
    expect([limits.rate, limits.ratePerTenant].every(Number.isInteger)).toBe(true);
    expect(limits.rate * whole.periodMs).toBe(whole.count * periodMs);
    expect(limits.ratePerTenant * perTenant.periodMs).toBe(perTenant.count * periodMs);
  };
  fc.assert(fc.property(typed, typed, keepsSpacing), { seed: 1, numRuns: 300 });
});

test.each(["5/0s", "5/m/s", "0/s", "five"])("%j is refused as a rate", (text) => {
  expect(() => rate(text)).toThrow("Give a");
});
