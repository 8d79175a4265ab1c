// How the pauses of a trigger, a job, a group and a tenant hold a job's triggers and runs, and what a resume does to them.

import { isOneShot, skipThrough } from "../../schedule/index.ts";
import type { Job } from "../job.ts";
import { hindrancesOf, latestPauseOf, otherwise, pauseCause } from "../ledger/hindrances.ts";
import { firstExcluded } from "../plans.ts";
import { type Run, runId } from "../run.ts";
import { withDetail } from "../run-lifecycle.ts";
import type { Pause, Trigger } from "../trigger.ts";
import type { JobDraft } from "./draft.ts";

/** Stands for a pause that was made in SQL, or whose record is gone. */
const UNKNOWN_PAUSE: Pause = { subject: "", actor: "", time: 0 };

/** The pauses that cover a trigger, oldest first. Without one, those that cover the whole job. */
function pausesOf({ surroundings }: JobDraft, job: Job, trigger: Trigger | undefined): Pause[] {
  const pauses: Pause[] = [];
  if (job.paused) pauses.push({ ...job.paused, subject: "job" });
  if (trigger?.paused) pauses.push({ ...trigger.paused, subject: "trigger" });
  for (const name of surroundings.groups.size === 0 ? [] : [job.key.group, trigger?.spec.key.group ?? job.key.group]) {
    const paused = surroundings.groups.get(name)?.paused;
    if (paused) pauses.push({ ...paused, subject: `group ${name}` });
  }
  const ofTenant = job.tenant === undefined ? undefined : surroundings.pausedTenants.get(job.tenant);
  if (ofTenant) pauses.push({ ...ofTenant, subject: `tenant ${job.tenant}` });
  return pauses.sort((a, b) => a.time - b.time);
}

const triggerOf = (draft: JobDraft, run: Run) => draft.triggers.find((trigger) => draft.isRunOf(trigger, run));
const isPaused = (draft: JobDraft, trigger: Trigger | undefined) => pausesOf(draft, draft.job, trigger).length > 0;

/** The pause that holds a PAUSED trigger, and whether that pause still stands. */
function holdOf(draft: JobDraft, trigger: Trigger): { hold: Pause; stands: boolean } {
  const { job, triggers } = draft.original;
  const original = triggers.find(({ id }) => id === trigger.id);
  const hold = trigger.hold ?? pausesOf(draft, job, original)[0] ?? UNKNOWN_PAUSE;
  const stands = pausesOf(draft, draft.job, trigger).some(
    ({ subject, time }) => subject === hold.subject && time === hold.time,
  );
  return { hold, stands };
}

/** Stores a trigger in the state that follows from its progress, its error and the pauses. */
export function restTrigger(draft: JobDraft, changed: Trigger): Trigger {
  const held = changed.state === "PAUSED" ? holdOf(draft, changed) : undefined;
  const trigger = held && !held.stands ? resumed(draft, { ...changed, hold: held.hold }) : changed;
  const resting = trigger.acquiredBy === undefined ? trigger : { ...trigger, acquiredBy: undefined };
  if (trigger.error !== undefined) return draft.putTrigger({ ...resting, state: "ERROR" });
  if (trigger.progress.next === null) return draft.putTrigger({ ...resting, state: "COMPLETE", hold: undefined });
  const hold = held?.stands ? held.hold : pausesOf(draft, draft.job, trigger)[0];
  return draft.putTrigger(hold ? { ...resting, state: "PAUSED", hold } : { ...resting, state: "WAITING" });
}

/** The slots of a pause are passed over, unless the trigger is a one-shot or catches up. */
function resumed(draft: JobDraft, trigger: Trigger & { hold: Pause }): Trigger {
  const { hold, progress, spec } = trigger;
  const resumedTime = draft.madeTime;
  const change = draft.account(trigger, (ledger, plan): Partial<Trigger> => {
    if ((progress.next ?? Infinity) > resumedTime) return { wasBlocked: false };
    if (spec.misfire.policy === "catchUp" || isOneShot(plan)) return { hold: { ...hold, resumedTime } };
    const step = skipThrough(plan, progress, resumedTime);
    const causes = [...hindrancesOf(trigger, draft.job, draft.surroundings), otherwise(pauseCause(hold))];
    if (step.skipped) ledger.skip(ledger.grid.slotOf(step.skipped.last), causes);
    if (step.progress.next === null) ledger.recordExcluded(resumedTime);
    return {
      progress: step.progress,
      wasBlocked: false,
      mark: ledger.mark,
      excludedTime: firstExcluded(plan, step.progress, resumedTime),
    };
  });
  return { ...trigger, hold: undefined, ...change };
}

/** When a job leaves a handler, that handler's pause still answers for the slots that its blocked triggers owe. */
export function keepHandlerPause(draft: JobDraft, handler: string): void {
  const pause = latestPauseOf(draft.surroundings.settings, handler);
  if (!pause) return;
  const hold = { ...pause, resumedTime: pause.resumedTime ?? draft.madeTime };
  for (const trigger of draft.triggers) {
    const owesItsSlots = trigger.wasBlocked && (trigger.progress.next ?? Infinity) <= hold.resumedTime;
    if (owesItsSlots && trigger.state !== "PAUSED" && !trigger.hold) draft.putTrigger({ ...trigger, hold });
  }
}

/** Holds the chosen runs, as far as a pause covers them. */
export function holdRuns(draft: JobDraft, chosen: (run: Run, trigger: Trigger | undefined) => boolean): void {
  draft.runs = draft.runs.map((run) => {
    const trigger = triggerOf(draft, run);
    if (!isPaused(draft, trigger) || !chosen(run, trigger)) return run;
    if (run.state === "EXECUTING") draft.begun.push(runId(run));
    return run.detail.paused ? run : withDetail(run, { paused: true });
  });
}

/** Holds the chosen triggers and their runs, as far as a pause covers them. `undefined` stands for no trigger. */
export function applyPauses(draft: JobDraft, chosen: (trigger: Trigger | undefined) => boolean): void {
  for (const trigger of draft.triggers) {
    const canFire = trigger.state !== "PAUSED" && trigger.state !== "COMPLETE" && trigger.state !== "ERROR";
    if (canFire && isPaused(draft, trigger) && chosen(trigger)) restTrigger(draft, trigger);
  }
  holdRuns(draft, (_, trigger) => chosen(trigger));
}

/** Lets go of whatever no pause covers any more. Returns whether there was any. */
export function lift(draft: JobDraft): boolean {
  let lifted = false;
  for (const trigger of draft.triggers) {
    if (trigger.state !== "PAUSED" || holdOf(draft, trigger).stands) continue;
    lifted = restTrigger(draft, trigger).state !== "PAUSED" || lifted;
  }
  const isFree = (run: Run) => run.detail.paused && !isPaused(draft, triggerOf(draft, run));
  if (!draft.runs.some(isFree)) return lifted;
  draft.runs = draft.runs.map((run) => (isFree(run) ? withDetail(run, { paused: undefined }) : run));
  return true;
}
