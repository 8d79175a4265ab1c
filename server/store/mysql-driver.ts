import type { CompiledQuery, DatabaseConnection, Driver, QueryResult, TransactionSettings } from "kysely";
import {
  type ConnectionOptions,
  createPool,
  type Pool,
  type PoolConnection,
  type QueryError,
  type QueryValues,
} from "mysql2";
import { DatabaseError } from "./database-error.ts";

/**
 * The timeouts make the server roll back a frozen node's transaction, and so free its locks, within seconds.
 * The SQL mode is fixed because NO_BACKSLASH_ESCAPES would defeat the driver's escaping.
 * Past its default memory, the range optimizer gives up on a long list of keys and scans the table.
 */
const SESSION = [
  "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
  `SET wait_timeout = 5, net_read_timeout = 5, net_write_timeout = 3, innodb_lock_wait_timeout = 2, autocommit = 1,
     time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_safe_updates = 0`,
];
const MYSQL_SESSION = "SET range_optimizer_max_mem_size = 0";
/** Shorter than `wait_timeout`, so that the pool drops an idle connection before the server does. */
const IDLE_TIMEOUT_MS = 3000;
const STATEMENT_DEADLINE_MS = 8000;
const DDL_DEADLINE_MS = 3_600_000;
const POOL_SIZE = 16;
const POOL_QUEUE = 1000;

/** Deadlock, lock wait timeout. */
const CONFLICTS = new Set([1213, 1205]);
/** Read-only (three kinds), shutting down, connection killed or timed out: another connection may do better. */
const WRONG_SERVER = new Set([1290, 1792, 1836, 1053, 1927, 4031, 1159, 1161]);
/** Disk or table full, storage errors, out of memory, too many connections, no right, interrupted, no such table. */
const OUT_OF_ORDER = new Set([1021, 1114, 1030, 1180, 1037, 1041, 1040, 1044, 1142, 1317, 1146]);

export interface ServerFacts {
  isMariadb: boolean;
  maxPacketBytes: number;
}

class Connection implements DatabaseConnection {
  readonly #raw: PoolConnection;
  #broken = false;

  constructor(raw: PoolConnection) {
    this.#raw = raw;
  }

  async executeQuery<R>({ sql, parameters }: CompiledQuery): Promise<QueryResult<R>> {
    const result = await this.run(sql, parameters);
    if (Array.isArray(result)) return { rows: result };
    return { rows: [], numAffectedRows: BigInt((result as { affectedRows: number }).affectedRows) };
  }

  streamQuery(): never {
    throw new Error("the store does not stream rows");
  }

  run(text: string, parameters: readonly unknown[] = []): Promise<unknown> {
    const timeout = /^(CREATE|ALTER) /.test(text) ? DDL_DEADLINE_MS : STATEMENT_DEADLINE_MS;
    return new Promise((resolve, reject) => {
      this.#raw.query({ sql: text, timeout, values: parameters as QueryValues }, (error, result) => {
        if (error) reject(this.#classify(error, text === "COMMIT"));
        else resolve(result);
      });
    });
  }

  /** Closing the connection rolls back too, and the error that led here is the one to report. */
  async rollBack(): Promise<void> {
    if (!this.#broken) await this.run("ROLLBACK").catch(() => this.discard());
  }

  discard(): void {
    this.#broken = true;
    this.#raw.destroy();
  }

  release(): void {
    if (!this.#broken) this.#raw.release();
  }

  #classify(error: QueryError, committing: boolean): Error {
    const errno = error.errno ?? 0;
    if (CONFLICTS.has(errno)) return new DatabaseError(error.message, { transient: true });
    const lost = error.sqlState === undefined;
    if (lost || WRONG_SERVER.has(errno) || committing) {
      this.discard();
      const stale = (lost || errno === 4031) && !committing;
      return new DatabaseError(error.message, { transient: stale, inDoubt: committing });
    }
    if (OUT_OF_ORDER.has(errno)) return new DatabaseError(error.message);
    // Other messages may quote the statement's values.
    return new Error(
      `MySQL error ${errno} ${error.code}: ${error.message.replace(/(near|entry|value:) '.*/s, "$1 …")}`,
    );
  }
}

/** Kysely's driver for mysql2, with deadlines, session settings, and errors sorted by what can be done about them. */
export class MysqlDriver implements Driver {
  readonly #pool: Pool;
  readonly #prepared = new WeakSet<PoolConnection>();
  #session = SESSION;

  private constructor(options: ConnectionOptions) {
    this.#pool = createPool({
      ...options,
      connectionLimit: POOL_SIZE,
      // mysql2 closes idle connections only if this is below the limit.
      maxIdle: POOL_SIZE - 1,
      idleTimeout: IDLE_TIMEOUT_MS,
      queueLimit: POOL_QUEUE,
      decimalNumbers: true,
      // Capturing a stack for every statement is costly.
      trace: false,
    });
  }

  static async connect(options: ConnectionOptions): Promise<{ driver: MysqlDriver; server: ServerFacts }> {
    const driver = new MysqlDriver(options);
    try {
      return { driver, server: await driver.#inspect() };
    } catch (error) {
      await driver.destroy();
      throw error;
    }
  }

  async #inspect(): Promise<ServerFacts> {
    const connection = await this.acquireConnection();
    const listed = await connection.run(
      `SHOW VARIABLES WHERE Variable_name IN ('version', 'max_allowed_packet', 'wsrep_on', 'wsrep_provider',
         'group_replication_single_primary_mode')`,
    );
    // It lacks the settings that depend on which server this is.
    connection.discard();
    const variables = new Map((listed as Record<string, string>[]).map((row) => [row.Variable_name, row.Value]));
    const isGalera = variables.get("wsrep_on") === "ON" && variables.get("wsrep_provider") !== "none";
    if (isGalera || variables.get("group_replication_single_primary_mode") === "OFF") {
      throw new Error("this is a multi-primary cluster, whose row locks hold on one member only; use a single primary");
    }
    const isMariadb = variables.get("version")?.includes("MariaDB") === true;
    if (!isMariadb) this.#session = [...SESSION, MYSQL_SESSION];
    return { isMariadb, maxPacketBytes: Number(variables.get("max_allowed_packet")) };
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<Connection> {
    const raw = await new Promise<PoolConnection>((resolve, reject) => {
      this.#pool.getConnection((error, connection) => {
        if (error) reject(new DatabaseError(error.message || String(error.code)));
        else resolve(connection);
      });
    });
    const connection = new Connection(raw);
    if (this.#prepared.has(raw)) return connection;
    try {
      for (const statement of this.#session) await connection.run(statement);
    } catch (error) {
      connection.discard();
      throw error;
    }
    this.#prepared.add(raw);
    return connection;
  }

  async beginTransaction(connection: Connection, { isolationLevel }: TransactionSettings): Promise<void> {
    if (isolationLevel) await connection.run(`SET TRANSACTION ISOLATION LEVEL ${isolationLevel}`);
    await connection.run("BEGIN");
  }

  async commitTransaction(connection: Connection): Promise<void> {
    await connection.run("COMMIT");
  }

  rollbackTransaction(connection: Connection): Promise<void> {
    return connection.rollBack();
  }

  async releaseConnection(connection: Connection): Promise<void> {
    connection.release();
  }

  destroy(): Promise<void> {
    // An error here means that a connection was already gone.
    return new Promise((resolve) => this.#pool.end(() => resolve()));
  }
}
