import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, startCluster } from "./cluster.ts";
import type { Evidence } from "./evidence.ts";
import { readHistory, settle } from "./inspect.ts";
import { Load } from "./load.ts";
import { injectFaults, type NemesisOptions } from "./nemesis.ts";
import { BURSTS, CERTAIN_RUNS_PER_ROUND, CROWD, MIXED, PUNCTUAL, TENANT_LIMITS, TENANTS } from "./workloads.ts";

export interface ChaosOptions extends NemesisOptions {
  /** At least this many of the mixed workload are scheduled. */
  runs: number;
  /** Adds as many runs in bursts as the cluster can take. */
  bursts?: boolean;
  /** Takes the workers' journals and every process's log. */
  directory: string;
}

const SETTLE_LIMIT_MS = 600_000;
const PUNCTUAL_GAP_MS = 2_500;
/** Runs and edits that come one at a time share no commits, and would take much of the CPU from the bursts. */
const PUNCTUAL_GAP_BESIDE_BURSTS_MS = 15_000;
/** Long enough for the limited tenants to finish each round, and to catch up after a fault. */
const TENANTS_GAP_MS = 5_000;
const BURSTS_AT_ONCE = 3;

/** Runs a cluster under load and faults, lets it settle, and returns what its clients saw. */
export async function runChaos(options: ChaosOptions) {
  const { seed, topology, runs, bursts, seconds, directory, log } = options;
  const cluster = await startCluster(directory, topology);
  const load = new Load(cluster, seed);
  let faultsEndedAt = 0;

  try {
    await load.limitTenants(TENANTS, TENANT_LIMITS);
    // The load lasts as long as the faults do.
    const faults = injectFaults({ cluster, feedCrowd: () => load.round(CROWD) }, options).finally(() => {
      faultsEndedAt = Date.now();
      load.isEnding = true;
    });
    const rounds = Math.ceil(runs / CERTAIN_RUNS_PER_ROUND);
    const [injected, seenAhead] = await Promise.all([
      faults,
      sampleRunsAhead(cluster, load, bursts ? 1_000 : 200),
      load.atPace(MIXED, (seconds * 1_000) / rounds, rounds),
      load.atPace(PUNCTUAL, bursts ? PUNCTUAL_GAP_BESIDE_BURSTS_MS : PUNCTUAL_GAP_MS),
      load.atPace(TENANTS, bursts ? PUNCTUAL_GAP_BESIDE_BURSTS_MS : TENANTS_GAP_MS),
      ...Array.from({ length: bursts ? BURSTS_AT_ONCE : 0 }, () => load.backToBack(BURSTS)),
    ]);
    log("waiting for the last runs to end");
    await cluster.crowd.start();
    const plans = await load.plans();
    const leftovers = await settle(load.callers, SETTLE_LIMIT_MS);
    log("reading the history");
    const history = (await Promise.all(load.callers.map(readHistory))).flat();
    await Promise.all([...cluster.workers, cluster.crowd].map((worker) => worker.end("stop")));

    const journals = cluster.journals();
    const evidence: Evidence = {
      tenantLimits: TENANT_LIMITS,
      plans,
      deliveries: journals.flatMap((entry) => entry.deliveries ?? []),
      answers: journals.flatMap((entry) => entry.answers ?? []),
      history,
      leftovers: [...leftovers, ...cluster.restoredTenantQueues()],
      surprises: [...load.surprises, ...cluster.crashes(), ...journals.flatMap((entry) => entry.surprises ?? [])],
    };
    return { evidence, injected, faultsEndedAt, seenAhead, slowestMs: load.slowestMs };
  } finally {
    await cluster.stop();
  }
}

/** Looks now and then for runs that are stored before their time, which no client can see. Gives each one's job and slot. */
async function sampleRunsAhead(cluster: Cluster, load: Load, gapMs: number): Promise<{ job: string; at: number }[]> {
  const query = `SELECT JOB_NAME AS job, r.SCHED_TIME AS at FROM DETENT_RUNS r JOIN DETENT_JOBS j USING (JOB_ID)
    WHERE r.SCHED_NAME = ? AND r.SCHED_TIME > UNIX_TIMESTAMP(NOW(3)) * 1000`;
  const seen = [];
  for (; !load.isEnding; await sleep(gapMs)) {
    // A fault may have taken MySQL away, which is the only excuse.
    const found = await cluster.query(query, [PUNCTUAL.namespace]).catch((error) => {
      if (error.sqlState?.startsWith("42")) throw error;
      return [];
    });
    seen.push(...found);
  }
  return seen;
}
