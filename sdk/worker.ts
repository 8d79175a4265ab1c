import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import process from "node:process";
import { inspect } from "node:util";
import type { Tracer } from "@opentelemetry/api";
import type { FiredRun } from "../gen/detent/v1/run_pb.ts";
import type { Connection } from "./connection.ts";
import type { ErrorListener } from "./error-listener.ts";
import { withContext } from "./errors.ts";
import { Heartbeats } from "./heartbeats.ts";
import type { DurationInput } from "./plain-types.ts";
import { Reporter } from "./reporter.ts";
import { reconnecting } from "./retry.ts";
import { Attempt, type Handler } from "./run.ts";
import { handleInSpan, registeredTracer } from "./tracing.ts";
import { timerMs, toMs } from "./values.ts";

export interface WorkerOptions {
  /** How many handlers run at once. Default: 10. */
  capacity?: number | undefined;
  /** Shown in listings and history. Default: the host's name and the process id. */
  name?: string | undefined;
  /** How long `stop` lets handlers run before it aborts their signals. Default: 25 s. */
  grace?: DurationInput | undefined;
  /** Default: the client's. */
  onError?: ErrorListener | undefined;
}

/** After the grace, the time that aborted handlers have to return and be reported. */
const LAST_CALL_MS = 3000;
/** After that, the time to hand back the attempts of handlers that have not returned. */
const HAND_BACK_MS = 1000;

/**
 * Runs handlers for the attempts on a WatchTriggers stream. It passes through three states:
 *
 * - taking: the stream is open with the worker's capacity, and is reopened when it breaks.
 * - draining, after `stop`: the stream is reopened with no capacity, as the lease on what is still held.
 * - closed: when nothing is held, when the grace has run out, or on an error that retrying cannot mend.
 */
export class Worker {
  /** Resolves when the worker has stopped. Rejects if the server refuses it, as for a bad token. */
  readonly done: Promise<void>;

  readonly #connection: Connection;
  readonly #handlers: Map<string, Handler>;
  readonly #name: string;
  readonly #graceMs: number;
  readonly #onError: ErrorListener;
  readonly #reporter: Reporter;
  readonly #heartbeats: Heartbeats;
  /** By token, every attempt whose result has not been answered. */
  readonly #held = new Map<string, Attempt>();
  readonly #greeted = Promise.withResolvers<void>();
  readonly #draining = new AbortController();
  readonly #closed = new AbortController();
  #resumeToken = "";
  /** A stream has been asked for, and has neither said hello nor failed. */
  #opening = false;
  #stopping = false;
  #stopTimer: NodeJS.Timeout | undefined;
  #fatal: unknown;

