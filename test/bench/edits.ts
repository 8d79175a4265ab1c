// Times each edit call, one at a time. The figures are medians in milliseconds, under the calls' names.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type Detent, PermanentError } from "../../sdk/index.ts";
import type { Database } from "../support/stores.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { median, timeMs } from "./statistics.ts";
import { DATA, DAY_MS, range } from "./work.ts";

const WARM_UP_ROUNDS = 2;
const ROUNDS = 9;

type Time = <T>(name: string, call: () => Promise<T>) => Promise<T>;

/** On a fresh database. */
export async function slowestEdit(bench: Bench): Promise<Figures> {
  return { slowestMs: Math.max(...Object.values(await timeEdits(bench))) };
}

export async function timeEdits(bench: Bench, database?: Database): Promise<Figures> {
  await using lab = await Lab.open(bench, { database });
  const failing = () => Promise.reject(new PermanentError("planned"));
  await lab.detent.work({ failing }, { onError: () => {} }).ready();

  const times: Record<string, number[]> = {};
  const time: Time = async (name, call) => {
    const answer = call();
    times[name] = [...(times[name] ?? []), await timeMs(() => answer)];
    return answer;
  };
  for (const round of range(WARM_UP_ROUNDS + ROUNDS)) {
    for (const calls of [jobCalls, groupCalls, retryCalls])
      await calls(lab.detent, `edits-${Date.now()}-${round}`, time);
  }
  const medians = Object.entries(times).map(([name, all]) => [name, median(all.slice(WARM_UP_ROUNDS))]);
  return Object.fromEntries(medians);
}

const yearly = (day: number) => ({ cron: { expression: `0 0 9 ${day} 6 ?`, timeZone: "Asia/Seoul" } });
const definition = (key: object, handler = "unwatched") => ({
  job: { key, handler, data: DATA },
  triggers: [yearly(1)],
});

async function jobCalls(detent: Detent, group: string, time: Time) {
  const [key, triggerKey] = [
    { group, name: "job" },
    { group, name: "extra" },
  ];
  const calendar = (date: string) => ({ calendar: { name: group, holiday: { dates: [date] } } });
  const past = { startTime: new Date(Date.now() - 800 * DAY_MS), endTime: new Date(Date.now() - DAY_MS) };

  await time("ScheduleJob", () => detent.scheduleJob(definition(key)));
  await time("ScheduleJob, replacing", () =>
    detent.scheduleJob({ ...definition(key), triggers: [yearly(2)], replace: true }),
  );
  await time("RescheduleJob", () => detent.rescheduleJob({ triggerKey: key, trigger: yearly(3) }));
  await time("PutCalendar, new", () => detent.putCalendar(calendar("2099-01-01")));
  const trigger = { ...yearly(4), key: triggerKey, calendar: group };
  await time("AddTrigger", () => detent.addTrigger({ jobKey: key, trigger }));
  await time("PutCalendar, in use", () => detent.putCalendar(calendar("2099-01-02")));
  await time("ResetTrigger", () => detent.resetTrigger({ triggerKey }));
  const targets = {
    trigger: { trigger: key },
    job: { job: key },
    handler: { handler: "unwatched" },
    namespace: { wholeNamespace: true },
  };
  for (const [name, target] of Object.entries(targets)) {
    await time(`Pause, ${name}`, () => detent.pause({ target }));
    await time(`Resume, ${name}`, () => detent.resume({ target }));
  }
  await time("SetHandlerLimits", () => detent.setHandlerLimits({ handler: group, limits: { maxConcurrency: 5 } }));
  await detent.setHandlerLimits({ handler: group });
  const { runId } = await time("RunJob", () => detent.runJob({ key }));
  await time("CancelRun", () => detent.cancelRun({ runId }));
  await time("BackfillTrigger", () => detent.backfillTrigger({ triggerKey: key, ...past }));
  await time("UnscheduleJob", () => detent.unscheduleJob({ triggerKey }));
  await time("DeleteCalendar", () => detent.deleteCalendar({ name: group }));
  await time("DeleteJob", () => detent.deleteJob({ key }));
}

async function groupCalls(detent: Detent, group: string, time: Time) {
  const jobs = [...range(5)].map((i) => definition({ group, name: `member-${i}` }));
  await time("ReplaceGroup, 5 jobs", () => detent.replaceGroup({ group, jobs }));
  await time("Pause, group of 5", () => detent.pause({ target: { group } }));
  await time("Resume, group of 5", () => detent.resume({ target: { group } }));
  await time("DeleteGroup, 5 jobs", () => detent.deleteGroup({ group }));
}

async function retryCalls(detent: Detent, group: string, time: Time) {
  const key = { group, name: "failing" };
  await detent.scheduleJob(definition(key, "failing"));
  const { runId } = await detent.runJob({ key });
  for (const [name, filter] of Object.entries({ run: { runId }, job: { allFailed: true, jobKey: key } })) {
    const deadline = Date.now() + 30_000;
    while ((await detent.getRun({ runId })).run.state !== "failed") {
      assert(Date.now() < deadline, "the run never failed");
      await sleep(10);
    }
    const { retriedCount } = await time(`RetryRuns, one ${name}`, () => detent.retryRuns(filter));
    assert.equal(Number(retriedCount), 1);
  }
  await detent.deleteJob({ key });
}
