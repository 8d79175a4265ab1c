import type { EditRecord } from "../domain/audit.ts";
import { Signs } from "../domain/incidents/signs.ts";
import type { Job } from "../domain/job.ts";
import type { EndedRun, Run } from "../domain/run.ts";
import { isLiveRun } from "../domain/run.ts";
import type { Settings } from "../domain/settings.ts";
import type { Trigger } from "../domain/trigger.ts";
import { withLongErrors } from "../store/attempt-errors.ts";
import { saveEditRecords } from "../store/audit.ts";
import type { Session } from "../store/database.ts";
import { saveHistory } from "../store/history.ts";
import { saveJobs } from "../store/jobs.ts";
import { appendToJournal } from "../store/journal.ts";
import { lockJobAccess, shareJobAccess } from "../store/locks.ts";
import { createNamespace, type NamespaceStatus, readNamespaceStatus } from "../store/namespaces.ts";
import { RowChanges } from "../store/row-changes.ts";
import { saveRuns } from "../store/runs.ts";
import { saveTriggers } from "../store/triggers.ts";
import type { Context } from "./context.ts";
import type { Owner } from "./crowd-ranks.ts";
import type { Activity } from "./events.ts";
import { trackIncidents } from "./incidents/track.ts";
import { journalEntries } from "./journal.ts";
import { keepTenantQueues } from "./keep-tenant-queues.ts";
import { releaseWaiters } from "./release-waiters.ts";
import type { Committer } from "./shared-commits.ts";

/**
 * What a transaction holds from its start:
 * - `edit`: JOB_ACCESS, so it may write jobs.
 * - `create`: a share in JOB_ACCESS, so it may insert jobs whose keys are new.
 * - `start`: a share in the namespace's row, so it may start attempts under settings that cannot change.
 * - `plain`: nothing.
 *
 * Rows are then locked in the order triggers, runs, history.
 */
export type Mode = "edit" | "create" | "start" | "plain";

/** One transaction in one namespace. Services record their changes here, and `flush` writes them in bulk. */
export class Transaction implements Session {
  readonly q: Session["q"];
  readonly dialect: Session["dialect"];
  readonly run: Session["run"];
  readonly context: Context;
  readonly namespace: string;
  readonly status: NamespaceStatus;
  /** The database's time when it began. */
  readonly now: number;
  readonly activity: Activity;
  readonly signs: Signs;
  jobs = new RowChanges<Job>();
  triggers = new RowChanges<Trigger>();
  runs = new RowChanges<Run>();
  ended: EndedRun[] = [];
  audit: EditRecord[] = [];
  /** Jobs in which a trigger has finished with no new run, so that no run's end may be left to remove it. */
  finishedJobIds = new Set<number>();
  /** The handlers and tenants of the jobs whose triggers it may write, by job id. */
  readonly owners = new Map<number, Owner>();
  /** Other namespaces' work is in the same transaction of the database, and waits for this. */
  isShared = false;
  #settings: Settings | undefined;

  constructor(context: Context, session: Session, namespace: string, status: NamespaceStatus) {
    this.q = session.q;
    this.dialect = session.dialect;
    this.run = session.run;
    this.context = context;
    this.namespace = namespace;
    this.status = status;
    this.now = status.now;
    this.signs = new Signs(status.hasIncidents !== null);
    this.activity = {
      namespace,
      time: this.now,
      fired: [],
      started: [],
      ended: [],
      changes: [],
      nextFireTime: Infinity,
      freedHandlers: [],
    };
  }

  /** Whether it has written any change to a run, or any record of skips. */
  get changedRuns(): boolean {
    return this.activity.changes.length + this.activity.ended.length > 0;
  }

  /** Whether it has left a trigger or a run for some node to take up. */
  get leavesWork(): boolean {
    return (
      this.activity.nextFireTime < Infinity ||
      this.activity.freedHandlers.length > 0 ||
      this.activity.changes.some(({ after }) => after?.state === "QUEUED")
    );
  }

  get isObserved(): boolean {
    return (this.status.observedUntil ?? 0) > this.now;
  }

  newId(): number {
    return this.context.ids.next();
  }

  async settings(): Promise<Settings> {
    this.#settings ??= await this.context.settings.get(this, this.namespace, this.status.settingsVersion);
    return this.#settings;
  }

