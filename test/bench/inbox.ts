// Times the inbox's commands. The figures are commands a second, under the commands' names.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type InboxCommand, inboxStatement } from "../../sdk/index.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { timeMs } from "./statistics.ts";
import { DAY_MS, jobName, plainRequest, range } from "./work.ts";

const PATIENCE_MS = 60_000;

/** In the order in which they are sent. Each gives the request for job or group number `i`. */
type Commands = Partial<Record<InboxCommand, (i: number) => object>>;

const key = (i: number) => ({ name: jobName(i) });
const extraKey = (i: number) => ({ name: `extra-${i}` });
const group = (i: number) => `group-${i}`;
const inDays = (days: number) => ({ once: { at: new Date(Date.now() + days * DAY_MS) } });

export const JOB_COMMANDS: Commands = {
  scheduleJob: (i) => plainRequest(i, Date.now() + DAY_MS),
  addTrigger: (i) => ({ jobKey: key(i), trigger: { ...inDays(2), key: extraKey(i) } }),
  rescheduleJob: (i) => ({ triggerKey: key(i), trigger: inDays(3) }),
  pause: (i) => ({ target: { job: key(i) } }),
  resume: (i) => ({ target: { job: key(i) } }),
  runJob: (i) => ({ key: key(i) }),
  unscheduleJob: (i) => ({ triggerKey: extraKey(i) }),
  deleteJob: (i) => ({ key: key(i) }),
};

export const GROUP_COMMANDS: Commands = {
  replaceGroup: (i) => ({ group: group(i), jobs: [...range(5)].map((job) => plainRequest(job, Date.now() + DAY_MS)) }),
  pause: (i) => ({ target: { group: group(i) } }),
  resume: (i) => ({ target: { group: group(i) } }),
  deleteGroup: (i) => ({ group: group(i) }),
};

/** The main figure is the slowest command's. A command's rows go in as one statement, so the time is the server's. */
export async function timeInbox(bench: Bench, commands: Commands, fullCount: number): Promise<Figures> {
  const count = bench.sized(fullCount);
  await using lab = await Lab.open(bench);
  const { database } = lab;
  const findFirst = async (state: string) =>
    (await database.query("SELECT ID, ERROR FROM DETENT_INBOX WHERE STATE = ? LIMIT 1", [state]))[0];
  const used = lab.meter();
  const rates: Figures = {};
  for (const [command, requestOf] of Object.entries(commands)) {
    const rows = [...range(count)].map((i) => inboxStatement(command as InboxCommand, requestOf(i)).values);
    const insert = `INSERT INTO DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST) VALUES ${rows.map(() => "(?, ?, ?)")}`;
    const deadline = Date.now() + PATIENCE_MS;
    const tookMs = await timeMs(async () => {
      await database.query(insert, rows.flat());
      while (await findFirst("PENDING")) {
        assert(Date.now() < deadline, `${command} was still waiting after ${PATIENCE_MS} ms`);
        await sleep(25);
      }
    });
    rates[command] = (await lab.rateOf(count, tookMs / 1000)).perSecond;
    assert.equal(await findFirst("REFUSED"), undefined);
  }
  return { count, perSecond: Math.min(...Object.values(rates)), ...rates, ...used() };
}
