import type { Watcher } from "../dispatch/watcher.ts";
import type { Watchers } from "../dispatch/watchers.ts";
import { hasEffects, type Report } from "./record-results.ts";

const LINGER_MS = 100;
/** More calls than this would save little, and answering them together would delay the next delivery. */
const MOST_CALLS = 25;
/** A worker's calls count as a flow while they are no further apart than this. */
const FLOW_GAP_MS = 20;
/** A worker whose flow stopped while its calls lingered may have been waiting for them. None lingers for this long. */
const BACK_OFF_MS = 1000;
/** Among more watchers than this each sends few results, and finding the holder would cost more than it saves. */
const MOST_WATCHERS = 64;

interface Flow {
  lastCallAt: number;
  backsOffUntil: number;
}

/**
 * Holds back the calls of a worker that reports each result on its own, so that they share a commit. That must not slow
 * a worker that waits for its answers, so calls linger only while more keep coming, and while nothing waits for room.
 */
export class Linger {
  readonly #watchers: Watchers;
  readonly #flows = new WeakMap<Watcher, Flow>();
  /** The flows that have calls lingering, each with a timer that notices when it stops. */
  readonly #silences = new Map<Flow, NodeJS.Timeout>();
  #gate: (PromiseWithResolvers<void> & { timer: NodeJS.Timeout; calls: number }) | undefined;

  constructor(watchers: Watchers) {
    this.#watchers = watchers;
  }

  /** Resolves when the call should be recorded. Undefined means at once. */
  wait(namespace: string, reports: Report[]): Promise<void> | undefined {
    const watcher = reports.length === 1 ? this.#patientHolder(namespace, reports[0] as Report) : undefined;
    if (!watcher) return undefined;
    const now = performance.now();
    const flow = this.#flows.get(watcher) ?? { lastCallAt: -Infinity, backsOffUntil: 0 };
    const isFlowing = now - flow.lastCallAt < FLOW_GAP_MS && now >= flow.backsOffUntil;
    flow.lastCallAt = now;
    this.#flows.set(watcher, flow);
    if (!isFlowing || watcher.load > 0.5) {
      if (this.#silences.has(flow)) this.#open();
      return undefined;
    }
    const backOff = () => {
      flow.backsOffUntil = performance.now() + BACK_OFF_MS;
      this.#open();
    };
    this.#silences.set(flow, this.#silences.get(flow)?.refresh() ?? setTimeout(backOff, FLOW_GAP_MS));
    this.#gate ??= { ...Promise.withResolvers(), timer: setTimeout(() => this.#open(), LINGER_MS), calls: 0 };
    const { promise } = this.#gate;
    if (++this.#gate.calls === MOST_CALLS) this.#open();
    return promise;
  }

  #patientHolder(namespace: string, { result, lease }: Report): Watcher | undefined {
    const watchers = this.#watchers.takingWork(namespace);
    if (!lease || result.outcome.kind !== "succeeded" || hasEffects(result) || watchers.size > MOST_WATCHERS)
      return undefined;
    return watchers.values().find((watcher) => watcher.held.get(lease.seq)?.resultMayWait);
  }

  #open(): void {
    for (const timer of this.#silences.values()) clearTimeout(timer);
    this.#silences.clear();
    clearTimeout(this.#gate?.timer);
    this.#gate?.resolve();
    this.#gate = undefined;
  }
}
