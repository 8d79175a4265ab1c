// Finds the job that a command is about, checks its guards, and applies it.

import type { Answer, Command, Edit, Guards, JobCommand, TriggerDefinition } from "../../domain/commands.ts";
import { addTrigger, answer, deleteJob, reschedule, schedule, unschedule } from "../../domain/edits/definitions.ts";
import type { JobDraft } from "../../domain/edits/draft.ts";
import { applyPauses, lift, restTrigger } from "../../domain/edits/pauses.ts";
import { refit } from "../../domain/edits/refit.ts";
import { statusOf } from "../../domain/edits/succession.ts";
import { type Key, keyText, sameKey } from "../../domain/key.ts";
import { runId } from "../../domain/run.ts";
import type { Trigger } from "../../domain/trigger.ts";
import { messageOf, Refusal } from "../../errors.ts";
import { checkTiming, oneShotTime } from "../../schedule/index.ts";
import type { FirstTime, Wanted, Workspace } from "./workspace.ts";

const JOB_COMMANDS: Record<JobCommand["kind"], true> = {
  schedule: true,
  addTrigger: true,
  reschedule: true,
  unschedule: true,
  delete: true,
  runNow: true,
  reset: true,
  pause: true,
  resume: true,
};

export const isJobCommand = (command: Command): command is JobCommand => command.kind in JOB_COMMANDS;
export const isJobEdit = (edit: Edit): edit is Edit<JobCommand> => isJobCommand(edit.command);

export const noSuchJob = (key: Key) => new Refusal("notFound", "JOB_NOT_FOUND", `there is no job ${keyText(key)}`);
export const noSuchTrigger = (key: Key) =>
  new Refusal("notFound", "TRIGGER_NOT_FOUND", `there is no trigger ${keyText(key)}`);

function subjectOf(command: JobCommand): { key: Key; isTrigger: boolean } {
  if (command.kind === "schedule") return { key: command.job.key, isTrigger: false };
  if ("target" in command) return { key: command.target.key, isTrigger: command.target.scope === "trigger" };
  return "jobKey" in command ? { key: command.jobKey, isTrigger: false } : { key: command.triggerKey, isTrigger: true };
}

export function submittedBy(command: JobCommand): TriggerDefinition[] {
  if (command.kind === "schedule") return command.triggers;
  return "trigger" in command ? [command.trigger] : [];
}

export function wantedBy(commands: JobCommand[]): Required<Omit<Wanted, "jobIds">> {
  const jobKeys: Key[] = [];
  const triggerKeys: Key[] = [];
  const firstTimes: FirstTime[] = [];
  const calendars: string[] = [];
  const tenants: string[] = [];
  for (const command of commands) {
    const { key, isTrigger } = subjectOf(command);
    // A trigger's key is usually its job's too, whose version still counts when the trigger is gone.
    jobKeys.push(key);
    if (isTrigger) triggerKeys.push(key);
    if (command.kind === "schedule" && command.job.tenant !== undefined) tenants.push(command.job.tenant);
    for (const { spec } of submittedBy(command)) {
      triggerKeys.push(spec.key);
      if (spec.timing.calendar !== undefined) calendars.push(spec.timing.calendar);
      const at = oneShotTime(spec.timing);
      const time = at ?? spec.timing.startTime;
      if (time !== undefined) firstTimes.push({ key, time, oneShotKey: at === undefined ? undefined : spec.key });
    }
  }
  return { jobKeys, triggerKeys, firstTimes, calendars, tenants };
}

/** `isGroupEdit` is set for the jobs of a ReplaceGroup, whose version the group has just taken. */
export function applyJobCommand(workspace: Workspace, edit: Edit<JobCommand>, isGroupEdit = false): Answer {
  const { command, traceparent } = edit;
  const { key, isTrigger } = subjectOf(command);
  return workspace.edit((isTrigger && workspace.ownerOf(key)) || key, edit, (draft) => {
    const { etag, version } = command as Guards;
    if (isStale(draft, command, version) || (!isGroupEdit && isBarredByGroup(draft, command)))
      return { outcome: "stale" };
    const trigger = isTrigger ? draft.triggers.find(({ spec }) => sameKey(spec.key, key)) : undefined;
    if (isTrigger && !trigger) throw noSuchTrigger(key);
    const isRemembered = draft.job.revision !== 0 && !draft.job.deleted;
    const needsNoJob =
      command.kind === "schedule" || (command.kind === "delete" && (isRemembered || version !== undefined));
    if (!needsNoJob && !draft.live) throw noSuchJob(key);
    if (etag && (!draft.live || etag !== String(draft.job.revision))) {
      throw new Refusal("aborted", "ETAG_MISMATCH", "the job has changed since it was read", "etag");
    }
    const answered = apply(draft, command, trigger as Trigger, traceparent);
    if (version !== undefined && version !== draft.job.version) draft.job = { ...draft.job, version };
    return answered;
  });
}

