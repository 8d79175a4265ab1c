import { invalid } from "../../errors.ts";
import { checkLimit } from "../../limits.ts";
import { type Plan, ScheduleError } from "../../schedule/index.ts";
import type { EditAction, EditRecord } from "../audit.ts";
import type { Job, JobBrief, Stamp } from "../job.ts";
import { bareOneShotTime, isLive, isSpent, type JobState, needsRow } from "../job-state.ts";
import { keyText } from "../key.ts";
import { type Circumstances, type Hindrance, hindrancesOf, otherwise, pauseCause } from "../ledger/hindrances.ts";
import { markOf } from "../ledger/marks.ts";
import { SlotLedger } from "../ledger/slot-ledger.ts";
import { type Calendars, planOf } from "../plans.ts";
import { type EndedRun, isLiveRun, type Occurrence, type Run, type RunDetail, runId } from "../run.ts";
import { admit, type Birth, markAwaited, newRun, skipRecord, stop, withDetail } from "../run-lifecycle.ts";
import type { Group } from "../settings.ts";
import type { Mark, Trigger, TriggerSpec } from "../trigger.ts";

/** How many repeating triggers that are gone a job remembers. */
const REPEATING_MARKS_KEPT = 1000;

export interface Surroundings extends Circumstances {
  calendars: Calendars;
  groups: Map<string, Group>;
  /** Those that are paused, among the tenants of the jobs in hand. */
  pausedTenants: Map<string, Stamp>;
  /** What became of a slot through this instant may no longer be on record. */
  forgottenThrough: number;
  /** The ids, as they would be without jitter, of the ended runs for the one-shot times that the commands name. */
  endedRunIds: Set<string>;
  newId(): number;
}

export interface RememberedJob extends JobState {
  /** Of one-shot times, only those that the commands could concern. */
  marks: readonly Mark[];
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
export class JobDraft implements RememberedJob {
  job: Job;
  triggers: readonly Trigger[];
  runs: readonly Run[];
  marks: readonly Mark[];
  /** The job before this command. */
  readonly original: JobState;
  readonly stamp: Stamp;
  /** When the request was made, which through the inbox may be long before `stamp`. */
  readonly madeTime: number;
  readonly surroundings: Surroundings;
  readonly ended: EndedRun[] = [];
  readonly audit: EditRecord[] = [];
  /** The executing runs among those that the command stopped. */
  readonly begun: string[] = [];

  constructor(state: RememberedJob, stamp: Stamp, madeTime: number, surroundings: Surroundings) {
    ({ job: this.job, triggers: this.triggers, runs: this.runs, marks: this.marks } = state);
    this.original = state;
    this.stamp = stamp;
    this.madeTime = madeTime;
    this.surroundings = surroundings;
    this.#dropSpentTriggers();
  }

  /** Whether callers can see the job. */
  get live(): boolean {
    return isLive(this);
  }

  /** Whether its life goes on. A run that was retried after the end makes it visible, and does not undo that end. */
  get inLife(): boolean {
    if (this.runs.length === 0) return this.live;
    return isLive({ job: this.job, triggers: this.triggers, runs: this.runs.filter((run) => !run.detail.revived) });
  }

  newId(): number {
    return this.surroundings.newId();
  }

  plan(spec: TriggerSpec): Plan {
    return planOf(spec, this.surroundings.calendars);
  }

  /** Changes the job as an edit does: with a new etag, and the editor's name. */
  revise(change: Partial<Job> = {}): void {
    this.job = { ...this.job, ...change, revision: this.newId(), edited: this.stamp };
  }

  record(action: EditAction, subject = "", droppedFireTime: number | null = null): void {
    const { id: jobId, namespace } = this.job;
    this.audit.push({ ...this.stamp, id: this.newId(), namespace, jobId, action, subject, droppedFireTime });
  }

  /** Adds a trigger, or puts it in the place of the one with its id. */
  putTrigger(trigger: Trigger): Trigger {
    const index = this.triggers.findIndex(({ id }) => id === trigger.id);
    this.triggers = index < 0 ? [...this.triggers, trigger] : this.triggers.with(index, trigger);
    return trigger;
  }

  /** Takes the trigger out of the job, and remembers how far it came. */
  keepOnlyMark(trigger: Trigger): void {
    this.triggers = this.triggers.filter((each) => each.id !== trigger.id);
    this.remember(trigger);
  }

  removeTrigger(trigger: Trigger, action: "replaced" | "rescheduled" | "unscheduled"): void {
    this.keepOnlyMark({ ...trigger, mark: this.skipOwedSlots(trigger, action) });
    // After a reschedule the work is still wanted, and it may be the handler itself that asked.
    this.stopRuns((run) => this.isRunOf(trigger, run), action, action === "unscheduled");
    this.noteReplaced(trigger.id);
    this.record(action, keyText(trigger.spec.key), trigger.progress.next);
  }

  /**
   * Gives `work` a ledger of the trigger's slots, whose records go to history. Returns undefined if the trigger cannot
   * be evaluated: firing meets the same fault, and reports it.
   */
  account<T>(trigger: Trigger, work: (ledger: SlotLedger, plan: Plan) => T): T | undefined {
    if (trigger.corrupt) return undefined;
    const records: EndedRun[] = [];
    try {
      const plan = this.plan(trigger.spec);
      const ledger = new SlotLedger(trigger, plan, (skipped, cause) =>
        records.push(skipRecord(trigger, this.job, this.newId(), skipped, cause, this.stamp.time)),
      );
      const result = work(ledger, plan);
      this.ended.push(...records);
      return result;
    } catch (error) {
      if (error instanceof ScheduleError) return undefined;
      throw error;
    }
  }

