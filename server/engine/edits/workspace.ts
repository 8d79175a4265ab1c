import { Refusal } from "../../errors.ts";
import { type JobState, withoutSpentTriggers } from "../../store/job-state.ts";
import { findJobBriefs, findJobsById, findJobsByKey } from "../../store/jobs.ts";
import { DEFAULT_POLICY, type Job, type Key, keyId, keyText, type Stamp, sameKey } from "../../store/model.ts";
import type { RowChanges } from "../../store/row-changes.ts";
import { lockRunsOfJobs } from "../../store/runs.ts";
import { findGroups } from "../../store/settings.ts";
import { findTriggerOwners, lockTriggersOfJobs } from "../../store/triggers.ts";
import { INLINE_CONTENT_BYTES } from "../firing/placement.ts";
import type { Transaction } from "../transaction.ts";
import { JobDraft, type Surroundings } from "./draft.ts";

export interface Wanted {
  jobKeys?: Key[];
  triggerKeys?: Key[];
  jobIds?: number[];
}

/**
 * The jobs that a batch of commands concerns, read and locked in a few statements. Commands change them in memory,
 * and `save` records the difference. It needs a transaction in `edit` mode.
 */
export class Workspace {
  readonly #tx: Transaction;
  readonly #around: Surroundings;
  readonly #read = new Map<string, JobState>();
  readonly #current: Map<string, JobState>;
  /** The job that last had each trigger key. */
  readonly #owners = new Map<string, string>();
  #undo: (() => void)[] = [];

  static async load(tx: Transaction, { jobKeys = [], triggerKeys = [], jobIds = [] }: Wanted): Promise<Workspace> {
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
    const ids = jobs.map((job) => job.id);
    const [triggers, runs] = await Promise.all([lockTriggersOfJobs(tx, ids), lockRunsOfJobs(tx, ids)]);
    const met = new Set([...jobs.map(({ key }) => key.group), ...triggers.map(({ spec }) => spec.key.group)]);
    for (const [name, group] of await findGroups(tx, namespace, met.difference(named))) groups.set(name, group);
    const triggersByJob = Map.groupBy(triggers, (trigger) => trigger.jobId);
    const broken = triggers.filter(({ state }) => state === "ERROR").map((trigger) => trigger.jobId);
    const briefs = await findJobBriefs(tx, broken, INLINE_CONTENT_BYTES);
    for (const job of briefs.size > 0 ? jobs : []) job.corrupt = briefs.get(job.id)?.corrupt;
    const states = jobs.map((job) => ({
      job,
      triggers: triggersByJob.get(job.id) ?? [],
      runs: runs.get(job.id) ?? [],
    }));
    return new Workspace(tx, { namespace, settings: await tx.settings(), groups, newId: () => tx.newId() }, states);
  }

  private constructor(tx: Transaction, around: Surroundings, states: JobState[]) {
    this.#tx = tx;
    this.#around = around;
    for (const state of states) {
      const id = keyId(state.job.key);
      this.#read.set(id, state);
      for (const trigger of state.triggers) this.#owners.set(keyId(trigger.spec.key), id);
    }
    this.#current = new Map(this.#read);
  }

  get jobs(): Job[] {
    return [...this.#read.values()].map((state) => state.job);
  }

  /** The key of the job that has this trigger. */
  ownerOf(triggerKey: Key): Key | undefined {
    const ownerId = this.#owners.get(keyId(triggerKey));
    const state = ownerId === undefined ? undefined : this.#current.get(ownerId);
    const owns = state && withoutSpentTriggers(state).triggers.some(({ spec }) => sameKey(spec.key, triggerKey));
    return owns ? state.job.key : undefined;
  }

  /** A job that was never stored is drafted as one that has ended, and is stored only if the command changes it. */
  edit<T>(key: Key, actor: string, command: (draft: JobDraft) => T): T {
    const tx = this.#tx;
    const id = keyId(key);
    const stamp = { actor, time: tx.now };
    const previous = this.#current.get(id);
    const state = previous ?? { job: this.#blank(key, stamp), triggers: [], runs: [] };
    const draft = new JobDraft(state, stamp, this.#around);
    const result = command(draft);
    if (!previous && draft.job === state.job) return result;
    for (const { spec } of draft.triggers) {
      const owner = this.ownerOf(spec.key);
      if (owner && !sameKey(owner, key)) {
        throw new Refusal(
          "alreadyExists",
          "TRIGGER_EXISTS",
          `trigger ${keyText(spec.key)} belongs to job ${keyText(owner)}`,
        );
      }
    }
    this.#set(this.#current, id, draft.finish());
    for (const { spec } of draft.triggers) this.#set(this.#owners, keyId(spec.key), id);
    for (const run of draft.ended) tx.ended.push(run);
    tx.audit.push(...draft.audit);
    return result;
  }

  /** Undoes the edits that `work` made, unless it returns true. */
  atomically(work: () => boolean): boolean {
    const { ended, audit } = this.#tx;
    const lengths = [ended.length, audit.length] as const;
    this.#undo = [];
    if (work()) return true;
    for (const undo of this.#undo.reverse()) undo();
    [ended.length, audit.length] = lengths;
    return false;
  }

  save(): Promise<void> {
    const tx = this.#tx;
    for (const [id, state] of this.#current) {
      const before = this.#read.get(id);
      // Even a job that no command touched loses its spent triggers, whose keys another may have taken.
      const after = state === before ? new JobDraft(state, { actor: "", time: tx.now }, this.#around).finish() : state;
      tx.jobs.put(after.job.id, before?.job, after.job);
      putAll(tx.triggers, before?.triggers, after.triggers, (trigger) => trigger.id);
      putAll(tx.runs, before?.runs, after.runs, (run) => run.seq);
    }
    return tx.flush();
  }

  #set<V>(map: Map<string, V>, key: string, value: V): void {
    const previous = map.get(key);
    this.#undo.push(() => (previous === undefined ? map.delete(key) : map.set(key, previous)));
    map.set(key, value);
  }

  #blank(key: Key, stamp: Stamp): Job {
    return {
      id: this.#tx.newId(),
      namespace: this.#tx.namespace,
      key,
      handler: "",
      description: "",
      durable: false,
      managedBy: "",
      policy: DEFAULT_POLICY,
      content: { data: {}, payload: new Uint8Array() },
      contentBytes: 0,
      definitionHash: "",
      timingHashes: [],
      revision: 0,
      edited: stamp,
      endedTime: stamp.time,
      deleted: false,
    };
  }
}

export function putAll<T>(
  changes: RowChanges<T>,
  before: readonly T[] = [],
  after: readonly T[],
  idOf: (row: T) => number,
): void {
  if (before === after) return;
  const left = new Map(before.map((row) => [idOf(row), row]));
  for (const row of after) {
    changes.put(idOf(row), left.get(idOf(row)), row);
    left.delete(idOf(row));
  }
  for (const [id, row] of left) changes.put(id, row, undefined);
}
