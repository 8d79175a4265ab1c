import { sleepUntil, storeAhead } from "../../ahead.ts";
import { dailyAt, handlerName, request } from "../../work.ts";
import type { Rows } from "../row.ts";

const CROWD = 200_000;
const FEW = 20;
const WATCH_MS = 10_000;
const PATIENCE_MS = 30_000;

export const rows: Rows = {
  /** 200,000 cron triggers of a slow handler, and 20 of another, are due at one instant. The 20 are stored last. */
  "slow-handler": {
    right: "the 20 within a second",
    async run({ lab, bench, begin }) {
      const crowd = bench.sized(CROWD);
      await lab.startWorkers({ jobs: crowd, capacity: 100, handlerMs: 100 });
      await lab.startWorkers({ jobs: crowd + FEW, firstHandler: 1 });
      const instant = await storeAhead(lab, "cron", crowd + FEW, (i, at) =>
        request(i, dailyAt(at, i), { handler: handlerName(i < crowd ? 0 : 1) }),
      );
      await sleepUntil(instant - 300);
      begin();
      const { ran, lateness } = await lab.tally(FEW, instant + PATIENCE_MS);
      await sleepUntil(instant + bench.sized(WATCH_MS));
      return { count: crowd, fewRan: ran, fewMaxMs: ran === FEW ? lateness.maxMs : PATIENCE_MS };
    },
    isRight: ({ fewMaxMs }) => fewMaxMs <= 1000,
  },
};
