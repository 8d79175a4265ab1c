import { timestampDate } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { farOff, key, panel, past, press, test } from "./fixtures.ts";

test("an empty namespace says how to begin, in every view", async ({ page, space }) => {
  await page.goto(space.address(""));
  await panel(page, "Handlers").toContain("detent work");
  await page.getByRole("link", { name: "Timeline" }).click();
  await panel(page, "Triggers").toContain("Nothing fires in this window");
  await page.getByRole("link", { name: "Jobs" }).click();
  await panel(page, "Scheduled jobs").toContain("No jobs yet");
  await page.getByRole("link", { name: "Runs" }).click();
  await panel(page, "Failed runs").toContain("No failed runs");
  await page.getByRole("link", { name: "Cluster" }).click();
  await panel(page, "Watchers").toContain("No worker is connected");
  await panel(page, "Nodes").toContain("Live");
  await panel(page, "Checks").toContain("Healthy");
});

test("the overview counts fires and failures as they happen", async ({ page, space }) => {
  await page.goto(space.address("", { window: "15m" }));
  await panel(page, "Fires").toMatch(/\b0 fired/);
  await space.work("mail", () => "the mailbox is full");
  await space.schedule({ key }, past);
  await panel(page, "Fires").toMatch(/\b1 fired/);
  await panel(page, "Failures").toMatch(/\b1 failed/);
  await panel(page, "Latest failures").toContain("the mailbox is full");
  await panel(page, "Handlers").toMatch(/mail\s+Failing/);
  expect(await page.locator("canvas").count()).toBe(4);
});

test("the timeline draws each trigger's fires within the window", async ({ page, space }) => {
  const startTime = new Date(Date.now() + 600_000).toISOString();
  await space.schedule({ key }, { interval: { every: "1200s" }, startTime });
  await space.schedule({ key: { name: "later" } }, farOff);
  await page.goto(space.address("timeline"));
  await page.getByRole("img", { name: "3 fires" }).waitFor();
  await panel(page, "Triggers").not.toContain("later");
  await page.getByText("6h", { exact: true }).click();
  await page.getByRole("img", { name: "18 fires" }).waitFor();
});

test("jobs are paged and searched from the keyboard, and the search is in the link", async ({ page, space }) => {
  const names = Array.from({ length: 60 }, (_, n) => `report-${n + 10}`);
  await Promise.all(names.map((name) => space.schedule({ key: { group: "reports", name } }, farOff)));
  await page.goto(space.address(""));
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  await page.keyboard.press("/");
  const links = () => page.locator("tbody a").allInnerTexts();
  await expect.poll(links).toHaveLength(50);
  const first = await links();
  await press(page, "Next");
  await expect.poll(links).toHaveLength(10);
  expect([...first, ...(await links())].sort()).toEqual(names.map((name) => `reports/${name}`));

  await page.keyboard.press("/");
  await page.keyboard.type("reports/report-42");
  await expect.poll(links).toEqual(["reports/report-42"]);
  await page.reload();
  await expect.poll(links).toEqual(["reports/report-42"]);
  await page.locator("tbody a").press("Enter");
  await page.getByRole("heading", { name: "reports/report-42" }).waitFor();
  await page.goBack();
  await expect.poll(links).toEqual(["reports/report-42"]);
});

test("a job is explained, paused, resumed and run now", async ({ page, space }) => {
  await space.schedule({ key }, farOff);
  await page.goto(space.address("job", key));
  await panel(page, "Explanation").toContain("Not due");
  await panel(page, "Trigger invoice").toContain("2091-01-01 09:00:00");
  await press(page, "Times in Asia/Seoul");
  await panel(page, "Trigger invoice").toContain("2091-01-01 00:00:00");

  await press(page, "Pause job");
  await panel(page, "Explanation").toMatch(/Paused.*anonymous/s);
  await press(page, "Resume job");
  await panel(page, "Explanation").toContain("Not due");

  await space.work("mail");
  await press(page, "Run now");
  await expect.poll(space.runStates).toEqual([RunState.SUCCEEDED]);
  await panel(page, "History").toContain("Succeeded");
});

test("rescheduling previews as one types, and keeps the trigger's other settings", async ({ page, space }) => {
  const settings = { data: { to: "ops" }, priority: 9, description: "Yearly" };
  await space.schedule({ key }, { ...farOff, ...settings, misfire: { policy: "MISFIRE_POLICY_SKIP" } });
  const stored = async () => (await space.client.getJob({ namespace: space.namespace, key })).triggers[0];
  const { misfire } = await stored();
  await page.goto(space.address("job", key));
  await press(page, "Reschedule");

  await page.getByLabel("Expression").fill("0 0 25 * * ?");
  await panel(page, "Preview").toMatch(/not valid.*25/s);
  expect(await page.getByRole("button", { name: "Save schedule" }).isDisabled()).toBe(true);

  await page.getByLabel("Expression").fill("0 30 6 2 3 ? 2095");
  await panel(page, "Preview").toContain("2095-03-02 06:30:00");
  await press(page, "Save schedule");
  await panel(page, "Trigger invoice").toContain("0 30 6 2 3 ? 2095");
  expect(await stored()).toMatchObject({ ...settings, misfire });
  expect(timestampDate((await stored()).nextFireTime)).toEqual(new Date("2095-03-02T06:30:00+09:00"));
});

