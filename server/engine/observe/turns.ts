import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";

/** How much is let through before the event loop gets back to its other work. */
const BYTES_AT_ONCE = 64 * 1024;
/** The rate of all observers together while firing is behind: about 30,000 events a second. */
const BYTES_PER_MS_WHEN_BEHIND = 4096;
/** What a message or a statement costs besides its events. */
const OVERHEAD_BYTES = 2048;

interface Waiter {
  bytes: number;
  signal: AbortSignal | undefined;
  resolve(): void;
}

/**
 * Rations what a node reads and sends for its observers, since they can catch up later and firing cannot. Namespaces
 * take turns, and so do the observers within one.
 */
export class ObserverTurns {
  readonly #isFiringBehind: () => boolean;
  /** In the order in which namespaces get their turn. */
  readonly #queues = new Map<string, Waiter[]>();
  #isServing = false;

  constructor(isFiringBehind: () => boolean) {
    this.#isFiringBehind = isFiringBehind;
  }

  /** Resolves when it is the caller's turn to handle this many bytes of events. One that has gone uses up nothing. */
  take(namespace: string, bytes: number, signal?: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const queue = this.#queues.get(namespace) ?? [];
    queue.push({ bytes, signal, resolve });
    this.#queues.set(namespace, queue);
    if (!this.#isServing) void this.#serve();
    return promise;
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    let spent = 0;
    // A namespace that is set again goes to the end of the map, where this loop meets it once more.
    for (const [namespace, queue] of this.#queues) {
      const { bytes, signal, resolve } = queue.shift() as Waiter;
      this.#queues.delete(namespace);
      if (queue.length > 0) this.#queues.set(namespace, queue);
      resolve();
      if (!signal?.aborted) spent += bytes + OVERHEAD_BYTES;
      if (spent < BYTES_AT_ONCE && this.#queues.size > 0) continue;
      await (this.#isFiringBehind() ? sleep(spent / BYTES_PER_MS_WHEN_BEHIND) : nextTurn());
      spent = 0;
    }
    this.#isServing = false;
  }
}
