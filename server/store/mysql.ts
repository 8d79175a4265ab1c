import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { unescape as unescapeUrl } from "node:querystring";
import { MysqlAdapter, MysqlIntrospector, MysqlQueryCompiler, sql } from "kysely";
import type { ConnectionOptions } from "mysql2";
import type { Dialect } from "./database.ts";
import type { Ddl } from "./migrations.ts";
import { bulkUpdate, bulkValues } from "./mysql-bulk.ts";
import { MysqlDriver } from "./mysql-driver.ts";
import { mysqlExpressions } from "./reads/expressions.ts";

const URL_PARAMETERS = ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"];
const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;

/** Reads a mysql:// URL. Off this machine, the connection uses verified TLS unless the URL says otherwise. */
export function mysqlOptions(text: string): ConnectionOptions {
  const url = URL.parse(text);
  if (url?.protocol !== "mysql:" || url.pathname.length < 2) {
    throw new Error("a MySQL URL reads mysql://USER:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded");
  }
  if ([...url.searchParams.keys()].some((name) => !URL_PARAMETERS.includes(name))) {
    throw new Error(`a MySQL URL takes only the parameters ${URL_PARAMETERS.join(", ")}`);
  }
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const [ca, cert, key] = ["ssl-ca", "ssl-cert", "ssl-key"].map((name) => {
    const path = url.searchParams.get(name);
    return path ? readFileSync(path) : undefined;
  });
  const mode = url.searchParams.get("ssl-mode") ?? (LOOPBACK.test(host) && !ca && !cert ? "disabled" : "verify");
  if (mode !== "verify" && mode !== "disabled") throw new Error("ssl-mode is either verify or disabled");
  const port = Number(url.port || 3306);
  // mysql2 does not tell TLS the host when it is an IP address, and the certificate is then checked against "localhost".
  const stream = () => Object.assign(connect({ host, port, noDelay: true, keepAlive: true }), { _host: host });
  return {
    host,
    port,
    user: unescapeUrl(url.username),
    password: unescapeUrl(url.password),
    database: unescapeUrl(url.pathname.slice(1)),
    // Without TLS, MySQL 8 logs in only with its public key, and the network is trusted already.
    ...(mode === "verify"
      ? { ssl: { ca, cert, key, verifyIdentity: true }, stream }
      : { allowPublicKeyRetrieval: true }),
    flags: ["-LOCAL_FILES"],
    connectTimeout: 5000,
  };
}

function mysqlDdl(collation: string): Ddl {
  return {
    id: "BIGINT NOT NULL PRIMARY KEY",
    serial: "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY",
    longText: "MEDIUMTEXT",
    longBlob: "MEDIUMBLOB",
    // One byte whatever the state, so that a change of state is written in place.
    oneOf: (column, ...values) => `${column} ENUM('${values.join("', '")}') NOT NULL`,
    table(name, columns, indexes = {}) {
      const keys = Object.entries(indexes).map(
        ([index, parts]) => `${index.startsWith("UQ_") ? "UNIQUE " : ""}KEY ${index} (${parts})`,
      );
      const options = `ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = ${collation}`;
      return [`CREATE TABLE IF NOT EXISTS ${name} (${[columns, ...keys].join(", ")}) ${options}`];
    },
    // Left to itself, MySQL may work out every row of a view before it looks for the one that was asked for.
    view: (name, select) => [`CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW ${name} AS ${select}`],
    expressions: mysqlExpressions(collation),
  };
}

export async function mysqlDialect(url: string): Promise<Dialect> {
  const { driver, server } = await MysqlDriver.connect(mysqlOptions(url));
  // Unlike utf8mb4_bin, these do not ignore trailing spaces.
  const collation = server.isMariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
  const ddl = mysqlDdl(collation);
  const keyType = sql.raw(`VARCHAR(200) CHARACTER SET utf8mb4 COLLATE ${collation}`);
  return {
    name: server.isMariadb ? "mariadb" : "mysql",
    kysely: {
      createDriver: () => driver,
      createAdapter: () => new MysqlAdapter(),
      createQueryCompiler: () => new MysqlQueryCompiler(),
      createIntrospector: (db) => new MysqlIntrospector(db),
    },
    ddl,
    now: sql.raw(ddl.expressions.now),
    connectionId: sql`CONNECTION_ID()`,
    forUpdate: sql`FOR UPDATE`,
    skipLocked: sql`FOR UPDATE SKIP LOCKED`,
    forShare: sql`LOCK IN SHARE MODE`,
    use: (index) => sql.raw(ddl.expressions.use(index)),
    tuples: (rows) => sql`(${rows})`,
    // Half the cost of a list of tuples, for which the optimizer builds a range apiece.
    joinKeys: (keys) => sql`
      JSON_TABLE(${JSON.stringify(keys)}, '$[*]' COLUMNS (KEY_GROUP ${keyType} PATH '$[0]', KEY_NAME ${keyType} PATH '$[1]')) k
      STRAIGHT_JOIN`,
    insertIgnore: "INSERT IGNORE",
    bulkValues,
    bulkUpdate,
    deleteSome: (table, _, where, limit) => sql`DELETE FROM ${sql.table(table)} WHERE ${where} LIMIT ${limit}`,
    statementBytes: server.statementBytes,
    tableNames: sql`SELECT TABLE_NAME AS NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()`,
    exclusively: (q, work) =>
      q.connection().execute(async (connection) => {
        const name = sql`CONCAT('detent ', LEFT(DATABASE(), 50))`;
        const lock = sql<{ LOCKED: number }>`SELECT GET_LOCK(${name}, 2) AS LOCKED`;
        while ((await lock.execute(connection)).rows[0]?.LOCKED !== 1);
        try {
          await work(connection);
        } finally {
          await sql`DO RELEASE_LOCK(${name})`.execute(connection);
        }
      }),
  };
}
