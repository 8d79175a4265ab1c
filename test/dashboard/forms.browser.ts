import { timestampMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { farOff, key, panel, pathOf, press, refresh, test } from "./fixtures.ts";

test("a job is created with a preview, given new data, and deleted", async ({ page, space }) => {
  const stored = () => space.client.getJob({ namespace: space.namespace, key });
  await space.work("send-mail");
  await page.goto(space.address("jobs"));
  await press(page, "Create job");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Name", { exact: true }).fill(" invoice ");
  await dialog.getByRole("combobox", { name: "Group" }).fill("billing");
  await dialog.getByRole("combobox", { name: "Handler" }).fill("se");
  await page.getByRole("option", { name: "send-mail" }).click();
  await dialog.getByLabel("Expression").fill("0 30 6 2 3 ? 2095");
  await panel(page, "Preview").toContain("2095-03-02 06:30:00");
  await press(dialog, "Add a data entry");
  await page.keyboard.type("to");
  await page.keyboard.press("Tab");
  await page.keyboard.type("ops");
  await press(dialog, "Create job");
  await page.getByRole("heading", { name: "billing/invoice" }).waitFor();
  const created = await stored();
  expect(created.job).toMatchObject({ handler: "send-mail", data: { to: "ops" } });
  expect(timestampMs(created.triggers[0].nextFireTime)).toBe(Date.parse("2095-03-02T06:30:00+09:00"));

  await press(page, "Edit data");
  await page.getByLabel("Value of entry 1").fill('"sales"\n<b>');
  await press(dialog, "Save data");
  await page.getByText("Saved the data.").waitFor();
  const edited = await stored();
  expect([edited.job.data, edited.triggers]).toEqual([{ to: '"sales"\n<b>' }, created.triggers]);

  await press(page, "Delete job");
  await press(dialog, "Delete job");
  await panel(page, "Explanation").toContain("Deleted");
  await expect(stored()).rejects.toThrow("there is no job");
  expect(await space.runs()).toEqual([]);
});

test("a form keeps what was typed through a number key and another's edit, and says what changed", async ({
  page,
  space,
}) => {
  await space.schedule({ key, data: { to: "ops" } }, farOff);
  const stored = () => space.client.getJob({ namespace: space.namespace, key });
  await page.goto(space.address("job", key));
  await press(page, "Reschedule");
  await page.getByLabel("Expression").fill("0 30 6 2 3 ? 2095");
  await page.getByRole("button", { name: "Go back" }).press("1");
  await panel(page, "Preview").toContain("2095-03-02");
  await space.schedule({ key, data: { to: "sales" } }, { ...farOff, priority: 9 });
  await refresh(page);
  await expect.poll(() => page.getByRole("dialog").innerText()).toMatch(/changed meanwhile.*data to: ops → sales/s);
  await press(page, "Save schedule");
  await panel(page, "Trigger invoice").toContain("0 30 6 2 3 ? 2095");
  expect(await stored()).toMatchObject({ job: { data: { to: "sales" } }, triggers: [{ priority: 9 }] });

  // An edit that the form has not shown yet refuses the first save, and is kept by the second.
  await press(page, "Edit data");
  await page.getByLabel("Value of entry 1").fill("mine");
  await page.route(
    pathOf("ScheduleJobs"),
    (route) => space.schedule({ key, data: { to: "sales", cc: "theirs" } }, farOff).then(() => route.continue()),
    { times: 1 },
  );
  await press(page, "Save data");
  await page.getByText("data cc: nothing → theirs").waitFor();
  await press(page, "Save data");
  await expect.poll(async () => (await stored()).job.data).toEqual({ to: "mine", cc: "theirs" });
});

test("data that a handler has set is put back to what was first submitted", async ({ page, space }) => {
  const { client, namespace } = space;
  const data = async () => (await client.getJob({ namespace, key })).job.data;
  const held = space.hold("mail");
  await space.schedule({ key, data: { cursor: "0" } }, { interval: { every: "3600s" } });
  await expect.poll(() => held).toHaveLength(1);
  const outcome = { case: "succeeded", value: {} } as const;
  await client.completeRuns({ namespace, results: [{ token: held[0].token, outcome, setData: { cursor: "57" } }] });
  await expect.poll(data).toEqual({ cursor: "57" });
  await page.goto(space.address("job", key));
  await press(page, "Edit data");
  await page.getByLabel("Value of entry 1").fill("0");
  await press(page, "Save data");
  await page.getByText("Saved the data.").waitFor();
  expect([await data(), held.length]).toEqual([{ cursor: "0" }, 1]);
});

test("a backfill queues the occurrences that it previews, and they show among the recent runs", async ({
  page,
  space,
}) => {
  await space.work("mail");
  await space.schedule({ key }, { cron: { expression: "0 9 * * *", timeZone: "Asia/Seoul" } });
  const day = (back: number) => new Date(Date.now() - back * 86_400_000).toISOString().slice(0, 10);
  await page.goto(space.address("job", key));
  await press(page, "Backfill");
  await page.getByLabel("From (Asia/Seoul)").fill(`${day(4)}T00:00`);
  await page.getByLabel("To (Asia/Seoul)").fill(`${day(2)}T09:00`);
  await panel(page, "Preview").toContain(`3 occurrences: ${day(4)} 09:00:00 to ${day(2)} 09:00:00`);
  await press(page.getByRole("dialog"), "Backfill");
  await page.getByText("Queued 3 runs.").waitFor();
  await panel(page, "Recent runs").toMatch(/3 succeeded.*Median/s);
});
