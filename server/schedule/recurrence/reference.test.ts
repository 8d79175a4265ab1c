// Every row of the recurrence rules in test/reference, whose README says where they come from.

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { begin, checkTiming, DEFAULT_MISFIRE, fireTimes } from "../index.ts";

interface Row {
  rule: string;
  zone?: string;
  start?: string;
  after: string;
  before?: string;
  next: string[];
}

function rowsOf<T>(file: string): T[] {
  const text = readFileSync(new URL(file, new URL("../../../test/reference/", import.meta.url)), "utf8");
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const iso = (time: number | string) => new Date(time).toISOString();

function timesOf({ rule, zone = "UTC", start, after, before }: Omit<Row, "next">, count: number): string[] {
  const startTime = start === undefined ? undefined : Date.parse(start);
  const timing = checkTiming({ schedule: { kind: "recurrence", rule, zone }, startTime });
  const plan = { timing, misfire: DEFAULT_MISFIRE, calendars: [], seed: "" };
  const until = before === undefined ? undefined : Date.parse(before) - 1;
  return fireTimes(plan, begin(plan, Date.parse(after)), Date.parse(after), count, until).map(iso);
}

test.each(["rrule.jsonl", process.env.DETENT_TEST_RRULES ?? "rrule-random.jsonl"])("%s", (file) => {
  for (const row of rowsOf<Row>(file)) {
    expect.soft(timesOf(row, 8), `${row.rule} after ${row.after}`).toEqual(row.next.map(iso));
  }
});

test("the examples of RFC 5545", () => {
  const examples = rowsOf<{ rule: string; ends: boolean; times: string[] }>("rrule-rfc5545.jsonl");
  expect(examples).toHaveLength(42);
  for (const { rule, ends, times } of examples) {
    const found = timesOf({ rule, after: "1990-01-01" }, times.length + 1);
    expect.soft(found.slice(0, times.length), rule).toEqual(times.map(iso));
    expect.soft(found, rule).toHaveLength(ends ? times.length : times.length + 1);
  }
});