  /** Why the slots that this edit takes from a trigger did not run: what held them, or else the edit. */
  causesOfDropping(trigger: Trigger, action: string): Hindrance[] {
    // As at a resume, a pause that stands also answers for the slots that were owed when it began.
    const hold = trigger.state === "PAUSED" ? trigger.hold : undefined;
    const last = otherwise(hold ? pauseCause(hold) : { reason: "edit", subject: action, by: this.stamp });
    return [...hindrancesOf(trigger, this.original.job, this.surroundings), last];
  }

  /** Records every slot that had passed when the request was made and is not accounted for, and returns the trigger's mark after that. */
  skipOwedSlots(trigger: Trigger, action: string): number | undefined {
    if (trigger.state === "COMPLETE") return trigger.mark;
    const mark = this.account(trigger, (ledger) => {
      ledger.skip(this.madeTime, this.causesOfDropping(trigger, action));
      return ledger.mark;
    });
    return mark ?? trigger.mark;
  }

  remember(trigger: Trigger): void {
    const mark = markOf(trigger, this.stamp.time);
    if (mark) this.putMark(mark);
  }

  putMark(mark: Mark): void {
    const isSame = (each: Mark) => each.triggerId === mark.triggerId && each.oneShotTime === mark.oneShotTime;
    this.marks = [...this.marks.filter((each) => !isSame(each)), mark];
  }

  /** Whether a slot has had a run, with jitter or without. */
  hasRun(occurrence: Occurrence): boolean {
    const id = runId(occurrence);
    const isOfSlot = (run: Run | EndedRun) =>
      runId({ ...run, scheduledTime: run.detail.slot ?? run.scheduledTime }) === id;
    return (
      this.surroundings.endedRunIds.has(id) ||
      [...this.runs, ...this.ended].some((run) => runId(run) === id || isOfSlot(run))
    );
  }

  /** A trigger may have the id of one in an earlier life, whose runs are not its own. */
  isRunOf(trigger: Trigger, run: Run): boolean {
    return run.triggerId === trigger.id && run.life === this.job.life;
  }

  /** Keeps the results of the attempts that are executing from acting on the job's data, or on a trigger. */
  noteReplaced(what: "data" | number): void {
    if (this.runs.length === 0) return;
    this.runs = this.runs.map((run) => {
      if (run.state !== "EXECUTING") return run;
      const { replaced } = run.detail;
      const others = (replaced?.triggerIds ?? []).filter(
        (id) => id !== what && (id === run.triggerId || this.triggers.some((trigger) => trigger.id === id)),
      );
      const change: RunDetail["replaced"] = what === "data" ? { data: true } : { triggerIds: [...others, what] };
      return withDetail(run, { replaced: { ...replaced, ...change } });
    });
  }

  stopRuns(chosen: (run: Run) => boolean, action: string, abort: boolean): void {
    this.runs = this.runs.flatMap((run) => {
      if (!chosen(run)) return run;
      const stopped = stop(run, `${action} by ${this.stamp.actor}`, abort, this.stamp.time);
      if (isLiveRun(stopped)) this.begun.push(runId(run));
      else this.ended.push(stopped);
      return isLiveRun(stopped) ? stopped : [];
    });
  }

  /** Adds a run that someone asks for. `life` is the one that it belongs to. */
  addRun(
    birth: Omit<Birth, "seq" | "namespace" | "dueTime">,
    life: Pick<JobBrief, "id" | "life" | "handler" | "tenant" | "policy"> = this.job,
    attempt = 0,
  ): Run {
    checkLimit("live_runs_per_job", this.runs.length + 1, "");
    const { namespace, policy } = this.job;
    const detail = { ...birth.detail, manual: true } as const;
    const run = newRun(life, { ...birth, seq: this.newId(), namespace, dueTime: this.stamp.time, detail });
    this.runs = admit(this.runs, { ...run, attempt }, policy);
    return this.runs.at(-1) as Run;
  }

  /** The job as it is to be stored. */
  finish(): RememberedJob {
    this.#dropSpentTriggers();
    const { job, triggers } = this;
    const bare = triggers.find((trigger) => bareOneShotTime(trigger) !== undefined);
    const oneShot = bare && { id: bare.id, at: bare.progress.start };
    const endedTime = this.live ? 0 : job.endedTime || this.stamp.time;
    const isAsRead = endedTime === job.endedTime && oneShot?.id === job.oneShot?.id && oneShot?.at === job.oneShot?.at;
    // A finished trigger's row is deleted when its last run ends, so that run must say so.
    const lingering = triggers.filter((trigger) => trigger.state === "COMPLETE" && needsRow(trigger));
    const runs =
      lingering.length === 0
        ? this.runs
        : this.runs.map((run) => (lingering.some(({ id }) => id === run.triggerId) ? markAwaited(run) : run));
    return { job: isAsRead ? job : { ...job, oneShot, endedTime }, triggers, runs, marks: this.#boundedMarks() };
  }

  #dropSpentTriggers(): void {
    for (const trigger of this.triggers) if (isSpent(trigger, this.runs)) this.keepOnlyMark(trigger);
  }

  #boundedMarks(): readonly Mark[] {
    if (this.marks.length <= REPEATING_MARKS_KEPT) return this.marks;
    const repeating = this.marks.filter((mark) => mark.oneShotTime === undefined);
    const oldest = new Set(repeating.sort((a, b) => b.renewedTime - a.renewedTime).slice(REPEATING_MARKS_KEPT));
    return this.marks.filter((mark) => !oldest.has(mark));
  }
}
