import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_OUTPUT_BYTES, NO_OUTPUT } from "../../sdk/kept-output.ts";
import { OutputBuffer } from "../../sdk/output-buffer.ts";
import { type Output, outputText, withSentOutput } from "./output.ts";

const EMPTY: Output = { ...NO_OUTPUT, isClosed: false };
const whole = (text: string) => outputText(withSentOutput(EMPTY, { chunks: [], closingText: text }), 0);

const texts = fc
  .tuple(fc.string({ unit: "binary", maxLength: 8 }), fc.constantFrom(1, 1, 300, 1500, 9000))
  .map(([text, times]) => text.repeat(times));
const steps = fc.array(fc.tuple(texts, fc.constantFrom("hold", "lose", "answer lost", "answered")), { maxLength: 12 });

test("however a worker's calls are cut up, lost or repeated, the server keeps what one result would give it", () => {
  const property = fc.property(steps, (steps) => {
    const buffer = new OutputBuffer();
    let stored = EMPTY;
    for (const [text, fate] of [...steps, ["", "answered"] as const]) {
      buffer.write(text);
      if (fate === "hold") continue;
      const sent = buffer.unsent();
      const chunks = sent.map(({ offset, content }) => ({ offset: Number(offset), data: content.value as Uint8Array }));
      if (fate !== "lose") stored = withSentOutput(stored, { chunks });
      if (fate === "answered") buffer.markTaken(sent);
    }
    const [written, kept] = [steps.map(([text]) => text).join(""), outputText(stored, 0)];
    expect(buffer.hasUnsent).toBe(false);
    expect(kept === whole(written)).toBe(true);
    expect(Buffer.byteLength(kept)).toBeLessThanOrEqual(MAX_OUTPUT_BYTES);
    if (Buffer.byteLength(written) <= MAX_OUTPUT_BYTES) return void expect(kept === written).toBe(true);
    const [head = "", tail = ""] = kept.split(/\n\[… \d+ bytes left out …\]\n/);
    expect([written.startsWith(head), written.endsWith(tail)]).toEqual([true, true]);
    expect(Math.min(Buffer.byteLength(head), Buffer.byteLength(tail))).toBeGreaterThan(32_000);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("output of exactly the cap is whole, and one byte more is not", () => {
  const text = "x".repeat(MAX_OUTPUT_BYTES);
  expect([whole(text) === text, whole(`${text}x`).includes("65 bytes left out")]).toEqual([true, true]);
});
