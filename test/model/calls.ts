// What each edit should answer, and what it should do.

import {
  begunAmong,
  type Definition,
  groupOf,
  isLiveRun,
  type Job,
  jobOf,
  type Limits,
  type Model,
  type Run,
  type Schedule,
  type Trigger,
} from "./state.ts";

export type Scope = "trigger" | "job" | "group" | "tenant" | "handler" | "namespace";

export type Call =
  | {
      kind: "schedule";
      name: string;
      definition: Definition;
      schedules: Schedule[];
      replace: boolean;
      version?: bigint;
    }
  | { kind: "reschedule"; name: string; schedule: Schedule; version?: bigint }
  | { kind: "unschedule" | "delete"; name: string; version?: bigint }
  | { kind: "pause" | "resume"; scope: Scope; name: string }
  | { kind: "runNow" | "deleteGroup" | "deleteTenant" | "cancelRun" | "retryRun"; name: string }
  | { kind: "limit"; name: string; limits: Limits };

/** An outcome, or the kind of a refusal. */
export interface Expected {
  outcome: string;
  begun?: string[];
}

/** `newRunId` is the one thing that the model cannot foresee. */
export function expectCall(model: Model, call: Call, newRunId?: string): Expected {
  switch (call.kind) {
    case "schedule":
      return versioned(model.job(call.name), call, (job) => schedule(model, job, call));
    case "reschedule":
    case "unschedule": {
      const old = model.trigger(call.name);
      if (!old) return { outcome: "notFound" };
      return versioned(model.job(jobOf(call.name)), call, (job) => {
        const begun = removeTrigger(model, job, old, call.kind === "unschedule" ? "abort" : "quietly");
        if (call.kind !== "reschedule") return { outcome: "deleted", begun };
        addTrigger(model, job, call.schedule, old);
        return { outcome: "updated", begun };
      });
    }
    case "delete":
      return versioned(model.job(call.name), call, (job) =>
        job.definition || call.version !== undefined ? deleteJob(model, job) : { outcome: "notFound" },
      );
    case "deleteGroup":
    case "deleteTenant": {
      const jobs = (call.kind === "deleteGroup" ? jobsOfGroup : jobsOfTenant)(model, call.name).filter(
        (job) => job.definition,
      );
      const outcome = jobs.some((job) => model.exists(job)) ? "deleted" : "unchanged";
      return { outcome, begun: jobs.flatMap((job) => deleteJob(model, job).begun) };
    }
    case "pause":
    case "resume":
      return setPaused(model, call.scope, call.name, call.kind === "pause");
    case "runNow":
      if (!model.exists(model.job(call.name))) return { outcome: "notFound" };
      model.addRun(newRunId, model.job(call.name), { manual: true });
      return { outcome: "created" };
    case "cancelRun": {
      const run = model.runs.get(call.name);
      if (!isLiveRun(run)) return { outcome: "unchanged" };
      model.stop([run], "abort");
      return { outcome: "updated" };
    }
    case "retryRun": {
      const { id, job, trigger, attempt, state, stopped } = model.runs.get(call.name);
      if (job.deleted || stopped || (state !== "FAILED" && state !== "LOST")) return { outcome: "failedPrecondition" };
      const retried = model.addRun(id, job, { manual: true, trigger, attempt });
      for (const each of model.attempts.values()) if (each.run.id === id) each.run = retried;
      return { outcome: "updated" };
    }
    case "limit":
      if (model.limits.get(call.name)?.tenantGapMs !== call.limits.tenantGapMs)
        model.lastStarts.set(call.name, new Map());
      model.limits.set(call.name, call.limits);
      return { outcome: "updated" };
  }
}

const jobsOfGroup = (model: Model, group: string) =>
  [...model.jobs.values()].filter((job) => !job.deleted && groupOf(job.name) === group);

const jobsOfTenant = (model: Model, tenant: string) =>
  [...model.jobs.values()].filter((job) => job.definition?.tenant === tenant);

/** The newest version wins, and among equals a delete. */
function versioned(job: Job, { kind, version }: Call & { version?: bigint }, edit: (job: Job) => Expected): Expected {
  if (version < job.version || (version !== undefined && version === job.version && job.deleted && kind !== "delete")) {
    return { outcome: "stale" };
  }
  const expected = edit(job);
  if (expected.outcome !== "notFound" && expected.outcome !== "alreadyExists") job.version = version ?? job.version;
  return expected;
}

