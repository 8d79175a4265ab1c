import { Refusal } from "../errors.ts";
import { LIMITS, type LimitName, overloaded } from "../limits.ts";

interface Waiter<In, Out> {
  item: In;
  weight: number;
  signal?: AbortSignal;
  resolve(result: Out): void;
  reject(error: unknown): void;
}

export interface BatcherOptions<In, Out> {
  /** Answers each item, in order. */
  run(namespace: string, items: In[]): Promise<Out[]>;
  /** Lets `run` answer only the first few items. Those that it leaves keep their place in the queue. */
  mayLeaveSome?: boolean;
  /** A batch grows to this weight; one heavier item goes alone. */
  maxWeight: number;
  /** The limit on the weight that may wait. */
  limit: LimitName;
  /** Default: 3, which leaves the rest of the pool to firing. */
  namespacesAtOnce?: number;
  /** Whether these items may be run beside another batch of their namespace, for which it also said so. */
  mayOverlap?(namespace: string, items: In[]): boolean;
}

/** A namespace's batches that are under way. */
interface Serving {
  batches: number;
  mayOverlap: boolean;
}

/** One is in the database while the other is in this process. */
const OVERLAPPING_BATCHES = 2;
/** A smaller batch does better to wait and grow, since each pays for a commit. */
const OVERLAP_FROM_WEIGHT = 100;

/**
 * Lets concurrent calls share a transaction. Each namespace has one batch under way, and what arrives meanwhile forms
 * the next, so a lone call waits for no timer and a crowd pays for one commit. Large batches that say they may overlap
 * run two at a time.
 */
export class Batcher<In, Out> {
  readonly #options: BatcherOptions<In, Out>;
  /** In the order in which namespaces get their turn. */
  readonly #queues = new Map<string, Waiter<In, Out>[]>();
  readonly #serving = new Map<string, Serving>();
  #pendingWeight = 0;
  #scheduled = false;

  constructor(options: BatcherOptions<In, Out>) {
    this.#options = options;
  }

  /** An item whose caller has gone by its turn is dropped, or timeouts and retries would keep an overload alive. */
  add(namespace: string, item: In, weight = 1, signal?: AbortSignal, goesFirst = false): Promise<Out> {
    const { limit } = this.#options;
    const queue = this.#queues.get(namespace);
    // A namespace with nothing waiting is let in a while longer, so that a busy one cannot shut out the others.
    if (this.#pendingWeight + weight > LIMITS[limit] * (queue ? 1 : 2)) return Promise.reject(overloaded(limit));
    this.#pendingWeight += weight;
    return new Promise((resolve, reject) => {
      if (queue) queue[goesFirst ? "unshift" : "push"]({ item, weight, signal, resolve, reject });
      else this.#queues.set(namespace, [{ item, weight, signal, resolve, reject }]);
      this.#schedule();
    });
  }

  /** Waits out this turn of the event loop, in which more calls may be read. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      for (const [namespace, queue] of this.#queues) {
        // Nor may a batch overlap then, or its namespace would never give up its place.
        if (this.#serving.size === (this.#options.namespacesAtOnce ?? 3)) break;
        const serving = this.#serving.get(namespace);
        if (!serving || (serving.mayOverlap && serving.batches < OVERLAPPING_BATCHES))
          void this.#serve(namespace, queue, serving);
      }
    });
  }

  async #serve(namespace: string, queue: Waiter<In, Out>[], beside: Serving | undefined): Promise<void> {
    let [count, weight] = [0, 0];
    for (const waiter of queue) {
      if (count > 0 && weight + waiter.weight > this.#options.maxWeight) break;
      [count, weight] = [count + 1, weight + waiter.weight];
    }
    if (beside && weight < OVERLAP_FROM_WEIGHT) return;
    const items = () => queue.slice(0, count).map((waiter) => waiter.item);
    const mayOverlap = this.#options.mayOverlap?.(namespace, items()) ?? false;
    if (beside && !mayOverlap) return;
    const batch = queue.splice(0, count);
    const serving = beside ?? { batches: 0, mayOverlap };
    serving.batches++;
    this.#serving.set(namespace, serving);
    this.#queues.delete(namespace);
    if (queue.length > 0) this.#queues.set(namespace, queue);
    const { wanted, abandoned = [] } = Object.groupBy(batch, ({ signal }) =>
      signal?.aborted ? "abandoned" : "wanted",
    );
    for (const waiter of abandoned)
      waiter.reject(new Refusal("unavailable", "ABANDONED", "the caller stopped waiting"));
    if (wanted) await this.#answer(namespace, wanted);
    this.#pendingWeight -= weight;
    if (--serving.batches === 0) this.#serving.delete(namespace);
    if (this.#queues.size > 0) this.#schedule();
  }

  #putBack(namespace: string, waiters: Waiter<In, Out>[]): void {
    if (waiters.length === 0) return;
    for (const { weight } of waiters) this.#pendingWeight += weight;
    this.#queues.set(namespace, [...waiters, ...(this.#queues.get(namespace) ?? [])]);
  }

  async #answer(namespace: string, batch: Waiter<In, Out>[]): Promise<void> {
    try {
      const results = await this.#options.run(
        namespace,
        batch.map((waiter) => waiter.item),
      );
      const answered = this.#options.mayLeaveSome ? batch.slice(0, results.length) : batch;
      for (const [index, waiter] of answered.entries()) waiter.resolve(results[index] as Out);
      this.#putBack(namespace, batch.slice(answered.length));
    } catch (error) {
      // An unforeseen fault, or a row too large for the database, may lie with one item, which must then fail alone.
      const isEveryones = error instanceof Refusal && error.reason !== "LIMIT_EXCEEDED";
      if (isEveryones || batch.length === 1) for (const waiter of batch) waiter.reject(error);
      else
        for (const half of [batch.slice(0, batch.length >> 1), batch.slice(batch.length >> 1)])
          await this.#answer(namespace, half);
    }
  }
}
