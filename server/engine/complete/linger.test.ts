import { expect, onTestFinished, test, vi } from "vitest";
import { Linger } from "./linger.ts";

function setUp() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const watcher = { load: 0, held: { get: (seq) => ({ resultMayWait: seq !== 0 }) } };
  const linger = new Linger({ takingWork: () => new Set([watcher]) });
  const report = (kind = "succeeded", seq = 1) =>
    linger.wait("default", [{ result: { outcome: { kind } }, lease: { seq } }]);
  return { watcher, report };
}

test("a flow of results is recorded in a few batches", async () => {
  const { report } = setUp();
  const gates = new Set();
  for (let call = 0; call < 100; call++) {
    gates.add(report());
    await vi.advanceTimersByTimeAsync(5);
  }
  expect(gates.size).toBe(6);
});

test("a worker that waits for each answer is held up once a second", async () => {
  const { report } = setUp();
  let heldUp = 0;
  while (performance.now() < 3000) {
    const gate = report();
    if (gate) heldUp++;
    await Promise.all([gate, vi.advanceTimersByTimeAsync(gate ? 20 : 2)]);
  }
  expect(heldUp).toBe(3);
});

test("nothing lingers that something waits for", () => {
  const { watcher, report } = setUp();
  report();
  expect(report()).toBeDefined();
  expect([report("failed"), report("succeeded", 0)]).toEqual([undefined, undefined]);
  watcher.load = 0.6;
  expect(report()).toBeUndefined();
});
