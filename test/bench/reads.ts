// Times every read and every file of ops/sql on large tables, and then what they do to the lateness of fires:
//
//   node test/bench/reads.ts [--rows 1000000] [--mysql-url URL]

import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { durationFromMs, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { TriggerState } from "../../gen/detent/v1/job_pb.ts";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { openDatabase } from "../../server/startup/open-database.ts";
import { reserveIds } from "../../server/store/installation.ts";
import { QUERIES, queryText, runInClient } from "../ops/client.ts";
import { connectTo, type SchedulerClient } from "../support/client.ts";
import { startMysql } from "../support/mysql.ts";
import { createSchema, type Database } from "../support/stores.ts";
import { sleepUntil } from "./ahead.ts";
import { type Bench, Lab } from "./lab.ts";
import { median } from "./statistics.ts";
import { DAY_MS, onceAt, request, storeJobs } from "./work.ts";

const HOUR_MS = 3_600_000;
const CHUNK = 10_000;
const REPEATS = 5;
const FIRES_PER_SECOND = 200;
const STREAM_SECONDS = 20;

const DIGITS = `(${[...Array(100).keys()].map((digit) => `SELECT ${digit} AS D`).join(" UNION ALL ")})`;

/**
 * Fills the default namespace with `rows` jobs named planted-0 and up, each with a trigger, and as many history rows.
 * Nothing is due for half an hour. The shape is one that is hard on reads:
 *
 * - The first half of the jobs are in the group "large", and share one cron instant. The others are in groups of five,
 *   and fire once, spread over a day.
 * - planted-0 owns a fifth of the history, of which 2% has failed and 1% was skipped.
 * - The handler "rare" has one job in 10,000, and 1% of the triggers are paused.
 */
export async function plant(database: Database, rows: number): Promise<void> {
  const db = await openDatabase(database.url);
  const firstId = await db.transaction((tx) => reserveIds(tx, rows)).finally(() => db.close());
  const now = Date.now();
  const herd = now - (now % HOUR_MS) + 12 * HOUR_MS;
  const numbers = (from: number, to: number) =>
    `(SELECT ${from} + a.D * 100 + b.D AS I FROM ${DIGITS} a, ${DIGITS} b) n WHERE I < ${to} ORDER BY I`;

  const isCron = `I < ${rows / 2}`;
  const id = `${firstId} + I`;
  const key = `IF(${isCron}, 'large', CONCAT('task-', I DIV 5)), CONCAT('planted-', I)`;
  const handler = "IF(I % 10000 = 9999, 'rare', CONCAT('planted-', I % 20))";
  const next = `IF(${isCron}, ${herd}, ${now + HOUR_MS / 2} + (I - ${rows / 2}) * ${2 * DAY_MS} DIV ${rows})`;
  const ran = `${now - DAY_MS} + I * ${DAY_MS} DIV ${rows}`;
  const [isFailed, isSkipped, isPaused] = ["I % 50 = 1", "I % 100 = 2", "I % 100 = 3"];
  const owner = `IF(I % 5 = 0, ${firstId}, ${id})`;

  for (let from = 0; from < rows; from += CHUNK) {
    await Promise.all([
      database.query(
        `INSERT INTO DETENT_JOBS (JOB_ID, SCHED_NAME, JOB_GROUP, JOB_NAME, HANDLER, JOB_DATA, CONTENT_BYTES,
           DEFINITION_HASH, REVISION, EDITED_BY, EDITED_TIME)
         SELECT ${id}, 'default', ${key}, ${handler}, CONCAT('{"payload":"', REPEAT('x', 200), '"}'), 207,
           'planted', 1, 'planter', ${now - DAY_MS} FROM ${numbers(from, rows)}`,
      ),
      database.query(
        `INSERT INTO QRTZ_TRIGGERS (TRIGGER_ID, SCHED_NAME, TRIGGER_GROUP, TRIGGER_NAME, JOB_ID, JOB_GROUP, JOB_NAME,
           TRIGGER_STATE, PAUSED_BY, PAUSED_TIME, NEXT_FIRE_TIME, PRIORITY, MISFIRE_INSTR, TRIGGER_TYPE, START_TIME,
           CRON_EXPRESSION, TIME_ZONE_ID, REPEAT_COUNT)
         SELECT ${id}, 'default', ${key}, ${id}, ${key},
           IF(${isPaused}, 'PAUSED', 'WAITING'), IF(${isPaused}, 'planter', NULL), IF(${isPaused}, ${now}, NULL),
           ${next}, 5, 1, IF(${isCron}, 'CRON', 'SIMPLE'), IF(${isCron}, ${now}, ${next}),
           IF(${isCron}, '0 ${new Date(herd).getUTCHours()} * * *', NULL), IF(${isCron}, 'UTC', NULL), IF(${isCron}, -1, 0)
         FROM ${numbers(from, rows)}`,
      ),
      database.query(
        `INSERT INTO DETENT_HISTORY (JOB_ID, TRIGGER_ID, SCHED_TIME, SCHED_NAME, HANDLER, STATE, REASON, DETAIL,
           END_TIME, ATTEMPT, WORKER, FIRED_TIME)
         SELECT ${owner}, ${owner}, ${ran}, 'default', ${handler},
           IF(${isFailed}, 'FAILED', IF(${isSkipped}, 'SKIPPED', 'SUCCEEDED')),
           IF(${isFailed}, 'planted failure', IF(${isSkipped}, 'misfire', NULL)),
           IF(${isSkipped}, JSON_OBJECT('skipped', JSON_OBJECT('first', ${ran}, 'last', ${ran}, 'count', 1)), NULL),
           ${ran} + 9, 1, 'worker', ${ran} + 2 FROM ${numbers(from, rows)}`,
      ),
    ]);
  }
  for (const node of ["planted-a", "planted-b", "planted-c"]) {
    await database.query(
      `INSERT INTO DETENT_STATS SELECT 'default', ${now - (now % 10_000)} - I * 10000, '${node}', 40, 38, 1, 1, 40, 80, 9, 0
       FROM ${numbers(0, DAY_MS / 10_000)}`,
    );
  }
}

type Reads = Record<string, () => Promise<unknown>>;

/** What the command line and the dashboard ask, with the filters that are hardest to serve. */
export async function apiReads(client: SchedulerClient): Promise<Reads> {
  const key = { group: "large", name: "planted-0" };
  const [{ runId, scheduledTime }] = (await client.listRuns({ jobKey: key })).runs.slice(-1);
  const now = Date.now();
  const reads: Reads = {
    Explain: () => client.explain({ key }),
    "Explain at a time": () => client.explain({ key, at: scheduledTime }),
    Diagnose: () => client.diagnose({}),
    "GetStats, 1 hour": () => client.getStats({}),
    "GetStats, 24 hours": () => client.getStats({ window: durationFromMs(DAY_MS) }),
    "GetStats, common handler": () => client.getStats({ window: durationFromMs(DAY_MS), comingHandler: "planted-7" }),
    GetJob: () => client.getJob({ key }),
    "GetJob, with status": () => client.getJob({ key, includeStatus: true }),
    GetRun: () => client.getRun({ runId }),
    ListNodes: () => client.listNodes({}),
  };
  const listings = [
    ["listJobs", "", {}],
    ["listJobs", "with data", { includeData: true }],
    ["listJobs", "by name", { namePrefix: "planted-1" }],
    ["listJobs", "by handler", { handler: "planted-7" }],
    ["listJobs", "large group, rare handler", { group: "large", handler: "rare" }],
    ["listJobs", "50 with status", { includeStatus: true, pageSize: 50 }],
    ["listJobs", "search", { search: "large/planted-1" }],
    ["listJobs", "search of ended ones, no match", { search: "planted", ended: true }],
    ["listTriggers", "", {}],
    ["listTriggers", "20 with holds", { includeHolds: true, pageSize: 20 }],
    ["listTriggers", "within one instant", { nextFireAfter: (await client.getJob({ key })).triggers[0].nextFireTime }],
    ["listTriggers", "coming hour", { nextFireBefore: timestampFromMs(now + HOUR_MS) }],
    ["listTriggers", "paused", { state: TriggerState.PAUSED }],
    ["listTriggers", "large group", { group: "large" }],
    ["listTriggers", "common handler", { handler: "planted-7" }],
    ["listTriggers", "rare handler", { handler: "rare" }],
    ["listRuns", "", {}],
    ["listRuns", "failed", { states: [RunState.FAILED, RunState.EXPIRED, RunState.LOST] }],
    ["listRuns", "one job", { jobKey: key }],
    ["listRuns", "one job, no match", { jobKey: key, states: [RunState.LOST] }],
    ["listRuns", "group, no match", { group: "none" }],
    ["listRuns", "rare handler", { handler: "rare" }],
    ["listRuns", "count of failures, no match", { states: [RunState.FAILED], group: "none", countFailures: true }],
    ["listGroups", "", {}],
    ["listHandlers", "with outcomes", { includeOutcomes: true }],
    ["listHandlers", "names", { namesBeginning: "planted", pageSize: 20 }],
    ["listHandlers", "", {}],
    ["listWatchers", "", {}],
    ["listCalendars", "", {}],
    ["listNamespaces", "", {}],
  ] as const;
  for (const [method, label, filter] of listings) {
    const name = [method.replace("l", "L"), label].filter(Boolean).join(", ");
    const list = (pageToken = "") => client[method]({ ...filter, pageToken });
    const { nextPageToken } = await list();
    reads[name] = list;
    if (nextPageToken) reads[`${name}, next page`] = () => list(nextPageToken);
  }
  return reads;
}

/** Each includes the start of the client. */
function sqlReads({ url }: Database): Reads {
  const variables = { job_group: "large", job_name: "planted-0" };
  return Object.fromEntries(
    QUERIES.map((name) => [`${name}.sql`, () => runInClient("mysql", url, queryText(name, variables))]),
  );
}

async function time(reads: Reads, limitMs: number): Promise<void> {
  for (const [name, read] of Object.entries(reads)) {
    const times = [];
    while (times.length < REPEATS) {
      const began = performance.now();
      await read();
      times.push(performance.now() - began);
    }
    const figures = [median(times), Math.max(...times)].map((ms) => ms.toFixed(0).padStart(7)).join("");
    console.log(`${name.padEnd(52)}${figures}${median(times) > limitMs ? `  over ${limitMs} ms` : ""}`);
  }
}

/** A steady stream of fires, while each of `readers` is run round and round with no pause. */
async function stream(lab: Lab, round: number, label: string, readers: Reads[]): Promise<void> {
  const count = FIRES_PER_SECOND * STREAM_SECONDS;
  const start = Date.now() + 5000;
  await storeJobs(lab.detent.rpc, count, (i) =>
    request(round * count + i, onceAt(start + Math.floor((i * 1000) / FIRES_PER_SECOND))),
  );
  await sleepUntil(start);
  let done = 0;
  const reading = readers.map(async (reads) => {
    const all = Object.values(reads);
    for (let i = 0; Date.now() < start + STREAM_SECONDS * 1000; i++, done++) await all[i % all.length]();
  });
  const [{ lateness }] = await Promise.all([lab.tally((round + 1) * count), ...reading]);
  const figures = [lateness.p50Ms, lateness.p99Ms, lateness.maxMs, done].map((n) => String(n).padStart(7)).join("");
  console.log(`${label.padEnd(38)}${figures}`);
  await sleep(2000);
}

async function main(): Promise<void> {
  const options = { rows: { type: "string", default: "1000000" }, "mysql-url": { type: "string" } } as const;
  const { values } = parseArgs({ options });
  await using cleanups = new AsyncDisposableStack();
  const mysql = values["mysql-url"]
    ? { url: values["mysql-url"] }
    : cleanups.adopt(await startMysql({ args: ["--innodb-buffer-pool-size=2G"] }), (server) => server.stop());
  const database = cleanups.adopt(await createSchema(mysql.url), (schema) => schema.drop());

  const began = performance.now();
  await plant(database, Number(values.rows));
  console.log(
    `Planted ${values.rows} triggers and history rows in ${Math.round((performance.now() - began) / 1000)} s.`,
  );

  const lab = cleanups.use(await Lab.open({ mysql } as Bench, { database }));
  await lab.startWorkers({ jobs: 3 * FIRES_PER_SECOND * STREAM_SECONDS });
  const [api, files] = [await apiReads(connectTo(lab.nodes[0].url, { protocol: "connect" })), sqlReads(database)];
  console.log(`\n${`Milliseconds, of ${REPEATS} tries`.padEnd(52)} median  worst`);
  await time(api, 200);
  await time(files, 2000);

  console.log(`\n${`Lateness in ms, at ${FIRES_PER_SECOND} fires a second`.padEnd(38)}    p50    p99  worst  reads`);
  await stream(lab, 0, "No reads", []);
  await stream(lab, 1, "API reads, without a pause", [api]);
  await stream(lab, 2, "SQL files, without a pause", [files]);
}

if (import.meta.main) await main();
