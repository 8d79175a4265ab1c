import { Code, ConnectError } from "@connectrpc/connect";
import { sleepUntil } from "../../ahead.ts";
import { watchFor } from "../../repeating.ts";
import { everyFrom, request } from "../../work.ts";
import type { Rows } from "../row.ts";

export const rows: Rows = {
  /** One trigger has an interval of 1 ms, for 20 s. */
  "short-interval": {
    right: "it keeps up, or is refused",
    async run({ lab, bench }) {
      await lab.startWorkers({ jobs: 1 });
      const first = Date.now() + 500;
      try {
        await lab.detent.rpc.scheduleJob(request(0, everyFrom(first, 1)));
      } catch (error) {
        if (ConnectError.from(error).code !== Code.InvalidArgument) throw error;
        return { refused: 1 };
      }
      await sleepUntil(first);
      return await watchFor(lab, bench.sized(20_000));
    },
    isRight: ({ refused, perSecond, maxMs }) => refused === 1 || (perSecond >= 950 && maxMs <= 1000),
  },
};
