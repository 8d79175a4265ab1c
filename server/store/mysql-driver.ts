import type { Driver, TransactionSettings } from "kysely";
import { type ConnectionOptions, createPool, type Pool, type PoolConnection } from "mysql2";
import { DatabaseError } from "./database-error.ts";
import { MysqlConnection } from "./mysql-connection.ts";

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
const POOL_SIZE = 16;
const POOL_QUEUE = 1000;

export interface ServerFacts {
  isMariadb: boolean;
  /** How much text, and how many bytes of values, one packet may carry. */
  statementBytes: number;
}

/** Kysely's driver for mysql2, with a pool whose connections all have the session's settings. */
export class MysqlDriver implements Driver {
  readonly #pool: Pool;
  readonly #prepared = new WeakSet<PoolConnection>();
  #session = SESSION;
  #statementBytes = 1024;

  private constructor(options: ConnectionOptions) {
    this.#pool = createPool({
      ...options,
      connectionLimit: POOL_SIZE,
      // mysql2 closes idle connections only if this is below the limit.
      maxIdle: POOL_SIZE - 1,
      idleTimeout: IDLE_TIMEOUT_MS,
      queueLimit: POOL_QUEUE,
      decimalNumbers: true,
      multipleStatements: true,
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
    // Escaping and UTF-8 can each multiply a value's length.
    this.#statementBytes = Math.min(Number(variables.get("max_allowed_packet")) / 6, 2 ** 20);
    return { isMariadb, statementBytes: this.#statementBytes };
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<MysqlConnection> {
    const raw = await new Promise<PoolConnection>((resolve, reject) => {
      this.#pool.getConnection((error, connection) => {
        if (error) reject(new DatabaseError(error.message || String(error.code)));
        else resolve(connection);
      });
    });
    const connection = new MysqlConnection(raw, this.#statementBytes);
    if (this.#prepared.has(raw)) return connection;
    try {
      await Promise.all(this.#session.map((statement) => connection.run(statement)));
    } catch (error) {
      connection.discard();
      throw error;
    }
    this.#prepared.add(raw);
    return connection;
  }

  async beginTransaction(connection: MysqlConnection, { isolationLevel }: TransactionSettings): Promise<void> {
    connection.begin(isolationLevel);
  }

  commitTransaction(connection: MysqlConnection): Promise<void> {
    return connection.commit();
  }

  rollbackTransaction(connection: MysqlConnection): Promise<void> {
    return connection.rollBack();
  }

  async releaseConnection(connection: MysqlConnection): Promise<void> {
    connection.release();
  }

  destroy(): Promise<void> {
    // An error here means that a connection was already gone.
    return new Promise((resolve) => this.#pool.end(() => resolve()));
  }
}
