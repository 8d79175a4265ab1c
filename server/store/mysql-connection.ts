import type { DatabaseConnection, QueryResult } from "kysely";
import type { PoolConnection, QueryError } from "mysql2";
import type { Query } from "./database.ts";
import { DatabaseError } from "./database-error.ts";

const STATEMENT_DEADLINE_MS = 8000;
const DDL_DEADLINE_MS = 3_600_000;
/** Writes of this length are worth a round trip of their own: MySQL works on them while the next are encoded. */
const SEND_AT_LENGTH = 16_384;

/** Deadlock, lock wait timeout. */
const CONFLICTS = new Set([1213, 1205]);
/** Read-only (three kinds), shutting down, connection killed or timed out: another connection may do better. */
const WRONG_SERVER = new Set([1290, 1792, 1836, 1053, 1927, 4031, 1159, 1161]);
/** Disk or table full, storage errors, out of memory, too many connections, no right, interrupted, no such table. */
const OUT_OF_ORDER = new Set([1021, 1114, 1030, 1180, 1037, 1041, 1040, 1044, 1142, 1317, 1146]);

interface Queued {
  text: string;
  /** Absent when nobody waits for the answer. */
  answer?: PromiseWithResolvers<unknown>;
}

/**
 * A connection whose statements share round trips. Reads that are asked for together go in one packet, and a
 * transaction's writes wait to go with its next read or its COMMIT.
 *
 * MySQL runs a packet's statements in order, and stops at the first that fails. After a failure a transaction sends
 * nothing but ROLLBACK: a deadlock has already ended it, so whatever followed would commit by itself.
 */
export class MysqlConnection implements DatabaseConnection {
  readonly #raw: PoolConnection;
  readonly #packetLength: number;
  readonly #queue: Queued[] = [];
  #queuedLength = 0;
  #sending: Promise<void> | undefined;
  #transaction: { isBegun: boolean; failure?: Error } | undefined;
  #broken = false;

  constructor(raw: PoolConnection, packetLength: number) {
    this.#raw = raw;
    this.#packetLength = packetLength;
  }

  async executeQuery<R>({ sql, parameters, canWait }: Query): Promise<QueryResult<R>> {
    const text = this.#raw.format(sql, parameters as unknown[]);
    if (canWait && this.#transaction && this.#queuedLength < this.#packetLength) {
      this.#enqueue({ text });
      if (this.#queuedLength >= SEND_AT_LENGTH) this.#send();
      return { rows: [] };
    }
    const result = await this.run(text);
    if (Array.isArray(result)) return { rows: result };
    return { rows: [], numAffectedRows: BigInt((result as { affectedRows: number }).affectedRows) };
  }

  streamQuery(): never {
    throw new Error("the store does not stream rows");
  }

  async run(text: string): Promise<unknown> {
    const answer = Promise.withResolvers();
    this.#enqueue({ text, answer });
    queueMicrotask(() => this.#send());
    return answer.promise;
  }

  begin(isolationLevel: string | undefined): void {
    this.#transaction = { isBegun: false };
    if (isolationLevel) this.#enqueue({ text: `SET TRANSACTION ISOLATION LEVEL ${isolationLevel}` });
    this.#enqueue({ text: "BEGIN" });
  }

  async commit(): Promise<void> {
    // A connection that the server has closed must be found out before the outcome can be in doubt.
    if (!this.#transaction?.isBegun) await this.run("DO 0");
    await this.run("COMMIT");
    this.#transaction = undefined;
  }

  /** Closing the connection rolls back too, and the error that led here is the one to report. */
  async rollBack(): Promise<void> {
    this.#fail([], new Error("the transaction was rolled back"));
    await this.#sending;
    this.#transaction = undefined;
    if (!this.#broken) await this.run("ROLLBACK").catch(() => this.discard());
  }

  discard(): void {
    this.#broken = true;
    this.#raw.destroy();
  }

  release(): void {
    if (!this.#broken) this.#raw.release();
  }

  #enqueue(statement: Queued): void {
    if (this.#transaction?.failure) throw this.#transaction.failure;
    this.#queue.push(statement);
    this.#queuedLength += statement.text.length;
  }

  #send(): void {
    if (this.#sending || this.#queue.length === 0) return;
    let [count, length] = [0, 0];
    for (const { text } of this.#queue) {
      if (count > 0 && length + text.length > this.#packetLength) break;
      [count, length] = [count + 1, length + text.length];
    }
    const packet = this.#queue.splice(0, count);
    this.#queuedLength -= length;
    const sql = packet.map(({ text }) => text).join(";\n");
    const timeout = /^(CREATE|ALTER) /.test(sql) ? DDL_DEADLINE_MS : STATEMENT_DEADLINE_MS;
    let answered = 0;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#sending = promise;
    const onDone = (error: QueryError | null, result: unknown) => {
      this.#sending = undefined;
      resolve();
      if (error) return this.#fail(packet, this.#classify(error, packet.slice(Math.min(answered, count - 1))));
      if (this.#transaction) this.#transaction.isBegun = true;
      const results = count === 1 ? [result] : (result as unknown[]);
      for (const [index, { answer }] of packet.entries()) answer?.resolve(results[index]);
      this.#send();
    };
    this.#raw.query({ sql, timeout }, onDone).on("fields", () => answered++);
  }

  #fail(packet: Queued[], error: Error): void {
    if (this.#transaction) this.#transaction.failure ??= error;
    for (const { answer } of [...packet, ...this.#queue.splice(0)]) answer?.reject(error);
    this.#queuedLength = 0;
  }

  #classify(error: QueryError, unanswered: Queued[]): Error {
    const errno = error.errno ?? 0;
    if (CONFLICTS.has(errno)) return new DatabaseError(error.message, { transient: true });
    const lost = error.sqlState === undefined;
    // The server's own error is about the first of them. Without one, it may have run them all.
    const committing = unanswered.slice(0, lost ? undefined : 1).some(({ text }) => text === "COMMIT");
    if (lost || WRONG_SERVER.has(errno) || committing) {
      this.discard();
      const stale = (lost || errno === 4031) && !committing;
      return new DatabaseError(error.message, { transient: stale, inDoubt: committing });
    }
    if (OUT_OF_ORDER.has(errno)) return new DatabaseError(error.message);
    // Other messages may quote the statement's values.
    return new Error(
      `MySQL error ${errno} ${error.code}: ${error.message.replace(/(near|entry|value:) '.*/s, "$1 …")}`,
    );
  }
}
