import type { DatabaseConnection, QueryResult } from "kysely";
import type { Connection } from "mysql2";
import type { Query } from "../database.ts";
import { checkPacketSize, type ServerError, statementFailure } from "./errors.ts";

export const STATEMENT_DEADLINE_MS = 8000;
/** Writes of this length are worth a round trip of their own: MySQL works on them while the next are encoded. */
const SEND_AT_LENGTH = 16_384;
/** Enough for the statements that find out the server's own limit. */
const ASSUMED_PACKET_BYTES = 16_384;

/** How much text, and how many bytes of values, to put in one packet. Escaping and UTF-8 can each multiply a length. */
export function packetLength(maxPacketBytes: number): number {
  return Math.min(maxPacketBytes / 6, 2 ** 20);
}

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
  maxPacketBytes: number;
  deadlineMs = STATEMENT_DEADLINE_MS;
  /** Set when a packet has been given up on. It resolves if the server answers after all, or hangs up. */
  unanswered: Promise<void> | undefined;
  readonly #raw: Connection;
  readonly #onTrouble: (() => void) | undefined;
  readonly #queue: Queued[] = [];
  #queuedLength = 0;
  #sending: { done: Promise<void>; giveUp(cause: string): void } | undefined;
  #transaction: { isBegun: boolean; failure?: Error } | undefined;
  /** Why nothing more may be sent. */
  #broken: Error | undefined;
  #isRetired = false;

  constructor(raw: Connection, maxPacketBytes = ASSUMED_PACKET_BYTES, onTrouble?: () => void) {
    this.#raw = raw;
    this.maxPacketBytes = maxPacketBytes;
    this.#onTrouble = onTrouble;
  }

  get isReusable(): boolean {
    return !this.#broken && !this.#isRetired;
  }

  async executeQuery<R>({ sql, parameters, canWait }: Query): Promise<QueryResult<R>> {
    const text = this.#raw.format(sql, parameters as unknown[]);
    if (canWait && this.#transaction && this.#queuedLength < packetLength(this.maxPacketBytes)) {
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
    // This comes after every promise that is ready has run, so all the statements that they ask for go together.
    process.nextTick(() => this.#send());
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
    await this.#sending?.done;
    this.#transaction = undefined;
    if (!this.#broken) await this.run("ROLLBACK").catch(() => this.retire());
  }

  /** Has it closed, and not used again, once it is released. */
  retire(): void {
    this.#isRetired = true;
  }

  /** Stops waiting for the server, as if the connection had been lost. */
  interrupt(cause: string): void {
    if (this.#sending) this.#sending.giveUp(cause);
    else this.#fail([], this.#classify({ message: cause }, []));
  }

  #enqueue(statement: Queued): void {
    const failure = this.#transaction?.failure ?? this.#broken;
    if (failure) throw failure;
    checkPacketSize(statement.text, this.maxPacketBytes);
    this.#queue.push(statement);
    this.#queuedLength += statement.text.length;
  }

  #send(): void {
    if (this.#sending || this.#queue.length === 0) return;
    let [count, length] = [0, 0];
    for (const { text } of this.#queue) {
      if (count > 0 && length + text.length > packetLength(this.maxPacketBytes)) break;
      [count, length] = [count + 1, length + text.length];
    }
    const packet = this.#queue.splice(0, count);
    this.#queuedLength -= length;
    const sql = packet.map(({ text }) => text).join(";\n");
    let answered = 0;
    const done = Promise.withResolvers<void>();
    const replied = Promise.withResolvers<void>();
    const finish = (error: ServerError | null, result?: unknown) => {
      clearTimeout(deadline);
      this.#sending = undefined;
      done.resolve();
      if (error) return this.#fail(packet, this.#classify(error, packet.slice(Math.min(answered, count - 1))));
      if (this.#transaction) this.#transaction.isBegun = true;
      const results = count === 1 ? [result] : (result as unknown[]);
      for (const [index, { answer }] of packet.entries()) answer?.resolve(results[index]);
      this.#send();
    };
    const giveUp = (message: string) => {
      this.unanswered = replied.promise;
      finish({ message });
    };
    const deadline = setTimeout(giveUp, this.deadlineMs, `a statement had no answer in ${this.deadlineMs / 1000} s`);
    this.#sending = { done: done.promise, giveUp };
    this.#raw
      .query(sql, (error, result) => (this.unanswered ? replied.resolve() : finish(error, result)))
      .on("fields", () => answered++);
  }

  #fail(packet: Queued[], error: Error): void {
    if (this.#transaction) this.#transaction.failure ??= error;
    for (const { answer } of [...packet, ...this.#queue.splice(0)]) answer?.reject(error);
    this.#queuedLength = 0;
  }

  #classify(cause: ServerError, unanswered: Queued[]): Error {
    const { error, breaksConnection } = statementFailure(
      cause,
      unanswered.map(({ text }) => text),
    );
    if (breaksConnection) {
      this.#broken ??= error;
      this.#onTrouble?.();
    }
    return error;
  }
}
