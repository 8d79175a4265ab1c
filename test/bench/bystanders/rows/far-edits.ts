import pMap from "p-map";
import { timeMs } from "../../statistics.ts";
import { DAY_MS, namespaceName, onceAt, range, request } from "../../work.ts";
import type { Rows } from "../row.ts";

const CALLS_EACH = 5;

export const rows: Rows = {
  /** 200 namespaces each schedule one job at a time, and a round trip to the database takes 20 ms. */
  "far-edits": {
    right: "two calls a second in each namespace",
    lab: { roundTripMs: 20 },
    async run({ lab, bench, begin }) {
      const namespaces = bench.sized(200);
      const due = onceAt(Date.now() + DAY_MS);
      const inEach = (first: number, count: number) =>
        pMap(range(namespaces), async (n) => {
          for (const i of range(count))
            await lab.detent.rpc.scheduleJob({ ...request(first + i, due), namespace: namespaceName(n) });
        });
      await inEach(0, 1);
      begin();
      const tookMs = await timeMs(() => inEach(1, CALLS_EACH));
      return { namespaces, perSecond: (namespaces * CALLS_EACH * 1000) / tookMs };
    },
    isRight: ({ perSecond, namespaces }) => perSecond >= 2 * namespaces,
  },
};
