// The cap on an attempt's output. The worker and the server both keep output by this rule, so the worker drops
// nothing that the server would have kept.

import { Buffer } from "node:buffer";

export const MAX_OUTPUT_BYTES: number = 64 * 1024;
const HEAD_BYTES = MAX_OUTPUT_BYTES / 2;
/** Once the middle is left out, the tail leaves room for the line that says so. */
const TAIL_BYTES = MAX_OUTPUT_BYTES / 2 - 64;

/** The first and the last bytes of an output. They do not overlap, and whatever lay between them is gone. */
export interface KeptOutput {
  head: Uint8Array;
  tail: Uint8Array;
  writtenBytes: number;
}

export interface Chunk {
  /** How many bytes were written before it. */
  offset: number;
  data: Uint8Array;
}

export const NO_OUTPUT: KeptOutput = { head: new Uint8Array(), tail: new Uint8Array(), writtenBytes: 0 };

/** Adds the part of a chunk that is new. The result holds no view of the chunk, which may be large. */
export function withChunk(kept: KeptOutput, { offset, data }: Chunk): KeptOutput {
  const fresh = data.subarray(Math.max(0, kept.writtenBytes - offset));
  if (fresh.length === 0) return kept;
  const writtenBytes = offset + data.length;
  const followsOn = offset <= kept.writtenBytes;
  const headRoom = followsOn && kept.head.length === kept.writtenBytes ? HEAD_BYTES - kept.head.length : 0;
  const head = headRoom > 0 ? Buffer.concat([kept.head, fresh.subarray(0, headRoom)]) : kept.head;
  const tail = Buffer.concat([followsOn ? kept.tail : NO_OUTPUT.tail, fresh.subarray(headRoom).subarray(-HEAD_BYTES)]);
  const isWhole = head.length + tail.length === writtenBytes && writtenBytes <= MAX_OUTPUT_BYTES;
  return { head, tail: isWhole ? tail : tail.subarray(-TAIL_BYTES), writtenBytes };
}

/** What is kept from `offset` on: one chunk, or two where something between them was left out. */
export function chunksFrom({ head, tail, writtenBytes }: KeptOutput, offset: number): Chunk[] {
  const tailOffset = writtenBytes - tail.length;
  const chunks =
    tailOffset === head.length
      ? [{ offset: 0, data: Buffer.concat([head, tail]) }]
      : [
          { offset: 0, data: head },
          { offset: tailOffset, data: tail },
        ];
  return chunks
    .map((chunk) => ({
      offset: Math.max(chunk.offset, offset),
      data: chunk.data.subarray(Math.max(0, offset - chunk.offset)),
    }))
    .filter(({ data }) => data.length > 0);
}
