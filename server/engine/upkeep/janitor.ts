import { setTimeout as sleep } from "node:timers/promises";
import { type Cutoffs, cutoffOf } from "../../domain/retention.ts";
import type { EndedState } from "../../domain/run.ts";
import { LIMITS } from "../../limits.ts";
import type { Session } from "../../store/database.ts";
import type { JobRef } from "../../store/jobs.ts";
import { forgetThrough } from "../../store/marks.ts";
import type { IndexKey, SearchPage, SearchResult } from "../../store/paging.ts";
import { deleteOldRuns, findOldHistory, findOldRuns, type OldHistory } from "../../store/retention/history.ts";
import { findJobsToForget, findJobsToStamp, forgetJobs, stampEndedJobs } from "../../store/retention/jobs.ts";
import { deleteOldMarks, findOldMarks } from "../../store/retention/marks.ts";
import { otherTableTrims } from "../../store/retention/other-tables.ts";
import { forgetClosedWatchers } from "../../store/watchers.ts";
import type { Context } from "../context.ts";
import type { Editor } from "../edits/editor.ts";
import { DAY_MS, journalRetentionMs, type Retention, readRetention } from "./retention.ts";

/** Batches shrink and grow to take about this long, so that firing never waits long for the database. */
const TARGET_MS = 25;
/** On a node that has had no runs for this long, batches are longer and rests are shorter. */
const QUIET_MS = 500;
const QUIET_TARGET_MS = 75;
const QUIET_REST_MS = 5;
const SMALLEST_BATCH = 100;
const BATCHES_PER_TURN = 20;
/** How many rows a pass looks at, however many must stay. */
const ROWS_PER_PASS = 20_000;
/** Reading on at once is worth it while at least this share of the rows can go. */
const RICH_SHARE = 0.1;
/** ENDED_TIME is only for SQL users, so a busy installation spends no more than this on it. */
const STAMPS_PER_SECOND = 30;
/** Tidying stands back from a burst of firing, but only for this long. */
const DEFER_MS = 60_000;

/** Removes what is no longer needed, in small batches and off the fire path. */
export class Janitor {
  /** The installation's, as of the latest pass. */
  retention: Retention;
  readonly #context: Context;
  readonly #editor: Editor;
  readonly #isBusy: () => boolean;
  /** Where each sweep stands. */
  readonly #positions = new Map<string, IndexKey>();
  readonly #oldHistory = new Map<string, OldHistory>();
  #lastNamespace: string | undefined;
  #stampedAt = -Infinity;
  /** When this node last fired, started or ended a run. */
  #workedAt = -Infinity;
  #batch = SMALLEST_BATCH;
  #calmAt = performance.now();

  constructor(context: Context, editor: Editor, retention: Retention, isBusy: () => boolean) {
    this.#context = context;
    this.#editor = editor;
    this.retention = retention;
    this.#isBusy = isBusy;
    context.events.on("committed", ({ changes }) => {
      if (changes.length > 0) this.#workedAt = performance.now();
    });
  }

