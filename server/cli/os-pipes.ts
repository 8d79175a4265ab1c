// Node and Bun give a child sockets where they are asked for pipes, and on Linux `echo text > /dev/stdout` fails on a
// socket. Neither has a call that makes a pipe, so a shell makes two, and they are opened through /proc.

import { spawn } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { Readable } from "node:stream";
import { runtime } from "../../sdk/runtime.ts";

declare const Bun: { file(fd: number): { stream(): Parameters<typeof Readable.fromWeb>[0] } };

export interface OsPipe {
  reader: Readable;
  /** For the child. Close it once the child has been spawned. */
  writerFd: number;
}

/** Prints the id of a process that has pipes as descriptors 4 and 5, and holds them until its input ends. */
const HOLD_PIPES =
  "exec 3<&0; : | { exec 4<&0; : | { exec 5<&0; read pid _ </proc/self/stat && echo $pid && read _ <&3; }; }";
const HELD_FDS = [4, 5];

/** Makes real pipes for a program's two output streams, or none where the runtime's own will do. */
export async function makeOsPipes(): Promise<OsPipe[]> {
  if (process.platform !== "linux" || runtime === "deno") return [];
  // In a process group of its own, the shell is spared the Ctrl-C that asks the worker to drain.
  const shell = spawn("/bin/sh", ["-c", HOLD_PIPES], { env: {}, stdio: ["pipe", "pipe", "ignore"], detached: true });
  try {
    const pid = await new Promise<number>((resolve, reject) => {
      shell.on("error", reject).on("close", () => reject(new Error("the shell made no pipes")));
      shell.stdout.once("data", (line) => resolve(Number(line)));
    });
    return HELD_FDS.map((held) => {
      const path = `/proc/${pid}/fd/${held}`;
      const reader = readerOf(openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
      return { reader, writerFd: openSync(path, constants.O_WRONLY) };
    });
  } finally {
    shell.stdin?.destroy();
  }
}

function readerOf(fd: number): Readable {
  if (runtime === "node") return new Socket({ fd, writable: false });
  // Bun cannot read a pipe through a Socket. Its stream counts references from 0, so `unref` works only after `ref`.
  const reader = Readable.fromWeb(Bun.file(fd).stream()) as Readable & { ref(): void };
  reader.ref();
  return reader.once("close", () => closeSync(fd));
}
