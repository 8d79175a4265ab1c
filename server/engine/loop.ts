import type { Logger } from "pino";
import { messageOf, Refusal } from "../errors.ts";

/** Every statement has a deadline, so a pass that takes this long is stuck on something else. */
export const STALL_MS = 120_000;

/** How long to wait after a transaction has failed. */
export const FAILURE_PAUSE_MS = 250;

export interface Pace {
  intervalMs: number;
  /** Rests at least this many times as long as a pass took, so that a costly pass cannot crowd out firing. */
  restFactor?: number;
  maxIntervalMs?: number;
}

/** Logs a failure when it begins, rather than each time that it is met. */
export class FailureLog {
  readonly #log: Logger;
  #current: string | undefined;

  constructor(log: Logger, service: string) {
    this.#log = log.child({ service });
  }

  failed(error: unknown): void {
    const cause = messageOf(error);
    if (cause === this.#current) return;
    this.#current = cause;
    if (error instanceof Refusal) this.#log.warn({ cause }, "failing; will try again");
    else this.#log.error({ err: error }, "failing; will try again");
  }

  succeeded(): void {
    if (this.#current !== undefined) this.#log.info("working again");
    this.#current = undefined;
  }
}

/** Runs a service's pass over and over, never two at once. A pass that returns true has more to do at once. */
export class Loop {
  readonly name: string;
  readonly #pass: () => Promise<unknown>;
  readonly #pace: () => Pace;
  readonly #failures: FailureLog;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<unknown> | undefined;
  #startedAt = 0;
  #woken = false;
  #stopped = false;

  constructor(name: string, log: Logger, pace: Pace | (() => Pace), pass: () => Promise<unknown>) {
    this.name = name;
    this.#pass = pass;
    this.#pace = typeof pace === "function" ? pace : () => pace;
    this.#failures = new FailureLog(log, name);
  }

  get stalled(): boolean {
    return this.#running !== undefined && performance.now() - this.#startedAt > STALL_MS;
  }

  /** A wake-up that lands in the middle of a pass is remembered. */
  wake(): void {
    if (this.#running) this.#woken = true;
    else this.#runAfter(0);
  }

  /** Runs passes that begin after this call, until one has no more to do. */
  async finish(): Promise<void> {
    do while (this.#running) await this.#running;
    while (!this.#stopped && (await this.#run()) === true);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #runAfter(ms: number): void {
    clearTimeout(this.#timer);
    if (!this.#stopped) this.#timer = setTimeout(() => this.#run(), ms);
  }

  #run(): Promise<unknown> {
    clearTimeout(this.#timer);
    this.#woken = false;
    this.#startedAt = performance.now();
    this.#running = this.#attempt().then((more) => {
      const { intervalMs, restFactor = 0, maxIntervalMs = 15_000 } = this.#pace();
      const tookMs = performance.now() - this.#startedAt;
      const restMs = Math.max(intervalMs - tookMs, Math.min(tookMs * restFactor, maxIntervalMs));
      this.#running = undefined;
      this.#runAfter(more === true || this.#woken ? 0 : restMs);
      return more;
    });
    return this.#running;
  }

  async #attempt(): Promise<unknown> {
    try {
      const more = await this.#pass();
      this.#failures.succeeded();
      return more;
    } catch (error) {
      this.#failures.failed(error);
      return false;
    }
  }
}
