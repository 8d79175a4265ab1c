// What a trigger leaves behind, so that one which is submitted in its place repeats none of its slots.

import { oneShotTime, type Timing, withoutBounds } from "../../schedule/index.ts";
import { digest } from "../digest.ts";
import type { Mark, MarkDetail, Trigger } from "../trigger.ts";

/** The same for two timings that differ only in jitter, bounds and calendar. */
export const scheduleHash = ({ schedule }: Timing): string => digest(withoutBounds(schedule));

/** The same for two timings that count their slots alike. */
export const gridHash = ({ schedule, startTime }: Timing): string => digest([schedule, startTime]);

export const accountedThrough = ({ mark, progress }: Trigger): number => mark ?? progress.previous ?? -Infinity;

/** A one-shot that goes before its time leaves nothing. */
export function markOf(trigger: Trigger, now: number): Mark | undefined {
  const { id: triggerId, jobId, namespace, spec, progress, corrupt } = trigger;
  const isFinished = trigger.state === "COMPLETE";
  const ending = trigger.endedByHandler ? "handler" : undefined;
  const common = { jobId, namespace, triggerId, key: spec.key };
  const at = corrupt ? undefined : oneShotTime(spec.timing);
  if (at !== undefined) {
    if (!isFinished && accountedThrough(trigger) < at) return undefined;
    return { ...common, oneShotTime: at, through: at, renewedTime: Math.max(now, at), detail: { ending } };
  }
  const detail: MarkDetail = corrupt
    ? { ending: "removed" }
    : {
        ending: isFinished ? ending : "removed",
        timing: digest(spec.timing),
        schedule: scheduleHash(spec.timing),
        grid: gridHash(spec.timing),
        data: digest(spec.data),
        progress: { ...progress, owed: undefined },
      };
  const through = Math.max(accountedThrough(trigger), Math.min(progress.start, now) - 1);
  return { ...common, through, renewedTime: now, detail };
}
