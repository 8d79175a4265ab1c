// The bystanders' process, which the load cannot hold up. Its argument lists the nodes. It prints the time of its
// first slot, and then answers each [FROM, TO, DEADLINE] with a Verdict.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Detent, type Run } from "../../../sdk/index.ts";
import { percentiles } from "../statistics.ts";
import { everyFrom, range, request } from "../work.ts";

const JOBS = 20;
const GAP_MS = 1000 / JOBS;
const LEAD_MS = 1000;

const servers: string[] = JSON.parse(process.argv[2]);

async function watch(namespace: string) {
  const detent = new Detent({ servers, namespace, onError: () => {} });
  const lateMs = new Map<number, number>();
  const bystander = ({ scheduledTime }: Run) => {
    const slot = scheduledTime.getTime();
    if (!lateMs.has(slot)) lateMs.set(slot, Date.now() - slot);
  };
  await detent.work({ bystander }, { capacity: 100 }).ready();
  return { namespace, detent, lateMs };
}

const [same, other] = await Promise.all([watch("default"), watch("bystander")]);
const first = Date.now() + LEAD_MS;
for (const { namespace, detent } of [same, other]) {
  const job = { group: "bystander", handler: "bystander" };
  const requests = [...range(JOBS)].map((i) => ({
    ...request(i, everyFrom(first + i * GAP_MS, 1000), job),
    namespace,
  }));
  await detent.rpc.scheduleJobs({ requests });
}
console.log(first);

for await (const line of createInterface(process.stdin)) {
  const [from, to, deadline]: number[] = JSON.parse(line);
  const slots = [...range(to - first + GAP_MS, GAP_MS)].map((ms) => first + ms).filter((slot) => slot >= from);
  const missedBy = ({ lateMs }: typeof same) => slots.filter((slot) => !lateMs.has(slot)).length;
  while (missedBy(same) + missedBy(other) > 0 && Date.now() < deadline) await sleep(GAP_MS);
  const judge = (bystander: typeof same) => ({
    ...percentiles(slots.map((slot) => bystander.lateMs.get(slot) ?? Date.now() - slot)),
    missed: missedBy(bystander),
  });
  console.log(JSON.stringify({ same: judge(same), other: judge(other) }));
}
