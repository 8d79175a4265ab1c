import { expect } from "vitest";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { farOff, panel, past, press, region, test } from "./fixtures.ts";

test("a tenant is given to a new job, followed through the views, paused and resumed", async ({ page, space }) => {
  const { client, namespace } = space;
  const tenant = "<b>acme & co";
  await space.schedule({ key: { name: "theirs" }, tenant: `${tenant} 2` }, farOff);
  await space.schedule({ key: { name: "plain" } }, farOff);
  await page.goto(space.address("jobs"));
  await press(page, "Create job");
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("combobox", { name: "Tenant" }).fill(` ${tenant} `);
  await dialog.getByRole("combobox", { name: "Handler" }).fill("mail");
  await dialog.getByLabel("Name", { exact: true }).fill("ours");
  await dialog.getByLabel("Expression").fill(farOff.cron.expression);
  await press(dialog, "Create job");
  await region(page, "Definition").getByRole("link", { name: tenant }).click();
  const listed = () => page.locator("tbody .job-link").allInnerTexts();
  await expect.poll(listed).toEqual(["DEFAULT/ours"]);

  await press(page, "Pause tenant");
  await press(dialog, "Pause tenant");
  await panel(page, "Scheduled jobs").toContain("Paused: tenant");
  const paused = async () =>
    (await client.listTenants({ namespace, pausedOnly: true })).tenants.map(({ name }) => name);
  expect(await paused()).toEqual([tenant]);

  await page.goto(space.address(""));
  await region(page, "Needs attention")
    .getByRole("link", { name: `Tenant ${tenant}` })
    .click();
  await expect.poll(listed).toEqual(["DEFAULT/ours"]);
  await press(page, "Resume tenant");
  await press(dialog, "Resume tenant");
  await expect.poll(paused).toEqual([]);
});

test("Retry all under a tenant's filter leaves the others' failures alone", async ({ page, space }) => {
  let failure: string | undefined = "no";
  await space.work("mail", () => failure);
  for (const tenant of ["acme", "zeta"]) await space.schedule({ key: { name: tenant }, tenant }, past);
  await expect.poll(space.runStates).toEqual([RunState.FAILED, RunState.FAILED]);
  failure = undefined;
  await page.goto(space.address("runs"));
  await page.getByRole("combobox", { name: "Tenant" }).fill("ac");
  await page.getByRole("option", { name: "acme" }).click();
  await expect.poll(() => page.locator("tbody .tenant-link bdi").allInnerTexts()).toEqual(["acme"]);
  await press(page, "Retry all");
  await page.getByText("1 failed or lost run for tenant acme").waitFor();
  await press(page.getByRole("dialog"), "Retry all");
  await expect
    .poll(async () => Object.fromEntries((await space.runs()).map(({ tenant, state }) => [tenant, state])))
    .toEqual({ acme: RunState.SUCCEEDED, zeta: RunState.FAILED });
});

test("a run over its tenant's limit says why it waits, and its handler shows the limit", async ({ page, space }) => {
  const { client, namespace } = space;
  await client.setHandlerLimits({ namespace, handler: "mail", limits: { maxConcurrencyPerTenant: 1 } });
  const held = space.hold("mail");
  await space.schedule({ key: { name: "first" }, tenant: "acme" }, past);
  await expect.poll(() => held).toHaveLength(1);
  await space.schedule({ key: { name: "second" }, tenant: "acme" }, past);
  await expect.poll(space.runs).toHaveLength(2);
  const { runId } = (await space.runs()).find(({ jobKey }) => jobKey.name === "second");

  await page.goto(space.address("runs", { show: "live", run: runId }));
  await panel(page, "Why it waits").toMatch(/Limited.*acme/s);
  await page.goto(space.address(""));
  await panel(page, "Handlers").toMatch(/Limited by tenant.*Each tenant: 1 at once/s);
});
