import type { Run } from "../../domain/run.ts";
import { isPaused, isUnderLimit } from "../../domain/settings.ts";
import { inTurnsOfTenants } from "../../domain/tenant-turns.ts";
import type { Trigger } from "../../domain/trigger.ts";
import type { Owner } from "../crowd-ranks.ts";
import { type Assignment, batchSizeOf } from "../dispatch/assignment.ts";
import { claimQueuedRuns } from "../dispatch/claim.ts";
import type { TurnResult } from "../dispatch/dispatcher.ts";
import type { Transaction } from "../transaction.ts";
import { type AcquirePlan, type Acquisition, acquireTriggers, lockAcquiredTriggers } from "./acquire.ts";
import { TriggerFirer } from "./trigger-firer.ts";

/** What one pass of the fire loop is to do. */
export interface PassPlan {
  /** The handlers whose queued runs to claim. */
  claim: string[];
  /** Handlers with queued runs that this pass leaves, which new runs must not overtake. */
  waitingHandlers: ReadonlySet<string>;
  /** The fire times of this node's ACQUIRED triggers. Those that have come due are fired. */
  acquired: readonly number[];
  /** Present if the pass is to acquire WAITING triggers. */
  acquire?: AcquirePlan;
  /** Whether it may commit runs ahead of their time. */
  commitsAhead?: boolean;
}

export interface PassResult extends TurnResult {
  now: number;
  /** Every trigger that this node had acquired for a time up to `now` has been fired. */
  firedAllAcquired: boolean;
  acquisition: Acquisition;
  /** The fire times of the triggers that it left ACQUIRED. */
  acquiredTimes: number[];
  /** The triggers that went to ERROR. */
  broken: Trigger[];
  /** How many triggers and runs it handled. */
  size: number;
}

/** The work of one transaction: claim queued runs, acquire triggers, fire those that are due, and start their runs. */
export async function runPass(tx: Transaction, plan: PassPlan, assignment: Assignment): Promise<PassResult> {
  const nextClaims = await claimQueuedRuns(tx, plan.claim, assignment);
  const claimed = assignment.assigned.length;

  const batchSize = batchSizeOf(tx);
  const earlier = await lockAcquiredTriggers(tx, plan.acquired, batchSize);
  const taken = earlier.due.length;
  const acquisition: Acquisition = plan.acquire
    ? await acquireTriggers(tx, plan.acquire, batchSize - taken, () => assignment.room() - taken)
    : { kind: "not tried" };
  const found = acquisition.kind === "acquired" ? acquisition : { due: [], soon: [], isBehind: false };
  const due = [...earlier.due, ...found.due];
  // An observer would hear of a run that was committed ahead before its time.
  const commitsAhead = plan.commitsAhead && !tx.isObserved && found.soon.length > 0 && assignment.hasSpareRoom();
  const [firer] = await Promise.all([
    TriggerFirer.load(tx, due, commitsAhead ? found.soon : []),
    due.length > 0 && assignment.readInbox(),
  ]);

  // A new run starts at once, which saves a write, unless it must queue behind a pause, a limit or older runs.
  const settings = await tx.settings();
  const waiting = new Set([...plan.waitingHandlers, ...nextClaims.keys()]);
  const mayStart = (owner: Owner) =>
    !isPaused(settings, owner.handler) && !isUnderLimit(settings, owner) && !waiting.has(owner.handler);
  const start = (runs: Run[]) => {
    for (const run of inTurnsOfTenants(runs))
      if (run.state === "QUEUED" && mayStart(run)) assignment.offer(run, firer.jobOf(run));
  };
  const free: Trigger[] = [];
  for (const trigger of due) {
    const job = firer.jobOf(trigger);
    if (!job || !assignment.waitsForInbox(job, trigger.spec.key)) free.push(trigger);
    else tx.triggers.put(trigger.id, trigger, { ...trigger, state: "WAITING", acquiredBy: undefined });
  }
  fireDue(firer, free, start, found.isBehind ? 0 : batchSize);

  const acquiredTimes: number[] = [];
  for (const trigger of found.soon) {
    const job = commitsAhead ? firer.jobOf(trigger) : undefined;
    if (job && mayStart(job) && assignment.offerAhead(job, () => firer.fireAhead(trigger))) continue;
    tx.triggers.put(trigger.id, trigger, { ...trigger, state: "ACQUIRED", acquiredBy: tx.context.name });
    acquiredTimes.push(trigger.progress.next ?? tx.now);
  }
  await assignment.write();
  const { now, changedRuns } = tx;
  const { broken } = firer;
  const { metInbox } = assignment;
  const didWork = changedRuns || assignment.postponedTenants || broken.length + acquiredTimes.length > 0;
  const size = claimed + due.length + found.soon.length;
  const firedAllAcquired = earlier.foundAll;
  return {
    now,
    nextClaims,
    firedAllAcquired,
    acquisition,
    acquiredTimes,
    broken,
    size,
    changedRuns,
    didWork,
    metInbox,
  };
}

/** Fires each trigger, and then again those whose slots come faster than passes do, while there are under `most` fires. */
function fireDue(firer: TriggerFirer, due: Trigger[], start: (runs: Run[]) => void, most: number): void {
  let [round, fires] = [due, 0];
  do {
    const after = round.map((trigger) => firer.fire(trigger));
    start(firer.takeNewRuns());
    fires += round.length;
    round = after.filter((trigger) => firer.isDueAgain(trigger));
  } while (round.length > 0 && fires < most);
}
