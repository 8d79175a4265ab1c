// Every kind of work is timed again with one thing changed: the protocol, the store, the runtime or the node count.

import { runtimes } from "../runtimes/binaries.ts";
import type { Setup, Trial } from "./lab.ts";

export const SETUPS: Record<string, Setup> = {
  node: {},
  json: { json: true },
  sqlite: { sqlite: true },
  bun: { runtime: runtimes.bun },
  deno: { runtime: runtimes.deno },
  "3-nodes": { nodes: 3 },
};

export const cellName = (feature: string, setup: string) => `${feature}@${setup}`;

export function inEverySetup(features: Record<string, Trial>): Record<string, Trial> {
  const cells = Object.entries(features).flatMap(([feature, trial]) =>
    Object.entries(SETUPS).map(([name, setup]): [string, Trial] => [
      cellName(feature, name),
      (bench) => trial({ ...bench, setup }),
    ]),
  );
  return Object.fromEntries(cells);
}
