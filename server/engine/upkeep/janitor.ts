import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../limits.ts";
import type { IndexKey } from "../../store/reads/scan.ts";
import { deleteEndedJobs, findEndedJobs, findSpentTriggers } from "../../store/sweeps.ts";
import { type Cutoffs, findNamespacesToTrim, historyTrim, sharedTrims } from "../../store/trim.ts";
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
const BATCHES_PER_TURN = 20;
/** How many rows a pass looks at, however many must stay. */
const TRIGGERS_PER_PASS = 5000;
const JOBS_PER_PASS = 20_000;
/** Tidying stands back from a burst of firing, but only for this long. */
const DEFER_MS = 60_000;

/** Removes what is no longer needed, in small batches and off the fire path. */
export class Janitor {
  readonly #context: Context;
  readonly #editor: Editor;
  readonly #retention: Retention;
  readonly #isBusy: () => boolean;
  /** Where each namespace's sweep of ended jobs stands. */
  readonly #endedAfter = new Map<string, IndexKey>();
  #spentAfter: IndexKey | undefined;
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
    const spent = await findSpentTriggers(this.#context.db, { after: this.#spentAfter, size: TRIGGERS_PER_PASS });
    for (const [namespace, jobs] of Map.groupBy(spent.jobs, (job) => job.namespace)) {
      while (jobs.length > 0) {
        if (this.#standsBack()) return false;
        await this.#paced(async (limit) => {
          const jobIds = jobs.splice(0, limit).map((job) => job.jobId);
          await this.#editor.step(namespace)(async (tx) => (await Workspace.load(tx, { jobIds })).save());
          return jobIds.length;
        });
      }
    }
    this.#spentAfter = spent.next;
    return spent.isRich;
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
    const hasMore: boolean[] = [];
    for (const trim of sharedTrims(before)) hasMore.push(await this.#turn((limit) => trim(db, limit)));
    for (const namespace of await findNamespacesToTrim(db, before)) {
      hasMore.push(await this.#turn((limit) => historyTrim(namespace, before)(db, limit)));
      hasMore.push(await this.#trimJobs(namespace, before.history));
    }
    await forgetClosedWatchers(db);
    return hasMore.includes(true);
  }

  /** They are looked for outside JOB_ACCESS, so that callers wait only for the deletes. */
  async #trimJobs(namespace: string, cutoff: number): Promise<boolean> {
    const page = { after: this.#endedAfter.get(namespace), size: JOBS_PER_PASS };
    const ended = await findEndedJobs(this.#context.db, namespace, cutoff, page);
    const isUnfinished = await this.#turn(async (limit) => {
      const ids = ended.jobs.splice(0, limit).map((job) => job.jobId);
      if (ids.length > 0) await this.#editor.step(namespace)((tx) => deleteEndedJobs(tx, ids, cutoff));
      return ids.length;
    });
    if (isUnfinished) return true;
    if (ended.next) this.#endedAfter.set(namespace, ended.next);
    else this.#endedAfter.delete(namespace);
    return ended.isRich;
  }

  /** Runs batches until one is not full, or its turn is up. Says whether there may be more. */
  async #turn(batch: (limit: number) => Promise<number>): Promise<boolean> {
    for (let done = 0; done < BATCHES_PER_TURN; done++) if (!(await this.#paced(batch))) return false;
    return true;
  }

  #standsBack(): boolean {
    if (!this.#isBusy()) this.#calmAt = performance.now();
    return this.#isBusy() && performance.now() - this.#calmAt < DEFER_MS;
  }

  /** Runs one batch, and after a full one rests, so that firing can go on. Says whether it was full. */
  async #paced(batch: (limit: number) => Promise<number>): Promise<boolean> {
    const limit = this.#batch;
    const startedAt = performance.now();
    if ((await batch(limit)) < limit) return false;
    const tookMs = performance.now() - startedAt;
    const resized = Math.round(limit * (tookMs > TARGET_MS ? 0.8 : 1.2));
    this.#batch = Math.max(SMALLEST_BATCH, Math.min(resized, LIMITS.batch_size));
    await sleep(Math.min(tookMs, TARGET_MS));
    return true;
  }
}
