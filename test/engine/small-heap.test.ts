import { expect, test, vi } from "vitest";
import { jobRequest, post, serve } from "../api/support.ts";

// Room for 1,500 changed runs in one transaction.
vi.mock("node:v8", async (original) => ({
  ...(await original()),
  getHeapStatistics: () => ({ heap_size_limit: 6e6 }),
}));

test("an edit of more runs than the heap can hold is refused whole, and can be made job by job", async () => {
  const server = await serve();
  const keys = ["a", "b", "c", "d"].map((name) => ({ group: "g", name }));
  for (const key of keys) {
    await post(server, "ScheduleJob", jobRequest("", { key }, { cron: { expression: "0 * * * * ?" } }));
    await post(server, "BackfillTrigger", {
      triggerKey: key,
      startTime: new Date(1.2e12),
      endTime: new Date(1.2e12 + 399 * 60_000),
    });
  }
  expect((await post(server, "DeleteGroup", { group: "g" })).message).toContain("too much for this node's heap");
  const answers = await Promise.all(keys.map((key) => post(server, "DeleteJob", { key })));
  expect(answers.map(({ outcome }) => outcome)).toEqual(Array(4).fill("EDIT_OUTCOME_DELETED"));
});

test("triggers that would copy a long key more often than the heap can hold are refused", async () => {
  const server = await serve();
  const triggers = Array(1000).fill({ cron: { expression: "@daily" } });
  const job = { key: { name: "n".repeat(190) }, handler: "h" };
  const answers = [
    await post(server, "ScheduleJobs", { requests: [{ job, triggers }] }),
    await post(server, "ReplaceGroup", { group: "g", jobs: [{ job, triggers }] }),
  ];
  expect(answers).toMatchObject(Array(2).fill({ reason: "LIMIT_EXCEEDED", message: expect.stringContaining("heap") }));
});
