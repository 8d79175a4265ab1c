import { expect, test } from "vitest";
import { RunQueues } from "./run-queues.ts";
import type { Watchers } from "./watchers.ts";

test("a poll during a claim does not put the handler that was served ahead of the one that waited", () => {
  const queues = new RunQueues("default", { hasRoom: () => true } as unknown as Watchers);
  for (const handler of ["served", "waited"]) queues.expectRun(handler, 0);
  expect(queues.takeReady(0)).toEqual(["served", "waited"]);
  queues.expectRun("served", 0);
  for (const handler of ["waited", "served"]) queues.claimAgain(handler, { when: "at", time: 1 });
  expect(queues.readyBy(0)).toEqual(["served"]);
  expect(queues.takeReady(1)).toEqual(["waited", "served"]);
});
