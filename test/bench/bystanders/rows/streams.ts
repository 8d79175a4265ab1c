import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { logOf } from "../../../support/node.ts";
import { sleepUntil, storeAhead } from "../../ahead.ts";
import { LineProcess, PATIENCE_MS } from "../../line-process.ts";
import { cpuSeconds } from "../../usage.ts";
import { onceAt, request, storeJobs } from "../../work.ts";
import type { HolderPlan, HolderTally } from "../holders-program.ts";
import type { ObserverPlan } from "../observers-program.ts";
import type { Row, Rows } from "../row.ts";

const HOLDERS = fileURLToPath(new URL("../holders-program.ts", import.meta.url));
const OBSERVERS = fileURLToPath(new URL("../observers-program.ts", import.meta.url));

const WORKERS = 3000;
const RUNS_EACH = 5;
/** By then the lost node's leases have ended, and whatever had not moved has been taken from its worker. */
const AFTERMATH_MS = { SIGKILL: 15_000, SIGTERM: 23_000 };
const BURST = 30_000;
const FILL_MS = 3000;

/** 3,000 workers with 5 runs each lose their node, and all go to the one that is left. */
const lostNode = (signal: keyof typeof AFTERMATH_MS): Row => ({
  right: "all are back in 5 s, with their runs",
  lab: { nodes: 2 },
  async run({ lab, bench, begin }) {
    const [survivor, victim] = lab.nodes;
    const workers = bench.sized(WORKERS);
    const runs = workers * RUNS_EACH;
    const plan: HolderPlan = {
      addresses: [victim.address, survivor.address],
      node: logOf(victim).find((line) => line.msg === "listening").node,
      workers,
      capacity: RUNS_EACH,
      checkout: bench.checkout,
    };
    await using stack = new AsyncDisposableStack();
    const holders = stack.adopt(new LineProcess(HOLDERS, plan), (program) => program.kill());
    await holders.answer(2 * PATIENCE_MS);
    const tally = (returned: number) =>
      holders.ask<HolderTally>([runs, returned, Date.now() + PATIENCE_MS], 2 * PATIENCE_MS);
    await storeJobs(lab.detent.rpc, runs, (i) => request(i, onceAt(Date.now())));
    assert.equal((await tally(0)).started, runs);
    await sleep(1000);

    begin();
    const [workersCpuS, nodeCpuS] = [holders.pid, survivor.pid].map(cpuSeconds);
    const lostAt = Date.now();
    await victim.kill(signal);
    await tally(workers);
    const toReturn = {
      workersToReturnCpuS: cpuSeconds(holders.pid) - workersCpuS,
      nodeToReturnCpuS: cpuSeconds(survivor.pid) - nodeCpuS,
    };
    await sleepUntil(lostAt + AFTERMATH_MS[signal]);
    const { returned, lastReturnAt, aborted, tries } = await tally(0);
    const [{ kept }] = await lab.database.query(
      `SELECT COUNT(*) AS kept FROM DETENT_RUNS r JOIN DETENT_WATCHERS w ON w.WATCHER_ID = r.WATCHER_ID
       WHERE r.HANDLER <> 'bystander' AND r.ATTEMPT = 1 AND w.LEASE_END IS NULL`,
    );
    const backS = ((returned === workers ? lastReturnAt : Date.now()) - lostAt) / 1000;
    return { count: workers, backS, tries, aborted, runsLost: runs - Number(kept), ...toReturn };
  },
  isRight: ({ backS, aborted, runsLost }) => backS <= 5 && aborted === 0 && runsLost === 0,
});

/** After a burst to warm up, one runs with no observer and one with many. Those that read must then get every event. */
const observed = (observers: number, habit: ObserverPlan["habit"]): Row => ({
  right: "two thirds of the plain rate, within 400 MB",
  async run({ lab, bench, begin }) {
    const count = bench.sized(BURST);
    await lab.startWorkers({ jobs: 3 * count });
    const burst = async (earlier: number) => {
      const instant = await storeAhead(lab, "plain", count, (i, at) => request(earlier + i, onceAt(at)));
      await sleepUntil(instant - 300);
      begin();
      const { committed, committedAt } = await lab.tally(earlier + count);
      assert.equal(committed, earlier + count);
      return { instant, perSecond: (1000 * count) / (committedAt - instant) };
    };
    await burst(0);
    const plain = await burst(count);

    const plan: ObserverPlan = { address: lab.nodes[0].address, count: bench.sized(observers), habit };
    await using stack = new AsyncDisposableStack();
    const program = stack.adopt(new LineProcess(OBSERVERS, plan), (each) => each.kill());
    await program.answer();
    const { instant, perSecond } = await burst(2 * count);
    const figures = { count, observers: plan.count, perSecond, plainPerSecond: plain.perSecond };
    if (habit !== "reading") return sleep(FILL_MS, figures);
    assert.equal(await program.ask([2 * count, Date.now() + PATIENCE_MS], 2 * PATIENCE_MS), 2 * count);
    return { ...figures, observedS: (Date.now() - instant) / 1000 };
  },
  isRight: ({ perSecond, plainPerSecond, peakMb }, { maxMs }) =>
    perSecond >= (2 / 3) * plainPerSecond && peakMb <= 400 && maxMs <= 2000,
});

export const rows: Rows = {
  "killed-node": lostNode("SIGKILL"),
  "stopped-node": lostNode("SIGTERM"),
  "reading-observers": observed(100, "reading"),
  "filtering-observers": observed(100, "filtering"),
  "stalled-observers": observed(1000, "stalled"),
};
