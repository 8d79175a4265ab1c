// An action is bound to the thing and the verb that the person saw, and takes effect once.

import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { doubleClick, farOff, key, panel, past, pathOf, press, refresh, region, settled, test } from "./fixtures.ts";

const button = (scope, name: string) => scope.getByRole("button", { name, exact: true });
const retryOf = (page: Page, name: string) => button(page.getByRole("row").filter({ hasText: name }), "Retry");

/** Schedules jobs that fail at once, one after another, and again whenever they are retried. */
async function failJobs(space, ...names: string[]) {
  for (const name of names) {
    await space.schedule({ key: { name } }, past);
    await expect.poll(() => attemptsOf(space)).toHaveProperty(name, 1);
  }
}

async function attemptsOf(space) {
  const failed = (await space.runs()).filter(({ state }) => state === RunState.FAILED);
  return Object.fromEntries(failed.map(({ jobKey, attempts }) => [jobKey.name, attempts.length]));
}

test("a double click runs, pauses or resumes a job once", async ({ page, space }) => {
  await space.schedule({ key }, farOff);
  const isPaused = async () => Boolean((await space.client.getJob({ namespace: space.namespace, key })).job.paused);
  await page.goto(space.address("job", key));
  for (const [round, gapMs] of [80, 300].entries()) {
    await doubleClick(button(page, "Run now"), gapMs);
    await settled(page);
    expect(await space.runs()).toHaveLength(round + 1);
    for (const verb of ["Pause job", "Resume job"]) {
      await doubleClick(button(page, verb), gapMs);
      await settled(page);
      expect(await isPaused(), `${verb} after ${gapMs} ms`).toBe(verb === "Pause job");
    }
  }
});

