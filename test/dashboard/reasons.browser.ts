import { expect } from "vitest";
import { Detent } from "../../sdk/index.ts";
import { key, panel, test } from "./fixtures.ts";

test("an interrupted attempt is not shown as a failure", async ({ page, space, installation }) => {
  const detent = new Detent({ servers: installation.node.address, namespace: space.namespace });
  const started = Promise.withResolvers<string>();
  const mail = ({ runId, signal }) => {
    started.resolve(runId);
    return new Promise((resolve) => signal.addEventListener("abort", resolve));
  };
  detent.work({ mail }, { grace: 0 });
  await space.schedule({ key }, { once: { at: new Date().toISOString() } });
  const run = await started.promise;
  await detent.close();

  await page.goto(space.address("runs", { run }));
  await panel(page, "Attempt 1").toMatch(/Interrupted.*the worker is stopping/s);
  expect(await page.getByText("Interrupted", { exact: true }).getAttribute("class")).toBe("status held");
});

test("a skip names its pause, and who made that", async ({ page, space }) => {
  const { client, namespace } = space;
  const request = { namespace, target: { target: { case: "group", value: key.group } } } as const;
  await client.pause(request);
  await space.schedule({ key }, { interval: { every: "3600s" } });
  await page.goto(space.address("job", key));
  await client.resume(request);

  await panel(page, "History").toContain("1 occurrence: paused (group billing)");
  await page.getByRole("region", { name: "History" }).getByRole("link").first().click();
  await expect.poll(() => page.getByRole("dialog").innerText()).toMatch(/Paused\s+by anonymous/);
});
