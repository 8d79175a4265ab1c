// Makes two trials of each row in rows/: one at full size, and one at a tenth.

import { readdirSync } from "node:fs";
import { type Bench, type Figures, Lab, type Trial } from "../lab.ts";
import { startBystanders } from "./bystanders.ts";
import type { Row, Rows } from "./row.ts";

const FOLDER = new URL("rows/", import.meta.url);
const SIZES = { tenth: 10, full: 1 };

const files: { rows: Rows }[] = await Promise.all(
  readdirSync(FOLDER).map((file) => import(new URL(file, FOLDER).href)),
);

export const CELLS = files
  .flatMap(({ rows }) => Object.entries(rows))
  .flatMap(([name, row]) =>
    Object.entries(SIZES).map(([size, divisor]) => ({ trial: `bystanders:${name}:${size}`, name, size, divisor, row })),
  );

export const BYSTANDER_TRIALS: Record<string, Trial> = Object.fromEntries(
  CELLS.map(({ trial, row, divisor }) => [
    trial,
    (bench: Bench) => runBesideBystanders(row, { ...bench, sized: (count) => bench.sized(count / divisor) }),
  ]),
);

/** All of them, one size, one row, or one row at one size. */
export const BYSTANDER_SCENARIOS: Record<string, string[]> = {};
for (const { trial, name, size } of CELLS) {
  for (const scenario of ["bystanders", `bystanders:${size}`, `bystanders:${name}`, trial]) {
    BYSTANDER_SCENARIOS[scenario] = [...(BYSTANDER_SCENARIOS[scenario] ?? []), trial];
  }
}

async function runBesideBystanders(row: Row, bench: Bench): Promise<Figures> {
  await using lab = await Lab.open(bench, row.lab);
  let startedAt: number;
  let used: () => Figures;
  const begin = () => {
    startedAt = Date.now();
    used = lab.meter();
  };
  const scene = { lab, bench, begin };
  const prepared = await row.prepare?.(scene);
  await using bystanders = await startBystanders(lab);
  begin();
  const own = await row.run(scene);
  const endedAt = Date.now();
  const figures = { seconds: (endedAt - startedAt) / 1000, ...used(), ...prepared, ...own };

  const { same, other } = await bystanders.latenessBetween(startedAt, endedAt);
  const worse = {
    minMs: Math.min(same.minMs, other.minMs),
    p50Ms: Math.max(same.p50Ms, other.p50Ms),
    p99Ms: Math.max(same.p99Ms, other.p99Ms),
    maxMs: Math.max(same.maxMs, other.maxMs),
  };
  const missed = same.missed + other.missed;
  return {
    ...figures,
    sameP50Ms: same.p50Ms,
    sameMaxMs: same.maxMs,
    otherP50Ms: other.p50Ms,
    otherMaxMs: other.maxMs,
    ...(missed > 0 && { bystandersMissed: missed }),
    reached: Number(missed === 0 && worse.minMs >= 0 && row.isRight(figures, worse)),
  };
}
