import { EventEmitter } from "node:events";
import { type RawBuilder, sql } from "kysely";
import type { InboxDecoder } from "../../domain/commands.ts";
import { LIMITS } from "../../limits.ts";
import {
  findCommands,
  findCommittedIds,
  findWaitingCommands,
  hasArrivals,
  hasCommandWithin,
  peekLastId,
  peekPendingCounts,
  peekPendingIds,
} from "../../store/inbox.ts";
import type { Context } from "../context.ts";
import { FailureLog, Loop, type Pace, STALL_MS } from "../loop.ts";
import type { Transaction } from "../transaction.ts";
import { InboxApplier } from "./inbox-apply.ts";
import { INLINE_REQUEST_BYTES, InboxQueue } from "./inbox-queue.ts";
import { reachOf, type Starting, tagsOf, tagsStopping } from "./inbox-reach.ts";
import { InboxTail } from "./inbox-tail.ts";

/** With no command in sight, the tail rests, and the fire loop's poll says when one has been committed. */
const BUSY: Pace = { intervalMs: 100 };
const IDLE: Pace = { intervalMs: 2000 };
/** A read that takes this long may have crossed the rows of an open transaction that the tail has yet to meet. */
const SLOW_READ_MS = 10;
const NAMESPACES_AT_ONCE = 3;
/** The most unread commands that a pass reads for itself. With more, it waits until the inbox has read them. */
const READ_BY_A_PASS = LIMITS.batch_size;
/** The memory for waiting commands, which is enough for about 300,000. */
const MAX_WEIGHT = 64 * 2 ** 20;
/** The sweep reads every waiting command, so it rests at least this long, and this many times as long as it took. */
const SWEEP_EVERY_MS = 10_000;
const SWEEP_REST_FACTOR = 100;
const USE_REMEMBERED_MS = 600_000;

/**
 * Applies the commands that callers insert in their own transactions, apart from firing. Namespaces take turns, a batch
 * each. A pass asks `holds` which of its jobs have a committed command, and those commands then go first. `released`
 * says that something which was held may now be free.
 */
export class Inbox extends EventEmitter<{ released: [namespace: string] }> {
  readonly #context: Context;
  readonly #decode: InboxDecoder;
  readonly #applier: InboxApplier;
  readonly #tail: InboxTail;
  readonly #loop: Loop;
  readonly #failures: FailureLog;
  readonly #queues = new Map<string, InboxQueue>();
  /** The queues that want a turn, in the order in which they get it. */
  readonly #due = new Set<InboxQueue>();
  readonly #turns = new Map<InboxQueue, { done: Promise<void>; startedAt: number }>();
  /** The namespaces in which a pass has been told to wait. */
  readonly #holding = new Set<string>();
  readonly #usedTimes = new Map<string, number>();
  /** On the monotonic clock. Undefined until the first sweep has found the end of the table. */
  #sweepAt: number | undefined;
  #polledAt = 0;
  #stopped = false;

  constructor(context: Context, decode: InboxDecoder) {
    super();
    this.#context = context;
    this.#decode = decode;
    this.#applier = new InboxApplier(context, decode);
    this.#tail = new InboxTail(context.db);
    this.#failures = new FailureLog(context.log, "inbox");
    this.#loop = new Loop(
      "inbox",
      context.log,
      () => (this.#queues.size > 0 ? BUSY : IDLE),
      () => this.#poll(),
    );
  }

  get stalled(): boolean {
    const now = performance.now();
    return this.#loop.stalled || [...this.#turns.values()].some(({ startedAt }) => now - startedAt > STALL_MS);
  }

  start(): void {
    this.#loop.wake();
  }

  /** Applies all that can be applied. */
  async settle(): Promise<void> {
    await this.#loop.finish();
    await this.#idle();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#loop.stop();
    await this.#idle();
  }

  /** Whether the namespace's inbox has had a row, committed or not, in the last ten minutes that this node knows of. */
  isInUse(namespace: string): boolean {
    const usedTime = this.#usedTimes.get(namespace) ?? -Infinity;
    return this.#queues.has(namespace) || usedTime > this.#context.clock.now() - USE_REMEMBERED_MS;
  }

