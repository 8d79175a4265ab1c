import type { Figures } from "./lab.ts";
import { median } from "./statistics.ts";

/** What --json writes. */
export interface Results {
  machine: string;
  scale: number;
  /** By trial, the figures of each repeat. */
  trials: Record<string, Figures[]>;
  failures: string[];
}

export const valuesOf = ({ trials }: Results, trial: string, figure: string): number[] =>
  (trials[trial] ?? []).map((figures) => figures[figure]).filter((value) => typeof value === "number");

/** NaN for what was not measured. */
export const medianOf = (results: Results, trial: string, figure = "perSecond"): number =>
  median(valuesOf(results, trial, figure));

export function formatNumber(value: number): string {
  if (Number.isNaN(value)) return "";
  const size = Math.abs(value);
  return value.toLocaleString("en-US", { maximumFractionDigits: size >= 100 ? 0 : size >= 10 ? 1 : 2 });
}

export const formatFigures = (figures: Figures): string =>
  Object.entries(figures)
    .map(([name, value]) => `${name} ${formatNumber(value)}`)
    .join("; ");
