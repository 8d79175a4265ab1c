// A worker process on the bare protocol, so that every token and answer can be written down.
// Its argument is a WorkerPlan in JSON.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { ConnectError } from "@connectrpc/connect";
import { type FiredRun, ResultStatus } from "../../gen/detent/v1/run_pb.ts";
import { connectTo, type SchedulerClient } from "../support/client.ts";
import { Caller, isSurprise } from "./caller.ts";
import type { Answer, Delivery, Evidence } from "./evidence.ts";
import type { Watching } from "./workloads.ts";

export interface WorkerPlan {
  journal: string;
  urls: string[];
  /** The number of its own node. */
  home: number;
  watching: Watching[];
}

/** The result of an attempt, and the tokens of the stream that holds it until that is answered. */
type Finished = Pick<Answer, "token" | "succeeded"> & { permanent: boolean; held: Set<string> };

const SILENCE_LIMIT_MS = 30_000;
const HELLO_LIMIT_MS = 3_000;
/** Workers go back to their own node, or they would gather on one and leave the faults nothing to hit on the others. */
const VISIT_MS = 6_000;
const RESULTS_PER_CALL = 1_000;
const SUCCEEDED = { case: "succeeded", value: {} } as const;
const failed = (permanent: boolean) => ({ case: "failed", value: { message: "as planned", permanent } }) as const;

const { journal, urls, home, watching }: WorkerPlan = JSON.parse(process.argv[2]);
/** Synchronous, so that `kill -9` cannot lose the record of something that was acted on. */
const note = (entry: Partial<Evidence>) => appendFileSync(journal, `${JSON.stringify(entry)}\n`);
const onSurprise = (problem: string) => note({ surprises: [problem] });

const openStreams = new Set<AbortController>();
let unanswered = 0;
let stopping = false;

process.on("SIGTERM", () => {
  stopping = true;
  for (const stream of openStreams) stream.abort();
});

async function watch({ namespace, handler, capacity }: Watching, finished: Finished[]): Promise<never> {
  const clients = urls.map((url) => connectTo(url));
  const held = new Set<string>();
  let resumeToken = "";
  for (let away = 0; ; away = (away + 1) % urls.length) {
    const client = clients[(home + away) % urls.length] as SchedulerClient;
    const stream = new AbortController();
    openStreams.add(stream);
    const { signal } = stream;
    const leaveAfter = (ms: number) => setTimeout(() => stream.abort(), ms);
    let limit = leaveAfter(HELLO_LIMIT_MS);
    const request = { namespace, handlers: [handler], capacity: stopping ? 0 : capacity, heldTokens: [...held] };
    try {
      for await (const message of client.watchTriggers({ ...request, resumeToken }, { signal })) {
        const receivedAt = Date.now();
        if (signal.aborted) break;
        if (message.hello) {
          clearTimeout(limit);
          limit = leaveAfter(away ? VISIT_MS : SILENCE_LIMIT_MS);
        } else if (!away) limit.refresh();
        resumeToken = message.hello?.resumeToken ?? resumeToken;
        if (message.fired.length > 0) note({ deliveries: message.fired.map((run) => toDelivery(run, receivedAt)) });
        for (const run of message.fired) void handle(run, held, finished);
      }
    } catch (thrown) {
      const error = ConnectError.from(thrown);
      if (isSurprise(error)) onSurprise(`watchTriggers: ${error.message}`);
    }
    openStreams.delete(stream);
    clearTimeout(limit);
    await sleep(200);
  }
}

function toDelivery(
  { runId, attempt, token, triggerKey, scheduledTime, data, tenant }: FiredRun,
  receivedAt: number,
): Delivery {
  const scheduledAt = scheduledTime ? timestampMs(scheduledTime) : Number.NaN;
  return {
    runId,
    attempt,
    token,
    trigger: triggerKey?.name ?? "",
    life: data.life,
    tenant: tenant || undefined,
    scheduledAt,
    receivedAt,
  };
}

/** It ignores cancellations, as the worst-behaved worker would, so late results do reach the server. */
async function handle({ token, attempt, data }: FiredRun, held: Set<string>, finished: Finished[]): Promise<void> {
  held.add(token);
  unanswered++;
  if (data.takesMs) await sleep(Number(data.takesMs));
  finished.push({ token, succeeded: attempt > Number(data.failures ?? 0), permanent: "permanent" in data, held });
}

async function report({ namespace, reportsHome }: Watching, finished: Finished[]): Promise<void> {
  const caller = new Caller({ urls, first: reportsHome ? home : home + 1, namespace, onSurprise });
  while (!stopping || unanswered > 0) {
    if (finished.length < RESULTS_PER_CALL) await sleep(25);
    const batch = finished.splice(0, RESULTS_PER_CALL);
    if (batch.length === 0) continue;

    const results = batch.map(({ token, succeeded, permanent }) => ({
      token,
      outcome: succeeded ? SUCCEEDED : failed(permanent),
    }));
    const firstSentAt = Date.now();
    const response = await caller.call("completeRuns", { results });
    const accepted = (index: number) => response?.answers[index]?.status === ResultStatus.ACCEPTED;
    note({
      answers: batch.map(({ token, succeeded }, i) => ({ token, succeeded, firstSentAt, accepted: accepted(i) })),
    });
    for (const { token, held } of batch) held.delete(token);
    unanswered -= batch.length;
  }
}

console.log("ready");
await Promise.race(
  watching.flatMap((each) => {
    const finished: Finished[] = [];
    return [report(each, finished), ...Array.from({ length: each.streams ?? 1 }, () => watch(each, finished))];
  }),
);
process.exit();
