import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../errors.ts";
import { DatabaseError } from "../../store/database-error.ts";
import { keyText } from "../../store/model.ts";
import { readOutlook } from "../../store/outlook.ts";
import { lockRuns } from "../../store/runs.ts";
import type { Context } from "../context.ts";
import type { Inbox } from "../edits/inbox.ts";
import type { Activity } from "../events.ts";
import { FailureLog, STALL_MS } from "../loop.ts";
import { isCurrent } from "../tokens.ts";
import { transact } from "../transaction.ts";
import type { Roster } from "../watchers/roster.ts";
import { Agenda } from "./agenda.ts";
import { type PassPlan, type PassResult, runPass } from "./pass.ts";
import { deliver, type Placed, Placement } from "./placement.ts";

const NAMESPACES_AT_ONCE = 4;
const FAILURE_PAUSE_MS = 250;
const BEHIND_MS = 200;
const LONGEST_SLEEP_MS = 60_000;
/** A reading of the database's clock that is this far behind the estimate means that it was set back. */
const CLOCK_STEP_MS = 5000;

/** The fire loop. It sleeps until a namespace's agenda is due, and takes namespaces in turn, one pass at a time in each. */
export class Dispatcher {
  /** Firing is behind in some namespace, whichever node is at work on it. */
  behind = false;
  readonly #context: Context;
  readonly #roster: Roster;
  readonly #inbox: Inbox;
  readonly #failures: FailureLog;
  /** In the order in which they get their turn. */
  readonly #agendas = new Map<string, Agenda>();
  readonly #passes = new Map<string, { done: Promise<boolean>; progressAt: number }>();
  #timer: NodeJS.Timeout | undefined;
  #woken = false;
  #stopped = false;

