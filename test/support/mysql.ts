import { execFileSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createConnection } from "mysql2/promise";
import { type Child, findPrograms, freePort, run, startChild, waitUntilUp } from "./process.ts";

export type Flavor = "mysql" | "mariadb";

export interface MysqlOptions {
  /** Default "mysql". */
  flavor?: Flavor;
  /** Default: a free one. */
  port?: number;
  /** False trades the binary log and the flush at each commit for speed. Default true, the server's own setting. */
  durable?: boolean;
  /** More server flags, such as `--innodb-buffer-pool-size=1G`. */
  args?: string[];
}

export interface Mysql {
  /** The root account, with no schema. */
  url: string;
  port: number;
  socket: string;
  /** Where a server that was given no certificate keeps the one that it made, and its authority's, `ca.pem`. */
  dataDirectory: string;
  /** What it has logged since it last started. */
  log(): string;
  readonly pid: number;
  /** Default SIGKILL. The data stays. */
  kill(signal?: NodeJS.Signals): Promise<void>;
  /** Starts again on the same port and data, shutting down first if it still runs. */
  restart(timeZone?: string): Promise<void>;
  /** Ends the server and removes its data. */
  stop(): Promise<void>;
}

/** The server program, if this machine has one. Debian's MariaDB also answers to `mysqld`, so ask each what it is. */
export function findServer(flavor: Flavor): string | undefined {
  if (flavor === "mariadb") return process.env.DETENT_TEST_MARIADBD || findPrograms("mariadbd")[0];
  const isMysql = (path: string) => !execFileSync(path, ["--version"], { encoding: "utf8" }).includes("MariaDB");
  return process.env.DETENT_TEST_MYSQLD || findPrograms("mysqld").find(isMysql);
}

/** A client program, such as `mysqldump`, from the same installation as the MySQL server. */
export function findMysqlTool(name: string): string | undefined {
  const server = findServer("mysql");
  if (!server) return undefined;
  const path = join(dirname(realpathSync(server)), "..", "bin", name);
  return existsSync(path) ? path : undefined;
}

/** Starts a private server on loopback, with the defaults that trip schedulers: REPEATABLE READ, and not UTC. */
export async function startMysql(options: MysqlOptions = {}): Promise<Mysql> {
  const { flavor = "mysql", durable = true, args = [] } = options;
  const found = findServer(flavor);
  if (!found) throw new Error(`No ${flavor} server was found. docs/guarantees.md says how to install one.`);
  // The server looks for its plugins beside the path that it was started by.
  const program = await realpath(found);

  const directory = await mkdtemp(join(tmpdir(), `detent-${flavor}-`));
  const [dataDirectory, socket] = [join(directory, "data"), join(directory, "socket")];
  // A server that starts deletes the temporary tables that it finds, so it must not share their directory with another.
  const storage = ["--no-defaults", `--datadir=${dataDirectory}`, `--tmpdir=${directory}`];
  if (process.getuid?.() === 0) storage.push("--user=root");
  await initialize(flavor, program, storage);

  const port = options.port ?? (await freePort());
  const url = `mysql://root@127.0.0.1:${port}`;
  const flags = [
    ...storage,
    `--port=${port}`,
    "--bind-address=127.0.0.1",
    `--socket=${socket}`,
    `--pid-file=${join(directory, "pid")}`,
    "--max-connections=1000",
    "--transaction-isolation=REPEATABLE-READ",
    ...(flavor === "mysql" ? ["--mysqlx=OFF"] : []),
    ...(durable ? [] : ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0"]),
    ...args,
  ];

  let server: Child;
  const start = async (timeZone = "America/New_York") => {
    server = startChild(program, flags, { env: { ...process.env, TZ: timeZone } });
    await waitUntilUp(server, () => answers(url));
  };
  await start();

  return {
    url,
    port,
    socket,
    dataDirectory,
    log: () => server.output(),
    get pid() {
      return server.pid;
    },
    kill: (signal) => server.kill(signal),
    async restart(timeZone) {
      await server.stop();
      await start(timeZone);
    },
    async stop() {
      await server.kill();
      await rm(directory, { recursive: true, force: true });
    },
  };
}

async function initialize(flavor: Flavor, program: string, storage: string[]) {
  const { code, stdout, stderr } =
    flavor === "mysql"
      ? await run(program, [...storage, "--initialize-insecure", "--innodb-flush-method=nosync"])
      : await run("mariadb-install-db", [...storage, "--auth-root-authentication-method=normal", "--skip-test-db"]);
  if (code !== 0) throw new Error(`Cannot create a data directory for ${flavor}:\n${stdout}${stderr}`);
}

async function answers(url: string): Promise<boolean> {
  try {
    await queryOnce(url, "SELECT 1");
    return true;
  } catch {
    return false;
  }
}

/** Runs one statement on a connection of its own. */
export async function queryOnce(url: string, sql: string, params?: unknown[]) {
  const connection = await createConnection({ uri: url, allowPublicKeyRetrieval: true });
  connection.on("error", () => {});
  try {
    const [rows] = await connection.query(sql, params);
    return Array.isArray(rows) ? (rows as Row[]) : [];
  } finally {
    await connection.end().catch(() => {});
  }
}

// biome-ignore lint/suspicious/noExplicitAny: tests read whichever columns they select
export type Row = Record<string, any>;
