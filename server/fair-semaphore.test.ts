import * as fc from "fast-check";
import { expect, test } from "vitest";
import { FairSemaphore } from "./fair-semaphore.ts";

const { signal: never } = new AbortController();

test("owners take turns, and a heavy item is not passed for ever", async () => {
  const semaphore = new FairSemaphore(2);
  const order: string[] = [];
  const use = async (owner: string, weight: number) => {
    const release = await semaphore.acquire(owner, weight, never);
    order.push(owner);
    release?.();
  };
  await Promise.all([...Array.from({ length: 5 }, () => use("busy", 1)), use("heavy", 9), use("quiet", 1)]);
  expect(order).toEqual(["busy", "busy", "busy", "heavy", "quiet", "busy", "busy"]);
});

test("no more than the capacity is ever held by several, and all who stay are admitted", async () => {
  const item = fc.record({
    owner: fc.constantFrom("a", "b", "c"),
    weight: fc.integer({ min: 1, max: 14 }),
    leaves: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(item, { maxLength: 30 }), async (items) => {
    const semaphore = new FairSemaphore(10);
    const leaving = new AbortController();
    let held = 0;
    const admitted = items.map(async ({ owner, weight, leaves }) => {
      const release = await semaphore.acquire(owner, weight, leaves ? leaving.signal : never);
      if (!release) return false;
      held += weight;
      expect(held).toBeLessThanOrEqual(Math.max(10, weight));
      await Promise.resolve();
      held -= weight;
      release();
      return true;
    });
    leaving.abort();
    const results = await Promise.all(admitted);
    expect(items.filter(({ leaves }, index) => !leaves && !results[index])).toEqual([]);
    expect(semaphore.waiting).toBe(0);
  });
  await fc.assert(property, { seed: 14, numRuns: 200 });
});
