// Looks for runs that no worker has taken within their grace. Nothing happens to such a run, so no commit can tell.

import { LRUCache } from "lru-cache";
import { DEFAULT_GRACE_MS, graceOf, troubleId } from "../../domain/incidents/incident.ts";
import type { RunSign } from "../../domain/incidents/signs.ts";
import { isKnown, type JobHealth } from "../../domain/incidents/troubles.ts";
import type { Run } from "../../domain/run.ts";
import { findJobHealth, findLatestSuccesses } from "../../store/incidents/job-health.ts";
import { findTroubles } from "../../store/incidents/troubles.ts";
import {
  findQueues,
  findRunsPastOwnGrace,
  findRunsReadyBy,
  findTenantRunsReadyBy,
  findWideResumes,
  type Queue,
} from "../../store/incidents/waiting-runs.ts";
import type { IndexKey, SearchPage, SearchResult } from "../../store/paging.ts";
import { findWatchedSince } from "../../store/watchers.ts";
import type { Context } from "../context.ts";

/** How many runs of a queue are looked at in a pass. Behind a larger backlog, these stand for the rest. */
const SAMPLE = 100;
const OWN_GRACES_PER_PASS = 500;
const QUEUE_PAGE = 200;
/** After every node has been down, workers get this long to connect before runs count as waiting for them. */
const STARTING_MS = 30_000;

export class WaitingSearch {
  readonly #context: Context;
  /** Where each search of a queue stands, while it has found nothing and has more to read. */
  readonly #positions = new LRUCache<string, IndexKey>({ max: 10_000 });

  constructor(context: Context) {
    this.#context = context;
  }

  /** Gives the news of each queue that has any. A namespace with nothing queued costs nothing. */
  async *search(): AsyncGenerator<{ namespace: string; signs: RunSign[] }> {
    let after: IndexKey | undefined;
    do {
      const { found, next } = await findQueues(this.#context.db, { after, size: QUEUE_PAGE });
      for (const queue of found.filter(({ isPaused }) => !isPaused)) {
        const signs = await this.#searchQueue(queue);
        if (signs.length > 0) yield { namespace: queue.namespace, signs };
      }
      after = next;
    } while (after);
  }

  async #searchQueue(queue: Queue): Promise<RunSign[]> {
    const { db, clock } = this.#context;
    const now = clock.now();
    const signs: RunSign[] = [];
    const look = async (name: string, size: number, read: (page: SearchPage) => Promise<SearchResult<Run>>) =>
      signs.push(...(await this.#look(queue, name, size, read)));
    const waitMs = now - (queue.oldestDueTime ?? Infinity);
    const lookForWaitsOf = async (name: string, graceMs: number) => {
      if (waitMs >= graceMs) await look(name, SAMPLE, (page) => findRunsReadyBy(db, queue, now - graceMs, page));
      // No index gives the oldest run among all tenants, so their runs are looked over in turn.
      if (queue.hasTenants)
        await look(`${name} of tenants`, SAMPLE, (page) => findTenantRunsReadyBy(db, queue, now - graceMs, page));
    };
    await lookForWaitsOf("default", DEFAULT_GRACE_MS);
    const longestWaitMs = queue.hasTenants ? now : waitMs;
    if (queue.shortestGraceMs !== null && longestWaitMs >= queue.shortestGraceMs) {
      // The first finds a few jobs with a short grace among many runs, and the second a few runs among many such jobs.
      await look("jobs", OWN_GRACES_PER_PASS, (page) => findRunsPastOwnGrace(db, queue, now, longestWaitMs, page));
      await lookForWaitsOf("shortest", queue.shortestGraceMs);
    }
    return signs;
  }

  /** Reads a search's next page. One that finds an overdue run starts over, so a backlog is never read through. */
  async #look(
    queue: Queue,
    name: string,
    size: number,
    read: (page: SearchPage) => Promise<SearchResult<Run>>,
  ): Promise<RunSign[]> {
    const id = JSON.stringify([queue.namespace, queue.handler, name]);
    const { found, next } = await read({ after: this.#positions.get(id), size });
    const { signs, hasOverdue } = await this.#judge(
      queue,
      found.filter((run) => run.state === "QUEUED"),
    );
    this.#positions.set(id, hasOverdue ? undefined : next);
    return signs;
  }

  async #judge({ namespace, handler }: Queue, runs: Run[]): Promise<{ signs: RunSign[]; hasOverdue: boolean }> {
    const { db, clock, startTime } = this.#context;
    const sign = (run: Run, since: number, reason = ""): RunSign => ({ type: "waiting", run, since, reason });
    const troubles = await findTroubles(db, new Set(runs.map((run) => run.jobId)));
    const unknown = runs.filter(
      (run) => !isKnown(sign(run, run.dueTime), troubles.get(troubleId({ jobId: run.jobId, topic: "runs" }))),
    );
    if (unknown.length === 0) return { signs: [], hasOverdue: runs.length > 0 };

    const jobIds = new Set(unknown.map((run) => run.jobId));
    const jobs = await findJobHealth(db, jobIds);
    const successes = new Map(
      (await findLatestSuccesses(db, [...jobIds])).map(({ jobId, endTime }) => [jobId, endTime]),
    );
    const resumes = await findWideResumes(db, namespace, Math.min(...unknown.map((run) => run.dueTime)));
    const isWatched = (await findWatchedSince(db, namespace, [handler])).has(handler);
    const reason = isWatched ? `handler ${handler} has had no room for it` : `no worker is watching handler ${handler}`;
    const now = clock.now();
    const signs = unknown.flatMap((run) => {
      const job = jobs.get(run.jobId);
      if (!job) return [];
      const graceMs = graceOf(job.policy);
      const since = Math.max(readySince(run, job, resumes), successes.get(run.jobId) ?? 0);
      return now - since >= graceMs && now - startTime >= Math.min(graceMs, STARTING_MS)
        ? sign(run, since, reason)
        : [];
    });
    return { signs, hasOverdue: signs.length > 0 || unknown.length < runs.length };
  }
}

/** A run keeps its due time through a pause or an interrupted attempt, and may be scheduled for a time long past. */
function readySince(run: Run, job: JobHealth, resumes: Map<string, number>): number {
  const groups = [job.key, run.detail.triggerKey ?? job.key].map(({ group }) => `group ${group}`);
  const tenants = run.tenant === undefined ? [] : [`tenant ${run.tenant}`];
  const resumed = ["all", "namespace", `handler ${run.handler}`, ...groups, ...tenants].map(
    (subject) => resumes.get(subject) ?? 0,
  );
  return Math.max(run.dueTime, run.detail.attempts?.at(-1)?.endTime ?? 0, job.editedTime, ...resumed);
}
