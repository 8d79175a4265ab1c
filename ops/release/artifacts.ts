// `npm run artifacts`: builds everything that users install into artifacts/, each part in a folder of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Argument, Command } from "@commander-js/extra-typings";
import manifest from "../../package.json" with { type: "json" };
import { checkVersions } from "./artifact-versions.ts";

const ROOT = join(import.meta.dirname, "../..");

/** How each part is built into its folder. */
const PARTS: Record<string, (out: string) => Promise<void>> = {
  npm: (out) => pack(ROOT, out),
  async typescript(out) {
    await pack(join(ROOT, "sdk"), out);
    // The client has the package name of the whole, so that the same imports work with either.
    for (const file of await readdir(out)) await rename(join(out, file), join(out, file.replace("-", "-client-")));
  },
  java: (out) => run(ROOT, join(ROOT, "sdk/java/build"), out),
  python: (out) => run(ROOT, join(ROOT, "sdk/python/build"), out),
  go: (out) => run(ROOT, join(ROOT, "sdk/go/build"), out),
  helm: (out) => run(ROOT, join(ROOT, "ops/helm/build"), out),
};

async function run(cwd: string, program: string, ...args: string[]): Promise<void> {
  // Under `npm run`, this variable would point a nested npm back at the root.
  const env = { ...process.env, npm_config_local_prefix: undefined };
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${stdout}${stderr}`);
}

let lastPack: Promise<unknown> = Promise.resolve();

/** One pack runs at a time, because both write sdk/dist. */
function pack(directory: string, out: string): Promise<void> {
  const packed = lastPack.then(() => run(directory, "npm", "pack", "--pack-destination", out));
  lastPack = packed.catch(() => {});
  return packed;
}

/** A part that fails leaves no files, so that nothing stale or half-built can be installed. */
async function build(part: string): Promise<void> {
  const out = join(ROOT, "artifacts", part);
  await rm(out, { recursive: true, force: true });
  await mkdir(out, { recursive: true });
  try {
    await PARTS[part]?.(out);
    const files = await readdir(out, { recursive: true });
    for (const file of checkVersions(files, manifest.version)) console.log(join("artifacts", part, file));
  } catch (error) {
    await rm(out, { recursive: true });
    console.error(`${part}: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}

const names = Object.keys(PARTS);
const [parts] = new Command("npm run artifacts --")
  .addArgument(new Argument("[part...]", "what to build").choices(names).default(names, "all"))
  .parse().processedArgs;
await Promise.all([...new Set(parts)].map(build));
