// The body of a call. It is the only place where a job's text goes.

import type { Run } from "../../../sdk/index.ts";
import { isNoticeJob } from "../../domain/incidents/notices.ts";
import { showKey } from "../show.ts";

export const BODY_FORMS = ["run", "data", "payload", "chat"] as const;
export type BodyForm = (typeof BODY_FORMS)[number];

export function bodyOf(run: Run, namespace: string, form: BodyForm): Buffer {
  if (form === "payload") return Buffer.from(run.payload);
  const json = form === "run" ? runJson(run, namespace) : form === "data" ? run.data : { text: chatText(run) };
  return Buffer.from(JSON.stringify(json));
}

/** The fields are named and spelled as in the API's JSON for a FiredRun. */
function runJson(run: Run, namespace: string): object {
  const { runId, attempt, handler, jobKey, triggerKey, scheduledTime, data, payload, version } = run;
  return {
    runId,
    attempt,
    namespace,
    handler,
    tenant: run.tenant || undefined,
    jobKey,
    triggerKey,
    scheduledTime,
    data,
    payload: payload.length > 0 ? Buffer.from(payload).toString("base64") : undefined,
    version: version?.toString(),
    // A chat webhook refuses a body without this, and a notice that fails tells nobody.
    text: isNoticeJob(jobKey) ? chatText(run) : undefined,
  };
}

/** Slack reads <!channel> as a mention and <URL|words> as a link, and asks for these three escapes and no others. */
function chatText({ data, jobKey }: Run): string {
  const text = data.text || `${showKey(jobKey)} is due`;
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
