import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { messageOf, UsageError } from "../errors.ts";

/** Reads a file that the user named; "-" is standard input. */
export async function readBytes(path: string): Promise<Uint8Array> {
  try {
    return await (path === "-" ? buffer(process.stdin) : readFile(path));
  } catch (error) {
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** As UTF-8, or as UTF-16 if it begins with that mark, which is what PowerShell's `>` writes. */
export async function readText(path: string): Promise<string> {
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  return legacyHookDecode(await readBytes(path));
}
