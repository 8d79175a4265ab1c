// Failures that users of other schedulers have met with MySQL, each on a server of its own.
import { setTimeout as sleep } from "node:timers/promises";
import { describe } from "vitest";
import { queryOnce } from "../support/mysql.ts";
import { runDetent } from "../support/node.ts";
import { ReplicatedMysql, setReadOnly } from "../support/replicated-mysql.ts";
import { dueJobs, job, succeeded, test, until } from "../support/rig.ts";
import { canStartMysql, createSchema } from "../support/stores.ts";
import { LIMIT, seconds } from "./length.ts";

const HOUR_MS = 3_600_000;

/** A POSIX time zone whose daylight saving ends at the given instant. */
function zoneFallingBackAt(instant: number): string {
  const wall = new Date(instant + HOUR_MS);
  const day = Math.floor((wall.getTime() - Date.UTC(wall.getUTCFullYear(), 0, 1)) / (24 * HOUR_MS));
  return `STD0DST,${(day + 180) % 365},${day}/${wall.toISOString().slice(11, 19)}`;
}

describe.runIf(canStartMysql()).concurrent("a MySQL server", LIMIT, () => {
  test("turns read-only, then the address points at the new primary", async ({ rig, expect }) => {
    const mysql = await ReplicatedMysql.start();
    rig.defer(() => mysql.stop());
    const node = await rig.proxiedNode(await createSchema(mysql.primary.url));
    const ready = async () => (await fetch(`${node.url}/readyz`)).ok;
    const seen = await rig.worker([node]);
    const tenTicks = { interval: { every: "1s", repeatCount: 9 }, misfire: { policy: "catch_up" as const } };
    await rig.client(node).scheduleJob(job("tick", tenTicks));
    await until(() => seen.length > 0, "it fires");
    expect(await ready()).toBe(true);

    await setReadOnly(mysql.primary, true);
    await until(async () => !(await ready()), "the node is not ready");
    await mysql.switchPrimary();
    node.proxy.target = mysql.primary.port;

    await until(ready, "the node is ready again");
    await until(() => node.proxy.connectionsTo(mysql.standby.port) === 0, "the old connections are dropped");
    await succeeded(rig.client(node), 10);
    expect(seen.map((run) => run.attempt)).toEqual(Array(10).fill(1));
  });

  test("has a small max_allowed_packet and wait_timeout: large and idle work", async ({ rig, expect }) => {
    const mysql = await rig.mysql({ durable: false, args: ["--max-allowed-packet=1M", "--wait-timeout=1"] });
    const node = await rig.node(await createSchema(mysql.url));
    const client = rig.client(node);
    const seen = await rig.worker([node]);

    await client.scheduleJobs(dueJobs(40, { payload: new Uint8Array(70_000).fill(39) }, "large"));
    await succeeded(client, 40);
    expect(seen.map((run) => run.payloadBytes)).toEqual(Array(40).fill(70_000));

    await sleep(seconds(60, 12));
    const job = { key: { name: "later" }, handler: "work", durable: true };
    await Promise.all(Array.from({ length: 10 }, () => client.rpc.scheduleJob({ job })));
    await client.rpc.runJob({ key: job.key });
    await succeeded(client, 41);
    expect(seen).toHaveLength(41);
  });

  test("falls back from daylight saving while jobs fire: no effect", async ({ rig, expect }) => {
    const mysql = await rig.mysql({ durable: false });
    const offset = () => queryOnce(mysql.url, "SELECT TIMESTAMPDIFF(HOUR, UTC_TIMESTAMP(), NOW()) AS hours");
    const node = await rig.node(await createSchema(mysql.url), { env: { TZ: "America/New_York" } });
    const changeAt = Math.ceil(Date.now() / 1_000) * 1_000 + 25_000;
    await mysql.restart(zoneFallingBackAt(changeAt));
    expect(await offset()).toEqual([{ hours: 1 }]);
    const seen = await rig.worker([node]);
    await rig.client(node).scheduleJob(job("tick", { cron: { expression: "* * * * * ?" }, endTime: changeAt + 4_000 }));

    await until(() => seen.some((run) => run.scheduledAt === changeAt + 4_000), "the last slot has fired");
    expect(await offset()).toEqual([{ hours: 0 }]);
    expect(seen.map((run) => run.scheduledAt)).toEqual(
      seen.map((_, index) => (seen[0]?.scheduledAt ?? 0) + index * 1_000),
    );
    expect(seen.filter((run) => run.startedAt < run.scheduledAt)).toEqual([]);
  });

  test("is stopped in the middle of an attempt on each of two nodes: both finish as attempt 1", async ({
    rig,
    expect,
  }) => {
    const mysql = await rig.mysql();
    const database = await createSchema(mysql.url);
    const nodes = await Promise.all([rig.node(database), rig.node(database)]);
    const seenBy = await Promise.all(nodes.map((node) => rig.worker([node], 1)));
    await rig.client(...nodes).scheduleJobs(dueJobs(2, { data: { takesMs: `${seconds(120, 32)}` } }));
    await until(() => seenBy.every((seen) => seen.length === 1), "both attempts have started");

    await mysql.kill("SIGTERM");
    await sleep(seconds(60, 13));
    await mysql.restart();

    const runs = await succeeded(rig.client(...nodes), 2, 120_000);
    expect(runs.map((run) => run.attempts.length)).toEqual([1, 1]);
    expect(seenBy.flat()).toHaveLength(2);
  });

  test("is one of several primaries, whose row locks are local: the node refuses to start", async ({ rig, expect }) => {
    const args = ["--plugin-load-add=group_replication.so", "--group-replication-start-on-boot=OFF"];
    const mysql = await rig.mysql({ args: [...args, "--group-replication-single-primary-mode=OFF"] });
    const database = await createSchema(mysql.url);

    const { code, stdout, stderr } = await runDetent(["serve", "--port", "0", "--database", database.url]);
    expect(code).not.toBe(0);
    expect(stdout + stderr).toMatch(/multi-primary/);
    expect(await database.query("SHOW TABLES")).toEqual([]);
  });
});
