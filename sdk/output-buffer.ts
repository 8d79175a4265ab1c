import { Buffer } from "node:buffer";
import type { OutputChunk } from "../gen/detent/v1/run_pb.ts";
import { chunksFrom, type KeptOutput, MAX_OUTPUT_BYTES, NO_OUTPUT, withChunk } from "./kept-output.ts";

/** What an attempt has written, within the cap, and how much of it a server has taken. */
export class OutputBuffer {
  #kept: KeptOutput = NO_OUTPUT;
  /** Short texts gather here, because adding to `#kept` copies it. */
  #recent = "";
  #takenBytes = 0;

  get hasUnsent(): boolean {
    return this.#recent !== "" || this.#kept.writtenBytes > this.#takenBytes;
  }

  write(text: string): void {
    this.#recent += text;
    if (this.#recent.length >= MAX_OUTPUT_BYTES) this.#keepRecent();
  }

  unsent(): OutputChunk[] {
    this.#keepRecent();
    return chunksFrom(this.#kept, this.#takenBytes).map(({ offset, data }) => ({
      $typeName: "detent.v1.OutputChunk",
      offset: BigInt(offset),
      content: { case: "data", value: data },
    }));
  }

  /** A server has answered the call that carried these chunks. */
  markTaken(chunks: OutputChunk[]): void {
    const last = chunks.at(-1);
    if (last) this.#takenBytes = Number(last.offset) + bytesOf([last]);
  }

  #keepRecent(): void {
    this.#kept = withChunk(this.#kept, { offset: this.#kept.writtenBytes, data: Buffer.from(this.#recent) });
    this.#recent = "";
  }
}

export function bytesOf(chunks: OutputChunk[]): number {
  let bytes = 0;
  for (const { content } of chunks) bytes += content.value?.length ?? 0;
  return bytes;
}