  constructor(
    connection: Connection,
    handlers: Record<string, Handler>,
    { capacity = 10, name, grace, onError }: WorkerOptions & { onError: ErrorListener },
    onClosed: () => void,
  ) {
    this.#handlers = new Map(Object.entries(handlers));
    for (const [key, handler] of this.#handlers) {
      if (typeof handler !== "function") throw new TypeError(`handler "${key}" is not a function`);
    }
    if (!Number.isInteger(capacity) || capacity < 1) {
      throw new RangeError(`capacity must be a whole number from 1, not ${inspect(capacity)}`);
    }
    this.#connection = connection;
    this.#name = name ?? `${hostname()}:${process.pid}`;
    this.#graceMs = timerMs(toMs(grace ?? "25s"));
    this.#onError = (error, run) => {
      try {
        onError(error, run);
      } catch (listenerError) {
        console.error("detent: onError threw", listenerError, "when told of", error);
      }
    };
    setMaxListeners(0, this.#closed.signal);
    this.#heartbeats = new Heartbeats(connection, this.#closed.signal, this.#onError);
    this.#reporter = new Reporter(connection, this.#closed.signal, {
      onError: this.#onError,
      onFatal: (error) => this.#close(error),
      hasRoomToSpare: () => !this.#stopping && this.#held.size <= capacity / 2,
      onSettled: (attempt) => {
        this.#held.delete(attempt.result.token);
        if (this.#stopping) this.#advanceStop();
      },
    });
    this.done = this.#work(capacity).finally(onClosed);
  }

  /** Resolves once a server has accepted the worker. */
  ready(): Promise<void> {
    return Promise.race([this.#greeted.promise, this.done]);
  }

  /** Takes no more work, lets running handlers finish, and reports their results. */
  stop(): Promise<void> {
    if (this.#stopping) return this.done;
    this.#stopping = true;
    this.#stopTimer = setTimeout(() => {
      for (const attempt of this.#held.values()) attempt.abort("the worker is stopping");
      this.#stopTimer = setTimeout(() => this.#handBack(), LAST_CALL_MS);
    }, this.#graceMs);
    this.#reporter.review();
    this.#advanceStop();
    return this.done;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  async #work(capacity: number): Promise<void> {
    try {
      await this.#watch(capacity, this.#draining.signal);
      if (this.#resumeToken) await this.#watch(0, this.#closed.signal);
      this.#close();
    } catch (error) {
      this.#close(error);
    }
    if (this.#fatal) throw this.#fatal;
  }

  async #watch(capacity: number, until: AbortSignal): Promise<void> {
    const { rpc, namespace } = this.#connection;
    const request = { namespace, capacity, handlers: [...this.#handlers.keys()], worker: this.#name, resumes: true };
    const open = (signal: AbortSignal) => {
      this.#opening = true;
      const resumed = { heldTokens: [...this.#held.keys()], resumeToken: this.#resumeToken };
      return rpc.watchTriggers({ ...request, ...resumed }, { signal });
    };
    const onOutage = (error: Error) => this.#onError(withContext("the worker has no stream; still trying", error));
    const onBreak = () => {
      this.#opening = false;
      this.#advanceStop();
    };
    const messages = reconnecting(open, until, onOutage, { onBreak, isUrgent: () => this.#held.size > 0 });
    for await (const { hello, fired, cancellations } of messages) {
      if (hello) {
        this.#resumeToken = hello.resumeToken;
        this.#opening = false;
        this.#greeted.resolve();
      }
      const tracer = registeredTracer();
      const now = performance.now();
      for (const run of fired) void this.#handle(run, now, tracer);
      this.#reporter.review();
      for (const { token, reason } of cancellations) this.#held.get(token)?.abort(reason);
      this.#advanceStop();
    }
  }

  async #handle(fired: FiredRun, now: number, tracer: Tracer | undefined): Promise<void> {
    if (this.#held.has(fired.token)) return;
    const attempt = new Attempt(fired, now, this.#heartbeats.beat);
    this.#held.set(fired.token, attempt);
    const handler = this.#handlers.get(fired.handler);
    try {
      if (this.#stopping || !handler) attempt.release();
      else await (tracer ? handleInSpan(tracer, fired.traceparent, handler, attempt) : handler(attempt));
    } catch (error) {
      if (attempt.finished) return;
      attempt.fail(error);
      if (!attempt.aborted) this.#onError(error instanceof Error ? error : new Error(inspect(error)), attempt);
    }
    if (attempt.finished) return;
    attempt.finish();
    this.#reporter.add(attempt);
  }

  /**
   * Reports the handlers that are still running as interrupted. No later result of theirs could be sent, so their runs
   * would be delivered again in any case, but 10 s later and counted as lost.
   */
  #handBack(): void {
    for (const attempt of this.#held.values()) {
      if (attempt.finished) continue;
      attempt.abandon();
      this.#reporter.add(attempt);
      this.#onError(
        new Error("the handler was still running when the worker stopped, and its run is handed back"),
        attempt,
      );
    }
    this.#stopTimer = setTimeout(() => this.#close(), HAND_BACK_MS);
  }

  /** A stream is closed only after its hello, whose resume token is needed to hand back runs that were on their way. */
  #advanceStop(): void {
    if (!this.#stopping || this.#opening) return;
    if (!this.#draining.signal.aborted) {
      this.#opening = true;
      this.#draining.abort();
    } else if (this.#held.size === 0) {
      this.#close();
    }
  }

  #close(fatal?: unknown): void {
    if (this.#closed.signal.aborted) return;
    this.#fatal = fatal;
    this.#stopping = true;
    clearTimeout(this.#stopTimer);
    this.#draining.abort();
    this.#closed.abort();
    for (const attempt of this.#held.values()) attempt.abort("the worker has stopped");
    if (fatal instanceof Error) this.#onError(withContext("the worker has stopped", fatal));
    if (this.#held.size > 0) {
      this.#onError(
        new Error(`the worker stopped without reporting ${this.#held.size} attempts, which may count as lost`),
      );
    }
  }
}
