import { randomBytes } from "node:crypto";
import type { EventEmitter } from "node:events";
import { hostname } from "node:os";
import type { Logger } from "pino";
import type {
  Answer,
  Beat,
  Cancellation,
  Edit,
  InboxDecoder,
  Result,
  ResultAnswer,
  ScheduleCommand,
  WatchRequest,
} from "../domain/commands.ts";
import type { TriggerSpec } from "../domain/trigger.ts";
import { messageOf, type Refusal } from "../errors.ts";
import { type Database, readNow } from "../store/database.ts";
import { readTokenSecret } from "../store/installation.ts";
import { findAcquiredBy, returnToWaiting } from "../store/triggers.ts";
import { Clock } from "./clock.ts";
import { Completer } from "./complete/completer.ts";
import { type Context, newMemory } from "./context.ts";
import { Dispatcher } from "./dispatch/dispatcher.ts";
import type { Watcher } from "./dispatch/watcher.ts";
import { Watchers } from "./dispatch/watchers.ts";
import { awaitInstants } from "./edits/await-instants.ts";
import { Editor } from "./edits/editor.ts";
import { Inbox } from "./edits/inbox.ts";
import type { EngineEvents } from "./events.ts";
import { FireLoop } from "./fire/fire-loop.ts";
import { POLL } from "./fire/poller.ts";
import { Ids } from "./ids.ts";
import { IncidentKeeper } from "./incidents/incident-keeper.ts";
import { Loop, type Pace } from "./loop.ts";
import type { Observation, ObserveRequest } from "./observe/observer.ts";
import { Observers } from "./observe/observers.ts";
import { preview } from "./preview.ts";
import { Tokens } from "./tokens.ts";
import { blockedRepairer } from "./upkeep/blocked-repairer.ts";
import { Janitor } from "./upkeep/janitor.ts";
import { CHECK_IN_MS, Membership } from "./upkeep/membership.ts";
import { repairAcquired, rescueRuns } from "./upkeep/rescuer.ts";
import { adoptRetention, journalRetentionMs, type Retention } from "./upkeep/retention.ts";
import { BUCKET_MS, Stats } from "./upkeep/stats.ts";
import { tenantQueueTidier } from "./upkeep/tenant-queue-tidier.ts";
import { ZoneRefitter } from "./upkeep/zone-refitter.ts";

export type { Retention, Watcher };

export interface EngineOptions {
  db: Database;
  logger: Logger;
  version: string;
  decodeInbox: InboxDecoder;
  /** Changes the installation's, for every node. */
  retention?: Partial<Retention>;
}

/** One node's scheduler. It wires the services together, and holds no logic of its own. */
export class Engine {
  readonly name: string;
  readonly db: Database;
  readonly events: EventEmitter<EngineEvents>;
  readonly incidents: IncidentKeeper;
  readonly #context: Context;
  readonly #observers: Observers;
  readonly #membership: Membership;
  readonly #editor: Editor;
  readonly #inbox: Inbox;
  readonly #completer: Completer;
  readonly #watchers: Watchers;
  readonly #dispatcher: Dispatcher;
  readonly #fireLoop: FireLoop;
  readonly #stats: Stats;
  readonly #loops: Loop[] = [];
  readonly #draining = new AbortController();
  #drained: Promise<void> | undefined;

