// Stores a submitted trigger as the successor of whatever it was matched to, so that no slot runs twice or passes
// without a record.

import { Refusal } from "../../errors.ts";
import {
  begin,
  goOnAfter,
  isOneShot,
  isOverBy,
  isRelative,
  oneShotTime,
  type Plan,
  type Progress,
} from "../../schedule/index.ts";
import type { NoFireReason, TriggerDefinition, TriggerStatus } from "../commands.ts";
import { canonical, digest } from "../digest.ts";
import { keyText, sameKey } from "../key.ts";
import { otherwise } from "../ledger/hindrances.ts";
import { accountedThrough, gridHash, scheduleHash } from "../ledger/marks.ts";
import { firstExcluded } from "../plans.ts";
import { withDetail } from "../run-lifecycle.ts";
import type { Mark, Trigger, TriggerSpec } from "../trigger.ts";
import { inField, type JobDraft } from "./draft.ts";
import { type HandOver, handOverRuns, handOverSlots } from "./hand-over.ts";
import type { Predecessor } from "./matching.ts";
import { applyPauses, lift, restTrigger } from "./pauses.ts";

export interface Submission {
  /** The trigger's path in the request. */
  field: string;
  action: "replaced" | "rescheduled";
  /** Which past slots a new trigger records as skipped, where otherwise it would owe them. */
  skipsPast: "none" | "repeating" | "all";
  runsForgotten: boolean;
  /** Whether a repeating trigger that has finished starts again, though its timing is the same. */
  restarts(mark: Mark): boolean;
}

export interface Stored {
  status: TriggerStatus;
  /** False where things were already as asked. */
  changed: boolean;
}

export function statusOf(
  { spec, state, progress, endedByHandler }: Trigger,
  reason: NoFireReason = "spent",
): TriggerStatus {
  if (progress.next !== null) return { key: spec.key, state, next: progress.next };
  const noFireReason = state === "ERROR" ? "error" : endedByHandler ? "endedByHandler" : reason;
  return { key: spec.key, state, next: null, noFireReason };
}

export const isAsSpecified = (trigger: Trigger, spec: TriggerSpec): boolean =>
  !trigger.corrupt && canonical(trigger.spec) === canonical(spec);

export function storeTrigger(
  draft: JobDraft,
  definition: TriggerDefinition,
  predecessor: Predecessor,
  how: Submission,
): Stored {
  const { spec } = definition;
  const { trigger: old, mark } = predecessor;
  if (old && !old.corrupt && canonical(old.spec.timing) === canonical(spec.timing)) {
    const changed = !isAsSpecified(old, spec);
    if (canonical(old.spec.data) !== canonical(spec.data)) draft.noteReplaced(old.id);
    return { status: statusOf(changed ? respecify(draft, old, { ...old, spec }) : old), changed };
  }

  const reason = whyNotStored(draft, definition, predecessor, how);
  // A spent time may be one whose run the trigger still has, and that run goes on.
  const at = oneShotTime(spec.timing);
  const keepsRun =
    old && draft.runs.some((run) => draft.isRunOf(old, run) && !run.detail.stop && run.scheduledTime === at);
  if (!reason || keepsRun) return inField(how.field, () => storeSuccessor(draft, definition, predecessor, how));
  if (old) draft.removeTrigger(old, how.action);
  if (mark)
    draft.putMark({ ...mark, key: mark.key ?? spec.key, renewedTime: Math.max(mark.renewedTime, draft.stamp.time) });
  return { status: { key: spec.key, state: "COMPLETE", next: null, noFireReason: reason }, changed: old !== undefined };
}

/** Where its slots are known to be spent, or may be, there is no trigger to store. */
function whyNotStored(
  draft: JobDraft,
  { spec: { timing }, initial }: TriggerDefinition,
  { trigger: old, mark }: Predecessor,
  how: Submission,
): NoFireReason | undefined {
  const at = oneShotTime(timing);
  if (mark) {
    const { ending, timing: timingHash } = mark.detail;
    const hasFinished =
      ending !== "removed" && timingHash === digest(timing) && (at !== undefined || !how.restarts(mark));
    if (hasFinished || mark.oneShotTime !== undefined) return ending === "handler" ? "endedByHandler" : "spent";
  }
  if (how.runsForgotten || initial) return undefined;
  const { forgottenThrough } = draft.surroundings;
  if (at === undefined) return !old && !mark && isOverBy(timing, forgottenThrough) ? "forgotten" : undefined;
  // A one-shot knows only its own time: the job may have spent any other, in any order.
  const oldAt = old && oneShotTime(old.spec.timing);
  const isRemembered = old && (oldAt === undefined ? accountedThrough(old) < at : oldAt === at);
  return at <= forgottenThrough && !isRemembered ? "forgotten" : undefined;
}

