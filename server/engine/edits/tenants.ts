// The commands on a whole tenant.

import type { Answer, Edit } from "../../domain/commands.ts";
import { applyPauses, lift } from "../../domain/edits/pauses.ts";
import { jobsOfTenant } from "../../store/job-searches.ts";
import { findPausedTenants, saveTenantPause } from "../../store/tenants.ts";
import { deleteWork } from "./groups.ts";
import { addNamed, type RunStep, recordWide, visitJobs } from "./visit-jobs.ts";

/** The jobs are visited even if the tenant was already as asked, so that a repeated call finishes an interrupted one. */
export async function setTenantPaused(step: RunStep, edit: Edit, tenant: string, pause: boolean): Promise<Answer> {
  const { namespace, actor } = edit;
  const begun: string[] = [];
  let changed = false;
  await visitJobs(step, {
    author: edit,
    searches: [jobsOfTenant(namespace, tenant, true)],
    async prepare(tx) {
      changed = pause !== (await findPausedTenants(tx, namespace, [tenant])).has(tenant);
      if (!changed) return;
      await saveTenantPause(tx, namespace, tenant, pause ? { actor, time: tx.now } : undefined);
      recordWide(tx, actor, pause ? "paused" : "resumed", `tenant ${tenant}`);
    },
    visit(draft) {
      if (pause) applyPauses(draft, () => true);
      else lift(draft);
      return draft.begun;
    },
    collect: (ids) => addNamed(begun, ids),
  });
  return { outcome: changed ? "updated" : "unchanged", begun };
}

export async function deleteTenant(step: RunStep, edit: Edit, tenant: string): Promise<Answer> {
  const { visit, collect, finish } = deleteWork();
  await visitJobs(step, { author: edit, searches: [jobsOfTenant(edit.namespace, tenant)], visit, collect });
  return finish();
}
