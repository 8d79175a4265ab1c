// Wide commands under load: they share turns at JOB_ACCESS, and copies that nobody waits for cost nothing.

import { fromJson } from "@bufbuild/protobuf";
import { expect, onTestFinished, test, vi } from "vitest";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { COMMANDS } from "../../server/api/checks/commands.ts";
import { HOUR, type Json, job, key, onEachStore, range } from "./support.ts";

onEachStore((t) => {
  /** Calls the engine itself, so that edits which are sent together are sure to wait together. */
  const edit = (method: keyof typeof COMMANDS, request: Json, signal?: AbortSignal) => {
    const command = COMMANDS[method](
      fromJson(SchedulerService.method[method].input, JSON.parse(JSON.stringify(request))),
    );
    return t.engine.edit({ namespace: t.namespace, actor: "test", command, requestId: request.requestId }, signal);
  };
  const replace = (group: string, jobs: Json[], signal?: AbortSignal) => edit("replaceGroup", { group, jobs }, signal);
  const later = (path: string, more?: Json) => job(path, t.once(HOUR, more));
  const stored = async () =>
    (await t.list("listJobs", "jobs")).map(({ job }) => `${job.key.group}/${job.key.name}`).sort();

  /** Counts the database's transactions that take this namespace's JOB_ACCESS, and how often they ask for it. */
  function countTurns() {
    const { db } = t.engine;
    const transaction = db.transaction.bind(db);
    const counts = { turns: 0, steps: 0 };
    const spy = vi.spyOn(db, "transaction").mockImplementation((work, ...rest) =>
      transaction(
        async (session) => {
          const run = vi.spyOn(session, "run");
          const result = await work(session);
          const steps = run.mock.calls.filter(
            ([{ sql, parameters }]) => /UPDATE QRTZ_LOCKS.*JOB_ACCESS/s.test(sql) && parameters.includes(t.namespace),
          ).length;
          counts.steps += steps;
          counts.turns += Math.min(steps, 1);
          return result;
        },
        ...rest,
      ),
    );
    onTestFinished(() => spy.mockRestore());
    return counts;
  }

  test("wide commands that wait together share turns at the lock, and take effect in order", async () => {
    await t.schedule("first", t.once(HOUR));
    const counts = countTurns();
    const answers = await Promise.all(range(60).map((i) => replace("shared", [later(`shared/job-${i}`)])));
    expect(answers.map(({ count }) => count)).toEqual([0, ...range(59).map(() => 1)]);
    expect(counts.steps).toBeGreaterThanOrEqual(60);
    expect(counts.turns).toBeLessThanOrEqual(counts.steps / 2);
    expect(await stored()).toEqual(["DEFAULT/first", "shared/job-59"]);
  });

  test("a command that is refused halfway is undone, and those that share its turn are not", async () => {
    await t.schedule("b/old", t.once(HOUR));
    const outcomes = await Promise.allSettled([
      replace("a", [later("a/new")]),
      replace("b", [later("b/new", { calendar: "missing" })]),
      edit("setHandlerLimits", { handler: "work", limits: { maxConcurrency: 1 } }),
      edit("backfillTrigger", { triggerKey: key("missing"), startTime: t.at(-2), endTime: t.at(-1) }),
      replace("c", [later("c/new")]),
    ]);
    expect(outcomes.map((each) => (each.status === "fulfilled" ? each.value.outcome : each.reason.reason))).toEqual([
      "updated",
      "INVALID_FIELD",
      "updated",
      "TRIGGER_NOT_FOUND",
      "updated",
    ]);
    expect(await stored()).toEqual(["a/new", "b/old", "c/new"]);
  });

  test("a command whose caller has gone before its turn is dropped", async () => {
    const caller = new AbortController();
    const answer = replace("a", [later("a/new")], caller.signal);
    caller.abort();
    await expect(answer).rejects.toMatchObject({ reason: "ABANDONED" });
    expect(await stored()).toEqual([]);
  });

  test("a command that has begun is finished, though its caller goes", async () => {
    const jobs = range(1001).map((i) => later(`large/job-${i}`));
    for (const requests of [jobs.slice(0, 1), jobs.slice(1)]) await t.api.scheduleJobs({ requests });
    const caller = new AbortController();
    const counts = countTurns();
    const leaveOnceBegun = () => counts.steps > 0 && caller.abort();
    t.engine.events.on("committed", leaveOnceBegun);
    onTestFinished(() => void t.engine.events.off("committed", leaveOnceBegun));
    expect(await edit("deleteGroup", { group: "large" }, caller.signal)).toMatchObject({ count: 1001 });
    expect([caller.signal.aborted, counts.steps > 1]).toEqual([true, true]);
  });

  test("a command with a request id queues once, and its repeat not at all", async () => {
    await t.schedule("doomed/a", t.once(HOUR));
    const remove = () => edit("deleteGroup", { group: "doomed", requestId: "remove" });
    const order: string[] = [];
    const counts = countTurns();
    // Each of these takes a turn alone. They join the queue as the command's first step commits.
    const crowd = new Promise((resolve) => {
      const limit = (i: number) => edit("setHandlerLimits", { handler: `h${i}`, limits: { maxConcurrency: 1 } });
      const join = ({ namespace }: Json) => {
        if (namespace !== t.namespace || counts.steps === 0) return;
        t.engine.events.off("committed", join);
        resolve(Promise.all(range(20).map((i) => limit(i).then(() => order.push("other")))));
      };
      t.engine.events.on("committed", join);
    });
    expect(await remove()).toMatchObject({ count: 1 });
    expect(order.length).toBeLessThanOrEqual(1);
    await crowd;
    counts.steps = 0;
    expect(await remove()).toMatchObject({ count: 1 });
    expect(counts.steps).toBe(0);
  });

  test("a copy that waited while another was answered undoes no later edit", async () => {
    await t.schedule("again/a", t.once(HOUR));
    const request = { group: "again", requestId: "remove" };
    const first = await edit("deleteGroup", request);
    await t.schedule("again/b", t.once(HOUR));
    // The copy looked for an answer before there was one.
    const run = t.engine.db.run.bind(t.engine.db);
    const early = vi
      .spyOn(t.engine.db, "run")
      .mockImplementation(async (query) => (/FROM DETENT_REQUESTS/.test(query.sql) ? { rows: [] } : run(query)));
    onTestFinished(() => early.mockRestore());
    expect(await edit("deleteGroup", request)).toEqual(first);
    expect(await stored()).toEqual(["again/b"]);
  });

  test("retrying a few failed runs takes one step", async () => {
    const worker = await t.worker();
    await t.schedule("fails", t.once(0));
    await worker.report(await worker.take(), { failed: { message: "no", permanent: true } });
    await t.settle();
    const counts = countTurns();
    expect(await edit("retryRuns", { allFailed: true, jobKey: key("fails") })).toMatchObject({ count: 1 });
    expect(counts.steps).toBe(1);
  });
});
