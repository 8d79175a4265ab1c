import { invalid } from "../../errors.ts";
import { checkLimit } from "../../limits.ts";
import { begin, type Plan, type Progress, ScheduleError, skipThrough } from "../../schedule/index.ts";
import { isLive, type JobState, withoutSpentTriggers } from "../../store/job-state.ts";
import {
  type EditAction,
  type EditRecord,
  type EndedRun,
  type Job,
  keyText,
  type Run,
  runId,
  type Stamp,
  type Trigger,
  type TriggerSpec,
  type TriggerState,
} from "../../store/model.ts";
import type { Group, Settings } from "../../store/settings.ts";
import type { TriggerDefinition } from "../commands.ts";
import { admit, awaited, type Birth, newRun, skipRecord, stop, withDetail } from "../runs/lifecycle.ts";
import { firstExcluded, planOf } from "../settings.ts";

export interface Surroundings {
  namespace: string;
  settings: Settings;
  groups: Map<string, Group>;
  newId(): number;
}

export interface NewTrigger {
  /** Leaves out the occurrences of a repeating schedule that are already past. */
  fromNow: boolean;
  paused?: Stamp;
}

/** Turns a schedule's complaint into a refusal of the request's field. */
export function inField<T>(field: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ScheduleError)) throw error;
    throw invalid([field, error.field].filter(Boolean).join("."), error.message);
  }
}

/** One command's working copy of a job. If the command is refused, the draft is simply dropped. */
export class JobDraft implements JobState {
  job: Job;
  triggers: readonly Trigger[];
  runs: readonly Run[];
  readonly stamp: Stamp;
  readonly ended: EndedRun[] = [];
  readonly audit: EditRecord[] = [];
  /** The executing runs among those that the command stopped. */
  readonly begun: string[] = [];
  readonly #around: Surroundings;

  constructor(state: JobState, stamp: Stamp, around: Surroundings) {
    ({ job: this.job, triggers: this.triggers, runs: this.runs } = withoutSpentTriggers(state));
    this.stamp = stamp;
    this.#around = around;
  }

  get live(): boolean {
    return isLive(this);
  }

  newId(): number {
    return this.#around.newId();
  }

