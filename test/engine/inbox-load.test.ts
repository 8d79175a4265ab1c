// What many commands, or an open transaction, cost everyone else: in commits, statements and rows read.

import { once } from "node:events";
import { sql } from "kysely";
import { format } from "mysql2";
import { describe, expect, test, vi } from "vitest";
import { rows } from "../../server/store/database.ts";
import { readOutlook } from "../../server/store/due-work.ts";
import { MysqlConnection } from "../../server/store/mysql/connection.ts";
import { type InboxRig, NOW, openInboxRig, type Posted } from "../support/inbox-rig.ts";
import { rowCounter } from "../support/rows-read.ts";
import { SharedDatabase } from "../support/shared-database.ts";
import { stores } from "../support/stores.ts";

const range = (length: number) => Array.from({ length }, (_, index) => index);
const key = (name: string) => ({ group: "DEFAULT", name });
const starting = (name: string) => ({ jobKey: key(name), triggerKey: key(name), handler: "h" });
const request = (name: string) => ({
  job: { key: { name }, handler: "h" },
  triggers: [{ cron: { expression: "@daily" } }],
});
const schedule = (name: string): Posted => ["ScheduleJob", request(name)];
const remove = (name: string): Posted => ["DeleteJob", { key: { name }, version: 1 }];
const unrelated = (count: number) => range(count).map((n) => remove(`other-${n}`));

const countPending = async ({ database }: InboxRig, namespace: string) =>
  (
    await database.query("SELECT COUNT(*) AS N FROM DETENT_INBOX WHERE STATE = 'PENDING' AND SCHED_NAME = ?", [
      namespace,
    ])
  )[0].N;

/** The statements that reach the server while `work` runs. */
async function statementsOf(work: () => Promise<unknown>): Promise<string[]> {
  const execute = vi.spyOn(MysqlConnection.prototype, "executeQuery");
  await work();
  const statements = execute.mock.calls.map(([query]) => format(query.sql, query.parameters as unknown[]));
  execute.mockRestore();
  return statements;
}