/** Stores a changed trigger. Its live runs take its key, data and priority, and a new group's pause takes effect. */
function respecify(draft: JobDraft, old: Trigger, changed: Trigger): Trigger {
  const { key, priority } = changed.spec;
  const triggerKey = sameKey(key, draft.job.key) ? undefined : key;
  const data = Object.keys(changed.spec.data).length > 0 ? changed.spec.data : undefined;
  draft.runs = draft.runs.map((run) =>
    draft.isRunOf(old, run) ? withDetail({ ...run, priority }, { triggerKey, data }) : run,
  );
  draft.putTrigger(changed);
  if (key.group === old.spec.key.group) return changed;
  applyPauses(draft, (each) => each?.id === old.id);
  lift(draft);
  return draft.triggers.find(({ id }) => id === old.id) ?? changed;
}

/** Where the successor counts its slots from, and how far it has come. Its `next` is yet to be worked out. */
function inheritedProgress(
  draft: JobDraft,
  plan: Plan,
  { initial }: TriggerDefinition,
  { trigger: old, mark }: Predecessor,
  how: Submission,
): Progress {
  const { timing } = plan;
  const fresh = begin(plan, draft.madeTime);
  if (old && !old.corrupt) {
    if (gridHash(old.spec.timing) === gridHash(timing)) return { ...old.progress, owed: undefined };
    if (isOneShot(plan)) return fresh;
    // A rule keeps its rhythm, and its COUNT goes on, when only its end or its dates change.
    const isSameRule = timing.schedule.kind === "recurrence" && scheduleHash(old.spec.timing) === scheduleHash(timing);
    const keepsStart = timing.startTime === undefined && (isSameRule || !isRelative(timing));
    return {
      ...fresh,
      start: keepsStart ? Math.min(old.progress.start, fresh.start) : fresh.start,
      previous: old.progress.previous,
    };
  }
  const isRenewed = mark?.detail.progress && mark.detail.ending === undefined && mark.detail.grid === gridHash(timing);
  if (isRenewed && !(isRelative(timing) && how.restarts(mark))) return mark.detail.progress as Progress;
  if (!initial) return fresh;
  const { start = fresh.start, previous = null, timesTriggered, repeatCount = fresh.repeatCount } = initial;
  return { ...fresh, start, previous, timesTriggered, repeatCount };
}

/** The latest slot that the marks show to be accounted for under a trigger's key or id. */
function markedThrough(draft: JobDraft, { key }: TriggerSpec, id: number): number {
  const own = draft.marks.filter(
    (mark) => mark.triggerId === id || (mark.key && sameKey(mark.key, key) && mark.oneShotTime !== undefined),
  );
  return own.reduce(
    (latest, { through }) => (through <= draft.stamp.time ? Math.max(latest, through) : latest),
    -Infinity,
  );
}

/** Where a successor's own slots begin. */
interface Beginning {
  /** Its slots are those after this instant. */
  after: number;
  /** Whether the ones that have passed are recorded as skipped, where otherwise it would owe them. */
  skipsPast: boolean;
  /** Whether earlier slots were left out because the history no longer shows if they ran. */
  isForgotten?: boolean;
}

/** A one-shot's time is its slot, unless the predecessor has run it. If it was owed, it still is. */
function oneShotBeginning(
  draft: JobDraft,
  { trigger: old, mark }: Predecessor,
  { id, at, handed }: { id: number; at: number; handed?: HandOver },
  usual: Beginning,
): Beginning {
  const wasFired = old?.state === "COMPLETE" && oneShotTime(old.spec.timing) === at;
  const ranAsSlot = (old ?? mark) && draft.hasRun({ jobId: draft.job.id, triggerId: id, scheduledTime: at });
  return { after: wasFired || ranAsSlot ? at : usual.after, skipsPast: usual.skipsPast && !handed?.taken.includes(at) };
}

/** A repeating trigger that is handed nothing begins after every slot that is accounted for, or may have been. */
function repeatingBeginning(
  draft: JobDraft,
  { spec, initial }: TriggerDefinition,
  { trigger: old, mark }: Predecessor,
  how: Submission,
  usual: Beginning,
): Beginning {
  const { forgottenThrough } = draft.surroundings;
  const after = Math.max(usual.after, old ? accountedThrough(old) : -Infinity);
  const mayHaveRun = !old && !mark && !initial && !how.runsForgotten && spec.timing.startTime !== undefined;
  return mayHaveRun && after < forgottenThrough
    ? { ...usual, after: forgottenThrough, isForgotten: true }
    : { ...usual, after };
}

