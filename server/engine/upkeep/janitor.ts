import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../limits.ts";
import { findSpentTriggers } from "../../store/lapses.ts";
import {
  type Cutoffs,
  endedJobsTrim,
  findNamespacesToTrim,
  historyTrim,
  sharedTrims,
  type Trim,
} from "../../store/trim.ts";
import { forgetClosedWatchers } from "../../store/watchers.ts";
import type { Context } from "../context.ts";
import type { Editor } from "../edits/editor.ts";
import { Workspace } from "../edits/workspace.ts";

export interface Retention {
  historyMs: number;
  /** For runs that failed, expired or were lost. */
  failuresMs: number;
}

const DAY_MS = 86_400_000;
export const DEFAULT_RETENTION: Retention = { historyMs: 7 * DAY_MS, failuresMs: 30 * DAY_MS };
export const journalRetentionMs = ({ historyMs }: Retention): number => Math.min(historyMs, DAY_MS);

/** Batches shrink and grow to take about this long, so that firing never waits long for the database. */
const TARGET_MS = 25;
const SMALLEST_BATCH = 100;
const SPENT_PER_PASS = 5000;
/** Tidying stands back from a burst of firing, but only for this long. */
const DEFER_MS = 60_000;

/** Removes what is no longer needed, in small batches and off the fire path. */
export class Janitor {
  readonly #context: Context;
  readonly #editor: Editor;
  readonly #retention: Retention;
  readonly #isBusy: () => boolean;
  #batch = SMALLEST_BATCH;
  #calmAt = performance.now();

  constructor(context: Context, editor: Editor, retention: Retention, isBusy: () => boolean) {
    this.#context = context;
    this.#editor = editor;
    this.#retention = retention;
    this.#isBusy = isBusy;
  }

  /** Deletes spent triggers, and ends the jobs that have nothing else. Says whether there may be more. */
  async retire(): Promise<boolean> {
    if (this.#standsBack()) return false;
    const spent = await findSpentTriggers(this.#context.db, SPENT_PER_PASS);
    let retired = 0;
    for (const [namespace, jobs] of Map.groupBy(spent, (job) => job.namespace)) {
      while (jobs.length > 0 && !this.#standsBack()) {
        retired += await this.#paced(async (limit) => {
          const jobIds = jobs.splice(0, limit).map((job) => job.jobId);
          await this.#editor.step(namespace)(async (tx) => (await Workspace.load(tx, { jobIds })).save());
          return jobIds.length;
        });
      }
    }
    return retired === SPENT_PER_PASS;
  }

  /** Gives each table a few batches. Says whether any has more. */
  async trim(): Promise<boolean> {
    const { db, clock } = this.#context;
    if (this.#standsBack()) return false;
    const now = clock.now();
    const before: Cutoffs = {
      history: now - this.#retention.historyMs,
      failures: now - this.#retention.failuresMs,
      journal: now - journalRetentionMs(this.#retention),
      requests: now - DAY_MS,
      stats: now - DAY_MS - 3_600_000,
    };
    const alone = (trim: Trim) => (limit: number) => trim(db, limit);
    const trims = sharedTrims(before).map(alone);
    for (const namespace of await findNamespacesToTrim(db, before)) {
      const step = this.#editor.step(namespace);
      trims.push(alone(historyTrim(namespace, before)), (limit) =>
        step((tx) => endedJobsTrim(namespace, before)(tx, limit)),
      );
    }
    let more = false;
    for (const trim of trims) {
      let batches = 0;
      let full = true;
      while (full && batches++ < 20) {
        const limit = this.#batch;
        full = (await this.#paced(trim)) >= limit;
      }
      more ||= full;
    }
    await forgetClosedWatchers(db);
    return more;
  }

  #standsBack(): boolean {
    if (!this.#isBusy()) this.#calmAt = performance.now();
    return this.#isBusy() && performance.now() - this.#calmAt < DEFER_MS;
  }

  /** Runs one batch, and after a full one rests, so that firing gets its turn. */
  async #paced(batch: (limit: number) => Promise<number>): Promise<number> {
    const limit = this.#batch;
    const startedAt = performance.now();
    const count = await batch(limit);
    if (count < limit) return count;
    const tookMs = performance.now() - startedAt;
    const resized = Math.round(limit * (tookMs > TARGET_MS ? 0.8 : 1.2));
    this.#batch = Math.max(SMALLEST_BATCH, Math.min(resized, LIMITS.batch_size));
    await sleep(Math.min(tookMs, TARGET_MS));
    return count;
  }
}
