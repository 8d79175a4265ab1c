// Photographs every view in both themes and on a phone, after an hour of an invented shop's work on a clock moved by hand.
//
//   npm run build:dashboard && node test/dashboard/screenshots.ts DIRECTORY [VIEW…]

import { join } from "node:path";
import { fromJson } from "@bufbuild/protobuf";
import type { Page } from "playwright-core";
import { ScheduleJobRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import { startServer } from "../../server/index.ts";
import { connectTo } from "../support/client.ts";
import { createDatabase } from "../support/stores.ts";
import { launchChromium } from "./browser.ts";

const [directory = ".", ...chosen] = process.argv.slice(2);
const stepMs = 20_000;
const startMs = Math.floor(Date.now() / 60_000) * 60_000 - 3_600_000;
let now = startMs;
// The host's clock moves too, or the checks would report the difference.
Date.now = () => now;
const database = await createDatabase("sqlite");
const server = await startServer({ database: database.url, port: 0, clock: () => now });
const client = connectTo(server.url, { protocol: "connect" });

let seed = 7;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

function schedule(path: string, handler: string, trigger, more = {}) {
  const [group, name] = path.split("/");
  const job = { key: { group, name }, handler, retry: { maxAttempts: 2 }, ...more };
  return client.scheduleJob(fromJson(ScheduleJobRequestSchema, { job, triggers: [trigger] }));
}

const cron = (expression: string, timeZone = "UTC") => ({ cron: { expression, timeZone } });
await schedule("billing/collect-payments", "charge-card", cron("0 0/5 * * * ?"), {
  description: "Charges the cards of invoices that have come due.",
  data: { currency: "EUR", batchSize: "500" },
  overlap: "OVERLAP_POLICY_SKIP",
});
await schedule("billing/monthly-invoices", "render-report", cron("0 0 6 L * ?", "Europe/Berlin"));
await schedule("reports/daily-sales", "render-report", cron("0 0 9 ? * MON-FRI", "Asia/Seoul"));
await schedule("reports/hourly-funnel", "render-report", cron("0 20 * * * ?"));
await schedule(
  "orchard/board-pack",
  "render-report",
  {
    recurrence: {
      rule: "DTSTART;TZID=Europe/Berlin:20260113T090000\nRRULE:FREQ=MONTHLY;BYDAY=2TU,4TU\nEXDATE;VALUE=DATE:20301224",
    },
  },
  { tenant: "orchard-foods" },
);
await schedule(
  "harbour/poll",
  "sync-stock",
  { recurrence: { rule: "FREQ=HOURLY;BYMINUTE=5,25,50" } },
  { tenant: "harbour-books" },
);
await schedule("mail/digest", "send-email", cron("0 10,40 * * * ?"));
for (const [n, site] of ["lyon", "osaka", "reno", "leeds"].entries()) {
  await schedule(`stock/sync-${site}`, "sync-stock", { interval: { every: `${60 + 120 * n}s` } });
}
await schedule(
  "ops/nightly-backup",
  "backup",
  { once: { at: new Date(startMs + 2_400_000).toISOString() } },
  { durable: true },
);
await client.setHandlerLimits({ handler: "charge-card", limits: { maxConcurrency: 8, rate: 50 } });
await client.setHandlerLimits({ handler: "send-email", limits: { maxConcurrency: 16, maxConcurrencyPerTenant: 3 } });
await client.pause({ target: { target: { case: "tenant", value: "harbour-books" } } });
await client.pause({ target: { target: { case: "job", value: { group: "reports", name: "daily-sales" } } } });

const fleet = { "send-email": 18, "charge-card": 8, "sync-stock": 16, "render-report": 4, backup: 1 };
const watchers = await Promise.all(
  Object.entries(fleet).map(([handler, capacity]) =>
    server.engine.watch({
      namespace: "default",
      handlers: [handler],
      capacity,
      worker: `${handler}-0`,
      heldTokens: [],
    }),
  ),
);
const errors = {
  "send-email": "SMTP 550 5.2.2: the mailbox is full",
  "charge-card": "The payment gateway answered 503 Service Unavailable",
  "sync-stock": "connect ETIMEDOUT warehouse.internal:443",
  backup: "pg_dump exited with code 1: no space left on device\n    at runProgram (backup.ts:41:11)",
};
const printed = "dumping orders\ndumping invoices\npg_dump: error: could not write to file: no space left on device\n";

async function finishRuns(failureRate: number): Promise<boolean> {
  const batches = await Promise.all(watchers.map((watcher) => watcher.take(0)));
  const results = batches
    .flatMap((batch) => batch?.deliveries ?? [])
    .map(({ token, handler }) => {
      const fails = handler === "backup" || (errors[handler] && random() < failureRate);
      return {
        token,
        outcome: fails
          ? { case: "failed", value: { message: errors[handler], permanent: true } }
          : { case: "succeeded", value: {} },
        output: handler === "backup" ? printed : "",
      };
    });
  now += Math.round(15 + 20 * random());
  if (results.length > 0) await client.completeRuns({ results });
  return results.length > 0;
}

let order = 48_100;
function remind(atMs: number) {
  const tenant = ["orchard-foods", "orchard-foods", "tinsmith"][order % 3];
  return schedule(`orders/remind-${order++}`, "send-email", { once: { at: new Date(atMs).toISOString() } }, { tenant });
}

for (let step = 1; step <= 180; step++) {
  const slot = startMs + step * stepMs;
  const load = 9 + 3 * Math.sin(step / 17) + 7 * random() + 14 * Math.exp(-(((step - 118) / 9) ** 2));
  await Promise.all(Array.from({ length: load }, () => remind(slot)));
  now = slot + Math.round(2 + 3 * random() + load / 3);
  // The last step's runs are left executing.
  do await server.engine.settle();
  while (step < 180 && (await finishRuns(Math.abs(step - 122) < 8 ? 0.12 : 0.012)));
}
await Promise.all(
  Array.from({ length: 400 }, () => remind(startMs + 3_900_000 + 1000 * Math.round(3300 * random() ** 1.4))),
);

const { runs: live } = await client.listRuns({ handler: "send-email", tenant: "orchard-foods" });
const waiting = live.find(({ attempts }) => attempts.length === 0);

const browser = await launchChromium();
const job = "job?group=billing&name=collect-payments";
const ruled = "job?group=orchard&name=board-pack";
const backup = "job?group=ops&name=nightly-backup";
const click = (role: "button" | "link", name: string) => (page: Page) => page.getByRole(role, { name }).first().click();
const shots: Record<string, [address: string, then?: (page: Page) => Promise<void>]> = {
  overview: [""],
  handlers: ["", (page) => page.getByRole("region", { name: "Handlers" }).scrollIntoViewIfNeeded()],
  timeline: ["timeline"],
  jobs: ["jobs"],
  search: ["jobs?q=orders/remind-4811"],
  create: ["jobs", click("button", "Create job")],
  tenant: ["jobs?tenant=orchard-foods"],
  "paused-tenant": ["timeline?tenant=harbour-books&show=paused"],
  job: [job],
  rule: [ruled],
  "reschedule-rule": [ruled, click("button", "Reschedule")],
  reschedule: [job, click("button", "Reschedule")],
  data: [job, click("button", "Edit data")],
  backfill: [job, click("button", "Backfill")],
  "failed-job": [backup],
  run: [backup, click("link", "See the run")],
  runs: ["runs"],
  live: ["runs?show=live"],
  waiting: [`runs?show=live&run=${waiting?.runId}`],
  "retry-all": ["runs", click("button", "Retry all")],
  incidents: ["incidents?show=all"],
  cluster: ["cluster"],
};
const screens = { "": { width: 1360, height: 900 }, "phone-": { width: 375, height: 1100 } };
for (const [prefix, viewport] of Object.entries(screens)) {
  const page = await browser.newPage({ viewport, deviceScaleFactor: 1.5, reducedMotion: "reduce" });
  await page.clock.setFixedTime(now);
  for (const [name, [address, then]] of Object.entries(shots)) {
    if (chosen.length > 0 && !chosen.includes(name)) continue;
    await page.goto(`${server.url}/${address}`, { waitUntil: "networkidle" });
    await page.locator("main:has(.panel):not(:has([aria-busy=true]))").waitFor();
    await then?.(page);
    await page.locator("body:not(:has([aria-busy=true]))").waitFor();
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.waitForTimeout(700);
      await page.screenshot({ path: join(directory, `${prefix}${name}-${colorScheme}.png`), animations: "disabled" });
    }
  }
}
await browser.close();
await server.stop();
await database.drop();
