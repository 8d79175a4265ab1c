// The same burst through the SDK's worker, through `detent work --url`, and through a URL worker inside the node.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startEndpoint } from "../support/endpoint.ts";
import { startDetent } from "../support/node.ts";
import { type Child, waitUntilUp } from "../support/process.ts";
import { sleepUntil, storeAhead } from "./ahead.ts";
import { type Bench, type Figures, Lab, type Trial } from "./lab.ts";
import { PATIENCE_MS } from "./line-process.ts";
import { cpuSeconds } from "./usage.ts";
import { handlerName, onceAt, request } from "./work.ts";

const COUNT = 20_000;
const CAPACITY = 200;

/** The time runs from the instant to the last run's end. Each call is signed, and its answer is stored as output. */
async function timeWorker(bench: Bench, kind: "sdk" | "url" | "url-in-node"): Promise<Figures> {
  const count = bench.sized(COUNT);
  await using cleanups = new AsyncDisposableStack();
  const endpoint = cleanups.adopt(await startEndpoint(), ({ stop }) => stop());
  const folder = cleanups.adopt(await mkdtemp(join(tmpdir(), "detent-bench-")), (path) =>
    rm(path, { recursive: true }),
  );
  const file = join(folder, "workers.json");
  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  const workers = [{ handler: handlerName(0), url: endpoint.url, capacity: CAPACITY, secret }];
  await writeFile(file, JSON.stringify({ workers }));

  await using lab = await Lab.open(bench, { args: kind === "url-in-node" ? ["--file", file] : [] });
  let worker: Child | undefined;
  if (kind === "sdk") await lab.startWorkers({ jobs: count, capacity: CAPACITY });
  if (kind === "url") {
    worker = cleanups.adopt(startDetent(["work", "--file", file, "--server", lab.nodes[0].address]), (child) =>
      child.kill(),
    );
    await waitUntilUp(worker, () => worker.stderr().includes("Waiting for runs"));
  }
  const instant = await storeAhead(lab, "plain", count, (i, at) => request(i, onceAt(at)));
  await sleepUntil(instant - 300);
  const [used, workerBefore] = [lab.meter(), worker && cpuSeconds(worker.pid)];

  const ended = "SELECT COUNT(*) AS runs, MAX(END_TIME) AS endTime FROM DETENT_HISTORY WHERE STATE = 'SUCCEEDED'";
  for (;;) {
    await sleep(500);
    const [{ runs, endTime }] = await lab.database.query(ended);
    assert(Date.now() < instant + PATIENCE_MS + count * 2, `only ${runs} of ${count} runs have succeeded`);
    if (runs < count) continue;
    const ids = endpoint.calls.map(({ headers }) => headers["webhook-id"]);
    assert.deepEqual([ids.length, new Set(ids).size], kind === "sdk" ? [0, 0] : [count, count]);
    const { workerCpuS, ...figures } = used();
    const own = worker ? { workerCpuS: cpuSeconds(worker.pid) - workerBefore } : kind === "sdk" && { workerCpuS };
    return { count, perSecond: count / ((endTime - instant) / 1000), ...figures, ...own };
  }
}

export const URL_WORKER_TRIALS: Record<string, Trial> = {
  "worker-sdk": (bench) => timeWorker(bench, "sdk"),
  "worker-url": (bench) => timeWorker(bench, "url"),
  "worker-url-in-node": (bench) => timeWorker(bench, "url-in-node"),
};
