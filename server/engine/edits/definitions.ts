// The commands that define a job and its triggers.

import { invalid, Refusal } from "../../errors.ts";
import { checkLimit, dataBytes } from "../../limits.ts";
import { begin, ScheduleError } from "../../schedule/index.ts";
import { keyText, type Stamp, sameKey, type Trigger, type TriggerSpec } from "../../store/model.ts";
import type { Answer, ScheduleCommand, TriggerDefinition, TriggerStatus } from "../commands.ts";
import { readmit, withDetail } from "../runs/lifecycle.ts";
import { canonical, definitionHash, isOneShotHash, timingHash } from "./digest.ts";
import { inField, type JobDraft } from "./draft.ts";

/** How many finished triggers a job remembers, beside those that it has. */
const FINISHED_KEPT = 100;

export const statusOf = ({ spec, state, progress }: Trigger): TriggerStatus => ({
  key: spec.key,
  state,
  next: progress.next,
});

export function answer(draft: JobDraft, outcome: Answer["outcome"], triggers = draft.triggers): Answer {
  return { outcome, etag: String(draft.job.revision), triggers: triggers.map(statusOf), begun: draft.begun };
}

const hashOf = (trigger: Trigger) => (trigger.corrupt ? "" : timingHash(trigger.spec.timing));

function take<T>(list: T[], wanted: (item: T) => boolean): T | undefined {
  const index = list.findIndex(wanted);
  return index < 0 ? undefined : list.splice(index, 1)[0];
}

/** The timings of the triggers that have run their course, which must not run again if they are submitted again. */
function finishedHashes(draft: JobDraft): string[] {
  const finished = [...draft.job.timingHashes];
  for (const hash of draft.triggers.map(hashOf)) take(finished, (each) => each === hash);
  // A timing that was changed in SQL has left its old hash behind, and that has not finished.
  const changedInSql = draft.triggers.length - (draft.job.timingHashes.length - finished.length);
  return changedInSql > 0 ? [] : finished;
}

/** Runs an edit of single triggers, and keeps the job's list of timings in step. */
function editTriggers<T>(draft: JobDraft, edit: () => T): T {
  const finished = finishedHashes(draft).slice(-FINISHED_KEPT);
  const result = edit();
  checkLimit("triggers_per_job", draft.triggers.length, "trigger");
  const triggerBytes = draft.triggers.reduce((sum, { spec }) => sum + dataBytes(spec.data), 0);
  if (triggerBytes > 0) checkLimit("job_bytes", draft.job.contentBytes + triggerBytes, "trigger.data");
  draft.revise({ timingHashes: [...finished, ...draft.triggers.map(hashOf)] });
  return result;
}

function mustAdd(
  draft: JobDraft,
  field: string,
  definition: TriggerDefinition,
  fromNow: boolean,
  paused?: Stamp,
): Trigger {
  const trigger = inField(field, () => draft.addTrigger(definition, { fromNow, paused }));
  if (trigger) return trigger;
  const because = definition.spec.timing.calendar ? " outside its calendar's exclusions" : "";
  throw new Refusal(
    "invalidArgument",
    "NEVER_FIRES",
    `it never fires: the schedule has no occurrence left${because}`,
    field,
  );
}

/** Changes all but the timing, so the trigger keeps its place in its schedule and its runs. */
function respecify(draft: JobDraft, trigger: Trigger, spec: TriggerSpec): Trigger {
  const triggerKey = sameKey(spec.key, draft.job.key) ? undefined : spec.key;
  const data = Object.keys(spec.data).length > 0 ? spec.data : undefined;
  draft.runs = draft.runs.map((run) =>
    run.triggerId === trigger.id ? withDetail({ ...run, priority: spec.priority }, { triggerKey, data }) : run,
  );
  const changed = draft.changeTrigger(trigger, { spec });
  if (spec.key.group === trigger.spec.key.group) return changed;
  draft.hold((each) => each === changed);
  draft.lift();
  return draft.triggers.find(({ id }) => id === trigger.id) ?? changed;
}

const isAsSpecified = (trigger: Trigger, spec: TriggerSpec) =>
  !trigger.corrupt && canonical(trigger.spec) === canonical(spec);

