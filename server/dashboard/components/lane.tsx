import { type Trigger, TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import { formatClock, formatTime, msOf, useZone } from "../lib/time.ts";
import { useFireTimes } from "../lib/use-fire-times.ts";
import { counted } from "../lib/words.ts";

interface Span {
  fromMs: number;
  windowMs: number;
}

const maxTicks = 100;

/** One trigger's fires, as ticks along the window. */
export function Lane({ trigger, fromMs, windowMs }: Span & { trigger: Trigger }) {
  const zone = useZone();
  const { data } = useFireTimes(trigger, fromMs, maxTicks);
  const fires = (data?.fireTimes ?? [trigger.nextFireTime])
    .map(msOf)
    .filter((ms) => ms >= fromMs && ms < fromMs + windowMs);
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
