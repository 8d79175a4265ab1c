import type { InboxDecoder } from "../../domain/commands.ts";
import { LIMITS } from "../../limits.ts";
import type { Database } from "../../store/database.ts";
import { findCommands, type IdRange, type InboxRow, peekCommands, peekConnections } from "../../store/inbox.ts";
import { OpenTransactions } from "./inbox-open.ts";
import { reachOf, tagsOf, WIDE } from "./inbox-reach.ts";

const PAGE_SIZE = 2500;
/** Requests up to this size come with their page. Larger ones are read a few at a time. */
export const INLINE_REQUEST_BYTES = 2048;
/** An open transaction's rows are checked in full if it has no more than this many. */
const CHECKED_ROWS = 1000;
/** A page with no more ids than this is searched id by id, so as not to cross the rows between them. */
const FEW_IDS = 50;

/** A committed command that has not been applied, as far as this node knows. */
export interface Waiting {
  id: number;
  bytes: number;
  tags: string[];
  /** A job is waiting for it, or for a command that must follow it. */
  isUrgent: boolean;
}

/** Roughly what a waiting command takes in memory. */
const weightOf = ({ tags }: Waiting) => tags.reduce((sum, tag) => sum + 50 + tag.length, 80);

function pagesOf(ids: number[]): number[][] {
  return Array.from({ length: Math.ceil(ids.length / PAGE_SIZE) }, (_, n) =>
    ids.slice(n * PAGE_SIZE, (n + 1) * PAGE_SIZE),
  );
}

/** Splits rows into lists whose requests come to about one message's size. */
function bySize<Row extends { bytes: number }>(rows: Row[]): Row[][] {
  let total = 0;
  const listOf = ({ bytes }: Row) => {
    total += bytes;
    return Math.floor(total / LIMITS.message_bytes);
  };
  return [...Map.groupBy(rows, listOf).values()];
}

/**
 * What a node knows of one namespace's inbox. Each row that the tail has met is in one of three places, and moves
 * between them with no await in between, so that a pass never misses it:
 * - unread: only its id is known.
 * - waiting: it is committed, and indexed by what it touches.
 * - in an open transaction, as one of its rows or held behind them. These become unread when the transaction ends.
 */
export class InboxQueue {
  readonly namespace: string;
  readonly open: OpenTransactions;
  /** In the order of their ids. */
  waiting: Waiting[] = [];
  /** Roughly the memory that `waiting` takes. */
  weight = 0;
  readonly #db: Database;
  readonly #decode: InboxDecoder;
  /** Each page ascends. */
  readonly #unread = new Set<number[]>();
  readonly #tagCounts = new Map<string, number>();
  readonly #urgentTags = new Set<string>();
  #wasUrgent = false;

  constructor(db: Database, decode: InboxDecoder, namespace: string) {
    this.#db = db;
    this.#decode = decode;
    this.namespace = namespace;
    this.open = new OpenTransactions(db);
  }

