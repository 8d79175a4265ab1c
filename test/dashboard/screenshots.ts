// Photographs every view in both themes, after an hour of an invented shop's work on a clock moved by hand.
//
//   npm run build:dashboard && node test/dashboard/screenshots.ts DIRECTORY

import { join } from "node:path";
import { fromJson } from "@bufbuild/protobuf";
import { ScheduleJobRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import { startServer } from "../../server/index.ts";
import { connectTo } from "../support/client.ts";
import { createDatabase } from "../support/stores.ts";
import { launchChromium } from "./browser.ts";

const [directory = "."] = process.argv.slice(2);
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
await schedule("mail/digest", "send-email", cron("0 10,40 * * * ?"));
for (const [n, site] of ["lyon", "osaka", "reno", "leeds"].entries()) {
  await schedule(`stock/sync-${site}`, "sync-stock", { interval: { every: `${60 + 120 * n}s` } });
}
await client.setHandlerLimits({ handler: "charge-card", limits: { maxConcurrency: 8, rate: 50 } });
await client.pause({ target: { target: { case: "job", value: { group: "reports", name: "daily-sales" } } } });

const fleet = { "send-email": 18, "charge-card": 8, "sync-stock": 16, "render-report": 4 };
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
};

async function finishRuns(failureRate: number): Promise<boolean> {
  const batches = await Promise.all(watchers.map((watcher) => watcher.take(0)));
  const results = batches
    .flatMap((batch) => batch?.deliveries ?? [])
    .map(({ token, handler }) => {
      const fails = errors[handler] && random() < failureRate;
      return {
        token,
        outcome: fails ? { kind: "failed", message: errors[handler], permanent: true } : { kind: "succeeded" },
      };
    });
  now += Math.round(15 + 20 * random());
  await server.engine.complete("default", results);
  return results.length > 0;
}

let order = 48_100;
function remind(atMs: number) {
  return schedule(`orders/remind-${order++}`, "send-email", { once: { at: new Date(atMs).toISOString() } });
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

const browser = await launchChromium();
const job = "job?group=billing&name=collect-payments";
for (const colorScheme of ["light", "dark"] as const) {
  const page = await browser.newPage({
    colorScheme,
    viewport: { width: 1360, height: 790 },
    deviceScaleFactor: 1.5,
    reducedMotion: "reduce",
  });
  await page.clock.setFixedTime(now);
  const shoot = async (name: string) => {
    await page.waitForLoadState("networkidle");
    await page.waitForTimeout(1000);
    await page.screenshot({ path: join(directory, `${name}-${colorScheme}.png`) });
  };
  for (const view of ["", "timeline", "jobs", "cluster", "runs"]) {
    await page.goto(`${server.url}/${view}`);
    await shoot(view || "overview");
  }
  await page.locator("tbody a").first().click();
  await shoot("run");
  await page.goto(`${server.url}/${job}`);
  await shoot("job");
  await page.getByRole("button", { name: "Reschedule" }).click();
  await shoot("reschedule");
}
await browser.close();
await server.stop();
await database.drop();
