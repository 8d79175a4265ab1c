// Outages and flapping send few notices, and notices themselves are ordinary runs.

import { expect, test } from "vitest";
import { cron, DAY, every, HOUR, type Json, job, key, onEachStore, range } from "../engine/support.ts";
import { CALM, FAILED, GRACE, insertCommand, listen, NO_RETRY, open } from "./support.ts";

onEachStore((t) => {
  const scheduleMany = (count: number, trigger: Json, fields: (n: number) => Json = () => ({}), prefix = "job") =>
    t.api.scheduleJobs({
      requests: range(count).map((n) => job(`${prefix}-${n}`, trigger, { ...NO_RETRY, ...fields(n) })),
    });
  const incidents = (filter?: Json) => t.list("listIncidents", "incidents", filter);
  const events = (notices: string[]) => notices.map((notice) => notice.split(" ")[0]);
  /** The first few results come one by one, as they do when an outage begins. */
  async function reportInTrickle(worker: Json, runs: Json[], result?: Json): Promise<void> {
    for (const run of runs.slice(0, 15)) await worker.report(run, result);
    await worker.report(runs.slice(15), result);
  }

  test("one-shots that fail in one outage are one incident, which the handler's next success closes", async () => {
    const [notices, worker] = [await listen(t), await t.worker({ capacity: 1000 })];
    await scheduleMany(600, t.once(0));
    await reportInTrickle(worker, await worker.take(), FAILED);
    expect(await incidents()).toMatchObject([{ scope: "INCIDENT_SCOPE_HANDLER", handler: "work", jobCount: "600" }]);
    expect(await incidents({ jobKey: key("job-300") })).toHaveLength(1);
    expect((await t.api.explain({ key: key("job-300") })).incidents).toHaveLength(1);

    await t.schedule("later", t.once(1));
    await worker.workAt(1);
    expect([await open(t), events(await notices.read())]).toEqual([[], ["opened", "resolved"]]);
    await t.moveTo(60);
    expect(await t.count("DETENT_TROUBLES")).toBe(0);
  });

  test("nodes that race open an incident once, and close it once", async () => {
    const [notices, worker] = [await listen(t), await t.worker()];
    await Promise.all([t.addNode(), t.addNode()]);
    const onEachNode = (call: (api: Json, node: number) => unknown) =>
      Promise.all(t.nodes.map(({ api }, node) => call(api, node)));
    for (const round of range(4)) {
      await scheduleMany(3, t.once(0), undefined, `round-${round}`);
      const runs = await worker.take();
      await onEachNode((api, node) => api.completeRuns({ results: [{ token: runs[node].token, ...FAILED }] }));
      const found = await incidents();
      expect(found).toMatchObject([{ jobCount: "3" }]);
      expect(events(await notices.read())).toEqual(["opened"]);
      await onEachNode((api) => api.closeIncident({ id: found[0].id }));
      expect(events(await notices.read())).toEqual(["resolved"]);
    }
  });

  test("a few failed one-shots stay open among successes, and name a job that is still in trouble", async () => {
    const worker = await t.worker();
    await scheduleMany(6, t.once(0));
    const runs = await worker.take();
    for (const run of runs.slice(0, 2)) await worker.report(run, FAILED);
    await worker.report(runs.slice(2));
    await t.api.retryRuns({ runId: runs[1].runId });
    await worker.workAt(1, HOUR);
    expect(await incidents()).toMatchObject([{ jobCount: "1", jobKey: runs[0].jobKey }]);
  });

  test("repeating jobs share an incident past the first few, and a failure long after gets its own", async () => {
    const [notices, worker] = [await listen(t), await t.worker({ capacity: 1000 })];
    await scheduleMany(200, cron("0 1 0 * * ?"));
    await t.schedule("unrelated", cron("0 0 5 * * ?"), NO_RETRY);
    t.setClock(60);
    await reportInTrickle(worker, await worker.take(), FAILED);
    expect((await incidents()).map(({ jobCount }) => jobCount)).toEqual(["195", "1", "1", "1", "1", "1"]);
    expect(events(await notices.read())).toEqual(Array(6).fill("opened"));

    t.setClock(5 * HOUR);
    await worker.report(await worker.take(), FAILED);
    expect(await notices.read()).toEqual(["opened DEFAULT/unrelated"]);
    await worker.workAt(DAY + 60);
    expect([await open(t), events(await notices.read())]).toEqual([["FAILED unrelated"], Array(6).fill("resolved")]);
  });

  test("an outage of many handlers, and a flood of refusals, end in an incident of the namespace", async () => {
    const handlers = range(40).map((n) => `handler-${n}`);
    const [notices, worker] = [await listen(t), await t.worker({ handlers })];
    await scheduleMany(80, every(HOUR), (n) => ({ handler: handlers[n % 40] }));
    await reportInTrickle(worker, await worker.take(), FAILED);
    expect((await incidents())[0]).toMatchObject({ scope: "INCIDENT_SCOPE_NAMESPACE", jobCount: "70" });
    expect(await notices.read()).toHaveLength(11);
    await worker.workAt(HOUR);
    expect([await open(t), (await notices.read()).length]).toEqual([[], 11]);

    for (const n of range(9)) await insertCommand(t, "DeleteJob", { key: key(`absent-${n}`) });
    expect((await incidents()).map(({ jobCount }) => jobCount)).toEqual(["4", "1", "1", "1", "1", "1"]);
  });

  test("a backlog is one incident, which lasts until the backlog has gone", async () => {
    const notices = await listen(t);
    await scheduleMany(500, t.once(0));
    await t.moveTo(0, GRACE, GRACE + 1);
    const worker = await t.worker({ capacity: 150 });
    for (let runs = await worker.take(); runs.length > 0; runs = await worker.take()) {
      expect(await open(t)).toHaveLength(1);
      await worker.report(runs);
    }
    expect([await open(t), events(await notices.read())]).toEqual([[], ["opened", "resolved"]]);
  });

  test("a run is found waiting behind the long queues of other handlers and namespaces", async () => {
    const long = { incidents: { grace: "86400s" } };
    for (const handler of ["a", "b"]) await scheduleMany(210, t.once(0), () => ({ handler, ...long }), handler);
    const namespace = `${t.namespace}-next`;
    await t.schedule("here", t.once(0), { handler: "c" });
    await t.schedule("there", t.once(0), { handler: "a" }, { namespace });
    await t.moveTo(0, GRACE);
    expect([await open(t), (await incidents({ namespace })).length]).toEqual([["WAITING here"], 1]);
  });

  test("a job that comes and goes stays open from its third time, until it has stayed well", async () => {
    const [notices, worker] = [await listen(t), await t.worker()];
    await t.schedule("flapping", every(60), NO_RETRY);
    const heard: string[] = [];
    for (const minute of range(20)) {
      t.setClock(minute * 60);
      await worker.report(await worker.take(), minute % 2 === 0 ? FAILED : undefined);
      heard.push(...(await notices.read()));
    }
    expect(events(heard)).toEqual(["opened", "resolved", "opened", "resolved", "opened"]);
    expect(await incidents()).toMatchObject([{ settleTime: t.at(19 * 60 + CALM).replace(".000", "") }]);
    await worker.workAt(19 * 60 + CALM - 1);
    expect(await open(t)).toHaveLength(1);
    await worker.workAt(19 * 60 + CALM);
    expect([await open(t), await notices.read()]).toEqual([[], ["resolved DEFAULT/flapping"]]);
  });

  test("a notice is retried, and its own failure opens an incident that is told to nobody", async () => {
    const [{ worker: notified }, worker] = [await listen(t), await t.worker()];
    await t.schedule("broken", t.once(0), NO_RETRY);
    await worker.report(await worker.take(), FAILED);
    await notified.report(await notified.take(), FAILED);
    t.setClock(5);
    const again = await notified.take();
    expect(again).toMatchObject([{ attempt: 2, data: { event: "opened" } }]);
    await notified.report(again, { failed: { message: "no such channel", permanent: true } });
    expect([await open(t), await notified.take()]).toEqual([["FAILED broken", "FAILED notices"], []]);
  });

  test("the setting is read back, moves waiting notices to another handler, and turning it off cancels them", async () => {
    const set = async (handler?: string) =>
      (await t.api.setNotifications({ handler })).outcome.replace("EDIT_OUTCOME_", "");
    const waiting = async () => (await t.runs("QUEUED")).map(({ handler }) => handler);
    expect([await set(), await set("a"), await set("a")]).toEqual(["UNCHANGED", "CREATED", "UNCHANGED"]);
    await insertCommand(t, "DeleteJob", { key: key("absent") });
    expect([await set("b"), await t.api.getNotifications(), await waiting()]).toEqual([
      "UPDATED",
      { handler: "b" },
      ["b"],
    ]);
    expect([await set(), await t.api.getNotifications(), await waiting()]).toEqual(["DELETED", { handler: "" }, []]);
    await insertCommand(t, "DeleteJob", { key: key("another") });
    expect([(await open(t)).length, await waiting()]).toEqual([2, []]);

    await set("c");
    await t.api.pause({ target: { job: key("notices", "DETENT") } });
    await insertCommand(t, "DeleteJob", { key: key("third") });
    expect(await waiting()).toEqual([]);
    await t.api.resume({ all: true });
    expect(await waiting()).toEqual(["c"]);
  });
});
