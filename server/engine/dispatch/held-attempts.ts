import type { Run } from "../../domain/run.ts";
import { findRuns } from "../../store/runs.ts";
import { findChangedWatchers, markWatchersChanged } from "../../store/watchers.ts";
import type { Context } from "../context.ts";
import type { Activity } from "../events.ts";
import { isCurrent } from "../tokens.ts";
import type { HeldAttempt, Watcher } from "./watcher.ts";

const CHECK_BATCH = 2000;
/** How many attempts each pass reads with no sign that they have changed. */
const SWEEP = 100;
/** A watcher that wants its attempts checked this soon sends its results to another node. */
const EAGER_MS = 100;
/** How long a mark may take to commit. */
const MARK_DELAY_MS = 500;

type Held = [Watcher, HeldAttempt];

/**
 * Keeps the attempts that this node's watchers hold in line with their rows, without reading those that are unchanged.
 * It hears of this node's commits at once. A node that changes another's attempts marks their watchers a moment later,
 * and a slow sweep finds what a lost mark or an operator has left.
 */
export class HeldAttempts {
  readonly #context: Context;
  readonly #watchers: ReadonlyMap<number, Watcher>;
  /** The ids of other nodes' watchers whose attempts this node has changed. */
  readonly #toMark = new Set<number>();
  /** The recent marks on this node's watchers that it has acted on, and when it read them. */
  #marks = { byWatcherId: new Map<number, number>(), readAt: 0 };
  #sweep: Generator<Held> | undefined;

  constructor(context: Context, watchers: ReadonlyMap<number, Watcher>) {
    this.#context = context;
    this.#watchers = watchers;
    context.events.on("committed", (activity) => this.#noteCommit(activity));
  }

  /** Tells other nodes of the results, cancellations and timeouts that this one has recorded, and learns of theirs. */
  async check(): Promise<void> {
    await Promise.all([this.#markChanged(), this.#readChanged()]);
  }

  #noteCommit({ changes, time }: Activity): void {
    const heardAt = performance.now();
    for (const { before, after } of changes) {
      if (before?.state !== "EXECUTING") continue;
      const watcher = this.#watchers.get(before.watcherId);
      if (!watcher) this.#toMark.add(before.watcherId);
      const held = watcher?.held.get(before.seq);
      if (!watcher || held?.leaseId !== before.leaseId) continue;
      watcher.endedHereAt = heardAt;
      reconcile(watcher, held, after, time);
    }
  }

  async #markChanged(): Promise<void> {
    const ids = [...this.#toMark];
    if (ids.length === 0) return;
    this.#toMark.clear();
    try {
      await markWatchersChanged(this.#context.db, ids);
    } catch (error) {
      for (const id of ids) this.#toMark.add(id);
      throw error;
    }
  }

  async #readChanged(): Promise<void> {
    const { db, name, clock } = this.#context;
    const readAt = clock.now();
    const holders = [...this.#watchers.values()].filter((watcher) => watcher.held.size > 0);
    if (holders.length === 0) return;
    const marks = await findChangedWatchers(db, name, Math.min(this.#marks.readAt, readAt) - MARK_DELAY_MS);
    const byWatcherId = new Map<number, number>();
    const due = new Map<HeldAttempt, Watcher>();
    for (const watcher of holders) {
      const mark = marks.get(watcher.id);
      if (mark !== undefined) byWatcherId.set(watcher.id, mark);
      const isMarked = mark !== undefined && mark !== this.#marks.byWatcherId.get(watcher.id);
      // A clock that is moved by hand waits for no mark.
      if (isMarked || db.manualClock) for (const held of watcher.held.values()) due.set(held, watcher);
      else if (watcher.checkAfterMs <= EAGER_MS) for (const held of oldEnough(watcher)) due.set(held, watcher);
    }
    for (const [watcher, held] of this.#nextOfSweep()) due.set(held, watcher);
    await this.#readRows([...due].map(([held, watcher]) => [watcher, held]));
    this.#marks = { byWatcherId, readAt };
  }

  #nextOfSweep(): Held[] {
    this.#sweep ??= everyAttempt([...this.#watchers.values()]);
    const attempts: Held[] = [];
    while (this.#sweep && attempts.length < SWEEP) {
      const { done, value } = this.#sweep.next();
      if (done) this.#sweep = undefined;
      else attempts.push(value);
    }
    return attempts;
  }

  async #readRows(due: Held[]): Promise<void> {
    const { db, clock } = this.#context;
    while (due.length > 0) {
      const batch = due.splice(0, CHECK_BATCH).filter(isStillHeld);
      if (batch.length === 0) continue;
      const runs = await findRuns(
        db,
        batch.map(([, held]) => held.seq),
      );
      for (const [watcher, held] of batch.filter(isStillHeld)) {
        if (!runs.has(held.seq)) watcher.endedElsewhereAt = performance.now();
        reconcile(watcher, held, runs.get(held.seq), clock.now());
      }
    }
  }
}

function isStillHeld([watcher, held]: Held): boolean {
  return watcher.held.get(held.seq) === held;
}

function oldEnough(watcher: Watcher): HeldAttempt[] {
  const heldBefore = performance.now() - watcher.checkAfterMs;
  return [...watcher.held.values()].filter((held) => held.since <= heldBefore);
}

/** It is read over many passes, so it leaves out the attempts that end meanwhile. */
function* everyAttempt(watchers: Watcher[]): Generator<Held> {
  for (const watcher of watchers) {
    for (const held of oldEnough(watcher)) if (isStillHeld([watcher, held])) yield [watcher, held];
  }
}

/**
 * A reconnect that its worker gave up on may commit after the next one, and take the attempts to a stream that nobody
 * reads. So a stream whose attempt has moved is ended. If its worker is still there, it names its attempts again.
 */
function reconcile(watcher: Watcher, held: HeldAttempt, run: Run | undefined, now: number): void {
  watcher.reconcile(held, run, now);
  if (watcher.resumes && isCurrent(run, held) && run.watcherId !== watcher.id) watcher.end();
}
