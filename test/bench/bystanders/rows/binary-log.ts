import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { sleepUntil, storeAhead } from "../../ahead.ts";
import type { Lab } from "../../lab.ts";
import { PATIENCE_MS } from "../../line-process.ts";
import { onceAt, request } from "../../work.ts";
import type { Rows, Scene } from "../row.ts";

const RUNS = 100;
/** Runs that come this far apart share few commits, so each pays alone for MySQL's framing of its ten transactions. */
const GAP_MS = 50;
const retry = { maxAttempts: 5, initialBackoff: durationFromMs(1), multiplier: 1 };

export const rows: Rows = {
  /** Each run fails five times with a message of 500 characters. The log is weighed before the bystanders add to it. */
  "binary-log": {
    right: "a few KB: at most 8 a run, among runs that fail together",
    async prepare(scene) {
      const count = scene.bench.sized(RUNS);
      await scene.lab.startWorkers({ jobs: count, failWith: randomBytes(375).toString("base64") });
      const weigh = async (group: string, gapMs: number) => (await failRuns(scene, group, gapMs)) / count / 1000;
      return { count, kbPerRun: await weigh("together", 0), kbPerLoneRun: await weigh("apart", GAP_MS) };
    },
    async run(scene) {
      await failRuns(scene, "beside", GAP_MS);
      return {};
    },
    isRight: ({ kbPerRun }) => kbPerRun <= 8,
  },
};

/** Returns how many bytes the binary log grew, from the first fire to the last failure. */
async function failRuns({ lab, bench }: Scene, group: string, gapMs: number): Promise<number> {
  const count = bench.sized(RUNS);
  const requestOf = (i: number, first: number) => request(i, onceAt(first + i * gapMs), { group, retry });
  const first = await storeAhead(lab, "plain", count, requestOf);
  const before = await binaryLogBytes(lab);
  await sleepUntil(first + count * gapMs);
  const ended = "SELECT 1 FROM DETENT_HISTORY WHERE STATE = 'FAILED' AND ATTEMPT = ? AND SCHED_TIME >= ?";
  while ((await lab.database.query(ended, [retry.maxAttempts, first])).length < count) {
    assert(Date.now() < first + PATIENCE_MS, "the runs did not all fail five times");
    await sleep(100);
  }
  return (await binaryLogBytes(lab)) - before;
}

async function binaryLogBytes(lab: Lab): Promise<number> {
  const files = await lab.database.query("SHOW BINARY LOGS");
  return files.reduce((sum, file) => sum + Number(file.File_size), 0);
}
