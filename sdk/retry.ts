// How the SDK rides out a failed call or a broken stream.
import { setTimeout as sleep } from "node:timers/promises";
import { Code, ConnectError } from "@connectrpc/connect";
import { reasonOf } from "./errors.ts";

/** How long a stream may be silent before it is reopened. The server sends a keepalive every 10 s. */
const SILENCE_MS = 30_000;

/** How long an urgent stream waits for its first message, at first. Attempts stay valid for 10 s after a break. */
const FIRST_MESSAGE_MS = 5000;

/** How long a call is retried by default. Group Replication takes over 20 s to replace a primary that was killed. */
export const RETRY_FOR_MS = 60_000;

/** Errors that the same request would meet again, on any node. */
const FINAL_CODES = new Set([Code.InvalidArgument, Code.OutOfRange, Code.Unauthenticated, Code.PermissionDenied]);

/** Waits from 25 ms after a first failure to a second after many, with jitter. Ends early on `signal`. */
export async function backOff(failures: number, signal: AbortSignal | undefined): Promise<void> {
  const ceilingMs = Math.min(1000, 25 * 2 ** failures);
  await sleep((ceilingMs * (1 + Math.random())) / 2, undefined, { signal }).catch(() => {});
}

/** Whether an error means that the server is out of reach or overloaded. */
export function isUnavailable(error: unknown): boolean {
  return ConnectError.from(error).code === Code.Unavailable || reasonOf(error) === "OVERLOADED";
}

export async function retryWhileUnavailable<T>(
  call: () => Promise<T>,
  patienceMs: number,
  signal: AbortSignal | undefined,
): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (let failures = 1; ; failures++) {
    try {
      return await call();
    } catch (error) {
      if (!isUnavailable(error) || performance.now() >= deadline) throw error;
      await backOff(failures, signal);
    }
  }
}

export interface ReconnectHooks {
  onBreak?(): void;
  /** Whether to try another server when one is slow to answer. Each that is slow doubles the wait for the next. */
  isUrgent?(): boolean;
}

/**
 * Yields the messages of a stream, and opens it again whenever it ends, fails or falls silent. Returns on `signal`, and
 * throws only what reopening cannot mend. One break is routine, so `onOutage` hears of the second, and then about
 * once a minute.
 */
export async function* reconnecting<T>(
  open: (signal: AbortSignal) => AsyncIterable<T>,
  signal: AbortSignal,
  onOutage: (error: ConnectError) => void,
  { onBreak, isUrgent }: ReconnectHooks = {},
): AsyncGenerator<T> {
  let urgentMs = FIRST_MESSAGE_MS;
  for (let failures = 0; !signal.aborted; await backOff(failures, signal)) {
    const stream = new AbortController();
    const close = () => stream.abort();
    const watch = (ms: number) =>
      setTimeout(() => {
        urgentMs = Math.min(2 * urgentMs, SILENCE_MS);
        stream.abort(new ConnectError(`the server has been silent for ${ms / 1000} s`, Code.Unavailable));
      }, ms);
    signal.addEventListener("abort", close);
    let watchdog = watch(isUrgent?.() ? urgentMs : SILENCE_MS);
    let received = 0;
    try {
      for await (const message of open(stream.signal)) {
        // The silence timer is off while the reader has the message, because a slow reader is not a silent server.
        clearTimeout(watchdog);
        if (signal.aborted) return;
        // A stream that breaks right after its first message does not count as a recovery.
        if (++received > 1) failures = 0;
        urgentMs = FIRST_MESSAGE_MS;
        yield message;
        watchdog = watch(SILENCE_MS);
      }
      throw new ConnectError("the server ended the stream", Code.Unavailable);
    } catch (cause) {
      if (signal.aborted) return;
      const error = ConnectError.from(cause);
      if (FINAL_CODES.has(error.code)) throw error;
      if (++failures % 60 === 2) onOutage(error);
      onBreak?.();
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", close);
      close();
    }
  }
}
