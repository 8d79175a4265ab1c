import { type Kysely, MysqlAdapter, MysqlIntrospector, MysqlQueryCompiler, sql } from "kysely";
import type { ConnectionOptions } from "mysql2";
import type { Dialect } from "../database.ts";
import type { Tables } from "../tables.ts";
import { bulkUpdate, bulkValues } from "./bulk.ts";
import { type MysqlConnection, packetLength, STATEMENT_DEADLINE_MS } from "./connection.ts";
import { MysqlDriver } from "./driver.ts";
import { mysqlExpressions } from "./expressions.ts";
import { checkRowLocks } from "./lock-check.ts";
import { SESSION_TIMEOUTS } from "./session.ts";
import { mysqlHosts } from "./url.ts";

/** Rewriting a large table can take hours. */
const MIGRATION_DEADLINE_MS = 24 * 3_600_000;
/** An ALTER that gives up on its last lock loses all its work, but one that waits for a lock holds up every reader. */
const MIGRATION_PATIENCE = "SET lock_wait_timeout = 10, innodb_lock_wait_timeout = 10, wait_timeout = 30";
const MIGRATION_LOCK = "CONCAT('detent ', LEFT(DATABASE(), 50))";

/** For a plain connection, which only reads, to the first host of a URL. */
export function mysqlOptions(url: string): ConnectionOptions {
  return mysqlHosts(url)[0].options;
}

export async function mysqlDialect(url: string): Promise<Dialect> {
  const driver = new MysqlDriver(mysqlHosts(url));
  const server = await driver.connect();
  let areLocksProven = await checkRowLocks(driver).catch((error) => driver.destroy().then(() => Promise.reject(error)));
  // Unlike utf8mb4_bin, these do not ignore trailing spaces.
  const collation = server.isMariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
  const expressions = mysqlExpressions(collation);
  const keyType = sql.raw(`VARCHAR(250) CHARACTER SET utf8mb4 COLLATE ${collation}`);
  return {
    name: server.isMariadb ? "mariadb" : "mysql",
    kysely: {
      createDriver: () => driver,
      createAdapter: () => new MysqlAdapter(),
      createQueryCompiler: () => new MysqlQueryCompiler(),
      createIntrospector: (db) => new MysqlIntrospector(db),
    },
    expressions,
    // Left to itself, MySQL may work out every row of a view before it looks for the one that was asked for.
    replaceView: (name, select) => [
      `CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW ${name} AS ${select}`,
    ],
    now: sql.raw(expressions.now),
    connectionId: sql`CONNECTION_ID()`,
    forUpdate: sql`FOR UPDATE`,
    skipLocked: sql`FOR UPDATE SKIP LOCKED`,
    forShare: sql`LOCK IN SHARE MODE`,
    use: (index) => sql.raw(expressions.use(index)),
    tuples: (rows) => sql`(${rows})`,
    // Half the cost of a list of tuples, for which the optimizer builds a range apiece.
    joinKeys: (keys) => sql`
      JSON_TABLE(${JSON.stringify(keys)}, '$[*]' COLUMNS (KEY_GROUP ${keyType} PATH '$[0]', KEY_NAME ${keyType} PATH '$[1]')) k
      STRAIGHT_JOIN`,
    insertIgnore: "INSERT IGNORE",
    keepLeast: (column) => `ON DUPLICATE KEY UPDATE ${column} = LEAST(${column}, VALUES(${column}))`,
    bulkValues,
    bulkUpdate,
    deleteByKey: (table, where) =>
      sql`DELETE ${sql.table(table)} FROM ${sql.table(table)} FORCE INDEX (PRIMARY) WHERE ${where}`,
    deleteSome: (table, _, where, limit) => sql`DELETE FROM ${sql.table(table)} WHERE ${where} LIMIT ${limit}`,
    statementBytes: packetLength(server.maxPacketBytes),
    tableNames: sql`SELECT TABLE_NAME AS NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()`,
    async exclusively(q, work) {
      await q.connection().execute((connection) => withMigrationLock(connection, work));
      // On a first start, there is no row to try them on until a migration has written one.
      if (!areLocksProven) areLocksProven = await checkRowLocks(driver);
    },
  };
}

async function withMigrationLock(q: Kysely<Tables>, work: (q: Kysely<Tables>) => Promise<void>): Promise<void> {
  const connection = await q.getExecutor().provideConnection(async (held) => held as MysqlConnection);
  const lock = `SELECT GET_LOCK(${MIGRATION_LOCK}, 2) AS LOCKED`;
  while (((await connection.run(lock)) as { LOCKED: number }[])[0]?.LOCKED !== 1);
  try {
    await connection.run(MIGRATION_PATIENCE);
    connection.deadlineMs = MIGRATION_DEADLINE_MS;
    await work(q);
  } finally {
    connection.deadlineMs = STATEMENT_DEADLINE_MS;
    // Closing the connection releases the lock too.
    const ending = [`DO RELEASE_LOCK(${MIGRATION_LOCK})`, SESSION_TIMEOUTS];
    await Promise.all(ending.map((statement) => connection.run(statement))).catch(() => connection.retire());
  }
}
