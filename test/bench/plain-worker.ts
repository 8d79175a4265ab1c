// A worker as one would write it without the SDK: JSON over HTTP/1.1, and a call for the results of each message.

import { timestampDate } from "@bufbuild/protobuf/wkt";
import type { Run } from "../../sdk/index.ts";
import type { SchedulerClient } from "../support/client.ts";

const SUCCEEDED = { case: "succeeded", value: {} } as const;

export type Handle = (run: Pick<Run, "attempt" | "jobKey" | "scheduledTime">) => unknown;

/** Resolves once it watches. It neither retries nor reconnects, so any error ends the process. */
export async function workPlainly(rpc: SchedulerClient, handlers: string[], capacity: number, handle: Handle) {
  const { promise: isWatching, resolve } = Promise.withResolvers<void>();
  void (async () => {
    for await (const { fired } of rpc.watchTriggers({ handlers, capacity })) {
      resolve();
      for (const run of fired) handle({ ...run, scheduledTime: timestampDate(run.scheduledTime) });
      const results = fired.map(({ token }) => ({ token, outcome: SUCCEEDED }));
      if (results.length > 0) void rpc.completeRuns({ results });
    }
  })();
  await isWatching;
}
