// One attempt as one process.

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { constants } from "node:os";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { PermanentError, type Run } from "../../sdk/index.ts";
import type { Attempt } from "../../sdk/run.ts";
import { messageOf } from "./errors.ts";
import { makeOsPipes } from "./os-pipes.ts";
import { FLUSH_MS, relayOutput } from "./program-output.ts";

/** How long a program has between SIGTERM and SIGKILL: less than a stopping worker waits for an aborted handler. */
const KILL_AFTER_MS = 2000;
/** A deploy signals the worker and its programs one after another, so this much may lie between their reactions. */
const SIGNAL_GAP_MS = 1000;
const STOP_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP", "SIGKILL"] as const;
const ERROR_TAIL_LENGTH = 2000;
/** Linux starts no program with a variable of 128 KiB. */
const MAX_DATA_BYTES = 120 * 1024;

export interface Program {
  program: string;
  args: string[];
  directory: string;
  env: NodeJS.ProcessEnv;
  permanentCodes: number[];
}

interface Invocation extends Program {
  /** Whether what it prints is copied to this process's own streams. */
  passesOutputOn: boolean;
  /** Whether what it prints becomes the attempt's output. */
  keepsOutput: boolean;
  /** Aborts when the worker is told to stop. Its reason is the time, by `performance.now()`. */
  stopping: AbortSignal;
}

/** A job's data gets only prefixed names, so that it cannot set PATH or LD_PRELOAD. */
function environmentOf(run: Run, base: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const json = JSON.stringify(run.data);
  if (Buffer.byteLength(json) > MAX_DATA_BYTES) {
    throw new PermanentError("the run's data is too large for a program's environment; send it as the job's payload");
  }
  const inherited = Object.entries(base).filter(([name]) => !name.startsWith("DETENT_DATA_"));
  const data = Object.entries(run.data)
    .filter(([, value]) => !value.includes("\0"))
    .map(([key, value]) => [`DETENT_DATA_${key.replace(/[^a-z\d]/gi, "_").toUpperCase()}`, value]);
  return {
    ...Object.fromEntries([...inherited, ...data]),
    DETENT_RUN_ID: run.runId,
    DETENT_ATTEMPT: String(run.attempt),
    DETENT_JOB_GROUP: run.jobKey.group,
    DETENT_JOB_NAME: run.jobKey.name,
    DETENT_TENANT: run.tenant,
    DETENT_SCHEDULED_TIME: run.scheduledTime.toISOString(),
    DETENT_DATA: json,
  };
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(process.platform === "win32" ? pid : -pid, signal);
  } catch {
    // Every process of the group has gone already.
  }
}

interface Exit {
  code: number | null;
  killedBy: string | null;
  /** By `performance.now()`. */
  time: number;
}

/** Whether a program that has failed was ended by the signal that stops the worker, as systemd sends it to all. */
async function wasStoppedWithWorker({ code, killedBy, time }: Exit, stopping: AbortSignal): Promise<boolean> {
  // Shells and the JVM turn a signal into 128 plus its number.
  const bySignal = STOP_SIGNALS.some((name) => killedBy === name || code === 128 + constants.signals[name]);
  // The worker's own signal may be yet to come. After a stall, timers run before it is read, so one more turn follows.
  await sleep(bySignal ? SIGNAL_GAP_MS : FLUSH_MS, undefined, { signal: stopping }).catch(() => {});
  await nextTurn();
  return stopping.aborted && (bySignal || time - stopping.reason < SIGNAL_GAP_MS);
}

/** Resolves if the program exits with 0. When the run is aborted, the program and its children are stopped. */
export async function runProgram(run: Run, invocation: Invocation): Promise<void> {
  const { program, args, directory: cwd, permanentCodes, keepsOutput, passesOutputOn, stopping } = invocation;
  const { signal } = run;
  const env = environmentOf(run, invocation.env);
  // Where real pipes cannot be made, as in an image with no shell, the runtime's own serve for all but /dev/stdout.
  const pipes = await makeOsPipes().catch(() => []);
  const [stdout, stderr] = pipes;
  let child: ChildProcess;
  try {
    signal.throwIfAborted();
    // In a process group of its own, it is spared the Ctrl-C that asks the worker to drain.
    const stdio: StdioOptions = ["pipe", stdout?.writerFd ?? "pipe", stderr?.writerFd ?? "pipe"];
    if (!keepsOutput) stdio[1] = passesOutputOn ? "inherit" : "ignore";
    child = spawn(program, args, { cwd, env, stdio, detached: true });
  } finally {
    for (const { writerFd } of pipes) closeSync(writerFd);
  }
  // A program need not read its input.
  child.stdin?.on("error", () => {}).end(run.payload);
  const keep = (text: string) => keepsOutput && run.write(text);
  let errorTail = "";
  const own = passesOutputOn ? process : undefined;
  const flushStdout = relayOutput(stdout?.reader ?? child.stdout, own?.stdout, keep);
  const flushStderr = relayOutput(stderr?.reader ?? child.stderr, own?.stderr, (text) => {
    keep(text);
    errorTail = (errorTail + text).slice(-ERROR_TAIL_LENGTH);
  });

  let killer: NodeJS.Timeout | undefined;
  const stop = () => {
    signalGroup(child, "SIGTERM");
    killer = setTimeout(() => signalGroup(child, "SIGKILL"), KILL_AFTER_MS);
  };
  signal.addEventListener("abort", stop);
  const [code, killedBy] = await once(child, "exit").finally(() => signal.removeEventListener("abort", stop));
  const exit = { code, killedBy, time: performance.now() };
  await Promise.all([flushStdout(), flushStderr()]);
  if (code === 0 && !killer) return;

  const isPermanent = permanentCodes.includes(code);
  if (!killer && !isPermanent && (await wasStoppedWithWorker(exit, stopping))) {
    (run as Attempt).abort("the worker is stopping");
  }

  const ending = killedBy ? `was killed by ${killedBy}` : `exited with ${code}`;
  const message = [`${program} ${ending}`, signal.aborted && messageOf(signal.reason)];
  const cause = errorTail.toWellFormed().trim();
  throw new (isPermanent ? PermanentError : Error)(message.filter(Boolean).join(": "), { cause });
}
