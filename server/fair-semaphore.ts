/** Gives back what was acquired. Call it once. */
export type Release = () => void;

interface Waiter {
  weight: number;
  admit(release: Release): void;
}

/**
 * Bounds the total weight of what is under way. Owners take turns, so one with much waiting delays another by one item
 * at most. An item that is heavier than the whole capacity goes alone.
 */
export class FairSemaphore {
  readonly #capacity: number;
  /** In the order of their turns. */
  readonly #waiters = new Map<string, Set<Waiter>>();
  #used = 0;
  #waiting = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get waiting(): number {
    return this.#waiting;
  }

  isWaiting(owner: string): boolean {
    return this.#waiters.has(owner);
  }

  /** Resolves to undefined if `signal` aborts before its turn. */
  acquire(owner: string, weight: number, signal: AbortSignal): Promise<Release | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    if (this.#waiting === 0 && this.#fits(weight)) return Promise.resolve(this.#take(weight));
    return new Promise((resolve) => {
      const own = this.#waiters.get(owner) ?? new Set();
      const leave = (release?: Release) => {
        signal.removeEventListener("abort", giveUp);
        own.delete(waiter);
        this.#waiting--;
        if (own.size === 0) this.#waiters.delete(owner);
        resolve(release);
      };
      const giveUp = () => {
        leave();
        this.#admitInTurn();
      };
      const waiter: Waiter = { weight, admit: leave };
      signal.addEventListener("abort", giveUp);
      this.#waiters.set(owner, own.add(waiter));
      this.#waiting++;
    });
  }

  #fits(weight: number): boolean {
    return this.#used === 0 || this.#used + weight <= this.#capacity;
  }

  #take(weight: number): Release {
    this.#used += weight;
    return () => {
      this.#used -= weight;
      this.#admitInTurn();
    };
  }

  /** Nobody passes the one whose turn it is, or light items would keep a heavy one waiting for ever. */
  #admitInTurn(): void {
    // An owner that goes to the back of the map is met again by this same loop.
    for (const [owner, own] of this.#waiters) {
      const [next] = own;
      if (!next || !this.#fits(next.weight)) return;
      next.admit(this.#take(next.weight));
      if (this.#waiters.delete(owner)) this.#waiters.set(owner, own);
    }
  }
}
