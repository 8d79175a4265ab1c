// For the metrics that describe the whole cluster, and so are read from the database when they are collected.

import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../store/database.ts";

/** A scrape needs no token, so however many come, they cost the database one read in this time. */
const FRESH_MS = 1000;
/** A scrape does not wait longer for the database, since it must still say that the node is not ready. */
const WAIT_MS = 2000;

/** Returns a function that gives the latest answer of `read`, or undefined while it has never answered. */
export function cachedReading<T>(db: Session, read: (db: Session) => Promise<T>): () => Promise<T | undefined> {
  let latest: T | undefined;
  let reading = Promise.resolve();
  let staleAt = 0;
  return async () => {
    if (performance.now() >= staleAt) {
      staleAt = Number.POSITIVE_INFINITY;
      reading = read(db)
        .then((value) => {
          latest = value;
        })
        // The node's own loops log a database that fails, and `detent_ready` reports it.
        .catch(() => {})
        .finally(() => {
          staleAt = performance.now() + FRESH_MS;
        });
    }
    await Promise.race([reading, sleep(WAIT_MS, undefined, { ref: false })]);
    return latest;
  };
}
