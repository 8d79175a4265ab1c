// Reads a namespace's settings, which nodes cache: its pauses and its handlers' limits.

import type { PastPause, Settings } from "../domain/settings.ts";
import { decodePause } from "./columns.ts";
import type { Session } from "./database.ts";
import { findHandlers } from "./handlers.ts";

/** Bounds the read. Only the latest pauses can bear on slots that have yet to be recorded. */
const PAST_PAUSES = 1000;

export async function loadSettings(session: Session, namespace: string): Promise<Settings> {
  const { q } = session;
  const own = await q
    .selectFrom("DETENT_NAMESPACES")
    .selectAll()
    .where("SCHED_NAME", "=", namespace)
    .executeTakeFirst();
  const pastPauses = (await q
    .selectFrom("DETENT_PAUSES")
    .select(["HANDLER as handler", "PAUSED_BY as actor", "PAUSED_TIME as time", "RESUMED_TIME as resumedTime"])
    .where("SCHED_NAME", "=", namespace)
    .orderBy("RESUMED_TIME", "desc")
    .limit(PAST_PAUSES)
    .execute()) as PastPause[];
  const handlers = await findHandlers(session, namespace);
  return { paused: own && decodePause(own), handlers, pastPauses };
}
