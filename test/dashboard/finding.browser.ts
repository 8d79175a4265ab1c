// Finding one's way: searches, filters, Back, a phone and the keyboard.

import type { Page } from "playwright-core";
import { expect } from "vitest";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { farOff, key, panel, past, press, region, test } from "./fixtures.ts";

const stackTrace = Array.from({ length: 19 }, (_, n) => `at frame${n} (/srv/app/node_modules/${"deep/".repeat(30)})`);
const focusedText = (page: Page) =>
  page.evaluate<string>("document.activeElement.matches('body') ? '' : document.activeElement.innerText");

test("a filter finds what lies behind thousands of newer rows, and today's failures", async ({
  page,
  space,
  installation,
}) => {
  const { client, namespace } = space;
  const jobs = Array.from({ length: 6000 }, (_, n) => ({
    job: { key: { group: "g", name: `job-${10_000 + n}` }, handler: n < 5990 ? "common" : "rare", durable: true },
  }));
  while (jobs.length > 0) await client.scheduleJobs({ namespace, requests: jobs.splice(0, 1000) });
  await installation.database.query(
    `INSERT INTO DETENT_HISTORY (JOB_ID, SCHED_TIME, TRIGGER_ID, SCHED_NAME, LIFE, HANDLER, STATE, END_TIME)
     SELECT JOB_ID, 0, 1, SCHED_NAME, LIFE, HANDLER, 'FAILED', ? - (HANDLER = 'rare') * 100000000
     FROM DETENT_JOBS WHERE SCHED_NAME = ?`,
    [Date.now(), namespace],
  );
  const rows = () => page.locator("tbody tr").count();
  await page.goto(space.address("jobs", { group: "g", handler: "rare" }));
  await expect.poll(rows).toBe(10);
  await page.goto(space.address("runs", { handler: "rare" }));
  await expect.poll(rows).toBe(10);
  await panel(page, "Failed runs").toMatch(/Ended.*1\.2 d ago/s);
  await press(page, "Today");
  await panel(page, "Failed runs").toMatch(/No failed runs.*of handler rare that ended since/s);
});

test("typing in the namespace box replaces its name", async ({ page, space }) => {
  await page.goto(space.address("", { ns: "default" }));
  const box = page.getByRole("combobox", { name: "Namespace" });
  await box.click();
  await page.keyboard.type("pay\n", { delay: 60 });
  await page.getByText("Nothing has been stored in the namespace pay").waitFor();
  expect([await box.inputValue(), new URL(page.url()).searchParams.get("ns")]).toEqual(["pay", "pay"]);
});

test("a search finds an ended job, a key as it is printed, and a handler by its beginning", async ({ page, space }) => {
  await space.work("mail");
  await space.schedule({ key, durable: false }, past);
  await space.schedule({ key: { group: "team/a", name: "nightly" }, handler: "backup-disks" }, farOff);
  await space.schedule({ key: { name: "other" }, handler: "other" }, farOff);
  await expect.poll(space.runStates).toEqual([RunState.SUCCEEDED]);
  const found = () => page.locator("tbody a").allInnerTexts();
  await page.goto(space.address("jobs"));
  await page.getByRole("combobox", { name: "Handler" }).fill("back");
  await page.getByRole("option", { name: "backup-disks" }).waitFor();
  await expect.poll(found).toEqual(["team/a/nightly"]);
  await page.goto(space.address("jobs", { q: "team/a/nightly" }));
  await expect.poll(found).toEqual(["team/a/nightly"]);
  await page.getByLabel("Search by name").fill("inv");
  await region(page, "Ended or deleted jobs").getByRole("link", { name: "billing/invoice" }).click();
  await panel(page, "History").toContain("Succeeded");
});

test("a stack trace leaves a list readable, and a phone shows causes and buttons", async ({ page, space }) => {
  await space.work("mail", () => ["TypeError: no such mailbox", ...stackTrace].join("\n"));
  await space.schedule({ key }, past);
  await expect.poll(space.runStates).toEqual([RunState.FAILED]);
  await page.goto(space.address("runs"));
  expect((await page.getByRole("link", { name: "billing/invoice" }).boundingBox()).height).toBeLessThan(25);

  await page.setViewportSize({ width: 375, height: 700 });
  for (const view of ["runs", "", "timeline", "jobs", "job", "incidents", "cluster"]) {
    await page.goto(space.address(view, view === "job" ? key : {}));
    await page.locator("main .panel").first().waitFor();
    await expect.poll(() => page.locator("[aria-busy=true]").count()).toBe(0);
    const cutOff = `[...document.querySelectorAll("main :is(button, a, td, input, .status)")]
      .filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML)`;
    expect(await page.evaluate(cutOff), view).toEqual([]);
  }
});

test("Back returns to the same page and link, and the keyboard keeps its place", async ({ page, space }) => {
  await space.work("mail", () => "down");
  await Promise.all(Array.from({ length: 53 }, (_, n) => space.schedule({ key: { name: `job-${n + 10}` } }, past)));
  await expect.poll(space.runStates).toEqual(Array(53).fill(RunState.FAILED));
  await page.goto(space.address("jobs"));
  await page.getByRole("button", { name: "Next" }).press("Enter");
  await page.getByRole("link", { name: "DEFAULT/job-61" }).waitFor();
  expect(await focusedText(page)).toBe("Next");
  await page.getByRole("link", { name: "DEFAULT/job-61" }).press("Enter");
  await page.getByRole("heading", { name: "DEFAULT/job-61" }).waitFor();
  await page.goBack();
  await panel(page, "Scheduled jobs").toContain("Page 2");
  await expect.poll(() => focusedText(page)).toBe("DEFAULT/job-61");

  await page.goto(space.address("runs"));
  const neighbour = await page.locator("tbody .job-link").nth(6).innerText();
  await page.getByRole("button", { name: "Retry", exact: true }).nth(5).press("Enter");
  await expect.poll(() => focusedText(page)).toContain(neighbour);
});
