import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Detent } from "../../sdk/index.ts";
import { type DetentNode, logOf, startNode } from "../support/node.ts";
import { FaultProxy } from "../support/proxy.ts";
import { createDatabase, createSchema, type Database } from "../support/stores.ts";
import { sdkOf, speakJson } from "./clients.ts";
import { LineProcess, PATIENCE_MS } from "./line-process.ts";
import { purged } from "./purge.ts";
import { cpuSeconds, memoryMb } from "./usage.ts";
import type { Tally, WorkerPlan } from "./worker.ts";

const WORKER = fileURLToPath(new URL("worker.ts", import.meta.url));
const PINO_WARN = 40;

/** What all the trials of one `npm run bench` share. */
export interface Bench {
  /** The process id may be unknown for a server that was given by its URL. */
  mysql: { url: string; pid?: number };
  /** A trial's full size, times --scale. */
  sized(count: number): number;
  /** From 0. */
  repeat: number;
  minutes: number;
  /** For what outlives one trial. */
  cleanups: AsyncDisposableStack;
  quartzBaseline?: string;
  /** Flags for the Node.js of each server, such as --cpu-prof. */
  nodeOptions?: string;
  setup?: Setup;
  /** Another checkout, whose server and SDK are measured in place of this one's. */
  checkout?: string;
}

/** How a trial is served, where that is not by one Node.js process, on MySQL, over gRPC. */
export interface Setup {
  nodes?: number;
  runtime?: string;
  sqlite?: boolean;
  json?: boolean;
}

export type Figures = Record<string, number>;
export type Trial = (bench: Bench) => Promise<Figures>;

export interface LabOptions extends Setup {
  args?: string[];
  /** Flags for the Node.js of each server, such as a limit on its heap. */
  nodeOptions?: string;
  /** Puts the database this far from the servers. */
  roundTripMs?: number;
  /** One that outlives the lab. Default: a fresh one. */
  database?: Database;
}

/** The database, servers and workers of one trial. */
export class Lab {
  database: Database;
  nodes: DetentNode[] = [];
  /** Connected to the first node. */
  detent: Detent;

  readonly #cleanups = new AsyncDisposableStack();
  #mysqlPid: number | undefined;
  #sdk: Pick<WorkerPlan, "json" | "checkout">;
  #mysqlUrl: string | undefined;
  #worker: LineProcess | undefined;

