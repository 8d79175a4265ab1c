// Nodes that claim, park and wake the same tenants at once, on the real clock.

import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { jobRequest, post, serve } from "../api/support.ts";
import { Random } from "../chaos/random.ts";
import { createDatabase, stores } from "../support/stores.ts";

const [JOBS, TENANTS, LIMIT] = [240, 5, 2];

test.each(stores.filter((store) => store !== "sqlite"))(
  "three nodes keep a limit, and forget no run, on %s",
  async (store) => {
    const database = await createDatabase(store);
    onTestFinished(() => database.drop());
    const nodes = [];
    for (let count = 0; count < 3; count++) nodes.push(await serve({ database: database.url }));
    await post(nodes[0], "SetHandlerLimits", { handler: "h", limits: { maxConcurrencyPerTenant: LIMIT } });

    const random = new Random(1, "races");
    const [held, most] = [new Map<string, number>(), new Map<string, number>()];
    const succeeded = new Set<string>();
    const recoveries: string[] = [];
    const handle = async ({ tenant, token, attempt, runId }) => {
      held.set(tenant, (held.get(tenant) ?? 0) + 1);
      most.set(tenant, Math.max(most.get(tenant) ?? 0, held.get(tenant)));
      await sleep(random.between(0, 10));
      held.set(tenant, held.get(tenant) - 1);
      const snoozes = attempt === 1 && random.chance(20);
      const outcome = snoozes ? { kind: "snoozed", delayMs: 5 } : { kind: "succeeded" };
      await random.pick(nodes).engine.complete("default", [{ token, outcome }]);
      if (!snoozes) succeeded.add(runId);
    };
    for (const { engine } of nodes) {
      engine.events.on("recovered", (kind) => recoveries.push(kind));
      const watcher = await engine.watch({
        namespace: "default",
        handlers: ["h"],
        capacity: 50,
        worker: "w",
        heldTokens: [],
      });
      void (async () => {
        for (let message = await watcher.take(1000); message; message = await watcher.take(1000))
          for (const delivery of message.deliveries) void handle(delivery);
      })();
    }

    for (let first = 0; first < JOBS; first += 20) {
      const requests = Array.from({ length: 20 }, (_, index) =>
        jobRequest(
          `job-${first + index}`,
          { tenant: `t${index % TENANTS}` },
          { once: { at: new Date().toISOString() } },
        ),
      );
      await post(random.pick(nodes), "ScheduleJobs", { requests });
    }
    await vi.waitFor(() => expect(succeeded.size).toBe(JOBS), { timeout: 100_000, interval: 20 });
    expect(Math.max(...most.values())).toBe(LIMIT);
    expect(recoveries).not.toContain("tenant queue");
    await vi.waitFor(async () => expect(await database.query("SELECT * FROM DETENT_TENANT_QUEUES")).toEqual([]), {
      timeout: 30_000,
    });
  },
  150_000,
);
