// Small cases of every feature. Compare each burst with "plain".

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { OverlapPolicy } from "../../gen/detent/v1/job_pb.ts";
import { runDetent, startNode } from "../support/node.ts";
import { type Burst, burst } from "./burst.ts";
import { fromManyCallers, inBatches, oneByOne, storing } from "./calls.ts";
import { slowestEdit } from "./edits.ts";
import { GROUP_COMMANDS, JOB_COMMANDS, timeInbox } from "./inbox.ts";
import { type Bench, Lab, type Trial } from "./lab.ts";
import { steady } from "./lateness.ts";
import { median, timeMs } from "./statistics.ts";
import {
  DAY_MS,
  dailyAt,
  handlerName,
  namespaceName,
  onceAt,
  plainRequest,
  range,
  request,
  storeJobs,
} from "./work.ts";

const MANY = 1000;
const JOBS_PER_NAMESPACE = 5;
const CALLS = 5000;

const small =
  (options: Partial<Burst> = {}): Trial =>
  (bench) =>
    burst(bench, { count: 10_000, limitS: 10, ...options });

const withJob = (job: (i: number) => object) => (i: number, at: number) => request(i, onceAt(at), job(i));

const limitedTo = (limits: object) => async (lab: Lab) => {
  await lab.detent.setHandlerLimits({ handler: handlerName(0), limits });
};

const payload = randomBytes(64 * 1024);

export const FEATURES: Record<string, Trial> = {
  plain: small(),
  cron: small({ kind: "cron", requestOf: (i, at) => request(i, dailyAt(at, i)) }),
  // Each job fails once, so it takes two attempts.
  retries: small({
    requestOf: withJob(() => ({ retry: { initialBackoff: durationFromMs(1) } })),
    workers: { failFirstAttempt: true },
  }),
  "no-overlap": small({ requestOf: withJob(() => ({ overlap: OverlapPolicy.QUEUE_ONE })) }),
  "concurrency-limit": small({ count: 5000, prepare: limitedTo({ maxConcurrency: 100 }) }),
  "rate-limit": small({ count: 4000, prepare: limitedTo({ rate: 2000 }) }),
  payloads: small({ kind: "payloads", count: 2000, batch: 40, requestOf: withJob(() => ({ payload })) }),
  handlers: small({ requestOf: withJob((i) => ({ handler: handlerName(i % MANY) })), workers: { handlers: MANY } }),
  namespaces: (bench) =>
    small({
      kind: "namespaces",
      count: MANY * JOBS_PER_NAMESPACE,
      batch: JOBS_PER_NAMESPACE,
      callers: 32,
      requestOf: (i, at) => ({
        ...request(i, onceAt(at)),
        namespace: namespaceName(Math.floor(i / JOBS_PER_NAMESPACE)),
      }),
      workers: { namespaces: bench.sized(MANY), capacity: 10 },
    })(bench),
  watchers: (bench) => small({ workers: { watchers: bench.sized(MANY), capacity: 10 } })(bench),
  "capacity-1": small({ count: 2000, workers: { watchers: 10, capacity: 1 } }),
  observer: small({ prepare: observe }),
  lateness: (bench) => steady(bench, 200),
  "schedule-one": (bench) => storing(bench, CALLS, oneByOne),
  "schedule-many": (bench) => storing(bench, 4 * CALLS, inBatches),
  "schedule-sdk": (bench) =>
    storing(bench, CALLS, (lab, count, due) =>
      fromManyCallers(count, (i) => lab.detent.scheduleJob(plainRequest(i, due))),
    ),
  inbox: (bench) => timeInbox(bench, JOB_COMMANDS, CALLS),
  "inbox-groups": (bench) => timeInbox(bench, GROUP_COMMANDS, 200),
  edit: slowestEdit,
  groups: timeGroupCalls,
  "start-up": timeStartUp,
};

/** Follows the events during a burst. Gives the seconds from the instant until it has seen each run fire and end. */
async function observe(lab: Lab, count: number) {
  const messages = lab.detent.rpc.watchEvents({}, { timeoutMs: 120_000 })[Symbol.asyncIterator]();
  await messages.next();
  const seenAll = (async () => {
    for (let seen = 0; seen < 2 * count; ) seen += (await messages.next()).value.events.length;
    return Date.now();
  })();
  seenAll.catch(() => {});
  return async (instant: number) => ({ observedS: ((await seenAll) - instant) / 1000 });
}

async function timeGroupCalls(bench: Bench) {
  await using lab = await Lab.open(bench);
  const { detent } = lab;
  const [count, group, due] = [bench.sized(10_000), "large", onceAt(Date.now() + DAY_MS)];
  await storeJobs(detent.rpc, count, (i) => request(i, due, { group }));
  const jobs = [...range(bench.sized(MANY))].map((i) => request(i, due));
  const used = lab.meter();
  const times = {
    pauseMs: await timeMs(() => detent.pause({ target: { group } })),
    resumeMs: await timeMs(() => detent.resume({ target: { group } })),
    deleteMs: await timeMs(async () => assert.equal(Number((await detent.deleteGroup({ group })).deletedCount), count)),
    replaceTenthMs: await timeMs(() => detent.rpc.replaceGroup({ group: "small", jobs })),
  };
  return { count, slowestMs: Math.max(...Object.values(times)), ...times, ...used() };
}

/** From the TypeScript source, with a warm compile cache. */
async function timeStartUp(bench: Bench) {
  await using lab = await Lab.open(bench);
  const { runtime } = bench.setup ?? {};
  const timeCommand = async (...args: string[]) => {
    const times = [];
    while (times.length < 3)
      times.push(await timeMs(async () => assert.equal((await runDetent(args, { runtime })).code, 0)));
    return median(times);
  };
  const helpMs = await timeCommand("--help");
  const listJobsMs = await timeCommand("jobs", "list", "--server", lab.nodes[0].address);
  const second = startNode({ database: lab.database, runtime });
  const serveMs = await timeMs(() => second);
  await (await second).stop();
  return { slowestMs: Math.max(helpMs, listJobsMs, serveMs), helpMs, listJobsMs, serveMs };
}