/** At equal versions a delete wins, whichever arrives first. */
function isStale({ job }: JobDraft, command: JobCommand, version: bigint | undefined): boolean {
  if (version === undefined || job.version === undefined) return false;
  return version < job.version || (version === job.version && job.deleted && command.kind !== "delete");
}

/** A ReplaceGroup removes every job that it lacks, including one whose creation arrives after it. */
function isBarredByGroup({ job, surroundings }: JobDraft, command: JobCommand): boolean {
  if (command.kind !== "schedule" || command.version === undefined) return false;
  const version = surroundings.groups.get(job.key.group)?.version;
  return version !== undefined && command.version <= version && (job.deleted || job.revision === 0);
}

/** `trigger` is there for the commands that name one. */
function apply(draft: JobDraft, command: JobCommand, trigger: Trigger, traceparent: string | undefined): Answer {
  switch (command.kind) {
    case "schedule":
      return schedule(draft, command, traceparent);
    case "addTrigger":
      return addTrigger(draft, command);
    case "reschedule":
      return reschedule(draft, trigger, command);
    case "unschedule":
      return unschedule(draft, trigger);
    case "delete":
      return deleteJob(draft);
    case "runNow": {
      const data = Object.keys(command.data).length > 0 ? command.data : undefined;
      const run = draft.addRun({ triggerId: draft.newId(), scheduledTime: draft.stamp.time, detail: { data } });
      draft.record("run now", runId(run));
      // Paused runs give up their turn.
      const waits = draft.runs.some((other) => other !== run && other.state !== "PAUSED");
      return { outcome: "created", runs: [{ id: runId(run), state: waits ? run.state : "QUEUED" }] };
    }
    case "reset":
      return reset(draft, trigger);
    case "pause":
      return pause(draft, command.target.scope === "trigger" ? trigger : undefined);
    case "resume":
      return resume(draft, command.target.scope === "trigger" ? trigger : undefined);
  }
}

function answerPause(draft: JobDraft, action: "paused" | "resumed", changed: boolean, only?: Trigger): Answer {
  if (changed) {
    draft.revise();
    draft.record(action, only && keyText(only.spec.key));
  }
  return answer(
    draft,
    changed ? "updated" : "unchanged",
    draft.triggers.filter(({ id }) => !only || id === only.id).map((trigger) => statusOf(trigger)),
  );
}

function pause(draft: JobDraft, only?: Trigger): Answer {
  const changed = !(only ?? draft.job).paused;
  if (changed && only) draft.putTrigger({ ...only, paused: draft.stamp });
  else if (changed) draft.job = { ...draft.job, paused: draft.stamp };
  applyPauses(draft, (trigger) => !only || trigger?.id === only.id);
  return answerPause(draft, "paused", changed, only);
}

export function resume(draft: JobDraft, only?: Trigger): Answer {
  const paused = (only ? [only] : draft.triggers).filter((trigger) => trigger.paused);
  const jobWasPaused = !only && draft.job.paused !== undefined;
  for (const trigger of paused) draft.putTrigger({ ...trigger, paused: undefined });
  if (jobWasPaused) draft.job = { ...draft.job, paused: undefined };
  return answerPause(draft, "resumed", lift(draft) || jobWasPaused || paused.length > 0, only);
}

function reset(draft: JobDraft, trigger: Trigger): Answer {
  if (trigger.state !== "ERROR") return answer(draft, "unchanged", [statusOf(trigger)]);
  let mended = trigger;
  try {
    const corrupt = trigger.corrupt ?? draft.job.corrupt;
    if (corrupt) throw new Error(corrupt);
    checkTiming(trigger.spec.timing, trigger.spec.misfire);
    draft.plan(trigger.spec);
    if (trigger.progress.next === null) mended = refit(draft, trigger) ?? trigger;
    if (mended.progress.next === null) throw new Error("it has no occurrence left");
  } catch (error) {
    const message = `trigger ${keyText(trigger.spec.key)} still cannot fire: ${messageOf(error)}; mend it or reschedule it`;
    throw new Refusal("failedPrecondition", "TRIGGER_CORRUPT", message);
  }
  draft.revise();
  draft.record("reset", keyText(trigger.spec.key));
  return answer(draft, "updated", [statusOf(restTrigger(draft, { ...mended, error: undefined }))]);
}
