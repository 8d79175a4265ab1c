import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { messageOf, UsageError } from "../errors.ts";

/** Reads a file that the user named; "-" is standard input. */
export async function readBytes(path: string): Promise<Uint8Array> {
  // A second reader would get nothing, and take that for an empty file.
  if (path === "-" && process.stdin.readableEnded) throw new UsageError("only one file can be -, the standard input");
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

/** A file's text, with one kind of line ending. A byte that is not UTF-8 becomes U+FFFD. */
export async function readLines(path: string): Promise<string> {
  const text = (await readText(path)).replace(/\r\n?/g, "\n");
  // NUL gives away UTF-16 that has no byte order mark.
  refuseEncoding(path, text, /\0/);
  return text;
}

/** Ends the command at the first line that has the sign of another encoding. */
export function refuseEncoding(path: string, text: string, sign: RegExp): void {
  const offset = text.search(sign);
  if (offset < 0) return;
  const line = text.slice(0, offset).split("\n").length;
  throw new UsageError(`${path}:${line}: this is not UTF-8; save the file as UTF-8`);
}
