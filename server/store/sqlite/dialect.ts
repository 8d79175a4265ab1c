import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from "kysely";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../errors.ts";
import type { Columns, Dialect, Statement, Value } from "../database.ts";
import { DatabaseError } from "../database-error.ts";
import { sqliteExpressions } from "./expressions.ts";

/** The driver's single connection. Kysely lets one caller use it at a time. */
class SqliteDriver implements Driver, DatabaseConnection {
  readonly #db: DatabaseSync;
  readonly #statements = new LRUCache<string, StatementSync>({
    maxSize: 500_000,
    sizeCalculation: (_, text) => 2000 + text.length,
  });

  constructor(path: string) {
    this.#db = new DatabaseSync(path, { timeout: 2000 });
    this.#db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000");
  }

  async executeQuery<R>({ sql: text, parameters }: CompiledQuery): Promise<QueryResult<R>> {
    try {
      const statement = this.#statements.get(text) ?? this.#db.prepare(text);
      this.#statements.set(text, statement);
      const values = parameters as SQLInputValue[];
      if (/^\s*(SELECT|WITH|PRAGMA|EXPLAIN)\b/i.test(text)) return { rows: statement.all(...values) as R[] };
      return { rows: [], numAffectedRows: BigInt(statement.run(...values).changes) };
    } catch (error) {
      // Only the message is the same on every runtime.
      const message = messageOf(error);
      if (!/locked|busy|full|readonly|I\/O|malformed/.test(message)) throw error;
      throw new DatabaseError(message, { transient: /locked|busy/.test(message) });
    }
  }

  streamQuery(): never {
    throw new Error("the store does not stream rows");
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<DatabaseConnection> {
    return this;
  }

  /** Taking the write lock first makes processes that share the file behave as nodes of one cluster. */
  async beginTransaction(): Promise<void> {
    await this.executeQuery(CompiledQuery.raw("BEGIN IMMEDIATE"));
  }

  async commitTransaction(): Promise<void> {
    await this.executeQuery(CompiledQuery.raw("COMMIT"));
  }

  async rollbackTransaction(): Promise<void> {
    if (this.#db.isTransaction) this.#db.exec("ROLLBACK");
  }

  async releaseConnection(): Promise<void> {}

  async destroy(): Promise<void> {
    this.#db.close();
  }
}

const repeated = (count: number, text: string) => Array(count).fill(text).join();

function bulkValues({ count, shared, varying }: Columns): Statement {
  const constants = shared.map(([, value]) => value);
  const values: Value[] = [];
  for (let row = 0; row < count; row++) values.push(...constants, ...varying.map(([, each]) => each[row] ?? null));
  return [`VALUES ${repeated(count, `(${repeated(shared.length + varying.length, "?")})`)}`, values];
}

export function sqliteDialect(path: string): Dialect {
  const driver = new SqliteDriver(path);
  const nothing = sql``;
  return {
    name: "sqlite",
    kysely: {
      createDriver: () => driver,
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (db) => new SqliteIntrospector(db),
    },
    expressions: sqliteExpressions,
    replaceView: (name, select) => [`DROP VIEW IF EXISTS ${name}`, `CREATE VIEW ${name} AS ${select}`],
    now: sql.raw(sqliteExpressions.now),
    connectionId: sql`NULL`,
    forUpdate: nothing,
    skipLocked: nothing,
    forShare: nothing,
    use: (index) => sql.raw(sqliteExpressions.use(index)),
    tuples(rows) {
      const columns = (rows[0] ?? []).map((_, index) => `value ->> ${index}`);
      return sql`(SELECT ${sql.raw(columns.join())} FROM json_each(${JSON.stringify(rows)}))`;
    },
    joinKeys: (keys) => sql`
      (SELECT value ->> 0 AS KEY_GROUP, value ->> 1 AS KEY_NAME FROM json_each(${JSON.stringify(keys)})) k CROSS JOIN`,
    insertIgnore: "INSERT OR IGNORE",
    keepLeast: (column) => `ON CONFLICT DO UPDATE SET ${column} = MIN(${column}, excluded.${column})`,
    bulkValues,
    bulkUpdate({ table, idColumn, ids, jobIds, shared, varying }) {
      const key: Columns["varying"] = [[idColumn, ids]];
      if (jobIds) key.push(["JOB_ID", jobIds]);
      const isSameRow = key.map(([column], index) => `${column} = v.column${index + 1}`).join(" AND ");
      const assignments = [
        ...shared.map(([column]) => `${column} = ?`),
        ...varying.map(([column], index) => `${column} = v.column${key.length + index + 1}`),
      ];
      const [text, values] = bulkValues({ count: ids.length, shared: [], varying: [...key, ...varying] });
      return [
        `UPDATE ${table} SET ${assignments.join()} FROM (${text}) AS v WHERE ${isSameRow}`,
        [...shared.map(([, value]) => value), ...values],
      ];
    },
    deleteByKey: (table, where) => sql`DELETE FROM ${sql.table(table)} WHERE ${where}`,
    deleteSome: (table, key, where, limit) => sql`
      DELETE FROM ${sql.table(table)}
      WHERE (${sql.raw(key)}) IN (SELECT ${sql.raw(key)} FROM ${sql.table(table)} WHERE ${where} LIMIT ${limit})`,
    statementBytes: 2 ** 22,
    tableNames: sql`SELECT name AS NAME FROM sqlite_schema`,
    exclusively: (q, work) => q.transaction().execute(work),
  };
}
