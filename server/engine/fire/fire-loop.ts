import { keyText } from "../../domain/key.ts";
import { Refusal } from "../../errors.ts";
import type { Context } from "../context.ts";
import type { Dispatcher, TurnResult } from "../dispatch/dispatcher.ts";
import type { Inbox } from "../edits/inbox.ts";
import type { Activity } from "../events.ts";
import { FAILURE_PAUSE_MS } from "../loop.ts";
import { SharedCommits } from "../shared-commits.ts";
import { Agenda } from "./agenda.ts";
import { Lead } from "./lead.ts";
import { type PassPlan, type PassResult, runPass } from "./pass.ts";
import { SOON_MS } from "./poll-scope.ts";
import { Poller } from "./poller.ts";

const CONNECTIONS = 4;
const NAMESPACES_AT_ONCE = 128;
/** Firing counts as behind when a trigger is overdue by this much. */
const BEHIND_MS = 200;
/** The rest after a pass that found only rows which others had locked, or only jobs that wait for the inbox. */
const IDLE_PAUSE_MS = 3;
const INBOX_PAUSE_MS = 25;
/** A reading of the database's clock that is this far behind the estimate means that it was set back. */
const CLOCK_STEP_MS = 5000;

/** Sleeps until a namespace's agenda is due, and then runs a pass there. Namespaces take turns. */
export class FireLoop {
  /** Firing is behind in some namespace, whichever node is at work on it. */
  isBehind = false;
  readonly poller: Poller;
  readonly #context: Context;
  readonly #dispatcher: Dispatcher;
  readonly #inbox: Inbox;
  readonly #commits: SharedCommits;
  readonly #lead = new Lead();
  /** Of the namespaces that have something to do soon, in the order in which they get their turn. */
  readonly #agendas = new Map<string, Agenda>();
  /** The loop sleeps on its timer, is woken by any news, sleeps again after its next tick, and is at last stopped. */
  #state: "asleep" | "woken" | "stopped" = "asleep";
  #timer: NodeJS.Timeout | undefined;

