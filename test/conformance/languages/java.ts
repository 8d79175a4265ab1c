import { inRepository, type Language } from "../language.ts";

const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

const main = (name: string, flags: string[]) => [
  "java",
  ...flags,
  "-Dfile.encoding=UTF-8",
  "-Dstdout.encoding=UTF-8",
  "-cp",
  `${inRepository("sdk/java/target/classes")}:${inRepository("sdk/java/target/dependency")}/*`,
  `dev.detent.${name}`,
];

export const java: Language = {
  name: "java",
  driver: main("conformance.Conformance", QUICK_START),
  benchDriver: main("conformance.Conformance", []),
  example: main("example.Example", QUICK_START),
  cleanExit: 143,
};
