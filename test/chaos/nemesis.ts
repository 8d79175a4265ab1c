import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "./cluster.ts";
import { FAULTS, type Fault } from "./faults.ts";
import { Random } from "./random.ts";

export interface NemesisOptions {
  seed: number;
  faults: number;
  seconds: number;
  longestSpellMs: number;
  log(line: string): void;
}

const TRIES_FOR_A_MOMENT = 60;

/** Every kind once, and then each by its weight. */
function deal(count: number, random: Random): Fault[] {
  const deck = random.shuffle(FAULTS);
  const weighted = FAULTS.flatMap((fault) => Array<Fault>(fault.weight).fill(fault));
  while (deck.length < count) deck.push(...random.shuffle(weighted));
  return deck.slice(0, count);
}

/**
 * Injects faults at an even pace, and returns the names of those that took effect, once all are undone.
 * Faults overlap, but each process suffers one at a time.
 */
export async function injectFaults(cluster: Cluster, options: NemesisOptions): Promise<string[]> {
  const { seed, faults, seconds, longestSpellMs, log } = options;
  const busy = new Set<object>();

  async function withOneOf<T extends object>(candidates: T[], act: (target: T) => Promise<unknown>) {
    const partsOf = (target: T): object[] => (Array.isArray(target) ? target : [target]);
    for (;;) {
      const target = candidates.find((candidate) => !partsOf(candidate).some((part) => busy.has(part)));
      if (target) {
        for (const part of partsOf(target)) busy.add(part);
        return act(target).finally(() => {
          for (const part of partsOf(target)) busy.delete(part);
        });
      }
      await sleep(50);
    }
  }

  function attempt(fault: Fault, random: Random) {
    const scene = { cluster, random, spellMs: random.between(1_000, longestSpellMs) };
    const on = <T extends object>(candidates: T[], inject: (target: T, at: typeof scene) => Promise<unknown>) =>
      withOneOf(random.shuffle(candidates), (target) => {
        log(`${fault.name}${"name" in target ? `: ${target.name}` : ""}`);
        return inject(target, scene);
      });
    if (fault.on === "node") return on(cluster.nodes, fault.inject);
    if (fault.on === "worker") return on(cluster.workers, fault.inject);
    if (fault.on === "mysql") return on([cluster.mysql], fault.inject);
    return on([fault.on === "every node" ? cluster.nodes : cluster.workers], fault.inject);
  }

  const injections = deal(faults, new Random(seed, "deck")).map(async (fault, index) => {
    await sleep(((index + 1) * seconds * 1_000) / (faults + 1));
    const random = new Random(seed, `fault-${index}`);
    for (let tries = 0; tries < TRIES_FOR_A_MOMENT; tries++) {
      if ((await attempt(fault, random)) !== false) return fault.name;
    }
    throw new Error(`The moment never came to ${fault.name}. Have the server's statements changed?`);
  });
  return Promise.all(injections);
}
