import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fromJson } from "@bufbuild/protobuf";
import type { Browser, Locator, Page } from "playwright-core";
import { test as base, expect } from "vitest";
import { ScheduleJobRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import type { FiredRun } from "../../gen/detent/v1/run_pb.ts";
import { connectTo } from "../support/client.ts";
import { startNode } from "../support/node.ts";
import { createDatabase } from "../support/stores.ts";
import { launchChromium } from "./browser.ts";

/** A real node on a fresh file. */
export async function startInstallation() {
  const database = await createDatabase("sqlite");
  const node = await startNode({ database });
  const stop = async () => {
    await node.stop();
    await database.drop();
  };
  return { database, node, stop };
}

/** A namespace of one test's own, and ways to put things in it. */
export function spaceOn(url: string, namespace: string, token?: string) {
  const client = connectTo(url, { token });
  const leaving = new AbortController();
  return {
    client,
    namespace,
    address: (view: string, params = {}) => `${url}/${view}?${new URLSearchParams({ ns: namespace, ...params })}`,
    leave: () => leaving.abort(),

    schedule(job, ...triggers) {
      const json = { namespace, job: { handler: "mail", durable: true, ...job }, triggers, replace: true };
      return client.scheduleJob(fromJson(ScheduleJobRequestSchema, json));
    },

    /** Opens a watcher. `failure` gives each run's error, or nothing for a success. */
    async work(handler: string, failure: () => string | undefined = () => undefined, worker = "worker-1") {
      const request = { namespace, handlers: [handler], capacity: 10, worker };
      const hello = Promise.withResolvers<void>();
      const watch = async () => {
        for await (const { fired } of client.watchTriggers(request, { signal: leaving.signal })) {
          hello.resolve();
          const results = fired.map(({ token }) => {
            const message = failure();
            const outcome = message
              ? { case: "failed", value: { message, permanent: true } }
              : { case: "succeeded", value: {} };
            return { token, outcome };
          });
          if (results.length > 0) await client.completeRuns({ namespace, results });
        }
      };
      watch().catch(hello.reject);
      await hello.promise;
    },

    /** Opens a watcher that takes runs and never ends them. */
    hold(handler: string, capacity = 10) {
      const held: FiredRun[] = [];
      const watch = async () => {
        const request = { namespace, handlers: [handler], capacity, worker: "worker-1" };
        for await (const { fired } of client.watchTriggers(request, { signal: leaving.signal })) held.push(...fired);
      };
      watch().catch(() => {});
      return held;
    },

    pause: (scope: "group" | "handler" | "wholeNamespace" | "job" | "trigger", value) =>
      client.pause({ namespace, target: { target: { case: scope, value } } }),
    runs: async () => (await client.listRuns({ namespace })).runs,
    runStates: async () => (await client.listRuns({ namespace })).runs.map(({ state }) => state),
  };
}

interface Fixtures {
  browser: Browser;
  installation: Awaited<ReturnType<typeof startInstallation>>;
  space: ReturnType<typeof spaceOn>;
  page: Page;
}

export const test = base.extend<Fixtures>({
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      const browser = await launchChromium();
      await use(browser);
      await browser.close();
    },
    { scope: "file" },
  ],
  installation: [
    // biome-ignore lint/correctness/noEmptyPattern: as above.
    async ({}, use) => {
      const installation = await startInstallation();
      await use(installation);
      await installation.stop();
    },
    { scope: "file" },
  ],
  async space({ installation }, use) {
    const space = spaceOn(installation.node.url, randomUUID());
    await use(space);
    space.leave();
  },
  /** Fails its test if the page throws, breaks its content security policy, or asks another origin for anything. */
  async page({ browser }, use) {
    const page = await browser.newPage({ timezoneId: "Asia/Seoul", reducedMotion: "reduce" });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
    page.on(
      "request",
      (request) => /^(data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || faults.push(request.url()),
    );
    await use(page);
    await page.close();
    expect(faults).toEqual([]);
  },
});

export const press = (scope, name: string) => scope.getByRole("button", { name, exact: true }).click();

/** Two clicks at one spot, with a person's gap between them. The browser is not told that they belong together. */
export async function doubleClick(button: Locator, gapMs: number): Promise<void> {
  await button.click({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  const click = () => button.page().mouse.click(x + width / 2, y + height / 2);
  await click();
  await sleep(gapMs);
  await click();
}

/** Waits until the page has no edit under way, so that whatever a stray click began has been sent and answered. */
export const settled = (page: Page) =>
  expect.poll(() => page.locator("[aria-disabled=true]:not([data-disabled])").count()).toBe(0);

/** The path of a method of the API, for `page.route`. */
export const pathOf = (method: string) => `**/detent.v1.SchedulerService/${method}`;

/** Has the page refresh now, as it does when its tab is shown again. */
export const refresh = (page: Page) => page.evaluate(`dispatchEvent(new Event("visibilitychange"))`);

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

export const key = { group: "billing", name: "invoice" };
export const farOff = { cron: { expression: "0 0 9 1 1 ? 2090-2098", timeZone: "Asia/Seoul" } };
export const past = { once: { at: "2020-01-01T00:00:00Z" } };
export const inMs = (ms: number) => new Date(Date.now() + ms).toISOString();

/** The text of a panel, to wait on. */
export const panel = (page: Page, name: string) => expect.poll(() => region(page, name).innerText());
