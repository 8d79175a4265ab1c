// What the dashboard shows when nodes die or freeze. These are real processes on MySQL.

import { expect, onTestFinished } from "vitest";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { findServer, startMysql } from "../support/mysql.ts";
import { startNode } from "../support/node.ts";
import { createSchema, SERVER_VARIABLES } from "../support/stores.ts";
import { inMs, panel, refresh, spaceOn, test } from "./fixtures.ts";

const sharedUrl = process.env[SERVER_VARIABLES.mysql];

test.runIf(sharedUrl || process.env.CI || findServer("mysql"))(
  "a killed node is shown as dead and its failures count, and a frozen node's page is stale",
  async ({ page }) => {
    const own = sharedUrl ? undefined : await startMysql({ flavor: "mysql", durable: false });
    const database = await createSchema(sharedUrl || own.url);
    const [serving, doomed] = [await startNode({ database }), await startNode({ database })];
    onTestFinished(async () => {
      await Promise.all([serving.kill(), doomed.kill()]);
      await database.drop();
      await own?.stop();
    });
    const { address } = spaceOn(serving.url, "shop");
    await page.goto(address("cluster"));
    await panel(page, "Checks").toContain("2 live");

    const space = spaceOn(doomed.url, "shop");
    await space.work("mail", () => "down");
    await Promise.all(
      Array.from({ length: 10 }, (_, n) => space.schedule({ key: { name: `${n}` } }, { once: { at: inMs(0) } })),
    );
    await expect.poll(space.runStates).toEqual(Array(10).fill(RunState.FAILED));
    await doomed.kill();
    await panel(page, "Nodes").toMatch(new RegExp(`-${doomed.pid}-\\w+\\s+Dead since \\d{4}-`));
    await panel(page, "Checks").toContain("1 live");
    await page.getByRole("link", { name: "Overview" }).click();
    await panel(page, "Needs attention").toContain("Dead node");
    await panel(page, "Failures").toMatch(/\b10 failed/);
    await panel(page, "Fires").toMatch(/\b10 fired/);

    await page.getByRole("link", { name: "Cluster" }).click();
    const colorOfLive = () => page.getByText("Live", { exact: true }).evaluate((each) => getComputedStyle(each).color);
    const green = await colorOfLive();
    await serving.kill("SIGSTOP");
    await page.getByText("This page is stale").waitFor({ timeout: 15_000 });
    expect(await colorOfLive()).not.toBe(green);
    await serving.kill("SIGCONT");
    await refresh(page);
    await page.getByText("This page is stale").waitFor({ state: "detached" });
  },
  90_000,
);
