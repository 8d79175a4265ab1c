// The commands that define a job and its triggers.

import { invalid, Refusal } from "../../errors.ts";
import { checkLimit, dataBytes } from "../../limits.ts";
import type {
  Answer,
  Forgetful,
  JobDefinition,
  ScheduleCommand,
  TriggerDefinition,
  TriggerStatus,
} from "../commands.ts";
import { DIGESTED_ATTEMPTS, definitionHash, digest } from "../digest.ts";
import type { Job } from "../job.ts";
import { keyText, sameKey } from "../key.ts";
import { readmit } from "../run-lifecycle.ts";
import type { Mark, Trigger } from "../trigger.ts";
import { followTenant } from "./change-tenant.ts";
import type { JobDraft } from "./draft.ts";
import { matchTriggers, type Predecessor } from "./matching.ts";
import { keepHandlerPause, lift, restTrigger } from "./pauses.ts";
import { isAsSpecified, type Stored, statusOf, storeTrigger } from "./succession.ts";

const EMPTY_DATA_HASH = digest({});

export function answer(draft: JobDraft, outcome: Answer["outcome"], triggers: TriggerStatus[]): Answer {
  return { outcome, etag: draft.job.revision ? String(draft.job.revision) : "", triggers, begun: draft.begun };
}

export function schedule(draft: JobDraft, command: ScheduleCommand, traceparent: string | undefined): Answer {
  const before = draft.job;
  const wasInLife = draft.inLife;
  const hash = definitionHash(command.job);
  const isSameJob = hash === before.definitionHash && !before.corrupt && hasSameAttempts(before, command.job);
  if (wasInLife && before.handler !== command.job.handler) keepHandlerPause(draft, before.handler);
  const submitted = command.triggers.map(({ spec }, index) => ({ spec, isUnnamed: command.unnamed?.[index] ?? false }));
  const { predecessors, unmatched } = matchTriggers(draft, submitted, draft.triggers);

  if (!wasInLife) beginLife(draft, command.job, hash);
  else if (!isSameJob) redefine(draft, command.job, hash);
  else if (before.policy.maxAttempts !== command.job.policy.maxAttempts)
    draft.job = { ...before, policy: command.job.policy };
  for (const trigger of unmatched) draft.removeTrigger(trigger, "replaced");
  const stored = command.triggers.map((definition, index) =>
    storeTrigger(draft, definition, predecessors[index] as Predecessor, {
      field: `triggers[${index}]`,
      action: "replaced",
      skipsPast: command.skipPast ? "all" : wasInLife ? "repeating" : "none",
      // A life that follows a delete starts clean, so there is nothing for it to repeat.
      runsForgotten: command.runForgotten ?? before.deleted,
      restarts: ({ detail }: Mark) =>
        !wasInLife && (!isSameJob || (detail.data ?? digest(definition.spec.data)) !== digest(definition.spec.data)),
    }),
  );
  const statuses = () => stored.map(({ status }) => status);
  const changesTriggers = unmatched.length > 0 || stored.some(({ changed }) => changed);

  if (!wasInLife && !draft.inLife) {
    // No life begins, so the last one keeps its content. A key that had none takes this, for the records of its skips.
    if (before.definitionHash === "" && changesTriggers) draft.revise();
    else draft.job = before.revision === 0 ? before : { ...before, renewedTime: draft.stamp.time };
    return answer(draft, "unchanged", statuses());
  }
  if (wasInLife && isSameJob && !changesTriggers) return answer(draft, "unchanged", statuses());
  if (wasInLife && !command.replace) {
    const message = `job ${keyText(draft.job.key)} exists with a different definition; set replace to overwrite it`;
    throw new Refusal("alreadyExists", "JOB_EXISTS", message);
  }

  draft.revise({ traceparent });
  if (wasInLife && draft.audit.length === 0) draft.record("replaced");
  if (!wasInLife) lift(draft);
  if (before.policy.overlap !== draft.job.policy.overlap) draft.runs = readmit(draft.runs, draft.job.policy);
  if (wasInLife && before.tenant !== draft.job.tenant) {
    followTenant(draft);
    for (const result of stored) {
      const trigger = draft.triggers.find(({ spec }) => sameKey(spec.key, result.status.key));
      if (trigger) result.status = statusOf(trigger, result.status.noFireReason);
    }
  }
  for (const trigger of before.corrupt ? draft.triggers : []) {
    if (trigger.state !== "ERROR" || trigger.progress.next === null) continue;
    const result = stored.find(({ status }) => sameKey(status.key, trigger.spec.key)) as Stored;
    result.status = statusOf(restTrigger(draft, { ...trigger, error: undefined }));
  }
  return answer(draft, wasInLife ? "updated" : "created", statuses());
}

/** Format 1 did not store a number of attempts that was then the default, so a job from it may have been given that. */
function hasSameAttempts({ policy, life }: Job, { policy: { maxAttempts } }: JobDefinition): boolean {
  return (
    policy.maxAttempts === maxAttempts || (life === 0 && policy.maxAttempts === 0 && maxAttempts === DIGESTED_ATTEMPTS)
  );
}

function submittedDataOf({ content: { data } }: JobDefinition): NonNullable<Job["submittedData"]> {
  const bytes = dataBytes(data);
  return { hash: Object.keys(data).length === 0 ? EMPTY_DATA_HASH : digest(data), bytes };
}

