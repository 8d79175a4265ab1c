// Writes of many rows in few statements.

import { CompiledQuery, type Insertable, type Selectable, sql } from "kysely";
import { idIsAmong, keyIsAmong } from "./conditions.ts";
import { type Columns, type Session, type Statement, type Value, write } from "./database.ts";
import type { Tables } from "./tables.ts";

type Row = Record<string, Value | undefined>;

/** With up to 32 columns, this stays within SQLite's limit on parameters. */
const ROWS_PER_STATEMENT = 1000;

function execute(session: Session, [text, parameters]: Statement): Promise<unknown> {
  return session.run({ ...CompiledQuery.raw(text, parameters), canWait: true });
}

const sizeOfValue = (value: Value | undefined): number =>
  typeof value === "number" || value == null ? 8 : value.length;
const sizeOfValues = (values: readonly Value[]): number =>
  values.reduce<number>((sum, each) => sum + sizeOfValue(each), 0);

// These loops use for-in, in which V8 reads a property by its place. By its name, that takes several times as long.

function sizeOf(row: Row): number {
  let size = 0;
  for (const name in row) size += sizeOfValue(row[name]);
  return size;
}

/** The columns in which some row may differ from the first. */
function varyingNames(rows: Row[]): Set<string> {
  const [names, firsts] = [Object.keys(rows[0] ?? {}), Object.values(rows[0] ?? {})];
  const varies = names.map(() => false);
  for (const row of rows) {
    let place = 0;
    for (const name in row) {
      if (name !== names[place]) return new Set(names);
      if ((row[name] ?? null) !== (firsts[place] ?? null)) varies[place] = true;
      place++;
    }
    if (place < names.length) return new Set(names);
  }
  return new Set(names.filter((_, place) => varies[place]));
}

function* chunks<T>(session: Session, items: readonly T[], size: (item: T) => number): Generator<T[]> {
  let chunk: T[] = [];
  let bytes = 0;
  for (const item of items) {
    const itemBytes = size(item);
    if (
      chunk.length === ROWS_PER_STATEMENT ||
      (chunk.length > 0 && bytes + itemBytes > session.dialect.statementBytes)
    ) {
      yield chunk;
      [chunk, bytes] = [[], 0];
    }
    chunk.push(item);
    bytes += itemBytes;
  }
  if (chunk.length > 0) yield chunk;
}

function columnsOf(rows: Row[], names: string[]): Columns {
  const columns: Columns = { count: rows.length, shared: [], varying: [] };
  const varying = varyingNames(rows);
  for (const name of names) {
    if (varying.has(name)) columns.varying.push([name, rows.map((row) => row[name] ?? null)]);
    else columns.shared.push([name, rows[0]?.[name] ?? null]);
  }
  return columns;
}

/** Every row has the same columns. One that is NULL throughout is left out, which saves parsing it. */
export async function insertRows<Table extends keyof Tables>(
  session: Session,
  table: Table,
  rows: readonly Insertable<Tables[Table]>[],
  onDuplicate?: "ignore" | "replace" | { keepLeast: keyof Tables[Table] & string },
): Promise<void> {
  const verb =
    onDuplicate === "ignore" ? session.dialect.insertIgnore : onDuplicate === "replace" ? "REPLACE" : "INSERT";
  const ending = typeof onDuplicate === "object" ? ` ${session.dialect.keepLeast(onDuplicate.keepLeast)}` : "";
  for (const chunk of chunks(session, rows as readonly Row[], sizeOf)) {
    const columns = columnsOf(chunk, Object.keys(chunk[0] ?? {}));
    columns.shared = columns.shared.filter(([, value]) => value !== null);
    const names = [...columns.shared, ...columns.varying].map(([name]) => name);
    const [text, values] = session.dialect.bulkValues(columns);
    await execute(session, [`${verb} INTO ${table} (${names.join()}) ${text}${ending}`, values]);
  }
}

export interface RowUpdate<R> {
  id: number;
  /** For a table whose primary key begins with JOB_ID. */
  jobId?: number;
  before: Partial<R>;
  after: Partial<R>;
}

/** Writes the columns in which `after` differs from `before`, to rows that the transaction has locked. */
export async function updateRows<Table extends keyof Tables>(
  session: Session,
  table: Table,
  idColumn: keyof Tables[Table] & string,
  updates: readonly RowUpdate<Selectable<Tables[Table]>>[],
): Promise<void> {
  // Rows whose `after` has the same columns share a statement.
  const byShape = Map.groupBy(updates as readonly RowUpdate<Row>[], ({ after }) => Object.keys(after).join());
  for (const alike of byShape.values()) {
    alike.sort((a, b) => a.id - b.id);
    for (const chunk of chunks(session, alike, ({ after }) => sizeOf(after))) {
      const changed = Object.keys(chunk[0]?.after ?? {}).filter((name) =>
        chunk.some(({ before, after }) => before[name] !== after[name]),
      );
      if (changed.length === 0) continue;
      const columns = columnsOf(
        chunk.map(({ after }) => after),
        changed,
      );
      const ids = chunk.map(({ id }) => id);
      const jobIds = chunk[0]?.jobId === undefined ? undefined : chunk.map(({ jobId }) => jobId as number);
      await execute(session, session.dialect.bulkUpdate({ table, idColumn, ids, jobIds, ...columns }));
    }
  }
}

export async function deleteRows<Table extends keyof Tables>(
  session: Session,
  table: Table,
  idColumn: keyof Tables[Table] & string,
  ids: readonly number[],
): Promise<void> {
  for (const chunk of chunks(session, ids, () => 8)) {
    await write(session, sql`DELETE FROM ${sql.table(table)} WHERE ${idIsAmong(idColumn, chunk)}`);
  }
}

/** `key` lists the columns of the primary key, and each of `keys` holds their values. */
export async function deleteRowsByKey(
  session: Session,
  table: keyof Tables,
  key: string,
  keys: Value[][],
): Promise<void> {
  for (const chunk of chunks(session, keys, sizeOfValues)) {
    await write(session, sql`DELETE FROM ${sql.table(table)} WHERE ${keyIsAmong(session, key, chunk)}`);
  }
}