  constructor(context: Context, roster: Roster, inbox: Inbox) {
    this.#context = context;
    this.#roster = roster;
    this.#inbox = inbox;
    this.#failures = new FailureLog(context.log, "dispatcher");
    context.events.on("committed", (activity) => this.#follow(activity));
    roster.on("room", () => this.#wake());
  }

  get stalled(): boolean {
    return [...this.#passes.values()].some(({ progressAt }) => performance.now() - progressAt > STALL_MS);
  }

  /** Learns what other nodes, and operators, have changed. */
  async poll(): Promise<void> {
    const { db, name, clock } = this.#context;
    const expected = clock.now();
    const outlook = await readOutlook(db, name);
    const now = outlook.find((row) => row.kind === "trigger")?.now ?? expected;
    clock.observe(now);
    if (now < expected - CLOCK_STEP_MS) this.#agendas.clear();
    this.behind = outlook.some((row) => row.kind === "trigger" && row.time !== null && row.time < now - BEHIND_MS);
    for (const row of outlook) {
      if (row.kind === "inbox") this.#agenda(row.namespace).expectInbox();
      else if (row.time === null) continue;
      else if (row.kind === "run") this.#agenda(row.namespace).expectRun(row.handler, row.time);
      else this.#agenda(row.namespace).expectFire(row.time, row.lockedByPeerAt > now ? 0 : row.lockedByPeerAt);
    }
    this.#wake();
  }

  /** Runs a pass wherever anything is due, without pacing. Says whether any did something. */
  async sweep(): Promise<boolean> {
    let didWork = this.#passes.size > 0;
    await this.#idle();
    await this.poll();
    for (const agenda of [...this.#agendas.values()]) {
      for (let pass = this.#passes.get(agenda.namespace); pass; pass = this.#passes.get(agenda.namespace)) {
        didWork = (await pass.done) || didWork;
      }
      didWork = (!this.#stopped && (await this.#begin(agenda, false))) || didWork;
    }
    return didWork;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#idle();
  }

  async #idle(): Promise<void> {
    await Promise.all([...this.#passes.values()].map(({ done }) => done));
  }

  #agenda(namespace: string): Agenda {
    const agenda = this.#agendas.get(namespace) ?? new Agenda(namespace, this.#roster);
    this.#agendas.set(namespace, agenda);
    return agenda;
  }

  #follow({ namespace, nextFireTime, changes, time }: Activity): void {
    if (nextFireTime === Infinity && changes.length === 0) return;
    const agenda = this.#agenda(namespace);
    agenda.expectFire(nextFireTime);
    for (const { before, after } of changes) {
      if (after?.state === "QUEUED") agenda.expectRun(after.handler, after.dueTime);
      if (before?.state === "EXECUTING") agenda.attemptEnded(before.handler, time);
    }
    this.#wake();
  }

  #wake(): void {
    if (this.#woken) return;
    this.#woken = true;
    setImmediate(() => this.#tick());
  }

  #tick(): void {
    this.#woken = false;
    clearTimeout(this.#timer);
    if (this.#stopped) return;
    const now = this.#context.clock.now();
    let wakeAt = now + LONGEST_SLEEP_MS;
    for (const agenda of this.#agendas.values()) {
      if (this.#passes.size >= NAMESPACES_AT_ONCE) return;
      if (this.#passes.has(agenda.namespace)) continue;
      const dueAt = agenda.dueAt();
      if (dueAt <= now) void this.#begin(agenda, true);
      else if (agenda.isEmpty) this.#agendas.delete(agenda.namespace);
      else wakeAt = Math.min(wakeAt, dueAt);
    }
    this.#timer = setTimeout(() => this.#tick(), wakeAt - now);
  }

  #begin(agenda: Agenda, paced: boolean): Promise<boolean> {
    const { namespace } = agenda;
    const { clock } = this.#context;
    const plan = agenda.plan(clock.now(), paced);
    if (plan.acquire) agenda.wantsLockSince ??= performance.now();
    const done = this.#pass(agenda, plan)
      .catch((error) => void this.#failures.failed(error))
      .then((result) => {
        agenda.settle(plan, result, clock.now(), FAILURE_PAUSE_MS);
        // One that has yet to fire what it acquired keeps its place, or it would hold that while all the others fired.
        if (result?.changedRuns || !agenda.hasAcquired) this.#sendToBack(agenda);
        this.#passes.delete(namespace);
        this.#wake();
        return result?.didWork ?? false;
      });
    this.#passes.set(namespace, { done, progressAt: performance.now() });
    return done;
  }

  #sendToBack(agenda: Agenda): void {
    if (this.#agendas.get(agenda.namespace) !== agenda) return;
    this.#agendas.delete(agenda.namespace);
    this.#agendas.set(agenda.namespace, agenda);
  }

  async #pass(agenda: Agenda, plan: PassPlan, inboxDrained = false): Promise<PassResult> {
    const context = this.#context;
    const { namespace } = agenda;
    let placement: Placement | undefined;
    const result = await transact(context, namespace, "start", async (tx) => {
      if (tx.opening.node === null)
        throw new Refusal("unavailable", "EXPIRED", "this node was taken for dead, and will rejoin");
      if (tx.opening.inboxId !== null && !inboxDrained) return tx.opening.inboxId;
      placement = new Placement(tx, this.#roster);
      return runPass(tx, plan, placement);
    }).catch(async (error) => {
      if (error instanceof DatabaseError && error.inDoubt)
        await this.#deliverIfCommitted(namespace, placement?.placed ?? []);
      throw error;
    });
    if (typeof result === "number") {
      await this.#inbox.drain(namespace, result, () => this.#progressed(namespace));
      return this.#pass(agenda, plan, true);
    }

    for (const placed of placement?.placed ?? []) deliver(placed, context.tokens);
    this.#failures.succeeded();
    if (result.acquisition) {
      context.events.emit(
        "lockWait",
        result.acquisition.lockedAt - (agenda.wantsLockSince ?? result.acquisition.lockedAt),
      );
      agenda.wantsLockSince = undefined;
    }
    for (const { spec, jobKey, error } of result.broken) {
      context.log.error(
        { namespace, job: keyText(jobKey), trigger: keyText(spec.key), cause: error },
        "a trigger went to ERROR",
      );
      context.events.emit("recovered", "corrupt trigger", 1);
    }
    return result;
  }

  /** The answer to COMMIT was lost. A locking read waits for that transaction to end, and so learns how it did. */
  async #deliverIfCommitted(namespace: string, placed: Placed[]): Promise<void> {
    const { db, tokens } = this.#context;
    while (placed.length > 0 && !this.#stopped) {
      this.#progressed(namespace);
      const runs = await db
        .transaction((tx) =>
          lockRuns(
            tx,
            namespace,
            placed.map(({ run }) => run.seq),
          ),
        )
        .catch(() => undefined);
      if (!runs) await sleep(FAILURE_PAUSE_MS);
      else for (const each of placed.splice(0)) if (isCurrent(runs.get(each.run.seq), each.run)) deliver(each, tokens);
    }
  }

  #progressed(namespace: string): void {
    const pass = this.#passes.get(namespace);
    if (pass) pass.progressAt = performance.now();
  }
}
