import { burst, timeTidying } from "./burst.ts";
import { inBatches, oneByOne, storing } from "./calls.ts";
import type { Trial } from "./lab.ts";
import { crossNode, steady } from "./lateness.ts";
import { dailyAt, request } from "./work.ts";

const count = 50_000;

export const TRIALS: Record<string, Trial> = {
  burst: (bench) => burst(bench, { count, prepare: bench.repeat === 0 ? timeTidying : undefined }),
  "burst-json": (bench) => burst(bench, { count, workers: { json: true } }),
  "cron-burst": (bench) => burst(bench, { count, kind: "cron", requestOf: (i, at) => request(i, dailyAt(at, i)) }),
  schedule: (bench) => storing(bench, 10_000, oneByOne),
  "schedule-batch": (bench) => storing(bench, count, inBatches),
  steady: (bench) => steady(bench, 1000),
  "cross-node": crossNode,
};