describe.each(stores)("on %s", (store) => {
  const shared = new SharedDatabase(store, NOW);

  test("behind many commands, other jobs are not held, and a held job's commands go first", async () => {
    const rig = await openInboxRig(shared);
    const { inbox } = rig;
    await rig.post("busy", [
      schedule("doomed"),
      ...unrelated(6000),
      ["Pause", { target: { job: key("doomed") } }],
      remove("doomed"),
    ]);
    await rig.post("quiet", [schedule("new")]);
    const startings = [starting("bystander"), starting("doomed")];
    expect(await rig.held("quiet", startings)).toEqual([false, false]);

    let freedAfter: number | undefined;
    const answers = new Set<string>();
    while (freedAfter === undefined) {
      const released = once(inbox, "released");
      const held = await rig.held("busy", startings);
      answers.add(`${held}`);
      if (held[1]) await released;
      else freedAfter = await countPending(rig, "busy");
    }
    expect([...answers]).toEqual(["true,true", "false,true", "false,false"]);
    expect(freedAfter).toBeGreaterThanOrEqual(1000);
    expect(await countPending(rig, "quiet")).toBe(0);
    const last = await rig.database.query("SELECT STATE FROM DETENT_INBOX WHERE REQUEST LIKE '%doomed%'");
    expect(last.map(({ STATE }) => STATE)).toEqual(["APPLIED", "APPLIED", "APPLIED"]);
  });

  test("rows that were given an id by hand, or follow an emptied table, are applied", async () => {
    const rig = await openInboxRig(shared);
    await rig.post("a", unrelated(10));
    await rig.inbox.settle();
    await rig.database.query("DELETE FROM DETENT_INBOX");
    await rig.database.query(
      "INSERT INTO DETENT_INBOX (ID, SCHED_NAME, COMMAND, REQUEST) VALUES (2, 'a', 'DeleteJob', '{}')",
    );
    await rig.inbox.settle();
    expect(await countPending(rig, "a")).toBe(0);
  });

  test("the poll tells of a committed row while the tail rests, even with no namespace to read", async () => {
    const rig = await openInboxRig(shared);
    const poll = () => readOutlook(rig.context.db, "node", { namespaces: [] }, rig.inbox.newsTest());
    await rig.inbox.settle();
    await rig.inbox.stop();
    expect(await poll()).toEqual({ namespaces: [], hasNews: false });
    await rig.post("a", [remove("any")]);
    expect(await poll()).toEqual({ namespaces: [], hasNews: true });
  });

  test("a row that turns up behind later ones holds its job at once", async () => {
    const rig = await openInboxRig(shared);
    const insert = (id: number, name: string) =>
      rig.database.query(
        "INSERT INTO DETENT_INBOX (ID, SCHED_NAME, COMMAND, REQUEST) VALUES (?, 'a', 'DeleteJob', ?)",
        [id, JSON.stringify({ key: { name } })],
      );
    await rig.inbox.settle();
    await insert(100, "first");
    await rig.inbox.settle();
    await rig.inbox.stop();
    await insert(50, "late");
    expect(await rig.held("a", [starting("late"), starting("first")])).toEqual([true, false]);
  });

  if (store === "sqlite") return;

  test("an open transaction costs a few rows to watch, and holds its jobs from the moment of its commit", async () => {
    const rig = await openInboxRig(shared);
    const { db } = rig.context;
    const countRows = await rowCounter(rig.database);
    await countRows([{ sql: "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED" }]);
    const test = (namespace: string) => rows(db, sql`SELECT ${rig.inbox.inUseTest(namespace)} AS USED`);
    const caller = await rig.connect();
    await caller.beginTransaction();
    await rig.post("m", [...unrelated(3000), remove("doomed")], caller);
    await rig.post("m", [schedule("free"), schedule("doomed")]);
    await rig.inbox.settle();
    expect(await countPending(rig, "m")).toBe(1);

    const statements = await statementsOf(async () => {
      await rig.inbox.settle();
      for (const namespace of ["a", "m", "z"]) {
        expect(await test(namespace)).toEqual([{ USED: Number(namespace === "m") }]);
        expect(await rig.held(namespace, [starting("doomed")])).toEqual([false]);
      }
    });
    // They are replayed as dirty reads, since a consistent read does not count the entries that it crosses. The rare sweep is left out.
    const reads = statements.filter((text) => text.includes("DETENT_INBOX") && !text.includes("GROUP BY"));
    for (const text of reads) expect(await countRows([{ sql: text }]), text).toBeLessThan(20);
    expect(reads.length).toBeGreaterThanOrEqual(9);

    await rig.inbox.stop();
    await caller.commit();
    expect([await test("m"), await rig.held("m", [starting("doomed")])]).toEqual([[{ USED: 1 }], [true]]);
  });

  test("a committed row that a caller has locked holds only its own key, and is applied later", async () => {
    const rig = await openInboxRig(shared);
    const caller = await rig.connect();
    const id = await rig.post("a", [schedule("locked"), remove("locked"), schedule("free")], caller);
    await caller.beginTransaction();
    await caller.query("SELECT * FROM DETENT_INBOX WHERE ID = ? FOR UPDATE", [id]);
    await rig.inbox.settle();
    expect(await countPending(rig, "a")).toBe(2);
    await caller.commit();
    await vi.waitUntil(async () => (await countPending(rig, "a")) === 0, { timeout: 20_000 });
    expect(await rig.database.query("SELECT ERROR FROM DETENT_INBOX WHERE STATE <> 'APPLIED'")).toEqual([]);
  });

  test("commands on a hundred groups take fewer statements than groups", async () => {
    const rig = await openInboxRig(shared);
    const commands: Record<string, (group: string) => object> = {
      ReplaceGroup: (group) => ({ group, jobs: [request("a"), request("b")], requestId: group }),
      Pause: (group) => ({ target: { group } }),
      Resume: (group) => ({ target: { group } }),
      DeleteGroup: (group) => ({ group }),
    };
    await rig.post("a", [schedule("first")]);
    await rig.inbox.settle();
    for (const [name, requestOf] of Object.entries(commands)) {
      const statements = await statementsOf(async () => {
        await rig.post(
          "a",
          range(100).map((n) => [name, requestOf(`group-${n}`)]),
        );
        await rig.inbox.settle();
      });
      expect(statements.filter((text) => !text.includes("DETENT_INBOX")).length, name).toBeLessThan(60);
      const states = await rig.database.query(
        "SELECT TRIGGER_STATE, COUNT(*) AS N FROM QRTZ_TRIGGERS WHERE JOB_GROUP <> 'DEFAULT' GROUP BY 1",
      );
      const expected =
        name === "DeleteGroup" ? [] : [{ TRIGGER_STATE: name === "Pause" ? "PAUSED" : "WAITING", N: 200 }];
      expect(states).toEqual(expected);
    }
  });
});
