// One attempt as one HTTP call.

import { createHmac } from "node:crypto";
import { type IncomingMessage, type OutgoingHttpHeaders, STATUS_CODES } from "node:http";
import { context, propagation } from "@opentelemetry/api";
import { describeError } from "../../../sdk/errors.ts";
import { type Handler, PermanentError, RetryAfterError, type Run } from "../../../sdk/index.ts";
import type { Attempt } from "../../../sdk/run.ts";
import { messageOf } from "../errors.ts";
import { clip } from "../show.ts";
import { bodyOf } from "./call-body.ts";
import type { Endpoint } from "./endpoint.ts";
import { httpSender, readBody } from "./http-exchange.ts";
import { retryAfterMs } from "./retry-after.ts";

/** These say that the same call will never do. Any other, such as a 404 in the middle of a deploy, may pass. */
const PERMANENT_STATUSES = [400, 410, 422];
const EXCERPT_LENGTH = 300;
const RENEW_MS = 250;
/** A proxy's errors name its URL, password and all. */
const USERINFO = /(?<=:\/\/)\S*@/g;

/** Returns a handler that calls the endpoint for each attempt, and succeeds on a 2xx. */
export function urlHandler(endpoint: Endpoint, namespace: string, keepsOutput: boolean): Handler {
  const { url, method, redactor } = endpoint;
  const send = httpSender(url);
  return async (run) => {
    const { signal } = run;
    const body = endpoint.body && bodyOf(run, namespace, endpoint.body);
    const answer = await send({ method, headers: headersOf(run, endpoint, body), body, signal }).catch((error) => {
      const cause = signal.aborted ? messageOf(signal.reason) : describeError(error).replace(USERINFO, "");
      throw new Error(`no answer from ${url.host}: ${redactor.hide(cause).trim()}`);
    });
    const text = await readAnswer(run, answer, endpoint);
    const { statusCode = 0 } = answer;
    // The endpoint's own words for the status could hold anything.
    const status = `${statusCode} ${STATUS_CODES[statusCode] ?? ""}`.trim();
    if (keepsOutput) run.write(`HTTP ${status}\n${text}`);
    if (statusCode >= 200 && statusCode < 300) return;

    const isRedirect = statusCode >= 300 && statusCode < 400;
    const message = `${url.host} answered ${status}${isRedirect ? ", and no redirect is followed" : ""}`;
    const cause = keepsOutput ? clip(text.replace(/\s+/g, " ").trim(), EXCERPT_LENGTH) : undefined;
    if (PERMANENT_STATUSES.includes(statusCode)) throw new PermanentError(message, { cause });
    const waitMs = retryAfterMs(answer.headers, Date.now());
    throw waitMs ? new RetryAfterError(message, waitMs, { cause }) : new Error(message, { cause });
  };
}

/** The run's id and its trace context are the server's own digits, or have been checked by it. */
function headersOf(run: Run, { headers: fixed, signingKeys }: Endpoint, body: Buffer | undefined): OutgoingHttpHeaders {
  const timestamp = Math.floor(Date.now() / 1000);
  const headers: OutgoingHttpHeaders = { ...fixed, "webhook-id": run.runId, "webhook-timestamp": String(timestamp) };
  if (body) headers["content-length"] = body.length;
  const sign = (key: Buffer) =>
    createHmac("sha256", key)
      .update(`${run.runId}.${timestamp}.`)
      .update(body ?? "")
      .digest("base64");
  if (signingKeys.length > 0) headers["webhook-signature"] = signingKeys.map((key) => `v1,${sign(key)}`).join(" ");
  const { traceparent } = (run as Attempt).fired;
  if (traceparent) headers.traceparent = traceparent;
  // Where this process exports spans, the handler's span becomes the parent.
  propagation.inject(context.active(), headers);
  return headers;
}

/** The body as it may be kept. The status has decided the outcome, so a slow body must not time the attempt out. */
async function readAnswer(run: Run, answer: IncomingMessage, { redactor }: Endpoint): Promise<string> {
  const renewal = setInterval(() => run.heartbeat(), RENEW_MS);
  const { bytes, isWhole } = await readBody(answer);
  clearInterval(renewal);
  if (bytes.includes(0)) return "[the body is not text]";
  const text = bytes.toString();
  return isWhole ? redactor.hide(text) : `${redactor.hideInCutText(text)}\n[the rest of the body was not read]`;
}
