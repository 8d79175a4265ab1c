import { timeAfter } from "../../domain/ahead.ts";
import type { Author } from "../../domain/commands.ts";
import { JobDraft, type RememberedJob, type Surroundings } from "../../domain/edits/draft.ts";
import { DEFAULT_POLICY, type Job, type JobContent, NO_DATA, type Stamp } from "../../domain/job.ts";
import { isSpent, needsRow, withRowlessTrigger } from "../../domain/job-state.ts";
import { type Key, keyId, keyText, sameKey } from "../../domain/key.ts";
import { runId } from "../../domain/run.ts";
import type { Group } from "../../domain/settings.ts";
import type { Mark } from "../../domain/trigger.ts";
import { Refusal } from "../../errors.ts";
import { requireHeapFor } from "../../limits.ts";
import { findGroups } from "../../store/groups.ts";
import { findEndedRunsOfSlot } from "../../store/history.ts";
import { findCheckedJobBriefs, keepLives } from "../../store/job-briefs.ts";
import { findJobsById, findJobsByKey } from "../../store/jobs.ts";
import { deleteMarks, deleteMarksOfJobs, findMarks, saveMarks } from "../../store/marks.ts";
import { lockRunsOfJobs } from "../../store/runs.ts";
import { findPausedTenants } from "../../store/tenants.ts";
import { findTriggerOwners, lockTriggersOfJobs } from "../../store/triggers.ts";
import { findWatchedSince } from "../../store/watchers.ts";
import { weighJobsToEdit } from "../../store/weights.ts";
import type { Transaction } from "../transaction.ts";

/**
 * About the most rows that a workspace holds, submitted or stored, unless one job has more. A short request can name a
 * thousand jobs with a thousand triggers each, so work on more than this is done in slices.
 */
export const SLICE_ROWS = 2500;
/** The same for one of the namespaces that share a transaction. */
export const SHARED_ROWS = 100;
/** Slices do not bound changed runs, which a transaction keeps until it has committed and announced them. */
const CHANGED_RUN_BYTES = 1000;
/** Weighing costs a round trip, which this few jobs are spared. */
const UNWEIGHED_JOBS = 2;

const NO_CONTENT: JobContent = { data: NO_DATA, payload: new Uint8Array() };

export interface Wanted {
  jobKeys?: Key[];
  triggerKeys?: Key[];
  jobIds?: number[];
  firstTimes?: FirstTime[];
  /** Those that submitted triggers name. */
  calendars?: string[];
  /** Those that submitted jobs name. */
  tenants?: string[];
}

/** When a submitted trigger begins. */
export interface FirstTime {
  /** Of the job or trigger that its command names. */
  key: Key;
  time: number;
  /** The trigger's own key, if it is a one-shot. */
  oneShotKey?: Key;
}

/** A one-shot may name a slot that its job has run by a repeating schedule, which only that run shows. */
function timesToLookUp(states: RememberedJob[], pastTimes: FirstTime[]): [number, number][] {
  const byKey = Map.groupBy(pastTimes, ({ key }) => keyId(key));
  return states.flatMap(({ job, triggers, marks }) => {
    const hasRepeated =
      marks.some((mark) => mark.oneShotTime === undefined) ||
      triggers.some(({ spec }) => spec.timing.schedule.kind !== "once");
    const keys = hasRepeated ? new Set([job.key, ...triggers.map(({ spec }) => spec.key)].map(keyId)) : [];
    const isOpen = ({ time, oneShotKey }: FirstTime) =>
      oneShotKey && !marks.some((mark) => mark.oneShotTime === time && mark.key && sameKey(mark.key, oneShotKey));
    const times = [...keys].flatMap((key) => byKey.get(key) ?? []).filter(isOpen);
    return [...new Set(times.map(({ time }) => time))].map((time): [number, number] => [job.id, time]);
  });
}

/** In a shared transaction it throws instead of saying no, upon which each member is run again alone. */
export async function fitInSlice(tx: Transaction, jobIds: number[]): Promise<boolean> {
  if (jobIds.length <= (tx.isShared ? 0 : UNWEIGHED_JOBS)) return true;
  const weight = [...(await weighJobsToEdit(tx, jobIds)).values()].reduce((sum, each) => sum + each, 0);
  if (tx.isShared && weight > SHARED_ROWS) throw new Error("these jobs are too heavy to share a transaction");
  return weight <= SLICE_ROWS;
}

