// What tenants cost in a burst, and how long a quiet one waits behind a noisy one.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { storeAhead } from "./ahead.ts";
import { burst } from "./burst.ts";
import { type Bench, type Figures, Lab, type Trial } from "./lab.ts";
import { median } from "./statistics.ts";
import { handlerName, onceAt, range, request, storeJobs } from "./work.ts";

const TENANTS = 100_000;
const BACKLOG = 200_000;
const QUIET_RUNS = 5;
/** So that the noisy tenant's backlog outlasts the trial. */
const SMALL_WORKER = { capacity: 4, handlerMs: 50 };

const ofOwnTenant = (i: number, instant: number) => request(i, onceAt(instant), { tenant: `tenant-${i}` });

const limitTenants = async (lab: Lab): Promise<undefined> =>
  void (await lab.detent.rpc.setHandlerLimits({ handler: handlerName(0), limits: { maxConcurrencyPerTenant: 3 } }));

async function waitFor(lab: Lab, query: string, count: number): Promise<void> {
  const deadline = Date.now() + 120_000;
  while ((await lab.database.query(`SELECT COUNT(*) AS n FROM ${query}`))[0].n < count) {
    assert(Date.now() < deadline, `there were never ${count} rows in ${query}`);
    await sleep(500);
  }
}

/** How many of the noisy tenant's runs began between each quiet run's time and its start, and how late that was. */
async function waitsOfQuietRuns(lab: Lab): Promise<Figures> {
  const quiet = "DETENT_HISTORY q WHERE SCHED_NAME = 'default' AND STATE = 'SUCCEEDED' AND TENANT = 'quiet'";
  await waitFor(lab, quiet, QUIET_RUNS);
  const waits = await lab.database.query(`
    SELECT FIRED_TIME - SCHED_TIME AS lateMs, (
      SELECT COUNT(*) FROM DETENT_HISTORY h
      WHERE h.TENANT = 'noisy' AND h.FIRED_TIME >= q.SCHED_TIME AND h.FIRED_TIME < q.FIRED_TIME) AS behind
    FROM ${quiet}`);
  const [late, behind] = [waits.map((each) => Number(each.lateMs)), waits.map((each) => Number(each.behind))];
  return { p50Ms: median(late), maxMs: Math.max(...late), behindP50: median(behind), behindMax: Math.max(...behind) };
}

const noisy = (i: number, at: number) => request(i, { ...onceAt(at), priority: 10 }, { tenant: "noisy" });
/** They are a second apart, and at a lower priority. */
const quiet = (i: number, number: number, from: number) =>
  request(i, { ...onceAt(from + number * 1000), priority: 1 }, { tenant: "quiet" });

async function behindQueuedRuns(bench: Bench): Promise<Figures> {
  await using lab = await Lab.open(bench);
  const [count, due] = [bench.sized(BACKLOG), Date.now()];
  await storeJobs(lab.detent.rpc, count, (i) => noisy(i, due));
  await waitFor(lab, "DETENT_RUNS WHERE STATE = 'QUEUED'", count);
  await lab.startWorkers({ jobs: count + QUIET_RUNS, ...SMALL_WORKER });
  const from = Date.now() + 1000;
  await lab.detent.rpc.scheduleJobs({ requests: [...range(QUIET_RUNS)].map((n) => quiet(count + n, n, from)) });
  return { count, ...(await waitsOfQuietRuns(lab)) };
}

/** The quiet tenant's first trigger is stored last, for the same instant as the noisy one's. */
async function behindDueTriggers(bench: Bench): Promise<Figures> {
  await using lab = await Lab.open(bench);
  const count = bench.sized(BACKLOG);
  await lab.startWorkers({ jobs: count + QUIET_RUNS, ...SMALL_WORKER });
  await storeAhead(lab, "tenants", count + QUIET_RUNS, (i, at) => (i < count ? noisy(i, at) : quiet(i, i - count, at)));
  return { count, ...(await waitsOfQuietRuns(lab)) };
}

export const TENANT_TRIALS: Record<string, Trial> = {
  "tenants-none": (bench) => burst(bench, { count: TENANTS }),
  "tenants-many": (bench) => burst(bench, { count: TENANTS, kind: "tenants", requestOf: ofOwnTenant }),
  "tenants-limited": (bench) =>
    burst(bench, { count: TENANTS, kind: "tenants", requestOf: ofOwnTenant, prepare: limitTenants }),
  "tenants-behind-runs": behindQueuedRuns,
  "tenants-behind-triggers": behindDueTriggers,
};

export const TENANT_SCENARIOS = {
  "tenants-burst": ["tenants-none", "tenants-many", "tenants-limited"],
  "tenants-quiet": ["tenants-behind-runs", "tenants-behind-triggers"],
};
