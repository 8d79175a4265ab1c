// The calls that know tenants: listings, pauses, deletes, retries, the inbox and Explain.

import { expect, test } from "vitest";
import { DAY, every, type Json, job, key, names, onEachStore, range, refusal } from "./support.ts";

onEachStore((t) => {
  const jobNames = async (filter: Json) =>
    (await t.list("listJobs", "jobs", filter)).map((each) => each.job.key.name).sort();
  const tenants = async (filter?: Json) => (await t.list("listTenants", "tenants", filter)).map(({ name }) => name);
  const explain = (name: string) => t.api.explain({ key: key(name) });
  const send = (command: string, request: Json) =>
    t.engine.db.transaction(({ q }) =>
      q
        .insertInto("DETENT_INBOX")
        .values({ SCHED_NAME: t.namespace, COMMAND: command, REQUEST: JSON.stringify(request) })
        .execute(),
    );

  test("a tenant is part of a job's definition, and is kept as it was given", async () => {
    const tenant = ` Ünï'cöde" ?%\\ ${"😀".repeat(185)}`;
    await t.schedule("a", t.once(1), { tenant });
    expect((await t.schedule("a", t.once(1), { tenant })).outcome).toBe("EDIT_OUTCOME_UNCHANGED");
    expect(await refusal(t.schedule("a", t.once(1)))).toBe("AlreadyExists JOB_EXISTS");
    expect((await t.api.getJob({ key: key("a") })).job.tenant).toBe(tenant);
    await t.moveTo(1);
    expect(await (await t.worker()).workAt(1)).toMatchObject([{ tenant }]);
    expect(await t.runs()).toMatchObject([{ tenant, state: "RUN_STATE_SUCCEEDED" }]);

    await expect(t.schedule("b", t.once(1), { tenant: "x".repeat(201) })).rejects.toThrow("job.tenant");
    await expect(t.api.deleteTenant({})).rejects.toThrow("tenant: is required");
    await expect(t.api.pause({ target: { tenant: "" } })).rejects.toThrow("target.tenant: is required");
    await expect(t.api.setHandlerLimits({ handler: "h", limits: { ratePerTenant: -1 } })).rejects.toThrow(
      "limits.rate_per_tenant",
    );
  });

  test("listings filter by tenant, byte for byte", async () => {
    await t.schedule("g/a1", t.once(1), { tenant: "a" });
    await t.schedule("a2", every(50), { tenant: "a", handler: "other" });
    await t.schedule("a3", t.once(9), { tenant: "a" });
    for (const tenant of ["A", "a ", "b", ""]) await t.schedule(`of "${tenant}"`, t.once(1), { tenant });
    await t.moveTo(1);
    const ofA = (method: "listRuns" | "listTriggers", field: string, filter?: Json) =>
      t.list(method, field, { tenant: "a", pageSize: 1, ...filter }).then((items) => names(items).sort());
    expect(await jobNames({ tenant: "a", pageSize: 1 })).toEqual(["a1", "a2", "a3"]);
    for (const filter of [{ group: "g" }, { namePrefix: "a1" }, { search: "g/" }])
      expect(await jobNames({ tenant: "a", ...filter })).toEqual(["a1"]);
    expect(await jobNames({ tenant: "a", handler: "other" })).toEqual(["a2"]);
    expect(await ofA("listTriggers", "triggers")).toEqual(["a1", "a2", "a3"]);
    expect(await ofA("listRuns", "runs")).toEqual(["a1", "a2"]);
    expect(await ofA("listRuns", "runs", { handler: "work" })).toEqual(["a1"]);
    expect(await tenants({ pageSize: 1 })).toEqual(["A", "a", "a ", "b"]);
    expect(await tenants({ namePrefix: "a" })).toEqual(["a", "a "]);
    expect((await t.api.listHandlers({})).handlers.map(({ backlog }) => backlog)).toEqual(["1", "5"]);

    await (await t.worker()).workAt(1);
    expect(await jobNames({ tenant: "a", ended: true })).toEqual(["a1"]);
    expect(await ofA("listRuns", "runs", { states: ["RUN_STATE_SUCCEEDED"] })).toEqual(["a1"]);
    expect(await tenants()).toEqual(["a"]);
    await t.schedule("a3", t.once(9), { tenant: "c" }, { replace: true });
    expect([await jobNames({ tenant: "a" }), await jobNames({ tenant: "c" })]).toEqual([["a2"], ["a3"]]);
  });

  test("a pause holds a tenant's triggers, retries and later jobs, and no other's", async () => {
    const worker = await t.worker();
    await t.schedule("repeats", every(10), { tenant: "a", retry: { initialBackoff: "1s" } });
    await t.schedule("other", t.once(5), { tenant: "b" });
    const [begun] = await worker.take();
    expect(await t.api.pause({ target: { tenant: "a" } })).toEqual({
      outcome: "EDIT_OUTCOME_UPDATED",
      begunRunIds: [begun.runId],
    });
    expect((await t.api.pause({ target: { tenant: "a" } })).outcome).toBe("EDIT_OUTCOME_UNCHANGED");
    await worker.report(begun, { failed: { message: "no" } });
    expect((await t.schedule("g/later", t.once(6), { tenant: "a" })).triggers[0].state).toBe("TRIGGER_STATE_PAUSED");
    expect(names(await worker.workAt(25))).toEqual(["other"]);
    expect(await explain("repeats")).toMatchObject({
      cause: "CAUSE_PAUSED",
      summary: expect.stringContaining("Its tenant a was paused by"),
    });
    expect((await t.api.getJob({ key: key("repeats"), includeStatus: true })).holds).toMatchObject([
      { target: { tenant: "a" } },
    ]);
    expect(await tenants({ pausedOnly: true })).toEqual(["a"]);

    await t.api.resume({ target: { tenant: "a" } });
    expect(names(await worker.workAt(25)).sort()).toEqual(["later", "repeats"]);
    expect(await t.runs("SKIPPED")).toMatchObject([
      { tenant: "a", reason: "paused", skipped: { count: "2", subject: "tenant a" } },
    ]);
    expect(await t.count("DETENT_PAUSED_TENANTS")).toBe(0);
  });

  test("a job that changes tenant leaves one's pause and comes under the other's", async () => {
    await t.api.pause({ target: { tenant: "paused" } });
    const define = async (tenant: string) =>
      (await t.schedule("a", every(10), { tenant }, { replace: true })).triggers[0].state;
    await define("free");
    await t.settle();
    expect(await define("paused")).toBe("TRIGGER_STATE_PAUSED");
    const worker = await t.worker();
    expect(await worker.workAt(1)).toEqual([]);
    expect(await define("")).toBe("TRIGGER_STATE_WAITING");
    expect(await worker.workAt(2)).toMatchObject([{ tenant: "" }]);
    await define("paused");
    await t.api.resume({ all: true });
    expect(await worker.workAt(10)).toMatchObject([{ tenant: "paused" }]);
    expect(await tenants({ pausedOnly: true })).toEqual([]);
  });

  test("a delete reaches every page of a tenant's jobs, and trimming leaves nothing of it", async () => {
    for (const from of [0, 600]) {
      const requests = range(600).map((n) => job(`g${n % 3}/job-${from + n}`, t.once(from + n), { tenant: "a" }));
      await t.api.scheduleJobs({ requests });
    }
    await t.schedule("kept", t.once(100 * DAY), { tenant: "b" });
    const [begun] = await (await t.worker({ capacity: 1 })).take();
    const request = { tenant: "a", requestId: "once" };
    for (const _ of range(2))
      expect(await t.api.deleteTenant(request)).toEqual({ deletedCount: "1200", begunRunIds: [begun.runId] });
    expect([await jobNames({}), await tenants()]).toEqual([["kept"], ["b"]]);
    await t.moveTo(1000, 1020, 40 * DAY, 40 * DAY + 60, 80 * DAY, 80 * DAY + 60);
    expect([await t.count("DETENT_JOBS"), await t.count("DETENT_TENANT_JOBS")]).toEqual([1, 1]);
  });

  test("a retry by filter takes only that tenant's runs", async () => {
    const worker = await t.worker();
    for (const tenant of ["a", "b", ""]) await t.schedule(`of-${tenant}`, t.once(0), { tenant });
    await worker.report(await worker.take(), { failed: { message: "no", permanent: true } });
    await t.moveTo(1);
    expect((await t.api.listRuns({ tenant: "a", countFailures: true })).failures.retriable).toBe("1");
    expect(await t.api.retryRuns({ allFailed: true, tenant: "a" })).toEqual({ retriedCount: "1" });
    expect(await worker.take()).toMatchObject([{ jobKey: key("of-a"), tenant: "a" }]);
  });

  test("the inbox takes a tenant's commands in order", async () => {
    const worker = await t.worker();
    for (const tenant of ["a", "b", "c"]) await send("ScheduleJob", job(tenant, t.once(5), { tenant }));
    await send("Pause", { target: { tenant: "a" } });
    await send("DeleteTenant", { tenant: "b" });
    await send("ScheduleJob", job("after", t.once(5), { tenant: "b" }));
    expect(names(await worker.workAt(0, 5)).sort()).toEqual(["after", "c"]);
    await send("Resume", { target: { tenant: "a" } });
    expect(names(await worker.workAt(6))).toEqual(["a"]);
  });

  test.each([
    [{ maxConcurrencyPerTenant: 1 }, "its tenant t may execute 1 at once"],
    [{ ratePerTenant: 2, ratePeriod: "60s" }, "its tenant t may start 2 every 60000 ms"],
  ])("Explain names the limit %j", async (limits, words) => {
    await t.api.setHandlerLimits({ handler: "work", limits });
    await t.schedule("first", t.once(-1), { tenant: "t" });
    await t.schedule("second", t.once(0), { tenant: "t" });
    await (await t.worker()).take();
    expect(await explain("second")).toMatchObject({ cause: "CAUSE_LIMITED", summary: expect.stringContaining(words) });
  });

  test("a tenant's run that waits past its grace opens an incident", async () => {
    await t.schedule("short", t.once(0), { tenant: "z", incidents: { grace: "60s" } });
    await t.schedule("usual", t.once(0), { tenant: "y", handler: "other" });
    const troubled = async () => names((await t.api.listIncidents({})).incidents).sort();
    await t.moveTo(0, 50);
    expect(await troubled()).toEqual([]);
    await t.moveTo(70);
    expect(await troubled()).toEqual(["short"]);
    await t.moveTo(1000);
    expect(await troubled()).toEqual(["short", "usual"]);
  });
});
