import { type FiredRun, ResultStatus } from "../../gen/detent/v1/run_pb.ts";
import type { CompleteRunsResponse_Answer } from "../../gen/detent/v1/work_pb.ts";
import type { Delivery, ResultAnswer } from "../domain/commands.ts";
import type { Engine } from "../engine/engine.ts";
import { checkLimit } from "../limits.ts";
import { traceFires } from "../telemetry/spans.ts";
import type { Handlers } from "./call.ts";
import { beatOf, resultOf, watchRequestOf } from "./checks/work.ts";
import { toBinaryEventsMessage, toJsonEventsMessage } from "./event-messages.ts";
import { namespaceOf, textOf, toDuration, toTimestamp } from "./fields.ts";
import type { Patience } from "./transport/patience.ts";
import { addressOf } from "./transport/peer.ts";

/** JSON is encoded for each stream, so its events use up more of the observers' turns. */
const JSON_WEIGHT = 4;

export function workHandlers(engine: Engine, { keepaliveMs, overdueMs }: Patience) {
  return {
    async *watchTriggers(request, call) {
      const { peer } = call;
      const watcher = await engine.watch(watchRequestOf(request, addressOf(peer)), call.signal);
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

    async *watchEvents(request, { peer, signal }) {
      const filter = {
        group: textOf("group", request.group, "key_length"),
        handler: textOf("handler", request.handler, "handler_length"),
      };
      const cursor = textOf("cursor", request.cursor, "key_length") || undefined;
      const isJson = /^[^;]*json/i.test(peer.headers["content-type"] ?? "");
      const observed = { namespace: namespaceOf(request), cursor, filter, weight: isJson ? JSON_WEIGHT : 1 };
      for await (const observation of engine.observe(observed, signal)) {
        yield isJson ? toJsonEventsMessage(observation) : toBinaryEventsMessage(observation);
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
    tenant: delivery.tenant ?? "",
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
