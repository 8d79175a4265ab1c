import { expect, test } from "vitest";
import whole from "../../package.json" with { type: "json" };
import client from "../../sdk/package.json" with { type: "json" };
import { checkVersions } from "./artifact-versions.ts";

const NAMES = ["detent-V.tgz", "detent-go-V.tar.gz", "detent-V-py3-none-any.whl", "a/V/a-V.pom", "a/V/a-V-sources.jar"];
const namesAt = (version: string) => NAMES.map((name) => name.replaceAll("V", version));

test("packages of every kind pass at the project's version, and other files are passed over", () => {
  expect(checkVersions([...namesAt("1.2.3"), "a/1.2.3", "a/maven-metadata.xml"], "1.2.3")).toEqual(namesAt("1.2.3"));
});

test.for(["1.2.4", "1.2.30", "11.2.3", "1.2.3-SNAPSHOT", "1.2.3.dev1"])("one package at %s fails", (version) => {
  for (const stray of namesAt(version))
    expect(() => checkVersions([...namesAt("1.2.3"), stray], "1.2.3")).toThrow(stray);
});

test("a build that makes no package fails", () => {
  expect(() => checkVersions(["detent.jar"], "1.2.3")).toThrow("no package");
});

test("the client alone has the version, engines and dependency versions of the whole package", () => {
  const { name, version, engines, dependencies } = client;
  expect(whole).toMatchObject({ name, version, engines, dependencies });
});
