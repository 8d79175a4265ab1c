import { setTimeout as sleep } from "node:timers/promises";
import { type Fault, faultsOf, type Scene } from "./faults.ts";
import { Random } from "./random.ts";
import type { Topology } from "./topologies.ts";

export interface NemesisOptions {
  seed: number;
  topology: Topology;
  faults: number;
  seconds: number;
  longestSpellMs: number;
  log(line: string): void;
}

const TRIES_FOR_A_MOMENT = 60;

/** Every kind once, and then each by its weight. */
function deal(kinds: Fault[], count: number, random: Random): Fault[] {
  const deck = random.shuffle(kinds);
  const weighted = kinds.flatMap((fault) => Array<Fault>(fault.weight).fill(fault));
  while (deck.length < count) deck.push(...random.shuffle(weighted));
  return deck.slice(0, count);
}

/**
 * Injects faults at an even pace, and returns the names of those that took effect, once all are undone.
 * Faults overlap, but each process suffers one at a time.
 */
export async function injectFaults(
  { cluster, feedCrowd }: Pick<Scene, "cluster" | "feedCrowd">,
  options: NemesisOptions,
): Promise<string[]> {
  const { seed, topology, faults, seconds, longestSpellMs, log } = options;
  const busy = new Set<object>();
  const backup = {};

  async function withOneOf<T extends object>(candidates: T[], act: (target: T) => Promise<unknown>) {
    for (;;) {
      const target = candidates.find((candidate) => !busy.has(candidate));
      if (target) {
        busy.add(target);
        return act(target).finally(() => busy.delete(target));
      }
      await sleep(50);
    }
  }

  function attempt(fault: Fault, random: Random) {
    const scene = { cluster, feedCrowd, withOneOf, random, spellMs: random.between(1_000, longestSpellMs) };
    const on = <T extends object>(candidates: T[], inject: (target: T, at: typeof scene) => Promise<unknown>) =>
      withOneOf(random.shuffle(candidates), (target) => {
        log(`${fault.name}${"name" in target ? `: ${target.name}` : ""}`);
        return inject(target, scene);
      });
    if (fault.on === "node") return on(cluster.nodes, fault.inject);
    if (fault.on === "worker") return on(cluster.workers, fault.inject);
    if (fault.on === "crowd") return on([cluster.crowd], fault.inject);
    if (fault.on === "backup") return on([backup], fault.inject);
    if (fault.on === "mysql") return on([cluster.mysql], fault.inject);
    return on([fault.on === "every node" ? cluster.nodes : cluster.workers], fault.inject);
  }

  const injections = deal(faultsOf(topology), faults, new Random(seed, "deck")).map(async (fault, index) => {
    await sleep(((index + 1) * seconds * 1_000) / (faults + 1));
    const random = new Random(seed, `fault-${index}`);
    for (let tries = 0; tries < TRIES_FOR_A_MOMENT; tries++) {
      if ((await attempt(fault, random)) !== false) return fault.name;
    }
    throw new Error(`The moment never came to ${fault.name}. Have the server's statements changed?`);
  });
  return Promise.all(injections);
}
