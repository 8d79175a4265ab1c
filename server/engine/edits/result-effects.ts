// What a handler's result may do to its job: set data, and end triggers. It acts only on what it ran under.

import type { Result } from "../../domain/commands.ts";
import type { JobDraft } from "../../domain/edits/draft.ts";
import { restTrigger } from "../../domain/edits/pauses.ts";
import type { JobContent } from "../../domain/job.ts";
import { keyText } from "../../domain/key.ts";
import { type Run, runId } from "../../domain/run.ts";
import { dataBytes, LIMITS } from "../../limits.ts";
import { ALL_CONTENT, findJobBriefs } from "../../store/job-briefs.ts";
import type { Transaction } from "../transaction.ts";
import { Workspace } from "./workspace.ts";

/** Each job's whole content is read, so few are held at once. */
const JOBS_AT_ONCE = 100;

export interface Effect {
  run: Run;
  result: Result;
  warn(warning: string): void;
}

const jobIdsOf = (effects: Effect[]): number[] => effects.map(({ run }) => run.jobId);

export async function applyEffects(tx: Transaction, all: Effect[]): Promise<void> {
  for (let from = 0; from < all.length; from += JOBS_AT_ONCE) {
    const some = all.slice(from, from + JOBS_AT_ONCE);
    for await (const [workspace, effects] of Workspace.inSlices(tx, some, (slice) => ({ jobIds: jobIdsOf(slice) }))) {
      const briefs = await findJobBriefs(tx, jobIdsOf(effects), ALL_CONTENT);
      for (const effect of effects) {
        const brief = briefs.get(effect.run.jobId);
        if (!brief) continue;
        const warnings = workspace.edit(brief.key, { actor: `run ${runId(effect.run)}` }, (draft) => {
          if (draft.job.deleted || draft.job.life !== effect.run.life) {
            return [
              "set_data and end were not applied: the job has been deleted or scheduled anew since this run fired",
            ];
          }
          return [setData(draft, brief.content, effect), endTriggers(draft, effect)].filter(Boolean);
        });
        if (warnings.length > 0) effect.warn(warnings.join("; "));
      }
    }
  }
}

/** Returns a warning if it does not apply. */
function setData(draft: JobDraft, stored: JobContent | undefined, { run, result }: Effect): string | undefined {
  if (Object.keys(result.setData ?? {}).length === 0) return undefined;
  if (run.detail.replaced?.data)
    return "set_data was not applied: an edit has replaced the job's data since this attempt began";
  if (!stored) return "set_data was not applied: the job's row is corrupt";
  const { job } = draft;
  const data = { ...(job.content?.data ?? stored.data), ...result.setData };
  const bytes = dataBytes(data);
  const contentBytes = bytes + stored.payload.length;
  if (contentBytes > LIMITS.job_bytes)
    return `set_data would take the job over the limit job_bytes of ${LIMITS.job_bytes}`;
  const submittedData = job.submittedData && { ...job.submittedData, bytes };
  draft.job = { ...job, content: { data }, contentBytes, submittedData, revision: draft.newId() };
  return undefined;
}

/** They finish as if their schedules had, so submitting the job again does not bring them back. May return a warning. */
function endTriggers(draft: JobDraft, { run, result }: Effect): string | undefined {
  if (!result.end) return undefined;
  const isMeant = (id: number) => result.end === "job" || id === run.triggerId;
  const replaced = run.detail.replaced?.triggerIds?.filter(isMeant) ?? [];
  for (const trigger of draft.triggers.filter(({ id }) => isMeant(id) && !replaced.includes(id))) {
    const { progress } = trigger;
    const mark = draft.skipOwedSlots(trigger, "ended");
    const endedByHandler = trigger.state !== "COMPLETE" || trigger.endedByHandler;
    restTrigger(draft, { ...trigger, progress: { ...progress, next: null }, mark, endedByHandler, error: undefined });
    draft.stopRuns((other) => draft.isRunOf(trigger, other) && other.seq !== run.seq, "ended", false);
    if (progress.next !== null) draft.record("unscheduled", keyText(trigger.spec.key), progress.next);
  }
  return replaced.length > 0
    ? "end was not applied to the triggers that an edit has added or replaced since this attempt began"
    : undefined;
}
