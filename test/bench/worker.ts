// The process that holds a benchmark's workers. Its argument is a WorkerPlan in JSON. It prints "ready", and then
// answers each [SUCCESSES, DEADLINE] with a Tally, once that many have been committed in all or the time has come.

import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Detent } from "../../sdk/index.ts";
import { sdkOf, speakJson } from "./clients.ts";
import { type Handle, workPlainly } from "./plain-worker.ts";
import { percentiles } from "./statistics.ts";
import { handlerName, indexOf, namespaceName } from "./work.ts";

export interface WorkerPlan {
  addresses: string[];
  /** Jobs are numbered from 0 up to this. */
  jobs: number;
  /** Spread over the addresses and the namespaces. Default: one for each. */
  watchers?: number;
  capacity?: number;
  handlers?: number;
  /** The number of the first handler. Default 0. */
  firstHandler?: number;
  /** How long each run takes. Default: no time. */
  handlerMs?: number;
  namespaces?: number;
  json?: boolean;
  /** With `json`: the worker does without the SDK. */
  plain?: boolean;
  /** Whose SDK the workers use. Default: this one's. */
  checkout?: string;
  failFirstAttempt?: boolean;
  /** Every attempt fails, with this message. */
  failWith?: string;
}

export interface Tally {
  /** When the latest result was answered, which is after its commit. */
  committedAt: number;
  committed: number;
  ran: number;
  repeated: number;
  /** Of the runs since the previous tally. */
  lateness: ReturnType<typeof percentiles>;
}

const plan: WorkerPlan = JSON.parse(process.argv[2]);
const { addresses, jobs, capacity = 4000, handlers = 1, firstHandler = 0, namespaces = 1 } = plan;
const { watchers = Math.max(addresses.length, namespaces) } = plan;

const Sdk = await sdkOf(plan);
const hasRun = new Uint8Array(jobs);
const tally = { committedAt: 0, committed: 0, ran: 0, repeated: 0 };
const progress = new EventEmitter();
const plannedFailure = new Error(plan.failWith ?? "planned");
const complaints = new Set<string>();
let lateness: number[] = [];

function handle(run: Parameters<Handle>[0]) {
  if (plan.failWith || (plan.failFirstAttempt && run.attempt === 1)) throw plannedFailure;
  lateness.push(Date.now() - run.scheduledTime.getTime());
  const index = indexOf(run.jobKey.name);
  tally[hasRun[index] ? "repeated" : "ran"]++;
  hasRun[index] = 1;
  if (plan.handlerMs) return sleep(plan.handlerMs);
}

/** A thousand workers that lose their streams all say the same. */
function onError(error: Error) {
  if (error === plannedFailure || complaints.has(error.message)) return;
  complaints.add(error.message);
  console.error(`  a worker said: ${error.message}`);
}

/** Counting the answers finds the last commit without a query that would load the database. */
function connect(address: string, namespace: string): Detent {
  const detent = new Sdk({ servers: address, namespace, onError });
  if (plan.json) speakJson(detent, address);
  const { completeRuns } = detent.rpc;
  detent.rpc.completeRuns = async (request, options) => {
    const response = await completeRuns(request, options);
    tally.committedAt = Date.now();
    for (const { outcome } of request.results) if (outcome.case === "succeeded") tally.committed++;
    progress.emit("change");
    return response;
  };
  return detent;
}

const table = Object.fromEntries(Array.from({ length: handlers }, (_, i) => [handlerName(firstHandler + i), handle]));
const work = (detent: Detent) =>
  plan.plain ? workPlainly(detent.rpc, Object.keys(table), capacity, handle) : detent.work(table, { capacity }).ready();
for (let first = 0; first < watchers; first += 50) {
  const wave = Array.from({ length: Math.min(50, watchers - first) }, (_, i) => first + i);
  const clients = wave.map((i) => connect(addresses[i % addresses.length], namespaceName(i % namespaces)));
  await Promise.all(clients.map(work));
}
console.log('"ready"');

for await (const line of createInterface(process.stdin)) {
  const [successes, deadline] = JSON.parse(line);
  const alarm = setTimeout(() => progress.emit("change"), deadline - Date.now() + 5);
  while (tally.committed < successes && Date.now() < deadline) await once(progress, "change");
  clearTimeout(alarm);
  console.log(JSON.stringify({ ...tally, lateness: percentiles(lateness) }));
  lateness = [];
}
