import * as fc from "fast-check";
import { expect, test } from "vitest";
import { packAttempts, unpackAttempts } from "./packed-attempts.ts";

const time = fc.integer({ min: 0, max: 4e12 });
const attempt = fc.record(
  {
    number: fc.nat(),
    leaseId: fc.nat(),
    startTime: time,
    endTime: time,
    worker: fc.constantFrom("a", "b"),
    outcome: fc.constantFrom("failed" as const, "lost" as const),
    error: fc.constantFrom("boom", "", undefined),
    lateOutcome: fc.constant("succeeded" as const),
  },
  { requiredKeys: ["number", "leaseId", "startTime", "endTime", "worker", "outcome"] },
);

test("any attempts come back from their stored form as they were", () => {
  const property = fc.property(fc.array(attempt), (attempts) => {
    expect(unpackAttempts(JSON.parse(JSON.stringify(packAttempts(attempts))))).toEqual(attempts);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("an attempt that ends as the previous one did adds only its numbers", () => {
  const failure = { worker: "a", outcome: "failed", error: "boom" } as const;
  const packed = packAttempts([
    { number: 1, leaseId: 7, startTime: 1000, endTime: 1100, ...failure },
    { number: 2, leaseId: 9, startTime: 1500, endTime: 1550, ...failure },
  ]);
  expect([packed.attempts, packed.attemptTimes[1]]).toEqual([[failure], [2, 9, 400, 50, 0]]);
});
