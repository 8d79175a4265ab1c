import * as fc from "fast-check";
import { expect, test } from "vitest";
import { printable } from "../output.ts";
import { showKey } from "../show.ts";
import { entries, key, weekdays, wholeNumber } from "./values.ts";

test("keys", () => {
  expect(key("nightly")).toEqual({ group: "DEFAULT", name: "nightly" });
  expect(key("a/b/c ")).toEqual({ group: "a", name: "b/c " });
  expect(key("org\\/team/job")).toEqual({ group: "org/team", name: "job" });
  expect(() => key("group/")).toThrow("GROUP/NAME");
});

test("any key that was shown can be typed back", () => {
  const part = fc.string({ unit: fc.constantFrom("a", "/", "\\", " ", "é"), minLength: 1 });
  fc.assert(
    fc.property(part, part, (group, name) => {
      expect(key(showKey({ group, name }))).toEqual({ group, name });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("weekdays, numbers and entries", () => {
  expect(weekdays("Fri-Mon, wednesday")).toEqual([1, 3, 5, 6, 7]);
  for (const text of ["s", "1-5", "mon-", "mon-tue-wed"]) expect(() => weekdays(text), text).toThrow("mon-fri");
  expect(wholeNumber(1)("10,000")).toBe(10_000);
  for (const text of ["", "0", "1.5", "1e3", "2147483648"]) expect(() => wholeNumber(1)(text), text).toThrow("whole");
  expect(entries("url=a=b", { empty: "" })).toEqual({ empty: "", url: "a=b" });
});

test("printed text holds no control character, and printed JSON keeps its value", () => {
  const risky = fc.integer({ min: 0, max: 0xa0 }).map((code) => String.fromCharCode(code));
  const text = fc.string({ unit: fc.oneof(risky, fc.constantFrom("\u202e", "\u2066", "\u2028", "한", "👩‍💻")) });
  fc.assert(
    fc.property(text, (each) => {
      expect(printable(each)).not.toMatch(/[\p{Cc}\u202e\u2066\u2028]/u);
      expect(JSON.parse(printable(JSON.stringify(each)))).toBe(each);
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(printable("한 👩‍💻 é")).toBe("한 👩‍💻 é");
});
