// A row is one kind of heavy load. It runs beside two bystanders, whose jobs should stay on time.

import type { Bench, Figures, Lab, LabOptions } from "../lab.ts";
import type { Lateness } from "./bystanders.ts";

/** What a row works with. Its load belongs in the namespace "default", which one of the bystanders shares. */
export interface Scene {
  lab: Lab;
  /** Its `sized` gives a tenth in the small run. */
  bench: Bench;
  /** Starts the time, the CPU figures and the bystanders' lateness afresh. Call it when the set-up is over. */
  begin(): void;
}

export interface Row {
  /** What should come of the load, in a few words. */
  right: string;
  lab?: LabOptions;
  /** Runs before the bystanders start: for set-up, and for figures that their own fires would spoil. */
  prepare?(scene: Scene): Promise<Figures | undefined>;
  /** Makes the load. The bystanders know every node of the lab, and begin on the first. */
  run(scene: Scene): Promise<Figures>;
  /** `figures` are the row's own, with `seconds`, `peakMb` and the CPU. `bystanders` is the worse of the two. */
  isRight(figures: Figures, bystanders: Lateness): boolean;
}

/** What each file in rows/ exports as `rows`, by the name that chooses it. Nothing else has to list the file. */
export type Rows = Record<string, Row>;
