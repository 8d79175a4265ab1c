import { setTimeout as sleep } from "node:timers/promises";
import { ConnectError } from "@connectrpc/connect";
import type { HeartbeatRequest_Beat } from "../gen/detent/v1/work_pb.ts";
import type { Connection } from "./connection.ts";
import type { ErrorListener } from "./error-listener.ts";
import { withContext } from "./errors.ts";
import { bytesOf } from "./output-buffer.ts";
import { RETRY_FOR_MS, retryWhileUnavailable } from "./retry.ts";
import type { Attempt } from "./run.ts";

/** How long a handler waits for its heartbeat's answer. The heartbeat itself is retried for longer. */
const WAIT_MS = 10_000;
const MAX_BEATS = 100;
const MAX_OUTPUT_BYTES_PER_CALL = 1 << 20;

type Beat = Omit<HeartbeatRequest_Beat, "$typeName">;

/**
 * Sends heartbeats one call at a time. Those that gather meanwhile share the next call, with their latest progress and
 * their unsent output. A beat without progress only carries output.
 */
export class Heartbeats {
  readonly #connection: Connection;
  readonly #signal: AbortSignal;
  readonly #onError: ErrorListener;
  readonly #waiting = new Map<Attempt, string | undefined>();
  #sent = Promise.resolve();
  #waited = Promise.resolve();

  constructor(connection: Connection, signal: AbortSignal, onError: ErrorListener) {
    this.#connection = connection;
    this.#signal = signal;
    this.#onError = onError;
  }

  readonly beat = (attempt: Attempt, progress?: string): Promise<void> => {
    if (this.#waiting.size === 0) {
      this.#sent = this.#sent.then(() => this.#flush());
      this.#waited = Promise.race([this.#sent, sleep(WAIT_MS, undefined, { ref: false })]);
    }
    this.#waiting.set(attempt, progress ?? this.#waiting.get(attempt));
    return this.#waited;
  };

  async #flush(): Promise<void> {
    // The beats that restart a timeout go first.
    const waiting = [...this.#waiting].sort(([, a], [, b]) => Number(a === undefined) - Number(b === undefined));
    this.#waiting.clear();
    try {
      while (waiting.length > 0) await this.#send(takeBatch(waiting));
    } catch (error) {
      if (!this.#signal.aborted) this.#onError(withContext("a heartbeat failed", ConnectError.from(error)));
    }
  }

  async #send(batch: Map<Attempt, Beat>): Promise<void> {
    if (batch.size === 0) return;
    const { rpc, namespace } = this.#connection;
    const beats = [...batch.values()];
    const call = () => rpc.heartbeat({ namespace, beats }, { signal: this.#signal, timeoutMs: RETRY_FOR_MS });
    const { cancellations } = await retryWhileUnavailable(call, RETRY_FOR_MS, this.#signal);
    for (const [attempt, beat] of batch) {
      attempt.output?.markTaken(beat.outputChunks);
      if (beat.outputOnly) continue;
      const cancellation = cancellations.find(({ token }) => token === beat.token);
      if (cancellation) attempt.abort(cancellation.reason);
      else attempt.renew(performance.now());
    }
  }
}

function takeBatch(waiting: [Attempt, progress: string | undefined][]): Map<Attempt, Beat> {
  const batch = new Map<Attempt, Beat>();
  let [taken, outputBytes] = [0, 0];
  for (const [attempt, progress] of waiting) {
    if (batch.size === MAX_BEATS || outputBytes >= MAX_OUTPUT_BYTES_PER_CALL) break;
    taken++;
    const outputChunks = attempt.output?.unsent() ?? [];
    const outputOnly = progress === undefined;
    if (outputOnly && outputChunks.length === 0) continue;
    outputBytes += bytesOf(outputChunks);
    batch.set(attempt, { token: attempt.result.token, progress: progress ?? "", outputChunks, outputOnly });
  }
  waiting.splice(0, taken);
  return batch;
}