  plan(spec: TriggerSpec): Plan {
    return planOf(spec, this.#around.settings);
  }

  /** Changes the job as an edit does: with a new etag, and the editor's name. */
  revise(change: Partial<Job> = {}): void {
    this.job = { ...this.job, ...change, revision: this.newId(), edited: this.stamp };
  }

  record(action: EditAction, subject = "", droppedFireTime: number | null = null): void {
    const { id: jobId, namespace } = this.job;
    this.audit.push({ ...this.stamp, id: this.newId(), namespace, jobId, action, subject, droppedFireTime });
  }

  /** Adds nothing if the trigger has no occurrence left. */
  addTrigger({ spec, initial }: TriggerDefinition, { fromNow, paused }: NewTrigger): Trigger | undefined {
    const now = this.stamp.time;
    const plan = this.plan(spec);
    let progress: Progress = begin(plan, now);
    if (initial) {
      const { start = progress.start, previous = null, timesTriggered, repeatCount = progress.repeatCount } = initial;
      if (start !== progress.start) progress = begin({ ...plan, timing: { ...plan.timing, startTime: start } }, now);
      progress = { ...progress, previous, timesTriggered, repeatCount };
    }
    if (initial?.next !== undefined) {
      progress = { ...progress, next: initial.next };
    } else if (fromNow && progress.next !== null && progress.next < now) {
      progress = skipThrough(plan, progress, now - 1).progress;
    }
    if (progress.next === null) return undefined;
    const { id: jobId, key: jobKey, namespace } = this.job;
    const trigger: Trigger = {
      id: this.newId(),
      namespace,
      jobId,
      jobKey,
      spec,
      progress,
      state: "WAITING",
      wasBlocked: false,
      excludedTime: firstExcluded(plan, progress, now - 1),
      paused: initial?.paused ? this.stamp : paused,
    };
    trigger.state = this.#restingState(trigger);
    this.triggers = [...this.triggers, trigger];
    return trigger;
  }

  changeTrigger(trigger: Trigger, change: Partial<Trigger>): Trigger {
    const changed = { ...trigger, ...change };
    this.triggers = this.triggers.map((each) => (each.id === trigger.id ? changed : each));
    return changed;
  }

  /** Changes a trigger, and puts it in the state that follows from its progress, its error and the pauses. */
  restTrigger(trigger: Trigger, change: Partial<Trigger>): Trigger {
    return this.changeTrigger(trigger, {
      ...change,
      acquiredBy: undefined,
      state: this.#restingState({ ...trigger, ...change }),
    });
  }

  removeTrigger(trigger: Trigger, action: "replaced" | "rescheduled" | "unscheduled"): void {
    this.triggers = this.triggers.filter((each) => each.id !== trigger.id);
    // After a reschedule the work is still wanted, and it may be the handler itself that asked.
    this.stopRuns((run) => run.triggerId === trigger.id, action, action === "unscheduled");
    this.record(action, keyText(trigger.spec.key), trigger.progress.next);
  }

  stopRuns(chosen: (run: Run) => boolean, action: string, abort: boolean): void {
    this.runs = this.runs.flatMap((run) => {
      if (!chosen(run)) return run;
      const stopped = stop(run, `${action} by ${this.stamp.actor}`, abort, this.stamp.time);
      if ("seq" in stopped) this.begun.push(runId(run));
      else this.ended.push(stopped);
      return "seq" in stopped ? stopped : [];
    });
  }

  /** A run that someone asks for is not held by a pause that was already there. */
  addRun(birth: Omit<Birth, "seq" | "namespace" | "dueTime">, attempt = 0): Run {
    checkLimit("live_runs_per_job", this.runs.length + 1, "");
    const { namespace, policy } = this.job;
    const detail = { ...birth.detail, manual: true } as const;
    const run = newRun(this.job, { ...birth, seq: this.newId(), namespace, dueTime: this.stamp.time, detail });
    this.runs = admit(this.runs, { ...run, attempt }, policy);
    return this.runs.at(-1) as Run;
  }

  /** Holds the chosen triggers and their runs, as far as a pause covers them. `undefined` stands for no trigger. */
  hold(chosen: (trigger: Trigger | undefined) => boolean = () => true): void {
    for (const trigger of this.triggers) {
      const state = this.#restingState(trigger);
      if (state === "PAUSED" && trigger.state !== state && chosen(trigger)) this.restTrigger(trigger, {});
    }
    this.runs = this.runs.map((run) => {
      const trigger = this.#triggerOf(run);
      if (!this.#isPaused(trigger) || !chosen(trigger)) return run;
      if (run.state === "EXECUTING") this.begun.push(runId(run));
      return run.detail.paused ? run : withDetail(run, { paused: true });
    });
  }

  /** Lets go of whatever no pause covers any more. Returns whether there was any. */
  lift(): boolean {
    const { triggers, runs } = this;
    for (const trigger of triggers) {
      if (trigger.state === "PAUSED" && !this.#isPaused(trigger)) this.restTrigger(trigger, this.#resumed(trigger));
    }
    this.runs = runs.map((run) =>
      run.detail.paused && !this.#isPaused(this.#triggerOf(run)) ? withDetail(run, { paused: undefined }) : run,
    );
    return this.triggers !== triggers || this.runs.some((run, index) => run !== runs[index]);
  }

  /** The job as it is to be stored. One with nothing left to do ends here, or with its last run. */
  finish(): JobState {
    const { triggers } = withoutSpentTriggers(this);
    const isSpent = this.job.deleted || (!this.job.durable && triggers.length === 0);
    const lingers = isSpent && !this.job.deleted && this.runs.length > 0;
    const endedTime = isSpent && !lingers ? this.job.endedTime || this.stamp.time : 0;
    // A lingering job is always written, since the result of its last run may have ended it after it was read.
    const job = endedTime === this.job.endedTime && !lingers ? this.job : { ...this.job, endedTime };
    return { job, triggers, runs: lingers ? this.runs.map(awaited) : this.runs };
  }

  /** The slots of a pause are passed over, unless the trigger is one that catches up. */
  #resumed(trigger: Trigger): Partial<Trigger> {
    const now = this.stamp.time;
    const { progress, spec } = trigger;
    if (trigger.corrupt || spec.misfire.policy === "catchUp" || (progress.next ?? Infinity) > now) return {};
    try {
      const plan = this.plan(spec);
      const step = skipThrough(plan, progress, now);
      if (step.skipped)
        this.ended.push(skipRecord(trigger, this.job.handler, this.newId(), step.skipped, "paused", now));
      return { progress: step.progress, excludedTime: firstExcluded(plan, step.progress, now) };
    } catch {
      // Firing meets the same fault, and reports it.
      return {};
    }
  }

  #triggerOf(run: Run): Trigger | undefined {
    return this.triggers.find((trigger) => trigger.id === run.triggerId);
  }

  #isPaused(trigger: Trigger | undefined): boolean {
    const { groups } = this.#around;
    if (this.job.paused || groups.get(this.job.key.group)?.paused) return true;
    return trigger !== undefined && Boolean(trigger.paused || groups.get(trigger.spec.key.group)?.paused);
  }

  #restingState(trigger: Trigger): TriggerState {
    if (trigger.error !== undefined) return "ERROR";
    if (trigger.progress.next === null) return "COMPLETE";
    return this.#isPaused(trigger) ? "PAUSED" : "WAITING";
  }
}
