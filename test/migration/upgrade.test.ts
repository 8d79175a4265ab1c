// Opens the databases that release 0.1.0 wrote, and goes on where it stopped.

import { describe, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../server/index.ts";
import type { Row } from "../support/mysql.ts";
import { type StoreName, stores } from "../support/stores.ts";
import { Driver, iso, MINUTE } from "./driver.ts";
import { rowsOf, schemaOf } from "./fixtures.ts";
import { playSequel } from "./sequel.ts";
import { START } from "./story.ts";
import { emptyDatabase, openAndClose, releasedDatabase } from "./support.ts";

async function upgraded(store: StoreName) {
  const released = await releasedDatabase(store);
  const driver = await Driver.start(startServer, released.database.url, released.now, released.held.accessToken);
  onTestFinished(() => driver.server.stop());
  return { ...released, driver };
}

const key = (name: string) => ({ group: "g", name });
const byName = (jobs: Row[]) => Object.fromEntries(jobs.map((each) => [each.job.key.name, each]));
const byId = (runs: Row[]) => Object.fromEntries(runs.map((run) => [run.runId, run]));

describe.each(stores)("a released database on %s", (store) => {
  test("shows the same jobs and runs, takes results in flight, and runs what the release would have", async () => {
    const { driver, held, sequel: expected } = await upgraded(store);
    const actual = await playSequel(driver, held);

    expect(Object.keys(byName(actual.jobs)).sort()).toEqual(Object.keys(byName(expected.jobs)).sort());
    // This job is made after the upgrade, so its etag is a new id.
    delete byName(expected.jobs)["pending in the inbox"].job.etag;
    expect.soft(byName(actual.jobs)).toMatchObject(byName(expected.jobs));
    expect.soft(byId(actual.runs)).toMatchObject(byId(expected.runs));
    expect(actual.calendars).toEqual(expected.calendars);
    expect(actual.results).toEqual(held.tokensInFlight.map(() => "RESULT_STATUS_ACCEPTED"));
    expect.soft(actual.outcomes.filter((outcome) => !outcome.includes("UNCHANGED"))).toEqual([]);
    expect.soft(actual.outcomes).toEqual(expected.outcomes);
    expect(actual.deliveries).toEqual(expected.deliveries);
    expect(actual.deliveries.filter((line) => line.startsWith("waiting one-shot "))).toHaveLength(1);
  });

  test("keeps its request ids, etags, versions, access tokens and inbox ids", async () => {
    const { driver, database, held, sequel } = await upgraded(store);
    for (const { method, request, answer } of held.requests) {
      expect.soft(await driver.call(method, request), method).toMatchObject(answer);
    }

    const { etag } = byName(sequel.jobs).cron.job;
    await expect(driver.call("DeleteJob", { key: key("cron"), etag: `${etag}0` })).rejects.toThrow("aborted");
    expect(await driver.call("DeleteJob", { key: key("cron"), etag })).toMatchObject({
      outcome: "EDIT_OUTCOME_DELETED",
    });
    const stale = { outcome: "EDIT_OUTCOME_STALE" };
    const version = "1893456000000000000";
    expect(await driver.call("DeleteJob", { key: key("versioned"), version })).toMatchObject(stale);
    expect(await driver.call("ReplaceGroup", { group: "fleet", version: "6" })).toMatchObject(stale);
    await expect(driver.call("ListJobs", {}, held.revokedToken)).rejects.toThrow("unauthenticated");

    const before = Date.now();
    await database.query("INSERT INTO DETENT_INBOX (COMMAND, REQUEST) VALUES ('DeleteJob', '{}')");
    const inbox = await database.query("SELECT ID, CREATED_TIME FROM DETENT_INBOX ORDER BY ID");
    expect(inbox).toMatchObject([1, 2, 3].map((ID) => ({ ID, CREATED_TIME: null })).concat({ ID: 5 } as never));
    expect(inbox[3]?.CREATED_TIME).toBeGreaterThanOrEqual(before - 1);
    expect(inbox[3]?.CREATED_TIME).toBeLessThanOrEqual(Date.now() + 1);
  });

  test("retries a failure with its own data, and none whose data was overwritten", async () => {
    const { driver } = await upgraded(store);
    const names = ["fails", "fails, then reused", "fails, then deleted and reused"];
    for (const name of names) await driver.call("RetryRuns", { allFailed: true, jobKey: key(name) });
    const deliveries = await driver.work(await driver.watch(["work"]));
    expect(deliveries.filter(({ jobKey }) => names.includes(jobKey.name))).toMatchObject([
      { jobKey: key("fails"), data: { month: "January" } },
    ]);
  });

  test("does not run a spent time again when its job is edited, and moves triggers with their calendar", async () => {
    const { driver, held } = await upgraded(store);
    const spent = [
      "ended one-shot",
      "ended named one-shot",
      "ended one-shots",
      "just ended one-shot",
      "fails, then reused",
    ];
    for (const name of spent) {
      const { job, triggers } = held.definitions.find((each) => each.job.key.name === name) as Row;
      const again = name.startsWith("fails") ? [{ once: { at: iso(START + MINUTE) } }] : triggers;
      await driver.call("ScheduleJob", { job: { ...job, description: "edited" }, triggers: again, replace: true });
    }
    const deliveries = await driver.work(await driver.watch(["work"]));
    expect(deliveries.filter(({ jobKey }) => spent.includes(jobKey.name))).toEqual([]);

    const calendar = { name: "break", daily: { startTimeOfDay: "09:14:00", endTimeOfDay: "10:30:00" } };
    expect(await driver.call("PutCalendar", { calendar })).toMatchObject({ movedCount: "1" });
    await expect(driver.call("DeleteCalendar", { name: "holidays" })).rejects.toThrow(/used by calendar \W*annual/);
  });

  test("ends with the tables and views of a new database, and loses no row that format 2 keeps", async () => {
    const [{ database, now }, fresh] = [await releasedDatabase(store), await emptyDatabase(store)];
    const before = await rowsOf(database);
    await openAndClose(database.url, { clock: () => now });
    await openAndClose(fresh.url);
    const { DETENT_VIEW_DIGEST, ...schema } = await schemaOf(database);
    expect(await schemaOf(fresh)).toEqual({ ...schema, DETENT_VIEW_DIGEST: expect.any(String) });

    const after = await rowsOf(database);
    const rewritten = /^DETENT_(IDS|MIGRATIONS|NODES|JOBS|RUNS)$|^QRTZ_TRIGGERS$|^sqlite_/;
    for (const [table, rows] of Object.entries(before).filter(([table]) => !rewritten.test(table))) {
      expect(after[table], table).toMatchObject(rows);
    }
    expect(after.DETENT_RUNS).toMatchObject(before.DETENT_RUNS.map(({ IS_AWAITED, ...row }) => row));
    expect(after.DETENT_JOBS).toMatchObject(
      before.DETENT_JOBS.map(({ TIMING_HASHES, ...row }) => ({
        ...row,
        IS_DURABLE: row.IS_DELETED ? 0 : row.IS_DURABLE,
        FIRST_LIFE: row.IS_DELETED,
        RENEWED_TIME: row.ENDED_TIME,
      })),
    );
    const unfinished = (rows: Row[]) => rows.filter((row) => row.TRIGGER_STATE !== "COMPLETE");
    expect(unfinished(after.QRTZ_TRIGGERS)).toMatchObject(unfinished(before.QRTZ_TRIGGERS));
    expect(after.DETENT_SETTINGS).toEqual([{ NAME: "zone_rules", VALUE: "2026f" }]);
  });

  test("opens with rows that were damaged in SQL", async () => {
    const { database, now } = await releasedDatabase(store);
    await database.query("UPDATE QRTZ_TRIGGERS SET OPTIONS = '{' WHERE TRIGGER_NAME = 'just named'");
    await database.query("UPDATE QRTZ_TRIGGERS SET CRON_EXPRESSION = '1 * * * *' WHERE JOB_NAME = 'partly ended'");
    await database.query("UPDATE DETENT_HISTORY SET DETAIL = 'not JSON' WHERE DETAIL IS NOT NULL");
    await database.query("DELETE FROM DETENT_JOBS WHERE JOB_NAME = 'on a break'");
    await openAndClose(database.url, { clock: () => now });
    const marks = await database.query("SELECT m.*, JOB_NAME FROM DETENT_MARKS m JOIN DETENT_JOBS USING (JOB_ID)");
    expect(marks.filter((mark) => mark.JOB_NAME === "partly ended")).toEqual([]);
    expect(marks.filter((mark) => mark.JOB_NAME === "ended named one-shot")).toMatchObject([
      { ONE_SHOT_TIME: START + MINUTE, TRIGGER_NAME: null },
    ]);
  });
});
