import { setTimeout as sleep } from "node:timers/promises";
import { FURTHEST_AHEAD_MS } from "../../domain/ahead.ts";
import type { Edit } from "../../domain/commands.ts";
import { findLastStartTime } from "../../store/runs.ts";
import type { Context } from "../context.ts";

/** These hold back runs without reading their jobs. */
const restrictsHandlers = ({ command }: Edit): boolean =>
  command.kind === "setLimits" || (command.kind === "pauseWide" && command.target.scope !== "group");

/** Holds an answer until the runs that were committed ahead of its edits have come to their time. It holds no lock. */
export async function awaitInstants({ clock, judgedTimes, db }: Context, edits: Edit[]): Promise<void> {
  if (db.manualClock) return;
  const restricting = edits.find(restrictsHandlers);
  const until = restricting
    ? await findLastStartTime(db, restricting.namespace)
    : edits.reduce((last, edit) => Math.max(last, judgedTimes.get(edit) ?? 0), 0);
  for (let leftMs = until - clock.now(); leftMs > 0 && leftMs <= FURTHEST_AHEAD_MS; leftMs = until - clock.now()) {
    await sleep(leftMs);
  }
}
