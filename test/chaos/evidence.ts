// What clients saw. Times are epoch milliseconds on the host's true clock, which MySQL shares.

/** Occurrences whose scheduling was acknowledged. The producer works them out itself. */
export interface Plan {
  job: string;
  times: number[];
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
  job: string;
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
  job: string;
  scheduledAt: number;
  state: string;
  reason: string;
  attempts: { number: number; startedAt: number; endedAt?: number; outcome: string }[];
  skipped?: { count: number; lastAt: number };
}

export interface Evidence {
  plans: Plan[];
  deliveries: Delivery[];
  answers: Answer[];
  history: Recorded[];
  /** The triggers and live runs that remained after the cluster had been left to settle. */
  leftovers: string[];
  /** Errors that no fault excuses: INTERNAL, a refusal of good input, a process that died by itself. */
  surprises: string[];
}
