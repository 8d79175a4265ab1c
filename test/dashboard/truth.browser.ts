// Nothing is green unless it is known to be well, and what is shown is what the server would do.

import { expect } from "vitest";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { farOff, inMs, key, panel, past, pathOf, press, refresh, region, test } from "./fixtures.ts";

test("handlers that fail or cannot start come first, say so, and link to those runs", async ({ page, space }) => {
  const { client, namespace } = space;
  for (let n = 10; n < 32; n++) await client.setHandlerLimits({ namespace, handler: `a${n}`, limits: { rate: 5 } });
  await client.setHandlerLimits({ namespace, handler: "y-limited", limits: { maxConcurrency: 1 } });
  const [failing] = [space.hold("z-failing"), space.hold("y-limited"), space.hold("x-full", 1)];
  const retry = { initialBackoff: "600s" };
  for (const name of ["z-failing", "y-limited", "y-limited 2", "x-full", "x-full 2"]) {
    await space.schedule({ key: { name }, handler: name.split(" ")[0], retry }, past);
  }
  await expect.poll(() => failing).toHaveLength(1);
  const outcome = { case: "failed", value: { message: "no route" } } as const;
  await client.completeRuns({ namespace, results: [{ token: failing[0].token, outcome }] });

  await page.goto(space.address(""));
  await panel(page, "Handlers").toMatch(/z-failing\s+Failing 1 retrying.*x-full\s+Full.*y-limited\s+Limited.*a10/s);
  await panel(page, "Needs attention").toMatch(/Failing\s+Handler z-failing/);
  await space.pause("wholeNamespace", true);
  await refresh(page);
  await panel(page, "Handlers").toMatch(/x-full\s+Namespace paused/);
  expect(await page.locator(".status.good").count()).toBe(0);
  await region(page, "Handlers").getByRole("link", { name: "z-failing" }).click();
  await panel(page, "Live runs").toContain("no route");
});

test("runs that have fired and not started have no lateness", async ({ page, space }) => {
  await space.schedule({ key }, past);
  await expect.poll(space.runStates).toEqual([RunState.QUEUED]);
  await page.goto(space.address(""));
  await panel(page, "Fires").toMatch(/\b1 fired/);
  await panel(page, "Lateness").toContain("– no start on record");
  await panel(page, "Backlog").toMatch(/\b1 waiting/);
});

test("pausing a handler warns of skipped slots, and the timeline shows the pause", async ({ page, space }) => {
  await space.work("mail");
  await space.schedule({ key }, { interval: { every: "1200s" }, startTime: inMs(600_000) });
  await page.goto(space.address(""));
  await press(page, "Pause handler");
  await page.getByRole("dialog").getByText("will be skipped").waitFor();
  await press(page.getByRole("dialog"), "Pause handler");
  await page.getByText("Paused the handler.").waitFor();
  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByText("The handler mail was paused").waitFor();
  await panel(page, "Triggers").toContain("Paused: handler");
  await page.getByRole("img", { name: "3 fires, if resumed" }).waitFor();
});

test("lanes hold the fires that will happen, or an error", async ({ page, space }) => {
  const soon = Date.now() + 300_000;
  const at = (minutes: number) => new Date(soon + minutes * 60_000).toISOString();
  await space.schedule({ key: { name: "dense" } }, { interval: { every: "1s", repeatCount: 299 }, startTime: at(0) });
  const initial = { nextFireTime: at(40) };
  await space.schedule({ key: { name: "late" } }, { interval: { every: "600s" }, startTime: at(0), initial });
  await page.route(pathOf("PreviewSchedule"), (route) => route.abort());
  await page.goto(space.address("timeline"));
  await panel(page, "Triggers").toMatch(/dense.*could not be read.*late.*could not be read/s);
  await page.unrouteAll();
  await refresh(page);
  await page.getByRole("img", { name: "2 fires", exact: true }).waitFor();
  const dense = page.getByRole("img", { name: "300 fires", exact: true });
  const [lane, lastTick] = [await dense.boundingBox(), await dense.locator("> *").last().boundingBox()];
  expect(lastTick.x + lastTick.width - lane.x).toBeLessThan(lane.width / 4);
});

test("the timeline goes by the server's clock, and its plot follows the filter", async ({ page, space }) => {
  await space.schedule({ key }, { once: { at: inMs(50_000) } });
  await space.schedule({ key: { name: "other" }, handler: "other" }, { once: { at: inMs(900_000) } });
  await page.clock.install({ time: Date.now() + 180_000 });
  await page.goto(space.address("timeline", { show: "overdue" }));
  await panel(page, "Triggers").toContain("No trigger is overdue");
  await page.getByText("Coming", { exact: true }).click();
  await panel(page, "Triggers").toMatch(/invoice.*in \d+ s/s);
  await panel(page, "Coming load").toMatch(/\b2 triggers/);
  await page.getByRole("combobox", { name: "Handler" }).fill("other");
  await panel(page, "Coming load").toMatch(/\b1 trigger/);
});

test("a job's failure leads, beside a paused trigger", async ({ page, space }) => {
  await space.work("mail", () => "the disk is full");
  await space.schedule({ key }, { ...farOff, initial: { paused: true } }, { interval: { every: "3600s" } });
  await expect.poll(space.runStates).toEqual([RunState.FAILED]);
  await page.goto(space.address("jobs"));
  await panel(page, "Scheduled jobs").toMatch(/Failed\s+Paused/);
  await page.getByRole("link", { name: "billing/invoice" }).click();
  await panel(page, "Recent runs").toContain("1 failed");
  expect(await page.locator("main .status").first().innerText()).toBe("Failed");
});

test("an incident opens the overview, shows on its job's page, and is closed by hand", async ({ page, space }) => {
  await space.work("mail", () => "the disk is full");
  await space.schedule({ key }, past);
  await expect.poll(space.runStates).toEqual([RunState.FAILED]);
  await page.goto(space.address(""));
  await panel(page, "Needs attention").toMatch(/Failed\s+billing\/invoice.*the disk is full/s);
  await region(page, "Needs attention").getByRole("link", { name: "billing/invoice" }).click();
  await press(region(page, "Open incidents"), "Close incident");
  await press(page.getByRole("dialog"), "Close incident");
  await page.getByText("Closed the incident.").waitFor();
  await page.goto(space.address("incidents"));
  await panel(page, "Open incidents").toContain("No incident is open");
  await page.getByText("All", { exact: true }).click();
  await panel(page, "All incidents").toMatch(/Closed\s+billing\/invoice/);
});

test("an attempt's output is text, and grows while the run goes on", async ({ page, space }) => {
  const { client, namespace } = space;
  const held = space.hold("mail");
  await space.schedule({ key }, past);
  await expect.poll(() => held).toHaveLength(1);
  const [{ token, runId }] = held;
  const first = "<b id=planted>one</b>\u001b[31m\n";
  await client.heartbeat({
    namespace,
    beats: [{ token, outputChunks: [{ content: { case: "text", value: first } }] }],
  });
  await page.goto(space.address("runs", { run: runId }));
  const output = () => region(page, "Output of attempt 1").locator("pre").textContent();
  await expect.poll(output).toBe(first);
  await client.completeRuns({
    namespace,
    results: [{ token, outcome: { case: "succeeded", value: {} }, output: "two" }],
  });
  await expect.poll(output).toBe(`${first}two`);
  expect(await page.locator("#planted").count()).toBe(0);
});
