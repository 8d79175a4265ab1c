import { SHARED_BATCH_SIZE } from "../dispatch/assignment.ts";
import type { RunQueues } from "../dispatch/run-queues.ts";
import type { Watchers } from "../dispatch/watchers.ts";
import type { Lead } from "./lead.ts";
import type { PassPlan, PassResult } from "./pass.ts";

/** The due scan begins this far back at the latest, to take in what peers have stored and the poll has yet to show. */
const LOOK_BACK_MS = 500;
/** Fire times are searched for triggers to take out of turn until they are this old, in case one is committed late. */
const SEARCH_AGAIN_MS = 250;
const MAX_ACQUIRED = 2000;
/** Where no node has a watcher, a trigger is fired this late, so that the nodes do not all race for it. */
const UNWATCHED_MS = 100;
/** A node that stands by leaves a namespace alone for this long after a peer has acquired there. */
const STAND_BY_MS = 500;
/** Where a peer has a watcher, a node that stands by steps in only when that peer is this late. */
const PEER_LATE_MS = 5000;
/** A node that is behind still fires a whole batch this often, so that slow watchers hold up no other handler. */
const WHOLE_BATCH_EVERY_MS = 250;
/** Tries for a TRIGGER_ACCESS that a peer keeps begin this far apart, and double up to the second figure. */
const FIRST_LOCK_PAUSE_MS = 3;
const LONGEST_LOCK_PAUSE_MS = 100;

type Mode = { name: "on time" } | { name: "behind"; wholeBatchAt: number } | { name: "standing by" };

/** While this node wants TRIGGER_ACCESS: since when, on the monotonic clock, and when it may try again. */
interface LockWait {
  since: number;
  pauseMs: number;
  retryAt: number;
}

/**
 * When this node next has something to do in one namespace. Its times are hints, from the node's own commits and from
 * the poll: one that is too early costs an empty pass, and one that is missing is supplied by the next poll.
 *
 * The mode decides when to acquire:
 * - on time: shortly before the next trigger is due. A full batch of overdue triggers puts the node behind.
 * - behind: as the watchers make room, since a run that starts at once saves a write. A batch that leaves nothing
 *   overdue puts it on time again.
 * - standing by, for as long as it has no watcher here and so could only queue runs: when no peer has acquired.
 */
export class Agenda {
  readonly namespace: string;
  readonly queues: RunQueues;
  /** Its last pass was too large to share a transaction with other namespaces. */
  isHeavy = false;
  readonly #watchers: Watchers;
  readonly #lead: Lead;
  /** The mode that the node is in whenever it has a watcher. */
  #pace: Exclude<Mode, { name: "standing by" }> = { name: "on time" };
  /** The earliest fire time of a WAITING trigger. */
  #nextFireTime = Infinity;
  /** The fire times of the triggers that this node has acquired, in order. */
  #acquired: number[] = [];
  #peerAcquiredAt = 0;
  #lockWait: LockWait | undefined;
  #searchFrom = 0;
  #restsUntil = 0;

  constructor(namespace: string, queues: RunQueues, watchers: Watchers, lead: Lead) {
    this.#lead = lead;
    this.namespace = namespace;
    this.queues = queues;
    this.#watchers = watchers;
  }

  get isBehind(): boolean {
    return this.#pace.name === "behind";
  }

  get hasAcquired(): boolean {
    return this.#acquired.length > 0;
  }

  /** Since when this node has been trying for TRIGGER_ACCESS, on the monotonic clock. */
  get wantsLockSince(): number | undefined {
    return this.#lockWait?.since;
  }

  expectFire(time: number): void {
    this.#nextFireTime = Math.min(this.#nextFireTime, time);
  }

