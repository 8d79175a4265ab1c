import { setTimeout as sleep } from "node:timers/promises";
import { sleepUntil } from "../../ahead.ts";
import { spreadOver, watchFor } from "../../repeating.ts";
import { DAY_MS, namespaceName, onceAt, request, storeJobs } from "../../work.ts";
import type { Rows } from "../row.ts";

const PERIOD_MS = 2000;
/** A namespace is still polled for some seconds after its last edit, and is idle only then. */
const SETTLE_MS = 11_000;
/** One whole period of the slowest upkeep. */
const IDLE_MS = 30_000;
const WATCH_MS = 10_000;
const ONE_BY_ONE = { batch: 1, callers: 32 };

export const rows: Rows = {
  /** 200 namespaces need 100 fires a second in all, and a round trip to the database takes 20 ms. */
  "far-namespaces": {
    right: "on time: p99 within 250 ms",
    lab: { roundTripMs: 20 },
    async run({ lab, bench, begin }) {
      const namespaces = bench.sized(200);
      await lab.startWorkers({ jobs: namespaces, namespaces, capacity: 10 });
      // A job starts in the period after it is stored, so that slow storing leaves no slots to catch up.
      const nextPeriod = () => Math.ceil(Date.now() / PERIOD_MS) * PERIOD_MS;
      const requestOf = (i: number) => ({
        ...request(i, spreadOver(PERIOD_MS, namespaces, i, nextPeriod())),
        namespace: namespaceName(i),
      });
      await storeJobs(lab.detent.rpc, namespaces, requestOf, ONE_BY_ONE);
      await sleepUntil(nextPeriod() + PERIOD_MS);
      begin();
      return { neededPerSecond: (namespaces * 1000) / PERIOD_MS, ...(await watchFor(lab, WATCH_MS)) };
    },
    isRight: ({ perSecond, neededPerSecond, p99Ms }, bystanders) =>
      perSecond >= 0.95 * neededPerSecond && Math.max(p99Ms, bystanders.p99Ms) <= 250,
  },

  /** Two nodes serve 10,000 namespaces, each with a job for tomorrow. MySQL's CPU is taken before the bystanders start. */
  "idle-namespaces": {
    right: "under 5% of a core in MySQL",
    lab: { nodes: 2 },
    async prepare({ lab, bench }) {
      const [count, due] = [bench.sized(10_000), onceAt(Date.now() + DAY_MS)];
      await storeJobs(lab.detent.rpc, count, (i) => ({ ...request(i, due), namespace: namespaceName(i) }), ONE_BY_ONE);
      await lab.settle();
      await sleep(SETTLE_MS);
      const used = lab.meter();
      await sleep(IDLE_MS);
      const { mysqlCpuS, serverCpuS } = used();
      const percentOf = (cpuS: number) => (cpuS * 1000 * 100) / IDLE_MS;
      return { count, idleMysqlPercent: percentOf(mysqlCpuS), idleServersPercent: percentOf(serverCpuS) };
    },
    run: () => sleep(WATCH_MS / 2, {}),
    isRight: ({ idleMysqlPercent }) => idleMysqlPercent < 5,
  },
};
