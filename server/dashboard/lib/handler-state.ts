import type { ListHandlersResponse_Handler as Handler } from "../../../gen/detent/v1/queries_pb.ts";
import { minuteMs, msOf } from "./time.ts";
import { counted, formatCount, type Tone } from "./words.ts";

export interface HandlerState {
  label: string;
  tone: Tone;
  detail?: string;
  /** The selection of the Runs view that holds the runs concerned. */
  show: "failed" | "live" | "all";
}

export interface Surroundings {
  now: number;
  namespacePaused: boolean;
  hasIncident: boolean;
}

/** A run that has been ready for less than this is on its way to a worker. */
const waitingAfterMs = 2000;

const severities: Tone[] = ["bad", "held", "busy", "plain", "good"];
export const bySeverity = (a: { tone: Tone }, b: { tone: Tone }) =>
  severities.indexOf(a.tone) - severities.indexOf(b.tone);

/** What is wrong with a handler, worst first. It is green only if it has succeeded lately, and nothing has failed. */
export function statesOf(handler: Handler, around: Surroundings): [HandlerState, ...HandlerState[]] {
  const troubles = [failureOf(handler, around), hindranceOf(handler, around)].filter((state) => state !== undefined);
  const [worst, ...others] = troubles.sort(bySeverity);
  if (worst) return [worst, ...others];
  const { failed = 0, lastSuccessTime } = handler.outcomes ?? {};
  if (handler.watchers === 0) return [{ label: "No watcher", tone: "plain", show: "all" }];
  if (failed > 0)
    return [{ label: "Ready", tone: "plain", detail: `${formatCount(failed)} failed lately`, show: "failed" }];
  return [{ label: "Ready", tone: lastSuccessTime ? "good" : "plain", show: "all" }];
}

function failureOf({ outcomes }: Handler, { now, hasIncident }: Surroundings): HandlerState | undefined {
  const { retrying = 0, failed = 0, lastFailureTime, lastSuccessTime } = outcomes ?? {};
  const counts = [failed > 0 && `${formatCount(failed)} failed`, retrying > 0 && `${formatCount(retrying)} retrying`];
  const detail = counts.filter(Boolean).join(", ");
  const succeededMs = msOf(lastSuccessTime);
  if (failed > 0 && msOf(lastFailureTime) >= succeededMs)
    return { label: "Failing", tone: "bad", detail, show: "failed" };
  if (retrying > 0 && now - succeededMs > minuteMs) return { label: "Failing", tone: "bad", detail, show: "live" };
  if (hasIncident) return { label: "Incident", tone: "bad", detail, show: failed > 0 ? "failed" : "live" };
  return retrying > 0 ? { label: "Retrying", tone: "held", detail, show: "live" } : undefined;
}

function hindranceOf(handler: Handler, { now, namespacePaused }: Surroundings): HandlerState | undefined {
  const { paused, watchers, backlog, executing, capacity, limits, oldestReadyTime } = handler;
  const waiting = backlog > 0 ? `${handler.backlogIsCapped ? "at least " : ""}${counted(backlog, "run")} waiting` : "";
  const held = (label: string, tone: Tone = "held"): HandlerState => ({ label, tone, detail: waiting, show: "live" });
  if (paused) return held("Paused");
  if (namespacePaused) return held("Namespace paused");
  if (!waiting) return undefined;
  if (watchers === 0) return held("No watcher", "bad");
  if (limits?.maxConcurrency && executing >= limits.maxConcurrency) return held("Limited");
  if (executing >= capacity) return held("Full");
  if (limits?.rate) return held("Limited");
  if (limits?.maxConcurrencyPerTenant || limits?.ratePerTenant) return held("Limited by tenant");
  // Its watchers' capacity is shared with their other handlers, so they can be full of those.
  return now - msOf(oldestReadyTime) > waitingAfterMs ? held("Full or stuck") : undefined;
}
