// The kinds of load. Each is made in rounds, and has its own namespace or handler.
import { type Job, OverlapPolicy } from "../../gen/detent/v1/job_pb.ts";
import { MisfirePolicy } from "../../gen/detent/v1/schedule_pb.ts";
import type { EDITS } from "./edits.ts";
import type { TenantLimits } from "./evidence.ts";
import { backlog, catchUp, endingEarly, everySecond, interval, once, startedEarlier, type Timing } from "./timings.ts";

/** What a worker asks for. */
export interface Watching {
  namespace: string;
  handler: string;
  capacity: number;
  /** Each has a connection of its own. Default 1. */
  streams?: number;
  /** Sends results to the node that sent the runs. By default they go to another, which costs more. */
  reportsHome?: boolean;
}

export interface Workload extends Watching {
  /** Begins the names of its jobs. */
  name: string;
  round: Recipe[];
  /** The least and the most time from a round's call to a job's first slot. */
  leadMs: [number, number];
  /** The same from a slot to the edit that races it. */
  editMs?: [number, number];
}

export interface Recipe {
  count: number;
  timing(start: number): Timing;
  job?: Partial<Pick<Job, "data" | "atMostOnce" | "retry" | "overlap">>;
  /** With "own", each job has a tenant to itself. */
  tenant?: "own" | "slow" | "quick";
  maySkip?: boolean;
  edit?: keyof typeof EDITS;
}

/** An edit of such a job meets runs that are executing, queued and waiting to retry. */
const restless = { data: { takesMs: "300", failures: "1" } };

/** A mixed round has a few more, which may be skipped, lost or cancelled. */
export const CERTAIN_RUNS_PER_ROUND = 1_000;

/** Every policy and every edit, the inbox included. */
export const MIXED: Workload = {
  name: "mixed",
  namespace: "default",
  handler: "mixed",
  capacity: 500,
  leadMs: [0, 3_000],
  editMs: [-50, 400],
  round: [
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
    { count: 1, timing: endingEarly, job: restless, edit: "renew", maySkip: true },
    { count: 1, timing: catchUp, job: restless, edit: "add jitter" },
    { count: 1, timing: catchUp, job: restless, edit: "add triggers" },
    { count: 1, timing: once, job: restless, edit: "add triggers" },
    { count: 1, timing: once, job: restless, edit: "add triggers by inbox" },
    { count: 1, timing: once, job: { data: { life: "first", failures: "1", permanent: "" } }, edit: "use key again" },
    { count: 1, timing: catchUp, job: restless, edit: "replace group" },
    { count: 1, timing: startedEarlier, job: restless, edit: "backfill", maySkip: true },
  ],
};

/** An edit that comes just after the instant finds such a run still executing. */
const brief = { data: { takesMs: "150" } };

/**
 * Its workers have room to spare and its namespace never uses the inbox, so nodes commit its runs ahead of their time.
 * The edits arrive between that commit and the instant.
 */
export const PUNCTUAL: Workload = {
  name: "punctual",
  namespace: "punctual",
  handler: "punctual",
  capacity: 500,
  leadMs: [500, 2_500],
  editMs: [-130, 10],
  round: [
    { count: 10, timing: once },
    { count: 2, timing: once, job: { atMostOnce: true, retry: undefined } },
    { count: 1, timing: catchUp },
    { count: 2, timing: once, job: brief, edit: "delete" },
    { count: 1, timing: catchUp, job: brief, edit: "delete" },
    { count: 1, timing: once, job: brief, edit: "delete group" },
    { count: 1, timing: once, job: brief, edit: "reschedule" },
    { count: 1, timing: catchUp, job: brief, edit: "reschedule" },
    { count: 1, timing: once, job: brief, edit: "pause" },
    { count: 1, timing: once, tenant: "own", job: brief, edit: "pause tenant" },
    { count: 1, timing: once, tenant: "own", job: brief, edit: "delete tenant" },
    { count: 1, timing: catchUp, job: brief, edit: "pause group", maySkip: true },
    { count: 1, timing: catchUp, job: brief, edit: "add jitter" },
    { count: 1, timing: once, job: brief, edit: "replace group" },
  ],
};

export const TENANT_LIMITS: TenantLimits = { concurrency: 2, gapMs: 50 };

/** "slow" is mostly parked at its concurrency limit, and "quick" at its rate. Their workers are on every node. */
export const TENANTS: Workload = {
  name: "tenants",
  namespace: "tenants",
  handler: "tenants",
  capacity: 3,
  leadMs: [0, 500],
  editMs: [-50, 400],
  round: [
    { count: 5, timing: once, tenant: "slow", job: restless },
    { count: 20, timing: once, tenant: "quick" },
    { count: 1, timing: catchUp, tenant: "quick" },
    { count: 10, timing: once, tenant: "own" },
    { count: 3, timing: once },
    { count: 1, timing: once, tenant: "slow", job: restless, edit: "delete" },
    { count: 1, timing: once, tenant: "slow", job: restless, edit: "change tenant" },
    { count: 1, timing: catchUp, tenant: "own", job: restless, edit: "pause tenant", maySkip: true },
    { count: 1, timing: catchUp, tenant: "own", job: restless, edit: "delete tenant" },
  ],
};

/** As many runs as the cluster can take, at little cost for each. */
export const BURSTS: Workload = {
  name: "burst",
  namespace: "bursts",
  handler: "burst",
  capacity: 10_000,
  reportsHome: true,
  leadMs: [0, 0],
  round: [{ count: 1_000, timing: backlog }],
};

/** Many small workers, each with runs in hand when it loses its node. */
export const CROWD: Workload = {
  name: "crowd",
  namespace: "default",
  handler: "crowd",
  capacity: 2,
  streams: 300,
  leadMs: [0, 0],
  round: [{ count: 600, timing: once, job: { data: { takesMs: "5000" } } }],
};
