import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { Refusal } from "../../errors.ts";
import type { Database } from "../../store/database.ts";
import { findJobKeys, readJournal } from "../../store/journal.ts";
import { readEvent, type StoredEvent } from "../journal.ts";
import { EventBatch } from "./event-batch.ts";
import type { ObserverTurns } from "./turns.ts";

/** In encoded bytes, for all namespaces: about 30,000 events, which take some six times as much in memory. */
const CACHE_BYTES = 3 * 2 ** 20;
/** What an entry takes in the cache besides its events. */
const ENTRY_BYTES = 100;
/** Leaves the rest of the pool to firing. */
const READS_AT_ONCE = 3;
const ENTRIES_PER_READ = 50;
/** Bounds the time that one read holds the event loop, and keeps it from pushing its own entries out of the cache. */
const EVENTS_PER_READ = 1000;
const UNKNOWN_KEY = { group: "", name: "" };

export function trimmed(): Refusal {
  const message = "its events have been trimmed; start again without one, and read what you missed with ListRuns";
  return new Refusal("outOfRange", "CURSOR_EXPIRED", message, "cursor");
}

/** The entries that observers have lately read, decoded. Each is read once, however many observers want it. */
export class JournalCache {
  readonly #db: Database;
  readonly #turns: ObserverTurns;
  readonly #entries = new LRUCache<string, EventBatch[]>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (batches) => batches.reduce((sum, { bytes }) => sum + bytes, ENTRY_BYTES),
  });
  readonly #inTurn = pLimit(READS_AT_ONCE);
  /** The reads that are under way, by their first entry. */
  readonly #reads = new Map<string, Promise<void>>();
  /** How many entries made up the latest read's events. */
  #entriesPerRead = ENTRIES_PER_READ;

  constructor(db: Database, turns: ObserverTurns) {
    this.#db = db;
    this.#turns = turns;
  }

  get(namespace: string, entry: number): EventBatch[] | undefined {
    return this.#entries.get(keyOf(namespace, entry));
  }

  /** Reads an entry that is known to have been written, and some after it. */
  load(namespace: string, entry: number): Promise<void> {
    const key = keyOf(namespace, entry);
    const read = this.#reads.get(key) ?? this.#read(namespace, entry).finally(() => this.#reads.delete(key));
    this.#reads.set(key, read);
    return read;
  }

  clear(): void {
    this.#entries.clear();
  }

  async #read(namespace: string, first: number): Promise<void> {
    if (this.get(namespace, first)) return;
    await this.#turns.take(namespace, 0);
    const bytes = await this.#inTurn(() => (this.get(namespace, first) ? 0 : this.#fill(namespace, first)));
    // The size is known only now, so the read is paid for by those that come after it.
    if (bytes > 0) void this.#turns.take(namespace, bytes);
  }

  async #fill(namespace: string, first: number): Promise<number> {
    const entries: { entry: number; time: number; events: StoredEvent[] }[] = [];
    let count = 0;
    for (const row of await readJournal(this.#db, namespace, first - 1, this.#entriesPerRead)) {
      if (row.entry !== first + entries.length || count >= EVENTS_PER_READ) break;
      const events: StoredEvent[] = JSON.parse(row.events);
      entries.push({ ...row, events });
      count += events.length;
    }
    if (entries.length === 0) throw trimmed();
    this.#entriesPerRead = Math.min(ENTRIES_PER_READ, Math.ceil((entries.length * EVENTS_PER_READ) / count));

    const keys = await findJobKeys(this.#db, new Set(entries.flatMap(({ events }) => events.map(([jobId]) => jobId))));
    let bytes = 0;
    for (const { entry, time, events } of entries) {
      const batches = EventBatch.split(
        events.map((event) => readEvent(event, time, keys.get(event[0]) ?? UNKNOWN_KEY)),
      );
      this.#entries.set(keyOf(namespace, entry), batches);
      for (const batch of batches) bytes += batch.bytes;
    }
    return bytes;
  }
}

function keyOf(namespace: string, entry: number): string {
  return `${entry} ${namespace}`;
}
