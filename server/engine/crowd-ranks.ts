import { LRUCache } from "lru-cache";
import type { Trigger } from "../domain/trigger.ts";

/** A handler's first triggers in a second, up to this many, have rank 0. Each rank after that holds twice as many. */
const FIRST_RANK_SIZE = 64;

interface Crowd {
  second: number;
  priority: number;
  namespace: string;
  handler: string;
  count: number;
}

/**
 * Makes handlers take turns at firing. A trigger is given a rank when its fire time is written, by how many of its
 * handler's triggers this node has already written for that second. The due index orders an instant by rank, so twenty
 * triggers do not wait behind another handler's 200,000. A wrong rank changes only the order.
 */
export class CrowdRanks {
  readonly #counts = new LRUCache<string, Crowd>({ max: 20_000 });
  /** A burst asks about the same crowd a thousand times in a row. */
  #last: Crowd | undefined;

  next({ namespace, progress, spec }: Trigger, handler: string): number {
    const [second, { priority }] = [Math.floor((progress.next ?? 0) / 1000), spec];
    let crowd = this.#last;
    if (
      crowd?.second !== second ||
      crowd.priority !== priority ||
      crowd.handler !== handler ||
      crowd.namespace !== namespace
    ) {
      const key = `${second} ${priority} ${namespace} ${handler}`;
      crowd = this.#counts.get(key) ?? { second, priority, namespace, handler, count: 0 };
      if (crowd.count === 0) this.#counts.set(key, crowd);
      this.#last = crowd;
    }
    return 32 - Math.clz32(crowd.count++ / FIRST_RANK_SIZE);
  }
}
