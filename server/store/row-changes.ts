/** The net effect of a transaction on one table, gathered so that it can be written in a few statements. */
export class RowChanges<T> {
  readonly #rows = new Map<number, { before?: T; after?: T }>();
  /** Rows that were inserted and then deleted in this transaction, and so are never written. */
  readonly fleeting: T[] = [];

  /** No `before` is an insert, and no `after` a delete. A row that is put twice keeps its first `before`. */
  put(id: number, before: T | undefined, after: T | undefined): void {
    const row = this.#rows.get(id);
    if (row?.after && !row.before && !after) this.fleeting.push(row.after);
    if (row) row.after = after;
    else if (before !== after) this.#rows.set(id, { before, after });
  }

  /** Records the difference between two lists of rows. */
  putAll(before: readonly T[] = [], after: readonly T[], idOf: (row: T) => number): void {
    if (before === after) return;
    const left = new Map(before.map((row) => [idOf(row), row]));
    for (const row of after) {
      this.put(idOf(row), left.get(idOf(row)), row);
      left.delete(idOf(row));
    }
    for (const [id, row] of left) this.put(id, row, undefined);
  }

  /** The row as it now stands, given how it was read. */
  current(id: number, read: T | undefined): T | undefined {
    const row = this.#rows.get(id);
    return row ? row.after : read;
  }

  all(): Iterable<{ before?: T; after?: T }> {
    return this.#rows.values();
  }

  inserted(): T[] {
    const found: T[] = [];
    for (const { before, after } of this.#rows.values()) if (after && !before) found.push(after);
    return found;
  }

  updated(): { before: T; after: T }[] {
    const found: { before: T; after: T }[] = [];
    for (const { before, after } of this.#rows.values()) if (before && after) found.push({ before, after });
    return found;
  }

  deletedIds(): number[] {
    const found: number[] = [];
    for (const [id, { before, after }] of this.#rows) if (before && !after) found.push(id);
    return found;
  }
}
