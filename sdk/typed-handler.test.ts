import * as fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { runHandler } from "./testing.ts";
import { defineHandler } from "./typed-handler.ts";

const remind = defineHandler(
  "remind",
  z.object({
    title: z.string(),
    task: z.number(),
    urgent: z.boolean().default(false),
    note: z.string().nullable(),
    tags: z.array(z.string()).optional(),
    due: z.coerce.date().optional(),
    serial: z.coerce.bigint().optional(),
  }),
);

async function deliver(data: Record<string, string>) {
  let received: unknown;
  const handlers = remind.handle((typed) => {
    received = typed;
  });
  return { ...(await runHandler(handlers.remind, { data })), received };
}

test("each field is one entry, which other languages and people can read", () => {
  expect(remind.job({ title: "안녕", task: 42, urgent: true, note: null, tags: ["a"], due: new Date(0) })).toEqual({
    handler: "remind",
    data: { title: "안녕", task: "42", urgent: "true", tags: '["a"]', due: "1970-01-01T00:00:00.000Z" },
  });
});

test("any data arrives as it was given, and text that looks like JSON stays text", async () => {
  const text = fc.oneof(fc.string({ unit: "grapheme" }), fc.json(), fc.constantFrom("null", "42", '"a"', ""));
  const anyData = fc.record({
    title: text,
    task: fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0),
    urgent: fc.boolean(),
    note: fc.option(text),
    tags: fc.array(text),
    due: fc.date({ noInvalidDate: true }),
    serial: fc.bigInt(),
  });
  const arrives = async (data) => {
    expect((await deliver(remind.job(data).data)).received).toEqual(data);
  };
  await fc.assert(fc.asyncProperty(anyData, arrives), { seed: 1 });
});

test("a run's data may come from elsewhere, with more entries or fewer", async () => {
  const { received } = await deliver({ title: "7", task: " 7 ", checkpoint: "x" });
  expect(received).toEqual({ title: "7", task: 7, urgent: false, note: null });
});

test("a run whose data does not fit fails permanently, naming the field", async () => {
  expect(await deliver({ title: "a", task: "seven" })).toMatchObject({
    outcome: "failed",
    permanent: true,
    error: { message: expect.stringMatching(/^data\.task: .*number/) },
    received: undefined,
  });
});

test.for([
  ["of the wrong type", z.array(z.number()), [1, "2"], /data\.field\.1: /],
  ["a date that the schema cannot read from text", z.date(), new Date(), /data\.field: .*stored as text/],
  ["a number that would be read as text", z.union([z.string(), z.number()]), 42, /data\.field: .*another value/],
  ["false, which would be coerced to true", z.coerce.boolean(), false, /data\.field: .*another value/],
  ["a null that would become the default", z.string().nullable().default("a"), null, /data\.field: .*another value/],
  ["checked asynchronously", z.string().refine(async () => true), "a", /asynchronous/],
] as const)("data is refused at the call if it is %s", ([, field, value, message]) => {
  expect(() => defineHandler("a", z.object({ field })).job({ field: value })).toThrow(message);
});
