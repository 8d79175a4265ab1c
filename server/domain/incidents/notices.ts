// The job whose runs are notices, and the words in which an incident is told.

import type { JobCommand } from "../commands.ts";
import { type Data, DEFAULT_POLICY } from "../job.ts";
import { type Key, keyText, sameKey } from "../key.ts";
import { cut } from "../run-lifecycle.ts";
import type { Incident, IncidentKind } from "./incident.ts";

/** A namespace has notices exactly while it has this job. */
export const NOTICE_JOB: Key = { group: "DETENT", name: "notices" };

export const isNoticeJob = (key: Key | undefined): boolean => key !== undefined && sameKey(key, NOTICE_JOB);

/** Bounds the notices that pile up for a handler which no worker runs. */
const DELIVER_WITHIN_MS = 7 * 86_400_000;
const REASON_LENGTH = 300;

export function noticeJobCommand(handler: string | undefined): JobCommand {
  if (handler === undefined) return { kind: "delete", jobKey: NOTICE_JOB };
  const job = {
    key: NOTICE_JOB,
    handler,
    description: "Each run tells that an incident has opened or closed.",
    durable: true,
    managedBy: "SetNotifications",
    policy: { ...DEFAULT_POLICY, deliverWithinMs: DELIVER_WITHIN_MS },
    content: { data: {}, payload: new Uint8Array() },
  };
  return { kind: "schedule", job, triggers: [], replace: true, skipPast: false };
}

/** Errors and keys are users' text, and may hold line breaks or a terminal's escapes. */
const oneLine = (text: string): string => text.replace(/[\s\p{Cc}]+/gu, " ").trim();

const TROUBLE_WORDS: Record<IncidentKind, string> = {
  FAILED: "failed",
  WAITING: "is waiting",
  SKIPPED: "was skipped",
  TRIGGER_ERROR: "has a trigger in error",
  REFUSED: "had an inbox command refused",
};

function jobsOf({ scope, jobKey, handler }: Incident, count: string): string {
  if (scope === "JOB") return jobKey ? keyText(jobKey) : "an inbox command";
  return scope === "HANDLER" ? `${count} jobs of handler ${handler}` : `${count} jobs`;
}

/** What is wrong, or was, in one line. */
export function summaryOf(incident: Incident): string {
  const { scope, kind, jobKey, jobCount, reason } = incident;
  const what = jobKey ? `${keyText(jobKey)} ${TROUBLE_WORDS[kind]}` : "An inbox command was refused";
  const count = jobCount > 1 ? jobCount.toLocaleString("en-US") : "Several";
  const others = scope === "JOB" ? "" : `${jobsOf(incident, count)} are in trouble. `;
  return oneLine(`${others}${what}: ${cut(oneLine(reason), REASON_LENGTH)}`);
}

/** The data of the notice that an incident has opened, or that it has closed. */
export function noticeOf(incident: Incident): Data {
  const { id, namespace, kind, jobKey, handler, jobCount, reason, runId, closed } = incident;
  const resolution = closed?.actor === undefined ? closed?.resolution : `${closed.resolution} (${closed.actor})`;
  return {
    event: closed ? "resolved" : "opened",
    text: closed ? oneLine(`Resolved for ${jobsOf(incident, "several")}: ${resolution}`) : summaryOf(incident),
    job: jobKey ? keyText(jobKey) : "",
    incident: String(id),
    kind: kind.toLowerCase().replace("_", " "),
    namespace,
    handler,
    job_count: String(jobCount),
    reason,
    run_id: runId ?? "",
  };
}
