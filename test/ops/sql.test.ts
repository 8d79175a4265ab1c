// Runs each file of ops/sql in the real client, as an account that may only SELECT, in a session whose character set
// and time zone are not the server's.

import { createConnection } from "mysql2/promise";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { Flavor } from "../support/mysql.ts";
import { hasPrograms } from "../support/process.ts";
import { failure, HOUR, key, MINUTE, type Scene, SECOND, Stage, utc } from "../support/reads.ts";
import { stores } from "../support/stores.ts";
import { QUERIES, queryText, runInClient } from "./client.ts";

const NAME = "보고서 🙂";
const EVERY_MINUTE = { cron: { expression: "* * * * *", timeZone: "Asia/Seoul" } };

test.each(QUERIES)("%s.sql opens with its question, what is healthy, and what to do otherwise", (name) => {
  expect(queryText(name)).toMatch(/^-- .*\?.*\n-- Healthy: .*\n(-- {3}.*\n)*-- Otherwise: /);
});

const flavors = stores.filter((store): store is Flavor => store !== "sqlite" && hasPrograms(store));

describe.each(flavors)("ops/sql on %s", (flavor) => {
  const stage = new Stage(flavor);
  let reader: URL;

  beforeAll(async () => {
    reader = new URL(stage.database.url);
    const schema = reader.pathname.slice(1);
    Object.assign(reader, { username: schema, password: "reader" });
    // MariaDB prefers its anonymous account on localhost to a named one on any host.
    for (const account of [`${schema}@'%'`, `${schema}@localhost`]) {
      await stage.database.query(`CREATE USER ${account} IDENTIFIED BY 'reader'`);
      await stage.database.query(`GRANT SELECT ON ${schema}.* TO ${account}`);
    }
  });
  afterAll(() => stage.database.query(`DROP USER ${reader.username}@'%', ${reader.username}@localhost`));

  function run(script: string) {
    const session = `--init-command=SET timestamp = ${stage.now / 1000}, time_zone = '+09:00'`;
    return runInClient(flavor, reader.href, script, ["--default-character-set=latin1", session]);
  }

  /** Asks about the scene's namespace, and checks that the file shows the same rows when it is told no namespace. */
  async function ask(scene: Scene, name: string) {
    const [ofScene, ofAll] = await Promise.all([
      run(queryText(name, { namespace: scene.namespace, job_name: NAME })),
      run(queryText(name, { job_name: NAME })),
    ]);
    // coming-load adds namespaces up, and the figures of table-sizes are estimates.
    if (name !== "coming-load" && name !== "table-sizes") expect(ofAll, name).toEqual(expect.arrayContaining(ofScene));
    return ofScene;
  }

  test("on a healthy system, every file says so", async () => {
    const scene = await stage.scene("건강");
    const worker = await scene.watch();
    const triggers = [EVERY_MINUTE, { interval: { every: "120s", repeatCount: 5 }, priority: 7 }];
    // Creating a job only shares JOB_ACCESS. Submitting it again takes the lock, and signs it.
    for (let times = 0; times < 2; times++) await scene.schedule(NAME, triggers);
    await worker.finish();
    await stage.advance(SECOND);

    const [now, next] = [utc(scene.start), utc(scene.start + MINUTE)];
    const node = stage.server.engine.name;
    const healthy: Record<string, object[]> = {
      triggers: [
        { TRIGGER_STATE: "WAITING", NEXT_FIRE_UTC: next, PREV_FIRE_UTC: now, MISFIRE_POLICY: "fire once" },
        { TRIGGER_NAME: `${NAME}-2`, TRIGGER_TYPE: "SIMPLE", PRIORITY: "7" },
      ],
      "job-triggers": [
        { CRON_EXPRESSION: "* * * * *", TIME_ZONE_ID: "Asia/Seoul", REPEAT_COUNT: "NULL" },
        { REPEAT_COUNT: "5", REPEAT_INTERVAL: "120000", TIMES_TRIGGERED: "1" },
      ],
      "locks-and-nodes": [
        { LOCK_NAME: "JOB_ACCESS", LAST_TAKEN_BY: node },
        { LOCK_NAME: "TRIGGER_ACCESS", LAST_TAKEN_UTC: now },
        { INSTANCE_NAME: node, STATUS: "live" },
      ],
      "why-not-run": [{ JOB_NAME: NAME, CAUSE: "RAN" }],
      lateness: [{ MINUTE_UTC: now, FIRED: "2", MAX_LATE_MS: "0" }],
      "coming-load": [{ MINUTE_UTC: next, TRIGGERS: "1" }, { TRIGGERS: "1" }],
    };
    for (const name of QUERIES.filter((each) => each !== "table-sizes")) {
      expect(await ask(scene, name), name).toMatchObject(healthy[name] ?? []);
    }
    await scene.call("deleteJob", { key: key(NAME) });
  });

  test("the files run unedited, and the views compare with text in any collation", async () => {
    const views = `SELECT CAUSE FROM DETENT_EXPLAIN WHERE JOB_NAME = '${NAME}' AND CAUSE = 'DELETED' AND EVIDENCE <> '';
      SELECT * FROM QRTZ_FIRED_TRIGGERS WHERE TRIGGER_NAME = 'x' OR ENTRY_ID = 'x' OR WORKER = 'x';`;
    for (const collation of ["utf8mb4_bin", "utf8mb4_unicode_ci"]) {
      const session = `SET NAMES utf8mb4 COLLATE ${collation};`;
      const script = [views, ...QUERIES.map((name) => queryText(name))].map((text) => session + text).join("\n");
      expect((await runInClient(flavor, reader.href, script))[0]).toEqual({ CAUSE: "DELETED" });
    }
  });

  test("a handler with no watcher", async () => {
    const scene = await stage.scene();
    await scene.watch(1, ["Work"]);
    await scene.schedule(NAME, EVERY_MINUTE);
    await stage.advance(2 * MINUTE);
    expect(await ask(scene, "unwatched-handlers")).toEqual([
      { SCHED_NAME: scene.namespace, HANDLER: "work", WAITING_RUNS: "1" },
    ]);
    expect(await ask(scene, "backlog")).toMatchObject([{ READY: "1", OLDEST_SECONDS: "120", WATCHERS: "0" }]);
    expect(await ask(scene, "triggers")).toMatchObject([{ TRIGGER_STATE: "BLOCKED" }]);
    expect(await ask(scene, "job-triggers")).toMatchObject([{ TRIGGER_STATE: "BLOCKED" }]);
    expect(await ask(scene, "why-not-run")).toContainEqual(expect.objectContaining({ CAUSE: "NO_WATCHER" }));
    expect(await ask(scene, "stuck-states")).toEqual([]);

    const worker = await scene.watch();
    await worker.finish();
    expect((await ask(scene, "lateness"))[0]).toMatchObject({ MINUTE_UTC: utc(stage.now), MAX_LATE_MS: "120000" });
  });

  test("a long run that holds up its handler, and a failure", async () => {
    const scene = await stage.scene();
    await scene.call("setHandlerLimits", { handler: "work", limits: { maxConcurrency: 1 } });
    const worker = await scene.watch();
    await scene.schedule(NAME);
    await scene.schedule("behind");
    await stage.advance(5 * MINUTE);
    expect(await ask(scene, "running")).toMatchObject([
      { JOB_NAME: NAME, WORKER: "worker-1", RUNNING_SECONDS: "300", SECONDS_TO_DEADLINE: "600" },
    ]);
    expect(await ask(scene, "backlog")).toMatchObject([{ EXECUTING: "1", MAX_CONCURRENCY: "1", CAPACITY: "10" }]);

    const [{ runId } = {}] = await worker.finish(failure("disk full", true));
    expect(await ask(scene, "failures")).toMatchObject([
      { ENDED_UTC: utc(stage.now), STATE: "FAILED", JOB_NAME: NAME, RUN_ID: runId, REASON: "disk full" },
    ]);
  });

  test("a tenant at its limit, and one that is paused", async () => {
    const scene = await stage.scene();
    await scene.call("setHandlerLimits", { handler: "work", limits: { maxConcurrencyPerTenant: 1 } });
    await scene.call("pause", { target: { tenant: "idle" } });
    await scene.watch();
    for (const name of ["a", "b", "c"]) {
      const job = { key: key(name), handler: "work", tenant: NAME };
      await scene.call("scheduleJob", { job, triggers: [{ once: { at: new Date(stage.now).toISOString() } }] });
    }
    await stage.advance(MINUTE);
    expect(await ask(scene, "tenants")).toMatchObject([
      { TENANT: NAME, READY: "2", OLDEST_SECONDS: "60", EXECUTING: "1", MAX_CONCURRENCY: "1" },
    ]);
    expect(await ask(scene, "backlog")).toMatchObject([{ READY: "2", TENANTS: "1" }]);
    expect(await ask(scene, "running")).toMatchObject([{ TENANT: NAME }]);
    expect(await ask(scene, "pauses")).toMatchObject([{ KIND: "tenant", NAME: "idle" }]);
  });

  test("a weekly job's failure shows behind a noisy job's and after a day, with its incident and output", async () => {
    const scene = await stage.scene();
    const worker = await scene.watch();
    const complete = async (output: string) => {
      const results = (await worker.take()).map(({ token }) => ({ token, failed: { permanent: true }, output }));
      await scene.call("completeRuns", { results });
    };
    await scene.schedule(NAME, { interval: { every: `${7 * 86_400}s` } });
    await complete(`a\u001b[2J\0${"가".repeat(30_000)}z`);
    await stage.advance(48 * HOUR);
    await scene.schedule("noisy", { interval: { every: "1s", repeatCount: 4 } });
    for (let second = 0; second < 5; second++) await complete("").then(() => stage.advance(SECOND));

    const noisy = { JOB_NAME: "noisy", OF_JOB: "5" };
    expect(await ask(scene, "failures")).toMatchObject([noisy, noisy, noisy, { JOB_NAME: NAME }]);
    expect((await ask(scene, "incidents")).at(-1)).toMatchObject({ KIND: "FAILED", OPENED_UTC: utc(scene.start) });
    const [{ OUTPUT, OUTPUT_END, ...rest } = {}] = await ask(scene, "output");
    expect(rest).toMatchObject({ JOB_NAME: NAME, ATTEMPT: "1", LEFT_OUT_BYTES: "24535" });
    expect([OUTPUT.replace(/가+/, "…"), OUTPUT_END.replace(/가+/, "…")]).toEqual([
      expect.stringMatching(/^a\?\[2J\?…\?*$/),
      expect.stringMatching(/^\?*…z$/),
    ]);
  });

  test("misfires, a coming peak, pauses and edits", async () => {
    const scene = await stage.scene();
    await scene.schedule(NAME, { cron: { expression: "1-3 * * * *" }, misfire: { policy: "MISFIRE_POLICY_SKIP" } });
    const requests = [...Array(50).keys()].map((index) => ({
      job: { key: key(`${index}`, "peak"), handler: "work" },
      triggers: [{ once: { at: scene.at(30 * MINUTE + index * SECOND) } }],
    }));
    await scene.call("scheduleJobs", { requests });
    await stage.advance(10 * MINUTE);
    const [FIRST_UTC, LAST_UTC] = [utc(scene.start + MINUTE), utc(scene.start + 3 * MINUTE)];
    expect(await ask(scene, "misfires")).toMatchObject([{ REASON: "misfire", SKIPPED: "3", FIRST_UTC, LAST_UTC }]);
    expect((await ask(scene, "coming-load"))[0]).toEqual({
      MINUTE_UTC: utc(scene.start + 30 * MINUTE),
      TRIGGERS: "50",
    });

    const targets = [{ job: key(NAME) }, { trigger: key(NAME) }, { group: "peak" }, { handler: "work" }];
    for (const target of [...targets, { wholeNamespace: true }]) {
      await stage.advance(SECOND);
      await scene.call("pause", { target });
    }
    expect((await ask(scene, "pauses")).map(({ KIND, NAME }) => `${KIND} ${NAME}`)).toEqual([
      `job g/${NAME}`,
      `trigger g/${NAME}`,
      "group peak",
      "handler work",
      `namespace ${scene.namespace}`,
    ]);
    const edits = await ask(scene, "recent-edits");
    expect([edits.length, edits[0]]).toMatchObject([5, { EDITED_UTC: utc(stage.now), ACTOR: "anonymous" }]);

    await stage.database.query("ANALYZE TABLE QRTZ_TRIGGERS, QRTZ_CALENDARS");
    const sizes = new Map((await ask(scene, "table-sizes")).map((row) => [row.TABLE_NAME, Number(row.ABOUT_ROWS)]));
    expect(sizes.get("QRTZ_TRIGGERS")).toBeGreaterThan(50);
    expect(sizes.get("QRTZ_CALENDARS")).toBe(0);
  });

  test("with every node down: overdue triggers, stuck states and a held lock", async () => {
    const scene = await stage.scene();
    await scene.watch();
    await scene.schedule("executing", undefined, { timeout: "10s" });
    for (const name of [NAME, "ACQUIRED", "BLOCKED", "ERROR"]) {
      await scene.schedule(name, { once: { at: scene.at(10 * SECOND) } });
    }
    await stage.stop();
    await scene.update("QRTZ_TRIGGERS", "TRIGGER_STATE = JOB_NAME", "JOB_NAME IN ('ACQUIRED', 'BLOCKED', 'ERROR')");
    stage.now += MINUTE;

    expect((await ask(scene, "locks-and-nodes")).at(-1)).toMatchObject({ STATUS: "NO NODE" });
    await stage.database.query("INSERT INTO DETENT_NODES VALUES ('killed', '1', 0, ?, 2000, 0, '2026f')", [
      scene.start,
    ]);
    expect((await ask(scene, "locks-and-nodes")).at(-1)).toMatchObject({ STATUS: "SILENT", SILENT_SECONDS: "60" });
    expect(await ask(scene, "overdue-triggers")).toMatchObject([{ JOB_NAME: NAME, LATE_SECONDS: "50" }]);
    expect(await ask(scene, "stuck-states")).toMatchObject([
      { PROBLEM: "trigger in ERROR", JOB_NAME: "ERROR" },
      { PROBLEM: "trigger ACQUIRED and not fired", JOB_NAME: "ACQUIRED" },
      { PROBLEM: "trigger BLOCKED by no run", JOB_NAME: "BLOCKED" },
      { PROBLEM: "run EXECUTING past its deadline", JOB_NAME: "executing", DETAIL: "worker-1" },
    ]);

    const holder = await createConnection({ uri: stage.database.url, allowPublicKeyRetrieval: true });
    onTestFinished(() => holder.end());
    const lock = "SCHED_NAME = ? AND LOCK_NAME = ?";
    await holder.query("BEGIN");
    await holder.query(`SELECT * FROM QRTZ_LOCKS WHERE ${lock} FOR UPDATE`, [scene.namespace, "JOB_ACCESS"]);
    await holder.query(
      `UPDATE QRTZ_LOCKS SET INSTANCE_NAME = 'frozen', CONNECTION_ID = CONNECTION_ID(), LOCKED_TIME = ? WHERE ${lock}`,
      [stage.now - 3000, scene.namespace, "TRIGGER_ACCESS"],
    );
    expect(await ask(scene, "lock-holders")).toMatchObject([
      { LOCK_NAME: "JOB_ACCESS", HOLDER: "not a node", CONNECTION_ID: "NULL" },
      { LOCK_NAME: "TRIGGER_ACCESS", HOLDER: "frozen", CONNECTION_ID: String(holder.threadId), HELD_MS: "3000" },
    ]);
  });
});
