// The connection to the database, its transactions, and the ways to run a statement.

import { setTimeout as sleep } from "node:timers/promises";
import {
  type CompiledQuery,
  Kysely,
  type Dialect as KyselyDialect,
  type QueryResult,
  type RawBuilder,
  sql,
} from "kysely";
import { DatabaseError } from "./database-error.ts";
import type { Expressions } from "./expressions.ts";
import type { Tables } from "./tables.ts";

export type Value = string | number | Uint8Array | null;

/** A statement with its `?` parameters. */
export type Statement = [text: string, parameters: unknown[]];

/** Rows by column. In a batch most columns have one value for all the rows, which need be sent only once. */
export interface Columns {
  count: number;
  shared: [column: string, value: Value][];
  varying: [column: string, values: Value[]][];
}

export interface BulkUpdate extends Columns {
  table: string;
  idColumn: string;
  /** Ascending. */
  ids: number[];
  /** For a table whose primary key begins with JOB_ID: each row's, in the order of `ids`. */
  jobIds?: number[];
}

/** All that differs between MySQL and SQLite. */
export interface Dialect {
  name: "mysql" | "mariadb" | "sqlite";
  kysely: KyselyDialect;
  expressions: Expressions;
  /** The statements that create a view, in place of any that has its name. */
  replaceView(name: string, select: string): string[];
  /** The database's clock, in epoch milliseconds. */
  now: RawBuilder<number>;
  connectionId: RawBuilder<number | null>;
  /** Endings for a SELECT. SQLite has one writer at a time, and needs none. */
  forUpdate: RawBuilder<unknown>;
  skipLocked: RawBuilder<unknown>;
  forShare: RawBuilder<unknown>;
  /** Follows a table's name, and pins the plan: on a small table MySQL would scan, and lock rows that we never wanted. */
  use(index: string): RawBuilder<unknown>;
  /** What follows `(a, b) IN`. */
  tuples(rows: Value[][]): RawBuilder<unknown>;
  /** Follows FROM: a table of KEY_GROUP and KEY_NAME, and the word that makes it drive a join. */
  joinKeys(keys: [group: string, name: string][]): RawBuilder<unknown>;
  insertIgnore: string;
  /** Ends an INSERT: a row that is there already gets the lower of the two values of a column, and is locked. */
  keepLeast(column: string): string;
  /** What follows an INSERT's list of columns, which names the shared ones first. */
  bulkValues(columns: Columns): Statement;
  bulkUpdate(update: BulkUpdate): Statement;
  /** Deletes by primary key. On a small table MySQL would scan, and wait for rows that others have locked. */
  deleteByKey(table: keyof Tables, where: RawBuilder<unknown>): RawBuilder<unknown>;
  /** Deletes at most `limit` rows. `key` lists the columns of the primary key. */
  deleteSome(table: keyof Tables, key: string, where: RawBuilder<unknown>, limit: number): RawBuilder<unknown>;
  /** How much text and how many bytes of values one statement may carry. */
  statementBytes: number;
  /** Lists the names of the tables and views that exist, as NAME. */
  tableNames: RawBuilder<{ NAME: string }>;
  /** Runs `work` while no other node runs any. */
  exclusively(q: Kysely<Tables>, work: (q: Kysely<Tables>) => Promise<void>): Promise<void>;
}

export interface Query<Row = unknown> extends CompiledQuery<Row> {
  /** A write whose answer is not needed. In a transaction it may be sent later, and fail the statement that follows. */
  canWait?: boolean;
}

/** Where statements go: to the pool, or into one transaction. */
export interface Session {
  q: Kysely<Tables>;
  dialect: Dialect;
  /** In a transaction, statements that are asked for together run in that order, and share a round trip. */
  run<Row>(query: Query<Row>): Promise<QueryResult<Row>>;
}

/** Kysely would make each statement on the connection wait for the answer to the one before. */
export async function sessionOn(q: Kysely<Tables>, dialect: Dialect): Promise<Session> {
  const connection = await q.getExecutor().provideConnection(async (held) => held);
  return { q, dialect, run: (query) => connection.executeQuery(query) };
}

/** Conflicts are retried for this long, which outlasts the locks of a frozen node. */
const RETRY_FOR_MS = 8000;

export class Database implements Session {
  readonly q: Kysely<Tables>;
  readonly dialect: Dialect;

  /** Set when a test moves time by hand. */
  readonly manualClock: (() => number) | undefined;
  #isClosed = false;

  constructor(dialect: Dialect, manualClock?: () => number) {
    if (manualClock) Object.defineProperty(dialect, "now", { get: () => sql.lit(manualClock()) });
    this.manualClock = manualClock;
    this.dialect = dialect;
    this.q = new Kysely({ dialect: dialect.kysely });
  }

  run<Row>(query: Query<Row>): Promise<QueryResult<Row>> {
    return this.q.executeQuery(query);
  }

  /**
   * Runs `work` at READ COMMITTED, and again after a deadlock, a lock timeout or a stale connection, so it must have
   * no other effects. A DatabaseError with `inDoubt` means that the commit may have happened.
   */
  async transaction<T>(work: (tx: Session) => Promise<T>, { retries = true } = {}): Promise<T> {
    const giveUpAt = retries ? performance.now() + RETRY_FOR_MS : 0;
    for (let attempt = 1; ; attempt++) {
      // Edits can still be queued when a node stops. Their callers should try another.
      if (this.#isClosed) throw new DatabaseError("this node has stopped");
      try {
        return await this.q.transaction().execute(async (q) => work(await sessionOn(q, this.dialect)));
      } catch (error) {
        if (!(error instanceof DatabaseError && error.transient) || performance.now() > giveUpAt) throw error;
        await sleep(Math.random() * Math.min(2 ** attempt, 200));
      }
    }
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.q.destroy();
  }
}

export async function rows<Row>(session: Session, query: RawBuilder<Row>): Promise<Row[]> {
  return (await session.run<Row>(query.compile(session.q))).rows;
}

/** SQLite refuses a UNION of more than 500 parts. */
const PARTS_PER_STATEMENT = 200;

/** The rows of many small queries with the same columns, in few statements. */
export async function rowsOfAll<Row>(session: Session, queries: RawBuilder<unknown>[]): Promise<Row[]> {
  const found: Row[] = [];
  for (let from = 0; from < queries.length; from += PARTS_PER_STATEMENT) {
    const parts = queries.slice(from, from + PARTS_PER_STATEMENT).map((query) => sql`SELECT * FROM (${query}) part`);
    found.push(...(await rows(session, sql<Row>`${sql.join(parts, sql` UNION ALL `)}`)));
  }
  return found;
}

export function write(session: Session, statement: RawBuilder<unknown>): Promise<unknown> {
  return session.run({ ...statement.compile(session.q), canWait: true });
}

/** Runs a statement, and says how many rows it matched. */
export async function affected(session: Session, statement: RawBuilder<unknown>): Promise<number> {
  return Number((await session.run(statement.compile(session.q))).numAffectedRows);
}

export async function readNow(session: Session): Promise<number> {
  const [row] = await rows(session, sql<{ NOW: number }>`SELECT ${session.dialect.now} AS NOW`);
  return Number(row?.NOW);
}

/** Numbers need no escaping, and a thousand parameters would cost more than the query. */
export function idList(ids: Iterable<number>): RawBuilder<unknown> {
  return sql.raw(`(${Array.from(ids).join() || "NULL"})`);
}

export function textList(texts: Iterable<string>): RawBuilder<unknown> {
  const list = Array.from(texts);
  return list.length === 0 ? sql`(NULL)` : sql`(${sql.join(list)})`;
}
