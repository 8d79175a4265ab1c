import type { Cancellation, Delivery } from "../../domain/commands.ts";
import type { Run } from "../../domain/run.ts";
import { isSuspect } from "../../domain/run-lifecycle.ts";
import type { WatcherRecord } from "../../store/watchers.ts";
import { isCurrent, SUPERSEDED } from "../tokens.ts";

/** A watcher with this much unsent is given nothing new, so one that stops reading cannot grow memory. */
const OUTBOX_BYTES = 2 ** 20;

export interface HeldAttempt {
  seq: number;
  leaseId: number;
  token: string;
  deadline: number;
  suspect: boolean;
  /** When it was delivered, on the monotonic clock. */
  since: number;
  cancelled: boolean;
  resultMayWait: boolean;
}

export interface Message {
  deliveries: Delivery[];
  cancellations: Cancellation[];
}

export interface WatcherHost {
  roomFreed(): void;
  closed(watcher: Watcher, unsent: Run[]): void;
}

/**
 * One open WatchTriggers stream on this node. It is open until the stream breaks (`close`), or until the engine ends
 * it (`end`), after which what is already in its outbox can still be taken.
 */
export class Watcher implements WatcherRecord {
  readonly id: number;
  readonly namespace: string;
  readonly handlers: string[];
  readonly capacity: number;
  readonly worker: string;
  readonly resumes: boolean;
  readonly resumeToken: string;
  /** Its executing attempts, by run, as far as this node knows. */
  readonly held = new Map<number, HeldAttempt>();
  /** How many attempts are committed to it ahead of their time, and not yet sent. */
  reserved = 0;
  /** How many of those that it holds are of runs that keep losing their workers. It is given one such at a time. */
  suspects = 0;
  /** When one of its attempts was last ended by this node, and by another, on the monotonic clock. */
  endedHereAt = -Infinity;
  endedElsewhereAt = -Infinity;
  /** When it was last given a run. Among equally busy watchers, the one that has waited longest goes first. */
  servedAt = 0;
  readonly #host: WatcherHost;
  #outbox: { delivery: Delivery; bytes: number; run: Run }[] = [];
  #outboxBytes = 0;
  #cancellations: Cancellation[] = [];
  #responsive = true;
  #ended = false;
  #notify: (() => void) | undefined;

  constructor(record: WatcherRecord & { resumes?: boolean }, resumeToken: string, host: WatcherHost) {
    ({
      id: this.id,
      namespace: this.namespace,
      handlers: this.handlers,
      capacity: this.capacity,
      worker: this.worker,
    } = record);
    this.resumes = record.resumes ?? false;
    this.resumeToken = resumeToken;
    this.#host = host;
  }

  get room(): number {
    return this.roomAfter(0);
  }

  /** The part of its capacity that is taken. */
  get load(): number {
    return (this.held.size + this.reserved) / this.capacity;
  }

  /** Its room if it held this many more attempts, or fewer. */
  roomAfter(change: number): number {
    if (this.#ended || !this.#responsive || this.#outboxBytes >= OUTBOX_BYTES) return 0;
    return Math.max(0, this.capacity - this.held.size - this.reserved - change);
  }

  /** How old an attempt must be for its row to be worth reading. While results come here, it would tell nothing new. */
  get checkAfterMs(): number {
    const now = performance.now();
    if (now - this.endedElsewhereAt < 5000) return 30;
    return now - this.endedHereAt < 500 ? 2000 : 500;
  }

  hold(run: Run, token: string, resultMayWait = false): void {
    this.#release(run.seq);
    const { seq, leaseId, dueTime: deadline } = run;
    const held = {
      seq,
      leaseId,
      token,
      deadline,
      suspect: isSuspect(run),
      since: performance.now(),
      cancelled: false,
      resultMayWait,
    };
    this.held.set(seq, held);
    if (held.suspect) this.suspects++;
  }

  deliver(run: Run, delivery: Delivery, bytes: number): void {
    if (this.#ended) {
      this.#host.closed(this, [run]);
      return;
    }
    this.hold(run, delivery.token, delivery.resultMayWait);
    this.#outbox.push({ delivery, bytes, run });
    this.#outboxBytes += bytes;
    this.servedAt = run.startTime;
    this.#notify?.();
  }

  cancel(cancellation: Cancellation): void {
    this.#cancellations.push(cancellation);
    this.#notify?.();
  }

  /** Brings a held attempt in line with its run's row, which is absent if the run has ended. */
  reconcile(held: HeldAttempt, run: Run | undefined, now: number): void {
    if (this.held.get(held.seq) !== held) return;
    const isHeld = isCurrent(run, held) && run.watcherId === this.id;
    const stop = isHeld && run.detail.stop?.abort ? run.detail.stop.reason : undefined;
    // Before its deadline, an attempt leaves an open stream only by its own result.
    const reason = isHeld || now < held.deadline ? stop : SUPERSEDED;
    if (reason !== undefined && !held.cancelled) {
      held.cancelled = true;
      this.cancel({ token: held.token, reason });
    }
    if (isHeld) held.deadline = run.dueTime;
    else this.#release(held.seq);
  }

  /** The next message, which is empty if `waitMs` passes first. Undefined once the stream is to end. */
  async take(waitMs: number): Promise<Message | undefined> {
    if (this.#isEmpty && !this.#ended) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(() => this.#notify?.(), waitMs);
        this.#notify = () => {
          this.#notify = undefined;
          clearTimeout(timer);
          resolve();
        };
      });
    }
    if (this.#isEmpty && this.#ended) return undefined;
    let [count, bytes] = [0, 0];
    for (const item of this.#outbox) {
      if (count > 0 && bytes + item.bytes > OUTBOX_BYTES / 2) break;
      [count, bytes] = [count + 1, bytes + item.bytes];
    }
    if (this.#outboxBytes >= OUTBOX_BYTES) this.#host.roomFreed();
    this.#outboxBytes -= bytes;
    // An attempt that timed out while it waited here is over, and its job may since have been deleted.
    const deliveries = this.#outbox
      .splice(0, count)
      .filter(({ run }) => this.held.get(run.seq)?.leaseId === run.leaseId)
      .map((item) => item.delivery);
    // A cancellation must not overtake its delivery.
    return { deliveries, cancellations: this.#outbox.length === 0 ? this.#cancellations.splice(0, 1000) : [] };
  }

  setResponsive(responsive: boolean): void {
    if (responsive && !this.#responsive) this.#host.roomFreed();
    this.#responsive = responsive;
  }

  end(): void {
    this.#ended = true;
    this.#notify?.();
  }

  close(): void {
    const unsent = this.#outbox.map((item) => item.run);
    [this.#outbox, this.#cancellations] = [[], []];
    this.end();
    this.#host.closed(this, unsent);
  }

  get #isEmpty(): boolean {
    return this.#outbox.length === 0 && this.#cancellations.length === 0;
  }

  #release(seq: number): void {
    const held = this.held.get(seq);
    if (!held) return;
    this.held.delete(seq);
    if (held.suspect) this.suspects--;
    this.#host.roomFreed();
  }
}
