// How fast work moves on after a failure, with default settings.

import { describe } from "vitest";
import type { Seen } from "../support/handler.ts";
import { logOf } from "../support/node.ts";
import { moments } from "../support/proxy.ts";
import { dueJobs, job, succeeded, test, until } from "../support/rig.ts";
import { stores } from "../support/stores.ts";
import { FULL, LIMIT, timed } from "./length.ts";

const HANGS_AT_FIRST = { data: { firstTakesMs: "3600000" } };
const lastStart = (seen: Seen[]) => Math.max(...seen.map((run) => run.startedAt));

describe.runIf(stores.includes("mysql")).concurrent("recovery", LIMIT, () => {
  test("a killed node's runs are delivered again", async ({ rig, expect }) => {
    const database = await rig.database();
    const [victim, survivor] = await Promise.all([rig.node(database), rig.node(database)]);
    const stranded = await rig.worker([victim]);
    await rig.client(survivor).scheduleJobs(dueJobs(10, HANGS_AT_FIRST));
    await until(() => stranded.length === 10, "the runs have started");
    const rescuer = await rig.worker([survivor]);

    const killedAt = Date.now();
    await victim.kill();
    await succeeded(rig.client(survivor), 10);

    expect(rescuer.map((run) => run.runId).sort()).toEqual(stranded.map((run) => run.runId).sort());
    timed("A killed node's runs are delivered again", lastStart(rescuer) - killedAt, 15);
  });

  test("a killed worker's runs are delivered again", async ({ rig, expect }) => {
    const node = await rig.node(await rig.database());
    const victim = await rig.workerProcess([node]);
    await rig.client(node).scheduleJobs(dueJobs(10, HANGS_AT_FIRST));
    await until(() => victim.seen().length === 10, "the runs have started");
    const rescuer = await rig.worker([node]);

    const killedAt = Date.now();
    await victim.kill();
    const runs = await succeeded(rig.client(node), 10);

    for (const run of runs) expect(run.attempts.map(({ outcome }) => outcome)).toEqual(["lost", "succeeded"]);
    timed("A killed worker's runs are delivered again", lastStart(rescuer) - killedAt, 15);
  });

  test("a node freezes holding TRIGGER_ACCESS: it is named, and firing resumes", async ({ rig, expect }) => {
    const database = await rig.database();
    const [victim, survivor] = await Promise.all([rig.proxiedNode(database), rig.node(database)]);
    const client = rig.client(survivor);
    await rig.worker([victim]);
    const seen = await rig.worker([survivor]);
    const ticks = Array.from({ length: 5 }, (_, index) => job(`tick-${index}`, { interval: { every: 190 + index } }));
    await client.scheduleJobs({ requests: ticks });

    const thaw = Promise.withResolvers<"forward">();
    rig.defer(() => thaw.resolve("forward"));
    let frozenAt = 0;
    void victim.proxy.intercept(moments.holdingTriggerAccess, async () => {
      await victim.kill("SIGSTOP");
      frozenAt = Date.now();
      return thaw.promise;
    });
    await until(() => frozenAt, "the victim holds the lock");
    const named = until(
      async () => {
        const { checks } = await client.diagnose();
        return checks.find(({ healthy, finding }) => !healthy && /TRIGGER_ACCESS/.test(finding));
      },
      "diagnostics show the blocker",
      15_000,
    );
    await client.scheduleJob(job("after"));
    const [after, check] = await Promise.all([
      until(() => seen.find((run) => run.job === "after"), "firing has resumed"),
      named,
    ]);

    expect(check.finding).toContain(String(victim.pid));
    timed("Firing resumes after the lock's holder freezes", after.startedAt - frozenAt, 15);
  });

  test("a frozen worker is soon sent nothing new, and later loses its runs", async ({ rig, expect }) => {
    const database = await rig.database();
    const node = await rig.node(database);
    const client = rig.client(node);
    const victim = await rig.workerProcess([node], 1_000);
    await client.scheduleJob(job("held", undefined, HANGS_AT_FIRST));
    await client.scheduleJob(job("tick", { interval: { every: 100 } }));
    await until(() => victim.seen().some((run) => run.job === "held"), "the run has started");

    await victim.kill("SIGSTOP");
    const frozenAt = Date.now();
    await until(
      async () => {
        const queued = await Array.fromAsync(client.listRuns({ states: ["queued"] }));
        return queued.some((run) => run.scheduledTime.getTime() < Date.now() - 3_000);
      },
      "a run waits although the worker has room",
      40_000,
    );
    const executing = await Array.fromAsync(client.listRuns({ states: ["executing"] }));
    const lastSentAt = Math.max(...executing.map((run) => Number(run.attempts[0]?.startTime)));
    timed("A frozen worker is sent its last run", lastSentAt - frozenAt, 10);
    expect(executing.map((run) => run.jobKey.name)).toContain("held");
    if (!FULL) return;

    const rescuer = await rig.worker([node]);
    const moved = await until(() => rescuer.find((run) => run.job === "held"), "the run has moved on", 120_000);
    timed("A frozen worker's runs move on", moved.startedAt - frozenAt, 75);
  });

  test("a rolling restart of nodes and workers repeats no attempt", async ({ rig, expect }) => {
    const database = await rig.database();
    const nodes = await Promise.all([rig.node(database), rig.node(database)]);
    const workers = await Promise.all([rig.workerProcess(nodes), rig.workerProcess(nodes)]);
    const client = rig.client(...nodes);
    const ticking = job(
      "tick",
      { interval: { every: 50 }, misfire: { policy: "catch_up" } },
      { data: { takesMs: "1500" } },
    );
    await client.scheduleJob(ticking);
    await until(() => workers.some((worker) => worker.seen().length > 5), "runs are in flight");

    for (const node of nodes) {
      expect(await node.stop()).toBe(0);
      await rig.node(database, { port: node.port });
    }
    for (const worker of [...workers]) {
      expect(await worker.stop()).toBe(0);
      workers.push(await rig.workerProcess(nodes));
    }
    await client.pause({ target: { job: "tick" } });
    const executing = () => Array.fromAsync(client.listRuns({ states: ["executing"] }));
    await until(async () => (await executing()).length === 0, "the last attempts have ended");

    const seen = workers.flatMap((worker) => worker.seen());
    const runs = await succeeded(client, seen.length);
    expect(runs.filter((run) => run.attempts.length !== 1)).toEqual([]);
    expect(seen.filter((run) => run.attempt !== 1)).toEqual([]);
  });

  test("triggers left ACQUIRED or BLOCKED by hand are repaired", async ({ rig, expect }) => {
    const database = await rig.database();
    const node = await rig.node(database);
    const client = rig.client(node);
    const names = ["ownerless", "dead-owner", "live-owner", "blocked"];
    await client.scheduleJobs({ requests: names.map((name) => job(name, { once: { at: Date.now() + 3_600_000 } })) });
    const seen = await rig.worker([node]);
    const [self] = await Array.fromAsync(client.listNodes());

    const brokenAt = Date.now();
    const update = "UPDATE QRTZ_TRIGGERS SET TRIGGER_STATE = ?, ACQUIRED_BY = ?, START_TIME = ?, NEXT_FIRE_TIME = ?";
    const leave = (name: string, state: string, owner: string | null = null) =>
      database.query(`${update} WHERE TRIGGER_NAME = ?`, [state, owner, brokenAt, brokenAt, name]);
    await leave("ownerless", "ACQUIRED");
    await leave("dead-owner", "ACQUIRED", "long-gone");
    await leave("live-owner", "ACQUIRED", self?.name);
    await leave("blocked", "BLOCKED");
    await succeeded(client, names.length);

    const recovered = logOf(node).flatMap((line) => (line.msg === "recovered" ? line.kind : []));
    expect(new Set(recovered)).toEqual(new Set(["acquired trigger", "blocked trigger"]));
    expect(await (await fetch(`${node.url}/metrics`)).text()).toMatch(/kind="blocked_trigger".*\} 1$/m);
    timed("Triggers left ACQUIRED or BLOCKED are repaired", lastStart(seen) - brokenAt, 30);
  });
});
