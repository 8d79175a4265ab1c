// The other version of Detent that --against names.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "../support/process.ts";

const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));

/** A directory is taken to be an installed checkout. A commit is installed in one that `cleanups` removes. */
export async function openCheckout(directoryOrCommit: string, cleanups: AsyncDisposableStack): Promise<string> {
  if (existsSync(directoryOrCommit)) return resolve(directoryOrCommit);
  const directory = await mkdtemp(join(tmpdir(), "detent-against-"));
  cleanups.defer(() => rm(directory, { recursive: true }));
  const step = async (problem: string, cwd: string, command: string, ...args: string[]) => {
    const { code, stderr } = await run(command, args, { cwd });
    assert(code === 0, `--against ${directoryOrCommit} ${problem}:\n${stderr}`);
  };
  const archive = ["archive", `--output=${join(directory, "source.tar")}`, "--end-of-options", directoryOrCommit];
  await step("is neither a directory nor a commit", REPOSITORY, "git", ...archive);
  await step("could not be unpacked", directory, "tar", "-xf", "source.tar");
  await step("could not be installed", directory, "npm", "ci", "--omit=dev", "--ignore-scripts", "--no-audit");
  return directory;
}
