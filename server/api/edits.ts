import type { ScheduleJobRequest, ScheduleJobsRequest } from "../../gen/detent/v1/edits_pb.ts";
import type { Answer, Edit, ScheduleCommand, TriggerStatus } from "../domain/commands.ts";
import type { Engine } from "../engine/engine.ts";
import { invalid, Refusal } from "../errors.ts";
import { checkLimit } from "../limits.ts";
import { describe } from "../schedule/index.ts";
import type { Call, Handlers } from "./call.ts";
import { COMMANDS, editOf, type Origin, requestIdOf, requireNamespace, requireRoomForKeys } from "./checks/commands.ts";
import { triggerOf } from "./checks/trigger.ts";
import { EDIT_OUTCOMES, NO_FIRE_REASONS, RUN_STATES, TRIGGER_STATES } from "./enums.ts";
import { STATUS_CODES } from "./errors.ts";
import { countOf, DEFAULT_GROUP, DEFAULT_NAMESPACE, instantOf, namespaceOf, toTimestamp, within } from "./fields.ts";

const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;
const PREVIEW_KEY = { group: DEFAULT_GROUP, name: "preview" };

export function editHandlers(engine: Engine) {
  /** A method that checks its request, applies the command, and words the answer. */
  function editing<Name extends keyof typeof COMMANDS, Response>(name: Name, respond: (answer: Answer) => Response) {
    return async (request: Parameters<(typeof COMMANDS)[Name]>[0], call: Call) => {
      const command = COMMANDS[name](request as never);
      const origin = originOf(namespaceOf(request), call);
      return respond(await engine.edit(editOf(origin, request as { requestId?: string }, command), call.signal));
    };
  }

  return {
    scheduleJob: editing("scheduleJob", toScheduled),
    addTrigger: editing("addTrigger", toTriggerEdit),
    rescheduleJob: editing("rescheduleJob", toTriggerEdit),
    resetTrigger: editing("resetTrigger", toTriggerEdit),
    unscheduleJob: editing("unscheduleJob", toStopped),
    deleteJob: editing("deleteJob", toStopped),
    pause: editing("pause", toStopped),
    resume: editing("resume", toScheduled),
    runJob: editing("runJob", toRun),
    cancelRun: editing("cancelRun", toRun),
    backfillTrigger: editing("backfillTrigger", ({ runs, count }) => ({
      runIds: runs?.map(({ id }) => id),
      forgottenCount: count,
    })),
    retryRuns: editing("retryRuns", ({ count = 0 }) => ({ retriedCount: BigInt(count) })),
    deleteGroup: editing("deleteGroup", toDeleted),
    deleteTenant: editing("deleteTenant", toDeleted),
    replaceGroup: editing("replaceGroup", (answer) => ({
      ...toStopped(answer),
      jobs: answer.jobs?.map(toScheduled),
      deletedCount: BigInt(answer.count ?? 0),
    })),
    putCalendar: editing("putCalendar", ({ outcome, count = 0, stranded }) => ({
      outcome: EDIT_OUTCOMES[outcome],
      movedCount: BigInt(count),
      strandedTriggerKeys: stranded,
    })),
    deleteCalendar: editing("deleteCalendar", () => ({})),
    setHandlerLimits: editing("setHandlerLimits", () => ({})),

    async scheduleJobs(request, call) {
      return { results: (await applyBatch(engine, request, call)).map(toResult) };
    },

    async previewSchedule(request) {
      const { spec, initial } = triggerOf("trigger", request.trigger, PREVIEW_KEY);
      const after = request.after ? instantOf("after", request.after, Math.floor) : Math.floor(engine.now());
      const count = countOf("count", request.count) || 10;
      checkLimit("preview_count", count, "count");
      const times = await engine.preview(namespaceOf(request), spec, after, count, initial?.start);
      return { fireTimes: times.map(toTimestamp), summary: describe(spec.timing) };
    },
  } satisfies Partial<Handlers>;
}

/** A batch's namespace may be given in each of its requests instead. */
export function namespaceOfBatch({ namespace, requests }: ScheduleJobsRequest): string {
  return namespaceOf({ namespace: namespace || (requests[0]?.namespace ?? "") });
}

function originOf(namespace: string, { caller, traceparent = "" }: Call): Origin {
  return {
    namespace,
    actor: caller.actor,
    traceparent: TRACEPARENT.test(traceparent) ? traceparent : undefined,
  };
}

/** The commands are garbage once it returns, and so before the answer is built. */
async function applyBatch(engine: Engine, batch: ScheduleJobsRequest, call: Call): Promise<(Answer | Refusal)[]> {
  const options = { independent: batch.independent, validateOnly: batch.validateOnly, requestId: requestIdOf(batch) };
  const checked = checkBatch(batch, originOf(namespaceOfBatch(batch), call));
  const edits = checked.filter((edit): edit is Edit<ScheduleCommand> => !(edit instanceof Refusal));
  const answers = edits.length === 0 ? [] : await engine.editAll(edits, options, call.signal);
  let next = 0;
  return checked.map((edit) => (edit instanceof Refusal ? edit : (answers[next++] as Answer | Refusal)));
}

function checkBatch(batch: ScheduleJobsRequest, origin: Origin): (Edit<ScheduleCommand> | Refusal)[] {
  checkLimit("batch_size", batch.requests.length, "requests");
  requireRoomForKeys("requests", batch.requests);
  const mustRepeatNamespace = batch.namespace === "" && origin.namespace !== DEFAULT_NAMESPACE;
  return Array.from({ length: batch.requests.length }, (_, index) => {
    // Taken out of the batch, so that each message is garbage as soon as its command is made.
    const request = batch.requests.shift() as ScheduleJobRequest;
    const check = () => {
      requireNamespace(request, origin.namespace);
      if (mustRepeatNamespace && !request.namespace)
        throw invalid("namespace", "give it in the batch, or in each request");
      return editOf(origin, request, COMMANDS.scheduleJob(request));
    };
    if (!batch.independent) return within(`requests[${index}]`, check);
    try {
      return check();
    } catch (error) {
      if (error instanceof Refusal) return error;
      throw error;
    }
  });
}

function toResult(answer: Answer | Refusal) {
  if (!(answer instanceof Refusal)) return { result: { case: "scheduled" as const, value: toScheduled(answer) } };
  const value = { code: STATUS_CODES[answer.kind], reason: answer.reason, message: answer.describe() };
  return { result: { case: "refused" as const, value } };
}

function toScheduled({ outcome, etag, triggers, begun }: Answer) {
  return { outcome: EDIT_OUTCOMES[outcome], etag, triggers: triggers?.map(toTrigger), begunRunIds: begun };
}

function toTriggerEdit({ outcome, etag, triggers: [trigger] = [], begun }: Answer) {
  return { outcome: EDIT_OUTCOMES[outcome], etag, trigger: trigger && toTrigger(trigger), begunRunIds: begun };
}

function toStopped({ outcome, begun }: Answer) {
  return { outcome: EDIT_OUTCOMES[outcome], begunRunIds: begun };
}

function toDeleted({ count = 0, begun }: Answer) {
  return { deletedCount: BigInt(count), begunRunIds: begun };
}

function toRun({ runs: [run] = [] }: Answer) {
  return { runId: run?.id, state: run && RUN_STATES[run.state] };
}

function toTrigger({ key, state, next, noFireReason }: TriggerStatus) {
  return {
    key,
    state: TRIGGER_STATES[state],
    nextFireTime: next === null ? undefined : toTimestamp(next),
    noFireReason: noFireReason && NO_FIRE_REASONS[noFireReason],
  };
}
