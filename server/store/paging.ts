// Reads a large table a page at a time, going on from the last key, so that no page costs more for being deep in it.

import { type RawBuilder, sql } from "kysely";
import { allOf, type Condition, equals } from "./conditions.ts";
import { rows, type Session } from "./database.ts";
import type { Tables } from "./tables.ts";

/** The values of a path's `order` in one row. Empty before the first. */
export type IndexKey = (string | number | null)[];

/** A way through a table, in the order of one of its indexes. */
export interface IndexPath {
  /** Conditions know it as `x`. */
  table: keyof Tables;
  index: string;
  /** Parts of the index, each in `order`, to be merged. */
  ranges: Condition[];
  /** Such as "PRIORITY DESC". Together the columns are unique. None is NULL in a listing, or where it descends. */
  order: string[];
  /** The column of the primary key that `order` lacks, if `keep` or `load` needs it. */
  id?: string;
}

export const columnOf = (term: string) => term.replace(" DESC", "");
export const columnsOf = ({ order, id }: IndexPath) =>
  sql.raw([...new Set(order.map(columnOf).concat(id ?? []))].join());
export const orderBy = (terms: string[], limit: number) => sql.raw(`ORDER BY ${terms.join()} LIMIT ${limit}`);

/** The next keys of a path, from its index alone, as the table `merged`. */
export function nextKeys(session: Session, path: IndexPath, after: IndexKey, limit: number): RawBuilder<unknown> {
  const parts = path.ranges.flatMap((range) =>
    beyond(path.order, after).map(
      // Given the tied columns too, MariaDB would sort the rest of the range.
      (rest, tied) => sql`
        SELECT * FROM (
          SELECT ${columnsOf(path)} FROM ${sql.raw(path.table)} x ${session.dialect.use(path.index)}
          WHERE ${rest} AND ${range} ${orderBy(path.order.slice(tied), limit)}) part`,
    ),
  );
  return sql`(${sql.join(parts, sql` UNION ALL `)} ${orderBy(path.order, limit)}) merged`;
}

/** What follows a key, as one index range for each column. MySQL would answer `(a, b) > (1, 2)` with a scan. */
export function beyond(order: string[], key: IndexKey): Condition[] {
  if (key.length === 0) return [allOf([])];
  return order.map((term, depth) => {
    const column = sql.raw(columnOf(term));
    const later = sql`${column} ${sql.raw(term.endsWith(" DESC") ? "<" : ">")} ${key[depth]}`;
    const ties = order.slice(0, depth).map((tied, index) => equals(columnOf(tied), key[index]));
    return allOf([...ties, key[depth] === null ? sql`${column} IS NOT NULL` : later]);
  });
}

/** Which rows a search is to look at next. */
export interface SearchPage {
  after: IndexKey | undefined;
  size: number;
}

export interface SearchResult<Row> {
  /** The rows of the page that were searched for. */
  found: Row[];
  /** Where the next page begins. Absent at the end of the table. */
  next: IndexKey | undefined;
}

/** A search along one column of an index. The table is known as `x`. */
export interface ColumnSearch {
  table: keyof Tables;
  index: string;
  /** The part of the index in which `column` ascends. */
  range?: Condition;
  column: string;
  select: RawBuilder<unknown>;
  /** A test that the index cannot answer. */
  keep?: Condition;
  /** A page ends at most this many rows after its first, however few pass `keep`. */
  stride?: number;
  /** The most rows that a page gives. */
  limit: number;
}

export type Cursor = string | number;

/**
 * The page after `cursor`, and the cursor for the next, if there may be one. Unlike `nextKeys`, it copies no keys into
 * a temporary table, which suits a long stride: it finds where the stride ends, and then reads up to there.
 */
export async function searchColumn<Row>(
  session: Session,
  { table, index, range, column: name, select, keep, stride, limit }: ColumnSearch,
  cursor: Cursor | undefined,
): Promise<{ found: Row[]; cursor: Cursor | undefined }> {
  const column = sql.raw(name);
  const ahead = sql`${sql.raw(table)} x ${session.dialect.use(index)}
    WHERE ${allOf([range, cursor === undefined ? undefined : sql`${column} > ${cursor}`])}`;
  const findEnd = (offset: number) =>
    rows(
      session,
      sql<{ PLACE: Cursor }>`SELECT ${column} AS PLACE FROM ${ahead} ${orderBy([name], 1)} OFFSET ${sql.lit(offset)}`,
    );
  const [end] = stride === undefined ? [] : await findEnd(stride);
  const query = sql<Row & { PLACE: Cursor }>`
    SELECT ${select}, ${column} AS PLACE FROM ${ahead} AND ${allOf([keep, end && sql`${column} <= ${end.PLACE}`])}
    ${orderBy([name], limit)}`;
  const found = await rows(session, query);
  return { found, cursor: (found[limit - 1] ?? end)?.PLACE };
}
