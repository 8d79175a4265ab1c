import type { Database } from "../../store/database.ts";
import { ID_PAGE_SIZE, type IdRange, peekArrivals } from "../../store/inbox.ts";

/** A gap that nothing has filled for this long was left by a rollback, or by ids that MySQL reserved and did not use. */
const GAP_LIFE_MS = 60_000;
/** Of more gaps than twice this, the newest and the widest are kept. The sweep finds what arrives in the others. */
const GAPS_OF_EACH_KIND = 16;

type Gap = IdRange & { since: number };

/**
 * Follows DETENT_INBOX by id, and meets each row once, committed or not. MySQL gives out an id before it inserts the
 * row, so a row can turn up behind later ones: the gaps are watched too.
 */
export class InboxTail {
  readonly #db: Database;
  #lastId = 0;
  #gaps: Gap[] = [];

  constructor(db: Database) {
    this.#db = db;
  }

  get lastId(): number {
    return this.#lastId;
  }

  /** The ids at which rows can still turn up, if `lastId` is the last that has been met. */
  ahead(lastId = this.#lastId): IdRange[] {
    return [...this.#gaps.filter(({ to }) => to < lastId), { from: lastId + 1, to: Infinity }];
  }

  moveTo(lastId: number): void {
    this.#gaps = this.#gaps.filter(({ to }) => to < lastId);
    this.#lastId = lastId;
  }

  /**
   * Reads a page, and hands its rows over at the moment when it stops watching their ids. It has lost its place if the
   * last row that it met is gone: after a TRUNCATE or a restore, lower ids are given out again.
   */
  async read(onArrival: (namespace: string, ids: number[]) => void): Promise<"more" | "caught up" | "lost its place"> {
    const lastId = this.#lastId;
    const found = await peekArrivals(this.#db, [...this.#gaps, { from: lastId, to: Infinity }]);
    const isFull = found.length === ID_PAGE_SIZE;
    const arrivals = found.filter(({ id }) => id !== lastId);
    for (const [namespace, rows] of Map.groupBy(arrivals, (row) => row.namespace)) {
      onArrival(
        namespace,
        rows.map(({ id }) => id),
      );
    }
    this.#pass(arrivals.map(({ id }) => id));
    if (isFull) return "more";
    return lastId > 0 && arrivals.length === found.length ? "lost its place" : "caught up";
  }

  /** `ids` ascend. */
  #pass(ids: number[]): void {
    const now = performance.now();
    const gaps: Gap[] = [];
    let next = 0;
    for (let { from, to, since } of [...this.#gaps, { from: this.#lastId + 1, to: Infinity, since: now }]) {
      for (let id = ids[next]; id !== undefined && id <= to; id = ids[++next]) {
        if (id > from) gaps.push({ from, to: id - 1, since: now });
        [from, since] = [Math.max(from, id + 1), now];
      }
      if (to === Infinity) this.#lastId = from - 1;
      else if (from <= to && now - since < GAP_LIFE_MS) gaps.push({ from, to, since });
    }
    const widest = new Set(gaps.toSorted((a, b) => b.to - b.from - (a.to - a.from)).slice(0, GAPS_OF_EACH_KIND));
    const newest = new Set(gaps.filter((gap) => !widest.has(gap)).slice(-GAPS_OF_EACH_KIND));
    this.#gaps = gaps.filter((gap) => widest.has(gap) || newest.has(gap));
  }
}
