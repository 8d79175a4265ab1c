// Failures that users of other clustered schedulers have reported.
import { setTimeout as sleep } from "node:timers/promises";
import { describe } from "vitest";
import { skewedClock, stepClock } from "../support/node.ts";
import { moments } from "../support/proxy.ts";
import { dueJobs, job, succeeded, test, until } from "../support/rig.ts";
import { stores } from "../support/stores.ts";
import { FULL, LIMIT, seconds } from "./length.ts";
import { hasNginx, startNginx } from "./nginx.ts";

describe.runIf(stores.includes("mysql")).concurrent("cluster", LIMIT, () => {
  test.for(["holdingDueTriggers", "commitOfAcquire", "commitOfFire"] as const)(
    "A stalls at %s; B fires the trigger; A goes on: one run",
    async (moment, { rig, expect }) => {
      const database = await rig.database();
      const [a, b] = await Promise.all([rig.proxiedNode(database), rig.node(database)]);
      const client = rig.client(b);
      // For a worker with room to spare, a trigger is fired ahead of its time, and never left ACQUIRED.
      const seenByA = await rig.worker([a], moment === "commitOfAcquire" ? 1 : 100);
      await client.scheduleJob(job("tick", { interval: { every: "1s" }, misfire: { policy: "catch_up" } }));
      const freeze = () => a.kill("SIGSTOP").then(() => "forward" as const);
      expect(await a.proxy.intercept(moments[moment], freeze)).toBe(true);
      const frozenAt = Date.now();

      const seenByB = await rig.worker([b]);
      await until(() => seenByB.some((run) => run.scheduledAt > frozenAt + 1_000), "B has fired past A's slot");
      await a.kill("SIGCONT");
      await b.stop();
      const thawedAt = Date.now();
      await until(() => seenByA.some((run) => run.scheduledAt > thawedAt), "A fires again");

      const seen = [...seenByA, ...seenByB];
      expect(new Set(seen.map((run) => `${run.scheduledAt} ${run.attempt}`)).size).toBe(seen.length);
      expect(new Set(seen.map((run) => run.runId)).size).toBe(new Set(seen.map((run) => run.scheduledAt)).size);
    },
  );

  test("a no-overlap job's two triggers at one instant, on two nodes, run one at a time", async ({ rig, expect }) => {
    const database = await rig.database();
    const nodes = await Promise.all([rig.node(database), rig.node(database)]);
    const seenBy = await Promise.all(nodes.map((node) => rig.worker([node])));
    const requests = Array.from({ length: 20 }, (_, index) => {
      const trigger = { once: { at: Date.now() + 1_000 + index * 50 } };
      const request = job(`job-${index}`, trigger, { overlap: "queue_one", data: { takesMs: "500" } });
      return { ...request, triggers: [trigger, trigger] };
    });
    await rig.client(...nodes).scheduleJobs({ requests });
    await succeeded(rig.client(...nodes), 40);

    for (const pair of Map.groupBy(seenBy.flat(), (run) => run.job).values()) {
      const [first = 0, second = 0] = pair.map((run) => run.startedAt);
      expect(Math.abs(second - first)).toBeGreaterThanOrEqual(499);
    }
  });

  test.for(["cut", "cut after the server has answered"] as const)(
    "the fire transaction's COMMIT is %s: one run, and nothing stays blocked",
    async (verdict, { rig, expect }) => {
      const node = await rig.proxiedNode(await rig.database());
      const seen = await rig.worker([node]);
      const cut = node.proxy.intercept(moments.commitOfFire, () => verdict);
      const thrice = { interval: { every: "1s", repeatCount: 2 }, misfire: { policy: "catch_up" as const } };
      await rig.client(node).scheduleJob(job("thrice", thrice));

      expect(await cut).toBe(true);
      await succeeded(rig.client(node), 3);
      expect(seen.map((run) => run.attempt)).toEqual([1, 1, 1]);
    },
  );

  test("a no-overlap job's worker restarts mid-run: the lease ends and the schedule goes on", async ({
    rig,
    expect,
  }) => {
    const node = await rig.node(await rig.database());
    const [every, takesMs] = [seconds(10, 1), seconds(50, 5)];
    const victim = await rig.workerProcess([node]);
    await rig
      .client(node)
      .scheduleJob(job("slow", { interval: { every } }, { overlap: "skip", data: { takesMs: `${takesMs}` } }));
    const interrupted = await until(() => victim.seen()[0], "the run has started");
    await victim.kill();

    const seen = await rig.worker([node]);
    const next = await until(() => seen[1], "a later occurrence has started", 120_000);
    expect(seen[0]).toMatchObject({ runId: interrupted.runId, attempt: 2 });
    expect(next.startedAt - (seen[0]?.startedAt ?? 0)).toBeGreaterThanOrEqual(takesMs - 1);
  });

  test("of 20 overdue triggers the first is corrupt: it goes to ERROR, and 19 run", async ({ rig, expect }) => {
    const database = await rig.database();
    const node = await rig.node(database);
    const client = rig.client(node);
    const yearly = { cron: { expression: "0 0 0 1 1 ?" }, startTime: Date.UTC(2020, 0, 1) };
    const startTime = Date.now() + 86_400_000;
    await client.scheduleJobs({
      requests: Array.from({ length: 20 }, (_, n) => job(`job-${n}`, { ...yearly, startTime })),
    });
    await database.query(
      `UPDATE QRTZ_TRIGGERS SET START_TIME = ?, NEXT_FIRE_TIME = IF(TRIGGER_NAME = 'job-0', ?, ?),
         CRON_EXPRESSION = IF(TRIGGER_NAME = 'job-0', '0 0 0 1 Smarch ?', CRON_EXPRESSION)`,
      [yearly.startTime, yearly.startTime, Date.UTC(2021, 0, 1)],
    );
    await rig.worker([node]);

    await succeeded(client, 19);
    expect((await client.getJob({ key: "job-0" })).triggers).toMatchObject([
      { state: "error", error: expect.stringMatching(/smarch/i) },
    ]);

    await database.query("UPDATE QRTZ_TRIGGERS SET CRON_EXPRESSION = ?", [yearly.cron.expression]);
    await client.resetTrigger({ triggerKey: "job-0" });
    await succeeded(client, 20);
  });

  test("no worker has the handler: the run waits, shows in a metric, and starts with one", async ({ rig, expect }) => {
    const node = await rig.node(await rig.database());
    await rig.client(node).scheduleJobs(dueJobs(1));
    const metrics = () => fetch(`${node.url}/metrics`).then((response) => response.text());
    await until(async () => /^detent_backlog 1$/m.test(await metrics()), "it shows");

    const seen = await rig.worker([node]);
    await succeeded(rig.client(node), 1);
    expect(seen).toMatchObject([{ attempt: 1 }]);
  });

  test("a node's clock is 5 minutes ahead, then steps back an hour: no effect", async ({ rig, expect }) => {
    const database = await rig.database();
    const skewed = await rig.node(database, { env: skewedClock(300_000), runtime: "node" });
    const peer = await rig.node(database);
    const client = rig.client(skewed);
    const seenByPeer = await rig.worker([peer], 1);
    await client.scheduleJob(job("long", undefined, { data: { takesMs: "26000" } }));
    await until(() => seenByPeer.length > 0, "the peer holds a run");
    const seen = await rig.worker([skewed]);
    await client.scheduleJob(job("tick", { interval: { every: "1s", repeatCount: 25 } }));
    const offsets = async () => (await Array.fromAsync(client.listNodes())).map((node) => node.clockOffset ?? 0);

    await sleep(12_000);
    expect(Math.max(...(await offsets()))).toBeGreaterThan(290_000);
    stepClock(skewed, -3_300_000);
    const runs = await succeeded(client, 27);

    expect(Math.min(...(await offsets()))).toBeLessThan(-3_290_000);
    expect(runs.filter((run) => run.attempts.length > 1)).toEqual([]);
    const lateness = seen.map((run) => run.startedAt - run.scheduledAt);
    expect(Math.min(...lateness)).toBeGreaterThanOrEqual(0);
    expect(Math.max(...lateness)).toBeLessThan(seconds(2, 10));
  });

  // Each loss takes a lease of 10 s to be noticed, so there is no honest short form.
  test.runIf(FULL)(
    "a run that kills its worker ends as lost; nine others on that worker succeed",
    async ({ rig, expect }) => {
      const node = await rig.node(await rig.database());
      const client = rig.client(node);
      await client.scheduleJobs(dueJobs(9, { data: { takesMs: "2000" } }));
      await client.scheduleJob(job("poison", undefined, { data: { crashes: "yes" } }));
      const backlog = async () => (await Array.fromAsync(client.listHandlers()))[0]?.backlog;
      await until(async () => (await backlog()) === 10, "all ten are waiting");

      let worker = await rig.workerProcess([node], 10);
      const lost = await until(
        async () => {
          if (!worker.running()) worker = await rig.workerProcess([node], 10);
          return (await client.listRuns({ states: ["lost"] }).next()).value;
        },
        "a run has ended as lost",
        600_000,
      );

      expect(lost).toMatchObject({ jobKey: { name: "poison" }, reason: expect.stringMatching(/worker/) });
      const good = await succeeded(client, 9);
      expect(good.some((run) => run.attempts.length > 1)).toBe(true);
    },
  );

  test("a node frozen until its peers recover it, then thawed, rejoins and fires", async ({ rig, expect }) => {
    const database = await rig.database();
    const [sleeper, peer] = await Promise.all([rig.node(database), rig.node(database)]);
    const seenBySleeper = await rig.worker([sleeper]);
    await rig.client(peer).scheduleJob(job("held", undefined, { data: { firstTakesMs: "3600000" } }));
    await until(() => seenBySleeper.length > 0, "the run has started");

    await sleeper.kill("SIGSTOP");
    await rig.worker([peer]);
    await succeeded(rig.client(peer), 1);
    await sleeper.kill("SIGCONT");
    await peer.stop();

    const client = rig.client(sleeper);
    await client.scheduleJob(job("after"));
    await succeeded(client, 2);
    expect(seenBySleeper.map((run) => run.job)).toEqual(["held", "after"]);
    const live = (await Array.fromAsync(client.listNodes())).filter((node) => node.live);
    expect(live).toHaveLength(1);
  });

  test.runIf(hasNginx)(
    "a worker behind nginx idles, then hangs: its runs move on at their deadline",
    async ({ rig, expect }) => {
      const node = await rig.node(await rig.database());
      const nginx = await startNginx(rig, node, seconds(60, 14));
      const client = rig.client(node);
      const victim = await rig.workerProcess([nginx]);
      const streams = async () => (await Array.fromAsync(client.listWatchers())).map((watcher) => watcher.watcherId);
      const before = await streams();
      await sleep(seconds(600, 18));
      expect(before).toHaveLength(1);
      expect(await streams()).toEqual(before);

      const timeout = seconds(30, 3);
      await victim.kill("SIGSTOP");
      await client.scheduleJobs(dueJobs(100, { timeout }));
      const executing = () => Array.fromAsync(client.listRuns({ states: ["executing"] }));
      await until(async () => (await executing()).length > 0, "the hung worker has been sent the runs");
      await rig.worker([node]);

      const runs = await succeeded(client, 100, 90_000);
      const hung = runs.flatMap((run) => run.attempts).filter((attempt) => attempt.worker === victim.name);
      expect(hung.length).toBeGreaterThan(0);
      for (const attempt of hung) expect(attempt.outcome).toBe("timed_out");
      expect(Math.min(...hung.map((attempt) => attempt.duration ?? 0))).toBeGreaterThanOrEqual(timeout);
    },
  );
});
