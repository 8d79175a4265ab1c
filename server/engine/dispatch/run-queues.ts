import type { Watchers } from "./watchers.ts";

const HANDLERS_PER_CLAIM = 32;

/** When to claim from a handler's queue again. */
export type NextClaim = { when: "at"; time: number } | { when: "after an attempt ends" };

/**
 * What this node believes about one namespace's queued runs. These are hints, from its own commits and from the poll:
 * one that is too early costs an empty claim, and one that is missing is supplied by the next poll.
 */
export class RunQueues {
  readonly #namespace: string;
  readonly #watchers: Watchers;
  /** When each handler's queue has a run ready, in the order in which the handlers get their turn. */
  readonly #readyAt = new Map<string, number>();
  /** The handlers that are at their concurrency limit. */
  readonly #atLimit = new Set<string>();

  constructor(namespace: string, watchers: Watchers) {
    this.#namespace = namespace;
    this.#watchers = watchers;
  }

  get isEmpty(): boolean {
    return this.#readyAt.size + this.#atLimit.size === 0;
  }

  expectRun(handler: string, time: number): void {
    if (time < (this.#readyAt.get(handler) ?? Infinity)) this.#readyAt.set(handler, time);
  }

  attemptEnded(handler: string, now: number): void {
    if (this.#atLimit.delete(handler)) this.expectRun(handler, now);
  }

  /** The handler goes to the back of the line, even if a hint that came during its claim had given it a place. */
  claimAgain(handler: string, next: NextClaim): void {
    const hinted = this.#readyAt.get(handler) ?? Infinity;
    this.#readyAt.delete(handler);
    this.expectRun(handler, hinted);
    if (next.when === "at") this.expectRun(handler, next.time);
    else this.#atLimit.add(handler);
  }

  /** The first time before `before` at which a watcher here could take a run, or else `before`. */
  nextClaimTime(before: number): number {
    let time = before;
    for (const [handler, readyAt] of this.#readyAt) {
      if (readyAt < time && this.#watchers.hasRoom(this.#namespace, handler)) time = readyAt;
      else if (this.#watchers.takingWork(this.#namespace, handler).size === 0) this.#readyAt.delete(handler);
    }
    return time;
  }

  /** Whether queued runs could start as soon as an attempt ends. */
  awaitsRoom(now: number): boolean {
    return this.#atLimit.size > 0 || this.readyBy(now).length > 0;
  }

  readyBy(now: number): string[] {
    return [...this.#readyAt].filter(([, time]) => time <= now).map(([handler]) => handler);
  }

  /** Chooses the handlers to claim for, and removes their hints, so that those which arrive during the claim are kept. */
  takeReady(now: number, hasRoom = (handler: string) => this.#watchers.hasRoom(this.#namespace, handler)): string[] {
    const handlers = this.readyBy(now).filter(hasRoom).slice(0, HANDLERS_PER_CLAIM);
    for (const handler of handlers) this.#readyAt.delete(handler);
    return handlers;
  }
}
