import { EventEmitter } from "node:events";
import type { WatchRequest } from "../../domain/commands.ts";
import type { Run } from "../../domain/run.ts";
import { Refusal } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { findNamespacesWatchedByPeers, insertWatchers, readPeerWatchersVersion } from "../../store/watchers.ts";
import { Batcher } from "../batcher.ts";
import type { Context } from "../context.ts";
import { SUPERSEDED } from "../tokens.ts";
import { type Transaction, transact } from "../transaction.ts";
import { handBackUnsent, takeOverAttempts } from "./hand-back.ts";
import { HeldAttempts } from "./held-attempts.ts";
import { Leases } from "./leases.ts";
import { Watcher, type WatcherHost } from "./watcher.ts";

/** How many watchers, handlers and attempts one transaction of opening streams writes. */
const OPENING_ROWS = 2000;
/** The peers' version misses a change that commits out of order, so their watchers are read this often in any case. */
const PEERS_EVERY_MS = 60_000;

const NOBODY: ReadonlySet<Watcher> = new Set();

interface Opening {
  request: WatchRequest;
  previousId: number | undefined;
}

/** This node's watchers. `leases.ts` keeps them in step with their rows, and `held-attempts.ts` with their runs' rows. */
export class Watchers extends EventEmitter<{ room: []; opened: []; closed: [] }> implements WatcherHost {
  /** The namespaces in which another node has a watcher that takes work, as of a moment ago. */
  namespacesOfPeers: ReadonlySet<string> = new Set();
  readonly #context: Context;
  readonly #watchers = new Map<number, Watcher>();
  /** The watchers that have any capacity, by namespace, and by handler within it. */
  readonly #takingWork = new Map<string, { all: Set<Watcher>; byHandler: Map<string, Set<Watcher>> }>();
  readonly #leases: Leases;
  readonly #heldAttempts: HeldAttempts;
  readonly #openings: Batcher<Opening, Watcher>;
  readonly #openingsUnderWay = new Set<Promise<unknown>>();
  readonly #handBacks: Batcher<Run, void>;
  #peers = { version: "", readAt: -Infinity };
  #draining = false;

