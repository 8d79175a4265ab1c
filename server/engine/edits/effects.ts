// What a handler's result may do to its job: set data, and end triggers.

import { dataBytes, LIMITS } from "../../limits.ts";
import { findJobBriefs } from "../../store/jobs.ts";
import { type JobContent, keyText, type Run, runId } from "../../store/model.ts";
import type { Result } from "../commands.ts";
import type { Transaction } from "../transaction.ts";
import type { JobDraft } from "./draft.ts";
import { Workspace } from "./workspace.ts";

/** Each job's whole content is read, so few are held at once. */
const JOBS_AT_ONCE = 100;

export interface Effect {
  run: Run;
  result: Result;
  warn(warning: string): void;
}

export async function applyEffects(tx: Transaction, all: Effect[]): Promise<void> {
  for (let from = 0; from < all.length; from += JOBS_AT_ONCE) {
    const effects = all.slice(from, from + JOBS_AT_ONCE);
    const jobIds = effects.map(({ run }) => run.jobId);
    const workspace = await Workspace.load(tx, { jobIds });
    const briefs = await findJobBriefs(tx, jobIds, Number.MAX_SAFE_INTEGER);
    for (const effect of effects) {
      const brief = briefs.get(effect.run.jobId);
      if (!brief?.content) continue;
      const stored = brief.content;
      workspace.edit(brief.key, `run ${runId(effect.run)}`, (draft) => {
        setData(draft, draft.job.content ?? stored, effect);
        endTriggers(draft, effect);
      });
    }
    await workspace.save();
  }
}

function setData(draft: JobDraft, content: JobContent, { result, warn }: Effect): void {
  if (Object.keys(result.setData ?? {}).length === 0) return;
  const data = { ...content.data, ...result.setData };
  const contentBytes = dataBytes(data) + content.payload.length;
  if (contentBytes > LIMITS.job_bytes)
    warn(`set_data would take the job over the limit job_bytes of ${LIMITS.job_bytes}`);
  else draft.job = { ...draft.job, content: { ...content, data }, contentBytes, revision: draft.newId() };
}

/** They finish as if their schedules had, so submitting the job again does not bring them back. */
function endTriggers(draft: JobDraft, { run, result }: Effect): void {
  if (!result.end) return;
  const ending = draft.triggers.filter(({ id }) => result.end === "job" || id === run.triggerId);
  for (const trigger of ending) {
    draft.restTrigger(trigger, { progress: { ...trigger.progress, next: null }, error: undefined });
    draft.stopRuns((other) => other.triggerId === trigger.id && other.seq !== run.seq, "ended", false);
    if (trigger.progress.next !== null) draft.record("unscheduled", keyText(trigger.spec.key), trigger.progress.next);
  }
}
