import { Code, ConnectError } from "@connectrpc/connect";
import { ResultStatus, type RunResult } from "../gen/detent/v1/run_pb.ts";
import type { Connection } from "./connection.ts";
import type { ErrorListener } from "./error-listener.ts";
import { withContext } from "./errors.ts";
import { bytesOf } from "./output-buffer.ts";
import { backOff } from "./retry.ts";
import type { Attempt } from "./run.ts";

const MAX_RESULTS = 1000;
const MAX_BYTES = 1 << 20;
const MAX_CALLS = 2;
/** Results that may wait make at most one call in this time. */
const LINGER_MS = 100;
const CALL_TIMEOUT_MS = 30_000;
/** As many failures as bring `backOff` to its longest wait. */
const MANY = 10;

export interface ReporterEvents {
  /** The result needs no more sending. */
  onSettled(attempt: Attempt): void;
  onError: ErrorListener;
  /** No result will ever be accepted. */
  onFatal(error: ConnectError): void;
  /** Whether the worker is taking work, and has most of its capacity free. Results linger only then. */
  hasRoomToSpare(): boolean;
}

/** An upper bound: a UTF-16 unit takes at most three bytes. */
function sizeOf({ outcome, setData, outputChunks }: RunResult): number {
  let units = 32 + (outcome.case === "failed" || outcome.case === "interrupted" ? outcome.value.message.length : 0);
  for (const key in setData) units += 4 + key.length + (setData[key]?.length ?? 0);
  return 3 * units + bytesOf(outputChunks);
}

/** Whether the same call may succeed later. RESOURCE_EXHAUSTED is a busy server, unless the message is too large. */
function isPassing({ code }: ConnectError, batch: Attempt[]): boolean {
  if (code === Code.ResourceExhausted) return batch.every(({ result }) => sizeOf(result) <= MAX_BYTES);
  return code === Code.Unavailable || code === Code.DeadlineExceeded;
}

/**
 * Keeps each result until it is answered. Results that gather while calls are in flight share the next call. Those for
 * which nothing waits also linger until LINGER_MS after the last call, since a call costs the server far more than a
 * result. So a lone result is never delayed.
 */
export class Reporter {
  readonly #connection: Connection;
  readonly #signal: AbortSignal;
  readonly #events: ReporterEvents;
  readonly #waiting: Attempt[] = [];
  #calls = 0;
  #flushDue = false;
  /** One of the waiting results may not linger. */
  #isUrgent = false;
  #lastCallAt = Number.NEGATIVE_INFINITY;
  #lingerTimer: NodeJS.Timeout | undefined;

  constructor(connection: Connection, signal: AbortSignal, events: ReporterEvents) {
    this.#connection = connection;
    this.#signal = signal;
    this.#events = events;
  }

  add(attempt: Attempt): void {
    this.#waiting.push(attempt);
    this.#isUrgent ||= !attempt.resultMayWait;
    this.review();
  }

  /** Sends what may linger no more. The worker calls it when its room shrinks. */
  review(): void {
    if (this.#flushDue || this.#waiting.length === 0) return;
    this.#flushDue = true;
    // Handlers that finish in the same turn of the event loop go together.
    setImmediate(() => {
      this.#flushDue = false;
      this.#flush();
    });
  }

  #flush(): void {
    while (this.#calls < MAX_CALLS && this.#waiting.length > 0 && !this.#signal.aborted) {
      if (this.#lingers()) return;
      this.#calls++;
      this.#lastCallAt = performance.now();
      void this.#deliver(this.#takeBatch()).finally(() => {
        this.#calls--;
        this.#flush();
      });
    }
  }

  /** Whether the waiting results stay for now. If so, a timer comes back for them. */
  #lingers(): boolean {
    const leftMs = this.#lastCallAt + LINGER_MS - performance.now();
    if (this.#isUrgent || leftMs < 1 || !this.#events.hasRoomToSpare()) return false;
    this.#lingerTimer ??= setTimeout(() => {
      this.#lingerTimer = undefined;
      this.#flush();
    }, leftMs);
    return true;
  }

  #takeBatch(): Attempt[] {
    let count = 0;
    let bytes = 0;
    for (const { result } of this.#waiting) {
      bytes += sizeOf(result);
      if (count > 0 && (count === MAX_RESULTS || bytes > MAX_BYTES)) break;
      count++;
    }
    this.#isUrgent = count < this.#waiting.length;
    return this.#waiting.splice(0, count);
  }

  async #deliver(batch: Attempt[]): Promise<void> {
    for (let failures = 1; !this.#signal.aborted; failures++) {
      try {
        return await this.#send(batch);
      } catch (cause) {
        if (this.#signal.aborted) return;
        const error = ConnectError.from(cause);
        if (error.code === Code.Unauthenticated || error.code === Code.PermissionDenied) {
          return this.#events.onFatal(error);
        }
        if (!isPassing(error, batch)) return this.#isolate(batch, error);
        if (failures === 3) this.#events.onError(withContext("results are waiting for a server", error));
        await backOff(failures, this.#signal);
      }
    }
  }

  async #send(batch: Attempt[]): Promise<void> {
    const { rpc, namespace } = this.#connection;
    const { answers } = await rpc.completeRuns(
      { namespace, results: batch.map((attempt) => attempt.result) },
      { signal: this.#signal, timeoutMs: CALL_TIMEOUT_MS },
    );
    batch.forEach((attempt, index) => {
      const answer = answers[index];
      if (answer?.warning) this.#events.onError(new Error(answer.warning), attempt);
      if (answer?.status === ResultStatus.STALE && !attempt.aborted) {
        this.#events.onError(new Error("the result came too late: the attempt had timed out or been lost"), attempt);
      }
      this.#events.onSettled(attempt);
    });
  }

  /** Halves a refused batch until the result at fault is alone, so that it cannot hold up the others. */
  async #isolate(batch: Attempt[], error: ConnectError): Promise<void> {
    const [attempt] = batch;
    if (!attempt || batch.length > 1) {
      const half = batch.length >> 1;
      await this.#deliver(batch.slice(0, half));
      return this.#deliver(batch.slice(half));
    }
    this.#events.onError(withContext("the result was refused", error), attempt);
    const { result } = attempt;
    if (error.code !== Code.InvalidArgument && error.code !== Code.ResourceExhausted) {
      // The server failed, and may recover, so the result is kept.
      void backOff(MANY, this.#signal).then(() => this.add(attempt));
    } else if (Object.keys(result.setData).length > 0) {
      // The work was done, so the outcome matters more than the data.
      result.setData = {};
      this.add(attempt);
    } else if (result.outcome.case === "snoozed") {
      attempt.fail(error);
      this.add(attempt);
    } else {
      this.#events.onSettled(attempt);
    }
  }
}
