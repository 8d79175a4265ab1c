import { create, type DescField, type DescMessage, ScalarType, toBinary, toJsonString } from "@bufbuild/protobuf";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { createDatabase, stores } from "../support/stores.ts";
import { jobRequest, NOW, post, serve } from "./support.ts";

const seed = Number(process.env.DETENT_TEST_SEED ?? 1);
const runs = Number(process.env.DETENT_TEST_FUZZ_RUNS ?? 25);

const oddText = fc.oneof(
  fc.constantFrom("", " ", "\0", "%", "\\", "'", "?", "__proto__", "constructor", "😀".repeat(200), "x".repeat(1001)),
  fc.string({ unit: "binary", maxLength: 8 }),
);
const PLAUSIBLE: [RegExp, string[]][] = [
  [/namespace|cursor|token|etag|request_id|base|calendar/, [""]],
  [/expression/, ["* * * * * ?", "0 0 0 30 2 ?", "@daily", "0 0 9 ? * 6#5 2199", "0 0 0 LW * ?"]],
  [/zone/, ["", "Asia/Seoul", "Australia/Lord_Howe"]],
  [/time_of_day/, ["", "00:00", "9:30", "23:59:59.999"]],
  [/dates|month_days/, ["2027-12-25", "02-29"]],
  [/run_id/, ["", "1-2-3", "1-2-1577836800000", "9999999999999999-0--1"]],
  [/./, ["a", "b", "h", ""]],
];

/** Mostly sensible, so that requests get past the checks and into the store. */
const mostly = <T>(usual: fc.Arbitrary<T>, odd: fc.Arbitrary<T>) => fc.oneof({ arbitrary: usual, weight: 12 }, odd);

function scalar(field: DescField): fc.Arbitrary<unknown> {
  if (field.enum)
    return mostly(fc.constantFrom(...field.enum.values.map(({ number }) => number)), fc.constantFrom(-1, 99));
  switch (field.scalar) {
    case ScalarType.STRING:
      return mostly(fc.constantFrom(...(PLAUSIBLE.find(([name]) => name.test(field.name))?.[1] ?? [])), oddText);
    case ScalarType.BYTES:
      return fc.uint8Array();
    case ScalarType.BOOL:
      return fc.boolean();
    case ScalarType.DOUBLE:
      return mostly(fc.constantFrom(0, 1.5, Number.MAX_VALUE), fc.double());
    case ScalarType.INT64:
      return mostly(fc.constantFrom(0n, 7n, 2n ** 53n - 1n), fc.constantFrom(-(2n ** 63n), 2n ** 63n - 1n));
    default:
      return mostly(fc.constantFrom(0, 1, 5, 2 ** 31 - 1), fc.constantFrom(-1, -(2 ** 31)));
  }
}

function message(schema: DescMessage): fc.Arbitrary<object> {
  if (schema.typeName.startsWith("google.protobuf.")) {
    const usual = schema.name === "Duration" ? [0n, 1n, 3600n, 3_000_000_000n] : [0n, 1_600_000_000n, 253_402_300_799n];
    const seconds = mostly(fc.constantFrom(...usual), fc.constantFrom(-1n, -62_135_596_800n, 2n ** 63n - 1n));
    return fc.record({ seconds, nanos: mostly(fc.constantFrom(0, 1, 999_999_999), fc.integer()) });
  }
  const members = schema.members.map((member) => {
    if (member.kind === "oneof") {
      const cases = member.fields.map((field) =>
        fc.record({ case: fc.constant(field.localName), value: value(field) }),
      );
      return [member.localName, mostly<unknown>(fc.oneof(...cases), fc.constant(undefined))];
    }
    const isNeeded = /^(job|key|name|handler|at|every|unit|expression|target|triggers?|\w+_key)$/.test(member.name);
    return [member.localName, fc.option(value(member), { nil: undefined, freq: isNeeded ? 30 : 2 })];
  });
  return fc.record(Object.fromEntries(members));
}

function value(field: DescField): fc.Arbitrary<unknown> {
  if (field.fieldKind === "map") return fc.dictionary(oddText, oddText, { maxKeys: 2 });
  const item = field.message ? message(field.message) : scalar(field);
  return field.fieldKind === "list" ? fc.array(item, { minLength: 1, maxLength: 2 }) : item;
}

const methods = SchedulerService.methods.filter(({ methodKind }) => methodKind === "unary");
const REFUSALS = "invalid_argument not_found already_exists aborted failed_precondition out_of_range".split(" ");

async function send(url: string, method: string, type: string, body: Uint8Array) {
  const init = { method: "POST", headers: { "content-type": type }, body };
  const response = await fetch(`${url}/detent.v1.SchedulerService/${method}`, init);
  const text = await response.text();
  if (!response.ok) expect(REFUSALS, `${method}: ${text}`).toContain(JSON.parse(text).code);
  return response.ok;
}

describe.each(stores)("on %s", (store) => {
  test("any well-formed request is answered or refused, and logs no error", { timeout: runs * 5000 }, async () => {
    const database = await createDatabase(store);
    onTestFinished(() => database.drop());
    const server = await serve({ database: database.url });
    let accepted = 0;
    for (const [index, { name, input }] of methods.entries()) {
      await post(server, "ScheduleJob", { ...jobRequest("a", { durable: true }, NOW), replace: true });
      for (const request of await fc.sample(message(input), { seed: seed * 100 + index, numRuns: runs })) {
        const ok = await send(server.url, name, "application/proto", toBinary(input, create(input, request))).catch(
          (cause) => Promise.reject(new Error(`${fc.stringify(request)}\n${server.log.at(-1)}`, { cause })),
        );
        if (ok) accepted++;
      }
    }
    expect(accepted).toBeGreaterThan((methods.length * runs) / 4);
    expect(server.log.filter((line) => JSON.parse(line).level >= 50)).toEqual([]);
  });
});

test("a damaged request is answered or refused", async () => {
  const { url } = await serve();
  const { input, name } = SchedulerService.method.scheduleJobs;
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(message(input), damage, fc.boolean(), async (init, changes, asJson) => {
    const request = create(input, init);
    const bytes = asJson ? jsonOf(request) : toBinary(input, request);
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
    await send(url, name, asJson ? "application/json" : "application/proto", bytes);
  });
  await fc.assert(property, { seed, numRuns: runs * 10, endOnFailure: true });

  function jsonOf(request: Parameters<typeof toJsonString<typeof input>>[1]) {
    try {
      return Buffer.from(toJsonString(input, request));
    } catch {
      // A time outside the years 1 to 9999 has no JSON.
      return fc.pre(false) as never;
    }
  }
});
