import { setTimeout as sleep } from "node:timers/promises";
import { openSnapshot } from "../../../support/backup-locks.ts";
import { sleepUntil } from "../../ahead.ts";
import { startRepeating } from "../../repeating.ts";
import type { Row, Rows } from "../row.ts";

const OPEN_MS = 140_000;
const PERIOD_MS = 5000;

/** A backup's consistent snapshot stays open for 140 s. The median lateness of its last 5 s is set against that before. */
const snapshot = (perSecond: number): Row => ({
  right: "lateness at most doubles; Diagnose names it at full size",
  async run({ lab, bench, begin }) {
    const jobs = (perSecond * PERIOD_MS) / 1000;
    await lab.startWorkers({ jobs });
    await sleepUntil((await startRepeating(lab, jobs, PERIOD_MS)) + PERIOD_MS);
    const samplePeriod = async () => {
      await lab.tally(0);
      await sleep(PERIOD_MS);
      return (await lab.tally(0)).lateness;
    };
    const before = await samplePeriod();

    await using _snapshot = await openSnapshot(lab.database.url);
    begin();
    const openMs = bench.sized(OPEN_MS);
    await sleep(Math.max(0, openMs - PERIOD_MS));
    const after = await samplePeriod();
    const { checks } = await lab.detent.rpc.diagnose({});
    return {
      openS: openMs / 1000,
      beforeP50Ms: before.p50Ms,
      afterP50Ms: after.p50Ms,
      beforeP99Ms: before.p99Ms,
      afterP99Ms: after.p99Ms,
      diagnosed: Number(checks.some(({ healthy, finding }) => !healthy && /snapshot/i.test(finding))),
    };
  },
  // Lateness is taken in whole milliseconds, so 0 may be nearly 1.
  isRight: ({ beforeP50Ms, afterP50Ms, diagnosed, openS }) =>
    afterP50Ms <= 2 * Math.max(beforeP50Ms, 1) && (diagnosed === 1 || openS * 1000 < OPEN_MS),
});

export const rows: Rows = { "snapshot-1000": snapshot(1000), "snapshot-5000": snapshot(5000) };
