import { toJsonString } from "@bufbuild/protobuf";
import type { ConnectError } from "@connectrpc/connect";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type Trigger, TriggerSchema, TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import { describeError, refreshMs } from "../lib/api.ts";
import { type Fires, firesBetween, timingOf } from "../lib/fire-times.ts";
import { useNamespace } from "../lib/place.ts";
import { formatClock, formatTime, minuteMs, msOf, useZone } from "../lib/time.ts";
import { useStandingError } from "../lib/use-standing-error.ts";
import { counted } from "../lib/words.ts";

interface Span {
  fromMs: number;
  windowMs: number;
}

const mostFires = 4000;
/** Fires that share one of this many columns are drawn as one tick. */
const columns = 200;

/** One trigger's fires, as ticks along the window. */
export function Lane({ trigger, fromMs, windowMs }: Span & { trigger: Trigger }) {
  const namespace = useNamespace();
  const zone = useZone();
  const timing = timingOf(trigger);
  const nextMs = msOf(trigger.nextFireTime);
  // Whole minutes, so that a frequent trigger's fires are not asked for again at each refresh.
  const firstMs = Math.max(fromMs, nextMs - (nextMs % minuteMs));
  const query = useQuery<Fires, ConnectError>({
    queryKey: ["lane", namespace, toJsonString(TriggerSchema, timing), firstMs, fromMs + windowMs],
    queryFn: () => firesBetween(namespace, timing, firstMs, fromMs + windowMs, mostFires),
    refetchInterval: ({ state }) => state.status === "error" && refreshMs,
    placeholderData: keepPreviousData,
  });
  const error = useStandingError(query);
  if (error) return <small className="failure">Its fires could not be read. {describeError(error).title}.</small>;
  if (!query.data) return <div className="ticks" aria-busy />;

  const fires = query.data.timesMs.filter((ms) => ms >= Math.max(fromMs, nextMs) && ms < fromMs + windowMs);
  const columnOf = (ms: number) => Math.floor((columns * (ms - fromMs)) / windowMs);
  const left = (ms: number) => `${(100 * (ms - fromMs)) / windowMs}%`;
  const unreadFrom = query.data.more ? fires.at(-1) : undefined;
  const isHeld = trigger.state === TriggerState.PAUSED || trigger.holds.length > 0;
  return (
    <div
      className={`ticks ${isHeld ? "plain" : "busy"}`}
      role="img"
      aria-label={`${unreadFrom ? "At least " : ""}${counted(fires.length, "fire")}${isHeld ? ", if resumed" : ""}`}
    >
      {[...Map.groupBy(fires, columnOf)].map(([column, [ms = 0]]) => (
        <i key={column} style={{ left: left(ms) }} title={formatTime(ms, zone)} />
      ))}
      {unreadFrom && (
        <small style={{ left: left(unreadFrom) }}>too many to draw after {formatClock(unreadFrom, zone)}</small>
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
