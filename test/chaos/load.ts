import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { Caller } from "./caller.ts";
import type { Cluster } from "./cluster.ts";
import type { Plan, TenantLimits } from "./evidence.ts";
import { Inbox } from "./inbox.ts";
import { produceRound } from "./producer.ts";
import { Random } from "./random.ts";
import type { Workload } from "./workloads.ts";

const ROUNDS_AT_ONCE = 4;

/** The producers, and what they have been told. */
export class Load {
  readonly surprises: string[] = [];
  /** By method, the longest that a call took with its retries. */
  readonly slowestMs: Record<string, number> = {};
  /** Once it is set, only rounds that were promised are still begun. */
  isEnding = false;

  readonly #seed: number;
  readonly #urls: string[];
  readonly #inbox: Inbox;
  readonly #callers = new Map<string, Caller[]>();
  readonly #begun = new Map<Workload, number>();
  readonly #plans: Promise<Plan[]>[] = [];

  constructor(cluster: Cluster, seed: number) {
    this.#seed = seed;
    this.#urls = cluster.urls;
    this.#inbox = new Inbox(cluster.query, (problem) => this.surprises.push(problem));
  }

  /** One for each namespace that has had a round. */
  get callers(): Caller[] {
    return [...this.#callers.values()].map(([first]) => first);
  }

  /** Waits for the edits of the rounds so far. */
  async plans(): Promise<Plan[]> {
    return (await Promise.all(this.#plans)).flat();
  }

  async limitTenants({ namespace, handler }: Workload, { concurrency, gapMs }: TenantLimits): Promise<void> {
    const limits = { maxConcurrencyPerTenant: concurrency, ratePerTenant: 1_000 / gapMs };
    await this.#callersIn(namespace)[0].call("setHandlerLimits", { handler, limits });
  }

  /** Schedules a workload's next round, on the next node. */
  async round(workload: Workload): Promise<{ group: string; caller: Caller }> {
    const number = this.#begun.get(workload) ?? 0;
    this.#begun.set(workload, number + 1);
    const group = `${workload.name}-${number}`;
    const caller = this.#callersIn(workload.namespace)[number % this.#urls.length];
    const { plans } = await produceRound(
      workload,
      group,
      { caller, inbox: this.#inbox },
      new Random(this.#seed, group),
    );
    this.#plans.push(plans);
    return { group, caller };
  }

  /** Begins a round every `gapMs`, whether or not the cluster keeps up with the runs, and at least `least` in all. */
  async atPace(workload: Workload, gapMs: number, least = 0): Promise<void> {
    const limit = pLimit(ROUNDS_AT_ONCE);
    const rounds: Promise<unknown>[] = [];
    const start = performance.now();
    while (rounds.length < least || !this.isEnding) {
      rounds.push(limit(() => this.round(workload)));
      if (limit.pendingCount > 0) await limit(() => {});
      await sleep(Math.max(0, start + rounds.length * gapMs - performance.now()));
    }
    await Promise.all(rounds);
  }

  /** Begins each round when the first job of the one before it has fired. */
  async backToBack(workload: Workload): Promise<void> {
    while (!this.isEnding) {
      const { group, caller } = await this.round(workload);
      const key = { group, name: `${group}-0` };
      const isFiring = async () => (await caller.call("getJob", { key }))?.triggers.some((each) => each.nextFireTime);
      while (!this.isEnding && (await isFiring())) await sleep(200);
    }
  }

  #callersIn(namespace: string): Caller[] {
    const onSurprise = (problem: string) => this.surprises.push(problem);
    const onAnswer = (method: string, tookMs: number) => {
      this.slowestMs[method] = Math.max(this.slowestMs[method] ?? 0, Math.round(tookMs));
    };
    const urls = this.#urls;
    const callers =
      this.#callers.get(namespace) ??
      urls.map((_, first) => new Caller({ urls, first, namespace, onSurprise, onAnswer }));
    this.#callers.set(namespace, callers);
    return callers;
  }
}