function schedule(model: Model, job: Job, { definition, schedules, replace }: Call & { kind: "schedule" }): Expected {
  const existed = model.exists(job);
  const dropped = job.triggers.filter((trigger) => !schedules.includes(trigger.schedule));
  const added = schedules.filter((each) => !job.schedules.includes(each));
  const isSame = JSON.stringify(definition) === JSON.stringify(job.definition);
  if (isSame && dropped.length + added.length === 0) return { outcome: "unchanged" };
  if (existed && !replace) return { outcome: "alreadyExists" };
  if (!existed && !definition.durable && added.length === 0) return { outcome: "unchanged" };
  if (!existed) job.life++;

  const changesTenant = existed && definition.tenant !== job.definition.tenant;
  const wasPaused = job.triggers.filter((trigger) => model.isPaused(job, trigger));
  Object.assign(job, { definition, policy: definition, deleted: false, paused: existed && job.paused });
  for (const run of model.liveRuns(job)) if (!run.stopped) run.handler = definition.handler;
  for (const run of model.liveRuns(job)) run.exclusive = definition.overlap !== "allow";
  const begun = dropped.flatMap((trigger) => removeTrigger(model, job, trigger, "quietly"));
  for (const each of added) {
    addTrigger(
      model,
      job,
      each,
      dropped.find((old) => old.schedule.name === each.name),
    );
  }
  job.schedules = schedules;
  if (changesTenant) {
    const isHeld = model.pauses.has(`tenant ${definition.tenant}`);
    for (const run of model.liveRuns(job)) run.held = isHeld || (run.held && model.isPaused(job, run.trigger));
    for (const trigger of wasPaused) model.resumed.add(trigger);
    model.count("tenant changed");
  }
  return { outcome: existed ? "updated" : "created", begun };
}

/** A successor takes over the pause of a trigger that is there, and the runs of a repeating one even if it is gone. */
function addTrigger(model: Model, job: Job, schedule: Schedule, old: Trigger | undefined): void {
  const trigger = { schedule, owed: [...schedule.slots], paused: old?.paused ?? false };
  const predecessor = old ?? job.marks.get(schedule.name);
  for (const run of model.runs.values()) if (predecessor && run.trigger === predecessor) run.trigger = trigger;
  if (schedule.slots.length > 1 || job.marks.has(schedule.name)) job.marks.set(schedule.name, trigger);
  job.triggers = [...job.triggers, trigger];
  job.schedules = [...job.schedules, schedule];
}

function removeTrigger(model: Model, job: Job, trigger: Trigger, how: Run["stopped"]): string[] {
  job.triggers = job.triggers.filter((each) => each !== trigger);
  job.schedules = job.schedules.filter((each) => each !== trigger.schedule);
  model.removed.push(trigger);
  const runs = model.liveRuns(job).filter((run) => run.trigger === trigger && run.life === job.life);
  return model.stop(runs, how);
}

function deleteJob(model: Model, job: Job): Expected {
  const outcome = job.definition ? "deleted" : "unchanged";
  model.removed.push(...job.triggers);
  Object.assign(job, {
    definition: undefined,
    deleted: true,
    paused: false,
    triggers: [],
    schedules: [],
    marks: new Map(),
  });
  return { outcome, begun: model.stop(model.liveRuns(job), "abort") };
}

function setPaused(model: Model, scope: Scope, name: string, paused: boolean): Expected {
  const wide = scope === "namespace" ? scope : `${scope} ${name}`;
  const isNarrow = scope === "trigger" || scope === "job";
  const job = isNarrow ? model.job(scope === "job" ? name : jobOf(name)) : undefined;
  const trigger = scope === "trigger" ? model.trigger(name) : undefined;
  if (job && !(scope === "job" ? model.exists(job) : trigger)) return { outcome: "notFound" };

  const jobsOf = { group: jobsOfGroup, tenant: jobsOfTenant }[scope];
  const jobs = job ? [job] : (jobsOf?.(model, name) ?? []);
  const wasPaused = jobs.flatMap((each) => each.triggers.filter((own) => model.isPaused(each, own)));
  let changed = model.pauses.has(wide) !== paused;
  if (job) {
    // Resuming a job resumes its triggers too.
    const switches = trigger ? [trigger] : paused ? [job] : [job, ...job.triggers];
    changed = switches.some((each) => each.paused !== paused);
    for (const each of switches) each.paused = paused;
  } else if (paused) model.pauses.add(wide);
  else model.pauses.delete(wide);

  const covered = jobs
    .flatMap((each) => model.liveRuns(each))
    .filter((run) => !trigger || (run.trigger === trigger && run.life === job.life));
  for (const run of covered) run.held = paused || (run.held && model.isPaused(run.job, run.trigger));
  const outcome = changed ? "updated" : "unchanged";
  if (!paused) {
    for (const each of wasPaused) model.resumed.add(each);
    return { outcome };
  }
  const ofHandlers = model.liveRuns().filter((run) => scope === "namespace" || run.handler === name);
  return { outcome, begun: begunAmong(job || jobsOf ? covered : ofHandlers) };
}
