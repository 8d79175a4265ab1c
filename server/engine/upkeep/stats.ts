import { measureBacklog, saveStats } from "../../store/stats.ts";
import type { StatsRow } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import type { Activity } from "../events.ts";

export const BUCKET_MS = 10_000;

/** Counts what this node does, for the dashboard's plots. A killed node loses its last moments; history does not. */
export class Stats {
  readonly #context: Context;
  /** Each namespace's latest bucket. */
  readonly #latest = new Map<string, StatsRow>();
  readonly #unsaved = new Set<StatsRow>();

  constructor(context: Context) {
    this.#context = context;
    context.events.on("committed", (activity) => this.#count(activity));
  }

  async save(): Promise<void> {
    const buckets = [...this.#unsaved];
    this.#unsaved.clear();
    await saveStats(this.#context.db, buckets);
  }

  async measureBacklog(): Promise<void> {
    const { db, clock, events } = this.#context;
    const backlog = await measureBacklog(db, clock.now());
    for (const [namespace, handlers] of Map.groupBy(backlog, (each) => each.namespace)) {
      const bucket = this.#bucket(namespace, clock.now());
      bucket.BACKLOG = Math.max(
        bucket.BACKLOG,
        handlers.reduce((sum, { count }) => sum + count, 0),
      );
    }
    events.emit("backlog", backlog);
  }

  #count({ namespace, time, fired, started, ended }: Activity): void {
    if (fired.length + started.length + ended.length === 0) return;
    const bucket = this.#bucket(namespace, time);
    bucket.FIRED += fired.length;
    for (const run of started) {
      if (run.attempt > 1 || run.detail.manual) continue;
      bucket.STARTED++;
      bucket.LATENESS_SUM += time - run.scheduledTime;
      bucket.LATENESS_MAX = Math.max(bucket.LATENESS_MAX, time - run.scheduledTime);
    }
    for (const { state, reason, detail } of ended) {
      // These were never expected to run, and one record of them could dwarf the plot.
      if (state === "SKIPPED" && (reason === "calendar" || reason === "past")) continue;
      if (state === "SUCCEEDED") bucket.SUCCEEDED++;
      else if (state === "SKIPPED") bucket.SKIPPED += detail.skipped?.count ?? 0;
      else if (state !== "CANCELLED") bucket.FAILED++;
    }
  }

  #bucket(namespace: string, time: number): StatsRow {
    const BUCKET_TIME = time - (time % BUCKET_MS);
    let bucket = this.#latest.get(namespace);
    // A commit that is heard of late goes in the latest bucket, so that an older row is never overwritten.
    if (!bucket || bucket.BUCKET_TIME < BUCKET_TIME) {
      const zeroes = {
        FIRED: 0,
        SUCCEEDED: 0,
        FAILED: 0,
        SKIPPED: 0,
        STARTED: 0,
        LATENESS_SUM: 0,
        LATENESS_MAX: 0,
        BACKLOG: 0,
      };
      bucket = { SCHED_NAME: namespace, BUCKET_TIME, INSTANCE_NAME: this.#context.name, ...zeroes };
      this.#latest.set(namespace, bucket);
    }
    this.#unsaved.add(bucket);
    return bucket;
  }
}