function withDefinition(
  job: Job,
  definition: JobDefinition,
  hash: string,
  submittedData = submittedDataOf(definition),
): Job {
  const contentBytes = submittedData.bytes + definition.content.payload.length;
  const { tenant } = definition;
  return { ...job, ...definition, tenant, definitionHash: hash, submittedData, contentBytes, corrupt: undefined };
}

function beginLife(draft: JobDraft, definition: JobDefinition, hash: string): void {
  const { job } = draft;
  draft.job = { ...withDefinition(job, definition, hash), life: job.life + 1, deleted: false, paused: undefined };
}

/** What a handler has set in the data survives an edit that leaves the data as it was last submitted. */
function redefine(draft: JobDraft, definition: JobDefinition, hash: string): void {
  const before = draft.job;
  const { content, handler } = definition;
  const submitted = submittedDataOf(definition);
  const hasSameData = before.submittedData
    ? before.submittedData.hash === submitted.hash
    : definitionHash({ ...before, content }) === before.definitionHash;
  if (hasSameData && !before.corrupt && before.definitionHash !== "") {
    const bytes = before.submittedData?.bytes ?? before.contentBytes - content.payload.length;
    const job = withDefinition(before, definition, hash, { ...submitted, bytes });
    draft.job = { ...job, content: { data: before.content?.data, payload: content.payload } };
  } else {
    draft.job = withDefinition(before, definition, hash, submitted);
    draft.noteReplaced("data");
  }
  draft.runs = draft.runs.map((run) =>
    run.handler === handler || run.detail.stop || run.life !== before.life ? run : { ...run, handler },
  );
}

/** Stores one trigger beside the job's others, in the place of `old` if that is given. */
function storeOne(draft: JobDraft, definition: TriggerDefinition, { runForgotten }: Forgetful, old?: Trigger): Stored {
  const { spec } = definition;
  const candidates = old ? [{ ...old, spec: { ...old.spec, key: spec.key } }] : [];
  const [predecessor] = matchTriggers(draft, [{ spec, isUnnamed: false }], candidates).predecessors;
  const stored = storeTrigger(
    draft,
    definition,
    { ...predecessor, trigger: old },
    {
      field: "trigger",
      action: "rescheduled",
      skipsPast: "none",
      runsForgotten: runForgotten ?? false,
      restarts: () => true,
    },
  );
  checkLimit("triggers_per_job", draft.triggers.length, "trigger");
  const triggerBytes = draft.triggers.reduce((sum, each) => sum + dataBytes(each.spec.data), 0);
  if (triggerBytes > 0) checkLimit("job_bytes", draft.job.contentBytes + triggerBytes, "trigger.data");
  if (stored.changed) draft.revise();
  return stored;
}

export function addTrigger(draft: JobDraft, command: { trigger: TriggerDefinition } & Forgetful): Answer {
  const { spec } = command.trigger;
  const existing = draft.triggers.find((trigger) => sameKey(trigger.spec.key, spec.key));
  if (existing && isAsSpecified(existing, spec)) return answer(draft, "unchanged", [statusOf(existing)]);
  if (existing) {
    const message = `trigger ${keyText(spec.key)} exists with a different definition; reschedule it, or give another key`;
    throw new Refusal("alreadyExists", "TRIGGER_EXISTS", message);
  }
  const { status } = storeOne(draft, command.trigger, command);
  if (status.next === null) return answer(draft, "unchanged", [status]);
  draft.record("trigger added", keyText(spec.key));
  return answer(draft, "created", [status]);
}

export function reschedule(draft: JobDraft, old: Trigger, command: { trigger: TriggerDefinition } & Forgetful): Answer {
  const { spec } = command.trigger;
  if (draft.triggers.some((trigger) => trigger !== old && sameKey(trigger.spec.key, spec.key))) {
    throw invalid("trigger.key", `the job has another trigger ${keyText(spec.key)}`);
  }
  const { status, changed } = storeOne(draft, command.trigger, command, old);
  if (status.noFireReason === "forgotten") {
    const message = "its time is older than Detent's memory, and may have run; set run_forgotten to run it regardless";
    throw new Refusal("failedPrecondition", "TIME_FORGOTTEN", message, "trigger");
  }
  if (changed && draft.audit.length === 0) draft.record("replaced", keyText(spec.key));
  return answer(draft, changed ? "updated" : "unchanged", [status]);
}

export function unschedule(draft: JobDraft, trigger: Trigger): Answer {
  draft.removeTrigger(trigger, "unscheduled");
  draft.revise();
  return answer(draft, "deleted", []);
}

/** Covers the key's ended lives too: none of their runs can be retried, and the next life starts clean. */
export function deleteJob(draft: JobDraft): Answer {
  const wasStored = !draft.job.deleted && draft.job.revision !== 0;
  const soonest = Math.min(...draft.triggers.map(({ progress }) => progress.next ?? Infinity));
  for (const trigger of draft.triggers) draft.skipOwedSlots(trigger, "deleted");
  [draft.triggers, draft.marks] = [[], []];
  draft.stopRuns(() => true, "deleted", true);
  draft.revise({
    deleted: true,
    durable: false,
    definitionHash: "",
    firstLife: draft.job.life + 1,
    paused: undefined,
    endedTime: draft.stamp.time,
  });
  draft.record("deleted", "", Number.isFinite(soonest) ? soonest : null);
  return answer(draft, wasStored ? "deleted" : "unchanged", []);
}