  /** A node that stands by drops its earlier hints, or it would look for every trigger that a peer has fired. */
  notePoll(nextFireTime: number, peerAcquiredAt: number): void {
    if (this.#mode.name === "standing by") this.#nextFireTime = Infinity;
    this.expectFire(nextFireTime);
    this.#peerAcquiredAt = peerAcquiredAt;
  }

  restUntil(time: number): void {
    this.#restsUntil = time;
  }

  /** When the next pass should begin. */
  dueAt(): number {
    const forTriggers = Math.min(this.#acquired[0] ?? Infinity, this.#acquireAt());
    return Math.max(this.queues.nextClaimTime(forTriggers), this.#restsUntil);
  }

  /**
   * Plans a pass, and removes the hints that it will act on, so that those which arrive meanwhile are kept. Without
   * `paced`, the pass takes whatever is due, and leaves nothing to other nodes.
   */
  plan(now: number, paced: boolean): PassPlan {
    const claim = this.queues.takeReady(now);
    const plan: PassPlan = { claim, waitingHandlers: new Set(this.queues.readyBy(now)), acquired: this.#acquired };
    if ((paced ? this.#acquireAt() : this.#nextFireTime) <= now) {
      const mode = this.#mode;
      plan.acquire = {
        from: paced && this.#nextFireTime > 0 ? Math.min(this.#nextFireTime, now - LOOK_BACK_MS) : undefined,
        searchFrom: this.#searchFrom,
        lookAheadMs: paced && mode.name !== "standing by" ? this.#lead.lookAheadMs : 0,
        withinRoom: paced && mode.name === "behind" && now < mode.wholeBatchAt + WHOLE_BATCH_EVERY_MS,
      };
      this.#nextFireTime = Infinity;
      this.#lockWait ??= { since: performance.now(), pauseMs: 0, retryAt: 0 };
    }
    return plan;
  }

  /** Learns from a pass. Without a result the pass failed, and its hint is put back. */
  notePass(plan: PassPlan, result: PassResult | undefined, now: number): void {
    if (result?.firedAllAcquired) this.#acquired = this.#acquired.filter((time) => time > result.now);
    const acquisition = result?.acquisition;
    if (acquisition?.kind === "lock taken" && this.#lockWait) {
      const pauseMs = Math.min(2 * this.#lockWait.pauseMs || FIRST_LOCK_PAUSE_MS, LONGEST_LOCK_PAUSE_MS);
      this.#lockWait = { ...this.#lockWait, pauseMs, retryAt: now + pauseMs };
    }
    this.isHeavy = (result?.size ?? 0) >= SHARED_BATCH_SIZE;
    if (plan.acquire && acquisition?.kind !== "acquired") this.expectFire(plan.acquire.from ?? 0);
    if (!result || acquisition?.kind !== "acquired") return;
    this.#lockWait = undefined;
    this.expectFire(acquisition.nextTime);
    if (acquisition.searchedThrough) this.#searchFrom = acquisition.searchedThrough - SEARCH_AGAIN_MS;
    this.#acquired = [...this.#acquired, ...result.acquiredTimes].sort((a, b) => a - b);
    if (!acquisition.isBehind) this.#pace = { name: "on time" };
    else if (acquisition.wasWholeBatch) this.#pace = { name: "behind", wholeBatchAt: now };
  }

  get #mode(): Mode {
    return this.#watchers.takingWork(this.namespace).size > 0 ? this.#pace : { name: "standing by" };
  }

  #acquireAt(): number {
    return Math.max(this.#acquireTimeIn(this.#mode), this.#lockWait?.retryAt ?? 0);
  }

  #acquireTimeIn(mode: Mode): number {
    const next = this.#nextFireTime;
    if (mode.name === "standing by") {
      const waitMs = this.#watchers.namespacesOfPeers.has(this.namespace) ? PEER_LATE_MS : UNWATCHED_MS;
      return Math.max(next + waitMs, this.#peerAcquiredAt + STAND_BY_MS);
    }
    if (this.#acquired.length >= MAX_ACQUIRED) return Math.max(next, this.#acquired[0] ?? 0);
    if (mode.name === "on time" || this.#watchers.hasRoom(this.namespace)) return next - this.#lead.ms;
    return Math.max(next, mode.wholeBatchAt + WHOLE_BATCH_EVERY_MS);
  }
}
