import { durationMs } from "@bufbuild/protobuf/wkt";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { duration, loadZone, parseTime, timeRange } from "./time.ts";

// It is already the 2nd in Seoul.
const now = Date.parse("2027-03-01T20:00:00Z");

async function read(text, zone, direction = "ahead") {
  const instant = parseTime(text, await loadZone(zone), direction, now);
  return instant === undefined ? undefined : new Date(instant).toISOString();
}

describe("times", () => {
  test.each([
    ["2027-03-01 09:00", undefined, "2027-03-01T09:00:00.000Z"],
    ["2027-03-01 09:00", "Asia/Seoul", "2027-03-01T00:00:00.000Z"],
    ["  2027/3/1\u00a0 9:00:30.25 ", "asia/seoul", "2027-03-01T00:00:30.250Z"],
    ["2027-03-01", "Asia/Seoul", "2027-02-28T15:00:00.000Z"],
    ["2027-03-01T09:00:00+09:00", "Europe/Paris", "2027-03-01T00:00:00.000Z"],
    ["2027-03-01T09:00:00.123456Z", "Europe/Paris", "2027-03-01T09:00:00.123Z"],
    ["2027-03-01 09:00 -0330", undefined, "2027-03-01T12:30:00.000Z"],
    ["2027-03-14 02:30", "America/New_York", "2027-03-14T07:00:00.000Z"],
    ["2027-11-07 01:30", "America/New_York", "2027-11-07T05:30:00.000Z"],
    ["Tomorrow at 9 AM", "Asia/Seoul", "2027-03-03T00:00:00.000Z"],
    ["today 12am", undefined, "2027-03-01T00:00:00.000Z"],
    ["yesterday 12:15pm", undefined, "2027-02-28T12:15:00.000Z"],
    ["now", undefined, "2027-03-01T20:00:00.000Z"],
    ["in 1h30m", undefined, "2027-03-01T21:30:00.000Z"],
    ["2 hours ago", undefined, "2027-03-01T18:00:00.000Z"],
  ])("%s in %s", async (text, zone, expected) => {
    expect(await read(text, zone, "ahead")).toBe(expected);
    expect(await read(text, zone, "back")).toBe(expected);
  });

  test.each([
    ["09:00", "2027-03-02T09:00:00.000Z", "2027-03-01T09:00:00.000Z"],
    ["9pm", "2027-03-01T21:00:00.000Z", "2027-02-28T21:00:00.000Z"],
    ["1h", "2027-03-01T21:00:00.000Z", "2027-03-01T19:00:00.000Z"],
  ])("%s depends on the direction", async (text, ahead, back) => {
    expect([await read(text, undefined, "ahead"), await read(text, undefined, "back")]).toEqual([ahead, back]);
  });

  test.each([
    ...["", "soon", "9", "UTC", "24:00", "09:60", "13pm", "1800000000", "03/01/2027"],
    ...["2027-02-30", "2027-13-01", "2027-03-00", "2027-03-01 09:00 KST", "2027-03-019:00", "2027-03-01-09"],
  ])("%j is refused", async (text) => {
    expect(await read(text, undefined)).toBeUndefined();
  });

  test("a time that was shown can be typed back", async () => {
    const utc = await loadZone(undefined);
    const readsBack = (instant) => parseTime(utc.format(instant), utc, "ahead", now) === instant;
    fc.assert(fc.property(fc.integer({ min: 0, max: Date.UTC(9999, 0) }), readsBack), { seed: 1 });
  });
});

test("durations need known units throughout", () => {
  const typed = ["500ms", "1.5s", "10 min", "1h30m", "1 hour, 30 minutes", "2D"];
  expect(typed.map((text) => durationMs(duration(text)))).toEqual([500, 1500, 6e5, 54e5, 54e5, 1728e5]);
  for (const text of ["", "10", "-5m", "1h 30x", "1h30", "1M", "1,5h", "1constructor", "99999999y"]) {
    expect(() => duration(text), text).toThrow("with its unit");
  }
});

test("a range of the day", () => {
  expect(timeRange("9am – 17:30")).toEqual({ startTimeOfDay: "09:00:00", endTimeOfDay: "17:30:00" });
  expect(() => timeRange("09:00")).toThrow("two times");
});
