import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readJobData } from "../quartz/data.ts";

const dump = readFileSync(new URL("../../../../test/reference/quartz-dump.kinds.sql", import.meta.url), "utf8");
const column = Buffer.from(/'values'.*0x(\w+)/.exec(dump)[1], "hex");

test("data that is cut short is a problem, never a partial map", () => {
  expect(readJobData(column).problems).toEqual([]);
  fc.assert(
    fc.property(fc.integer({ min: 1, max: column.length - 1 }), (length) => {
      expect(readJobData(column.subarray(0, length))).toEqual({ data: {}, problems: [expect.any(String)] });
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a damaged byte neither hangs the reader nor escapes it", () => {
  fc.assert(
    fc.property(fc.nat(column.length - 1), fc.nat(255), (index, byte) => {
      const { data, problems } = readJobData(Buffer.from(column).fill(byte, index, index + 1));
      expect(Object.keys(data).length + problems.length).toBeGreaterThan(0);
    }),
    { seed: 1, numRuns: 500 },
  );
});
