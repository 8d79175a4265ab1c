import { keepJournal, readJournalHeads, readRecentJournalHeads } from "../../store/journal.ts";
import { Batcher } from "../batcher.ts";
import type { Context } from "../context.ts";
import { transact } from "../transaction.ts";
import { JournalCache } from "./journal-cache.ts";
import { type Feed, type Observation, type ObserveRequest, Observer, type Renewal } from "./observer.ts";
import { ObserverTurns } from "./turns.ts";

const RENEW_MS = 600_000;
/** How many namespaces' heads one poll reads by name. */
const HEADS_PER_POLL = 50;
/** An entry bears the time at which its transaction began. One that took longer than this waits for its head's turn. */
const COMMIT_DELAY_MS = 500;

/** This node's observers. They share one poll, one reading of each entry, and the transactions that keep the journal. */
export class Observers {
  readonly #context: Context;
  readonly #turns: ObserverTurns;
  readonly #cache: JournalCache;
  readonly #renewals: Batcher<undefined, Renewal>;
  /** By namespace, in the order in which their heads are read. */
  readonly #feeds = new Map<string, Feed>();
  #polledAt = 0;

  /** The journal is written only while someone has observed it within `retentionMs`. */
  constructor(context: Context, retentionMs: () => number, isFiringBehind: () => boolean) {
    this.#context = context;
    this.#turns = new ObserverTurns(isFiringBehind);
    this.#cache = new JournalCache(context.db, this.#turns);
    this.#renewals = new Batcher({
      maxWeight: Infinity,
      limit: "pending_results",
      run: (namespace, callers) =>
        transact(context, namespace, "plain", async (tx) => {
          const until = Math.max(tx.now + retentionMs() + RENEW_MS, tx.status.observedUntil ?? 0);
          const head = await keepJournal(tx, namespace, until);
          const renewal = { time: tx.now, until, renewAt: tx.now + RENEW_MS, head };
          return callers.map(() => renewal);
        }),
    });
  }

  async *observe(request: ObserveRequest, signal: AbortSignal): AsyncGenerator<Observation> {
    const { namespace } = request;
    const observer = new Observer(request, signal, this.#context.clock, this.#cache, this.#turns);
    const renew = () => this.#renewals.add(namespace, undefined, 1, signal);
    const renewal = await renew();
    const feed = this.#feeds.get(namespace) ?? { head: renewal.head, renewal, observers: new Set() };
    this.#feeds.set(namespace, feed);
    feed.observers.add(observer);
    try {
      yield* observer.follow(feed, renewal, renew);
    } finally {
      feed.observers.delete(observer);
      if (feed.observers.size === 0 && this.#feeds.get(namespace) === feed) this.#feeds.delete(namespace);
      if (this.#feeds.size === 0) this.#cache.clear();
    }
  }

  /** Wakes the observers of the namespaces that have new entries. It costs no more for those that have none. */
  async poll(): Promise<void> {
    const { db, clock } = this.#context;
    const since = Math.min(this.#polledAt, clock.now()) - COMMIT_DELAY_MS;
    this.#polledAt = clock.now();
    if (this.#feeds.size === 0) return;
    const inTurn = [...this.#feeds.entries().take(HEADS_PER_POLL)];
    for (const [namespace, feed] of inTurn) {
      this.#feeds.delete(namespace);
      this.#feeds.set(namespace, feed);
    }
    try {
      const named = await readJournalHeads(
        db,
        inTurn.map(([namespace]) => namespace),
      );
      const recent = this.#feeds.size > HEADS_PER_POLL ? await readRecentJournalHeads(db, since) : [];
      for (const { namespace, head } of [...named, ...recent]) {
        const feed = this.#feeds.get(namespace);
        if (!feed || head <= feed.head) continue;
        feed.head = head;
        for (const observer of feed.observers) observer.wake();
      }
    } catch (error) {
      // Their streams end, so that they go on from their cursors on a node that has its database.
      for (const { observers } of this.#feeds.values()) for (const observer of observers) observer.fail(error);
      // The database that comes back may have been restored, and number other entries as these were.
      this.#feeds.clear();
      this.#cache.clear();
      throw error;
    }
  }
}
