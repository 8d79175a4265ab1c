import { expect, test } from "vitest";
import { Channels, parseAddress } from "./channels.ts";

test.for([
  ["localhost", "localhost:7420", undefined],
  ["10.0.0.1:80", "10.0.0.1:80", undefined],
  ["[::1]:9000", "[::1]:9000", undefined],
  ["http://localhost:7420/", "localhost:7420", false],
  ["HTTPS://detent.example", "detent.example:443", true],
])("reads %s", ([address, target, secure]) => {
  expect(parseAddress(address)).toEqual({ target, secure });
});

test.for(["host:port", "host:99999", "http://host/path", "mysql://host", ":7420"])("refuses %s", (address) => {
  expect(() => parseAddress(address)).toThrow(`"${address}" is not host:port`);
});

test("does not repeat a password", () => {
  expect(() => parseAddress("https://ada:secret@host")).toThrow('"https://host" is not');
});

test("refuses an empty list, and cleartext where TLS was asked for", () => {
  expect(() => new Channels(" , ", undefined)).toThrow("give at least one");
  expect(() => new Channels("http://localhost:1", true)).toThrow("TLS was asked for");
});
