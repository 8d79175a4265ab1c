// Applies edits inside transactions that someone else opens: the editor for calls, or the inbox.

import type { Answer, Edit, JobCommand, WideCommand } from "../../domain/commands.ts";
import { Refusal } from "../../errors.ts";
import type { Transaction } from "../transaction.ts";
import { backfill } from "./backfill.ts";
import { deleteCalendar, putCalendar } from "./calendars.ts";
import { deleteGroup, replaceGroup, setGroupPaused } from "./groups.ts";
import { applyJobCommand, wantedBy } from "./job-commands.ts";
import { resumeAll, setLimits, setPaused } from "./namespace-settings.ts";
import { RequestLog, recallAnswer } from "./request-log.ts";
import { cancelRun, retryFailed, retryRun } from "./run-commands.ts";
import { deleteTenant, setTenantPaused } from "./tenants.ts";
import type { RunStep, StepHaste } from "./visit-jobs.ts";
import { Workspace } from "./workspace.ts";

/** The job commands of one call. */
export interface EditList {
  edits: Edit<JobCommand>[];
  /** Each succeeds or fails alone. Otherwise the first refusal undoes the others, and is the last answer. */
  independent?: boolean;
  validateOnly?: boolean;
  /** For the list as a whole. */
  requestId?: string;
}

export type EditResult = Answer | Refusal;

/** A refusal as a request log holds it. */
type StoredResult = Answer | ConstructorParameters<typeof Refusal>;

/** Thrown to roll back the transaction, when a list that must be undone has been written in part. */
export class ListUndone extends Error {
  readonly results: EditResult[];

  constructor(results: EditResult[]) {
    super("a list of edits was undone");
    this.results = results;
  }
}

/** Ends a copy of a command. It is a refusal, so that the steps which share its transaction go on. */
class AlreadyAnswered extends Refusal {
  readonly answer: Answer;

  constructor(answer: Answer) {
    super("unavailable", "ABANDONED", "another copy of this request has been answered");
    this.answer = answer;
  }
}

const wantedByEdits = (edits: Edit<JobCommand>[]) => wantedBy(edits.map((edit) => edit.command));

/**
 * Answers each list with a result for each edit, or with a refusal of its request id. Unless every list is
 * independent, it may throw ListUndone.
 */
export async function applyEditLists(tx: Transaction, lists: EditList[]): Promise<(EditResult[] | Refusal)[]> {
  const requests = await RequestLog.load(tx, [...lists, ...lists.flatMap((list) => list.edits)]);
  const applySome = async (some: EditList[]): Promise<(EditResult[] | Refusal)[]> => {
    const workspace = await Workspace.loadIfLight(tx, wantedByEdits(some.flatMap((list) => list.edits)));
    if (workspace) {
      const results = some.map((list) => applyList(workspace, requests, list));
      await workspace.save();
      return results;
    }
    if (some.length === 1) return [await applyInSlices(tx, requests, some[0] as EditList)];
    const half = some.length >> 1;
    return [...(await applySome(some.slice(0, half))), ...(await applySome(some.slice(half)))];
  };
  const results = await applySome(lists);
  await requests.save();
  return results;
}

