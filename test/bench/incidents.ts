// What an outage sends and costs, and what incidents cost among a million healthy triggers.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { sleepUntil, storeAhead } from "./ahead.ts";
import { burst } from "./burst.ts";
import { crowdedDatabase } from "./crowded.ts";
import { type Bench, type Figures, Lab, type Trial } from "./lab.ts";
import { median } from "./statistics.ts";
import { dailyAt, handlerName, onceAt, range, request } from "./work.ts";

const OUTAGE = 100_000;
const BURST = 50_000;
const LISTINGS = 50;
const PATIENCE_MS = 600_000;
const NO_RETRY = { maxAttempts: 1 };

async function until(what: string, isDone: () => Promise<boolean>): Promise<void> {
  const giveUpAt = Date.now() + PATIENCE_MS;
  while (!(await isDone())) {
    assert(Date.now() < giveUpAt, `gave up waiting until ${what}`);
    await sleep(100);
  }
}

const isNone = async (lab: Lab, rows: string) =>
  (await lab.database.query(`SELECT 1 FROM ${rows} LIMIT 1`)).length === 0;

/** Every job fails at one instant. Then the cause is mended, and all the failed runs are retried. */
async function outage(
  bench: Bench,
  handlers: number,
  triggerOf: (instant: number, i: number) => object,
): Promise<Figures> {
  const count = bench.sized(OUTAGE);
  await using lab = await Lab.open(bench);
  const events: string[] = [];
  const runs = { failed: 0, succeeded: 0 };
  function work(): void {
    if (runs.failed === count) runs.succeeded++;
    else throw new Error(`the service is down (${++runs.failed})`);
  }
  await lab.detent.setNotifications({ handler: "notify" });
  lab.detent.work({ notify: ({ data }) => void events.push(data.event) });
  const byName = Object.fromEntries(Array.from(range(handlers), (i) => [handlerName(i), work]));
  await lab.detent.work(byName, { capacity: 2000, onError() {} }).ready();
  const instant = await storeAhead(lab, `outage-${handlers}`, count, (i, at) =>
    request(i, triggerOf(at, i), { handler: handlerName(i % handlers), retry: NO_RETRY }),
  );

  await sleepUntil(instant);
  const used = lab.meter();
  await until("all have failed", async () => runs.failed === count && isNone(lab, "DETENT_RUNS"));
  const figures = { count, perSecond: count / ((Date.now() - instant) / 1000), ...used() };
  const incidents = await Array.fromAsync(lab.detent.listIncidents());
  assert.equal(
    incidents.reduce((sum, { jobCount }) => sum + jobCount, 0),
    count,
  );

  await lab.detent.retryRuns({ allFailed: true });
  await until("all have succeeded", async () => runs.succeeded === count && isNone(lab, "DETENT_RUNS"));
  assert.deepEqual(await Array.fromAsync(lab.detent.listIncidents()), []);
  assert.deepEqual(
    events.toSorted(),
    ["opened", "resolved"].flatMap((event) => incidents.map(() => event)),
  );
  return { ...figures, notices: events.length };
}

/** Opens an incident, and returns what closes it. */
async function breakOneJob(lab: Lab): Promise<() => Promise<unknown>> {
  const worker = lab.detent.work({ broken: () => Promise.reject(new Error("disk full")) }, { onError() {} });
  await lab.detent.scheduleJob({ job: { key: "broken", handler: "broken", durable: true, retry: NO_RETRY } });
  await lab.detent.runJob({ key: "broken" });
  await until("an incident is open", async () => !(await isNone(lab, "DETENT_INCIDENTS WHERE CLOSED_TIME = 0")));
  await worker.stop();
  return () => lab.detent.deleteJob({ key: "broken" });
}

async function listAmongHealthy(bench: Bench): Promise<Figures> {
  await using lab = await Lab.open(bench, { database: await crowdedDatabase(bench) });
  const mend = await breakOneJob(lab);
  const times: number[] = [];
  while (times.length < LISTINGS) {
    const began = performance.now();
    assert.equal((await lab.detent.rpc.listIncidents({})).incidents.length, 1);
    times.push(performance.now() - began);
  }
  await mend();
  return { p50Ms: median(times), worstMs: Math.max(...times) };
}

/** To be read beside `burst-crowded`, in which no incident is open. */
async function burstBesideIncident(bench: Bench): Promise<Figures> {
  const group = `burst-${Date.now()}`;
  return burst(bench, {
    kind: "crowded",
    count: BURST,
    database: await crowdedDatabase(bench),
    requestOf: (i, instant) => request(i, onceAt(instant), { group }),
    async prepare(lab) {
      const mend = await breakOneJob(lab);
      return () => mend().then(() => ({}));
    },
  });
}

export const INCIDENT_TRIALS: Record<string, Trial> = {
  "outage-one-shots": (bench) => outage(bench, 1, onceAt),
  "outage-repeating": (bench) => outage(bench, 1, dailyAt),
  "outage-50-handlers": (bench) => outage(bench, 50, dailyAt),
  "list-incidents": listAmongHealthy,
  "burst-crowded-incident": burstBesideIncident,
};
