import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { queryOnce } from "../support/mysql.ts";
import { cleanEnv, skewedClock, startNode } from "../support/node.ts";
import { type Child, startChild, waitUntilUp } from "../support/process.ts";
import { FaultProxy } from "../support/proxy.ts";
import { createSchema } from "../support/stores.ts";
import type { Evidence } from "./evidence.ts";
import { startServers, type Topology } from "./topologies.ts";
import type { WorkerPlan } from "./worker.ts";
import { BURSTS, CROWD, MIXED, PUNCTUAL, TENANTS, type Workload } from "./workloads.ts";

const WORKER = fileURLToPath(new URL("worker.ts", import.meta.url));
const CLOCK_OFFSETS_MS = [0, 300_000, -3_600_000];
/** A worker that is busy with bursts would read its messages too late to notice one that came early. */
const WORKERS = [
  [MIXED, BURSTS],
  [MIXED, BURSTS],
  [MIXED, BURSTS, TENANTS],
  [MIXED, PUNCTUAL, TENANTS],
  [MIXED, PUNCTUAL, TENANTS],
];

/** A place in the cluster, which one process after another fills. */
export class Member {
  readonly name: string;
  /** Ends that no fault asked for. */
  readonly crashes: string[] = [];
  readonly #launch: (life: number) => Promise<Child>;
  readonly #logFile: string;
  #lives = 0;
  #current?: Child;

  constructor(directory: string, name: string, launch: (life: number) => Promise<Child>) {
    this.name = name;
    this.#logFile = join(directory, `${name}.log`);
    this.#launch = launch;
  }

  get child(): Child {
    if (!this.#current) throw new Error(`${this.name} is not running`);
    return this.#current;
  }

  /** Tries again as a supervisor would, since a node refuses to start while its database is away. */
  async start(): Promise<void> {
    for (let tries = 1; !this.#current; tries++) {
      this.#current = await this.#launch(this.#lives++).catch((error) => {
        if (tries === 60) throw error;
        return sleep(500, undefined);
      });
    }
    const child = this.#current;
    // The log is written as it comes, so that it outlasts a harness that dies.
    const log = (text: string) => appendFileSync(this.#logFile, text);
    log(child.output());
    for (const stream of [child.process.stdout, child.process.stderr]) stream.on("data", log);
    void child.exited.then(() => {
      if (this.#current === child) this.crashes.push(`${this.name} exited by itself: ${child.output().slice(-2_000)}`);
    });
  }

  async end(how: "kill" | "stop"): Promise<void> {
    const child = this.#current;
    this.#current = undefined;
    await child?.[how]();
  }
}

/** A node, with a proxy on each side of it. */
export type Node = Member & { index: number; toDatabase: FaultProxy; fromClients: FaultProxy };

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** Three nodes with three different clocks, five workers, and MySQL. */
export async function startCluster(directory: string, topology: Topology) {
  const mysql = await startServers(topology);
  const database = await createSchema(mysql.primary.url);

  const nodes: Node[] = await Promise.all(
    CLOCK_OFFSETS_MS.map(async (offsetMs, index) => {
      const [toDatabase, fromClients] = await Promise.all([FaultProxy.start(mysql.primary.port), FaultProxy.start(0)]);
      const url = await mysql.route(database.url, toDatabase);
      const member = new Member(directory, `node-${index}`, async () => {
        const node = await startNode({
          database: url,
          env: skewedClock(offsetMs),
          runtime: "node",
        });
        fromClients.target = node.port;
        return node;
      });
      return Object.assign(member, { index, toDatabase, fromClients });
    }),
  );
  const urls = nodes.map((node) => node.fromClients.route("http://127.0.0.1"));

  const worker = (name: string, home: () => number, workloads: Workload[]) =>
    new Member(directory, name, async (life) => {
      const plan: WorkerPlan = {
        journal: join(directory, `${name}.${life}.jsonl`),
        urls,
        home: home(),
        watching: workloads,
      };
      const child = startChild(process.execPath, [WORKER, JSON.stringify(plan)], { env: cleanEnv() });
      await waitUntilUp(child, () => child.stdout().includes("ready"));
      return child;
    });
  const workers = WORKERS.map((workloads, index) => worker(`worker-${index}`, () => index, workloads));
  const crowd = Object.assign(
    worker("crowd", () => crowd.home, [CROWD]),
    { home: 0 },
  );
  const members = [...nodes, ...workers, crowd];
  await Promise.all([...nodes, ...workers].map((member) => member.start()));

  return {
    mysql,
    nodes,
    workers,
    /** One process with hundreds of streams. It runs only while it is needed. */
    crowd,
    urls,
    /** Runs a statement on whichever server is the primary now. */
    query: (sql: string, params?: unknown[]) =>
      queryOnce(new URL(new URL(database.url).pathname, mysql.primary.url).href, sql, params),
    crashes: () => members.flatMap((member) => member.crashes),

    /** A node restores a tenant's queue that has lost its row, which would hide from clients that it had been forgotten. */
    restoredTenantQueues: (): string[] =>
      nodes
        .flatMap(({ name }) => readFileSync(join(directory, `${name}.log`), "utf8").split("\n"))
        .filter((line) => line.includes("tenant queue") && line.includes("recovered")),

    /** What the workers wrote down. A last line without its newline was cut short by a kill, before any action. */
    journals: (): Partial<Evidence>[] =>
      readdirSync(directory)
        .filter((file) => file.endsWith(".jsonl"))
        .flatMap((file) => readFileSync(join(directory, file), "utf8").split("\n").slice(0, -1))
        .map((line) => JSON.parse(line)),

    async stop() {
      await Promise.all(members.map((member) => member.end("kill")));
      for (const [index, server] of mysql.servers.entries())
        writeFileSync(join(directory, `mysql-${index}.log`), server.log());
      await Promise.all([mysql.stop(), ...nodes.flatMap((node) => [node.toDatabase.stop(), node.fromClients.stop()])]);
    },
  };
}
