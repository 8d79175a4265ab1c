// What the reference model knows. The model's files (state, calls, attempts, audit) import nothing from the server.

interface Policy {
  maxAttempts: number;
  atMostOnce: boolean;
  overlap: "allow" | "skip" | "queueOne" | "cancelEarlier";
}

export interface Definition extends Policy {
  handler: string;
  tenant?: string;
  durable: boolean;
  data: string;
}

export interface Schedule {
  /** Of its trigger: the job's name, a dot, and a letter. */
  name: string;
  slots: number[];
  misfire: "fireOnce" | "skip" | "catchUp";
}

export interface Trigger {
  schedule: Schedule;
  /** The slots that have been neither run nor recorded as skipped. */
  owed: number[];
  paused: boolean;
}

export interface Job {
  name: string;
  /** Absent until it is scheduled, and once it is deleted. */
  definition?: Definition;
  /** Counts the times that it has been created. */
  life: number;
  deleted: boolean;
  paused: boolean;
  version?: bigint;
  triggers: Trigger[];
  /** Those of its triggers, and those that have run their course. */
  schedules: Schedule[];
  /** For each name that a repeating trigger has had since the last delete, the latest trigger with it. */
  marks: Map<string, Trigger>;
  /** It outlives a delete, for the attempts that had begun. */
  policy?: Policy;
}

export interface Run {
  id: string;
  job: Job;
  life: number;
  trigger?: Trigger;
  handler: string;
  /** The one that its latest attempt was delivered for. While it waits, it has its job's. */
  tenant?: string;
  state: "WAITING" | "EXECUTING" | "SUCCEEDED" | "FAILED" | "CANCELLED" | "LOST";
  manual: boolean;
  /** Its job does not overlap. */
  exclusive: boolean;
  attempt: number;
  failures: number;
  losses: number;
  /** It may start from the first time and must from the second, since backoff has jitter. */
  ready: [number, number];
  held: boolean;
  stopped?: "quietly" | "abort";
}

export interface Stream {
  id: number;
  handlers: string[];
  capacity: number;
  open: boolean;
  /** When its attempts stop being valid. */
  leaseEnd: number;
}

export interface Attempt {
  token: string;
  run: Run;
  number: number;
  stream: Stream;
  deadline: number;
  state: "current" | "reported" | "released" | "lapsed";
  toldToStop: boolean;
}

/** 0 is no limit. */
export interface Limits {
  concurrency: number;
  tenantConcurrency: number;
  /** The time between two starts of one tenant. */
  tenantGapMs: number;
}

export const TIMEOUT_MS = 25_000;
export const BACKOFF_MS = 2000;
export const GRACE_MS = 10_000;

export const groupOf = (name: string) => name.charAt(0);
export const jobOf = (triggerName: string) => triggerName.slice(0, -2);
export const isLiveRun = (run: Run) => run.state === "WAITING" || run.state === "EXECUTING";

export class Model {
  now: number;
  readonly jobs = new Map<string, Job>();
  readonly runs = new Map<string, Run>();
  readonly attempts = new Map<string, Attempt>();
  readonly streams = new Map<number, Stream>();
  /** "group a", "tenant t", "handler x" and "namespace". */
  readonly pauses = new Set<string>();
  readonly limits = new Map<string, Limits>();
  /** By handler, when each tenant last began an attempt under the present rate. */
  readonly lastStarts = new Map<string, Map<string, number>>();
  /** The ids of the records of skips. */
  readonly skips = new Set<string>();
  /** Triggers that the latest call removed, whose slots that were due must be recorded. */
  readonly removed: Trigger[] = [];
  /** Triggers that the latest call let go. */
  readonly resumed = new Set<Trigger>();
  nodeStartedAt = 0;
  crashedAt = 0;
  /** How often each thing has happened, to show that a test reached it. */
  readonly tally: Record<string, number>;

  constructor(now: number, tally: Record<string, number>) {
    this.now = now;
    this.tally = tally;
  }

  count(what: string): void {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  job(name: string): Job {
    if (!this.jobs.has(name))
      this.jobs.set(name, {
        name,
        life: 0,
        deleted: false,
        paused: false,
        triggers: [],
        schedules: [],
        marks: new Map(),
      });
    return this.jobs.get(name);
  }

  trigger(name: string): Trigger | undefined {
    return this.job(jobOf(name)).triggers.find((trigger) => trigger.schedule.name === name);
  }

  liveRuns(job?: Job): Run[] {
    return [...this.runs.values()].filter((run) => isLiveRun(run) && (!job || run.job === job));
  }

  current(stream?: Stream): Attempt[] {
    return [...this.attempts.values()].filter(
      (each) => each.state === "current" && (!stream || each.stream === stream),
    );
  }

  exists(job: Job): boolean {
    if (!job.definition) return false;
    return job.definition.durable || job.triggers.length > 0 || this.liveRuns(job).some((run) => !run.stopped);
  }

  isPaused(job: Job, trigger?: Trigger): boolean {
    const own = trigger?.paused && job.triggers.includes(trigger);
    const wide = [`group ${groupOf(job.name)}`, `tenant ${job.definition?.tenant}`];
    return own || job.paused || wide.some((each) => this.pauses.has(each));
  }

  isHandlerPaused(handler: string): boolean {
    return this.pauses.has("namespace") || this.pauses.has(`handler ${handler}`);
  }

  addRun(id: string, job: Job, rest: Partial<Run>): Run {
    const { handler, overlap } = job.definition;
    const run: Run = {
      id,
      job,
      life: job.life,
      handler,
      state: "WAITING",
      manual: false,
      exclusive: overlap !== "allow",
      attempt: 0,
      failures: 0,
      losses: 0,
      ready: [this.now, this.now],
      held: false,
      ...rest,
    };
    this.runs.set(id, run);
    return run;
  }

  /** Returns the ids of those that had begun. */
  stop(runs: Run[], how: Run["stopped"]): string[] {
    for (const run of runs) {
      if (run.state === "WAITING") run.state = "CANCELLED";
      else if (run.stopped !== "abort") run.stopped = how;
    }
    return begunAmong(runs);
  }
}

export const begunAmong = (runs: Run[]) => runs.filter((run) => run.state === "EXECUTING").map((run) => run.id);
