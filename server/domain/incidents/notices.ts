// The job whose runs are notices, and the words in which an incident is told.

import type { JobCommand } from "../commands.ts";
import { DEFAULT_POLICY } from "../job.ts";
import { type Key, keyText } from "../key.ts";
import { cut } from "../run-lifecycle.ts";
import type { Incident, IncidentKind } from "./incident.ts";

/** A namespace has notices exactly while it has this job. */
export const NOTICE_JOB: Key = { group: "DETENT", name: "notices" };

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
  FAILED: "is failing",
  WAITING: "is waiting for a worker",
  SKIPPED: "is being skipped",
  TRIGGER_ERROR: "has a trigger in error",
  REFUSED: "had an inbox command refused",
};

/** What is wrong, or was, in one line. */
export function summaryOf({ scope, kind, jobKey, handler, jobCount, reason }: Incident): string {
  const what = jobKey ? `${keyText(jobKey)} ${TROUBLE_WORDS[kind]}` : "An inbox command was refused";
  const jobs = jobCount > 1 ? `${jobCount.toLocaleString("en-US")} jobs` : "Jobs";
  const others = {
    JOB: "",
    HANDLER: `${jobs} of handler ${handler} are in trouble. `,
    NAMESPACE: `${jobs} are in trouble. `,
  };
  return oneLine(`${others[scope]}${what}: ${cut(oneLine(reason), REASON_LENGTH)}`);
}
