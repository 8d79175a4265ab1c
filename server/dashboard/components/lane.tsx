import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { useQuery } from "@connectrpc/connect-query";
import { type Trigger, TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import { rpc } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { formatClock, formatTime, msOf, useZone } from "../lib/time.ts";
import { counted } from "../lib/words.ts";

interface Span {
  fromMs: number;
  windowMs: number;
}

const maxTicks = 100;

/** One trigger's fires, as ticks along the window. */
export function Lane({ trigger, fromMs, windowMs }: Span & { trigger: Trigger }) {
  const zone = useZone();
  // Without the parts that change at each fire, the request stays the same, and is sent once.
  const { key, schedule, startTime, endTime, jitter, calendar } = trigger;
  const request = {
    namespace: useNamespace(),
    trigger: { key, schedule, startTime, endTime, jitter, calendar },
    after: timestampFromMs(fromMs - 1),
    count: maxTicks,
  };
  const { data } = useQuery(rpc.previewSchedule, request, {
    refetchInterval: false,
    gcTime: 0,
    placeholderData: (last) => last,
  });
  const fires = (data?.fireTimes ?? [trigger.nextFireTime])
    .map(msOf)
    .filter((ms) => ms >= fromMs && ms <= fromMs + windowMs);
  const percent = (ms: number) => `${(100 * (ms - fromMs)) / windowMs}%`;
  const crowdedFrom = fires[maxTicks - 1];
  return (
    <div
      className={`ticks ${trigger.state === TriggerState.PAUSED ? "plain" : "busy"}`}
      role="img"
      aria-label={`${crowdedFrom ? "At least " : ""}${counted(fires.length, "fire")}`}
    >
      {fires.map((ms) => (
        <i key={ms} style={{ left: percent(ms) }} title={formatTime(ms, zone)} />
      ))}
      {crowdedFrom && (
        <span style={{ left: percent(crowdedFrom) }} title={`Only the first ${maxTicks} fires are drawn`} />
      )}
    </div>
  );
}

export function LaneScale({ fromMs, windowMs }: Span) {
  const zone = useZone();
  return (
    <div className="scale">
      {[0, 1, 2, 3].map((third) => (
        <span key={third}>{formatClock(fromMs + (windowMs * third) / 3, zone)}</span>
      ))}
    </div>
  );
}
