import type { Database } from "../../store/database.ts";
import { findCommittedIds, peekConnections } from "../../store/inbox.ts";
import { EarlierCommands } from "./inbox-reach.ts";

/** A committed row that a caller has locked is tried again after this long. */
const LOCKED_PAUSE_MS = 1000;

/** A caller's open transaction: its rows, and the committed commands that wait behind them. */
export class OpenTransaction {
  /** Its own rows. There are none if it has only locked a committed row. */
  readonly ids: number[] = [];
  readonly heldIds: number[] = [];
  readonly commands = new EarlierCommands();
  /** Its own rows whose tags are not known yet. They are read only when a later command has been committed. */
  untaggedIds: number[] = [];
  readonly since = performance.now();

  /** A transaction commits whole, so one row would do. The second covers a caller that deletes one of its own rows. */
  get witnesses(): number[] {
    return this.ids.slice(0, 1).concat(this.ids.slice(-1));
  }

  get allIds(): number[] {
    return this.ids.concat(this.heldIds);
  }

  get size(): number {
    return this.ids.length + this.heldIds.length;
  }

  hold(id: number, tags: string[]): void {
    this.heldIds.push(id);
    this.commands.add(id, tags);
  }
}

/** The open transactions that have rows in one namespace. A connection has one at a time, which is how they are told apart. */
export class OpenTransactions {
  readonly #db: Database;
  readonly #byConnection = new Map<number | null | symbol, OpenTransaction>();

  constructor(db: Database) {
    this.#db = db;
  }

  get all(): OpenTransaction[] {
    return [...this.#byConnection.values()];
  }

  get witnesses(): number[] {
    return this.all.flatMap((open) => open.witnesses);
  }

  add(rows: { id: number; connectionId: number | null }[]): void {
    for (const { id, connectionId } of rows) {
      const open = this.#byConnection.get(connectionId) ?? new OpenTransaction();
      this.#byConnection.set(connectionId, open);
      open.ids.push(id);
      open.untaggedIds.push(id);
    }
  }

  /** Stands for whoever has locked a committed row. */
  addLocker(locker: OpenTransaction): void {
    this.#byConnection.set(Symbol(), locker);
  }

  /** Forgets the transactions that have committed or rolled back, at the moment when it hands over their rows. */
  async dropEnded(onEnd: (ids: number[]) => void): Promise<void> {
    const { witnesses } = this;
    const existing = new Set((await peekConnections(this.#db, witnesses)).map(({ id }) => id));
    const committed = await findCommittedIds(this.#db, witnesses);
    for (const [connection, open] of this.#byConnection) {
      const hasEnded =
        open.ids.length === 0
          ? performance.now() - open.since > LOCKED_PAUSE_MS
          : open.witnesses.some((id) => committed.has(id) || !existing.has(id));
      if (!hasEnded) continue;
      this.#byConnection.delete(connection);
      onEnd(open.allIds);
    }
  }
}
