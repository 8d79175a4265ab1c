// DETENT_HANDLERS: the limits and the pause of each handler that has any.

import type { Selectable } from "kysely";
import { sql } from "kysely";
import { type HandlerSettings, limitsTenants } from "../domain/settings.ts";
import { insertRows } from "./bulk.ts";
import { decodePause, pauseColumns } from "./columns.ts";
import { rows, type Session, write } from "./database.ts";
import type { HandlerRow } from "./tables.ts";

export function decodeHandler(row: Selectable<HandlerRow>): HandlerSettings {
  return {
    maxConcurrency: row.MAX_CONCURRENCY,
    rate: row.RATE,
    ratePeriodMs: row.RATE_PERIOD,
    maxConcurrencyPerTenant: row.MAX_CONCURRENCY_PER_TENANT || undefined,
    ratePerTenant: row.RATE_PER_TENANT || undefined,
    paused: decodePause(row),
  };
}

export async function findHandlers({ q }: Session, namespace: string): Promise<Map<string, HandlerSettings>> {
  const found = await q.selectFrom("DETENT_HANDLERS").selectAll().where("SCHED_NAME", "=", namespace).execute();
  return new Map(found.map((row) => [row.HANDLER, decodeHandler(row)]));
}

export async function saveHandler(
  tx: Session,
  namespace: string,
  handler: string,
  settings: HandlerSettings,
): Promise<void> {
  const { maxConcurrency, rate, ratePeriodMs, maxConcurrencyPerTenant = 0, ratePerTenant = 0, paused } = settings;
  if (!maxConcurrency && !rate && !limitsTenants(settings) && !paused) {
    await write(tx, sql`DELETE FROM DETENT_HANDLERS WHERE SCHED_NAME = ${namespace} AND HANDLER = ${handler}`);
    return;
  }
  const limits = {
    MAX_CONCURRENCY: maxConcurrency,
    RATE: rate,
    RATE_PERIOD: ratePeriodMs,
    MAX_CONCURRENCY_PER_TENANT: maxConcurrencyPerTenant,
    RATE_PER_TENANT: ratePerTenant,
  };
  // NEXT_START_TIME is kept if the rate is unchanged. Otherwise each service that sets the same limit as it starts up
  // would let one extra run start.
  const pace = sql<{ NEXT_START_TIME: number }>`
    SELECT NEXT_START_TIME FROM DETENT_HANDLERS
    WHERE SCHED_NAME = ${namespace} AND HANDLER = ${handler} AND RATE = ${rate} AND RATE_PERIOD = ${ratePeriodMs}`;
  const [kept] = await rows(tx, pace);
  const row = { SCHED_NAME: namespace, HANDLER: handler, ...limits, ...kept, ...pauseColumns(paused) };
  await insertRows(tx, "DETENT_HANDLERS", [row], "replace");
}

/** Makes the nodes that start a limited handler's runs take turns. Returns when its rate next allows a start. */
export async function tryLockHandler(tx: Session, namespace: string, handler: string): Promise<number | undefined> {
  const query = sql<{ NEXT_START_TIME: number }>`
    SELECT NEXT_START_TIME FROM DETENT_HANDLERS
    WHERE SCHED_NAME = ${namespace} AND HANDLER = ${handler} ${tx.dialect.skipLocked}`;
  return (await rows(tx, query))[0]?.NEXT_START_TIME;
}

export async function saveNextStartTime(tx: Session, namespace: string, handler: string, time: number): Promise<void> {
  await write(
    tx,
    sql`
    UPDATE DETENT_HANDLERS SET NEXT_START_TIME = ${time}
    WHERE SCHED_NAME = ${namespace} AND HANDLER = ${handler}`,
  );
}
