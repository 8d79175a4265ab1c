import { setTimeout as sleep } from "node:timers/promises";
import { FURTHEST_AHEAD_MS } from "../../domain/ahead.ts";
import { findLeasesUnless } from "../../store/runs.ts";
import type { Context } from "../context.ts";
import { FAILURE_PAUSE_MS, FailureLog } from "../loop.ts";
import { transact } from "../transaction.ts";
import { type Assigned, deliver } from "./assignment.ts";
import { handBackUnsent } from "./hand-back.ts";
import type { InboxGate } from "./inbox-gate.ts";

/** A check is timed to end this long before its first instant if it follows another, and else this long after. */
const CHECK_MARGIN_MS = 3;
/** One check is for the runs of this span. */
const CHECK_SPAN_MS = 40;
const MOST_CHECKED = 500;

const timeOf = (assigned: Assigned | undefined): number => assigned?.run.startTime ?? Infinity;
const takeThrough = (sorted: Assigned[], time: number, most = Infinity): Assigned[] => {
  const later = sorted.findIndex((each) => timeOf(each) > time);
  return sorted.splice(0, Math.min(later < 0 ? sorted.length : later, most));
};

/**
 * The attempts that this node has committed ahead of their time. Each is:
 * 1. unchecked, until about its instant. One read then shows whether it is still this node's to send, and whether the
 *    namespace's inbox has come into use, since a command there may have to stop it.
 * 2. checked, until its instant. It is then sent from memory, or else handed back to its queue, for the ordinary path.
 */
export class RunsAhead {
  readonly #context: Context;
  readonly #inbox: InboxGate;
  readonly #failures: FailureLog;
  /** Both are in the order of their instants. */
  readonly #unchecked: Assigned[] = [];
  readonly #checked: Assigned[] = [];
  readonly #recalled = new WeakSet<Assigned>();
  /** Those in either list, and those that are being checked or handed back. */
  #count = 0;
  #isChecking = false;
  #checkedThrough = 0;
  /** How long a check has lately taken. */
  #checkMs = 1;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(context: Context, inbox: InboxGate) {
    this.#context = context;
    this.#inbox = inbox;
    this.#failures = new FailureLog(context.log, "runs ahead");
  }

  hold(committed: Assigned[]): void {
    if (committed.length === 0) return;
    for (const { watcher } of committed) watcher.reserved++;
    this.#count += committed.length;
    this.#add(this.#unchecked, committed);
  }

  /** Waits for those that it holds to be sent. Any that cannot be are recovered with their watchers' other attempts. */
  async finish(): Promise<void> {
    const giveUpAt = performance.now() + 2 * FURTHEST_AHEAD_MS;
    while (this.#count > 0 && performance.now() < giveUpAt) await sleep(CHECK_SPAN_MS);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #add(list: Assigned[], more: Assigned[]): void {
    list.push(...more);
    list.sort((a, b) => timeOf(a) - timeOf(b));
    this.#tick();
  }

  #tick(): void {
    clearTimeout(this.#timer);
    if (this.#stopped) return;
    const now = this.#context.clock.now();
    this.#release(takeThrough(this.#checked, now));
    if (this.#checkAt <= now) void this.#check(now);
    const wakeAt = Math.min(this.#checkAt, timeOf(this.#checked[0]));
    if (wakeAt < Infinity) this.#timer = setTimeout(() => this.#tick(), Math.min(wakeAt - now, FURTHEST_AHEAD_MS));
  }

  /** A run on its own is checked at its very instant, so it is stopped by any command that was committed before then. */
  get #checkAt(): number {
    if (this.#isChecking) return Infinity;
    const time = timeOf(this.#unchecked[0]);
    const follows = time <= this.#checkedThrough + CHECK_SPAN_MS / 2;
    return Math.min(time, time - this.#checkMs + (follows ? -CHECK_MARGIN_MS : CHECK_MARGIN_MS));
  }

  async #check(now: number): Promise<void> {
    this.#isChecking = true;
    const through = Math.max(now, timeOf(this.#unchecked[0])) + this.#checkMs + CHECK_SPAN_MS;
    const batch = takeThrough(this.#unchecked, through, MOST_CHECKED);
    this.#checkedThrough = timeOf(batch.at(-1));
    const namespaces = new Set(batch.map(({ run }) => run.namespace));
    const startedAt = performance.now();
    const found = await this.#persist(() =>
      findLeasesUnless(
        this.#context.db,
        batch.map(({ run }) => run.seq),
        new Map([...namespaces].map((namespace) => [namespace, this.#inbox.inUseTest(namespace)])),
      ),
    );
    this.#checkMs += (Math.min(performance.now() - startedAt, FURTHEST_AHEAD_MS / 5) - this.#checkMs) / 4;
    const leases = new Map(found?.map(({ seq, leaseId }) => [seq, leaseId]));
    for (const each of batch) if (leases.get(each.run.seq) !== each.run.leaseId) this.#recalled.add(each);
    this.#isChecking = false;
    this.#add(this.#checked, batch);
  }

  #release(due: Assigned[]): void {
    const context = this.#context;
    const recalled: Assigned[] = [];
    for (const each of due) {
      each.watcher.reserved--;
      if (this.#recalled.has(each)) recalled.push(each);
      else deliver(each, context.tokens);
    }
    this.#count -= due.length - recalled.length;
    for (const [namespace, own] of Map.groupBy(recalled, ({ run }) => run.namespace)) {
      const runs = own.map(({ run }) => run);
      void this.#persist(() => transact(context, namespace, "plain", (tx) => handBackUnsent(tx, runs))).then(() => {
        this.#count -= runs.length;
      });
    }
  }

  /** Tries until it works. An attempt that was given up on would wait for its deadline, since its watcher is alive. */
  async #persist<T>(work: () => Promise<T>): Promise<T | undefined> {
    while (!this.#stopped) {
      try {
        const result = await work();
        this.#failures.succeeded();
        return result;
      } catch (error) {
        this.#failures.failed(error);
        await sleep(FAILURE_PAUSE_MS);
      }
    }
    return undefined;
  }
}
