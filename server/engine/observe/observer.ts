import { invalid } from "../../errors.ts";
import type { Clock } from "../clock.ts";
import { EventBatch, type EventFilter, MESSAGE_BYTES } from "./event-batch.ts";
import { type JournalCache, trimmed } from "./journal-cache.ts";
import type { ObserverTurns } from "./turns.ts";

const KEEPALIVE_MS = 9000;

export interface ObserveRequest {
  namespace: string;
  cursor: string | undefined;
  filter: EventFilter;
  /** What its events cost to send, as a multiple of those whose encoding is shared. */
  weight: number;
}

export interface Observation {
  batches: EventBatch[];
  cursor: string;
}

/** At `time`, the journal had reached `head`, and was made sure to be written until `until`. */
export interface Renewal {
  time: number;
  head: number;
  until: number;
  renewAt: number;
}

/** What a node knows of one namespace's journal. */
export interface Feed {
  head: number;
  renewal: Renewal;
  observers: Set<Observer>;
}

/** The last entry that has been passed, how many events of the next, and until when the journal is sure to be written. */
interface Cursor {
  entry: number;
  events: number;
  until: number;
}

function parseCursor(text: string): Cursor {
  const [, entry, until, events = 0] = /^(\d{1,15})\.(\d{1,15})(?:\.(\d{1,3}))?$/.exec(text) ?? [];
  if (entry === undefined) throw invalid("cursor", "it is not a cursor that this call gave");
  return { entry: Number(entry), events: Number(events), until: Number(until) };
}

function formatCursor({ entry, events, until }: Cursor): string {
  return events === 0 ? `${entry}.${until}` : `${entry}.${until}.${events}`;
}

/** One WatchEvents stream. The reader sets the pace, and only its cursor is kept, so a slow one holds nothing up. */
export class Observer {
  readonly #request: ObserveRequest;
  readonly #signal: AbortSignal;
  readonly #clock: Clock;
  readonly #cache: JournalCache;
  readonly #turns: ObserverTurns;
  #cursor: Cursor;
  /** Set while a message is owed, if only an empty one. */
  #isQuiet = true;
  #keepalive: NodeJS.Timeout | undefined;
  #failure: unknown;
  #onWake: (() => void) | undefined;

  constructor(request: ObserveRequest, signal: AbortSignal, clock: Clock, cache: JournalCache, turns: ObserverTurns) {
    this.#request = request;
    this.#signal = signal;
    this.#clock = clock;
    this.#cache = cache;
    this.#turns = turns;
    this.#cursor = request.cursor ? parseCursor(request.cursor) : { entry: 0, events: 0, until: Infinity };
  }

  readonly wake = (): void => this.#onWake?.();

  fail(error: unknown): void {
    this.#failure = error;
    this.wake();
  }

  /** `first` is a renewal made after the stream was asked for, so its head is where "now" begins. */
  async *follow(feed: Feed, first: Renewal, renew: () => Promise<Renewal>): AsyncGenerator<Observation> {
    const { namespace, cursor, weight } = this.#request;
    const signal = this.#signal;
    this.#adopt(first);
    if (!cursor) this.#cursor.entry = first.head;
    if (this.#cursor.entry > first.head) throw invalid("cursor", "it belongs to another namespace or database");
    feed.head = Math.max(feed.head, first.head);
    this.#keepalive = setTimeout(() => {
      this.#isQuiet = true;
      this.wake();
    }, KEEPALIVE_MS);
    signal.addEventListener("abort", this.wake);
    try {
      // A cursor whose events are gone is refused before anything is sent.
      if (this.#cursor.entry < first.head) await this.#cache.load(namespace, this.#cursor.entry + 1);
      while (!signal.aborted) {
        if (this.#failure) throw this.#failure;
        if (this.#clock.now() >= feed.renewal.renewAt) feed.renewal = await renew();
        if (feed.renewal.until > this.#cursor.until) this.#adopt(feed.renewal);
        const { batches, bytes, next } = this.#gather(feed.head);
        if (batches.length > 0) {
          yield* this.#waitFor(this.#turns.take(namespace, bytes * weight, signal));
          this.#cursor = next;
          yield this.#message(batches);
          continue;
        }
        this.#cursor = next;
        if (next.entry < feed.head) yield* this.#waitFor(this.#cache.load(namespace, next.entry + 1));
        else if (this.#isQuiet) yield this.#message([]);
        else await this.#nextWake();
      }
    } finally {
      clearTimeout(this.#keepalive);
      signal.removeEventListener("abort", this.wake);
    }
  }

  /** A renewal that came too late leaves a time in which nothing may have been written. */
  #adopt({ time, until }: Renewal): void {
    if (time >= this.#cursor.until) throw trimmed();
    this.#cursor.until = until;
  }

  /** The wanted events that the cache has after the cursor, up to one message, and the cursor that follows them. */
  #gather(head: number): { batches: EventBatch[]; bytes: number; next: Cursor } {
    const { namespace, filter } = this.#request;
    const found = { batches: [] as EventBatch[], bytes: 0, next: { ...this.#cursor } };
    const { next } = found;
    while (next.entry < head) {
      const batches = this.#cache.get(namespace, next.entry + 1);
      if (!batches) break;
      let end = 0;
      for (const batch of batches) {
        end += batch.events.length;
        const left = end - next.events;
        if (left <= 0) continue;
        // A cursor from another node lies inside a batch if a job's key has since been trimmed, and the cuts have moved.
        const wanted = (left < batch.events.length ? new EventBatch(batch.events.slice(-left)) : batch).select(filter);
        if (wanted && found.bytes > 0 && found.bytes + wanted.bytes > MESSAGE_BYTES) return found;
        if (wanted) found.batches.push(wanted);
        found.bytes += wanted?.bytes ?? 0;
        next.events = end;
      }
      [next.entry, next.events] = [next.entry + 1, 0];
    }
    return found;
  }

  /** Keeps the stream alive meanwhile. */
  async *#waitFor(work: Promise<void>): AsyncGenerator<Observation> {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
      this.wake();
    };
    work.then(settle, settle);
    while (!isSettled) {
      if (this.#isQuiet) yield this.#message([]);
      else await this.#nextWake();
    }
    await work;
  }

  #nextWake(): Promise<void> {
    return new Promise((resolve) => {
      this.#onWake = resolve;
    });
  }

  #message(batches: EventBatch[]): Observation {
    this.#isQuiet = false;
    this.#keepalive?.refresh();
    return { batches, cursor: formatCursor(this.#cursor) };
  }
}
