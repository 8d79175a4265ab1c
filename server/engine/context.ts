import { EventEmitter } from "node:events";
import type { Logger } from "pino";
import type { Author } from "../domain/commands.ts";
import type { Database } from "../store/database.ts";
import { ActiveNamespaces } from "./active-namespaces.ts";
import { CalendarCache } from "./calendar-cache.ts";
import type { Clock } from "./clock.ts";
import { CrowdRanks } from "./crowd-ranks.ts";
import type { EngineEvents, RecoveryKind } from "./events.ts";
import type { Ids } from "./ids.ts";
import { SettingsCache } from "./settings-cache.ts";
import type { Tokens } from "./tokens.ts";

/** What every service of a node is handed. */
export interface Context {
  /** This node's INSTANCE_NAME. */
  name: string;
  /** By the database's clock. */
  startTime: number;
  db: Database;
  clock: Clock;
  ids: Ids;
  tokens: Tokens;
  settings: SettingsCache;
  calendars: CalendarCache;
  crowdRanks: CrowdRanks;
  activeNamespaces: ActiveNamespaces;
  /** The edits that met a run committed ahead, and the instants as of which they were judged. */
  judgedTimes: WeakMap<Author, number>;
  events: EventEmitter<EngineEvents>;
  log: Logger;
}

/** The parts of a context that begin empty. */
export function newMemory(): Pick<
  Context,
  "settings" | "calendars" | "crowdRanks" | "activeNamespaces" | "judgedTimes" | "events"
> {
  return {
    settings: new SettingsCache(),
    calendars: new CalendarCache(),
    crowdRanks: new CrowdRanks(),
    activeNamespaces: new ActiveNamespaces(),
    judgedTimes: new WeakMap(),
    events: new EventEmitter(),
  };
}

export function reportRecovery({ log, events }: Context, kind: RecoveryKind, count: number): void {
  if (count === 0) return;
  log.warn({ kind, count }, "recovered");
  events.emit("recovered", kind, count);
}
