import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseError } from "../../store/database-error.ts";
import { lockRuns } from "../../store/runs.ts";
import type { Context } from "../context.ts";
import type { Activity } from "../events.ts";
import { FAILURE_PAUSE_MS, FailureLog, STALL_MS } from "../loop.ts";
import type { Committer } from "../shared-commits.ts";
import { isCurrent } from "../tokens.ts";
import { type Transaction, transact } from "../transaction.ts";
import { type Assigned, Assignment, deliver } from "./assignment.ts";
import { claimQueuedRuns } from "./claim.ts";
import type { InboxGate } from "./inbox-gate.ts";
import { type NextClaim, RunQueues } from "./run-queues.ts";
import { RunsAhead } from "./runs-ahead.ts";
import type { Watchers } from "./watchers.ts";

/** What a turn did. */
export interface TurnResult {
  nextClaims: Map<string, NextClaim>;
  changedRuns: boolean;
  didWork: boolean;
  /** Something had to wait for a command in the inbox. */
  metInbox: boolean;
}

/**
 * Starts attempts on this node's watchers, for the fire loop and for the completer. Each namespace has one turn at a
 * time, since two transactions would count the same room twice. `turnEnded` has no result if the turn failed.
 */
export class Dispatcher extends EventEmitter<{ turnEnded: [namespace: string, result: TurnResult | undefined] }> {
  readonly watchers: Watchers;
  readonly #context: Context;
  readonly #inbox: InboxGate;
  readonly #ahead: RunsAhead;
  readonly #failures: FailureLog;
  readonly #queues = new Map<string, RunQueues>();
  readonly #turns = new Map<string, { didWork: Promise<boolean>; progressAt: number }>();
  #stopped = false;

