import { setTimeout as sleep } from "node:timers/promises";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type Job, OverlapPolicy, type TriggerSchema } from "../../gen/detent/v1/job_pb.ts";
import { MisfirePolicy } from "../../gen/detent/v1/schedule_pb.ts";
import type { Caller } from "./caller.ts";
import type { Plan, Stop } from "./evidence.ts";
import type { Random } from "./random.ts";

/** A trigger, with the times at which it must fire. */
interface Timing {
  trigger: MessageInitShape<typeof TriggerSchema>;
  times: number[];
}

interface Recipe {
  count: number;
  timing(start: number): Timing;
  job?: Partial<Pick<Job, "data" | "atMostOnce" | "retry" | "overlap">>;
  maySkip?: boolean;
  edit?: Stop["kind"];
}

const EVERY_MS = 500;
const tenTimes = (start: number, step: number) => Array.from({ length: 10 }, (_, index) => start + index * step);

const once = (at: number): Timing => ({
  trigger: { schedule: { case: "once", value: { at: timestampFromMs(at) } } },
  times: [at],
});

const interval =
  (policy: MisfirePolicy) =>
  (start: number): Timing => ({
    trigger: {
      schedule: { case: "interval", value: { every: durationFromMs(EVERY_MS), repeatCount: 9 } },
      startTime: timestampFromMs(start),
      misfire: { policy, threshold: durationFromMs(2_000) },
    },
    times: tenTimes(start, EVERY_MS),
  });

function everySecond(after: number): Timing {
  const start = Math.ceil(after / 1_000) * 1_000;
  return {
    trigger: {
      schedule: { case: "cron", value: { expression: "* * * * * ?", timeZone: "Asia/Seoul" } },
      startTime: timestampFromMs(start),
      endTime: timestampFromMs(start + 9_000),
      misfire: { policy: MisfirePolicy.CATCH_UP },
    },
    times: tenTimes(start, 1_000),
  };
}

const catchUp = interval(MisfirePolicy.CATCH_UP);
/** An edit of such a job meets runs that are executing, queued and waiting to retry. */
const restless = { data: { takesMs: "300", failures: "1" } };

const ROUND: Recipe[] = [
  { count: 170, timing: once },
  { count: 20, timing: once, job: { data: { takesMs: "2000" } } },
  { count: 10, timing: once, job: { data: { failures: "2" } } },
  { count: 20, timing: once, job: { atMostOnce: true, retry: undefined, data: { takesMs: "500" } } },
  { count: 60, timing: catchUp },
  { count: 20, timing: everySecond },
  { count: 2, timing: interval(MisfirePolicy.SKIP), maySkip: true },
  { count: 2, timing: interval(MisfirePolicy.FIRE_ONCE), maySkip: true },
  { count: 1, timing: catchUp, job: { overlap: OverlapPolicy.QUEUE_ONE, data: { takesMs: "700" } }, maySkip: true },
  { count: 2, timing: once, job: restless, edit: "delete" },
  { count: 2, timing: catchUp, job: restless, edit: "delete" },
  { count: 2, timing: catchUp, job: restless, edit: "reschedule" },
  { count: 2, timing: catchUp, job: restless, edit: "pause", maySkip: true },
];

/** A round has a few more, which may be skipped, lost or cancelled. */
export const CERTAIN_RUNS_PER_ROUND = 1_000;

const JOB_DEFAULTS = {
  handler: "chaos",
  // An attempt on a node that stops cleanly is held until this deadline, even if its worker is killed meanwhile.
  timeout: durationFromMs(20_000),
  retry: { maxAttempts: 100, initialBackoff: durationFromMs(200), maxBackoff: durationFromMs(1_000) },
};

/** Schedules one round of jobs. Once that is answered, `plans` goes on to edit some as they come due. */
export async function produceRound(round: number, caller: Caller, random: Random): Promise<{ plans: Promise<Plan[]> }> {
  const jobs = ROUND.flatMap((recipe) => Array<Recipe>(recipe.count).fill(recipe)).map((recipe, index) => {
    const name = `${round}-${index}`;
    const { trigger, times } = recipe.timing(Date.now() + random.between(0, 3_000));
    const job = { ...JOB_DEFAULTS, ...recipe.job, key: { name } };
    return {
      edit: recipe.edit,
      // Without an id, a copy of the request that a frozen node handles late would rightly undo the edit.
      request: { job, triggers: [trigger], requestId: recipe.edit ? `schedule-${name}` : "" },
      plan: { job: name, times, atMostOnce: recipe.job?.atMostOnce ?? false, maySkip: recipe.maySkip ?? false },
    };
  });
  await caller.call((client, options) => client.scheduleJobs({ requests: jobs.map((job) => job.request) }, options));

  const edited = jobs.map(async ({ edit, plan }) => {
    if (!edit) return [plan];
    await sleep(Math.max(0, random.pick(plan.times.slice(0, 5)) + random.between(-50, 400) - Date.now()));
    return EDITS[edit](plan, caller);
  });
  return { plans: Promise.all(edited).then((plans) => plans.flat()) };
}

/** A job that had ended before the edit came is NOT_FOUND, and its plan stands. */
function stopped(plan: Plan, kind: Stop["kind"], answer?: { begunRunIds: string[] }): Plan {
  return answer ? { ...plan, stop: { kind, answeredAt: Date.now(), begunRunIds: answer.begunRunIds } } : plan;
}

const EDITS: Record<Stop["kind"], (plan: Plan, caller: Caller) => Promise<Plan[]>> = {
  async delete(plan, caller) {
    const request = { key: { name: plan.job }, requestId: `delete-${plan.job}` };
    return [stopped(plan, "delete", await caller.call((client, options) => client.deleteJob(request, options)))];
  },

  async reschedule(plan, caller) {
    // Between two slots of the old schedule, so that the checker can tell the two apart.
    const { trigger, times } = once(Math.max(...plan.times) - EVERY_MS / 2);
    const request = { triggerKey: { name: plan.job }, trigger, requestId: `reschedule-${plan.job}` };
    const answer = await caller.call((client, options) => client.rescheduleJob(request, options));
    return [stopped(plan, "reschedule", answer), ...(answer ? [{ ...plan, times }] : [])];
  },

  async pause(plan, caller) {
    const target = { target: { case: "job" as const, value: { name: plan.job } } };
    const pause = { target, requestId: `pause-${plan.job}` };
    const paused = stopped(plan, "pause", await caller.call((client, options) => client.pause(pause, options)));
    if (!paused.stop) return [plan];
    await sleep(1_500);
    paused.stop.liftedAt = Date.now();
    await caller.call((client, options) => client.resume({ target, requestId: `resume-${plan.job}` }, options));
    return [paused];
  },
};