  get size(): number {
    const others = [...this.#unread].map((page) => page.length).concat(this.open.all.map((open) => open.size));
    return others.reduce((sum, size) => sum + size, this.waiting.length);
  }

  get hasWork(): boolean {
    return this.waiting.length + this.#unread.size > 0;
  }

  get unreadRanges(): IdRange[] {
    return [...this.#unread].flatMap((page) =>
      page.length <= FEW_IDS
        ? page.map((id) => ({ from: id, to: id }))
        : { from: page[0] as number, to: page.at(-1) as number },
    );
  }

  add(ids: number[]): void {
    for (const page of pagesOf(ids.toSorted((a, b) => a - b))) this.#unread.add(page);
  }

  addUnlessKnown(ids: number[]): void {
    const known = [...this.#unread, this.waiting.map(({ id }) => id), ...this.open.all.map((open) => open.allIds)];
    this.add([...new Set(ids).difference(new Set(known.flat()))]);
  }

  hasTag(tag: string): boolean {
    return this.#tagCounts.has(tag);
  }

  /** The commands with these tags go first. */
  hurry(tags: string[]): void {
    for (const tag of tags) this.#urgentTags.add(tag);
  }

  /** Reads the unread rows. Without room, it reads only those that come before every waiting command. */
  async refresh(hasRoom: () => boolean): Promise<void> {
    await this.open.dropEnded((ids) => this.add(ids));
    const ids = [...this.#unread].flat();
    this.#unread.clear();
    this.add(ids);
    const pages = [...this.#unread];
    // MySQL reads each page while this node indexes the one before.
    const read = (page: number[] | undefined) => {
      if (!page || ((page[0] ?? 0) > (this.waiting[0]?.id ?? Infinity) && !hasRoom())) return undefined;
      const rows = findCommands(this.#db, page, INLINE_REQUEST_BYTES);
      rows.catch(() => {});
      return rows;
    };
    let reading = read(pages[0]);
    for (const [index, page] of pages.entries()) {
      if (!reading) break;
      const rows = reading;
      reading = read(pages[index + 1]);
      await this.#index(page, await rows);
    }
  }

  async #index(page: number[], committed: InboxRow[]): Promise<void> {
    const found = await this.#tag(committed, findCommands, false);
    const unseen =
      committed.length < page.length ? new Set(page).difference(new Set(committed.map(({ id }) => id))) : [];
    this.open.add(await peekConnections(this.#db, [...unseen]));
    this.#unread.delete(page);
    let isSorted = true;
    for (const command of found) {
      isSorted &&= command.id > (this.waiting.at(-1)?.id ?? 0);
      this.waiting.push(command);
      this.#count(command, 1);
    }
    if (!isSorted) this.waiting.sort((a, b) => a.id - b.id);
  }

  /** Learns what the uncommitted commands before an id touch. One that is not valid yet may come to touch anything. */
  async readOpenBefore(id: number): Promise<void> {
    const owners = this.open.all.filter((open) => open.untaggedIds.some((untagged) => untagged < id));
    for (const [checks, alike] of Map.groupBy(owners, (open) => open.ids.length <= CHECKED_ROWS)) {
      const ownerOf = new Map(alike.flatMap((open) => open.untaggedIds.map((each) => [each, open] as const)));
      for (const page of pagesOf([...ownerOf.keys()])) {
        const rows = await peekCommands(this.#db, page, INLINE_REQUEST_BYTES);
        for (const { id, tags } of await this.#tag(rows, peekCommands, checks))
          ownerOf.get(id)?.commands.add(id, tags.length > 0 ? tags : [WIDE]);
      }
      for (const open of alike) open.untaggedIds = [];
    }
  }

  /** A command that would be refused has no tags. A large one is always checked, since that bounds what parsing it takes. */
  async #tag(rows: InboxRow[], read: typeof peekCommands, checks: boolean): Promise<Waiting[]> {
    const tagsOfRow = ({ command, request, bytes }: InboxRow) => {
      if (command === null || request === null) return [];
      const mustCheck = checks || bytes > INLINE_REQUEST_BYTES;
      return mustCheck && !this.#isValid(command, request) ? [] : tagsOf(reachOf(command, request));
    };
    const pending = rows.filter(({ command }) => command !== null);
    const tagsOfLarge = new Map<number, string[]>();
    for (const large of bySize(pending.filter(({ request }) => request === null))) {
      const ids = large.map(({ id }) => id);
      for (const row of await read(this.#db, ids, LIMITS.message_bytes)) tagsOfLarge.set(row.id, tagsOfRow(row));
    }
    return pending.map((row) => ({
      id: row.id,
      bytes: row.bytes,
      tags: tagsOfLarge.get(row.id) ?? tagsOfRow(row),
      isUrgent: false,
    }));
  }

  #isValid(command: string, request: string): boolean {
    try {
      this.#decode(this.namespace, command, request);
      return true;
    } catch {
      return false;
    }
  }

  /**
   * The next commands to apply. The urgent ones take turns with the oldest, so that there is always progress. None
   * comes after an unread row, which it might have to follow.
   */
  nextBatch(): Waiting[] {
    const tags = this.#urgentTags;
    for (const command of tags.size > 0 ? this.waiting : [])
      command.isUrgent ||= command.tags.some((tag) => tags.has(tag));
    tags.clear();
    const firstUnread = [...this.#unread].reduce((least, [id = least]) => Math.min(least, id), Infinity);
    const first = (commands: Waiting[]) =>
      bySize(commands.slice(0, LIMITS.batch_size).filter(({ id }) => id < firstUnread))[0] ?? [];
    // A wide command follows every earlier one, so it cannot be hurried.
    const urgent = this.#wasUrgent ? [] : first(this.waiting.filter((each) => each.isUrgent && each.tags[0] !== WIDE));
    this.#wasUrgent = urgent.length > 0;
    return this.#wasUrgent ? urgent : first(this.waiting);
  }

  remove(ids: Set<number>): void {
    const last = Math.max(...ids);
    this.waiting = this.waiting.filter((command) => {
      const stays = command.id > last || !ids.has(command.id);
      if (!stays) this.#count(command, -1);
      return stays;
    });
  }

  #count(command: Waiting, change: 1 | -1): void {
    this.weight += change * weightOf(command);
    for (const tag of command.tags) {
      const count = (this.#tagCounts.get(tag) ?? 0) + change;
      if (count > 0) this.#tagCounts.set(tag, count);
      else this.#tagCounts.delete(tag);
    }
  }
}