  static async start(options: EngineOptions): Promise<Engine> {
    const { db, logger } = options;
    const clock = new Clock(db.manualClock);
    const startTime = await readNow(db);
    clock.observe(startTime);
    const retention = await adoptRetention(db, options.retention ?? {}, startTime);
    const engine = new Engine(options, retention, {
      name: `${hostname().slice(0, 100)}-${process.pid}-${randomBytes(3).toString("hex")}`,
      startTime,
      db,
      clock,
      ids: new Ids(db),
      tokens: new Tokens(await readTokenSecret(db)),
      ...newMemory(),
      log: logger,
    });
    await engine.#context.ids.restock();
    await engine.#membership.join();
    for (const loop of engine.#loops) loop.wake();
    engine.#inbox.start();
    return engine;
  }

  private constructor({ version, decodeInbox }: EngineOptions, retention: Retention, context: Context) {
    ({ name: this.name, db: this.db, events: this.events } = context);
    this.#context = context;
    this.incidents = new IncidentKeeper(context);
    this.#editor = new Editor(context);
    const membership = new Membership(context, version);
    const watchers = new Watchers(context);
    this.#inbox = new Inbox(context, decodeInbox);
    const dispatcher = new Dispatcher(context, watchers, this.#inbox);
    const fireLoop = new FireLoop(context, dispatcher, this.#inbox);
    const stats = new Stats(context);
    const janitor = new Janitor(context, this.#editor, retention, () => fireLoop.isBehind);
    const zones = new ZoneRefitter(context, this.#editor);
    this.#completer = new Completer(context, dispatcher);
    [this.#membership, this.#watchers, this.#dispatcher, this.#fireLoop] = [membership, watchers, dispatcher, fireLoop];
    this.#stats = stats;
    this.#observers = new Observers(
      context,
      () => journalRetentionMs(janitor.retention),
      () => fireLoop.isBehind,
    );

    const loop = (name: string, pace: Pace | (() => Pace), pass: () => Promise<unknown>) => {
      this.#loops.push(new Loop(name, context.log, pace, pass));
      return this.#loops.at(-1) as Loop;
    };
    const costly = (intervalMs: number): Pace => ({ intervalMs, restFactor: 10 });
    loop("zone rules", { intervalMs: 10_000 }, () => zones.refit());
    loop("check-in", { intervalMs: CHECK_IN_MS }, () => membership.checkIn(() => watchers.syncLeases()));
    const syncLeases = loop("leases", { intervalMs: CHECK_IN_MS }, () => watchers.syncLeases());
    loop("peers", { intervalMs: CHECK_IN_MS }, () => watchers.readPeers());
    loop("recover", { intervalMs: CHECK_IN_MS }, async () => void ((await membership.recoverPeers()) && rescue.wake()));
    const rescue = loop("rescue", { ...costly(1000), maxIntervalMs: 2000 }, () => rescueRuns(context, membership));
    loop("repair acquired", { intervalMs: 2000, restFactor: 30, maxIntervalMs: 8000 }, () => repairAcquired(context));
    loop("repair blocked", costly(10_000), blockedRepairer(context));
    loop("tidy tenant queues", { intervalMs: 10_000, restFactor: 30 }, tenantQueueTidier(context));
    loop("held attempts", POLL, () => watchers.checkHeldAttempts());
    loop("observers", POLL, () => this.#observers.poll());
    const poll = loop(
      "poll",
      () => fireLoop.poller.pace,
      () => fireLoop.poll(),
    );
    loop("trim", { intervalMs: Math.max(1000, Math.min(30_000, retention.historyMs / 10)) }, () => janitor.trim());
    loop("waiting runs", { intervalMs: 3000, restFactor: 30 }, () => this.incidents.findWaitingRuns());
    loop("review troubles", costly(3000), () => this.incidents.review());
    loop("trim incidents", { intervalMs: 60_000 }, () => this.incidents.trim(janitor.retention.failuresMs));
    loop("backlog", costly(BUCKET_MS), () => stats.measureBacklog());
    loop("stats", { intervalMs: 2000 }, () => stats.save());
    watchers.on("opened", () => poll.wake()).on("closed", () => syncLeases.wake());
  }

  /** The database's time, estimated. */
  now(): number {
    return this.#context.clock.now();
  }

  async edit(edit: Edit, signal?: AbortSignal): Promise<Answer> {
    const answer = await this.#editor.edit(edit, signal);
    await awaitInstants(this.#context, [edit]);
    return answer;
  }

  async editAll(
    edits: Edit<ScheduleCommand>[],
    options: { independent?: boolean; validateOnly?: boolean; requestId?: string },
    signal?: AbortSignal,
  ): Promise<(Answer | Refusal)[]> {
    const answers = await this.#editor.editAll(edits, options, signal);
    await awaitInstants(this.#context, edits);
    return answers;
  }

  preview(namespace: string, spec: TriggerSpec, after: number, count: number, storedStart?: number): Promise<number[]> {
    return preview(this.db, namespace, spec, after, count, storedStart);
  }

  watch(request: WatchRequest, signal?: AbortSignal): Promise<Watcher> {
    this.#fireLoop.poller.scope.remind(request.namespace, this.now());
    return this.#watchers.open(request, signal);
  }

  complete(namespace: string, results: Result[]): Promise<ResultAnswer[]> {
    return this.#completer.complete(namespace, results);
  }

  heartbeat(namespace: string, beats: Beat[]): Promise<Cancellation[]> {
    return this.#completer.heartbeat(namespace, beats);
  }

  observe(request: ObserveRequest, signal: AbortSignal): AsyncIterable<Observation> {
    return this.#observers.observe(request, AbortSignal.any([signal, this.#draining.signal]));
  }

  /** A node that is not live should be restarted. One that is not ready should be sent no calls. */
  health(): { live: boolean; ready: boolean; problem?: string } {
    const stalled = this.#dispatcher.stalled
      ? "fire"
      : this.#inbox.stalled
        ? "inbox"
        : this.#loops.find((loop) => loop.stalled)?.name;
    if (stalled) return { live: false, ready: false, problem: `the ${stalled} loop has stalled` };
    if (this.#draining.signal.aborted) return { live: true, ready: false, problem: "this node is stopping" };
    if (this.#membership.connected) return { live: true, ready: true };
    return { live: true, ready: false, problem: this.#membership.problem ?? "the database is not answering" };
  }

  /** For a clock that is moved by hand: runs every service until none has anything left to do. */
  async settle(): Promise<void> {
    do {
      await this.#inbox.settle();
      for (const loop of this.#loops) await loop.finish();
    } while (await this.#fireLoop.passEverywhere());
  }

  /** The first half of a clean stop: fires no more, and ends the streams. Edits and results are still taken. */
  drain(): Promise<void> {
    this.#drained ??= this.#orLog(async () => {
      await this.#halt(true);
      await this.#watchers.drain();
      const acquired = await findAcquiredBy(this.db, this.name);
      await this.db.transaction((tx) => returnToWaiting(tx, acquired, "ACQUIRED"));
    });
    return this.#drained;
  }

  /** Without `drain` first, it leaves the database as a crash would. The caller then closes the database. */
  async stop(): Promise<void> {
    await (this.#drained ?? this.#halt(false));
    this.#watchers.endAll();
    if (this.#drained) await this.#orLog(() => this.#stats.save().then(() => this.#membership.leave()));
  }

  async #halt(isClean: boolean): Promise<void> {
    this.#draining.abort();
    this.#fireLoop.stop();
    await Promise.all([this.#dispatcher.stop(isClean), this.#inbox.stop(), ...this.#loops.map((loop) => loop.stop())]);
  }

  /** What a stopping node fails to hand over, its peers recover. */
  async #orLog(work: () => Promise<void>): Promise<void> {
    await work().catch((error) => this.#context.log.warn({ cause: messageOf(error) }, "could not stop cleanly"));
  }
}
