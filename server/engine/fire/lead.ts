import { FURTHEST_AHEAD_MS } from "../../domain/ahead.ts";

const LEAST_LEAD_MS = 40;
/** A pass takes what is due within at least this long after the lead, so that those fires share its commit. */
const LEAST_WINDOW_MS = 120;

/** How long before a trigger is due its pass begins. It follows how long passes take, and so the database's distance. */
export class Lead {
  #passMs = 5;

  get ms(): number {
    return Math.round(Math.min(LEAST_LEAD_MS + 1.5 * this.#passMs, 0.6 * FURTHEST_AHEAD_MS));
  }

  get lookAheadMs(): number {
    return Math.round(Math.min(this.ms + Math.max(LEAST_WINDOW_MS, 1.5 * this.#passMs), FURTHEST_AHEAD_MS));
  }

  /** It rises quickly and falls slowly, because a pass that ends late costs more than one that begins early. */
  notePass(tookMs: number): void {
    this.#passMs += (Math.min(tookMs, FURTHEST_AHEAD_MS) - this.#passMs) / (tookMs > this.#passMs ? 2 : 16);
  }
}
