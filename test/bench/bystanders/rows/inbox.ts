import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type Connection, createConnection } from "mysql2/promise";
import { inboxStatement } from "../../../../sdk/index.ts";
import type { Lab } from "../../lab.ts";
import { DAY_MS, plainRequest, range } from "../../work.ts";
import type { Rows } from "../row.ts";

const ROWS_PER_INSERT = 1000;
const WATCH_MS = 10_000;
const PATIENCE_MS = 300_000;

/** Inserts commands that schedule jobs for tomorrow, and leaves the transaction open. */
async function beginWith(lab: Lab, count: number): Promise<Connection & Disposable> {
  const caller = await createConnection({ uri: lab.database.url, allowPublicKeyRetrieval: true });
  await caller.beginTransaction();
  for (const first of range(count, ROWS_PER_INSERT)) {
    const values = [...range(Math.min(ROWS_PER_INSERT, count - first))].map(
      (i) => inboxStatement("scheduleJob", plainRequest(first + i, Date.now() + DAY_MS)).values,
    );
    await caller.query("INSERT INTO DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST) VALUES ?", [values]);
  }
  return Object.assign(caller, { [Symbol.dispose]: () => caller.destroy() });
}

/** The share of a core that MySQL uses over the next while. */
async function mysqlCores(lab: Lab): Promise<number> {
  const used = lab.meter();
  await sleep(WATCH_MS);
  return (used().mysqlCpuS * 1000) / WATCH_MS;
}

export const rows: Rows = {
  /** 200,000 commands, on none of the bystanders' jobs, commit at once. */
  "inbox-burst": {
    right: "the bystanders within 2 s",
    lab: { nodeOptions: "--max-old-space-size=256" },
    async run({ lab, bench, begin }) {
      const count = bench.sized(200_000);
      using caller = await beginWith(lab, count);
      begin();
      await caller.commit();
      const committedAt = Date.now();
      const last = "SELECT STATE FROM DETENT_INBOX ORDER BY ID DESC LIMIT 1";
      while ((await lab.database.query(last))[0].STATE === "PENDING") {
        assert(Date.now() < committedAt + PATIENCE_MS, "the commands were not applied in time");
        await sleep(100);
      }
      const perSecond = (count * 1000) / (Date.now() - committedAt);
      const states = await lab.database.query("SELECT STATE, COUNT(*) AS N FROM DETENT_INBOX GROUP BY STATE");
      assert.deepEqual(states, [{ STATE: "APPLIED", N: count }]);
      return { count, perSecond };
    },
    isRight: (_, { maxMs }) => maxMs <= 2000,
  },

  /** A transaction with 100,000 commands stays open. MySQL's CPU is set against that before it began. */
  "inbox-open": {
    right: "little cost; Diagnose names it",
    async run({ lab, bench, begin }) {
      const count = bench.sized(100_000);
      const beforeCores = await mysqlCores(lab);
      using _caller = await beginWith(lab, count);
      await sleep(1000);
      begin();
      const openCores = await mysqlCores(lab);
      const { checks } = await lab.detent.rpc.diagnose({});
      const diagnosed = checks.some(
        ({ name, healthy, finding }) => name === "inbox" && !healthy && /open/.test(finding),
      );
      return { count, beforeCores, openCores, diagnosed: Number(diagnosed) };
    },
    // MySQL's CPU is unknown for a server that was given by its URL.
    isRight: ({ beforeCores, openCores, diagnosed }, { p50Ms }) =>
      diagnosed === 1 && p50Ms <= 20 && !(openCores > beforeCores + 0.1),
  },
};
