import { inRepository, type Language } from "../language.ts";

const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

/** sdk/java/conformance/setup writes the file of arguments, which holds the class path. */
const main = (name: string, flags: string[]) => [
  "java",
  ...flags,
  "-Dfile.encoding=UTF-8",
  "-Dstdout.encoding=UTF-8",
  `@${inRepository("sdk/java/conformance/target/arguments")}`,
  name,
];

export const java: Language = {
  name: "java",
  driver: main("Driver", QUICK_START),
  benchDriver: main("Driver", []),
  example: main("Hello", QUICK_START),
  cleanExit: 143,
};
