// The process that holds workers whose handlers never return. Its argument is a HolderPlan in JSON. It prints when all
// watch on the named node, and then answers each [RUNS, RETURNED, DEADLINE] with a HolderTally, once that many runs have
// started and that many workers have opened a second stream, or the time has come.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import type { Run } from "../../../sdk/index.ts";
import { sdkOf } from "../clients.ts";
import { handlerName, range } from "../work.ts";

export interface HolderPlan {
  addresses: string[];
  /** The name of the first of those nodes, on which every worker begins. */
  node: string;
  workers: number;
  capacity: number;
  checkout?: string;
}

export interface HolderTally {
  started: number;
  aborted: number;
  /** How many streams the workers have asked for since their first. */
  tries: number;
  returned: number;
  lastReturnAt: number;
}

const plan: HolderPlan = JSON.parse(process.argv[2]);
const Detent = await sdkOf(plan);
const tally: HolderTally = { started: 0, aborted: 0, tries: 0, returned: 0, lastReturnAt: 0 };

function hold({ signal }: Run): Promise<void> {
  tally.started++;
  signal.addEventListener("abort", () => tally.aborted++);
  return new Promise(() => {});
}

/** A client shuffles its list of nodes. These keep theirs as it is given. */
function connect() {
  const { random } = Math;
  Math.random = () => 0;
  const detent = new Detent({ servers: plan.addresses, onError: () => {} });
  Math.random = random;
  return detent;
}

/** A worker begins on whichever node answers first, so one that begins on another is replaced. */
async function startWorker(): Promise<void> {
  const detent = connect();
  const nodes: string[] = [];
  let isKept = false;
  const { watchTriggers } = detent.rpc;
  detent.rpc.watchTriggers = async function* (request, options) {
    if (isKept) tally.tries++;
    for await (const message of watchTriggers(request, options)) {
      if (message.hello && nodes.push(message.hello.node) === 2 && isKept) {
        tally.returned++;
        tally.lastReturnAt = Date.now();
      }
      yield message;
    }
  };
  await detent.work({ [handlerName(0)]: hold }, { capacity: plan.capacity }).ready();
  isKept = nodes[0] === plan.node;
  if (!isKept) await detent.close().then(startWorker);
}

await pMap(range(plan.workers), startWorker, { concurrency: 50 });
console.log(Date.now());

for await (const line of createInterface(process.stdin)) {
  const [runs, returned, deadline]: number[] = JSON.parse(line);
  while ((tally.started < runs || tally.returned < returned) && Date.now() < deadline) await sleep(50);
  console.log(JSON.stringify(tally));
}
