// How a listing is paged. The fire path cannot afford an index for every filter, so a listing reads an index that gives
// its order, tests each row, and gives up after a fixed number of them.

import { setImmediate as nextTurn } from "node:timers/promises";
import { sql } from "kysely";
import { invalid } from "../../errors.ts";
import { allOf, type Condition } from "../conditions.ts";
import { rows, type Session } from "../database.ts";
import { columnOf, columnsOf, type IndexPath, nextKeys, orderBy } from "../paging.ts";

/** Where a listing stands: the number of a source, then the values of its `order`. */
export type Position = (string | number)[];

/** Yields items lazily. If it gives up before the end, it returns where to go on from. */
export type Listing<Item> = AsyncGenerator<{ item: Item; position: Position }, Position | undefined>;

export interface PageRequest {
  after?: Position;
  /** How many items the caller expects to take. */
  size: number;
}

/** The columns of a source's `order`, and its `id`. */
export type RowKey = Record<string, string | number>;

/** One index that a listing reads, with the tests that its rows must pass, and the way to make items of them. */
export interface ListingSource<Item> extends IndexPath {
  keep?: (Condition | undefined)[];
  /** An item for each key, or undefined where the row has gone since. */
  load(keys: RowKey[]): Promise<(Item | undefined)[]>;
  /** For items that may be large: what `load` would read for each key, in the units of weights.ts. */
  weigh?(keys: RowKey[]): Promise<(number | undefined)[]>;
}

/** A page ends once its items weigh this much, which bounds its memory. */
const PAGE_WEIGHT = 6000;

/** How many rows one page may test once it has an item, which is also the most that one statement reads. */
export const ROW_BUDGET = 5000;

/** How many rows it may test to find its first item. Callers take an empty page for the end, so it should be rare. */
const SEARCH_BUDGET = 20_000;

const LAST_CHARACTER = "\u{10FFFF}";

/** A range of an index, unlike LIKE, which also gives meaning to some characters. */
export function beginsWith(column: string, prefix: string): Condition {
  return sql`${sql.raw(column)} BETWEEN ${prefix} AND ${prefix + LAST_CHARACTER}`;
}

/** Bounds the memory of a page of large items, which the caller may cut short. */
export const LOAD_AT_ONCE = 128;

/** Lists the items of each source in turn. */
export async function* listFrom<Item>(
  session: Session,
  sources: ListingSource<Item>[],
  page: PageRequest,
  searchBudget = SEARCH_BUDGET,
): Listing<Item> {
  let [first = 0, ...after] = page.after ?? [];
  if (page.after && sources[Number(first)]?.order.length !== after.length) {
    throw invalid("page_token", "is not a token of this listing");
  }
  let budget = searchBudget;
  let weight = 0;
  for (const [number, source] of sources.entries()) {
    if (number < Number(first)) continue;
    const valuesOf = (key: RowKey) => source.order.map((term) => key[columnOf(term)] as string | number);
    for (let limit = page.size + 1; ; limit = Math.min(limit * 8, budget, ROW_BUDGET)) {
      const window = await rows(session, selectNextKeys(session, source, after, limit));
      const kept = window.filter((key) => key.KEPT);
      while (kept.length > 0) {
        const keys = kept.splice(0, Math.min(page.size + 1, LOAD_AT_ONCE));
        const weights = (await source.weigh?.(keys)) ?? [];
        const last = weights.findIndex((each = 0) => {
          weight += each;
          return weight > PAGE_WEIGHT;
        });
        if (last >= 0) keys.length = last + 1;
        for (const [index, item] of (await source.load(keys)).entries()) {
          if (item !== undefined) yield { item, position: [number, ...valuesOf(keys[index] as RowKey)] };
        }
        if (last >= 0) return [number, ...valuesOf(keys[last] as RowKey)];
      }
      budget -= window.length;
      if (window.some((key) => key.KEPT)) budget = Math.min(budget, ROW_BUDGET);
      if (window.length < limit) break;
      after = valuesOf(window.at(-1) as RowKey);
      if (budget <= 0) return [number, ...after];
      // SQLite answers without leaving the event loop, so a long search would keep the node from firing.
      await nextTurn();
    }
    after = [];
  }
  return undefined;
}

/** One statement, so that a row which moves from one range to another is seen exactly once. */
function selectNextKeys(session: Session, source: ListingSource<unknown>, after: Position, limit: number) {
  const columns = columnsOf(source);
  // Rows are fetched for the merged keys alone, and only if they are to be tested.
  const tested = source.keep?.some(Boolean) ? sql`LEFT JOIN ${sql.raw(source.table)} x USING (${columns})` : sql``;
  return sql<RowKey>`
    SELECT ${columns}, ${allOf(source.keep ?? [])} AS KEPT
    FROM ${nextKeys(session, source, after, limit)} ${tested} ${orderBy(source.order, limit)}`;
}

/** A source's `load` or `weigh`, for rows that one column identifies. */
export function loadBy<Id extends string | number, Item>(
  column: string,
  find: (ids: Id[]) => Promise<Map<Id, Item>>,
): ListingSource<Item>["load"] {
  return async (keys) => {
    const ids = keys.map((key) => key[column] as Id);
    const found = await find(ids);
    return ids.map((id) => found.get(id));
  };
}

/**
 * A listing by name of things that several tables know of. `find` gives the first `limit` after a name from each
 * table, and what they say of one name is merged.
 */
export async function* listByName<Item extends { name: string }>(
  page: PageRequest,
  find: (after: string, limit: number) => Promise<Item[]>,
): Listing<Item> {
  const limit = page.size + 1;
  const merged = new Map<string, Item>();
  for (const item of await find(String(page.after?.[0] ?? ""), limit)) {
    merged.set(item.name, { ...merged.get(item.name), ...item });
  }
  // The database's order is that of UTF-8, which JavaScript's own is not.
  const sorted = [...merged.values()].sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)));
  for (const item of sorted.slice(0, limit)) yield { item, position: [item.name] };
  return undefined;
}