  /** Gives each table a few batches. Says whether any has more. */
  async trim(): Promise<boolean> {
    const { db, clock } = this.#context;
    if (this.#standsBack()) return false;
    this.retention = await readRetention(db);
    const now = clock.now();
    const before: Cutoffs = {
      history: now - this.retention.historyMs,
      failures: now - this.retention.failuresMs,
      journal: now - journalRetentionMs(this.retention),
      requests: now - DAY_MS,
      stats: now - DAY_MS - 3_600_000,
    };
    const hasMore = [await this.#trimOldHistory(before)];
    // Most of the old jobs that a search would meet meanwhile are about to go with their runs.
    const isHistoryBehind = hasMore.includes(true) || this.#standsBack();
    hasMore.push(await this.#turn((limit) => this.#trimMarks(before.history, limit)));
    if (!isHistoryBehind) hasMore.push(await this.#trimJobs(before.history));
    for (const trim of otherTableTrims(before)) hasMore.push(await this.#turn((limit) => trim(db, limit)));
    await forgetClosedWatchers(db);
    return hasMore.includes(true);
  }

  /** Trims the next page of namespaces, and goes on with those that had more the last time. */
  async #trimOldHistory(before: Cutoffs): Promise<boolean> {
    const { found, next } = await findOldHistory(this.#context.db, before, this.#lastNamespace);
    this.#lastNamespace = next;
    for (const old of found) this.#oldHistory.set(`${old.state} ${old.namespace}`, old);
    for (const [name, { namespace, state }] of this.#oldHistory)
      if (!(await this.#trimHistory(namespace, state, before))) this.#oldHistory.delete(name);
    return this.#oldHistory.size > 0;
  }

  #trimHistory(namespace: string, state: EndedState, before: Cutoffs): Promise<boolean> {
    const { db } = this.#context;
    const cutoff = cutoffOf(state, before);
    return this.#sweep(
      `${state} ${namespace}`,
      async (page) => {
        const old = await findOldRuns(db, namespace, state, cutoff, page);
        // A record of skips may cover any slot up to its end.
        const latest = old.found.reduce(
          (time, run) => Math.max(time, state === "SKIPPED" ? run.endTime : run.scheduledTime),
          -Infinity,
        );
        if (old.found.length > 0) await this.#editor.step(namespace)((tx) => forgetThrough(tx, namespace, latest));
        return old;
      },
      async (runs) => {
        await deleteOldRuns(db, runs, cutoff);
        // A one-shot job goes with its run, which spares the search through all jobs from finding it.
        const jobIds = runs.filter((run) => !run.isOfLiveJob).map((run) => run.jobId);
        if (jobIds.length > 0) await this.#editor.step(namespace)((tx) => forgetJobs(tx, jobIds, before.history));
      },
    );
  }

  async #trimMarks(cutoff: number, limit: number): Promise<number> {
    const old = await findOldMarks(this.#context.db, cutoff, limit);
    for (const [namespace, marks] of Map.groupBy(old, (mark) => mark.namespace)) {
      await this.#editor.step(namespace)(async (tx) => {
        await forgetThrough(tx, namespace, Math.max(...marks.map((mark) => mark.through)));
        await deleteOldMarks(tx, marks, cutoff);
      });
    }
    return old.length;
  }

  /** They are looked for outside JOB_ACCESS, so that callers wait only for the writes. */
  #trimJobs(cutoff: number): Promise<boolean> {
    const { db, clock } = this.#context;
    return this.#sweep(
      "jobs",
      async (page) => {
        const earned = Math.floor(((clock.elapsed() - this.#stampedAt) / 1000) * STAMPS_PER_SECOND);
        const stamped = await findJobsToStamp(db, page, Math.min(earned, LIMITS.batch_size));
        if (stamped.length > 0) this.#stampedAt = clock.elapsed();
        await this.#underJobAccess(stamped, stampEndedJobs);
        return findJobsToForget(db, cutoff, page);
      },
      (jobs) => this.#underJobAccess(jobs, (tx, ids) => forgetJobs(tx, ids, cutoff)),
    );
  }

  async #underJobAccess(all: JobRef[], work: (tx: Session, jobIds: number[]) => Promise<void>): Promise<void> {
    for (const [namespace, jobs] of Map.groupBy(all, (job) => job.namespace)) {
      const jobIds = jobs.map((job) => job.jobId);
      await this.#editor.step(namespace)((tx) => work(tx, jobIds));
    }
  }

  /** Reads a sweep's next page, and removes what it finds in batches. Says whether to read on at once. */
  async #sweep<Row>(
    name: string,
    read: (page: SearchPage) => Promise<SearchResult<Row>>,
    remove: (rows: Row[]) => Promise<void>,
  ): Promise<boolean> {
    const { found, next } = await read({ after: this.#positions.get(name), size: ROWS_PER_PASS });
    const isRich = next !== undefined && found.length >= ROWS_PER_PASS * RICH_SHARE;
    while (found.length > 0) {
      if (this.#standsBack()) return false;
      await this.#paced(async (limit) => {
        const batch = found.splice(0, limit);
        await remove(batch);
        return batch.length;
      });
    }
    if (next) this.#positions.set(name, next);
    else this.#positions.delete(name);
    return isRich;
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
    const isQuiet = performance.now() - this.#workedAt > QUIET_MS;
    const resized = Math.round(limit * (tookMs > (isQuiet ? QUIET_TARGET_MS : TARGET_MS) ? 0.8 : 1.2));
    this.#batch = Math.max(SMALLEST_BATCH, Math.min(resized, LIMITS.batch_size));
    await sleep(Math.min(tookMs, isQuiet ? QUIET_REST_MS : TARGET_MS));
    return true;
  }
}
