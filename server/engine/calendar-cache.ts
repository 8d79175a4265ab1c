import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Calendars } from "../domain/plans.ts";
import { LIMITS } from "../limits.ts";
import type { CompiledCalendar } from "../schedule/index.ts";
import { compileCalendarRow, readCalendarRows } from "../store/calendars.ts";
import type { Session } from "../store/database.ts";

const MAX_BYTES = 32 * 1024 * 1024;
/** About what an entry takes beside its dates. */
const ENTRY_BYTES = 1200;

interface Entry {
  /** The namespace's SETTINGS_VERSION under which the row was last read. */
  version: number;
  /** Of the row, so that reading it again compiles it only if it has changed. */
  digest: string;
  calendar: CompiledCalendar;
}

/** What a lookup needs of its transaction, which must hold a lock that keeps the settings as they are. */
type Reader = Session & { namespace: string; status: { settingsVersion: number } };

/**
 * The calendars that this node has used lately, of all namespaces. A namespace may have any number, so each is read
 * only when a trigger needs it. Any edit of a calendar gives its namespace a new settings version.
 */
export class CalendarCache {
  readonly #entries: LRUCache<string, Entry>;

  constructor(maxBytes = MAX_BYTES) {
    this.#entries = new LRUCache({
      maxSize: maxBytes,
      sizeCalculation: ({ calendar }) => ENTRY_BYTES + calendar.bytes,
    });
  }

  /** The named calendars and all their bases, as far as they exist. */
  async load(tx: Reader, names: (string | undefined)[]): Promise<Calendars> {
    const version = tx.status.settingsVersion;
    const keyOf = (name: string) => JSON.stringify([tx.namespace, name]);
    const found = new Map<string, CompiledCalendar>();
    let wanted = names.filter((name) => name !== undefined);
    // It goes one beyond the limit, so that a chain which is too long is not taken for a broken one.
    for (let depth = 0; wanted.length > 0 && depth <= LIMITS.calendar_chain; depth++) {
      const unread: string[] = [];
      for (const name of new Set(wanted)) {
        const entry = this.#entries.get(keyOf(name));
        if (entry?.version === version) found.set(name, entry.calendar);
        else unread.push(name);
      }
      for await (const row of readCalendarRows(tx, tx.namespace, unread)) {
        const [key, digest] = [keyOf(row.CALENDAR_NAME), hash("sha256", row.CALENDAR, "base64")];
        const known = this.#entries.get(key);
        const calendar = known?.digest === digest ? known.calendar : compileCalendarRow(row);
        if (!calendar) continue;
        this.#entries.set(key, { version, digest, calendar });
        found.set(calendar.name, calendar);
      }
      wanted = wanted.flatMap((name) => found.get(name)?.base ?? []).filter((base) => !found.has(base));
    }
    return found;
  }
}
