import { LRUCache } from "lru-cache";
import { DEFAULT_PRIORITY, type Trigger } from "../domain/trigger.ts";
import type { FirePlace } from "../store/triggers.ts";

/** A handler's first triggers in a second, up to this many, have rank 0. Each rank after that holds twice as many. */
const FIRST_RANK_SIZE = 64;
/** The same for triggers that are each their tenant's first in the second. */
const FIRST_RANK_TENANTS = 512;

/** Whose a trigger is. */
export interface Owner {
  handler: string;
  tenant?: string;
}

interface Crowd {
  second: number;
  priority: number;
  namespace: string;
  handler: string;
  count: number;
  /** How many triggers of its tenants have each depth. */
  byDepth: number[];
}

const logRank = (count: number, firstSize: number): number => 32 - Math.clz32(count / firstSize);

/**
 * Makes handlers, and tenants within them, take turns at firing. A trigger is given a rank when its fire time is
 * written, by how many of its handler's triggers this node has already written for that second. The due index orders an
 * instant by rank, so twenty triggers do not wait behind another handler's 200,000. A wrong rank changes only the order.
 *
 * A tenant's trigger has a depth, by how many of that tenant's come before it, and is ranked only against those of the
 * same depth. Its priority is kept out of the index, where it would put one tenant before another.
 */
export class CrowdRanks {
  readonly #counts = new LRUCache<string, Crowd>({ max: 20_000 });
  readonly #tenantCounts = new LRUCache<string, number>({ max: 20_000 });
  /** A burst asks about the same crowd a thousand times in a row. */
  #last: Crowd | undefined;

  next({ namespace, progress, spec: { priority } }: Trigger, { handler, tenant }: Owner, now: number): FirePlace {
    const time = progress.next ?? 0;
    if (tenant === undefined) {
      const crowd = this.#crowdOf(Math.floor(time / 1000), priority, namespace, handler);
      return { priority, rank: logRank(crowd.count++, FIRST_RANK_SIZE) };
    }
    // A tenant's overdue triggers are one crowd, however far apart their times.
    const second = Math.floor(Math.max(time, now) / 1000);
    // Each priority is counted apart, so a tenant's urgent trigger does not wait behind its own crowd either.
    const key = `${second} ${priority} ${namespace}\0${handler}\0${tenant}`;
    const earlier = this.#tenantCounts.get(key) ?? 0;
    this.#tenantCounts.set(key, earlier + 1);
    const depth = logRank(earlier, 1);
    const { byDepth } = this.#crowdOf(second, DEFAULT_PRIORITY, namespace, handler);
    const alike = byDepth[depth] ?? 0;
    byDepth[depth] = alike + 1;
    return { priority: DEFAULT_PRIORITY, rank: depth + logRank(alike, FIRST_RANK_TENANTS) };
  }

  #crowdOf(second: number, priority: number, namespace: string, handler: string): Crowd {
    const last = this.#last;
    if (
      last?.second === second &&
      last.priority === priority &&
      last.handler === handler &&
      last.namespace === namespace
    )
      return last;
    const key = `${second} ${priority} ${namespace} ${handler}`;
    this.#last = this.#counts.get(key) ?? { second, priority, namespace, handler, count: 0, byDepth: [] };
    this.#counts.set(key, this.#last);
    return this.#last;
  }
}
