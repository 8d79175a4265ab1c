// Each library's burst rate and scheduling rate, through its conformance driver. Every language gets the same rounds in
// one process. The first warms up its compiler and the server's, and is not counted. The figure is the median of the rest.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { buildDriver } from "../conformance/build-drivers.ts";
import type { Language } from "../conformance/language.ts";
import { ALL_LANGUAGES, launch } from "../conformance/languages.ts";
import { type Child, waitUntilUp } from "../support/process.ts";
import { sleepUntil, storeAhead } from "./ahead.ts";
import { CALLERS } from "./calls.ts";
import { type Bench, type Figures, Lab, type Trial } from "./lab.ts";
import { PATIENCE_MS } from "./line-process.ts";
import { median } from "./statistics.ts";
import { cpuSeconds, memoryMb } from "./usage.ts";
import { handlerName, onceAt, range, request } from "./work.ts";

const ROUNDS = 4;
const BURST_JOBS = 20_000;
const SCHEDULED_JOBS = 10_000;
const CAPACITY = 4000;
const POLL_MS = 250;

const builds = new Map<Language, Promise<void>>();

async function openLab(bench: Bench, language: Language): Promise<Lab> {
  if (!builds.has(language)) builds.set(language, buildDriver(language));
  await builds.get(language);
  return Lab.open(bench);
}

function startDriver(lab: Lab, language: Language, args: (string | number)[]): Child & AsyncDisposable {
  const command = [...(language.benchDriver ?? language.driver), ...args.map(String)];
  const driver = launch(command, { ...language.env, DETENT_SERVER: lab.nodes[0].address });
  return { ...driver, [Symbol.asyncDispose]: () => driver.kill() };
}

function figuresOf(count: number, roundsMs: number[]): Figures {
  const [coldPerSecond, ...rates] = roundsMs.map((ms) => (count * 1000) / ms);
  const [slowestPerSecond, fastestPerSecond] = [Math.min(...rates), Math.max(...rates)];
  return { count, perSecond: median(rates), slowestPerSecond, fastestPerSecond, coldPerSecond };
}

/** A round runs from its jobs' instant to the end of the last run, as the server recorded it. */
async function burstIn(bench: Bench, language: Language): Promise<Figures> {
  const count = bench.sized(BURST_JOBS);
  await using lab = await openLab(bench, language);
  await using worker = startDriver(lab, language, ["bench-work", handlerName(0), CAPACITY]);
  await waitUntilUp(worker, async () => (await Array.fromAsync(lab.detent.listWatchers())).length);

  const [roundsMs, cpuS] = [[], []];
  for (const round of range(ROUNDS)) {
    const instant = await storeAhead(lab, "plain", count, (i, at) => request(round * count + i, onceAt(at)));
    const cpuBefore = cpuSeconds(worker.pid);
    await sleepUntil(instant);
    await waitUntilAllHaveRun(lab, worker);
    cpuS.push(cpuSeconds(worker.pid) - cpuBefore);
    const [{ runs, endedAt }] = await lab.database.query(
      `SELECT COUNT(*) AS runs, MAX(END_TIME) AS endedAt FROM DETENT_HISTORY
       WHERE STATE = 'SUCCEEDED' AND ATTEMPT = 1 AND SCHED_TIME = ?`,
      [instant],
    );
    assert.equal(runs, count, "every job succeeds at its first attempt");
    roundsMs.push(endedAt - instant);
  }
  const used = { workerCpuS: median(cpuS.slice(1)), workerPeakMb: memoryMb(worker.pid, "VmHWM") };
  return { ...figuresOf(count, roundsMs), ...used };
}

async function waitUntilAllHaveRun(lab: Lab, worker: Child): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  const unfinished = "SELECT EXISTS (SELECT 1 FROM QRTZ_TRIGGERS) OR EXISTS (SELECT 1 FROM DETENT_RUNS) AS found";
  do {
    assert(worker.running() && Date.now() < deadline, `the worker did not finish its burst:\n${worker.output()}`);
    await sleep(POLL_MS);
  } while ((await lab.database.query(unfinished))[0].found);
}

async function scheduleIn(bench: Bench, language: Language): Promise<Figures> {
  const count = bench.sized(SCHEDULED_JOBS);
  await using lab = await openLab(bench, language);
  const counts = Array(ROUNDS).fill(count);
  await using client = startDriver(lab, language, ["bench-schedule", handlerName(0), CALLERS, ...counts]);
  const limit = setTimeout(() => client.kill(), ROUNDS * PATIENCE_MS);
  const code = await client.exited.finally(() => clearTimeout(limit));
  const roundsMs = [...client.stdout().matchAll(/^scheduled \d+ (\d+)$/gm)].map(([, ms]) => Number(ms));
  assert(code === 0 && roundsMs.length === ROUNDS, `the client did not finish its rounds:\n${client.output()}`);
  const [{ found }] = await lab.database.query("SELECT COUNT(*) AS found FROM QRTZ_TRIGGERS");
  assert.equal(found, ROUNDS * count);
  return figuresOf(count, roundsMs);
}

export const LANGUAGE_TRIALS: Record<string, Trial> = Object.fromEntries([
  ...ALL_LANGUAGES.map((language) => [`burst:${language.name}`, (bench: Bench) => burstIn(bench, language)]),
  ...ALL_LANGUAGES.map((language) => [`schedule:${language.name}`, (bench: Bench) => scheduleIn(bench, language)]),
]);

/** `languages:go` is Go beside TypeScript. */
export const LANGUAGE_SCENARIOS: Record<string, string[]> = Object.fromEntries([
  ["languages", Object.keys(LANGUAGE_TRIALS)],
  ...ALL_LANGUAGES.map(({ name }) => [
    `languages:${name}`,
    ["burst", "schedule"].flatMap((kind) => [`${kind}:typescript`, `${kind}:${name}`]),
  ]),
]);
