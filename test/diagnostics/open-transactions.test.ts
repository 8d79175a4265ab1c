// What Diagnose says of other sessions' transactions, to an account that has only the documented grants.

import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { diagnose } from "../../server/diagnostics/doctor.ts";
import { openDatabase } from "../../server/startup/open-database.ts";
import { insertRows } from "../../server/store/bulk.ts";
import { openSnapshot } from "../support/backup-locks.ts";
import { NOW, openInboxRig } from "../support/inbox-rig.ts";
import { SharedDatabase } from "../support/shared-database.ts";
import { stores } from "../support/stores.ts";

describe.each(stores.filter((store) => store !== "sqlite"))("on %s", (store) => {
  const shared = new SharedDatabase(store, NOW);

  async function setUp() {
    const rig = await openInboxRig(shared);
    const [username, password] = [`doctor_${randomBytes(4).toString("hex")}`, randomBytes(8).toString("hex")];
    const url = Object.assign(new URL(rig.database.url), { username, password });
    const account = `${username}@'127.0.0.1'`;
    await rig.database.query(`CREATE USER ${account} IDENTIFIED BY '${password}'`);
    onTestFinished(async () => void (await rig.database.query(`DROP USER ${account}`)));
    await rig.database.query(`GRANT SELECT, INSERT, UPDATE, DELETE ON ${url.pathname.slice(1)}.* TO ${account}`);
    const db = await openDatabase(url.href, { clock: () => NOW });
    onTestFinished(() => db.close());
    const problem = async (name: string, namespaces?: string[]) => {
      const check = (await diagnose(db, namespaces)).find((each) => each.name === name);
      return check.healthy ? undefined : check.finding;
    };
    return { rig, problem };
  }

  test("it names a transaction that has left commands in the inbox uncommitted", async () => {
    const { rig, problem } = await setUp();
    const caller = await rig.connect();
    const insert = (namespace: string, ageMs: number, count: number) =>
      caller.query("INSERT INTO DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST, CREATED_TIME) VALUES ?", [
        Array(count).fill([namespace, "DeleteJob", "{}", NOW - ageMs]),
      ]);
    await caller.beginTransaction();
    await insert("young", 5000, 1);
    expect(await problem("inbox")).toBeUndefined();
    await insert("old", 90_000, 10_001);
    const waiting = "the namespace old has at least 10000 commands waiting";
    expect(await problem("inbox")).toBe(
      `${waiting}, the first in a transaction that has been open for 1m 30s on connection ${caller.threadId}`,
    );
    expect(await problem("inbox", ["young"])).toBeUndefined();
    await caller.commit();
    expect(await problem("inbox", ["old"])).toBe(`${waiting} for up to 1m 30s`);
  });

  test("it names a snapshot that keeps the entries of past fires in the index", async () => {
    const { rig, problem } = await setUp();
    const { db } = rig.context;
    const triggers = Array.from({ length: 1000 }, (_, id) => ({
      ...{ SCHED_NAME: "busy", JOB_ID: id, JOB_GROUP: "G", JOB_NAME: `${id}`, TRIGGER_STATE: "WAITING" as const },
      ...{ TRIGGER_ID: id, TRIGGER_GROUP: "G", TRIGGER_NAME: `${id}`, TRIGGER_TYPE: "SIMPLE", START_TIME: 0 },
      ...{ NEXT_FIRE_TIME: NOW, PRIORITY: 5 },
    }));
    await insertRows(db, "QRTZ_TRIGGERS", triggers);
    await rig.database.query("INSERT INTO DETENT_STATS VALUES ('busy', ?, 'n', 90000, 0, 0, 0, 0, 0, 0, 0)", [NOW]);
    expect(await problem("snapshots")).toBeUndefined();

    await using _snapshot = await openSnapshot(rig.database.url);
    const fireTimes = Array.from({ length: 90 }, (_, n) => NOW - 120_000 + n * 1000);
    for (const NEXT_FIRE_TIME of [...fireTimes, NOW])
      await db.q.updateTable("QRTZ_TRIGGERS").set({ NEXT_FIRE_TIME }).execute();
    expect(await problem("snapshots")).toMatch(/^a snapshot has been open for more than 30s.* namespace busy/);
    expect(await problem("snapshots", ["another"])).toBeUndefined();
  });
});
