import type { EndedState } from "../domain/run.ts";
import type { Activity } from "../engine/events.ts";

/** When there is no room, a handler gives up its place after this long without an ended run. */
const IDLE_MS = 3_600_000;

export interface OutcomesOfHandler {
  namespace: string;
  handler: string;
  counts: Partial<Record<EndedState, number>>;
  lastTime: number;
}

/** Counts the runs that this node ends, for a bounded number of handlers. */
export class HandlerOutcomes {
  readonly #maxHandlers: number;
  /** The one that has been idle longest comes first. */
  readonly #handlers = new Map<string, OutcomesOfHandler>();
  /** Runs of handlers for which there was no room. */
  uncounted = 0;

  constructor(maxHandlers: number) {
    this.#maxHandlers = maxHandlers;
  }

  all(): OutcomesOfHandler[] {
    return [...this.#handlers.values()];
  }

  readonly count = ({ namespace, time, ended }: Pick<Activity, "namespace" | "time" | "ended">): void => {
    let entry: OutcomesOfHandler | undefined;
    for (const { handler, state } of ended) {
      if (state === "SKIPPED") continue;
      if (entry?.handler !== handler) entry = this.#touch(namespace, handler, time);
      if (entry) entry.counts[state] = (entry.counts[state] ?? 0) + 1;
      else this.uncounted++;
    }
  };

  #touch(namespace: string, handler: string, time: number): OutcomesOfHandler | undefined {
    const key = `${namespace}\0${handler}`;
    const entry = this.#handlers.get(key) ?? { namespace, handler, counts: {}, lastTime: time };
    if (!this.#handlers.delete(key) && !this.#makeRoom(time)) return undefined;
    entry.lastTime = time;
    this.#handlers.set(key, entry);
    return entry;
  }

  #makeRoom(time: number): boolean {
    if (this.#handlers.size < this.#maxHandlers) return true;
    const [idlest] = this.#handlers;
    return idlest !== undefined && time - idlest[1].lastTime >= IDLE_MS && this.#handlers.delete(idlest[0]);
  }
}
