import { fileURLToPath } from "node:url";

const installed = (name: string) => fileURLToPath(new URL(`node_modules/.bin/${name}`, import.meta.url));

/** What `runtime` takes in test/support/node.ts. `npm ci --prefix test/runtimes` installs the last two. */
export const runtimes = { node: "node", bun: installed("bun"), deno: installed("deno") };
