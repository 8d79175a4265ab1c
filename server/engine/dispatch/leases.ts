import type { Session } from "../../store/database.ts";
import { endLeases, findOpenWatchers, findUnnoticedWatchers, NEVER, supersedeWatchers } from "../../store/watchers.ts";
import type { Context } from "../context.ts";
import type { Transaction } from "../transaction.ts";
import { GRACE_MS } from "./hand-back.ts";
import type { Watcher } from "./watcher.ts";

/** How long attempts stay valid after a clean stop, where the worker may have to wait for this node's successor. */
const DRAIN_GRACE_MS = 20_000;
/** A reconnect that has waited this long for its turn has its lease renewed. */
const SLOW_MS = 500;
/** How many open watchers one pass compares with their rows. */
const PAGE = 250;

/** Keeps this node's watchers and their rows in step, at a cost that follows the streams which close, not those open. */
export class Leases {
  readonly #context: Context;
  readonly #watchers: ReadonlyMap<number, Watcher>;
  /** The ids of the watchers that are being opened, whose rows may be committed before they are listed. */
  readonly #opening = new Set<number>();
  /** The ids of the watchers that have closed, and whose rows may not say so yet. */
  readonly #closed = new Set<number>();
  /** The reconnects that wait on this node, with when each came, on the monotonic clock. */
  readonly #resuming = new Set<{ previousId: number; since: number }>();
  #comparedThroughId = 0;
  #syncedAt = -Infinity;

  constructor(context: Context, watchers: ReadonlyMap<number, Watcher>) {
    this.#context = context;
    this.#watchers = watchers;
  }

  closed(id: number): void {
    this.#closed.add(id);
  }

  /** `open` stores the watchers, and lists them. If it fails, it may still have stored them. */
  async whileOpening(watchers: Watcher[], open: () => Promise<void>): Promise<void> {
    for (const { id } of watchers) this.#opening.add(id);
    try {
      await open();
    } catch (error) {
      for (const { id } of watchers) this.#closed.add(id);
      throw error;
    } finally {
      for (const { id } of watchers) this.#opening.delete(id);
    }
  }

  /** Keeps the lease of a worker's previous stream until its next is open, so that this node's delay costs it nothing. */
  keepUntil<T>(opened: Promise<T>, previousId: number): Promise<T> {
    const resuming = { previousId, since: performance.now() };
    this.#resuming.add(resuming);
    return opened.finally(() => this.#resuming.delete(resuming));
  }

  /** Starts the grace of streams that have closed, and ends the streams whose leases were ended elsewhere. */
  async sync(): Promise<void> {
    const { db, clock } = this.#context;
    const startedAt = clock.now();
    await this.#renewSlowReconnects();
    await this.#closeEnded(db);
    // A lease that was ended while this node was away may have run out since, and its row may be gone.
    if (startedAt - this.#syncedAt < GRACE_MS / 2) await this.#compareWithRows(this.#comparedThroughId, PAGE);
    else await this.#compareWithRows(0, Number.MAX_SAFE_INTEGER);
    this.#syncedAt = startedAt;
    const closed = [...this.#closed];
    if (closed.length > 0) await db.transaction((tx) => endLeases(tx, closed, clock.now() + GRACE_MS));
    for (const id of closed) this.#closed.delete(id);
  }

  /** A worker that has resumed on another node may leave its old stream here half open. That must get no more work. */
  async dropSuperseded(tx: Transaction): Promise<void> {
    if (tx.status.unnoticedWatcher !== null) await this.#closeEnded(tx);
  }

  /**
   * For a clean stop. A worker that resumes gets time to take its attempts to another node. Nothing tells whether any
   * other is still at work, so its attempts stay valid until their deadlines, and a deploy repeats nothing.
   */
  async handOver(): Promise<void> {
    const { db, clock } = this.#context;
    const now = clock.now();
    const { resuming = [], others = [] } = Object.groupBy(this.#watchers.keys(), (id) =>
      this.#watchers.get(id)?.resumes ? "resuming" : "others",
    );
    await db.transaction(async (tx) => {
      await endLeases(tx, [...this.#closed], now + GRACE_MS);
      await endLeases(tx, resuming, now + DRAIN_GRACE_MS);
      await endLeases(tx, others, NEVER);
    });
  }

  async #renewSlowReconnects(): Promise<void> {
    const { db, clock } = this.#context;
    const slow = [...this.#resuming].filter(({ since }) => performance.now() - since >= SLOW_MS);
    const ids = slow.map(({ previousId }) => previousId);
    if (ids.length > 0) await db.transaction((tx) => supersedeWatchers(tx, ids, clock.now() + GRACE_MS));
  }

  async #closeEnded(session: Session): Promise<void> {
    for (const id of await findUnnoticedWatchers(session, this.#context.name)) {
      this.#watchers.get(id)?.close();
      this.#closed.add(id);
    }
  }

  /** Finds, a page at a time, the streams that have no open row and the open rows that have no stream. */
  async #compareWithRows(afterId: number, limit: number): Promise<void> {
    const { db, name } = this.#context;
    const listed = [...this.#watchers.values()];
    const page = await findOpenWatchers(db, name, afterId, limit);
    const throughId = page[limit - 1];
    const open = new Set(page);
    for (const watcher of listed) {
      if (watcher.id > afterId && watcher.id <= (throughId ?? Infinity) && !open.has(watcher.id)) watcher.close();
    }
    for (const id of open) if (!this.#watchers.has(id) && !this.#opening.has(id)) this.#closed.add(id);
    this.#comparedThroughId = throughId ?? 0;
  }
}
