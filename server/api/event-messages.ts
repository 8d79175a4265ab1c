// The messages of WatchEvents. In binary, a batch of events is encoded once for all the streams that carry it.

import { create, type MessageInitShape, toBinary, type UnknownField } from "@bufbuild/protobuf";
import { WireType } from "@bufbuild/protobuf/wire";
import { type Event, RunState } from "../../gen/detent/v1/run_pb.ts";
import { type WatchEventsResponse, WatchEventsResponseSchema } from "../../gen/detent/v1/work_pb.ts";
import type { RunEvent } from "../domain/commands.ts";
import type { EventBatch } from "../engine/observe/event-batch.ts";
import type { Observation } from "../engine/observe/observer.ts";
import { EVENT_KINDS, RUN_STATES } from "./enums.ts";
import { toTimestamp } from "./fields.ts";

const encoded = new WeakMap<EventBatch, UnknownField>();

export function toJsonEventsMessage({
  batches,
  cursor,
}: Observation): MessageInitShape<typeof WatchEventsResponseSchema> {
  return { events: batches.flatMap((batch) => batch.events.map(toEvent)), cursor };
}

/** Protobuf writes an unknown field's bytes as they are, and the reader finds `events` in them. JSON would drop them. */
export function toBinaryEventsMessage({ batches, cursor }: Observation): WatchEventsResponse {
  return { $typeName: "detent.v1.WatchEventsResponse", events: [], cursor, $unknown: batches.map(encode) };
}

function encode(batch: EventBatch): UnknownField {
  let field = encoded.get(batch);
  if (!field) {
    const schema = WatchEventsResponseSchema;
    const bytes = toBinary(schema, create(schema, { events: batch.events.map(toEvent) }));
    // The first byte is the first event's tag, which is written again from `no` and `wireType`.
    field = { no: schema.field.events.number, wireType: WireType.LengthDelimited, data: bytes.slice(1) };
    encoded.set(batch, field);
  }
  return field;
}

/** A complete message, with its type names, so that protobuf need not copy it. */
function toEvent(event: RunEvent): Event {
  const { jobKey, triggerKey } = event;
  return {
    $typeName: "detent.v1.Event",
    kind: EVENT_KINDS[event.kind],
    time: toTimestamp(event.time),
    runId: event.runId,
    jobKey: { $typeName: "detent.v1.Key", group: jobKey.group, name: jobKey.name },
    triggerKey: { $typeName: "detent.v1.Key", group: triggerKey.group, name: triggerKey.name },
    handler: event.handler,
    scheduledTime: toTimestamp(event.scheduledTime),
    state: event.state ? RUN_STATES[event.state] : RunState.UNSPECIFIED,
    reason: event.reason ?? "",
    skippedCount: BigInt(event.skippedCount ?? 0),
  };
}
