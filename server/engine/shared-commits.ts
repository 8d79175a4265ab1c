import type { Database, Session } from "../store/database.ts";
import { DatabaseError } from "../store/database-error.ts";

const MOST_IN_ONE = 32;

type Work<T> = (session: Session, isShared?: boolean) => Promise<T>;

/** Whatever runs a transaction: the database itself, or a lane of shared commits. */
export interface Committer {
  transaction<T>(work: Work<T>): Promise<T>;
}

interface Waiter extends PromiseWithResolvers<unknown> {
  work: Work<unknown>;
  mayShare: boolean;
}

/**
 * Runs transactions on a few connections, in the order of their arrival. Those that have to wait for one go together in
 * a single transaction, where their statements share round trips. So hundreds of namespaces, each with a little to do,
 * are not bound by the distance to the database. If a shared transaction fails, its members are run again alone.
 */
export class SharedCommits implements Committer {
  /** For work that is too large to make others wait for it. It still waits its turn for a connection. */
  readonly alone: Committer = { transaction: (work) => this.#enqueue(work, false) };
  readonly #db: Database;
  readonly #waiting: Waiter[] = [];
  #freeConnections: number;

  constructor(db: Database, connections: number) {
    this.#db = db;
    this.#freeConnections = connections;
  }

  transaction<T>(work: Work<T>): Promise<T> {
    return this.#enqueue(work, true);
  }

  #enqueue<T>(work: Work<T>, mayShare: boolean): Promise<T> {
    const waiter: Waiter = { ...Promise.withResolvers(), work, mayShare };
    this.#waiting.push(waiter);
    this.#serve();
    return waiter.promise as Promise<T>;
  }

  #serve(): void {
    while (this.#freeConnections > 0 && this.#waiting.length > 0) {
      const sharing = this.#waiting.slice(0, MOST_IN_ONE).findIndex(({ mayShare }) => !mayShare);
      const group = this.#waiting.splice(0, sharing < 0 ? MOST_IN_ONE : Math.max(1, sharing));
      this.#freeConnections--;
      void this.#run(group).then(() => {
        this.#freeConnections++;
        this.#serve();
      });
    }
  }

  async #run(group: Waiter[]): Promise<void> {
    const isShared = group.length > 1;
    try {
      const results = await this.#db.transaction(
        async (session) => {
          const running = group.map(({ work }) => work(session, isShared));
          // Nothing may still be writing when the rollback is sent.
          await Promise.allSettled(running);
          return Promise.all(running);
        },
        { retries: !isShared },
      );
      for (const [index, { resolve }] of group.entries()) resolve(results[index]);
    } catch (error) {
      const isEveryones = error instanceof DatabaseError && !error.transient;
      if (isShared && !isEveryones) this.#waiting.unshift(...group.map((waiter) => ({ ...waiter, mayShare: false })));
      else for (const { reject } of group) reject(error);
    }
  }
}