  /** For a transaction that has just written them. */
  adoptSettings(settings: Settings): void {
    this.#settings = settings;
  }

  changeRun(before: Run, after: Run | EndedRun): void {
    const live = isLiveRun(after);
    this.runs.put(before.seq, before, live ? after : undefined);
    if (!live) this.ended.push(after);
  }

  /** Notes that a trigger is WAITING for this time, where the change is not among `triggers`. */
  expectFire(time: number): void {
    this.activity.nextFireTime = Math.min(this.activity.nextFireTime, time);
  }

  async flush(): Promise<void> {
    const awaitedJobs = await this.#write();
    if (awaitedJobs.size === 0) return;
    await releaseWaiters(this, awaitedJobs);
    await this.#write();
  }

  /** Returns the jobs in which something may have been waiting for these changes. */
  async #write(): Promise<Set<number>> {
    const { jobs, triggers, runs, ended, audit, activity } = this;
    [this.jobs, this.triggers, this.runs] = [new RowChanges(), new RowChanges(), new RowChanges()];
    [this.ended, this.audit] = [[], []];
    await saveJobs(this, jobs);
    await saveTriggers(this, triggers, (trigger) => {
      const owner = this.owners.get(trigger.jobId) ?? { handler: "" };
      return this.context.crowdRanks.next(trigger, owner, this.now);
    });
    const history = await withLongErrors(this, ended);
    await saveRuns(this, runs);
    await saveHistory(this, history);
    activity.freedHandlers.push(...(await keepTenantQueues(this, runs)));
    await saveEditRecords(this, audit);
    this.signs.collect({ jobs, triggers, runs, ended, audit });

    for (const { after } of triggers.all()) if (after?.state === "WAITING") this.expectFire(after.progress.next ?? 0);
    for (const run of ended) activity.ended.push(run);
    for (const run of runs.fleeting) activity.fired.push(run);
    const awaitedJobs = this.finishedJobIds;
    this.finishedJobIds = new Set();
    for (const change of runs.all()) {
      const { before, after } = change;
      activity.changes.push(change);
      if (after && !before) activity.fired.push(after);
      if (after?.state === "EXECUTING" && after.leaseId !== before?.leaseId) activity.started.push(after);
      if (before?.awaited && before.state !== after?.state) awaitedJobs.add(before.jobId);
      if (!before && after?.detail.behind) awaitedJobs.add(after.jobId);
    }
    return awaitedJobs;
  }
}

const NO_NAMESPACE = Symbol("no namespace");

/** Runs `work`, writes what it recorded, commits, and tells this node's services. `work` may run more than once. */
export async function transact<T>(
  context: Context,
  namespace: string,
  mode: Mode,
  work: (tx: Transaction) => Promise<T>,
  committer: Committer = context.db,
): Promise<T> {
  await context.ids.restock();
  const done = await committer.transaction(async (session, isShared = false) => {
    const [hasLock, status] = await Promise.all([
      mode === "create"
        ? shareJobAccess(session, namespace)
        : mode !== "edit" || lockJobAccess(session, namespace, context.name),
      readNamespaceStatus(session, namespace, context.name, {
        starts: mode === "start",
        edits: mode === "edit" || mode === "create",
      }),
    ]);
    if (!hasLock || !status) return NO_NAMESPACE;
    context.clock.observe(status.now);
    const tx = new Transaction(context, session, namespace, status);
    tx.isShared = isShared;
    const result = await work(tx);
    await tx.flush();
    if (await trackIncidents(tx)) await tx.flush();
    const isNews = mode === "edit" || tx.leavesWork;
    const announced = isNews && (await context.activeNamespaces.announce(tx, namespace, context.ids));
    const entries = tx.isObserved ? journalEntries(tx.activity) : [];
    if (entries.length > 0) await appendToJournal(tx, namespace, entries, tx.now);
    return { result, activity: tx.activity, announced };
  });
  if (done === NO_NAMESPACE) {
    await committer.transaction((session) => createNamespace(session, namespace));
    return transact(context, namespace, mode, work, committer);
  }
  if (done.announced) context.activeNamespaces.committed(namespace);
  context.events.emit("committed", done.activity);
  return done.result;
}
