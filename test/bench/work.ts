// The jobs that every benchmark schedules: the same as the peers get.

import { durationFromMs, timestampFromMs } from "@bufbuild/protobuf/wkt";
import moment from "moment-timezone";
import pMap from "p-map";
import { MisfirePolicy } from "../../gen/detent/v1/schedule_pb.ts";
import { LIMITS } from "../../server/limits.ts";
import type { SchedulerClient } from "../support/client.ts";

export const DAY_MS = 86_400_000;
export const DATA = { payload: "x".repeat(200) };
const ZONES = [
  "Asia/Seoul",
  "America/New_York",
  "Europe/Berlin",
  "Australia/Sydney",
  "Asia/Kolkata",
  "America/Sao_Paulo",
];

export const handlerName = (i: number) => `handler-${i}`;
export const namespaceName = (i: number) => (i === 0 ? "default" : `namespace-${i}`);
export const jobName = (i: number) => `job-${i}`;
export const indexOf = (name: string) => Number(name.slice("job-".length));

export const onceAt = (ms: number) => ({ schedule: { case: "once" as const, value: { at: timestampFromMs(ms) } } });

/** It catches up, so that a slot which is late shows as late and is not skipped. */
export const everyFrom = (first: number, everyMs: number) => ({
  schedule: { case: "interval" as const, value: { every: durationFromMs(everyMs) } },
  startTime: timestampFromMs(first),
  misfire: { policy: MisfirePolicy.CATCH_UP },
});

/** A daily trigger that is next due at `ms`, a whole second, in one of several zones. */
export function dailyAt(ms: number, i: number) {
  const timeZone = ZONES[i % ZONES.length];
  const expression = `${moment.tz(ms, timeZone).format("s m H")} * * ?`;
  return { schedule: { case: "cron" as const, value: { expression, timeZone } } };
}

/** The ScheduleJob request for job number `i`. */
export function request(i: number, trigger: object, { group = "", ...job } = {}) {
  return {
    job: { key: { group, name: jobName(i) }, handler: handlerName(0), data: DATA, ...job },
    triggers: [trigger],
  };
}

/** A job as the SDK and the inbox take it. */
export const plainRequest = (i: number, due: number) => ({
  job: { key: { name: jobName(i) }, handler: handlerName(0), data: DATA },
  triggers: [{ once: { at: new Date(due) } }],
});

export function* range(end: number, step = 1) {
  for (let i = 0; i < end; i += step) yield i;
}

export interface Batching {
  batch?: number;
  callers?: number;
}

/** Stores `count` jobs through ScheduleJobs. */
export async function storeJobs(
  rpc: SchedulerClient,
  count: number,
  requestOf: (i: number) => object,
  { batch = LIMITS.batch_size, callers = 4 }: Batching = {},
) {
  const send = async (first: number) => {
    const requests = Array.from({ length: Math.min(batch, count - first) }, (_, i) => requestOf(first + i));
    await rpc.scheduleJobs({ requests });
  };
  await pMap(range(count, batch), send, { concurrency: callers });
}
