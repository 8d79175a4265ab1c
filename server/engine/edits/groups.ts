// The commands on a whole group. group-batch.ts applies the same parts to many small groups at once.

import type { Answer, Edit, ScheduleCommand, WideCommand } from "../../domain/commands.ts";
import { deleteJob } from "../../domain/edits/definitions.ts";
import type { JobDraft } from "../../domain/edits/draft.ts";
import { applyPauses, lift } from "../../domain/edits/pauses.ts";
import { keyId } from "../../domain/key.ts";
import type { Group } from "../../domain/settings.ts";
import { Refusal } from "../../errors.ts";
import { findGroups, saveGroups } from "../../store/groups.ts";
import { jobsOfGroup, jobsWithTriggerInGroup } from "../../store/job-searches.ts";
import type { Transaction } from "../transaction.ts";
import { applyJobCommand, wantedBy } from "./job-commands.ts";
import { addNamed, type RunStep, recordWide, visitJobs } from "./visit-jobs.ts";
import { Workspace } from "./workspace.ts";

type ReplaceGroup = WideCommand & { kind: "replaceGroup" };

/** What a command did to one job. */
interface Visited {
  /** The ids of the executing runs that it stopped. */
  begun: string[];
  /** It deleted a job that was live. */
  isCounted?: boolean;
}

/** One command's work on one group, in the order in which it is done. */
export interface GroupWork {
  /** Gives the group's new row, if it changes. */
  prepare(tx: Transaction, group: Group): Group | "stale" | undefined;
  visit(draft: JobDraft): Visited;
  collect(visited: Visited): void;
  /** Stores the next of the jobs that a ReplaceGroup submits. */
  submit?(workspace: Workspace, jobs: ScheduleCommand[]): void;
  finish(): Answer;
}

export function pauseWork({ actor }: Edit, name: string, paused: boolean): GroupWork {
  const begun: string[] = [];
  let changed = false;
  return {
    prepare(tx, group) {
      changed = paused !== (group.paused !== undefined);
      if (!changed) return undefined;
      recordWide(tx, actor, paused ? "paused" : "resumed", `group ${name}`);
      return { ...group, paused: paused ? { actor, time: tx.now } : undefined };
    },
    visit(draft) {
      if (paused) applyPauses(draft, (trigger) => draft.job.key.group === name || trigger?.spec.key.group === name);
      else lift(draft);
      return { begun: draft.begun };
    },
    collect: (visited) => addNamed(begun, visited.begun),
    finish: () => ({ outcome: changed ? "updated" : "unchanged", begun }),
  };
}

/** Ended jobs are deleted too, and are not counted. A job that is newer than `version` stays. */
export function deleteWork(keep?: Set<string>, version?: bigint): GroupWork {
  const begun: string[] = [];
  let count = 0;
  return {
    prepare: () => undefined,
    visit(draft) {
      const { job, live } = draft;
      const isNewer = version !== undefined && job.version !== undefined && job.version > version;
      if (job.deleted || isNewer || keep?.has(keyId(job.key))) return { begun: [] };
      deleteJob(draft);
      draft.job = { ...draft.job, version: version ?? job.version };
      return { isCounted: live, begun: draft.begun };
    },
    collect(visited) {
      if (visited.isCounted) count++;
      addNamed(begun, visited.begun);
    },
    finish: () => ({ outcome: count > 0 ? "deleted" : "unchanged", count, begun }),
  };
}

export function replaceWork(edit: Edit, command: ReplaceGroup): GroupWork {
  const { version } = command;
  const removal = deleteWork(new Set(command.jobs.map(({ job }) => keyId(job.key))), version);
  const jobs: Answer[] = [];
  return {
    ...removal,
    prepare(_, group) {
      if (version === undefined) return undefined;
      return group.version !== undefined && version < group.version ? "stale" : { ...group, version };
    },
    submit(workspace, next) {
      for (const job of next) {
        try {
          const submitted = { ...job, replace: true, version: job.version ?? version };
          jobs.push(applyJobCommand(workspace, { ...edit, command: submitted }, true));
        } catch (error) {
          throw error instanceof Refusal ? error.within(`jobs[${jobs.length}]`) : error;
        }
      }
    },
    finish() {
      const { count, begun } = removal.finish();
      const changed = count !== 0 || jobs.some(({ outcome }) => outcome === "created" || outcome === "updated");
      return { outcome: changed ? "updated" : "unchanged", jobs, count, begun };
    },
  };
}

/** Saves the groups' new rows. Returns the names of those whose commands are stale. */
export async function prepareGroups(tx: Transaction, works: Map<string, GroupWork>): Promise<Set<string>> {
  const groups = await findGroups(tx, tx.namespace, new Set(works.keys()));
  const changed = new Map<string, Group>();
  const stale = new Set<string>();
  for (const [name, work] of works) {
    const group = work.prepare(tx, groups.get(name) ?? {});
    if (group === "stale") stale.add(name);
    else if (group) changed.set(name, group);
  }
  await saveGroups(tx, tx.namespace, changed, tx.now);
  return stale;
}

/** The jobs are visited even if the group was already as asked, so that a repeated call finishes an interrupted one. */
export async function setGroupPaused(step: RunStep, edit: Edit, name: string, paused: boolean): Promise<Answer> {
  const work = pauseWork(edit, name, paused);
  await visitJobs(step, {
    ...work,
    author: edit,
    searches: [...jobsOfGroup(edit.namespace, name, true), jobsWithTriggerInGroup(edit.namespace, name)],
    prepare: (tx) => prepareGroups(tx, new Map([[name, work]])),
  });
  return work.finish();
}

function visitGroup(step: RunStep, edit: Edit, name: string, { visit, collect }: GroupWork): Promise<void> {
  return visitJobs(step, { author: edit, searches: jobsOfGroup(edit.namespace, name), visit, collect });
}

export async function deleteGroup(step: RunStep, edit: Edit, name: string): Promise<Answer> {
  const work = deleteWork();
  await visitGroup(step, edit, name, work);
  return work.finish();
}

export async function replaceGroup(tx: Transaction, edit: Edit, command: ReplaceGroup): Promise<Answer> {
  const work = replaceWork(edit, command);
  if ((await prepareGroups(tx, new Map([[command.group, work]]))).size > 0) return { outcome: "stale" };
  await visitGroup((each) => each(tx), edit, command.group, work);
  for await (const [workspace, jobs] of Workspace.inSlices(tx, command.jobs, wantedBy)) work.submit?.(workspace, jobs);
  return work.finish();
}
