// Node gives a child sockets where it is asked for pipes, and on Linux `echo text > /dev/stdout` fails on a socket.

import { execFile } from "node:child_process";
import { constants, openSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { runtime } from "../../sdk/runtime.ts";

export interface OsPipe {
  reader: Socket;
  /** For the child. Close it once the child has been spawned. */
  writerFd: number;
}

/** Makes real pipes, which have no name once they are open. It needs `mkfifo` and a temporary directory. */
export async function makeOsPipes(count: number): Promise<OsPipe[]> {
  // Neither Bun nor Deno can read a pipe through a Socket. Deno gives real pipes by itself.
  if (runtime !== "node") return [];
  const directory = await mkdtemp(join(tmpdir(), "detent-"));
  try {
    const paths = Array.from({ length: count }, (_, index) => join(directory, String(index)));
    await promisify(execFile)("mkfifo", paths);
    return paths.map((path) => {
      const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      const writerFd = openSync(path, constants.O_WRONLY);
      return { reader: new Socket({ fd, writable: false }), writerFd };
    });
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
