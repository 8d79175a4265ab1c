import { wholeGroupKey } from "../../domain/incidents/incident.ts";
import type { InboxSign, RefusedCommand } from "../../domain/incidents/signs.ts";
import { type Key, keyId } from "../../domain/key.ts";
import { cut } from "../../domain/run-lifecycle.ts";
import { LIMITS } from "../../limits.ts";
import type { Session } from "../../store/database.ts";
import { findJobsByKey } from "../../store/jobs.ts";
import { findTriggerOwners } from "../../store/triggers.ts";
import { reachOf } from "../edits/inbox-reach.ts";

export type InboxOutcome = ({ isRefused: true } & RefusedCommand) | { isRefused: false; jobKey: Key };

/** A command may have been refused for its very key, which must still fit a column. */
const storable = (text: string): string => cut(text.toWellFormed().replaceAll("\0", "\uFFFD"), LIMITS.key_length);

function keyNamedBy({ command, request }: InboxSign): Key | undefined {
  const reach = reachOf(command, request);
  const key = reach?.scope === "group" ? wholeGroupKey(reach.group) : reach?.scope === "keys" && reach.keys[0];
  return key ? { group: storable(key.group), name: storable(key.name) } : undefined;
}

/** Finds the job of each command. A command for a trigger that is gone stands under the trigger's key. */
export async function inboxOutcomes(tx: Session, namespace: string, signs: InboxSign[]): Promise<InboxOutcome[]> {
  const named = signs.map(keyNamedBy);
  const triggerKeys = signs.map(({ command }, index) =>
    /^\s*(re|un)schedule/i.test(command) ? named[index] : undefined,
  );
  const owners = await findTriggerOwners(
    tx,
    namespace,
    triggerKeys.filter((key) => key !== undefined),
  );
  const ownerOf = new Map(owners.map(({ triggerKey, jobKey }) => [keyId(triggerKey), jobKey]));
  const jobKeys = triggerKeys.map((key, index) => (key && ownerOf.get(keyId(key))) ?? named[index]);
  const refusedKeys = jobKeys.flatMap((key, index) => (key && signs[index]?.error !== undefined ? key : []));
  const handlers = new Map(
    (await findJobsByKey(tx, namespace, refusedKeys)).map((job) => [keyId(job.key), job.handler]),
  );

  return signs.flatMap(({ inboxId, command, error }, index): InboxOutcome | [] => {
    const jobKey = jobKeys[index];
    // Running a job once leaves its schedule as the refused command found it.
    if (error === undefined) return jobKey && !/runjob/i.test(command) ? { isRefused: false, jobKey } : [];
    const handler = (jobKey && handlers.get(keyId(jobKey))) ?? "";
    return { isRefused: true, inboxId, jobKey, handler, reason: `${command.trim()} in row ${inboxId}: ${error}` };
  });
}