  constructor(context: Context, watchers: Watchers, inbox: InboxGate) {
    super();
    this.#inbox = inbox;
    this.#ahead = new RunsAhead(context, inbox);
    this.watchers = watchers;
    this.#context = context;
    this.#failures = new FailureLog(context.log, "dispatcher");
    context.events.on("committed", (activity) => this.#noteQueuedRuns(activity));
  }

  get turnsUnderWay(): number {
    return this.#turns.size;
  }

  get stalled(): boolean {
    return [...this.#turns.values()].some(({ progressAt }) => performance.now() - progressAt > STALL_MS);
  }

  queuesOf(namespace: string): RunQueues {
    const queues = this.#queues.get(namespace) ?? new RunQueues(namespace, this.watchers);
    this.#queues.set(namespace, queues);
    return queues;
  }

  forgetQueues(namespace: string): void {
    this.#queues.delete(namespace);
  }

  /** The turn that is under way in a namespace, if there is one. It resolves to whether it did any work. */
  turnIn(namespace: string): Promise<boolean> | undefined {
    return this.#turns.get(namespace)?.didWork;
  }

  /**
   * Holds the namespace's turn until `work` has settled. `claimed` names the handlers whose hints the work has taken,
   * which are put back if it fails.
   */
  holdTurn(namespace: string, claimed: Iterable<string>, work: Promise<TurnResult>): Promise<boolean> {
    const didWork = work
      .catch((error) => void this.#failures.failed(error))
      .then((result) => {
        const queues = this.queuesOf(namespace);
        if (result) this.#failures.succeeded();
        else for (const handler of claimed) queues.expectRun(handler, this.#context.clock.now());
        for (const [handler, next] of result?.nextClaims ?? []) queues.claimAgain(handler, next);
        this.#turns.delete(namespace);
        this.emit("turnEnded", namespace, result);
        return result?.didWork ?? false;
      });
    this.#turns.set(namespace, { didWork, progressAt: performance.now() });
    return didWork;
  }

  /** Keeps a long turn that is getting on from being taken for a stalled one. */
  #noteProgress(namespace: string): void {
    const turn = this.#turns.get(namespace);
    if (turn) turn.progressAt = performance.now();
  }

  /** Runs a transaction that may start attempts, and delivers them once it is known to have committed. */
  async startAttempts<T>(
    namespace: string,
    committer: Committer,
    work: (tx: Transaction, assignment: Assignment) => Promise<T>,
  ): Promise<T> {
    let assignment: Assignment | undefined;
    try {
      const result = await transact(
        this.#context,
        namespace,
        "start",
        async (tx) => {
          await this.watchers.dropSuperseded(tx);
          assignment = new Assignment(tx, this.watchers, this.#inbox);
          return work(tx, assignment);
        },
        committer,
      );
      this.#deliver(assignment?.assigned ?? []);
      return result;
    } catch (error) {
      if (error instanceof DatabaseError && error.inDoubt)
        await this.#deliverIfCommitted(namespace, assignment?.assigned ?? []);
      throw error;
    }
  }

  /**
   * Runs `work`, which ends attempts. Where queued runs wait for the room that it frees, the same transaction starts
   * them, so a small worker's next job is one commit away instead of two.
   */
  async refillAfter<T>(namespace: string, committer: Committer, work: (tx: Transaction) => Promise<T>): Promise<T> {
    const alone = () => transact(this.#context, namespace, "plain", work, committer);
    const queues = this.#queues.get(namespace);
    if (this.#stopped || this.#turns.has(namespace) || !queues?.awaitsRoom(this.#context.clock.now())) return alone();

    const claimed = new Set<string>();
    const both = this.startAttempts(namespace, committer, async (tx, assignment) => {
      const answer = await work(tx);
      await tx.flush();
      const mayStart = tx.status.node !== null;
      for (const { handler } of assignment.freeEnded()) queues.attemptEnded(handler, tx.now);
      for (const handler of tx.activity.freedHandlers) queues.expectRun(handler, tx.now);
      for (const handler of mayStart ? queues.takeReady(tx.now, (each) => assignment.room(each) > 0) : [])
        claimed.add(handler);
      const nextClaims = await claimQueuedRuns(tx, mayStart ? [...claimed] : [], assignment);
      return {
        answer,
        result: { nextClaims, changedRuns: tx.changedRuns, didWork: tx.changedRuns, metInbox: assignment.metInbox },
      };
    });
    void this.holdTurn(
      namespace,
      claimed,
      both.then(({ result }) => result),
    );
    // The results are recorded alone if the claim is at fault.
    return both.then(
      ({ answer }) => answer,
      (error) => (error instanceof DatabaseError ? Promise.reject(error) : alone()),
    );
  }

  /** Waits for the turns that are under way. */
  async idle(): Promise<void> {
    await Promise.all([...this.#turns.values()].map(({ didWork }) => didWork));
  }

  /** Starts no more attempts. With `sendsRest`, it waits to send those that it has committed ahead of their time. */
  async stop(sendsRest: boolean): Promise<void> {
    this.#stopped = true;
    await this.idle();
    if (sendsRest) await this.#ahead.finish();
    this.#ahead.stop();
  }

  #deliver(committed: Assigned[]): void {
    for (const each of committed) if (!each.isAhead) deliver(each, this.#context.tokens);
    this.#ahead.hold(committed.filter((each) => each.isAhead));
  }

  #noteQueuedRuns({ namespace, changes, freedHandlers, time }: Activity): void {
    if (changes.length === 0) return;
    const queues = this.queuesOf(namespace);
    for (const { before, after } of changes) {
      if (after?.state === "QUEUED") queues.expectRun(after.handler, after.dueTime);
      if (before?.state === "EXECUTING") queues.attemptEnded(before.handler, time);
    }
    for (const handler of freedHandlers) queues.expectRun(handler, time);
  }

  /** The answer to COMMIT was lost. A locking read waits for that transaction to end, and so learns how it did. */
  async #deliverIfCommitted(namespace: string, assigned: Assigned[]): Promise<void> {
    const { db } = this.#context;
    const seqs = assigned.map(({ run }) => run.seq);
    while (seqs.length > 0 && !this.#stopped) {
      this.#noteProgress(namespace);
      const runs = await db.transaction((tx) => lockRuns(tx, namespace, seqs)).catch(() => undefined);
      if (runs) {
        this.#deliver(assigned.filter(({ run }) => isCurrent(runs.get(run.seq), run)));
        return;
      }
      await sleep(FAILURE_PAUSE_MS);
    }
  }
}
