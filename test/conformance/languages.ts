import { fileURLToPath } from "node:url";
import { cleanEnv } from "../support/node.ts";
import { startChild } from "../support/process.ts";

const path = (relative: string) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

const python = (file: string) => [path("sdk/python/.venv/bin/python"), path(`sdk/python/${file}`)];
const java = (main: string) => [
  "java",
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-Dfile.encoding=UTF-8",
  "-Dstdout.encoding=UTF-8",
  "-cp",
  `${path("sdk/java/target/classes")}:${path("sdk/java/target/dependency")}/*`,
  `dev.detent.${main}`,
];

/** The commands of each language's programs, and its exit code after a clean SIGTERM. */
export const languages = [
  {
    name: "typescript",
    driver: [process.execPath, path("test/conformance/driver.ts")],
    example: [process.execPath, path("sdk/examples/quickstart.ts")],
    cleanExit: 0,
  },
  { name: "python", driver: python("conformance.py"), example: python("example.py"), cleanExit: 0 },
  { name: "go", driver: [path("sdk/go/bin/conformance")], example: [path("sdk/go/bin/example")], cleanExit: 0 },
  { name: "java", driver: java("conformance.Conformance"), example: java("example.Example"), cleanExit: 143 },
];

export function launch([program, ...args]: string[], env: Record<string, string>) {
  return startChild(program, args, { env: cleanEnv({ PYTHONUTF8: "1", ...env }) });
}
