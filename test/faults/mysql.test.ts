// Failures that users of other schedulers have met with MySQL, on the server that the tests share.
import { setTimeout as sleep } from "node:timers/promises";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import { describe } from "vitest";
import { connectTo } from "../support/client.ts";
import { moments } from "../support/proxy.ts";
import { dueJobs, job, succeeded, test, until } from "../support/rig.ts";
import { stores } from "../support/stores.ts";
import { FULL, LIMIT, seconds, timed } from "./length.ts";

describe.runIf(stores.includes("mysql")).concurrent("MySQL", LIMIT, () => {
  test("creates, deletes and acquisition at once: no deadlock reaches a caller", async ({ rig, expect }) => {
    const database = await rig.database();
    const nodes = await Promise.all([rig.node(database), rig.node(database)]);
    const seenBy = await Promise.all(nodes.map((node) => rig.worker([node])));
    const triggers = [{ schedule: { case: "interval" as const, value: { every: durationFromMs(20) } } }];
    const errors: string[] = [];

    // Plain clients, since the SDK's retries would hide a failure.
    const callers = [...nodes, ...nodes, ...nodes, ...nodes].map(async (node, caller) => {
      const client = connectTo(node.url);
      for (let turn = 0; turn < (FULL ? 300 : 30); turn++) {
        const key = { name: `job-${(turn * (caller + 1)) % 7}` };
        const request = { job: { key, handler: "work", data: { turn: `${turn}` } }, triggers, replace: true };
        await ((turn + caller) % 3 === 0 ? client.deleteJob({ key }) : client.scheduleJob(request)).catch((error) => {
          if (ConnectError.from(error).code !== Code.NotFound) errors.push(error.message);
        });
      }
    });
    await Promise.all(callers);

    expect(errors).toEqual([]);
    expect(seenBy.flat().length).toBeGreaterThan(0);
  });

  test("the network drops mid-query, telling neither end: no loss, no duplicate", async ({ rig, expect }) => {
    const node = await rig.proxiedNode(await rig.database());
    const seen = await rig.worker([node]);
    const client = rig.client(node);
    const dropped = node.proxy.intercept(moments.commitOfFire, () => {
      node.proxy.drop();
      return "forward";
    });
    await client.scheduleJobs({
      requests: ["a", "b", "c"].map((name) => job(name, { once: { at: Date.now() + 500 } })),
    });
    expect(await dropped).toBe(true);

    await until(() => seen.length >= 3, "the node has reconnected", 90_000);
    await succeeded(client, 3);
    expect(seen.map((run) => run.job).sort()).toEqual(["a", "b", "c"]);
  });

  test('inserts fail with "table is full", then work: no ERROR, and firing resumes', async ({ rig, expect }) => {
    const database = await rig.database();
    const node = await rig.node(database);
    const client = rig.client(node);
    const seen = await rig.worker([node]);
    await client.scheduleJob(job("tick", { interval: { every: 500 } }, { data: { takesMs: "700" } }));
    await until(() => seen.length > 0, "it fires");

    const tables = await database.query("SHOW FULL TABLES WHERE Table_type = 'BASE TABLE'");
    const names = tables.map((row) => Object.values(row)[0]);
    const full = "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114, MESSAGE_TEXT = 'The table is full'";
    for (const name of names)
      await database.query(`CREATE TRIGGER FULL_${name} BEFORE INSERT ON ${name} FOR EACH ROW ${full}`);
    await expect(connectTo(node.url).runJob({ key: { name: "tick" } })).rejects.toMatchObject({
      code: Code.Unavailable,
    });
    await sleep(seconds(360, 15));
    expect((await client.getJob({ key: "tick" })).triggers[0]?.state).not.toBe("error");

    for (const name of names) await database.query(`DROP TRIGGER FULL_${name}`);
    const mendedAt = Date.now();
    await until(() => seen.some((run) => run.scheduledAt > mendedAt), "firing has resumed");
    expect(seen.filter((run) => run.attempt > 1)).toEqual([]);
  });

  test("a long history is trimmed, and its job deleted, while firing: no result waits", async ({ rig, expect }) => {
    const rows = FULL ? 2_000_000 : 20_000;
    const database = await rig.database();
    const first = await rig.node(database);
    await rig.client(first).scheduleJob({ job: { key: "veteran", handler: "work", durable: true } });
    await first.stop();
    const thousands = "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)";
    await database.query(
      `INSERT INTO DETENT_HISTORY (JOB_ID, SCHED_TIME, TRIGGER_ID, SCHED_NAME, HANDLER, STATE, END_TIME) ${thousands}
       SELECT JOB_ID, a.i * 1000 + b.i, 1, SCHED_NAME, HANDLER, 'SUCCEEDED', a.i * 1000 + b.i + ?
       FROM DETENT_JOBS, (SELECT i + 1000 * half AS i FROM n, (SELECT 0 AS half UNION SELECT 1) halves) a, n b
       WHERE a.i < ?`,
      [Date.UTC(2020, 0, 1), rows / 1_000],
    );

    const node = await rig.node(database);
    const client = rig.client(node);
    await rig.worker([node]);
    await client.scheduleJob(job("tick", { interval: { every: 100 } }));
    await client.deleteJob({ key: "veteran" });
    const old = () =>
      database.query(
        "SELECT 1 FROM DETENT_HISTORY WHERE SCHED_NAME = 'default' AND STATE = 'SUCCEEDED' AND END_TIME < ? LIMIT 1",
        [Date.UTC(2021, 0, 1)],
      );
    await until(async () => (await old()).length === 0, "the history is trimmed", 800_000);

    const ticks = () => Array.fromAsync(client.listRuns({ jobKey: "tick", states: ["succeeded"] }));
    await until(async () => (await ticks()).length > 0, "a run has ended");
    const attempts = (await ticks()).flatMap((run) => run.attempts);
    expect(attempts.filter((attempt) => attempt.outcome !== "succeeded")).toEqual([]);
    timed("The slowest result during trimming", Math.max(...attempts.map((attempt) => attempt.duration ?? 0)), 5);
  });

  test("every id starts at 2,147,483,640: everything runs", async ({ rig, expect }) => {
    const database = await rig.database();
    await (await rig.node(database)).stop();
    await database.query("UPDATE DETENT_IDS SET NEXT_ID = 2147483640");
    const node = await rig.node(database);
    await rig.worker([node]);
    await rig.client(node).scheduleJobs(dueJobs(50));

    const runs = await succeeded(rig.client(node), 50);
    expect(new Set(runs.map((run) => run.runId)).size).toBe(50);
    const [top] = await database.query(
      "SELECT MAX(JOB_ID) JOB, MAX(TRIGGER_ID) TRIG, MAX(LEASE_ID) LEASE FROM DETENT_HISTORY",
    );
    for (const id of Object.values(top ?? {})) expect(id).toBeGreaterThan(2 ** 31);
  });
});
