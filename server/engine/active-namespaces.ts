import { LRUCache } from "lru-cache";
import { saveActivity } from "../store/activity.ts";
import type { Session } from "../store/database.ts";
import type { Ids } from "./ids.ts";

/** A namespace is announced again after this long. The poll looks back well over twice as far. */
export const ANNOUNCE_EVERY_MS = 2000;

/** Among many namespaces, a node polls only the active ones. This tells its peers where it has stored work. */
export class ActiveNamespaces {
  /** Set by the poll, before there are so many namespaces that any node stops polling them all. */
  areAnnounced = false;
  readonly #announced = new LRUCache<string, true>({ max: 10_000, ttl: ANNOUNCE_EVERY_MS });

  /** Writes an announcement, if one is due. Says whether it did, so that `committed` can be told. */
  async announce(session: Session, namespace: string, ids: Ids): Promise<boolean> {
    if (!this.areAnnounced || this.#announced.has(namespace)) return false;
    await saveActivity(session, namespace, ids.next());
    return true;
  }

  committed(namespace: string): void {
    this.#announced.set(namespace, true);
  }
}
