import { type FiredRun, ResultStatus } from "../../gen/detent/v1/run_pb.ts";
import type { CompleteRunsResponse_Answer } from "../../gen/detent/v1/work_pb.ts";
import type { Delivery, ResultAnswer, RunEvent } from "../domain/commands.ts";
import type { Engine } from "../engine/engine.ts";
import { checkLimit } from "../limits.ts";
import { traceFires } from "../telemetry/spans.ts";
import type { Handlers } from "./call.ts";
import { beatOf, resultOf, watchRequestOf } from "./checks/work.ts";
import { EVENT_KINDS, RUN_STATES } from "./enums.ts";
import { namespaceOf, textOf, toDuration, toTimestamp } from "./fields.ts";
import type { Patience } from "./transport/patience.ts";
import { addressOf } from "./transport/peer.ts";

const EVENTS_PER_MESSAGE = 500;

export function workHandlers(engine: Engine, { keepaliveMs, overdueMs }: Patience) {
  return {
    async *watchTriggers(request, call) {
      const { peer } = call;
      const watcher = await engine.watch(watchRequestOf(request, addressOf(peer)));
      let reading = true;
      const report = () => watcher.setResponsive(reading && (peer.pings?.responsive ?? true));
      const setReading = (isReading: boolean) => {
        reading = isReading;
        report();
      };
      const close = () => {
        peer.pings?.off("change", report);
        watcher.close();
      };
      peer.pings?.on("change", report);
      call.signal.addEventListener("abort", close);

      let overdue: NodeJS.Timeout | undefined;
      try {
        if (call.signal.aborted) return;
        yield { hello: { watcherId: BigInt(watcher.id), node: engine.name, resumeToken: watcher.resumeToken } };
        while (!call.signal.aborted) {
          const batch = await watcher.take(keepaliveMs);
          if (!batch) return;
          overdue = setTimeout(setReading, overdueMs, false);
          const fired = traceFires(request.namespace, batch.deliveries).map(toFiredRun);
          yield { fired, cancellations: batch.cancellations };
          clearTimeout(overdue);
          if (!reading) setReading(true);
        }
      } finally {
        clearTimeout(overdue);
        close();
      }
    },

    async completeRuns(request) {
      checkLimit("batch_size", request.results.length, "results");
      const answers = await engine.complete(namespaceOf(request), request.results.map(resultOf));
      return { answers: answers.map(toAnswer) };
    },

    async heartbeat(request) {
      checkLimit("batch_size", request.beats.length, "beats");
      return { cancellations: await engine.heartbeat(namespaceOf(request), request.beats.map(beatOf)) };
    },

    async *watchEvents(request, { signal }) {
      const group = textOf("group", request.group, "key_length");
      const handler = textOf("handler", request.handler, "handler_length");
      const wanted = (event: RunEvent) =>
        (!group || event.jobKey.group === group) && (!handler || event.handler === handler);

      let passed = textOf("cursor", request.cursor, "key_length");
      for await (const { events, cursor } of engine.observe(namespaceOf(request), passed || undefined, signal)) {
        const messages = events.filter(wanted).map(toEvent);
        // Only the last part may move the cursor: a reader that resumes sooner must get the rest.
        while (messages.length > EVENTS_PER_MESSAGE) {
          yield { events: messages.splice(0, EVENTS_PER_MESSAGE), cursor: passed };
        }
        yield { events: messages, cursor };
        passed = cursor;
      }
    },
  } satisfies Partial<Handlers>;
}

// `toFiredRun` and `toAnswer` build complete messages, with their type names, so that protobuf need not copy them.

function toFiredRun(delivery: Delivery): FiredRun {
  const { jobKey, triggerKey } = delivery;
  return {
    $typeName: "detent.v1.FiredRun",
    runId: delivery.runId,
    attempt: delivery.attempt,
    token: delivery.token,
    jobKey: { $typeName: "detent.v1.Key", group: jobKey.group, name: jobKey.name },
    triggerKey: { $typeName: "detent.v1.Key", group: triggerKey.group, name: triggerKey.name },
    handler: delivery.handler,
    scheduledTime: toTimestamp(delivery.scheduledTime),
    data: delivery.data,
    payload: delivery.payload,
    timeout: toDuration(delivery.timeoutMs),
    version: delivery.version,
    traceparent: delivery.traceparent ?? "",
    resultMayWait: delivery.resultMayWait,
  };
}

function toAnswer({ accepted, warning = "" }: ResultAnswer): CompleteRunsResponse_Answer {
  const status = accepted ? ResultStatus.ACCEPTED : ResultStatus.STALE;
  return { $typeName: "detent.v1.CompleteRunsResponse.Answer", status, warning };
}

function toEvent(event: RunEvent) {
  return {
    ...event,
    kind: EVENT_KINDS[event.kind],
    time: toTimestamp(event.time),
    scheduledTime: toTimestamp(event.scheduledTime),
    state: event.state && RUN_STATES[event.state],
    skippedCount: BigInt(event.skippedCount ?? 0),
  };
}
