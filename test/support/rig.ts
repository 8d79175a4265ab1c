import { fileURLToPath } from "node:url";
import pLimit from "p-limit";
import { test as base, expect, vi } from "vitest";
import { Detent, type JobInput, type RunRecord, type TriggerInput } from "../../sdk/index.ts";
import { obedientHandler, type Seen } from "./handler.ts";
import { type MysqlOptions, startMysql } from "./mysql.ts";
import { cleanEnv, logOf, type NodeOptions, startNode } from "./node.ts";
import { startChild, waitUntilUp } from "./process.ts";
import { FaultProxy } from "./proxy.ts";
import { createDatabase, type Database, type StoreName } from "./stores.ts";

const WORKER = fileURLToPath(new URL("worker.ts", import.meta.url));

/** Dozens of processes starting at once would starve the tests that are already under way. */
const inTurn = pLimit(3);

type Server = { address: string };
const addresses = (servers: Server[]) => servers.map((server) => server.address).join();

/** Starts the parts of a cluster for one test, and ends them after it, last first. */
export class Rig {
  readonly #cleanups: (() => unknown)[] = [];
  readonly #logs: (() => string)[] = [];

  defer(cleanup: () => unknown): void {
    this.#cleanups.unshift(cleanup);
  }

  async database(store: StoreName = "mysql") {
    const database = await createDatabase(store);
    this.defer(() => database.drop());
    return database;
  }

  /** A MySQL server that the test may kill or reconfigure. */
  async mysql(options?: MysqlOptions) {
    const server = await inTurn(startMysql, options);
    this.defer(() => server.stop());
    return server;
  }

  async node(database: NodeOptions["database"], options?: Omit<NodeOptions, "database">) {
    const node = await inTurn(startNode, { database, ...options });
    this.defer(() => node.kill());
    this.#logs.push(() => `--- node ${node.address}\n${node.output().slice(-3_000)}`);
    return node;
  }

  /** A node whose connections to MySQL can be broken. */
  async proxiedNode(database: Database) {
    const proxy = await FaultProxy.start(Number(new URL(database.url).port || 3306));
    this.defer(() => proxy.stop());
    return { ...(await this.node(proxy.route(database.url))), proxy };
  }

  client(...servers: Server[]): Detent {
    const client = new Detent({ servers: addresses(servers), onError: () => {} });
    this.defer(() => client.close());
    return client;
  }

  /** A worker in this process, for the handler "work". The list grows as attempts start. */
  async worker(servers: Server[], capacity = 100): Promise<Seen[]> {
    const seen: Seen[] = [];
    const work = obedientHandler((attempt) => seen.push(attempt));
    await this.client(...servers)
      .work({ work }, { capacity, grace: 0 })
      .ready();
    return seen;
  }

  async workerProcess(servers: Server[], capacity = 100) {
    const child = startChild(process.execPath, [WORKER, addresses(servers), String(capacity)], { env: cleanEnv() });
    this.defer(() => child.kill());
    await waitUntilUp(child, () => child.stdout()).catch((error) => {
      if (!child.stdout()) throw error;
    });
    return { ...child, name: `pid-${child.pid}`, seen: (): Seen[] => logOf(child) };
  }

  logs(): string {
    return this.#logs.map((log) => log()).join("\n");
  }

  async dismantle(): Promise<void> {
    for (const cleanup of this.#cleanups) await cleanup();
  }
}

export const test = base.extend<{ rig: Rig }>({
  async rig({ onTestFailed }, use) {
    const rig = new Rig();
    onTestFailed(({ task }) => console.error(`${task.name}\n${rig.logs()}`));
    await use(rig);
    await rig.dismantle();
  },
});

/** A ScheduleJob request for the handler "work". */
export function job(name: string, trigger: TriggerInput = { once: { at: Date.now() } }, rest: JobInput = {}) {
  return { job: { key: name, handler: "work", ...rest }, triggers: [trigger] };
}

/** One-shot jobs that are due now. */
export function dueJobs(count: number, rest: JobInput = {}, prefix = "job") {
  return { requests: Array.from({ length: count }, (_, index) => job(`${prefix}-${index}`, undefined, rest)) };
}

/** Waits until exactly `count` runs have succeeded, and returns them. */
export async function succeeded(client: Detent, count: number, timeout = 60_000): Promise<RunRecord[]> {
  const list = () => Array.fromAsync(client.listRuns({ states: ["succeeded"], pageSize: 1_000 }));
  await until(async () => (await list()).length >= count, `${count} runs have succeeded`, timeout);
  const runs = await list();
  expect(runs).toHaveLength(count);
  return runs;
}

/** Waits for `probe` to give something truthy. Unlike `expect.poll`, it can be shared by concurrent tests. */
export function until<T>(probe: () => T | Promise<T>, what: string, timeout = 60_000) {
  return vi.waitFor(
    async () => {
      const found = await probe();
      if (!found) throw new Error(`Gave up waiting until ${what}.`);
      return found;
    },
    { timeout, interval: 200 },
  );
}
