/**
 * An estimate of the database's clock: its latest reading, plus the monotonic time since that arrived. It is never
 * ahead, and the host's own clock plays no part. It decides when to wake; a transaction reads the real one.
 */
export class Clock {
  readonly #manual: (() => number) | undefined;
  #offset = 0;

  constructor(manual?: () => number) {
    this.#manual = manual;
  }

  observe(databaseNow: number): void {
    const offset = databaseNow - performance.now();
    // A reading that was slow to arrive looks like a step back. Follow those gradually, and real steps at once.
    const behindMs = this.#offset - offset;
    this.#offset = behindMs > 0 && behindMs < 500 ? this.#offset - Math.min(behindMs, 0.05) : offset;
  }

  now(): number {
    return this.#manual?.() ?? Math.floor(performance.now() + this.#offset);
  }

  /** For lengths of time: it does not jump when the database's clock is set. */
  elapsed(): number {
    return this.#manual?.() ?? performance.now();
  }
}
