import { LRUCache } from "lru-cache";
import type { Trigger } from "../domain/trigger.ts";

/** A handler's first triggers in a second, up to this many, have rank 0. Each rank after that holds twice as many. */
const FIRST_RANK_SIZE = 64;

/**
 * Makes handlers take turns at firing. A trigger is given a rank when its fire time is written, by how many of its
 * handler's triggers this node has already written for that second. The due index orders an instant by rank, so twenty
 * triggers do not wait behind another handler's 200,000. A wrong rank changes only the order.
 */
export class CrowdRanks {
  readonly #counts = new LRUCache<string, { count: number }>({ max: 20_000 });

  next({ namespace, progress, spec }: Trigger, handler: string): number {
    const key = `${Math.floor((progress.next ?? 0) / 1000)} ${spec.priority} ${namespace} ${handler}`;
    const crowd = this.#counts.get(key) ?? { count: 0 };
    if (crowd.count === 0) this.#counts.set(key, crowd);
    return 32 - Math.clz32(crowd.count++ / FIRST_RANK_SIZE);
  }
}