  static async open(bench: Bench, options: LabOptions = {}): Promise<Lab> {
    const {
      nodes = 1,
      args,
      runtime,
      sqlite,
      json,
      database,
      nodeOptions,
      roundTripMs,
    } = { ...bench.setup, ...options };
    assert(!runtime || existsSync(runtime), "`npm ci --prefix test/runtimes` installs it");
    const lab = new Lab();
    lab.#sdk = { json, checkout: bench.checkout };
    lab.#mysqlPid = sqlite ? undefined : bench.mysql.pid;
    lab.#mysqlUrl = sqlite ? undefined : bench.mysql.url;
    lab.database = database ?? (await (sqlite ? createDatabase("sqlite") : createSchema(bench.mysql.url)));
    if (!database) lab.#cleanups.defer(lab.database.drop);
    const url = roundTripMs ? await lab.#distantUrl(roundTripMs) : lab.database.url;
    const env = { NODE_OPTIONS: [process.env.NODE_OPTIONS, bench.nodeOptions, nodeOptions].join(" ").trim() };
    const start = async () => {
      const node = await startNode({ database: url, args, runtime, env, checkout: bench.checkout });
      lab.#cleanups.defer(() => stopNode(node));
      lab.nodes.push(node);
    };
    try {
      await Promise.all(Array.from({ length: nodes }, start));
    } catch (error) {
      await lab.#cleanups.disposeAsync();
      throw error;
    }
    const Sdk = await sdkOf(lab.#sdk);
    lab.detent = lab.#cleanups.use(new Sdk({ servers: lab.nodes[0].address }));
    if (json) speakJson(lab.detent, lab.nodes[0].address);
    return lab;
  }

  /** Starts a process that holds workers, and waits until all of them watch. Tallies come from the latest one. */
  async startWorkers(plan: Omit<WorkerPlan, "addresses">, nodes = this.nodes): Promise<void> {
    const addresses = nodes.map((node) => node.address);
    const worker = new LineProcess(WORKER, { ...this.#sdk, ...plan, addresses });
    this.#cleanups.defer(() => worker.kill());
    this.#worker = worker;
    await worker.answer();
  }

  /** Waits until the workers have had `successes` committed in all, or until the deadline. */
  tally(successes: number, deadline = Date.now() + PATIENCE_MS + successes * 2): Promise<Tally> {
    return this.#worker.ask([successes, deadline], deadline - Date.now() + PATIENCE_MS);
  }

  /**
   * Waits for the tidying that the work so far has caused: the removal of finished triggers, and InnoDB's purge.
   * Returns the seconds that it took, or its CPU seconds if they are fewer, since waiting for a timer is not work.
   */
  async settle(): Promise<number> {
    const [startedAt, used] = [Date.now(), this.meter()];
    const finished = "SELECT 1 FROM QRTZ_TRIGGERS WHERE TRIGGER_STATE = 'COMPLETE' LIMIT 1";
    while ((await this.database.query(finished)).length > 0) {
      assert(Date.now() < startedAt + 5 * PATIENCE_MS, "finished triggers were never removed");
      await sleep(100);
    }
    const endedAt = this.#mysqlUrl ? await purged(this.#mysqlUrl) : Date.now();
    const { serverCpuS, mysqlCpuS = this.#mysqlUrl ? Infinity : 0 } = used();
    return Math.min((endedAt - startedAt) / 1000, serverCpuS + mysqlCpuS);
  }

  /** The rate of work that has just taken `seconds`, once its tidying is counted too. */
  async rateOf(count: number, seconds: number): Promise<Figures> {
    const tidyingS = await this.settle();
    return { count, perSecond: count / (seconds + tidyingS), untidiedPerSecond: count / seconds, tidyingS };
  }

  /** How many statements the whole MySQL server has had. */
  async statements(): Promise<number> {
    return Number((await this.database.query("SHOW GLOBAL STATUS LIKE 'Questions'"))[0].Value);
  }

  /** Fails unless each of `count` jobs ran once, none early, and is in the history from `since` on. */
  async verify({ ran, repeated, lateness }: Tally, count: number, since = 0): Promise<void> {
    const [history] = await this.database.query(
      `SELECT COUNT(*) AS runs, COUNT(DISTINCT JOB_ID) AS jobs FROM DETENT_HISTORY
       WHERE STATE = 'SUCCEEDED' AND SCHED_TIME >= ?`,
      [since],
    );
    assert.deepEqual({ ran, repeated, ...history }, { ran: count, repeated: 0, runs: count, jobs: count });
    assert(lateness.minMs >= 0, `a job ran ${-lateness.minMs} ms early`);
  }

  /**
   * Returns a function that gives the CPU seconds used since now, and the servers' peak memory since they started.
   * A server that has ended by then is left out.
   */
  meter(): () => Figures {
    const servers = () => this.nodes.filter((node) => node.running()).map((node) => node.pid);
    const [worker, mysql] = [this.#worker?.pid ?? process.pid, this.#mysqlPid];
    const before = new Map([...servers(), worker, mysql].filter(Boolean).map((pid) => [pid, cpuSeconds(pid)]));
    const usedBy = (pid: number) => cpuSeconds(pid) - (before.get(pid) ?? 0);
    return () => ({
      serverCpuS: servers().reduce((sum, pid) => sum + usedBy(pid), 0),
      workerCpuS: usedBy(worker),
      ...(mysql && { mysqlCpuS: usedBy(mysql) }),
      peakMb: Math.max(0, ...servers().map((pid) => memoryMb(pid, "VmHWM"))),
    });
  }

  async #distantUrl(roundTripMs: number): Promise<string> {
    const proxy = await FaultProxy.start(Number(new URL(this.database.url).port || 3306));
    this.#cleanups.defer(() => proxy.stop());
    proxy.roundTripMs = roundTripMs;
    return proxy.route(this.database.url);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#cleanups.disposeAsync();
  }
}

/** A clean stop lets a profiler write its file. A warning in the log may explain a poor figure. */
async function stopNode(node: DetentNode): Promise<void> {
  const warnings = logOf(node).filter(({ level }) => level >= PINO_WARN || ["warn", "error", "fatal"].includes(level));
  for (const warning of warnings.slice(0, 3))
    console.error(`  the server logged ${JSON.stringify(warning).slice(0, 400)}`);
  await node.stop();
}
