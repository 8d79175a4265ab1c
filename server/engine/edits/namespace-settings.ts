// The commands on a namespace's pause and its handlers' pauses and limits.

import type { Answer, Edit } from "../../domain/commands.ts";
import { runId } from "../../domain/run.ts";
import type { HandlerSettings } from "../../domain/settings.ts";
import { resumeAllGroups } from "../../store/groups.ts";
import { saveHandler } from "../../store/handlers.ts";
import { pausedJobs } from "../../store/job-searches.ts";
import { saveNamespacePause, savePastPause, saveSettingsVersion } from "../../store/namespaces.ts";
import { findExecuting } from "../../store/runs.ts";
import { loadSettings } from "../../store/settings.ts";
import { wakeQueuesOfHandler } from "../../store/tenant-queues.ts";
import { resumeAllTenants } from "../../store/tenants.ts";
import type { Transaction } from "../transaction.ts";
import { resume } from "./job-commands.ts";
import { NAMED, type RunStep, recordWide, visitJobs } from "./visit-jobs.ts";

const UNLIMITED: HandlerSettings = { maxConcurrency: 0, rate: 0, ratePeriodMs: 1000 };

/** When this returns, no transaction is starting runs under the old settings, and none can until this one ends. */
async function changeSettings(tx: Transaction, write: () => Promise<unknown>): Promise<void> {
  const before = await tx.settings();
  await saveSettingsVersion(tx, tx.namespace, tx.newId());
  await write();
  const settings = await loadSettings(tx, tx.namespace);
  // Blocked triggers record their slots only when they next fire, and must then still know what held them.
  const lifted = [null, ...before.handlers.keys()].flatMap((handler) => {
    const [was, is] = [before, settings].map((each) => (handler === null ? each : each.handlers.get(handler))?.paused);
    return was && !is ? { ...was, handler, resumedTime: tx.now } : [];
  });
  for (const pause of lifted) await savePastPause(tx, tx.namespace, tx.newId(), pause);
  tx.adoptSettings({ ...settings, pastPauses: [...lifted, ...settings.pastPauses] });
}

async function changeHandler(tx: Transaction, handler: string, change: Partial<HandlerSettings>): Promise<void> {
  const before = (await tx.settings()).handlers.get(handler) ?? UNLIMITED;
  const settings = { ...before, ...change };
  await changeSettings(tx, () => saveHandler(tx, tx.namespace, handler, settings));
  const gapOf = ({ ratePerTenant, ratePeriodMs }: HandlerSettings) => ratePerTenant && ratePeriodMs / ratePerTenant;
  const hasNewPace = gapOf(before) !== gapOf(settings);
  if (hasNewPace || before.maxConcurrencyPerTenant !== settings.maxConcurrencyPerTenant)
    await wakeQueuesOfHandler(tx, tx.namespace, handler, tx.now, hasNewPace);
}

export async function setLimits(
  tx: Transaction,
  actor: string,
  handler: string,
  limits: Partial<HandlerSettings>,
): Promise<Answer> {
  await changeHandler(tx, handler, limits);
  recordWide(tx, actor, "limits set", `handler ${handler}`);
  return { outcome: "updated" };
}

/** Without a handler, of the whole namespace. */
export async function setPaused(
  tx: Transaction,
  actor: string,
  handler: string | undefined,
  pause: boolean,
): Promise<Answer> {
  const settings = await tx.settings();
  const changed = pause !== ((handler === undefined ? settings : settings.handlers.get(handler))?.paused !== undefined);
  if (changed) {
    const paused = pause ? { actor, time: tx.now } : undefined;
    if (handler === undefined) await changeSettings(tx, () => saveNamespacePause(tx, tx.namespace, paused));
    else await changeHandler(tx, handler, { paused });
    recordWide(tx, actor, pause ? "paused" : "resumed", handler === undefined ? "namespace" : `handler ${handler}`);
  }
  const begun = pause ? await findExecuting(tx, tx.namespace, NAMED, handler) : [];
  return { outcome: changed ? "updated" : "unchanged", begun: begun.map(runId) };
}

export async function resumeAll(step: RunStep, edit: Edit): Promise<Answer> {
  const { namespace, actor } = edit;
  let changed = false;
  await visitJobs(step, {
    author: edit,
    searches: pausedJobs(namespace),
    async prepare(tx) {
      const { paused, handlers } = await tx.settings();
      const pausedHandlers = [...handlers].filter(([, settings]) => settings.paused);
      await changeSettings(tx, async () => {
        await saveNamespacePause(tx, namespace, undefined);
        for (const [name, settings] of pausedHandlers)
          await saveHandler(tx, namespace, name, { ...settings, paused: undefined });
      });
      const resumed = (await resumeAllGroups(tx, namespace)) + (await resumeAllTenants(tx, namespace));
      changed = resumed + pausedHandlers.length > 0 || paused !== undefined;
      recordWide(tx, actor, "resumed", "all");
    },
    visit: (draft) => resume(draft),
    collect({ outcome }) {
      changed ||= outcome === "updated";
    },
  });
  return { outcome: changed ? "updated" : "unchanged" };
}
