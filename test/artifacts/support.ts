// For tests that use Detent as someone does who has only the files that `npm run artifacts` built.
import { existsSync } from "node:fs";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, type TestContext } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { inRepository } from "../conformance/language.ts";
import { type Service, startService } from "../sdk/support.ts";
import { cleanEnv } from "../support/node.ts";
import { run } from "../support/process.ts";

export const VERSION: string = manifest.version;

/** What an example may have built in the checkout, and must not take along. */
const BUILT = new Set(["target", "node_modules", ".venv", "__pycache__"]);

/** The folder of one part's built files. */
export function artifactsOf(part: "npm" | "typescript" | "java" | "python" | "go" | "helm"): string {
  const directory = inRepository(`artifacts/${part}`);
  if (!existsSync(directory)) throw new Error(`${directory} is missing: run \`npm run artifacts -- ${part}\` first.`);
  return directory;
}

/** A directory outside the checkout, removed with the test. It starts as a copy of `example`, a path in the checkout. */
export async function projectFor(context: TestContext, example?: string): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "detent-artifacts-"));
  context.onTestFinished(() => rm(directory, { recursive: true, force: true }));
  const filter = (path: string) => !BUILT.has(basename(path));
  if (example) await cp(inRepository(example), directory, { recursive: true, filter });
  return directory;
}

/** A node on a fresh MySQL schema, with a client of the default namespace. It stops with the test. */
export async function serviceFor(context: TestContext): Promise<Service> {
  const service = await startService("mysql");
  context.onTestFinished(service.stop);
  return service;
}

/** The environment of a user's shell: the checkout's tools, such as buf, are not on PATH. */
export function userEnv(extra: Record<string, string | undefined> = {}) {
  const tools = inRepository("node_modules");
  const PATH = process.env.PATH.split(":")
    .filter((directory) => !directory.startsWith(tools))
    .join(":");
  return cleanEnv({ PATH, npm_config_local_prefix: undefined, NODE_COMPILE_CACHE: undefined, ...extra });
}

/** Runs a command in a user's environment, expects it to succeed, and returns what it printed on stdout. */
export async function outputOf(
  cwd: string,
  [program, ...args]: string[],
  env?: Record<string, string>,
): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, { cwd, env: userEnv(env) });
  expect(code, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}