test("a failed run shows its attempts at a link of its own, and is retried", async ({ page, space }) => {
  let error = "the mailbox is full";
  await space.work("mail", () => error);
  await space.schedule({ key }, past);
  await expect.poll(space.runStates).toEqual([RunState.FAILED]);
  await page.goto(space.address("runs"));
  await page.getByRole("link", { name: "2020-01-01 09:00:00" }).click();
  await page.reload();
  await panel(page, "Attempt 1").toMatch(/worker-1.*the mailbox is full/s);

  error = undefined;
  await press(page.getByRole("dialog"), "Retry");
  await expect.poll(space.runStates).toEqual([RunState.SUCCEEDED]);
  await page.keyboard.press("Escape");
  await panel(page, "Failed runs").toContain("No failed runs");
});

test("retrying all asks first, and keeps to the filter", async ({ page, space }) => {
  let error = "down";
  await space.work("mail", () => error);
  await space.schedule({ key }, past);
  await space.schedule({ key: { group: "other", name: "job" } }, past);
  await expect.poll(space.runStates).toEqual([RunState.FAILED, RunState.FAILED]);
  error = undefined;
  await page.goto(space.address("runs", { group: "billing" }));
  await press(page, "Retry all");
  await press(page.getByRole("dialog").filter({ hasText: "in group billing" }), "Retry all");
  await expect.poll(space.runStates).toEqual([RunState.SUCCEEDED, RunState.FAILED]);
});

test("a run that no watcher takes is explained and cancelled, and its deleted job keeps a page", async ({
  page,
  space,
}) => {
  await space.schedule({ key }, past);
  await expect.poll(space.runStates).toEqual([RunState.QUEUED]);
  await page.goto(space.address("job", key));
  await panel(page, "Explanation").toContain("No watcher");
  await press(page, "Cancel run");
  await press(page.getByRole("dialog"), "Cancel run");
  await expect.poll(space.runStates).toEqual([RunState.CANCELLED]);

  await space.client.deleteJob({ namespace: space.namespace, key });
  await page.goto(space.address("jobs", { q: "billing/invoice" }));
  await page.getByRole("region", { name: "Ended or deleted jobs" }).getByRole("link").click();
  await panel(page, "Explanation").toContain("Deleted");
  await panel(page, "History").toContain("Cancelled");
});

test("a job is explained at a given time, which is in the link", async ({ page, space }) => {
  await space.schedule({ key }, farOff);
  await page.goto(space.address("job", key));
  await page.getByLabel("Ask about a time").fill("2093-01-01T09:00");
  await panel(page, "Explanation").toContain("2093-01-01 00:00:00 UTC");
  await page.reload();
  await panel(page, "Explanation").toContain("2093-01-01 00:00:00 UTC");
  expect(await page.getByLabel("Ask about a time").inputValue()).toMatch(/^2093-01-01T09:00/);
});

test("a namespace is picked from the keyboard, and says that it is paused", async ({ page, space }) => {
  const { namespace } = space;
  await space.schedule({ key }, farOff);
  await space.client.pause({ namespace, target: { target: { case: "wholeNamespace", value: true } } });
  await page.goto(space.address("", { ns: "elsewhere" }));
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  await page.keyboard.press("Shift+Slash");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
  await page.keyboard.press("Escape");
  expect(new URL(page.url()).pathname).toBe("/");
  await page.keyboard.press("3");
  await page.getByRole("combobox", { name: "Namespace" }).fill(namespace.slice(0, 8));
  await page.getByRole("option", { name: namespace, selected: false }).waitFor();
  await page.keyboard.press("Enter");
  await panel(page, "Scheduled jobs").toContain("billing/invoice");
  await press(page, "Resume namespace");
  await page.getByText("This namespace was paused").waitFor({ state: "detached" });
});

test("the theme follows the system until it is switched, and is then kept", async ({ page, space }) => {
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(space.address(""));
  await page.getByRole("button", { name: "Light theme" }).waitFor();
  const dark = await background();
  await page.keyboard.press("t");
  await page.reload();
  await page.getByRole("button", { name: "Dark theme" }).waitFor();
  expect(await background()).not.toBe(dark);
});
