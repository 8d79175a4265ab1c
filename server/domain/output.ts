// An attempt's output: how what a worker sends is added to it, and how it reads.

import { StringDecoder } from "node:string_decoder";
import { chunksFrom, type KeptOutput, withChunk } from "../../sdk/kept-output.ts";
import type { SentOutput } from "./commands.ts";
import { type EndedRun, isLiveRun, type Run } from "./run.ts";

export interface Output extends KeptOutput {
  /** Its result has added the last of it, so a repeat of that result adds nothing. */
  isClosed: boolean;
}

/** The number of each attempt that a run still lists, by lease id. Only these have output. */
export function attemptNumbers(run: Run | EndedRun): Map<number, number> {
  const numbers = new Map(run.detail.attempts?.map(({ leaseId, number }) => [leaseId, number]));
  return isLiveRun(run) && run.state === "EXECUTING" ? numbers.set(run.leaseId, run.attempt) : numbers;
}

export function withSentOutput(output: Output, { chunks, closingText }: SentOutput): Output {
  if (output.isClosed) return output;
  const kept = chunks.reduce(withChunk, output);
  if (closingText === undefined) return { ...kept, isClosed: false };
  return { ...withChunk(kept, { offset: kept.writtenBytes, data: Buffer.from(closingText) }), isClosed: true };
}

const isContinuationByte = (byte = 0): boolean => byte >> 6 === 0b10;

/** The text from `offset` on, with a line in place of what was left out. A character that the cap split is dropped. */
export function outputText(output: KeptOutput, offset: number): string {
  let text = "";
  let position = offset;
  for (const chunk of chunksFrom(output, offset)) {
    let start = 0;
    if (chunk.offset > position) {
      text += `\n[… ${chunk.offset - position} bytes left out …]\n`;
      while (start < 3 && isContinuationByte(chunk.data[start])) start++;
    }
    position = chunk.offset + chunk.data.length;
    const decoder = new StringDecoder();
    text += decoder.write(chunk.data.subarray(start)) + (position === output.writtenBytes ? decoder.end() : "");
  }
  return text;
}
