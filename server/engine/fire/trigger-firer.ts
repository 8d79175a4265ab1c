import type { JobBrief } from "../../domain/job.ts";
import type { FiringTime } from "../../domain/ledger/advance.ts";
import type { Run } from "../../domain/run.ts";
import type { Trigger } from "../../domain/trigger.ts";
import { findCheckedJobBriefs } from "../../store/job-briefs.ts";
import { tryLockJobs } from "../../store/jobs.ts";
import { findJobsWithRuns, lockRunsOfJobs } from "../../store/runs.ts";
import { findWatchedSince } from "../../store/watchers.ts";
import type { Transaction } from "../transaction.ts";
import { type Firing, fireOne } from "./fire-one.ts";

/** Advances triggers that the transaction has locked, and records the runs that they give as queued. */
export class TriggerFirer {
  /** The triggers that went to ERROR. */
  readonly broken: Trigger[] = [];
  readonly #tx: Transaction;
  readonly #read: FiringFacts;
  readonly #newRuns: Run[] = [];

  /** Reads what it takes to fire the triggers that are `due`, and to fire ahead of time those that are due `soon`. */
  static async load(tx: Transaction, due: Trigger[], soon: Trigger[]): Promise<TriggerFirer> {
    const jobIdsOf = (triggers: Trigger[]) => triggers.map((trigger) => trigger.jobId);
    const settings = await tx.settings();
    const firedBefore = due.filter(({ progress }) => progress.previous !== null);
    const [jobs, withRuns, calendars] = await Promise.all([
      findCheckedJobBriefs(tx, jobIdsOf([...due, ...soon])),
      findJobsWithRuns(tx, jobIdsOf([...firedBefore, ...soon])),
      tx.context.calendars.load(
        tx,
        [...due, ...soon].map(({ spec }) => spec.timing.calendar),
      ),
    ]);
    for (const job of jobs.values()) tx.owners.set(job.id, job);
    const mayFire = [...due, ...soon.filter(({ jobId }) => !withRuns.has(jobId))];
    const exclusive = jobIdsOf(mayFire).filter((id) => (jobs.get(id)?.policy.overlap ?? "allow") !== "allow");
    const locked = await tryLockJobs(tx, exclusive);
    const unstarted = jobIdsOf(firedBefore).filter((id) => withRuns.get(id)?.hasUnstarted);
    const blockedHandlers = due.flatMap(({ wasBlocked, jobId }) => (wasBlocked && jobs.get(jobId)?.handler) || []);
    const [live, watchedSince] = await Promise.all([
      lockRunsOfJobs(tx, [...locked, ...unstarted]),
      findWatchedSince(tx, tx.namespace, blockedHandlers),
    ]);
    const at: FiringTime = { settings, calendars, watchedSince, now: tx.now, nodeStartTime: tx.context.startTime };
    return new TriggerFirer(tx, { jobs, withRuns, locked, live, at });
  }

  private constructor(tx: Transaction, read: FiringFacts) {
    this.#tx = tx;
    this.#read = read;
  }

  jobOf({ jobId }: { jobId: number }): JobBrief | undefined {
    return this.#read.jobs.get(jobId);
  }

  /** Fires a trigger that is due. Returns it as it is afterwards. */
  fire(trigger: Trigger): Trigger {
    const job = this.jobOf(trigger);
    const runs = this.#runsOf(trigger);
    const firing: Firing = this.#isLockedElsewhere(job)
      ? { change: { state: "WAITING" }, runs }
      : fireOne(this.#tx, this.#read.at, trigger, job, runs);
    const newest = firing.runs.at(-1);
    if (newest && !runs.some(({ seq }) => seq === newest.seq)) this.#newRuns.push(newest);
    return this.#record(trigger, runs, firing);
  }

  /** The runs that `fire` has made since the last call, as they now stand. */
  takeNewRuns(): Run[] {
    return this.#newRuns.splice(0).flatMap((run) => this.#tx.runs.current(run.seq, run) ?? []);
  }

  /** Whether a trigger that has just fired is due again, with nothing that its next slot would have to wait for. */
  isDueAgain(trigger: Trigger): boolean {
    const job = this.jobOf(trigger);
    if (trigger.state !== "WAITING" || (trigger.progress.next ?? Infinity) > this.#tx.now) return false;
    const takesEverySlot = job?.policy.overlap === "allow" || job?.policy.overlap === "skip";
    return takesEverySlot && !this.#isLockedElsewhere(job) && this.#runsOf(trigger).every((run) => run.attempt > 0);
  }

  /**
   * Fires a trigger as of its time, which has yet to come, and returns its run. It does so only where nothing but an
   * edit could change that outcome: a live run's result could edit the job, and its overlap depends on when it ends.
   */
  fireAhead(trigger: Trigger): Run | undefined {
    const { withRuns, at } = this.#read;
    const job = this.jobOf(trigger);
    const time = trigger.progress.next;
    if (!job || job.corrupt || time === null || trigger.wasBlocked || this.#isLockedElsewhere(job)) return undefined;
    if (withRuns.has(job.id) || this.#runsOf(trigger).length > 0) return undefined;
    const firing = fireOne(this.#tx, { ...at, now: time }, trigger, job, []);
    if (firing.runs.length === 0 || firing.skips?.length) return undefined;
    this.#record(trigger, [], firing);
    return firing.runs[0];
  }

  /** A job that does not overlap may be locked by a node that is firing a sibling trigger. This one then waits. */
  #isLockedElsewhere(job: JobBrief | undefined): boolean {
    return job !== undefined && job.policy.overlap !== "allow" && !this.#read.locked.has(job.id);
  }

  #runsOf({ jobId }: Trigger): Run[] {
    return this.#read.live.get(jobId)?.flatMap((run) => this.#tx.runs.current(run.seq, run) ?? []) ?? [];
  }

  #record(trigger: Trigger, runsBefore: Run[], { change, runs, skips = [], endsUnawaited }: Firing): Trigger {
    const tx = this.#tx;
    const after = { ...trigger, acquiredBy: undefined, ...change };
    tx.triggers.put(trigger.id, trigger, after);
    tx.runs.putAll(runsBefore, runs, (run) => run.seq);
    tx.ended.push(...skips);
    if (endsUnawaited) tx.finishedJobIds.add(trigger.jobId);
    this.#read.live.set(trigger.jobId, runs);
    if (after.state === "ERROR") this.broken.push(after);
    return after;
  }
}

interface FiringFacts {
  jobs: Map<number, JobBrief>;
  withRuns: Map<number, unknown>;
  /** The jobs that do not overlap, and whose rows this transaction has locked. */
  locked: Set<number>;
  /** The locked runs of the jobs whose firing depends on them, and the new runs. */
  live: Map<number, Run[]>;
  at: FiringTime;
}
