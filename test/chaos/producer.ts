import { setTimeout as sleep } from "node:timers/promises";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { type Channels, EDITS } from "./edits.ts";
import type { Plan } from "./evidence.ts";
import type { Random } from "./random.ts";
import type { Recipe, Workload } from "./workloads.ts";

const JOB_DEFAULTS = {
  // An attempt on a node that stops cleanly is held until this deadline, even if its worker is killed meanwhile.
  timeout: durationFromMs(20_000),
  retry: { maxAttempts: 100, initialBackoff: durationFromMs(200), maxBackoff: durationFromMs(1_000) },
};

/** Schedules one round of jobs, in a group of its name. Once that is answered, `plans` goes on to edit some as they come due. */
export async function produceRound(
  { round, handler, leadMs, editMs }: Workload,
  roundName: string,
  channels: Channels,
  random: Random,
): Promise<{ plans: Promise<Plan[]> }> {
  const now = Date.now();
  const jobs = round
    .flatMap((recipe) => Array<Recipe>(recipe.count).fill(recipe))
    .map((recipe, index) => {
      const name = `${roundName}-${index}`;
      const { trigger, times } = recipe.timing(now + random.between(...leadMs));
      const tenant = recipe.tenant === "own" ? name : recipe.tenant;
      const job = {
        ...JOB_DEFAULTS,
        ...recipe.job,
        handler,
        tenant,
        key: { group: recipe.edit ? name : roundName, name },
      };
      const { atMostOnce = false, data } = recipe.job ?? {};
      return {
        edit: recipe.edit,
        // Without an id, a copy of the request that a frozen node handles late would rightly undo the edit.
        request: { job, triggers: [trigger], requestId: recipe.edit ? `schedule-${name}` : "" },
        plan: {
          trigger: name,
          times,
          atMostOnce,
          life: data?.life,
          tenants: tenant && [tenant],
          maySkip: recipe.maySkip ?? false,
        },
      };
    });
  await channels.caller.call("scheduleJobs", { requests: jobs.map((job) => job.request) });

  const edited = jobs.map(async ({ edit, plan, request }) => {
    if (!edit) return [plan];
    await sleep(Math.max(0, random.pick(plan.times.slice(0, 5)) + random.between(...editMs) - Date.now()));
    const [first, ...added] = await EDITS[edit]({ ...channels, plan, job: request.job, trigger: request.triggers[0] });
    return [{ ...first, edit }, ...added];
  });
  return { plans: Promise.all(edited).then((plans) => plans.flat()) };
}
