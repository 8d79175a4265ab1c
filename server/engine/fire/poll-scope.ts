import { deleteActivity, findNamespacesToPoll } from "../../store/activity.ts";
import { ANNOUNCE_EVERY_MS } from "../active-namespaces.ts";
import type { Context } from "../context.ts";

/** Up to this many namespaces, each poll reads them all. Announcements begin at half of it. */
const FEW_NAMESPACES = 100;
/** So many idle namespaces are looked over so often, to find what an operator has changed in SQL. */
const SWEEP_SIZE = 25;
const SWEEP_EVERY_MS = 500;
const ANNOUNCED_WITHIN_MS = 2.5 * ANNOUNCE_EVERY_MS;
/** A namespace is polled from this long before something is due there. */
export const SOON_MS = 2000;
/** It is still polled for this long afterwards, which outlasts the repair of what a dead node had acquired. */
const STAYS_ACTIVE_MS = 10_000;
const ANNOUNCEMENTS_KEPT_MS = 30_000;

/** Chooses the namespaces that a poll reads, so that its cost follows the active ones and not the idle. */
export class PollScope {
  readonly #context: Context;
  /** When something is next due in each namespace that has nothing to do yet. */
  readonly #dueTimes = new Map<string, number>();
  readonly #activeUntil = new Map<string, number>();
  #areFew = true;
  #sweptThrough = "";
  /** On the monotonic clock. */
  #sweepAt = 0;
  #trimAt = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Has a namespace polled around a time. */
  remind(namespace: string, time: number): void {
    const now = this.#context.clock.now();
    if (time <= now + SOON_MS) this.#activeUntil.set(namespace, now + STAYS_ACTIVE_MS);
    else if (time < (this.#dueTimes.get(namespace) ?? Infinity)) this.#dueTimes.set(namespace, time);
  }

  /** Takes the number of namespaces from a poll that read them all. */
  noteCount(count: number): void {
    this.#areFew = count <= FEW_NAMESPACES;
    this.#context.activeNamespaces.areAnnounced = count > FEW_NAMESPACES / 2;
  }

  /** The namespaces to poll now, besides `busy`; or undefined for all of them. */
  async choose(busy: Iterable<string>): Promise<Set<string> | undefined> {
    const { db, clock, activeNamespaces } = this.#context;
    const now = clock.now();
    for (const [namespace, time] of this.#dueTimes) {
      if (time > now + SOON_MS) continue;
      this.#dueTimes.delete(namespace);
      this.remind(namespace, time);
    }
    for (const [namespace, until] of this.#activeUntil) if (until < now) this.#activeUntil.delete(namespace);
    if (activeNamespaces.areAnnounced && now >= this.#trimAt) {
      this.#trimAt = now + ANNOUNCEMENTS_KEPT_MS;
      await db.transaction((tx) => deleteActivity(tx, now - ANNOUNCEMENTS_KEPT_MS));
    }
    if (this.#areFew) return undefined;
    const sweep = performance.now() >= this.#sweepAt ? { after: this.#sweptThrough, size: SWEEP_SIZE } : undefined;
    if (sweep) this.#sweepAt = performance.now() + SWEEP_EVERY_MS;
    const { active, page } = await findNamespacesToPoll(db, now - ANNOUNCED_WITHIN_MS, sweep);
    if (sweep) this.#sweptThrough = page[SWEEP_SIZE - 1] ?? "";
    return new Set([...busy, ...this.#activeUntil.keys(), ...active, ...page]);
  }
}