  constructor(context: Context) {
    super();
    this.#context = context;
    this.#leases = new Leases(context, this.#watchers);
    this.#heldAttempts = new HeldAttempts(context, this.#watchers);
    this.#openings = new Batcher({
      maxWeight: OPENING_ROWS,
      limit: "pending_results",
      run: (namespace, openings) => {
        const opened = this.#openAll(namespace, openings).finally(() => this.#openingsUnderWay.delete(opened));
        this.#openingsUnderWay.add(opened);
        return opened;
      },
    });
    this.#handBacks = new Batcher({
      maxWeight: LIMITS.batch_size,
      limit: "pending_results",
      run: (namespace, runs) => transact(context, namespace, "plain", (tx) => handBackUnsent(tx, runs)).then(() => []),
    });
  }

  /** The watchers that take work in a namespace, or for one handler in it. */
  takingWork(namespace: string, handler?: string): ReadonlySet<Watcher> {
    const takingWork = this.#takingWork.get(namespace);
    return (handler === undefined ? takingWork?.all : takingWork?.byHandler.get(handler)) ?? NOBODY;
  }

  hasRoom(namespace: string, handler?: string): boolean {
    for (const watcher of this.takingWork(namespace, handler)) if (watcher.room > 0) return true;
    return false;
  }

  /** The watcher on this node that holds a run's attempt. */
  holderOf({ watcherId, seq, leaseId }: Run): Watcher | undefined {
    const watcher = this.#watchers.get(watcherId);
    return watcher?.held.get(seq)?.leaseId === leaseId ? watcher : undefined;
  }

  /** Streams that open together share a transaction, and namespaces take turns, so a crowd leaves the pool to firing. */
  async open(request: WatchRequest, signal?: AbortSignal): Promise<Watcher> {
    const { namespace, handlers, heldTokens, resumeToken = "" } = request;
    this.#refuseIfDraining();
    const previousId = this.#context.tokens.readWatcher(namespace, resumeToken);
    const rows = 1 + handlers.length + heldTokens.length;
    const opened = this.#openings.add(namespace, { request, previousId }, rows, signal);
    if (previousId === undefined) return opened;
    this.#watchers.get(previousId)?.close();
    return this.#leases.keepUntil(opened, previousId);
  }

  roomFreed(): void {
    this.emit("room");
  }

  closed(watcher: Watcher, unsent: Run[]): void {
    if (this.#unlist(watcher)) {
      this.#leases.closed(watcher.id);
      this.emit("closed");
    }
    // If the hand-back fails, the attempts are delivered again when the lease ends.
    for (const run of unsent) this.#handBacks.add(watcher.namespace, run).catch(() => {});
  }

  syncLeases(): Promise<void> {
    return this.#leases.sync();
  }

  dropSuperseded(tx: Transaction): Promise<void> {
    return this.#leases.dropSuperseded(tx);
  }

  checkHeldAttempts(): Promise<void> {
    return this.#heldAttempts.check();
  }

  async readPeers(): Promise<void> {
    const { db, name, clock } = this.#context;
    const version = await readPeerWatchersVersion(db, name);
    if (version === this.#peers.version && clock.elapsed() - this.#peers.readAt < PEERS_EVERY_MS) return;
    this.namespacesOfPeers = await findNamespacesWatchedByPeers(db, name);
    this.#peers = { version, readAt: clock.elapsed() };
  }

  async drain(): Promise<void> {
    this.#draining = true;
    try {
      await Promise.allSettled(this.#openingsUnderWay);
      await this.#leases.handOver();
    } finally {
      this.endAll();
    }
  }

  endAll(): void {
    this.#draining = true;
    for (const watcher of this.#watchers.values()) watcher.end();
  }

  #refuseIfDraining(): void {
    if (this.#draining) throw new Refusal("unavailable", "STOPPING", "this node is stopping");
  }

  async #openAll(namespace: string, openings: Opening[]): Promise<Watcher[]> {
    const context = this.#context;
    await context.ids.restock();
    this.#refuseIfDraining();
    const takeovers = openings.map(({ request, previousId }) => {
      const id = context.ids.next();
      const watcher = new Watcher({ ...request, id }, context.tokens.ofWatcher(namespace, id), this);
      return { watcher, watcherId: id, heldTokens: request.heldTokens, previousId };
    });
    const watchers = takeovers.map(({ watcher }) => watcher);
    await this.#leases.whileOpening(watchers, async () => {
      const kept = await transact(context, namespace, "plain", async (tx) => {
        await insertWatchers(tx, watchers, context.name, tx.now);
        return takeOverAttempts(tx, takeovers);
      });
      for (const [index, { watcher, heldTokens }] of takeovers.entries()) {
        for (const token of heldTokens) {
          const run = kept[index]?.get(token);
          if (run) watcher.hold(run, token);
          else watcher.cancel({ token, reason: SUPERSEDED });
        }
        this.#list(watcher);
        if (this.#draining) watcher.end();
      }
    });
    this.emit("opened");
    return watchers;
  }

  #list(watcher: Watcher): void {
    this.#watchers.set(watcher.id, watcher);
    if (watcher.capacity === 0) return;
    const takingWork = this.#takingWork.get(watcher.namespace) ?? { all: new Set(), byHandler: new Map() };
    this.#takingWork.set(watcher.namespace, takingWork);
    takingWork.all.add(watcher);
    for (const handler of watcher.handlers)
      takingWork.byHandler.set(handler, (takingWork.byHandler.get(handler) ?? new Set()).add(watcher));
  }

  #unlist(watcher: Watcher): boolean {
    const takingWork = this.#takingWork.get(watcher.namespace);
    if (takingWork?.all.delete(watcher)) {
      for (const handler of watcher.handlers) {
        const others = takingWork.byHandler.get(handler);
        if (others?.delete(watcher) && others.size === 0) takingWork.byHandler.delete(handler);
      }
      if (takingWork.all.size === 0) this.#takingWork.delete(watcher.namespace);
    }
    return this.#watchers.delete(watcher.id);
  }
}
