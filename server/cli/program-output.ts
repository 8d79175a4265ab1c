// Copies what a program prints to the worker's own streams, at the pace at which those are read.

import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { StringDecoder } from "node:string_decoder";

/** A program's background children may keep its streams open long after it has gone. */
export const FLUSH_MS = 200;
/** More than the pipe from a program holds. */
const LAST_BYTES = 2 ** 20;

/**
 * Gives `onText` each part too. Call the returned function when the program has exited: it reads what is left in the
 * pipe without waiting for `to`, so that a slow log cannot cost the run its last lines.
 */
export function relayOutput(
  from: Readable | null,
  to: Writable | undefined,
  onText: (text: string) => void,
): () => Promise<void> {
  if (!from) return async () => {};
  const decoder = new StringDecoder();
  let unpacedBytes = 0;
  from.on("data", (chunk: Buffer) => {
    onText(decoder.write(chunk));
    if (!to) return;
    unpacedBytes -= chunk.length;
    if (unpacedBytes < 0) from.pause();
    // The callback comes after an error too, so a program outlives the loss of the log, where `pipe` would stall it.
    to.write(chunk, () => from.resume());
  });
  return async () => {
    unpacedBytes = LAST_BYTES;
    await finished(from.resume(), { signal: AbortSignal.timeout(FLUSH_MS) }).catch(() => {});
    onText(decoder.end());
    // A background child that still holds the pipe must not keep a stopped worker alive.
    (from as { unref?(): void }).unref?.();
  };
}