/** Keeps the predecessor's id and pause, and whichever of its owed slots and runs fit the new timing. */
function storeSuccessor(
  draft: JobDraft,
  definition: TriggerDefinition,
  predecessor: Predecessor,
  how: Submission,
): Stored {
  const { spec, initial } = definition;
  const { trigger: old, mark } = predecessor;
  const { job, madeTime } = draft;
  const plan = draft.plan(spec);
  const at = oneShotTime(spec.timing);
  let progress = inheritedProgress(draft, plan, definition, predecessor, how);
  // An interval that begins now has slots of its own, even if a predecessor fired at this very instant.
  const beginsNow = !old && isRelative(spec.timing) && progress.previous === null && progress.start === madeTime;
  const id = old?.id ?? (mark && !(beginsNow && mark.through >= madeTime) ? mark.triggerId : draft.newId());
  const marked = markedThrough(draft, spec, id);
  const handed =
    old && old.state !== "COMPLETE" ? handOverSlots(draft, old, { plan, progress }, how.action) : undefined;

  let beginning: Beginning = {
    after: Math.min(progress.start, madeTime) - 1,
    skipsPast: how.skipsPast === "all" || (at === undefined && (how.skipsPast === "repeating" || Boolean(old ?? mark))),
  };
  if (at !== undefined) {
    beginning = oneShotBeginning(draft, predecessor, { id, at, handed }, beginning);
  } else if (handed) {
    beginning = { after: handed.taken.length > 0 ? handed.after : Math.max(handed.after, marked), skipsPast: false };
    progress = { ...progress, owed: handed.owed };
  } else if (!beginsNow) {
    const afterMarks = { ...beginning, after: Math.max(beginning.after, marked) };
    beginning = repeatingBeginning(draft, definition, predecessor, how, afterMarks);
  }
  const { after, skipsPast } = beginning;
  let reason: NoFireReason = beginning.isForgotten ? "forgotten" : "spent";

  let trigger: Trigger = {
    id,
    namespace: job.namespace,
    jobId: job.id,
    jobKey: job.key,
    spec,
    progress: goOnAfter(plan, progress, after),
    mark: after,
    hold: old?.hold,
    state: old?.state === "PAUSED" ? "PAUSED" : "WAITING",
    wasBlocked: Boolean(old?.wasBlocked && handed?.taken.length),
    paused: old ? old.paused : initial?.paused ? draft.stamp : undefined,
    // A copy that gains a property is several times slower to make.
    acquiredBy: undefined,
    excludedTime: undefined,
  };
  if (!old && initial?.next !== undefined) {
    trigger = { ...trigger, progress: { ...progress, next: initial.next }, mark: undefined };
  } else if (skipsPast && after < madeTime - 1 && progress.start < madeTime) {
    const passed = skipPastSlots(draft, trigger, plan);
    if (passed.mark !== after) reason = "past";
    trigger = passed;
  }

  const keepsRuns = old !== undefined && handOverRuns(draft, old, { plan, progress }, how.action);
  if (trigger.progress.next === null && !keepsRuns) {
    const hasRunItsCourse =
      how.skipsPast === "all" ||
      reason === "forgotten" ||
      at !== undefined ||
      (old ? old.state === "COMPLETE" : (mark ?? marked >= progress.start));
    const isPastOneShot = at !== undefined && reason === "past";
    if (!isPastOneShot && (!hasRunItsCourse || begin(plan, 0).next === null)) throw neverFires(spec, how.field);
    if (reason === "forgotten") return { status: statusOf({ ...trigger, state: "COMPLETE" }, reason), changed: false };
  }

  if (at === undefined && draft.marks.length > 0)
    draft.marks = draft.marks.filter((each) => each.triggerId !== id || each.oneShotTime !== undefined);
  draft.noteReplaced(id);
  trigger.excludedTime = firstExcluded(plan, trigger.progress, Math.max(after, madeTime - 1));
  if (!old) {
    const stored = restTrigger(draft, trigger);
    // Any live runs under its id are those of a predecessor that is gone, and must not keep it or its job alive.
    if (stored.state === "COMPLETE") draft.keepOnlyMark(stored);
    return { status: statusOf(stored, reason), changed: true };
  }

  const oldAt = old.corrupt ? undefined : oneShotTime(old.spec.timing);
  if (oldAt !== at && !(oldAt !== undefined && handed?.taken.includes(oldAt)))
    draft.remember({ ...old, mark: handed?.mark ?? old.mark });
  draft.record(
    how.action,
    keyText(old.spec.key),
    old.progress.next === trigger.progress.next ? null : old.progress.next,
  );
  return { status: statusOf(respecify(draft, old, restTrigger(draft, trigger)), reason), changed: true };
}

/** Records the slots before the request as already past. */
function skipPastSlots(draft: JobDraft, trigger: Trigger, plan: Plan): Trigger {
  const until = draft.madeTime - 1;
  const mark = draft.account(trigger, (ledger) => {
    ledger.skip(until, [otherwise({ reason: "past", by: draft.stamp })]);
    return ledger.mark;
  });
  return { ...trigger, mark, progress: goOnAfter(plan, trigger.progress, until) };
}

function neverFires({ timing }: TriggerSpec, field: string): Refusal {
  const because = timing.calendar ? " outside its calendar's exclusions" : "";
  return new Refusal(
    "invalidArgument",
    "NEVER_FIRES",
    `it never fires: the schedule has no occurrence left${because}`,
    field,
  );
}
