// Trials on a database that already holds a million triggers.

import { setTimeout as sleep } from "node:timers/promises";
import { createSchema, type Database } from "../support/stores.ts";
import { burst } from "./burst.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { plant } from "./reads.ts";
import { onceAt, request } from "./work.ts";

const CROWD = 1_000_000;
/** Planted triggers begin to come due after half an hour. */
const KEEPS_FOR_MS = 20 * 60_000;
/** Long enough for V8 to have compacted its heap, which it does once after the start. */
const SETTLE_MS = 20_000;
const IDLE_S = 30;

let crowded: { database: Database; plantedAt: number } | undefined;

/** Planting takes a while, so the trials share one database. */
export async function crowdedDatabase(bench: Bench): Promise<Database> {
  if (crowded && Date.now() - crowded.plantedAt < KEEPS_FOR_MS) return crowded.database;
  await crowded?.database.drop();
  const [database, plantedAt] = [await createSchema(bench.mysql.url), Date.now()];
  bench.cleanups.defer(database.drop);
  await plant(database, bench.sized(CROWD));
  crowded = { database, plantedAt };
  return database;
}

/** Its small counterpart. */
export async function sparseDatabase(bench: Bench): Promise<Database> {
  const database = await createSchema(bench.mysql.url);
  bench.cleanups.defer(database.drop);
  await plant(database, 100);
  return database;
}

export async function crowdedBurst(bench: Bench, count: number): Promise<Figures> {
  const database = await crowdedDatabase(bench);
  const group = `burst-${Date.now()}`;
  const requestOf = (i: number, instant: number) => request(i, onceAt(instant), { group });
  try {
    return await burst(bench, { kind: "crowded", count, database, requestOf });
  } catch (error) {
    await using lab = await Lab.open(bench, { database });
    await lab.detent.deleteGroup({ group });
    throw error;
  }
}

/** One node with a worker attached and nothing due. The count of statements is the whole MySQL server's. */
export async function idle(bench: Bench): Promise<Figures> {
  await using lab = await Lab.open(bench, { database: await crowdedDatabase(bench) });
  await lab.startWorkers({ jobs: 0 });
  await sleep(SETTLE_MS);
  const [before, used] = [await lab.statements(), lab.meter()];
  await sleep(IDLE_S * 1000);
  const usage = used();
  return {
    count: bench.sized(CROWD),
    statementsPerSecond: ((await lab.statements()) - before) / IDLE_S,
    corePercent: (usage.serverCpuS / IDLE_S) * 100,
    ...usage,
  };
}