function orRefusal<T>(work: () => T): T | Refusal {
  try {
    return work();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

function recallList(requests: RequestLog, list: EditList): EditResult[] | Refusal | undefined {
  return orRefusal(() =>
    requests.recall<StoredResult[]>(list)?.map((each) => (Array.isArray(each) ? new Refusal(...each) : each)),
  );
}

export function rememberList(requests: RequestLog, list: EditList, results: EditResult[]): void {
  if (!list.requestId) return;
  const stored = results.map(
    (each): StoredResult => (each instanceof Refusal ? [each.kind, each.reason, each.message, each.field ?? ""] : each),
  );
  requests.remember(list, stored);
}

/** Adds to `results`. Returns false at a refusal that undoes the list. */
export function applyEdits(workspace: Workspace, requests: RequestLog, list: EditList, results: EditResult[]): boolean {
  for (const edit of list.edits) {
    const result = orRefusal(() => requests.recall<Answer>(edit) ?? applyJobCommand(workspace, edit));
    results.push(result);
    if (!(result instanceof Refusal)) requests.remember(edit, result);
    else if (!list.independent) return false;
  }
  return true;
}

/** For a list whose jobs are all in the workspace. */
function applyList(workspace: Workspace, requests: RequestLog, list: EditList): EditResult[] | Refusal {
  const first = recallList(requests, list);
  if (first) return first;
  const results: EditResult[] = [];
  const forget = requests.checkpoint();
  const isKept = workspace.atomically(() => applyEdits(workspace, requests, list, results) && !list.validateOnly);
  if (isKept) rememberList(requests, list, results);
  else forget();
  return results;
}

async function applyInSlices(tx: Transaction, requests: RequestLog, list: EditList): Promise<EditResult[] | Refusal> {
  const first = recallList(requests, list);
  if (first) return first;
  const results: EditResult[] = [];
  for await (const [workspace, edits] of Workspace.inSlices(tx, list.edits, wantedByEdits)) {
    if (!applyEdits(workspace, requests, { ...list, edits }, results)) throw new ListUndone(results);
  }
  if (list.validateOnly) throw new ListUndone(results);
  rememberList(requests, list, results);
  return results;
}

/** Whether a wide command leaves the namespace's settings alone. */
export function changesOnlyJobs(command: WideCommand): boolean {
  if (command.kind === "pauseWide" || command.kind === "resumeWide")
    return command.target.scope === "group" || command.target.scope === "tenant";
  return ["deleteGroup", "deleteTenant", "replaceGroup", "backfill", "cancelRun", "retryRun", "retryFailed"].includes(
    command.kind,
  );
}

export async function applyWideEdit(step: RunStep, edit: Edit<WideCommand>): Promise<Answer> {
  const { command, requestId } = edit;
  const once = (work: (tx: Transaction) => Promise<Answer>, haste?: StepHaste) =>
    step(async (tx) => {
      const requests = await RequestLog.load(tx, [edit]);
      const answer = requests.recall<Answer>(edit) ?? (await work(tx));
      requests.remember(edit, answer);
      await requests.save();
      return answer;
    }, haste);
  // These can be repeated from the start, so it is enough to note the answer at the end. A copy stops at its next step
  // once another has been answered, since the caller may have made other edits since.
  const inSteps = async (work: (step: RunStep) => Promise<Answer>) => {
    if (!requestId) return work(step);
    const unlessAnswered: RunStep = (each) =>
      step(async (tx) => {
        const first = await recallAnswer(tx, edit);
        if (first) throw new AlreadyAnswered(first);
        return each(tx);
      });
    try {
      const answer = await work(unlessAnswered);
      return await once(async () => answer, { goesFirst: true });
    } catch (error) {
      if (error instanceof AlreadyAnswered) return error.answer;
      throw error;
    }
  };

  switch (command.kind) {
    case "pauseWide":
    case "resumeWide": {
      const { target } = command;
      const pause = command.kind === "pauseWide";
      if (target.scope === "group") return inSteps((step) => setGroupPaused(step, edit, target.name, pause));
      if (target.scope === "tenant") return inSteps((step) => setTenantPaused(step, edit, target.name, pause));
      return once((tx) => setPaused(tx, edit.actor, target.scope === "handler" ? target.name : undefined, pause));
    }
    case "resumeAll":
      return inSteps((step) => resumeAll(step, edit));
    case "deleteGroup":
      return inSteps((step) => deleteGroup(step, edit, command.group));
    case "deleteTenant":
      return inSteps((step) => deleteTenant(step, edit, command.tenant));
    case "replaceGroup":
      return once((tx) => replaceGroup(tx, edit, command));
    case "putCalendar":
      return inSteps((step) => putCalendar(step, edit, command.calendar));
    case "deleteCalendar":
      return once((tx) => deleteCalendar(tx, edit.actor, command.name));
    case "setLimits":
      return once((tx) => setLimits(tx, edit.actor, command.handler, command.limits));
    case "backfill":
      return once((tx) => backfill(tx, edit, command));
    case "cancelRun":
      return once((tx) => cancelRun(tx, edit, command.run));
    case "retryRun":
      return once((tx) => retryRun(tx, edit, command.run));
    case "retryFailed":
      return inSteps((step) => retryFailed(step, edit, command.filter));
  }
}