  constructor(context: Context, dispatcher: Dispatcher, inbox: Inbox) {
    this.poller = new Poller(context, dispatcher.watchers, inbox);
    this.#context = context;
    this.#dispatcher = dispatcher;
    this.#inbox = inbox;
    this.#commits = new SharedCommits(context.db, CONNECTIONS);
    context.events.on("committed", (activity) => this.#noteCommit(activity));
    dispatcher.on("turnEnded", (namespace, result) => this.#noteTurn(namespace, result));
    dispatcher.watchers.on("room", () => this.#wake());
    inbox.on("released", (namespace) => {
      this.#agendas.get(namespace)?.restUntil(0);
      this.#wake();
    });
  }

  /** Learns what other nodes, and operators, have changed. */
  async poll(): Promise<void> {
    const { clock } = this.#context;
    const expected = clock.now();
    const { namespaces, queues } = await this.poller.read(this.#agendas.keys());
    const now = namespaces[0]?.now ?? expected;
    if (namespaces.length > 0) clock.observe(now);
    if (now < expected - CLOCK_STEP_MS) for (const namespace of this.#agendas.keys()) this.#forget(namespace);
    this.isBehind = false;
    for (const { namespace, fireTime, lockedByPeerAt } of namespaces) {
      const time = fireTime ?? Infinity;
      if (time > now + SOON_MS && !this.#agendas.has(namespace)) {
        this.poller.scope.remind(namespace, time);
        continue;
      }
      const agenda = this.#agendaOf(namespace);
      agenda.notePoll(time, lockedByPeerAt > now ? 0 : lockedByPeerAt);
      if (time < now - BEHIND_MS || (agenda.isBehind && time <= now)) this.isBehind = true;
      else if (time <= now && this.#dispatcher.watchers.hasRoom(namespace)) this.poller.quicken();
    }
    for (const { namespace, handler, readyTime } of queues) {
      if (readyTime !== null) this.#agendaOf(namespace).queues.expectRun(handler, readyTime);
    }
    this.#wake();
  }

  /** For a clock that is moved by hand: runs a pass wherever anything is due. Says whether any did something. */
  async passEverywhere(): Promise<boolean> {
    const dispatcher = this.#dispatcher;
    let didWork = dispatcher.turnsUnderWay > 0;
    await dispatcher.idle();
    await this.poll();
    for (const namespace of [...this.#agendas.keys()]) {
      while (dispatcher.turnIn(namespace)) didWork = (await dispatcher.turnIn(namespace)) || didWork;
      didWork = (this.#state !== "stopped" && (await this.#beginPass(this.#agendaOf(namespace), false))) || didWork;
    }
    return didWork;
  }

  /** Begins no more passes. The dispatcher knows when those under way have ended. */
  stop(): void {
    this.#state = "stopped";
    clearTimeout(this.#timer);
  }

  #agendaOf(namespace: string): Agenda {
    const dispatcher = this.#dispatcher;
    const agenda =
      this.#agendas.get(namespace) ??
      new Agenda(namespace, dispatcher.queuesOf(namespace), dispatcher.watchers, this.#lead);
    this.#agendas.set(namespace, agenda);
    return agenda;
  }

  #forget(namespace: string): void {
    this.#agendas.delete(namespace);
    this.#dispatcher.forgetQueues(namespace);
  }

  #noteCommit({ namespace, nextFireTime, changes }: Activity): void {
    if (nextFireTime === Infinity && changes.length === 0) return;
    this.#agendaOf(namespace).expectFire(nextFireTime);
    this.#wake();
  }

  #noteTurn(namespace: string, result: TurnResult | undefined): void {
    const agenda = this.#agendaOf(namespace);
    const now = this.#context.clock.now();
    const pauseMs = !result ? FAILURE_PAUSE_MS : result.metInbox ? INBOX_PAUSE_MS : IDLE_PAUSE_MS;
    agenda.restUntil(result?.didWork ? 0 : now + pauseMs);
    this.poller.scope.remind(namespace, now);
    // The namespace goes to the back of the line, unless it has only acquired so far. Its triggers would then stay
    // ACQUIRED while every other namespace had a turn.
    if (result?.changedRuns || !agenda.hasAcquired) {
      this.#agendas.delete(namespace);
      this.#agendas.set(namespace, agenda);
    }
    this.#wake();
  }

  #wake(): void {
    if (this.#state !== "asleep") return;
    this.#state = "woken";
    setImmediate(() => this.#tick());
  }

  /** Begins a pass in each namespace that is due, and sets the timer for the next. */
  #tick(): void {
    if (this.#state === "stopped") return;
    this.#state = "asleep";
    clearTimeout(this.#timer);
    const now = this.#context.clock.now();
    let wakeAt = now + SOON_MS;
    for (const agenda of this.#agendas.values()) {
      if (this.#dispatcher.turnsUnderWay >= NAMESPACES_AT_ONCE) return;
      if (this.#dispatcher.turnIn(agenda.namespace)) continue;
      const dueAt = agenda.dueAt();
      if (dueAt <= now) void this.#beginPass(agenda, true);
      else if (dueAt <= now + SOON_MS || agenda.hasAcquired || !agenda.queues.isEmpty) wakeAt = Math.min(wakeAt, dueAt);
      else {
        this.poller.scope.remind(agenda.namespace, dueAt);
        this.#forget(agenda.namespace);
      }
    }
    this.#timer = setTimeout(() => this.#tick(), wakeAt - now);
  }

  #beginPass(agenda: Agenda, paced: boolean): Promise<boolean> {
    const { clock, db } = this.#context;
    const plan = agenda.plan(clock.now(), paced);
    // Where the inbox is in use, each fire looks at it in its own transaction, so that its commands come first.
    plan.commitsAhead = !db.manualClock && !this.#inbox.isInUse(agenda.namespace);
    return this.#dispatcher.holdTurn(agenda.namespace, plan.claim, this.#pass(agenda, plan));
  }

  async #pass(agenda: Agenda, plan: PassPlan): Promise<PassResult> {
    const committer = agenda.isHeavy ? this.#commits.alone : this.#commits;
    const startedAt = performance.now();
    let result: PassResult | undefined;
    try {
      result = await this.#dispatcher.startAttempts(agenda.namespace, committer, (tx, assignment) => {
        if (tx.status.node !== null) return runPass(tx, plan, assignment);
        throw new Refusal("unavailable", "EXPIRED", "this node was taken for dead, and will rejoin");
      });
      if (result.acquisition.kind === "acquired" && result.acquisition.soon.length > 0)
        this.#lead.notePass(performance.now() - startedAt);
      this.#report(agenda, result);
      return result;
    } finally {
      agenda.notePass(plan, result, this.#context.clock.now());
    }
  }

  #report({ namespace, wantsLockSince }: Agenda, { acquisition, broken }: PassResult): void {
    const { events, log } = this.#context;
    if (acquisition.kind === "acquired")
      events.emit("lockWait", acquisition.lockedAt - (wantsLockSince ?? acquisition.lockedAt));
    for (const { spec, jobKey, error } of broken) {
      log.error(
        { namespace, job: keyText(jobKey), trigger: keyText(spec.key), cause: error },
        "a trigger went to ERROR",
      );
      events.emit("recovered", "corrupt trigger", 1);
    }
  }
}
