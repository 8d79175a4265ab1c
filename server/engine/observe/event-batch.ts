import type { RunEvent } from "../../domain/commands.ts";

/** A message holds about this much, and a node keeps a few copies of one for each observer that has stopped reading. */
export const MESSAGE_BYTES = 8 * 1024;
/** About what an event takes besides its names and reason. */
const ENVELOPE_BYTES = 70;

/** An empty field matches every event. */
export interface EventFilter {
  group: string;
  handler: string;
}

function bytesOf({ jobKey, triggerKey, handler, reason = "" }: RunEvent): number {
  const keys = jobKey.group.length + jobKey.name.length + triggerKey.group.length + triggerKey.name.length;
  return ENVELOPE_BYTES + keys + handler.length + reason.length;
}

/** Events that go in one message. Every observer that wants them is given the same object, so it is encoded once. */
export class EventBatch {
  readonly events: readonly RunEvent[];
  /** An estimate of their encoded size. */
  readonly bytes: number;
  #byGroup: Map<string, EventBatch> | undefined;
  #byHandler: Map<string, EventBatch> | undefined;

  constructor(events: readonly RunEvent[]) {
    this.events = events;
    this.bytes = events.reduce((sum, event) => sum + bytesOf(event), 0);
  }

  /** Cuts events into batches that each fit a message. */
  static split(events: RunEvent[]): EventBatch[] {
    let bytes = 0;
    const parts = Map.groupBy(events, (event) => {
      bytes += bytesOf(event);
      return Math.floor(bytes / MESSAGE_BYTES);
    });
    return Array.from(parts.values(), (part) => new EventBatch(part));
  }

  /** The events that match, if any do. They are sorted out once, however many filters ask. */
  select({ group, handler }: EventFilter): EventBatch | undefined {
    if (group) {
      this.#byGroup ??= this.#divide((event) => event.jobKey.group);
      return this.#byGroup.get(group)?.select({ group: "", handler });
    }
    if (!handler) return this;
    this.#byHandler ??= this.#divide((event) => event.handler);
    return this.#byHandler.get(handler);
  }

  #divide(keyOf: (event: RunEvent) => string): Map<string, EventBatch> {
    const parts = Map.groupBy(this.events, keyOf);
    return new Map(Array.from(parts, ([key, events]) => [key, parts.size === 1 ? this : new EventBatch(events)]));
  }
}
