import { sql } from "kysely";
import { withRowlessTrigger } from "../../domain/job-state.ts";
import { LIVE_STATES } from "../../domain/run.ts";
import type { Trigger, TriggerState } from "../../domain/trigger.ts";
import { allOf, type Condition, equals } from "../conditions.ts";
import { idList, rows, type Session, textList } from "../database.ts";
import { findJobsById } from "../jobs.ts";
import { triggerIsLive } from "../liveness.ts";
import { findRuns } from "../runs.ts";
import { amongTriggers, findTriggers, findTriggersOfJobs } from "../triggers.ts";
import { type Listing, type ListingSource, listFrom, loadBy, type PageRequest } from "./listing.ts";

export interface TriggerFilter {
  namespace: string;
  /** The job's. */
  group?: string;
  handler?: string;
  tenant?: string;
  state?: TriggerState;
  /** Inclusive. */
  nextFrom?: number;
  /** Exclusive. */
  nextBefore?: number;
}

const STATES: TriggerState[] = ["WAITING", "ACQUIRED", "BLOCKED", "PAUSED", "COMPLETE", "ERROR"];

/** Sorting the triggers of this many jobs is quicker than looking for them among all the others. */
const FEW_JOBS = 1000;

/** The tests of a filter's group, handler and tenant, on a row `x` of QRTZ_TRIGGERS. */
export function triggerMatches({ group, handler, tenant }: TriggerFilter): (Condition | undefined)[] {
  const ofJob = (column: string) => `(SELECT ${column} FROM DETENT_JOBS j WHERE j.JOB_ID = x.JOB_ID)`;
  return [equals("JOB_GROUP", group), equals(ofJob("HANDLER"), handler), equals(ofJob("TENANT"), tenant)];
}

/** Soonest first. Those that will not fire again come last. */
export async function* listTriggers(session: Session, filter: TriggerFilter, page: PageRequest): Listing<Trigger> {
  const { namespace, state, nextFrom, nextBefore } = filter;
  const states = state ? [state] : STATES;
  const jobIds = await findFewJobs(session, filter);
  const ranges = jobIds
    ? [sql`JOB_ID IN ${idList(jobIds)} AND TRIGGER_STATE IN ${textList(states)}`]
    : states.map((each) => sql`TRIGGER_STATE = ${each} AND SCHED_NAME = ${namespace}`);

  const source = (when: Condition, order: string[]): ListingSource<Trigger> => ({
    table: "QRTZ_TRIGGERS",
    index: jobIds ? "PRIMARY" : "IDX_TRIGGERS_DUE",
    ranges: ranges.map((range) => allOf([range, when])),
    order: [...order, "FIRE_PRIORITY DESC", "CROWD_RANK", "JOB_ID", "TRIGGER_ID"],
    keep: [...triggerMatches(filter), triggerIsLive(session, "x")],
    async load(keys) {
      const refs = keys.map((key) => ({ jobId: Number(key.JOB_ID), id: Number(key.TRIGGER_ID) }));
      const found = await findTriggers(session, amongTriggers(session, refs), false);
      const byId = new Map(found.filter((each) => states.includes(each.state)).map((each) => [each.id, each]));
      return refs.map(({ id }) => byId.get(id));
    },
  });
  const inTime = sql`
    NEXT_FIRE_TIME >= ${nextFrom ?? Number.MIN_SAFE_INTEGER} AND NEXT_FIRE_TIME < ${nextBefore ?? Number.MAX_SAFE_INTEGER}`;
  const sources = [source(inTime, ["NEXT_FIRE_TIME"])];
  if (nextFrom === undefined && nextBefore === undefined) {
    sources.push(source(sql`NEXT_FIRE_TIME IS NULL`, []));
    if (states.includes("COMPLETE")) sources.push(rowlessTriggers(session, filter, jobIds));
  }
  return yield* listFrom(session, sources, page);
}

/** A bare one-shot loses its row as it fires, and is found through its run until that ends. */
function rowlessTriggers(
  session: Session,
  filter: TriggerFilter,
  jobIds: number[] | undefined,
): ListingSource<Trigger> {
  const { namespace, group, handler, tenant } = filter;
  const path = jobIds
    ? { index: "IDX_RUNS_JOB", ranges: [sql`JOB_ID IN ${idList(jobIds)}`], order: ["JOB_ID", "RUN_SEQ"] }
    : {
        index: "IDX_RUNS_QUEUE",
        ranges: LIVE_STATES.map((state) => sql`STATE = ${state} AND SCHED_NAME = ${namespace}`),
        order: ["HANDLER", "TENANT", "DUE_TIME", "PRIORITY DESC", "RUN_SEQ"],
      };
  const isOneShotOfJob = sql`(
    SELECT ONE_SHOT_ID FROM DETENT_JOBS j WHERE j.JOB_ID = x.JOB_ID AND ${allOf([equals("JOB_GROUP", group), equals("j.HANDLER", handler), equals("j.TENANT", tenant)])}
  ) = x.TRIGGER_ID`;
  const load = loadBy("RUN_SEQ", async (seqs: number[]) => {
    const runs = [...(await findRuns(session, seqs)).values()];
    const ids = runs.map((run) => run.jobId);
    const stored = Map.groupBy(await findTriggersOfJobs(session, ids, false), (trigger) => trigger.jobId);
    const triggers = (await findJobsById(session, namespace, ids)).flatMap((job) =>
      withRowlessTrigger(job, stored.get(job.id) ?? []),
    );
    const rowless = new Map(triggers.filter((trigger) => trigger.isRowless).map((trigger) => [trigger.id, trigger]));
    // An attempt that a reschedule stopped may still be executing beside the trigger's own run.
    const own = runs.filter((run) => rowless.get(run.triggerId)?.progress.previous === run.scheduledTime);
    return new Map(own.map((run) => [run.seq, rowless.get(run.triggerId) as Trigger]));
  });
  return { table: "DETENT_RUNS", ...path, keep: [isOneShotOfJob], load };
}

/** The jobs of the filter's tenant, group or handler, if any has few. */
export async function findFewJobs(session: Session, filter: TriggerFilter): Promise<number[] | undefined> {
  const narrowings = [
    ["DETENT_TENANT_JOBS", "IDX_TENANT_JOBS", sql`1 = 1`, equals("TENANT", filter.tenant)],
    ["DETENT_JOBS", "IDX_JOBS_GROUP", sql`IS_DELETED = 0 AND IS_DURABLE IN (0, 1)`, equals("JOB_GROUP", filter.group)],
    ["DETENT_JOBS", "IDX_JOBS_HANDLER", sql`ENDED_TIME = 0`, equals("HANDLER", filter.handler)],
  ] as const;
  for (const [table, index, mayLive, condition] of narrowings) {
    if (!condition) continue;
    const query = sql<{ JOB_ID: number }>`
      SELECT JOB_ID FROM ${sql.raw(table)} ${session.dialect.use(index)}
      WHERE SCHED_NAME = ${filter.namespace} AND ${mayLive} AND ${condition} LIMIT ${sql.lit(FEW_JOBS + 1)}`;
    const found = await rows(session, query);
    if (found.length <= FEW_JOBS) return found.map((row) => row.JOB_ID);
  }
  return undefined;
}
