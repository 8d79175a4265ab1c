import { fileURLToPath } from "node:url";
import { cleanEnv, commandFor, logOf } from "../support/node.ts";
import { startChild, waitUntilUp } from "../support/process.ts";
import { job, succeeded, test } from "../support/rig.ts";
import { stores } from "../support/stores.ts";
import { runtimes } from "./binaries.ts";

const WORKER = fileURLToPath(new URL("../support/worker.ts", import.meta.url));

// The runtimes' own zone rules disagree about Vancouver, Edmonton and Casablanca from 2027.
const zones = [...Intl.supportedValuesOf("timeZone"), "UTC"];
const triggersIn = (timeZone) => [
  { cron: { expression: "0 30 2 ? * SUN", timeZone } },
  { calendarInterval: { every: 1, unit: "month", timeZone }, jitter: "1h" },
  { recurrence: { rule: "FREQ=WEEKLY;BYDAY=SU;BYHOUR=2;BYMINUTE=30;COUNT=60\nEXDATE:20270103", timeZone } },
];

test.runIf(stores.includes("mysql"))(
  "a cluster with a node and a worker on each runtime agrees on every fire time",
  { timeout: 180_000 },
  async ({ rig, expect }) => {
    const database = await rig.database();
    const each = Object.values(runtimes);
    const hostZones = ["Asia/Seoul", "America/Lima", "Africa/Cairo"];
    const nodes = await Promise.all(
      each.map((runtime, index) => rig.node(database, { runtime, env: { TZ: hostZones[index] } })),
    );
    const clients = nodes.map((node) => rig.client(node));

    const after = "2026-12-25T00:00:00Z";
    for (const zone of zones) {
      for (const trigger of triggersIn(zone)) {
        const previews = await Promise.all(
          clients.map((client) => client.previewSchedule({ trigger, after, count: 53 })),
        );
        expect(previews[0].fireTimes).toHaveLength(53);
        expect(previews.slice(1), zone).toEqual([previews[0], previews[0]]);
      }
    }

    // Each worker is on the next runtime's node.
    const workers = await Promise.all(
      each.map(async (runtime, index) => {
        const { address } = nodes[(index + 1) % nodes.length];
        const worker = startChild(...commandFor(WORKER, [address, "3"], runtime), { env: cleanEnv() });
        rig.defer(() => worker.kill());
        await waitUntilUp(worker, () => worker.stdout());
        return worker;
      }),
    );
    const startTime = Math.ceil(Date.now() / 1000) * 1000 + 3000;
    const trigger = {
      cron: { expression: "* * * * * ?", timeZone: "America/Vancouver" },
      startTime,
      endTime: startTime + 4000,
      misfire: { policy: "catch_up" },
    };
    const names = Array.from({ length: 12 }, (_, index) => `job-${index}`);
    await Promise.all(
      names.map((name, index) => clients[index % 3].scheduleJob(job(name, trigger, { data: { takesMs: "100" } }))),
    );
    await succeeded(clients[0], names.length * 5);

    expect(await Promise.all(workers.map((worker) => worker.stop()))).toEqual([0, 0, 0]);
    const seenBy = workers.map(logOf);
    const expected = names.flatMap((name) => [0, 1, 2, 3, 4].map((second) => `${name} ${startTime + second * 1000}`));
    expect(
      seenBy
        .flat()
        .map((run) => `${run.job} ${run.scheduledAt}`)
        .sort(),
    ).toEqual(expected.sort());
    for (const seen of seenBy) expect(seen).not.toEqual([]);
    expect(await Promise.all(nodes.map((node) => node.stop()))).toEqual([0, 0, 0]);
  },
);
