// Applies commands on many small groups with the statements that one would take.

import type { Answer, Edit, ScheduleCommand } from "../../domain/commands.ts";
import { LIMITS } from "../../limits.ts";
import { findGroupMembers, findGroupsWithGuestTriggers, type GroupMember } from "../../store/groups.ts";
import type { Transaction } from "../transaction.ts";
import { deleteWork, type GroupWork, pauseWork, prepareGroups, replaceWork } from "./groups.ts";
import { wantedBy } from "./job-commands.ts";
import { RequestLog } from "./request-log.ts";
import { fitInSlice, Workspace } from "./workspace.ts";

const MAX_GROUPS = 200;
/** Applies to the stored jobs, and again to the submitted ones. */
const MAX_JOBS = LIMITS.batch_size;

interface GroupEdit {
  edit: Edit;
  group: string;
  work: GroupWork;
  submitted: ScheduleCommand[];
  /** It pauses or resumes, which also reaches the group's triggers in the jobs of other groups. */
  isPause: boolean;
}

function asGroupEdit(edit: Edit): GroupEdit | undefined {
  const { command } = edit;
  const plain = { edit, submitted: [], isPause: false };
  if (command.kind === "deleteGroup") return { ...plain, group: command.group, work: deleteWork() };
  if (command.kind === "replaceGroup")
    return { ...plain, group: command.group, work: replaceWork(edit, command), submitted: command.jobs };
  if ((command.kind !== "pauseWide" && command.kind !== "resumeWide") || command.target.scope !== "group")
    return undefined;
  const group = command.target.name;
  return { ...plain, group, work: pauseWork(edit, group, command.kind === "pauseWide"), isPause: true };
}

/**
 * Applies the first few of the edits, as if one after the other, and says how many. It stops at the first that is not
 * on a group, is on a large one, or could be seen by an earlier one, so it may apply none. A refusal is thrown, and the
 * transaction must then be rolled back.
 */
export async function applyGroupEdits(
  tx: Transaction,
  edits: Iterable<Edit>,
): Promise<{ count: number; jobs: number }> {
  const { batch, members } = await fitBatch(tx, takeIndependent(edits));
  const jobIds = members.map(({ jobId }) => jobId);
  if (batch.length === 0 || !(await fitInSlice(tx, jobIds))) return { count: 0, jobs: 0 };
  const requests = await RequestLog.load(
    tx,
    batch.map(({ edit }) => edit),
  );
  const fresh = batch.filter(({ edit }) => !requests.recall<Answer>(edit));
  const stale = await prepareGroups(tx, new Map(fresh.map(({ group, work }) => [group, work])));
  const submitted = fresh.flatMap((each) => each.submitted);
  const workspace = await Workspace.load(tx, { ...wantedBy(submitted), jobIds });
  const jobsOf = Map.groupBy(workspace.jobs, (job) => job.key.group);
  for (const { edit, group, work, submitted } of fresh) {
    for (const job of stale.has(group) ? [] : (jobsOf.get(group) ?? []))
      work.collect(workspace.edit(job.key, edit, work.visit));
    if (!stale.has(group)) work.submit?.(workspace, submitted);
    requests.remember(edit, stale.has(group) ? { outcome: "stale" } : work.finish());
  }
  await workspace.save();
  await requests.save();
  return { count: batch.length, jobs: members.length + submitted.length };
}

/** Every group's row is changed before any job is visited, so no command may touch the group of a later one. */
function takeIndependent(edits: Iterable<Edit>): GroupEdit[] {
  const batch: GroupEdit[] = [];
  const touched = new Set<string>();
  const requestIds = new Set<string>();
  let jobs = 0;
  for (const edit of edits) {
    const next = asGroupEdit(edit);
    if (!next || touched.has(next.group) || (edit.requestId && requestIds.has(edit.requestId))) break;
    jobs += next.submitted.length;
    if (jobs > MAX_JOBS || batch.push(next) === MAX_GROUPS) break;
    if (edit.requestId) requestIds.add(edit.requestId);
    touched.add(next.group);
    for (const { triggers } of next.submitted) for (const { spec } of triggers) touched.add(spec.key.group);
  }
  return batch;
}

/** Shortens a batch until its groups' jobs fit in one workspace, and none of its pauses reaches outside its group. */
async function fitBatch(tx: Transaction, edits: GroupEdit[]): Promise<{ batch: GroupEdit[]; members: GroupMember[] }> {
  const namesOf = (some: GroupEdit[]) => some.map(({ group }) => group);
  for (let batch = edits; batch.length > 0; ) {
    const members = await findGroupMembers(tx, tx.namespace, namesOf(batch), MAX_JOBS + 1);
    if (members.length > MAX_JOBS) {
      batch = batch.slice(0, batch.length >> 1);
      continue;
    }
    const shared = await findGroupsWithGuestTriggers(tx, tx.namespace, namesOf(batch.filter(({ isPause }) => isPause)));
    const end = batch.findIndex(({ group }) => shared.has(group));
    if (end < 0) return { batch, members };
    batch = batch.slice(0, end);
  }
  return { batch: [], members: [] };
}
