// What clients saw. Times are epoch milliseconds on the host's true clock, which MySQL shares.

/** Occurrences whose scheduling was acknowledged. The producer works them out itself. */
export interface Plan {
  /** The name of its trigger, which is the job's unless the job has several. */
  trigger: string;
  /** Slots, before jitter. */
  times: number[];
  jitterMs?: number;
  /** The `life` in its job's data, which tells one use of a key from another. */
  life?: string;
  /** The tenants that its job has had. */
  tenants?: string[];
  /** An edit added the slots from this time on. Those that passed before it was answered may not be owed. */
  addedTimes?: { from: number; answeredAt: number };
  /** A backfill may run a slot that was skipped. */
  backfilled?: boolean;
  /** The edit that was acknowledged for it, to be counted. */
  edit?: string;
  atMostOnce: boolean;
  /** Its misfire or overlap policy, or a pause, lets an occurrence be skipped. */
  maySkip: boolean;
  /** The acknowledged edit that stopped it. */
  stop?: Stop;
}

export interface Stop {
  kind: "delete" | "reschedule" | "pause";
  answeredAt: number;
  begunRunIds: string[];
  /** When the resume of a pause was first sent. */
  liftedAt?: number;
}

export interface Delivery {
  runId: string;
  attempt: number;
  token: string;
  trigger: string;
  life?: string;
  tenant?: string;
  scheduledAt: number;
  receivedAt: number;
}

export interface Answer {
  token: string;
  succeeded: boolean;
  firstSentAt: number;
  accepted: boolean;
}

/** A run or a record of skips, as ListRuns gives it at the end. */
export interface Recorded {
  runId: string;
  trigger: string;
  scheduledAt: number;
  state: string;
  reason: string;
  attempts: { number: number; startedAt: number; endedAt?: number; outcome: string }[];
  skipped?: { count: number; lastAt: number };
}

/** What each tenant was allowed throughout. Those of a handler with no limits have one run each. */
export interface TenantLimits {
  concurrency: number;
  /** The time between two starts. */
  gapMs: number;
}

export interface Evidence {
  tenantLimits: TenantLimits;
  plans: Plan[];
  deliveries: Delivery[];
  answers: Answer[];
  history: Recorded[];
  /** The triggers and live runs that remained after the cluster had been left to settle. */
  leftovers: string[];
  /** Errors that no fault excuses: INTERNAL, a refusal of good input, a process that died by itself. */
  surprises: string[];
}