export function schedule(draft: JobDraft, command: ScheduleCommand, traceparent: string | undefined): Answer {
  const wasLive = draft.live;
  const finished = finishedHashes(draft);
  const hashes = command.triggers.map(({ spec }) => timingHash(spec.timing));

  // Pair each submitted trigger with a stored one of the same timing, by key where there is a choice.
  const stored = draft.triggers.map((trigger) => ({ trigger, hash: hashOf(trigger) }));
  const twins = command.triggers
    .map(({ spec }, index) =>
      take(stored, ({ trigger, hash }) => hash === hashes[index] && sameKey(trigger.spec.key, spec.key)),
    )
    .map((twin, index) => (twin ?? take(stored, ({ hash }) => hash === hashes[index]))?.trigger);
  const hasFinished = hashes.map(
    (hash, index) => !twins[index] && take(finished, (each) => each === hash) !== undefined,
  );

  const hash = definitionHash(command.job);
  const before = draft.job;
  const sameJob = hash === before.definitionHash && !before.corrupt;
  const sameTriggers = command.triggers.every(({ spec }, index) => {
    const twin = twins[index];
    return twin ? isAsSpecified(twin, spec) : hasFinished[index];
  });
  if (sameJob && sameTriggers && stored.length === 0) return answer(draft, "unchanged");
  if (wasLive && !command.replace) {
    const message = `job ${keyText(draft.job.key)} exists with a different definition; set replace to overwrite it`;
    throw new Refusal("alreadyExists", "JOB_EXISTS", message);
  }

  const { content, handler } = command.job;
  const definition = {
    ...command.job,
    definitionHash: hash,
    contentBytes: dataBytes(content.data) + content.payload.length,
  };
  // Data that a handler has set survives an edit of the triggers alone.
  draft.revise({
    ...(sameJob && wasLive ? {} : definition),
    // A one-shot time stays spent through later definitions, so that a late retry of an old request runs nothing.
    timingHashes: [...finished.filter(isOneShotHash).slice(-FINISHED_KEPT), ...hashes],
    traceparent,
    deleted: false,
    corrupt: undefined,
    paused: wasLive ? draft.job.paused : undefined,
  });
  draft.runs = draft.runs.map((run) => (run.handler === handler || run.detail.stop ? run : { ...run, handler }));
  for (const { trigger } of stored) draft.removeTrigger(trigger, "replaced");
  if (wasLive && stored.length === 0) draft.record("replaced");

  for (const [index, submitted] of command.triggers.entries()) {
    const { spec } = submitted;
    const twin = twins[index];
    if (twin && !isAsSpecified(twin, spec)) respecify(draft, twin, spec);
    if (twin || hasFinished[index]) continue;
    const field = `triggers[${index}]`;
    const paused = stored.find(({ trigger }) => sameKey(trigger.spec.key, spec.key))?.trigger.paused;
    if (!command.skipPast) mustAdd(draft, field, submitted, wasLive, paused);
    else if (!isPastOneShot(spec, draft.stamp.time)) inField(field, () => addUnlessOver(draft, submitted, paused));
  }
  if (before.policy.overlap !== draft.job.policy.overlap) draft.runs = readmit(draft.runs, draft.job.policy);
  for (const trigger of before.corrupt ? draft.triggers : []) {
    if (trigger.state === "ERROR" && trigger.progress.next !== null) draft.restTrigger(trigger, { error: undefined });
  }
  return answer(draft, wasLive ? "updated" : "created");
}

function isPastOneShot({ timing: { schedule, startTime } }: TriggerSpec, now: number): boolean {
  if (schedule.kind === "once") return schedule.at < now;
  return schedule.kind === "interval" && schedule.repeatCount === 0 && (startTime ?? now) < now;
}

/** A schedule that has run its course is left out. One that never had an occurrence is a mistake. */
function addUnlessOver(draft: JobDraft, definition: TriggerDefinition, paused: Stamp | undefined): void {
  if (draft.addTrigger(definition, { fromNow: true, paused })) return;
  if (begin(draft.plan(definition.spec), 0).next === null) throw new ScheduleError("", "it never fires");
}

export function addTrigger(draft: JobDraft, definition: TriggerDefinition): Answer {
  const { spec } = definition;
  const existing = draft.triggers.find((trigger) => sameKey(trigger.spec.key, spec.key));
  if (existing && isAsSpecified(existing, spec)) return answer(draft, "unchanged", [existing]);
  if (existing) {
    const message = `trigger ${keyText(spec.key)} exists with a different definition; reschedule it, or give another key`;
    throw new Refusal("alreadyExists", "TRIGGER_EXISTS", message);
  }
  if (isPastOneShot(spec, draft.stamp.time + 1) && finishedHashes(draft).includes(timingHash(spec.timing))) {
    return { ...answer(draft, "unchanged"), triggers: [{ key: spec.key, state: "COMPLETE", next: null }] };
  }
  const added = editTriggers(draft, () => mustAdd(draft, "trigger", definition, false));
  draft.record("trigger added", keyText(spec.key));
  return answer(draft, "created", [added]);
}

export function reschedule(draft: JobDraft, old: Trigger, definition: TriggerDefinition): Answer {
  const { spec } = definition;
  if (isAsSpecified(old, spec)) return answer(draft, "unchanged", [old]);
  if (draft.triggers.some((trigger) => trigger !== old && sameKey(trigger.spec.key, spec.key))) {
    throw invalid("trigger.key", `the job has another trigger ${keyText(spec.key)}`);
  }
  const trigger = editTriggers(draft, () => {
    if (hashOf(old) === timingHash(spec.timing)) {
      draft.record("replaced", keyText(spec.key));
      return respecify(draft, old, spec);
    }
    draft.removeTrigger(old, "rescheduled");
    return mustAdd(draft, "trigger", definition, true, old.paused);
  });
  return answer(draft, "updated", [trigger]);
}

export function unschedule(draft: JobDraft, trigger: Trigger): Answer {
  editTriggers(draft, () => draft.removeTrigger(trigger, "unscheduled"));
  return answer(draft, "deleted", []);
}

export function deleteJob(draft: JobDraft): Answer {
  const wasLive = draft.live;
  const soonest = Math.min(...draft.triggers.map(({ progress }) => progress.next ?? Infinity));
  draft.triggers = [];
  draft.stopRuns(() => true, "deleted", true);
  draft.revise({ deleted: true, definitionHash: "", timingHashes: [], paused: undefined, endedTime: draft.stamp.time });
  draft.record("deleted", "", Number.isFinite(soonest) ? soonest : null);
  return answer(draft, wasLive ? "deleted" : "unchanged");
}
