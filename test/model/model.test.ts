// MODEL_SEEDS=100-400 plays other seeds, such as the one that a failure names.

import { describe, expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../server/startup/open-database.ts";
import { createDatabase, stores } from "../support/stores.ts";
import { Scenario, type Stage } from "./scenario.ts";
import { LONG, seedsIn, seedsOf } from "./seeds.ts";

const STEPS = 150;
const SEEDS = { sqlite: "1-8", mysql: "9-10", mariadb: "11-12" };

async function stageOn(url: string): Promise<Stage> {
  const time = { now: Date.UTC(2030, 0) };
  const db = await openDatabase(url, { clock: () => time.now });
  onTestFinished(() => db.close());
  return { db, time, tally: {} };
}

async function play(stage: Stage, seeds: number[]): Promise<void> {
  for (const seed of seeds) await new Scenario(stage, seed).play(STEPS);
}

test.for(stores)("the server does as the model says, on %s", LONG, async (store) => {
  const database = await createDatabase(store);
  onTestFinished(() => database.drop());
  const stage = await stageOn(database.url);
  await play(stage, seedsOf(SEEDS[store]));
  const reached = [
    "delivered",
    "delivered again",
    "attempt failed",
    "result for a reported attempt",
    "pause updated",
    "run parked",
    "tenant changed",
  ];
  expect(Object.keys(stage.tally)).toEqual(expect.arrayContaining(reached));
});

/** Each takes one condition out of the statements that have it, on their way to the driver. */
const MUTANTS: [guard: string, condition: RegExp, without: string, complaint: RegExp][] = [
  [
    "only a waiting trigger fires",
    /WHERE TRIGGER_STATE = 'WAITING' AND/,
    "WHERE TRIGGER_STATE IN ('WAITING', 'PAUSED') AND",
    /^4: .* fired while paused|^1: the triggers are not/,
  ],
  [
    "only a queued run is claimed",
    /WHERE STATE = 'QUEUED' AND SCHED_NAME/,
    "WHERE STATE IN ('QUEUED', 'PAUSED') AND SCHED_NAME",
    /^4: .* delivered while paused/,
  ],
  [
    "a tenant's attempts count against its limit",
    /(SELECT TENANT, COUNT\(\*\)) AS N/,
    "$1 - 1 AS N",
    /broke its tenant's concurrency limit/,
  ],
  [
    "a tenant's pace is kept",
    /NEXT_START_TIME AS nextStartTime/,
    "0 AS nextStartTime",
    /broke its tenant's rate limit/,
  ],
  ["a parked tenant is woken", /CASE WHEN READY_TIME > \?/, "$& AND 0", /^5: run .* is QUEUED for no reason/],
  ["a retry waits for its time", /AND (DUE_TIME <= \?)/, "AND ($1 OR 1)", /^2: .* delivered before its time/],
  ["a broken stream has its grace", /w\.LEASE_END <= \d+/g, "w.LEASE_END IS NOT NULL", /^3: .* lost too soon/],
  [
    "only a silent node is taken for dead",
    /LAST_CHECKIN_TIME <= \d+ - \?/,
    "($& OR 1)",
    /^3: .* too soon|ended for no/,
  ],
  [
    "a pause names only what has begun",
    /(SELECT \* FROM DETENT_RUNS .*\s+WHERE) STATE = 'EXECUTING' AND/,
    "$1 STATE IN ('EXECUTING', 'QUEUED') AND",
    /^4: the answer does not name/,
  ],
];

describe("the model notices a guard that is missing from the SQL", () => {
  test.for(MUTANTS)("%s", LONG, async ([, condition, without, complaint]) => {
    const stage = await stageOn("sqlite::memory:");
    const connection = await stage.db.dialect.kysely.createDriver().acquireConnection();
    const execute = connection.executeQuery.bind(connection);
    connection.executeQuery = (query) => execute({ ...query, sql: query.sql.replace(condition, without) });
    await expect(play(stage, seedsIn("2-20"))).rejects.toThrow(complaint);
  });
});
