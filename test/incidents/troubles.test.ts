// What opens an incident, what does not, and what closes it.

import { expect, test } from "vitest";
import { findLastSuccesses } from "../../server/store/incidents/last-successes.ts";
import { cron, DAY, every, HOUR, type Json, job, key, MINUTE, onEachStore, range, refusal } from "../engine/support.ts";
import { FAILED, GRACE, insertCommand, listen, NO_RETRY, open } from "./support.ts";

const NIGHTLY = cron("0 0 2 * * ?");
const night = (day: number) => day * DAY + 2 * HOUR;

onEachStore((t) => {
  /** Fails every run that is delivered at each time. */
  async function failAt(worker: Json, ...times: number[]): Promise<Json[]> {
    const failed: Json[] = [];
    for (const time of times) {
      t.setClock(time);
      const runs = await worker.take();
      await worker.report(runs, FAILED);
      failed.push(...runs);
    }
    return failed;
  }
  const resolutions = async () =>
    (await t.list("listIncidents", "incidents", { includeClosed: true })).map(({ resolution }) => resolution);

  test("a nightly job that fails among thousands that succeed", async () => {
    const [notices, worker] = [await listen(t), await t.worker({ capacity: 3000 })];
    await t.schedule("ops/backup", NIGHTLY, NO_RETRY);
    for (const part of range(2)) {
      await t.api.scheduleJobs({ requests: range(1000).map((n) => job(`ok-${part}-${n}`, t.once(night(0)))) });
    }
    t.setClock(night(0));
    const { true: backup, false: others = [] } = Object.groupBy(
      await worker.take(),
      (run) => `${run.jobKey.name === "backup"}`,
    );
    await worker.report(others.slice(0, 1000));
    await worker.report(backup, { failed: { message: "disk\n\u001b[31mfull" } });
    await worker.report(others.slice(1000));
    expect(await open(t)).toEqual(["FAILED backup"]);
    expect(await notices.read()).toEqual(["opened ops/backup"]);
    expect(notices.all[0]).toMatchObject({
      text: "ops/backup failed: disk [31mfull",
      kind: "failed",
      run_id: backup?.[0].runId,
    });
    expect(await t.count("DETENT_TROUBLES")).toBe(1);

    await failAt(worker, night(1));
    expect([await open(t), await notices.read()]).toEqual([["FAILED backup"], []]);
    await worker.workAt(night(2));
    expect([await open(t), await notices.read()]).toEqual([[], ["resolved ops/backup"]]);
    expect(notices.all[1]).toMatchObject({
      incident: notices.all[0].incident,
      text: "Resolved for ops/backup: a run succeeded",
    });
    expect(await t.count("DETENT_TROUBLES")).toBe(0);
  });

  test("a job that no worker takes, whose trigger skips meanwhile", async () => {
    const notices = await listen(t);
    await t.schedule("sync", cron("0 5/5 * * * ?"));
    await t.moveTo(300, 600, 300 + GRACE - 1);
    expect(await open(t)).toEqual([]);
    await t.moveTo(300 + GRACE);
    expect([await open(t), await notices.read()]).toEqual([["WAITING sync"], ["opened DEFAULT/sync"]]);
    expect(notices.all[0].text).toBe("DEFAULT/sync is waiting: no worker is watching handler work");
    await t.moveTo(2 * HOUR);

    await (await t.worker({ capacity: 1 })).workAt(2 * HOUR, 2 * HOUR + 300, 2 * HOUR + 600, 2 * HOUR + 900);
    expect((await t.skips()).length).toBeGreaterThan(0);
    expect([await open(t), await notices.read()]).toEqual([[], ["resolved DEFAULT/sync"]]);
  });

  test("a job that overlap keeps skipping", async () => {
    const [notices, worker] = [await listen(t), await t.worker()];
    await t.schedule("slow", every(300), { overlap: "OVERLAP_POLICY_SKIP", timeout: "86400s" });
    const hung = await worker.take();
    await t.moveTo(300, 600, 900);
    expect(await open(t)).toEqual([]);
    await t.moveTo(300 + GRACE, 1500, 1800);
    expect([await open(t), await notices.read()]).toEqual([["SKIPPED slow"], ["opened DEFAULT/slow"]]);
    await worker.report(hung);
    expect([await open(t), await notices.read()]).toEqual([[], ["resolved DEFAULT/slow"]]);
  });

  test("a refused inbox command, which the old schedule's successes do not mend", async () => {
    const [notices, worker] = [await listen(t), await t.worker()];
    await t.schedule("task/remind", every(60, { key: key("hourly", "task") }));
    await insertCommand(t, "RescheduleJob", { triggerKey: key("hourly", "task"), trigger: cron("not cron") });
    await insertCommand(t, "ScheduleJob", job("task/remind", every(120)));
    await worker.workAt(0, 60, HOUR);
    expect([await open(t), await notices.read()]).toEqual([["REFUSED remind"], ["opened task/remind"]]);
    expect((await t.api.listIncidents()).incidents).toMatchObject([
      { handler: "work", reason: /ScheduleJob .* JOB_EXISTS/ },
    ]);

    await insertCommand(t, "ScheduleJob", job("task/remind", every(120), {}, { replace: true }));
    expect([await open(t), await notices.read()]).toEqual([[], ["resolved task/remind"]]);
  });

  test("refusals of a group, of a job that was never stored and of an unreadable row", async () => {
    await insertCommand(t, "ReplaceGroup", { group: "task", jobs: [job("task/a", cron("bad"))] });
    await insertCommand(t, "ScheduleJob", job("new", cron("bad")));
    await insertCommand(t, "ScheduleJob", "{oops");
    await insertCommand(t, "DeleteJob", { key: key("x".repeat(999)) });
    expect(await open(t)).toEqual(["REFUSED *", "REFUSED new", "REFUSED undefined", `REFUSED ${"x".repeat(199)}…`]);

    await insertCommand(t, "ReplaceGroup", { group: "task", jobs: [] });
    await t.schedule("new", NIGHTLY, { durable: true });
    const mend = "UPDATE DETENT_INBOX SET STATE = 'PENDING', REQUEST = ? WHERE REQUEST = '{oops'";
    await t.database.query(mend, [JSON.stringify(job("other", t.once(DAY)))]);
    await t.downUntil(HOUR);
    await t.moveTo(HOUR, 2 * HOUR);
    expect(await open(t)).toHaveLength(1);
    await t.database.query("DELETE FROM DETENT_INBOX");
    await t.moveTo(2 * HOUR + 10 * MINUTE);
    expect(await open(t)).toEqual([]);
  });

  test("a pause, a holiday and a retry that succeeds open none", async () => {
    const [notices, worker] = [await listen(t), await t.worker()];
    await t.api.putCalendar({ calendar: { name: "off", holiday: { dates: [t.at(0).slice(0, 10)] } } });
    await t.schedule("holiday", { ...NIGHTLY, calendar: "off" });
    await t.schedule("retried", t.once(10));
    const targets = [{ job: key("job") }, { trigger: key("trigger") }, { group: "group" }, { handler: "held" }];
    for (const name of ["job", "trigger", "group/member"]) await t.schedule(name, every(600), { handler: "away" });
    await t.schedule("handler", every(600), { handler: "held" });
    await t.settle();
    for (const target of targets) await t.api.pause({ target });

    await failAt(worker, 10, 12, 20);
    await worker.workAt(30, HOUR, 5 * HOUR);
    for (const target of targets) await t.api.resume({ target });
    await t.moveTo(5 * HOUR + GRACE - 1);
    await (await t.worker({ handlers: ["away", "held"] })).workAt(5 * HOUR + GRACE - 1);
    for (const target of targets) await t.api.pause({ target });
    await worker.workAt(night(1), night(1) + HOUR);
    expect((await t.skips()).map(({ reason }) => reason)).toEqual(expect.arrayContaining(["paused", "calendar"]));
    expect([await resolutions(), await notices.read()]).toEqual([[], []]);
  });

  test("a run that is still failing after the grace does not wait a day for its last attempt", async () => {
    const worker = await t.worker();
    await t.schedule("backup", NIGHTLY);
    await failAt(worker, night(0), night(0) + 5, night(0) + GRACE - 60);
    expect(await open(t)).toEqual([]);
    await failAt(worker, night(0) + GRACE);
    expect(await open(t)).toEqual(["FAILED backup"]);
    await worker.workAt(night(0) + GRACE + 60);
    expect(await open(t)).toEqual([]);
  });

  test("a job's own grace, shorter or longer, behind other jobs' runs", async () => {
    const long = { incidents: { grace: "7200s" } };
    await t.api.scheduleJobs({ requests: range(250).map((n) => job(`long-${n}`, t.once(20), long)) });
    await t.schedule("short", t.once(10), { durable: true, incidents: { grace: "60s" } });
    await t.schedule("default", t.once(10), { durable: true });
    await t.moveTo(10, 20, 69);
    expect(await open(t)).toEqual([]);
    await t.moveTo(70);
    expect(await open(t)).toEqual(["WAITING short"]);
    await t.moveTo(HOUR, HOUR, HOUR);
    expect(await open(t)).toEqual(["WAITING short", "WAITING default"]);
    await t.moveTo(2 * HOUR + 20);
    expect(await open(t)).toHaveLength(3);
  });

  test("failures in a row, which a success or a restart does not confuse", async () => {
    let worker = await t.worker();
    await t.schedule("flaky", every(60), { ...NO_RETRY, incidents: { failuresInARow: 3 } });
    await failAt(worker, 0, 60);
    await worker.workAt(120);
    await failAt(worker, 180, 240);
    expect(await open(t)).toEqual([]);
    await t.downUntil(299);
    worker = await t.worker();
    await failAt(worker, 300);
    expect(await open(t)).toEqual(["FAILED flaky"]);
  });

  test("occasional skips with successes between open none, and cancelling the earlier run counts as a skip", async () => {
    const worker = await t.worker();
    await t.schedule("slow", every(300), { overlap: "OVERLAP_POLICY_SKIP" });
    for (const start of range(4).map((n) => n * 600)) {
      t.setClock(start);
      const runs = await worker.take();
      await t.moveTo(start + 300, start + 400);
      await worker.report(runs);
    }
    await t.api.deleteJob({ key: key("slow") });
    expect(await resolutions()).toEqual([]);

    await t.schedule("ousted", every(300), { overlap: "OVERLAP_POLICY_CANCEL_EARLIER" });
    for (const time of range(5).map((n) => 2500 + n * 300)) {
      const runs = await worker.take();
      await t.moveTo(time);
      await worker.report(runs, FAILED);
    }
    expect(await open(t)).toEqual(["SKIPPED ousted"]);
  });

  test("a success that commits just after a skip, with an earlier time, still answers it", async () => {
    const worker = await t.worker();
    await t.schedule("slow", NIGHTLY, { overlap: "OVERLAP_POLICY_SKIP", timeout: "999999s" });
    t.setClock(night(0));
    const runs = await worker.take();
    await t.moveTo(night(1));
    t.setClock(night(1) - 0.1);
    await worker.report(runs);
    await t.moveTo(night(1) + HOUR);
    expect([(await t.skips()).length, await resolutions()]).toEqual([1, []]);
  });

  test("a night that no node ran opens one only if nothing made up for it", async () => {
    await t.schedule("made-up", NIGHTLY);
    await t.schedule("missed", { ...NIGHTLY, misfire: { policy: "MISFIRE_POLICY_SKIP" } });
    await t.downUntil(night(1) + HOUR);
    const worker = await t.worker();
    await worker.workAt(night(1) + HOUR, night(1) + HOUR + GRACE);
    expect((await t.api.listIncidents()).incidents).toMatchObject([
      { summary: "DEFAULT/missed was skipped: no node was running" },
    ]);
    await worker.workAt(night(2));
    expect(await open(t)).toEqual([]);
  });

  test("a trigger in ERROR, whether firing or SQL put it there", async () => {
    await t.schedule("corrupt", every(60, { startTime: t.at(60) }), { data: { a: "b" } });
    await t.schedule("by-sql", NIGHTLY);
    const set = (table: string, change: string, name: string) =>
      t.database.query(`UPDATE ${table} SET ${change} WHERE SCHED_NAME = ? AND JOB_NAME = ?`, [t.namespace, name]);
    await set("DETENT_JOBS", "JOB_DATA = '{'", "corrupt");
    await t.moveTo(60);
    await set("QRTZ_TRIGGERS", "TRIGGER_STATE = 'ERROR'", "by-sql");
    await t.moveTo(61);
    expect(await open(t)).toEqual(["TRIGGER_ERROR corrupt", "TRIGGER_ERROR by-sql"]);

    await set("DETENT_JOBS", "JOB_DATA = '{}'", "corrupt");
    await t.api.resetTrigger({ triggerKey: key("corrupt") });
    expect(await open(t)).toEqual(["TRIGGER_ERROR by-sql"]);
    await set("QRTZ_TRIGGERS", "TRIGGER_STATE = 'WAITING'", "by-sql");
    await t.moveTo(200);
    expect(await open(t)).toEqual([]);
  });

  test("a failure outlasts an edit and a pause, and ends with a retry, a later life, an unschedule or a delete", async () => {
    const worker = await t.worker({ handlers: ["a", "b", "c", "d"] });
    await t.schedule("retried", NIGHTLY, { ...NO_RETRY, handler: "a" });
    await t.schedule("reborn", t.once(night(0)), { ...NO_RETRY, handler: "b" });
    await t.schedule("unscheduled", NIGHTLY, { ...NO_RETRY, handler: "c" });
    await t.schedule("deleted", NIGHTLY, { ...NO_RETRY, handler: "d" });
    await failAt(worker, night(0));
    t.setClock(night(0) + 1);
    await t.schedule("retried", NIGHTLY, { ...NO_RETRY, handler: "a", data: { fixed: "yes" } }, { replace: true });
    await t.api.pause({ target: { job: key("deleted") } });
    await t.schedule("reborn", t.once(night(0) + 3 * HOUR), { handler: "b" });
    await t.moveTo(night(0) + 2 * HOUR);
    expect(await open(t)).toHaveLength(4);

    await t.api.unscheduleJob({ triggerKey: key("unscheduled") });
    t.setClock(night(0) + 2 * HOUR + 1);
    await t.api.deleteJob({ key: key("deleted") });
    await t.api.retryRuns({ allFailed: true, jobKey: key("retried") });
    await worker.workAt(night(0) + 2 * HOUR + 1, night(0) + 3 * HOUR);
    expect((await resolutions()).sort()).toEqual([
      "a run succeeded",
      "a run succeeded",
      "the job was deleted",
      "the job was unscheduled",
    ]);
  });

  test("only the latest run counts, and the run of a deleted life does not", async () => {
    const worker = await t.worker();
    await t.schedule("overlapping", every(60), NO_RETRY);
    await t.moveTo(0, 60, 120, 180);
    const [first, second, third, fourth] = await worker.take();
    await worker.report(second);
    await worker.report(first, FAILED);
    expect(await open(t)).toEqual([]);
    await worker.report(fourth, FAILED);
    await worker.report(third);
    await t.moveTo(200);
    expect(await open(t)).toEqual(["FAILED overlapping"]);

    t.setClock(240);
    const doomed = await worker.take();
    await t.api.deleteJob({ key: key("overlapping") });
    await t.schedule("overlapping", NIGHTLY, NO_RETRY);
    await worker.report(doomed, FAILED);
    expect(await open(t)).toEqual([]);
  });

  test("waiting ends when a person pauses the job or its handler, or cancels the run", async () => {
    for (const name of ["job", "handler", "cancelled"]) await t.schedule(name, NIGHTLY, { handler: name });
    await t.moveTo(night(0), night(0) + GRACE, night(0) + GRACE + 30);
    expect(await open(t)).toHaveLength(3);
    await t.api.pause({ target: { job: key("job") } });
    await t.api.pause({ target: { handler: "handler" } });
    await t.api.cancelRun({ runId: (await t.runs("QUEUED")).find((run) => run.handler === "cancelled").runId });
    await t.settle();
    expect((await resolutions()).sort()).toEqual(["it was paused", "it was paused", "its run was cancelled"]);
  });

  test("closing by hand holds for what was known, and new trouble opens another", async () => {
    const [notices, worker] = [await listen(t), await t.worker()];
    await t.schedule("failing", NIGHTLY, NO_RETRY);
    await t.schedule("waiting", NIGHTLY, { handler: "away" });
    await failAt(worker, night(0));
    expect(await notices.read()).toHaveLength(1);
    await t.moveTo(night(0) + GRACE);
    for (const { id } of await t.list("listIncidents", "incidents")) {
      const incident = { resolution: "closed by hand", closedBy: "anonymous" };
      expect(await t.api.closeIncident({ id })).toMatchObject({ outcome: "EDIT_OUTCOME_UPDATED", incident });
      expect(await t.api.closeIncident({ id })).toMatchObject({ outcome: "EDIT_OUTCOME_UNCHANGED", incident });
      expect(await refusal(t.api.closeIncident({ id, namespace: "other" }))).toBe("NotFound INCIDENT_NOT_FOUND");
    }
    expect(await notices.read()).toHaveLength(3);
    await t.moveTo(night(0) + HOUR, night(0) + 3 * HOUR);
    expect([await open(t), await notices.read()]).toEqual([[], []]);
    await failAt(worker, night(1));
    expect(await open(t)).toEqual(["FAILED failing"]);
    expect(await refusal(t.api.closeIncident({ id: "nope" }))).toBe("NotFound INCIDENT_NOT_FOUND");
  });

  test("trimming ends a one-shot's incident with its run, and keeps a live job's and its last success", async () => {
    const worker = await t.worker();
    await t.schedule("once", t.once(60), { ...NO_RETRY, incidents: { grace: "60s", lastSuccessMetric: true } });
    await t.schedule("live", every(60, { endTime: t.at(500) }), {
      ...NO_RETRY,
      durable: true,
      incidents: { lastSuccessMetric: true },
    });
    const lastSuccesses = async () =>
      (await findLastSuccesses(t.engine.db, 100))
        .filter(({ namespace }) => namespace === t.namespace)
        .map(({ time }) => time);
    expect(await lastSuccesses()).toEqual([null, null]);
    await worker.workAt(0);
    expect(await lastSuccesses()).toEqual([null, Date.parse(t.at(0))]);
    await failAt(worker, ...range(8).map((n) => 60 + n * 60));
    await t.moveTo(31 * DAY, 31 * DAY + 2 * HOUR);
    expect([await open(t), await t.runs("SUCCEEDED")]).toEqual([["FAILED live"], []]);
    expect(await lastSuccesses()).toEqual([Date.parse(t.at(0))]);
    await t.moveTo(62 * DAY);
    const counts = ["DETENT_INCIDENTS", "DETENT_GRACES", "DETENT_LAST_SUCCESSES"].map((table) => t.count(table));
    expect(await Promise.all(counts)).toEqual([1, 0, 1]);
  });

  test("a policy is checked, read back, and the same when it spells out the defaults", async () => {
    const incidents = { grace: "90s", failuresInARow: 2, lastSuccessMetric: true };
    await t.schedule("own", NIGHTLY, { incidents });
    expect((await t.api.getJob({ key: key("own") })).job.incidents).toEqual(incidents);
    await t.schedule("plain", NIGHTLY);
    const spelt = await t.schedule("plain", NIGHTLY, { incidents: { grace: "900s", failuresInARow: 1 } });
    expect(spelt.outcome).toBe("EDIT_OUTCOME_UNCHANGED");
    await expect(t.schedule("bad", NIGHTLY, { incidents: { grace: "0s" } })).rejects.toThrow("job.incidents.grace");
    await expect(t.schedule("bad", NIGHTLY, { incidents: { failuresInARow: -1 } })).rejects.toThrow(
      "failures_in_a_row",
    );
  });
});
