import { create, type MessageInitShape, toJson } from "@bufbuild/protobuf";
import { AttemptOutcome, type AttemptSchema, RunSchema } from "../../../gen/detent/v1/run_pb.ts";
import { type Attempt, runId } from "../../domain/run.ts";
import type { ListedRun } from "../../store/listings/runs.ts";
import { RUN_STATES } from "../enums.ts";
import { toDuration, toTimestamp } from "../fields.ts";
import { toStamp } from "./job-messages.ts";

type RunMessage = MessageInitShape<typeof RunSchema>;

const ATTEMPT_OUTCOMES = {
  succeeded: AttemptOutcome.SUCCEEDED,
  failed: AttemptOutcome.FAILED,
  snoozed: AttemptOutcome.SNOOZED,
  timedOut: AttemptOutcome.TIMED_OUT,
  lost: AttemptOutcome.LOST,
  interrupted: AttemptOutcome.INTERRUPTED,
} as const;

/** A run whose DETAIL holds JSON of the wrong shape is shown without it. */
export function toRun(listed: ListedRun): RunMessage {
  try {
    const message = create(RunSchema, describeRun(listed));
    if (Object.keys(listed.run.detail).length > 0) toJson(RunSchema, message);
    return message;
  } catch {
    return { ...describeRun({ ...listed, run: { ...listed.run, detail: {} } }), reason: "its row is corrupt" };
  }
}

function describeRun({ run, jobKey }: ListedRun) {
  const { detail, scheduledTime } = run;
  const attempts = (detail.attempts ?? []).map((attempt) => toAttempt(attempt, scheduledTime));
  const common = {
    runId: runId(run),
    jobKey,
    triggerKey: detail.triggerKey ?? jobKey,
    handler: run.handler,
    tenant: run.tenant,
    scheduledTime: toTimestamp(scheduledTime),
    state: RUN_STATES[run.state],
    progress: detail.progress,
    attempts,
  };
  if ("endTime" in run) {
    const skipped = detail.skipped && {
      count: BigInt(detail.skipped.count),
      lastScheduledTime: toTimestamp(detail.skipped.last),
      estimated: detail.skipped.estimated,
      subject: detail.skipped.subject,
      by: toStamp(detail.skipped.by),
    };
    return { ...common, reason: run.reason, endTime: toTimestamp(run.endTime), skipped };
  }
  const reason = detail.stop?.reason ?? detail.attempts?.findLast((attempt) => attempt.error)?.error;
  if (run.state === "QUEUED") return { ...common, reason, readyTime: toTimestamp(run.dueTime) };
  if (run.state !== "EXECUTING") return { ...common, reason };
  attempts.push(toStart({ number: run.attempt, worker: run.worker, startTime: run.startTime }, scheduledTime));
  return { ...common, reason, deadline: toTimestamp(run.dueTime) };
}

function toStart({ number, worker, startTime }: Pick<Attempt, "number" | "worker" | "startTime">, scheduled: number) {
  return { number, worker, startTime: toTimestamp(startTime), lateness: toDuration(startTime - scheduled) };
}

function toAttempt(attempt: Attempt, scheduledTime: number): MessageInitShape<typeof AttemptSchema> {
  return {
    ...toStart(attempt, scheduledTime),
    duration: toDuration(attempt.endTime - attempt.startTime),
    outcome: ATTEMPT_OUTCOMES[attempt.outcome],
    error: attempt.error,
    lateOutcome: attempt.lateOutcome && ATTEMPT_OUTCOMES[attempt.lateOutcome],
  };
}
