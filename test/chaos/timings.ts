// The producers' triggers, each with the slots that it must account for.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs, timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { TriggerSchema } from "../../gen/detent/v1/job_pb.ts";
import { MisfirePolicy } from "../../gen/detent/v1/schedule_pb.ts";

export interface Timing {
  trigger: MessageInitShape<typeof TriggerSchema>;
  times: number[];
}

export const EVERY_MS = 500;
const timesFrom = (start: number, step: number, length = 10) =>
  Array.from({ length }, (_, index) => start + index * step);

export const once = (at: number): Timing => ({
  trigger: { schedule: { case: "once", value: { at: timestampFromMs(at) } } },
  times: [at],
});

export const interval =
  (policy: MisfirePolicy, everyMs = EVERY_MS, count = 10) =>
  (start: number): Timing => ({
    trigger: {
      schedule: { case: "interval", value: { every: durationFromMs(everyMs), repeatCount: count - 1 } },
      startTime: timestampFromMs(start),
      misfire: { policy, threshold: durationFromMs(2_000) },
    },
    times: timesFrom(start, everyMs, count),
  });

export function everySecond(after: number): Timing {
  const start = Math.ceil(after / 1_000) * 1_000;
  return {
    trigger: {
      schedule: { case: "cron", value: { expression: "* * * * * ?", timeZone: "Asia/Seoul" } },
      startTime: timestampFromMs(start),
      endTime: timestampFromMs(start + 9_000),
      misfire: { policy: MisfirePolicy.CATCH_UP },
    },
    times: timesFrom(start, 1_000),
  };
}

export const catchUp = interval(MisfirePolicy.CATCH_UP);

/** Five slots that are all due at once. */
export const backlog = (now: number): Timing => interval(MisfirePolicy.CATCH_UP, 100, 5)(now - 500);

/** An end time cuts it off after its fourth slot. */
export function endingEarly(start: number): Timing {
  const { trigger, times } = catchUp(start);
  return { trigger: { ...trigger, endTime: timestampFromMs(start + 4 * EVERY_MS) }, times: times.slice(0, 4) };
}

/** Its first slots have misfired by the time that it is stored. */
export const startedEarlier = (start: number): Timing => interval(MisfirePolicy.SKIP)(start - 8 * EVERY_MS);
