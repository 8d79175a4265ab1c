// What would other table designs save? Each is sketched in SQL alone, with no policies and no RPC: it fires and
// completes the same cron triggers in batches. The figure is MySQL's CPU for a fire, with the purge that follows.

import assert from "node:assert/strict";
import { type Connection, createConnection } from "mysql2/promise";
import { openDatabase } from "../../server/startup/open-database.ts";
import { bulkValues } from "../../server/store/mysql/bulk.ts";
import { createSchema } from "../support/stores.ts";
import type { Bench, Figures, Trial } from "./lab.ts";
import { purged } from "./purge.ts";
import { cpuSeconds } from "./usage.ts";
import { DAY_MS, jobName, range } from "./work.ts";

const BATCH = 1000;
const DUE = Date.UTC(2030, 0, 1);
const RUN = { SCHED_NAME: "default", SCHED_TIME: DUE, HANDLER: "bench", ATTEMPT: 1, LEASE_ID: 7, WORKER: "host:4444" };

/** The statements that write a batch's runs, end them, and write their history. */
interface Design {
  start(ids: number[]): string;
  end(ids: number[]): string;
  record(ids: number[]): string;
}

function insert(table: string, shared: object, varying: Record<string, (number | string)[]>): string {
  const count = Object.values(varying)[0].length;
  const [values] = bulkValues({ count, shared: Object.entries(shared), varying: Object.entries(varying) });
  return `INSERT INTO ${table} (${Object.keys({ ...shared, ...varying })}) ${values}`;
}

const asOneRow = (table: string) => (ids: number[]) =>
  `INSERT INTO ${table} VALUES (${ids[0]}, '${JSON.stringify({ ...RUN, runs: ids.map((id) => [id, id, id]) })}')`;

const rowPerRun: Design = {
  start: (ids) =>
    insert(
      "DETENT_RUNS",
      { ...RUN, PRIORITY: 5, STATE: "EXECUTING", DUE_TIME: DUE },
      { RUN_SEQ: ids, JOB_ID: ids, TRIGGER_ID: ids },
    ),
  end: (ids) =>
    `SELECT * FROM DETENT_RUNS WHERE RUN_SEQ IN (${ids}) FOR UPDATE; DELETE FROM DETENT_RUNS WHERE RUN_SEQ IN (${ids})`,
  record: (ids) =>
    insert("DETENT_HISTORY", { ...RUN, STATE: "SUCCEEDED", END_TIME: DUE }, { JOB_ID: ids, TRIGGER_ID: ids }),
};
const historyPerBatch: Design = { ...rowPerRun, record: asOneRow("HISTORY_BATCHES") };
const allPerBatch: Design = {
  ...historyPerBatch,
  start: asOneRow("RUN_BATCHES"),
  end: ([id]) => `SELECT * FROM RUN_BATCHES WHERE ID = ${id} FOR UPDATE; DELETE FROM RUN_BATCHES WHERE ID = ${id}`,
};

export const DESIGNS: Record<string, Trial> = {
  "design:row-per-run": (bench) => timeDesign(bench, rowPerRun),
  "design:history-per-batch": (bench) => timeDesign(bench, historyPerBatch),
  "design:all-per-batch": (bench) => timeDesign(bench, allPerBatch),
};

async function timeDesign(bench: Bench, design: Design): Promise<Figures> {
  const { pid } = bench.mysql;
  assert(pid, "give --mysql-pid with --mysql");
  await using cleanups = new AsyncDisposableStack();
  const database = cleanups.adopt(await createSchema(bench.mysql.url), (schema) => schema.drop());
  await (await openDatabase(database.url)).close();
  const db = await createConnection({ uri: database.url, multipleStatements: true, allowPublicKeyRetrieval: true });
  cleanups.defer(() => db.end());
  const count = await store(db, bench.sized(50_000));

  const figures: Figures = { count };
  // At its first fire a trigger's row grows by PREV_FIRE_TIME, so InnoDB has to make room in its page.
  for (const [day, name] of ["firstFireUs", "laterFireUs"].entries()) {
    await db.query("TRUNCATE DETENT_HISTORY; TRUNCATE HISTORY_BATCHES");
    await purged(bench.mysql.url);
    const before = cpuSeconds(pid);
    for (const _ of range(count, BATCH)) await fireAndComplete(db, design, day);
    await purged(bench.mysql.url);
    figures[name] = ((cpuSeconds(pid) - before) * 1e6) / count;
  }
  return figures;
}

async function store(db: Connection, atLeast: number): Promise<number> {
  await db.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  await db.query("CREATE TABLE RUN_BATCHES (ID BIGINT PRIMARY KEY, RUNS MEDIUMTEXT)");
  await db.query("CREATE TABLE HISTORY_BATCHES LIKE RUN_BATCHES");
  const own = { SCHED_NAME: "default", JOB_GROUP: "DEFAULT" };
  const job = { ...own, HANDLER: "bench", JOB_DATA: "x".repeat(200), DEFINITION_HASH: "" };
  const cron = { TRIGGER_TYPE: "CRON", CRON_EXPRESSION: "0 0 9 * * ?", TIME_ZONE_ID: "Asia/Seoul", START_TIME: 0 };
  const trigger = { ...own, ...cron, TRIGGER_GROUP: "DEFAULT", TRIGGER_STATE: "WAITING", NEXT_FIRE_TIME: DUE };
  for (const first of range(atLeast, BATCH)) {
    const ids = [...range(BATCH)].map((i) => first + i);
    const keys = { JOB_ID: ids, JOB_NAME: ids.map(jobName) };
    await db.query(insert("DETENT_JOBS", { ...job, REVISION: 1, EDITED_BY: "", EDITED_TIME: 0 }, keys));
    await db.query(
      insert("QRTZ_TRIGGERS", { ...trigger, PRIORITY: 5 }, { ...keys, TRIGGER_ID: ids, TRIGGER_NAME: keys.JOB_NAME }),
    );
  }
  return Math.ceil(atLeast / BATCH) * BATCH;
}

async function fireAndComplete(db: Connection, design: Design, day: number): Promise<void> {
  const now = DUE + day * DAY_MS;
  const [[, due]] = await db.query(
    `BEGIN; SELECT * FROM QRTZ_TRIGGERS FORCE INDEX (IDX_TRIGGERS_DUE)
     WHERE TRIGGER_STATE = 'WAITING' AND SCHED_NAME = 'default' AND NEXT_FIRE_TIME <= ${now}
     ORDER BY NEXT_FIRE_TIME, PRIORITY DESC LIMIT ${BATCH} FOR UPDATE SKIP LOCKED`,
  );
  const ids = due.map((row) => row.JOB_ID);
  assert.equal(ids.length, BATCH);
  await db.query(
    `SELECT JOB_ID, JOB_GROUP, JOB_NAME, HANDLER, POLICY, JOB_DATA FROM DETENT_JOBS WHERE JOB_ID IN (${ids});
     UPDATE QRTZ_TRIGGERS FORCE INDEX (PRIMARY)
     SET PREV_FIRE_TIME = ${now}, NEXT_FIRE_TIME = ${now + DAY_MS}, TIMES_TRIGGERED = ${day + 1} WHERE JOB_ID IN (${ids});
     ${design.start(ids)}; COMMIT`,
  );
  await db.query(`BEGIN; ${design.end(ids)}; ${design.record(ids)}; COMMIT`);
}