/** The jobs that are wanted, without what hangs on them, and those of the named groups that have a row. */
interface Found {
  jobs: Job[];
  groups: Map<string, Group>;
  named: Set<string>;
}

async function findWanted(tx: Transaction, { jobKeys = [], triggerKeys = [], jobIds = [] }: Wanted): Promise<Found> {
  const { namespace } = tx;
  const named = new Set([...jobKeys, ...triggerKeys].map((key) => key.group));
  const [jobs, owners, groups] = await Promise.all([
    findJobsByKey(tx, namespace, jobKeys),
    findTriggerOwners(tx, namespace, triggerKeys),
    findGroups(tx, namespace, named),
  ]);
  const others = new Set([...jobIds, ...owners.map((owner) => owner.jobId)]);
  for (const job of jobs) others.delete(job.id);
  jobs.push(...(await findJobsById(tx, namespace, [...others])));
  return { jobs, groups, named };
}

/**
 * The jobs that a batch of commands concerns, read and locked in a few statements. Commands change them in memory,
 * and `save` records the difference. It needs a transaction in `edit` mode.
 */
export class Workspace {
  readonly #tx: Transaction;
  readonly #surroundings: Surroundings;
  readonly #read = new Map<string, RememberedJob>();
  readonly #current: Map<string, RememberedJob>;
  /** The job that last had each trigger key. */
  readonly #owners = new Map<string, string>();
  /** Set while edits may have to be undone. */
  #undo: (() => void)[] | undefined;

  static async load(tx: Transaction, wanted: Wanted): Promise<Workspace> {
    return Workspace.#lock(tx, await findWanted(tx, wanted), wanted);
  }

  /** Returns undefined, having locked nothing, if that would be more than a slice. */
  static async loadIfLight(tx: Transaction, wanted: Wanted): Promise<Workspace | undefined> {
    if ((wanted.triggerKeys?.length ?? 0) > SLICE_ROWS) return undefined;
    const found = await findWanted(tx, wanted);
    const ids = found.jobs.map((job) => job.id);
    return (await fitInSlice(tx, ids)) ? Workspace.#lock(tx, found, wanted) : undefined;
  }

  /** Yields the items in order, a slice at a time, each with its workspace. It saves one before it loads the next. */
  static async *inSlices<Item>(
    tx: Transaction,
    items: Item[],
    wantedBy: (slice: Item[]) => Wanted,
  ): AsyncGenerator<[Workspace, Item[]]> {
    for (let [done, size] = [0, items.length]; done < items.length; ) {
      const slice = items.slice(done, done + size);
      const wanted = wantedBy(slice);
      const workspace = await (slice.length > 1 ? Workspace.loadIfLight(tx, wanted) : Workspace.load(tx, wanted));
      size = Math.ceil(slice.length * (workspace ? 1.25 : 0.5));
      if (!workspace) continue;
      yield [workspace, slice];
      await workspace.save();
      done += slice.length;
    }
  }

  /** `inSlices`, for stored jobs. Each is in one slice, however often its id is given. */
  static async *ofJobIds(tx: Transaction, ids: number[]): AsyncGenerator<Workspace> {
    for await (const [workspace] of Workspace.inSlices(tx, [...new Set(ids)], (jobIds) => ({ jobIds })))
      yield workspace;
  }

  /** For jobs that are taken to be new, in these groups. It is enough to hold a share in JOB_ACCESS. */
  static async ofNewJobs(tx: Transaction, named: Set<string>, wanted: Wanted): Promise<Workspace> {
    return Workspace.#lock(tx, { jobs: [], groups: await findGroups(tx, tx.namespace, named), named }, wanted);
  }

