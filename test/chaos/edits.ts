// The edits that producers make while jobs come due. Faults can delay any of them until its job has ended, so each
// returns plans that hold whenever it was applied.
import { setTimeout as sleep } from "node:timers/promises";
import { create, type MessageInitShape, toJsonString } from "@bufbuild/protobuf";
import { durationFromMs, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { ScheduleJobRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import type { JobSchema, TargetSchema } from "../../gen/detent/v1/job_pb.ts";
import type { Caller } from "./caller.ts";
import type { Plan, Stop } from "./evidence.ts";
import type { Inbox } from "./inbox.ts";
import { catchUp, EVERY_MS, once, type Timing } from "./timings.ts";

export interface Channels {
  caller: Caller;
  inbox: Inbox;
}

/** A job as it was scheduled, alone in a group of its own name. */
interface Subject extends Channels {
  plan: Plan;
  job: MessageInitShape<typeof JobSchema>;
  trigger: Timing["trigger"];
}

const JITTER_MS = 400;
const END_WAIT_MS = 180_000;

/** A job that had ended before the edit came may be NOT_FOUND, and its plan then stands. */
function stopped(plan: Plan, kind: Stop["kind"], answer?: { begunRunIds: string[] }): Plan {
  return answer ? { ...plan, stop: { kind, answeredAt: Date.now(), begunRunIds: answer.begunRunIds } } : plan;
}

const replacement = ({ plan, job }: Subject, triggers: Timing["trigger"][]) => ({
  job,
  triggers,
  replace: true,
  requestId: `replace-${plan.trigger}`,
});

async function replace(subject: Subject, triggers: Timing["trigger"][]): Promise<void> {
  await subject.caller.call("scheduleJob", replacement(subject, triggers));
}

/** Two one-shots at the first trigger's first slot, listed before it. Each is an occurrence of its own. */
function siblings({ plan, job, trigger }: Subject) {
  const first = once(plan.times[0]);
  const names = [`${plan.trigger}.a`, `${plan.trigger}.b`];
  return {
    triggers: [...names.map((name) => ({ ...first.trigger, key: { ...job.key, name } })), { ...trigger, key: job.key }],
    plans: [plan, ...names.map((name) => ({ ...plan, trigger: name, times: first.times }))],
  };
}

async function pauseAndResume(
  { plan, caller }: Subject,
  target: MessageInitShape<typeof TargetSchema>,
): Promise<Plan[]> {
  const paused = stopped(plan, "pause", await caller.call("pause", { target, requestId: `pause-${plan.trigger}` }));
  if (!paused.stop) return [plan];
  await sleep(1_500);
  paused.stop.liftedAt = Date.now();
  await caller.call("resume", { target, requestId: `resume-${plan.trigger}` });
  return [paused];
}

export const EDITS = {
  async delete({ plan, job, caller }) {
    const request = { key: job.key, requestId: `delete-${plan.trigger}` };
    return [stopped(plan, "delete", await caller.call("deleteJob", request))];
  },

  async reschedule({ plan, job, caller }) {
    // Between two slots of the old schedule, so that the checker can tell the two apart.
    const { trigger, times } = once(Math.max(...plan.times) - EVERY_MS / 2);
    const request = { triggerKey: job.key, trigger, requestId: `reschedule-${plan.trigger}` };
    const answer = await caller.call("rescheduleJob", request);
    return [stopped(plan, "reschedule", answer), ...(answer ? [{ ...plan, times }] : [])];
  },

  async "delete group"({ plan, job, caller }) {
    const request = { group: job.key.group, requestId: `delete-${plan.trigger}` };
    return [stopped(plan, "delete", await caller.call("deleteGroup", request))];
  },

  pause: (subject) => pauseAndResume(subject, { target: { case: "job", value: subject.job.key } }),

  "pause group": (subject) => pauseAndResume(subject, { target: { case: "group", value: subject.job.key.group } }),

  "pause tenant": (subject) => pauseAndResume(subject, { target: { case: "tenant", value: subject.job.tenant } }),

  async "delete tenant"({ plan, job, caller }) {
    const request = { tenant: job.tenant, requestId: `delete-${plan.trigger}` };
    return [stopped(plan, "delete", await caller.call("deleteTenant", request))];
  },

  async "change tenant"(subject) {
    const { plan, job, trigger } = subject;
    await replace({ ...subject, job: { ...job, tenant: "quick" } }, [trigger]);
    return [{ ...plan, tenants: [job.tenant, "quick"] }];
  },

  /** Moves the end time later, about when it comes. */
  async renew(subject) {
    const { plan } = subject;
    const { trigger, times } = catchUp(plan.times[0]);
    await replace(subject, [{ ...trigger, endTime: timestampFromMs(Math.max(...times) + 1) }]);
    return [{ ...plan, times, addedTimes: { from: Math.max(...plan.times) + 1, answeredAt: Date.now() } }];
  },

  async "add jitter"(subject) {
    await replace(subject, [{ ...subject.trigger, jitter: durationFromMs(JITTER_MS) }]);
    return [{ ...subject.plan, jitterMs: JITTER_MS }];
  },

  async "add triggers"(subject) {
    const { triggers, plans } = siblings(subject);
    await replace(subject, triggers);
    return plans;
  },

  async "add triggers by inbox"(subject) {
    const { triggers, plans } = siblings(subject);
    const request = create(ScheduleJobRequestSchema, replacement(subject, triggers));
    await subject.inbox.send("ScheduleJob", toJsonString(ScheduleJobRequestSchema, request));
    return plans;
  },

  /** The job fails for good and ends. Its key is used for other work, and then its run is retried by hand. */
  async "use key again"(subject) {
    const { plan, job, caller } = subject;
    const lives = () => caller.call("getJob", { key: job.key });
    for (const giveUpAt = Date.now() + END_WAIT_MS; await lives(); await sleep(500)) {
      if (Date.now() > giveUpAt) return [plan];
    }
    const { trigger, times } = once(Math.max(Date.now(), plan.times[0]) + 1_000);
    await replace({ ...subject, job: { ...job, data: { life: "second" } } }, [trigger]);
    const retry = { allFailed: true, jobKey: job.key, requestId: `retry-${plan.trigger}` };
    await caller.call("retryRuns", retry);
    return [plan, { ...plan, times, life: "second" }];
  },

  /** Version 3 of the group has another job in its place. Version 2, which had it, then arrives late, in two ways. */
  async "replace group"({ plan, job, trigger, caller }) {
    const { group } = job.key;
    const successor = once(Date.now());
    const name = `${plan.trigger}.next`;
    const jobs = [{ job: { ...job, key: { name } }, triggers: [successor.trigger] }];
    const newer = { group, jobs, version: 3n, requestId: `replace-${plan.trigger}` };
    const deleted = stopped(plan, "delete", await caller.call("replaceGroup", newer));
    const late = { job, triggers: [trigger], replace: true, version: 2n };
    await caller.call("scheduleJob", late);
    await caller.call("replaceGroup", { group, jobs: [late], version: 2n });
    return [deleted, { ...plan, trigger: name, times: successor.times }];
  },

  /** Covers slots that were skipped, that have run, and that are running. Its copies have no request id. */
  async backfill({ plan, job, caller }) {
    await sleep(Math.max(EVERY_MS, plan.times[7] - Date.now()));
    const range = { startTime: timestampFromMs(plan.times[0]), endTime: timestampFromMs(Date.now() - 50) };
    const send = () => caller.call("backfillTrigger", { triggerKey: job.key, ...range });
    await Promise.all([send(), send()]);
    return [{ ...plan, backfilled: true }];
  },
} satisfies Record<string, (subject: Subject) => Promise<Plan[]>>;