test("pressing again after a lost answer makes no second run, even after a reload", async ({ page, space }) => {
  await space.schedule({ key }, farOff);
  await page.route(pathOf("RunJob"), (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.goto(space.address("job", key));
  await press(page, "Run now");
  await page.getByText("Pressing again is safe").waitFor();
  await page.reload();
  await press(page, "Run now");
  await page.getByText("was sent again").waitFor();
  expect(await space.runs()).toHaveLength(1);
  await press(page, "Run now");
  await expect.poll(space.runs).toHaveLength(2);
});

test("a row's Retry retries that run alone, through a double click and a refresh", async ({ page, space }) => {
  await space.work("mail", () => "down");
  await failJobs(space, "ant", "bee", "cat");
  await page.goto(space.address("runs"));
  await doubleClick(retryOf(page, "bee"), 250);
  await settled(page);
  await expect.poll(() => attemptsOf(space)).toEqual({ ant: 1, bee: 2, cat: 1 });

  await retryOf(page, "ant").hover();
  await failJobs(space, "dog");
  await refresh(page);
  await page.getByText("The rows stand still").waitFor();
  await page.mouse.down();
  await page.mouse.up();
  await settled(page);
  await expect.poll(() => attemptsOf(space)).toEqual({ ant: 2, bee: 2, cat: 1, dog: 1 });
});

test("a tap that lands just after the rows have moved does nothing", async ({ page, space }) => {
  await space.work("mail", () => "down");
  await failJobs(space, "ant");
  await page.goto(space.address("runs"));
  const { x, y } = await retryOf(page, "ant").boundingBox();
  // A finger gives no warning by hovering. The tap is timed within the page, where a busy machine cannot delay it.
  await page.evaluate(`new MutationObserver((_, observer) => {
    if (!document.body.innerText.includes("bee")) return;
    observer.disconnect();
    const tap = { bubbles: true, detail: 1, clientX: ${x + 9}, clientY: ${y + 9} };
    document.elementFromPoint(tap.clientX, tap.clientY).dispatchEvent(new MouseEvent("click", tap));
  }).observe(document.body, { childList: true, subtree: true })`);
  await failJobs(space, "bee");
  await refresh(page);
  await page.getByText("The page changed just as you pressed").waitFor();
  expect(await attemptsOf(space)).toEqual({ ant: 1, bee: 1 });
});

test("Retry all counts first, says what it leaves out, and retries each run once", async ({ page, space }) => {
  await space.work("mail", () => "down");
  await failJobs(space, "ant", "bee", "gone");
  await space.client.deleteJob({ namespace: space.namespace, key: { name: "gone" } });
  await page.goto(space.address("runs"));
  await doubleClick(button(page, "Retry all"), 120);
  const dialog = page.getByRole("dialog");
  await expect.poll(() => dialog.innerText()).toMatch(/2 failed or lost runs.*leaves out 1 run whose job was deleted/s);
  await failJobs(space, "later");
  await doubleClick(button(dialog, "Retry all"), 200);
  await settled(page);
  await expect.poll(() => attemptsOf(space)).toEqual({ ant: 2, bee: 2, gone: 1, later: 1 });
});

test("a question to cancel stays that question when the run is lost meanwhile", async ({ page, space }) => {
  const held = space.hold("mail");
  await space.schedule({ key, atMostOnce: true }, past);
  await expect.poll(() => held).toHaveLength(1);
  await page.goto(space.address("job", { ...key, run: held[0].runId }));
  await press(page.getByRole("dialog", { name: "Run", exact: true }), "Cancel run");
  const results = [{ token: held[0].token, outcome: { case: "interrupted", value: {} } }];
  await space.client.completeRuns({ namespace: space.namespace, results });
  await button(page.getByRole("dialog", { name: "Run", exact: true }), "Retry").waitFor();
  await press(page.getByRole("dialog", { name: "Cancel run?" }), "Cancel run");
  await page.getByText("The run had already ended as lost").waitFor();
  expect(await space.runStates()).toEqual([RunState.LOST]);
});

test("an interval with no start is previewed as it will fire, changed or not", async ({ page, space }) => {
  await space.work("mail");
  const initial = { effectiveStartTime: new Date(Date.now() - 1_000_000).toISOString() };
  await space.schedule({ key }, { interval: { every: "3600s" }, initial });
  await expect.poll(space.runStates).toEqual([RunState.SUCCEEDED]);
  const next = async () =>
    timestampMs((await space.client.getJob({ namespace: space.namespace, key })).triggers[0].nextFireTime);
  const previewed = async () =>
    Date.parse(await region(page, "Preview").locator("time").first().getAttribute("datetime"));
  await page.goto(space.address("job", key));
  await press(page, "Reschedule");
  expect(await previewed()).toBe(await next());

  await page.getByLabel("Every").fill("2h");
  await panel(page, "Preview").toContain("2 hours");
  const first = await previewed();
  await press(page, "Save schedule");
  await page.getByText("Rescheduled the trigger.").waitFor();
  expect(await next()).toBe(first);
  expect(await space.runStates()).toEqual([RunState.SUCCEEDED]);
});

test("the preview of a past or excluded time says what will come of it", async ({ page, space }) => {
  const { client, namespace } = space;
  const exclusion = { case: "holiday", value: { dates: ["2093-05-05"] } } as const;
  await client.putCalendar({ namespace, calendar: { name: "holidays", timeZone: "Asia/Seoul", exclusion } });
  await space.schedule({ key }, { ...farOff, calendar: "holidays", misfire: { policy: "MISFIRE_POLICY_SKIP" } });
  await page.goto(space.address("job", key));
  await press(page, "Reschedule");
  await page.getByText("Once", { exact: true }).click();
  await page.getByLabel("At (Asia/Seoul)").fill("2093-05-05T12:00");
  await panel(page, "Preview").toMatch(/not valid.*calendar/s);
  await page.getByLabel("At (Asia/Seoul)").fill(new Date(Date.now() - 3_600_000).toISOString().slice(0, 16));
  await panel(page, "Preview").toContain("it will not run, and is recorded as skipped");
  await press(page, "Save schedule");
  await expect.poll(space.runStates).toEqual([RunState.SKIPPED]);
});

test("resuming a job says what still holds it", async ({ page, space }) => {
  await space.schedule({ key }, farOff);
  await space.pause("job", key);
  await page.goto(space.address("job", key));
  await button(page, "Resume job").waitFor();
  await space.pause("group", key.group);
  await press(page, "Resume job");
  await page.getByText("still held by the pause of its group billing").waitFor();
  await page.getByText("The group billing was paused by anonymous").waitFor();
});