  static async #lock(
    tx: Transaction,
    { jobs, groups, named }: Found,
    { firstTimes = [], calendars: submitted = [], tenants = [] }: Wanted,
  ): Promise<Workspace> {
    const { namespace } = tx;
    const ids = jobs.map((job) => job.id);
    const pastTimes = firstTimes.filter(({ time }) => time <= tx.now);
    const earliest = pastTimes.reduce((least, { time }) => Math.min(least, time), tx.now);
    // In this order: a fire or a result that removes a trigger has committed its run or its mark by then.
    const [triggers, runs, marks] = await Promise.all([
      lockTriggersOfJobs(tx, ids),
      lockRunsOfJobs(tx, ids),
      findMarks(tx, ids, earliest),
    ]);
    const met = new Set([...jobs.map(({ key }) => key.group), ...triggers.map(({ spec }) => spec.key.group)]);
    for (const [name, group] of await findGroups(tx, namespace, met.difference(named))) groups.set(name, group);
    const triggersByJob = Map.groupBy(triggers, (trigger) => trigger.jobId);
    const marksByJob = Map.groupBy(marks, (mark) => mark.jobId);
    const broken = triggers.filter(({ state }) => state === "ERROR").map((trigger) => trigger.jobId);
    const briefs = await findCheckedJobBriefs(tx, broken);
    for (const job of briefs.size > 0 ? jobs : []) job.corrupt = briefs.get(job.id)?.corrupt;
    const states = jobs.map((job) => ({
      job,
      triggers: withRowlessTrigger(job, triggersByJob.get(job.id) ?? []),
      runs: runs.get(job.id) ?? [],
      marks: marksByJob.get(job.id) ?? [],
    }));
    const onceBlocked = states
      .filter((state) => state.triggers.some(({ wasBlocked }) => wasBlocked))
      .map(({ job }) => job.handler);
    const [watchedSince, ended, calendars, pausedTenants] = await Promise.all([
      findWatchedSince(tx, namespace, onceBlocked),
      Promise.all(timesToLookUp(states, pastTimes).map(([jobId, slot]) => findEndedRunsOfSlot(tx, jobId, slot))),
      tx.context.calendars.load(tx, [...submitted, ...triggers.map(({ spec }) => spec.timing.calendar)]),
      findPausedTenants(tx, namespace, [...tenants, ...jobs.map((job) => job.tenant)]),
    ]);
    const surroundings = {
      settings: await tx.settings(),
      calendars,
      groups,
      pausedTenants,
      watchedSince,
      forgottenThrough: tx.status.forgottenThrough ?? -Infinity,
      endedRunIds: new Set(ended.flat().map(runId)),
      newId: () => tx.newId(),
    };
    return new Workspace(tx, surroundings, states);
  }

  private constructor(tx: Transaction, surroundings: Surroundings, states: RememberedJob[]) {
    this.#tx = tx;
    this.#surroundings = surroundings;
    for (const state of states) {
      const id = keyId(state.job.key);
      this.#read.set(id, state);
      for (const trigger of state.triggers.filter(needsRow)) this.#owners.set(keyId(trigger.spec.key), id);
    }
    this.#current = new Map(this.#read);
  }

  get jobs(): Job[] {
    return [...this.#read.values()].map((state) => state.job);
  }

  /** The key of the job that has this trigger. One that needs no row has its job's key. */
  ownerOf(triggerKey: Key): Key | undefined {
    const id = keyId(triggerKey);
    for (const state of [this.#current.get(this.#owners.get(id) ?? id), this.#current.get(id)]) {
      const owns = state?.triggers.some(
        (trigger) => sameKey(trigger.spec.key, triggerKey) && !isSpent(trigger, state.runs),
      );
      if (owns) return state?.job.key;
    }
    return undefined;
  }

  /** A job that was never stored is drafted as one that has ended, and is stored only if the command changes it. */
  edit<T>(key: Key, author: Author, command: (draft: JobDraft) => T): T {
    const tx = this.#tx;
    const id = keyId(key);
    const previous = this.#current.get(id);
    const time = timeAfter(this.#read.get(id)?.runs ?? [], tx.now);
    if (time > tx.now) tx.context.judgedTimes.set(author, Math.max(time, tx.context.judgedTimes.get(author) ?? 0));
    const stamp = { actor: author.actor, time };
    const state = previous ?? { job: this.#blank(key, stamp), triggers: [], runs: [], marks: [] };
    const draft = new JobDraft(state, stamp, Math.min(author.madeTime ?? time, time), this.#surroundings);
    const result = command(draft);
    if (!previous && draft.job === state.job) return result;
    const finished = draft.finish();
    const keyed = finished.triggers.filter(needsRow);
    for (const { spec } of keyed) {
      const owner = this.#owners.get(keyId(spec.key)) === id ? undefined : this.ownerOf(spec.key);
      if (owner && !sameKey(owner, key)) {
        throw new Refusal(
          "alreadyExists",
          "TRIGGER_EXISTS",
          `trigger ${keyText(spec.key)} belongs to job ${keyText(owner)}`,
        );
      }
    }
    this.#set(this.#current, id, finished);
    for (const { spec } of keyed) this.#set(this.#owners, keyId(spec.key), id);
    for (const run of draft.ended) tx.ended.push(run);
    tx.audit.push(...draft.audit);
    return result;
  }

  /** Undoes the edits that `work` made, unless it returns true. */
  atomically(work: () => boolean): boolean {
    const { ended, audit } = this.#tx;
    const lengths = [ended.length, audit.length] as const;
    const undos: (() => void)[] = [];
    this.#undo = undos;
    const isKept = work();
    this.#undo = undefined;
    if (isKept) return true;
    for (const undo of undos.reverse()) undo();
    [ended.length, audit.length] = lengths;
    return false;
  }

  async save(): Promise<void> {
    const tx = this.#tx;
    const endedLives: number[] = [];
    const cleared: number[] = [];
    const [dropped, added]: [Mark[], Mark[]] = [[], []];
    for (const [id, state] of this.#current) {
      const before = this.#read.get(id);
      // Even a job that no command touched loses its spent triggers, whose keys another may have taken.
      const after =
        state === before
          ? new JobDraft(state, { actor: "", time: tx.now }, tx.now, this.#surroundings).finish()
          : state;
      tx.owners.set(after.job.id, after.job);
      tx.jobs.put(after.job.id, before?.job, after.job);
      if (before) tx.triggers.putAll(before.triggers, after.triggers, (trigger) => trigger.id);
      else for (const trigger of after.triggers) tx.triggers.put(trigger.id, undefined, trigger);
      if (before || after.runs.length > 0) tx.runs.putAll(before?.runs, after.runs, (run) => run.seq);
      if (before && before.job.life !== after.job.life && (!before.job.deleted || before.runs.length > 0))
        endedLives.push(after.job.id);
      if (before && before.job.firstLife !== after.job.firstLife) cleared.push(after.job.id);
      if (before?.marks === after.marks || (!before && after.marks.length === 0)) continue;
      const [was, is] = [new Set(before?.marks), new Set(after.marks)];
      for (const mark of was.difference(is)) dropped.push(mark);
      for (const mark of is.difference(was)) added.push(mark);
    }
    await keepLives(tx, endedLives, tx.now);
    await deleteMarksOfJobs(tx, cleared);
    await deleteMarks(tx, dropped);
    await saveMarks(tx, added);
    await tx.flush();
    tx.owners.clear();
    requireHeapFor(tx.activity.changes.length * CHANGED_RUN_BYTES, "the runs that it changes");
  }

  #set<V>(map: Map<string, V>, key: string, value: V): void {
    const previous = this.#undo && map.get(key);
    this.#undo?.push(() => (previous === undefined ? map.delete(key) : map.set(key, previous)));
    map.set(key, value);
  }

  #blank(key: Key, stamp: Stamp): Job {
    return {
      id: this.#tx.newId(),
      namespace: this.#tx.namespace,
      key,
      handler: "",
      tenant: undefined,
      description: "",
      durable: false,
      managedBy: "",
      policy: DEFAULT_POLICY,
      content: NO_CONTENT,
      contentBytes: 0,
      definitionHash: "",
      life: 0,
      firstLife: 0,
      renewedTime: 0,
      revision: 0,
      edited: stamp,
      endedTime: stamp.time,
      deleted: false,
      // A copy that gains a property is several times slower to make, and a new job is copied three times.
      submittedData: undefined,
      oneShot: undefined,
      traceparent: undefined,
      paused: undefined,
      corrupt: undefined,
    };
  }
}
