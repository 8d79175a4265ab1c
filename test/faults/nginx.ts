import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findPrograms, freePort, startChild, waitUntilUp } from "../support/process.ts";
import type { Rig } from "../support/rig.ts";

const [program] = findPrograms("nginx");

export const hasNginx = Boolean(program || process.env.CI);

/** A gRPC proxy in front of a node, which cuts a stream that has been silent for `idleMs`. */
export async function startNginx(rig: Rig, node: { address: string }, idleMs: number) {
  const directory = await mkdtemp(join(tmpdir(), "detent-nginx-"));
  const address = `127.0.0.1:${await freePort()}`;
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  await writeFile(
    join(directory, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; error_log stderr;
     events {}
     http {
       access_log off; ${temporaryPaths.join(" ")}
       server { listen ${address} http2; location / { grpc_pass ${node.address}; grpc_read_timeout ${idleMs}ms; } }
     }`,
  );
  const nginx = startChild(program ?? "nginx", ["-p", directory, "-c", "nginx.conf", "-e", "stderr"]);
  rig.defer(() => nginx.kill().then(() => rm(directory, { recursive: true })));
  await waitUntilUp(nginx, () => existsSync(join(directory, "nginx.pid")));
  return { address };
}