  /** `isInUse` as an SQL expression, which also sees the rows that this node has yet to meet. Good for one statement. */
  inUseTest(namespace: string): RawBuilder<number> {
    return this.isInUse(namespace) ? sql.lit(1) : hasCommandWithin(this.#context.db, namespace, this.#tail.ahead());
  }

  /** An SQL expression for the fire loop's poll: whether a row has been committed while the tail rests. */
  newsTest(): RawBuilder<number> {
    const isResting = this.#queues.size === 0 && this.#sweepAt !== undefined;
    return isResting ? hasArrivals(this.#context.db, this.#tail.ahead()) : sql.lit(0);
  }

  /** Hears of a statement that has looked ahead of the tail. */
  noteRead(tookMs: number, hasNews: boolean): void {
    if (hasNews || (tookMs > SLOW_READ_MS && performance.now() - this.#polledAt > BUSY.intervalMs)) this.#loop.wake();
  }

  /**
   * Gives the test of whether a trigger or a run, which the transaction has locked, must wait for a command that was
   * committed before this call. A command that is held behind an open transaction stops nothing.
   */
  async holds(tx: Transaction): Promise<(starting: Starting) => boolean> {
    const { namespace } = tx;
    const startedAt = performance.now();
    const unreadTags = await this.#findUnreadTags(tx);
    this.noteRead(performance.now() - startedAt, false);
    return (starting) => {
      const known = this.#queues.get(namespace);
      if (unreadTags?.size === 0 && !known) return false;
      const tags = tagsStopping(starting).filter((tag) => unreadTags?.has(tag) || known?.hasTag(tag));
      if (unreadTags && tags.length === 0) return false;
      this.#queueOf(namespace).hurry(tags);
      this.#holding.add(namespace);
      this.#loop.wake();
      return true;
    };
  }

  /** The tags of the committed commands that this node has not read, or undefined if they are too many or too large. */
  async #findUnreadTags(tx: Transaction): Promise<Set<string> | undefined> {
    const queue = this.#queues.get(tx.namespace);
    const ranges = [...(queue?.unreadRanges ?? []), ...this.#tail.ahead()];
    const open = queue?.open.all ?? [];
    const [found, committed] = await Promise.all([
      findWaitingCommands(tx, tx.namespace, ranges, { limit: READ_BY_A_PASS + 1, bytesUpTo: INLINE_REQUEST_BYTES }),
      findCommittedIds(tx, queue?.open.witnesses ?? []),
    ]);
    const ended = open.filter((each) => each.witnesses.some((id) => committed.has(id)));
    if (ended.reduce((sum, { size }) => sum + size, found.length) > READ_BY_A_PASS) return undefined;
    const endedIds = ended.flatMap((each) => each.allIds);
    if (endedIds.length > 0) found.push(...(await findCommands(tx, endedIds, INLINE_REQUEST_BYTES)));
    const tags = new Set<string>();
    for (const { command, request } of found) {
      if (command === null) continue;
      if (request === null) return undefined;
      for (const tag of tagsOf(reachOf(command, request))) tags.add(tag);
    }
    return tags;
  }

  #queueOf(namespace: string): InboxQueue {
    const queue = this.#queues.get(namespace) ?? new InboxQueue(this.#context.db, this.#decode, namespace);
    this.#queues.set(namespace, queue);
    return queue;
  }

  /** Learns of new rows, and gives a turn to each namespace that has any. Says whether there are more. */
  async #poll(): Promise<boolean> {
    this.#polledAt = performance.now();
    if (this.#sweepAt === undefined) await this.#sweep(await peekLastId(this.#context.db));
    else if (this.#sweepAt < performance.now()) await this.#sweep(this.#tail.lastId);
    const progress = await this.#tail.read((namespace, ids) => this.#queueOf(namespace).add(ids));
    if (progress === "lost its place")
      await this.#sweep(Math.min(await peekLastId(this.#context.db), this.#tail.lastId));
    for (const queue of this.#queues.values()) this.#due.add(queue);
    this.#beginTurns();
    return progress !== "caught up";
  }

  /**
   * Finds the waiting rows through `lastId` that the tail has not met, and has it go on from there. They are those from
   * before this node started, and any that were given an id or a state by hand.
   */
  async #sweep(lastId: number): Promise<void> {
    const { db, clock } = this.#context;
    const startedAt = performance.now();
    const ahead = this.#tail.ahead(lastId);
    const sizes = new Map([...this.#queues].map(([namespace, queue]) => [namespace, queue.size]));
    for (const { namespace, count } of await peekPendingCounts(db, ahead)) {
      if (count <= (sizes.get(namespace) ?? 0)) continue;
      const ids = await peekPendingIds(db, namespace, ahead);
      this.#queueOf(namespace).addUnlessKnown(ids);
    }
    this.#tail.moveTo(lastId);
    const now = performance.now();
    this.#sweepAt = now + Math.max(SWEEP_EVERY_MS, (now - startedAt) * SWEEP_REST_FACTOR);
    for (const [namespace, time] of this.#usedTimes)
      if (time < clock.now() - USE_REMEMBERED_MS) this.#usedTimes.delete(namespace);
  }

  #beginTurns(): void {
    for (const queue of this.#due) {
      if (this.#stopped || this.#turns.size >= NAMESPACES_AT_ONCE) return;
      if (this.#turns.has(queue)) continue;
      this.#due.delete(queue);
      const done = this.#takeTurn(queue)
        .catch((error) => this.#failures.failed(error))
        .finally(() => {
          this.#turns.delete(queue);
          this.#endTurn(queue);
          this.#beginTurns();
        });
      this.#turns.set(queue, { done, startedAt: performance.now() });
    }
  }

  async #takeTurn(queue: InboxQueue): Promise<void> {
    await queue.refresh(() => this.#queues.values().reduce((sum, { weight }) => sum + weight, 0) < MAX_WEIGHT);
    const batch = queue.nextBatch();
    // What was held only because the commands were unread need not wait for the batch.
    if (this.#holding.has(queue.namespace) && !batch[0]?.isUrgent) this.emit("released", queue.namespace);
    if (batch.length > 0) await this.#applier.apply(queue, batch);
    this.#failures.succeeded();
    if (this.#holding.delete(queue.namespace)) this.emit("released", queue.namespace);
    // With more to do, it goes to the back of the line.
    if (this.#due.delete(queue) || queue.hasWork) this.#due.add(queue);
  }

  #endTurn(queue: InboxQueue): void {
    this.#usedTimes.set(queue.namespace, this.#context.clock.now());
    if (queue.size > 0 || this.#holding.has(queue.namespace)) return;
    this.#queues.delete(queue.namespace);
    this.#due.delete(queue);
  }

  async #idle(): Promise<void> {
    while (this.#turns.size > 0) await Promise.all([...this.#turns.values()].map(({ done }) => done));
  }
}
