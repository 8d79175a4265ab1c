import { ACCEPTABLE, FLOODS, type FloodName, flood } from "../floods.ts";
import type { Row, Rows } from "../row.ts";

function underSmallHeap(names: FloodName[]): Row {
  return {
    right: "served or refused, under a 256 MB heap",
    lab: { nodeOptions: "--max-old-space-size=256" },
    async run({ lab, bench }) {
      const outcomes = await flood(lab.nodes[0].url, names, bench.sized(1000) / 1000);
      const failures = Object.entries(outcomes).filter(([outcome]) => !ACCEPTABLE.includes(outcome));
      for (const [outcome, count] of failures) console.error(`  ${count} calls of ${outcome}`);
      const { served = 0, overloaded = 0 } = outcomes;
      const failed = failures.reduce((sum, [, count]) => sum + count, 0);
      return { served, overloaded, failed, survived: Number(lab.nodes[0].running()) };
    },
    isRight: ({ served, failed, survived }) => served > 0 && failed === 0 && survived === 1,
  };
}

export const rows: Rows = {
  /** Twelve calls at once, each of 500 jobs with 100 triggers. */
  "large-requests": underSmallHeap(["triggers"]),
  /** Every flood at once. */
  "worst-mix": underSmallHeap(Object.keys(FLOODS) as FloodName[]),
};
