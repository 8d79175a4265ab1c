import { withTenant } from "../run-lifecycle.ts";
import type { JobDraft } from "./draft.ts";
import { applyPauses, lift } from "./pauses.ts";

/** Takes a job's runs and triggers to the tenant that an edit has just given it: out of one's pause, and into the other's. */
export function followTenant(draft: JobDraft): void {
  const { tenant, life } = draft.job;
  draft.runs = draft.runs.map((run) => (run.life === life && !run.detail.stop ? withTenant(run, tenant) : run));
  // A trigger with a new spec is ranked again when it is written, and so takes its turn as this tenant's.
  for (const trigger of draft.triggers) draft.putTrigger({ ...trigger, spec: { ...trigger.spec } });
  const { length } = draft.begun;
  if (tenant !== undefined && draft.surroundings.pausedTenants.has(tenant)) applyPauses(draft, () => true);
  // The answer names only the runs that lost their slots, and those that are merely held keep theirs.
  draft.begun.length = length;
  lift(draft);
}
