import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor } from "./redactor.ts";

const OPTIONS = { seed: 17, numRuns: 300 };
const secrets = fc
  .string({ unit: fc.constantFrom(..."abcXYZ019/+=&%\"\\<>'._-*(ü😀"), minLength: 4, maxLength: 40 })
  .map((text) => `k${text}`);
const unicodeEscape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
const spellings = fc.constantFrom<(text: string) => string>(
  (text) => text,
  (text) => text.toUpperCase(),
  (text) => encodeURIComponent(text),
  (text) => encodeURIComponent(encodeURIComponent(text)),
  (text) => inJson(text).replaceAll("/", "\\/"),
  (text) => inJson(inJson(text)),
  (text) => text.replace(/[^a-z\d]/gi, unicodeEscape),
  (text) => text.replace(/[&<>"'/]/g, (character) => `&#${character.charCodeAt(0)};`),
);

test("hides a secret however it is escaped, and nothing beside it", () => {
  const property = fc.property(secrets, spellings, (secret, spell) => {
    expect(new Redactor([secret]).hide(`one ${spell(secret)} two`)).toBe("one [hidden] two");
  });
  fc.assert(property, OPTIONS);
});

test("shows no beginning of a secret in a text that was cut", () => {
  const property = fc.property(secrets, spellings, fc.nat(), (secret, spell, length) => {
    const spelled = spell(secret);
    expect(new Redactor([secret]).hideInCutText(`one ${spelled.slice(0, length % spelled.length)}`)).toBe("one ");
  });
  fc.assert(property, OPTIONS);
});

test("hides all of two secrets that overlap", () => {
  expect(new Redactor(["abcdef", "defghijkl"]).hide("abcdefghijkl, abcdef")).toBe("[hidden], [hidden]");
});
