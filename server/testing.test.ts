import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { startTestServer } from "./testing.ts";

const START = Date.parse("2030-03-08T00:00:00Z");

async function setUp(handler, job = {}, trigger = { once: { at: START } }, capacity = 10) {
  const server = await startTestServer({ now: START });
  onTestFinished(() => server.stop());
  await server.client.work({ work: (run) => handler(run, server) }, { capacity, grace: 0, onError() {} }).ready();
  await server.client.scheduleJob({ job: { key: "a", handler: "work", ...job }, triggers: [trigger] });
  const states = async () => (await Array.fromAsync(server.client.listRuns())).map((run) => run.state);
  return { server, states };
}

test("every occurrence fires at its own time, and its result is in before the clock moves on", async () => {
  const seen = [];
  const { server, states } = await setUp(
    async (run, server) => {
      await sleep(20);
      seen.push([run.scheduledTime.toISOString(), server.now() - run.scheduledTime]);
    },
    {},
    { cron: { expression: "0 9 * * *", timeZone: "America/New_York" } },
  );
  await server.advanceTo("2030-03-08T13:59:59.999Z");
  expect(seen).toEqual([]);
  await server.advance("2d");
  expect(seen).toEqual([
    ["2030-03-08T14:00:00.000Z", 0],
    ["2030-03-09T14:00:00.000Z", 0],
    ["2030-03-10T13:00:00.000Z", 0],
  ]);
  expect(await states()).toEqual(["succeeded", "succeeded", "succeeded"]);
  await expect(server.advanceTo(START)).rejects.toThrow("cannot go back");
});

test("retries and snoozes wait for the clock", async () => {
  const minutes = [];
  const { server, states } = await setUp(
    (run, server) => {
      minutes.push((server.now() - START) / 60_000);
      if (minutes.length === 1) run.snooze("30m");
      if (minutes.length === 2) throw new Error("not yet");
    },
    { retry: { initialBackoff: "10m" } },
  );
  await server.settle();
  expect(minutes).toEqual([0]);
  await server.advance("1h");
  expect(minutes).toEqual([0, 30, expect.toSatisfy((minute) => minute >= 38 && minute <= 40)]);
  expect(await states()).toEqual(["succeeded"]);
});

test("a backlog drains through one slot, at the pace of a rate limit", async () => {
  const seconds = [];
  const { server } = await setUp(
    (_, server) => seconds.push((server.now() - START) / 1000),
    {},
    { cron: { expression: "0 0 1 1 *" } },
    1,
  );
  for (let run = 0; run < 5; run++) await server.client.runJob({ key: "a" });
  await server.settle();
  expect(seconds.splice(0)).toEqual([0, 0, 0, 0, 0]);

  await server.client.setHandlerLimits({ handler: "work", limits: { rate: 1, ratePeriod: "1m" } });
  for (let run = 0; run < 3; run++) await server.client.runJob({ key: "a" });
  await server.advance("10m");
  expect(seconds.map(Math.round)).toEqual([0, 60, 120]);
});

test("without waiting for results, a hung handler times out", async () => {
  const { server, states } = await setUp((run) => once(run.signal, "abort"), {
    timeout: "1h",
    retry: { maxAttempts: 1 },
  });
  await server.advance("59m", { waitForResults: false });
  expect(await states()).toEqual(["executing"]);
  await server.advance("1m", { waitForResults: false });
  expect(await states()).toEqual(["failed"]);
});

test("a run that no worker takes does not hold the clock up, and expires", async () => {
  const { server, states } = await setUp(() => {}, { handler: "nobody", deliverWithin: "1h" });
  await server.advance("59m");
  expect(await states()).toEqual(["queued"]);
  await server.advance("2m");
  expect(await states()).toEqual(["expired"]);
});
