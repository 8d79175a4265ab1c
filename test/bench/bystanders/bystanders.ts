// The two bystanders: one in the namespace of the load, and one in another. Each has 20 fires a second.

import { fileURLToPath } from "node:url";
import { sleepUntil } from "../ahead.ts";
import type { Lab } from "../lab.ts";
import { LineProcess } from "../line-process.ts";
import type { percentiles } from "../statistics.ts";

const PROGRAM = fileURLToPath(new URL("program.ts", import.meta.url));
const WARM_UP_MS = 1000;
/** How long after the load the bystanders wait for runs that have not come. */
const STRAGGLERS_MS = 20_000;

export type Lateness = ReturnType<typeof percentiles>;

/** A run that never came counts as missed, and as late by the time that it was waited for. */
type Verdict = Record<"same" | "other", Lateness & { missed: number }>;

export interface Bystanders extends AsyncDisposable {
  /** For the slots between two instants. */
  latenessBetween(from: number, to: number): Promise<Verdict>;
}

export async function startBystanders(lab: Lab): Promise<Bystanders> {
  const addresses = lab.nodes.map((node) => node.address);
  const program = new LineProcess(PROGRAM, addresses);
  await sleepUntil((await program.answer<number>()) + WARM_UP_MS);
  return {
    latenessBetween: (from, to) => program.ask([from, to, Date.now() + STRAGGLERS_MS]),
    [Symbol.asyncDispose]: () => program.kill(),
  };
}
