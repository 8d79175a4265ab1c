import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { useQuery } from "@connectrpc/connect-query";
import { keepPreviousData } from "@tanstack/react-query";
import type { Trigger } from "../../../gen/detent/v1/job_pb.ts";
import { rpc } from "./api.ts";
import { useNamespace } from "./place.ts";

/** A stored trigger's fires from a time on. They are asked for again only when the time or the schedule changes. */
export function useFireTimes(trigger: Trigger, fromMs: number, count: number) {
  const { key, endTime, jitter, calendar, effectiveStartTime, effectiveRepeatCount } = trigger;
  let { schedule } = trigger;
  if (schedule.case === "interval" && effectiveRepeatCount !== undefined) {
    schedule = { ...schedule, value: { ...schedule.value, repeatCount: effectiveRepeatCount } };
  }
  const startTime = schedule.case === "once" ? undefined : effectiveStartTime;
  const request = {
    namespace: useNamespace(),
    trigger: { key, schedule, startTime, endTime, jitter, calendar },
    after: timestampFromMs(fromMs - 1),
    count,
  };
  return useQuery(rpc.previewSchedule, request, {
    refetchInterval: ({ state }) => state.status === "error" && 5000,
    placeholderData: keepPreviousData,
  });
}
