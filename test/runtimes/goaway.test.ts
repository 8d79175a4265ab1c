import { fileURLToPath } from "node:url";
import { test } from "vitest";
import { cleanEnv, commandFor } from "../support/node.ts";
import { run, startChild, waitUntilUp } from "../support/process.ts";
import { runtimes } from "./binaries.ts";

const PEER = fileURLToPath(new URL("goaway-peer.ts", import.meta.url));

// The fault is a use after free, which seldom shows. With glibc overwriting freed memory, it crashes at once.
const env = cleanEnv({ MALLOC_PERTURB_: "165", GLIBC_TUNABLES: "glibc.malloc.tcache_count=0" });

test.concurrent.for([
  { server: "deno", client: "node" },
  { server: "node", client: "deno" },
])("a $server server and a $client client survive each other's GOAWAY", async (ends, { expect, onTestFinished }) => {
  const server = startChild(...commandFor(PEER, ["server"], runtimes[ends.server]), { env });
  onTestFinished(() => server.kill());
  const port = await waitUntilUp(server, () => server.stdout().trim());

  const client = await run(...commandFor(PEER, ["client", port], runtimes[ends.client]), { env });
  expect(client).toEqual({ code: 0, stdout: "closed 6 connections\n", stderr: "" });
  expect(server.running()).toBe(true);
});
