import { fromBinary, toBinary, toJson } from "@bufbuild/protobuf";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ScheduleJobRequestSchema as Request } from "../gen/detent/v1/edits_pb.ts";
import { SchedulerService } from "../gen/detent/v1/scheduler_pb.ts";
import { toMessage, toPlain } from "./plain.ts";
import { toMs, toTimestamp } from "./values.ts";

test("a plain request means what the API's JSON means", () => {
  const message = toMessage(Request, {
    job: { key: "a", timeout: "1h 30m", overlap: "queue_one", data: { x: "1" }, description: undefined },
    triggers: [{ once: { at: new Date(1500) }, priority: 0 }, { interval: { every: 250, repeatCount: 0 } }],
    version: 0,
  });
  expect(toJson(Request, message)).toEqual({
    job: { key: { name: "a" }, timeout: "5400s", overlap: "OVERLAP_POLICY_QUEUE_ONE", data: { x: "1" } },
    triggers: [
      { once: { at: "1970-01-01T00:00:01.500Z" }, priority: 0 },
      { interval: { every: "0.250s", repeatCount: 0 } },
    ],
    version: "0",
  });
});

test("values survive the wire", () => {
  const request = fc.record({
    version: fc.oneof(fc.maxSafeInteger(), fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n - 1n })),
    job: fc.record({
      payload: fc.uint8Array(),
      timeout: fc.nat(),
      overlap: fc.constantFrom("allow", "skip", "cancel_earlier"),
      data: fc.dictionary(fc.stringMatching(/^[a-z]*$/), fc.string({ unit: "grapheme" })),
    }),
    triggers: fc.array(fc.record({ once: fc.record({ at: fc.date({ noInvalidDate: true }) }) })),
  });
  const roundTrips = fc.property(request, (given) => {
    expect(toPlain(Request, fromBinary(Request, toBinary(Request, toMessage(Request, given))))).toMatchObject(given);
  });
  fc.assert(roundTrips, { seed: 1 });
});

test("what a call returns can be given back", () => {
  for (const { input, output } of SchedulerService.methods) {
    for (const schema of [input, output]) {
      const message = toMessage(schema, {});
      expect(toMessage(schema, toPlain(schema, message))).toEqual(message);
    }
  }
});

test.for([
  [{ trigger: [] }, "trigger: no such field; there are namespace, job, triggers"],
  [{ constructor: 1 }, "constructor: no such field"],
  [{ job: { data: { id: 42 } } }, 'job.data["id"]: expected a string, got 42'],
  [{ job: { data: new Map() } }, "job.data: expected a plain object"],
  [{ job: { payload: "text" } }, "job.payload: expected a Uint8Array"],
  [{ job: { overlap: "never" } }, "job.overlap: expected one of allow, skip, queue_one, cancel_earlier"],
  [{ job: { retry: { maxAttempts: 1.5 } } }, "job.retry.maxAttempts: expected a 32-bit integer"],
  [{ triggers: {} }, "triggers: expected an array"],
  [{ triggers: [{}, { once: { at: new Date("?") } }] }, "triggers[1].once.at: expected a Date"],
  [{ triggers: [{ once: {}, cron: {} }] }, "triggers[0].cron: cannot be given together with once"],
  [{ version: 2 ** 53 }, "version: expected a safe integer"],
  ["job", "request: expected a plain object"],
])("refuses %j", ([input, message]) => {
  expect(() => toMessage(Request, input)).toThrow(`[invalid_argument] ${message}`);
});

test("durations are read as people write them, or not at all", () => {
  const read = ["10m", " 10 minutes ", "1h30m", "1.5H", "0s", "2d", 7].map(toMs);
  expect(read).toEqual([600_000, 600_000, 5_400_000, 5_400_000, 0, 172_800_000, 7]);
  for (const bad of ["", "10", "soon", "1h 5mn", "1h30", "-5s", "1,5h", "P1M", -1, Number.NaN, Infinity]) {
    expect(() => toMs(bad), String(bad)).toThrow("expected milliseconds");
  }
});

test("a time in text needs its offset and a real day", () => {
  expect(toTimestamp("1970-01-01 09:00+09:00").seconds).toBe(0n);
  for (const bad of ["2030-01-01T09:00:00", "2030-02-30T09:00:00Z", "2030-13-01T09:00:00Z", "tomorrow"]) {
    expect(() => toTimestamp(bad), bad).toThrow("expected a Date");
  }
});
