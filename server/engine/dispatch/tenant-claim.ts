// One claim's choice among the tenants of a handler, within their limits.
//
// The claim locks the queues that have been ready longest, and deals its places among them in rounds. A queue that got a
// place goes to the back. One that is at a limit is parked: its row gets a later time, and its runs are not touched.
// No count of attempts is stored. They are counted under the row's lock, which every start of a limited tenant holds.

import { type Pace, paceOf, RATE_SLACK_MS } from "../../domain/rate.ts";
import type { Run } from "../../domain/run.ts";
import { type HandlerSettings, limitsTenants } from "../../domain/settings.ts";
import { inTurns } from "../../domain/tenant-turns.ts";
import { lockReadyRuns, tryLockQueuedRuns } from "../../store/runs.ts";
import {
  countExecutingByTenant,
  deleteQueues,
  findFirstReadyTime,
  lacksQueueForNoTenant,
  lockReadyQueues,
  peekAtQueues,
  type QueuedRun,
  saveQueues,
  type TenantQueue,
} from "../../store/tenant-queues.ts";
import type { Transaction } from "../transaction.ts";

/** A claim reads this many more queues than it has places, to find those that are owed a turn. */
const LOOK_PAST = 32;
/** The end of an attempt wakes a queue that is parked at its concurrency limit. Should that be missed, this does. */
const PARKED_MS = 1000;

export interface TenantClaim {
  /** Locked, and in the order in which to offer them. */
  runs: Run[];
  /** Call it once they have been offered. `nextTime` is when to claim again, and `postponed` whether any queue was put off. */
  finish(): Promise<{ nextTime: number; postponed: boolean }>;
}

/** A queue, and what the claim has learned of it. */
interface Lane {
  queue: TenantQueue;
  /** How many more attempts its concurrency limit allows. */
  room: number;
  pace: Pace;
  /** Its first runs, of which there is always one more than may start, if it has that many. Unread at a limit. */
  front?: QueuedRun[];
  /** Those of `front` that are due, and within its limits. */
  startable: QueuedRun[];
}

const allowedBy = ({ room, pace }: Lane): number => Math.max(0, Math.min(room, pace.count));

export async function claimAmongTenants(
  tx: Transaction,
  handler: string,
  places: number,
  limits: HandlerSettings | undefined,
): Promise<TenantClaim> {
  const { namespace, now } = tx;
  const [queues, lacksOne] = await Promise.all([
    lockReadyQueues(tx, namespace, handler, now, places + LOOK_PAST),
    lacksQueueForNoTenant(tx, namespace, handler, now),
  ]);
  const findNextTime = async () => {
    const time = await findFirstReadyTime(tx, namespace, handler);
    // A retry can wait for the poll. A time that is given keeps the handler's new runs from starting as they fire.
    return time <= now || limitsTenants(limits) ? time : Infinity;
  };
  if (queues.every(({ tenant }) => tenant === "")) {
    await deleteQueues(tx, namespace, queues);
    const [runs, nextTime] = await Promise.all([lockReadyRuns(tx, namespace, handler, now, places), findNextTime()]);
    return { runs, finish: async () => ({ nextTime: runs.length === places ? now : nextTime, postponed: false }) };
  }

  const added = lacksOne ? [{ handler, tenant: "", readyTime: now, turn: 0, nextStartTime: 0 }] : [];
  const lanes = await lanesOf(tx, handler, [...queues, ...added], limits);
  await readFronts(tx, handler, lanes, places);
  const { owed = [], served = [] } = Object.groupBy(lanes, ({ queue }) => (queue.turn === 0 ? "owed" : "served"));
  const dealt = inTurns([...owed, ...served].map((lane) => lane.startable.map(({ seq }) => ({ lane, seq })))).slice(
    0,
    places,
  );
  const locked = await tryLockQueuedRuns(
    tx,
    dealt.map(({ seq }) => seq),
  );
  // An edit may have moved a run since the index was read.
  for (const { lane, seq } of dealt) {
    const run = locked.get(seq);
    if (run?.handler !== handler || (run.tenant ?? "") !== lane.queue.tenant || run.dueTime > now) locked.delete(seq);
  }
  return {
    runs: dealt.flatMap(({ seq }) => locked.get(seq) ?? []),
    async finish() {
      const moved = moveQueues(tx, lanes, dealt, locked);
      const kept = moved.filter(({ readyTime }) => readyTime < Infinity);
      await deleteQueues(
        tx,
        namespace,
        moved.filter(({ readyTime }) => readyTime === Infinity),
      );
      await saveQueues(
        tx,
        namespace,
        kept.filter((queue) => !queues.includes(queue)),
      );
      const nextTime = kept.some(({ readyTime }) => readyTime <= now) ? now : await findNextTime();
      return { nextTime, postponed: moved.some(({ readyTime }) => readyTime > now) };
    },
  };
}

async function lanesOf(
  tx: Transaction,
  handler: string,
  queues: TenantQueue[],
  limits: HandlerSettings | undefined,
): Promise<Lane[]> {
  const { maxConcurrencyPerTenant: most, ratePerTenant = 0, ratePeriodMs = 0 } = limits ?? {};
  const tenants = queues.flatMap(({ tenant }) => tenant || []);
  const executing = most ? await countExecutingByTenant(tx, tx.namespace, handler, tenants) : undefined;
  return queues.map((queue) => ({
    queue,
    room: most && queue.tenant ? most - (executing?.get(queue.tenant) ?? 0) : Infinity,
    pace: paceOf(queue.tenant ? ratePerTenant : 0, ratePeriodMs, queue.nextStartTime, tx.now),
    startable: [],
  }));
}

/** Reads as deep into the queues as it takes to fill the places. What short queues leave over goes to the long ones. */
async function readFronts(tx: Transaction, handler: string, lanes: Lane[], places: number): Promise<void> {
  let open = lanes.filter((lane) => allowedBy(lane) > 0);
  for (let [depth, left] = [0, places]; open.length > 0 && left > 0; ) {
    depth = Math.min(depth + Math.ceil(left / open.length), Math.max(...open.map(allowedBy)));
    const tenants = open.map(({ queue }) => queue.tenant);
    const fronts = await peekAtQueues(tx, tx.namespace, handler, tenants, depth + 1);
    for (const lane of open) {
      lane.front = fronts.get(lane.queue.tenant) ?? [];
      lane.startable = lane.front.slice(0, Math.min(depth, allowedBy(lane))).filter((run) => run.dueTime <= tx.now);
    }
    open = open.filter((lane) => allowedBy(lane) > depth && (lane.front?.[depth]?.dueTime ?? Infinity) <= tx.now);
    left = lanes.reduce((rest, lane) => rest - lane.startable.length, places);
  }
}

/** Each lane's queue after the claim. One that is to be deleted is ready at Infinity. */
function moveQueues(tx: Transaction, lanes: Lane[], dealt: { lane: Lane }[], offered: Map<number, Run>): TenantQueue[] {
  const lastPlaces = new Map(dealt.map(({ lane }, place) => [lane, place]));
  const firstTurn = Math.max(...lanes.map(({ queue }) => queue.turn)) + 1;
  const lastDealt = lanes.findLastIndex((lane) => lastPlaces.has(lane));
  const stateOf = ({ seq }: QueuedRun) => (offered.has(seq) ? tx.runs.current(seq, offered.get(seq))?.state : "QUEUED");
  return lanes.map((lane, index) => {
    const { queue, front, startable } = lane;
    const place = lastPlaces.get(lane);
    // One that has let a newcomer go first is owed the next turn, so a stream of newcomers cannot starve it.
    if (place === undefined && startable.length > 0)
      return index < lastDealt && queue.turn > 0 ? { ...queue, turn: 0 } : queue;
    const started = startable.filter((run) => stateOf(run) === "EXECUTING").length;
    const nextStartTime = started > 0 ? lane.pace.nextStartTime(started) : queue.nextStartTime;
    const dueTime = front ? (front.find((run) => stateOf(run) === "QUEUED")?.dueTime ?? Infinity) : tx.now;
    const readyTime = readyTimeOf({ ...queue, nextStartTime }, dueTime, started >= lane.room, tx.now);
    return { ...queue, readyTime, nextStartTime, turn: place === undefined ? queue.turn : firstTurn + place };
  });
}

/** `dueTime` is that of its first run, or Infinity if it has none. */
function readyTimeOf({ tenant, nextStartTime }: TenantQueue, dueTime: number, isFull: boolean, now: number): number {
  // Nothing wakes the row of the runs with no tenant, so it is kept only while they are ready.
  if (tenant === "") return dueTime <= now ? now : Infinity;
  if (dueTime < Infinity) return Math.max(now + (isFull ? PARKED_MS : 0), dueTime, Math.ceil(nextStartTime));
  // An empty queue keeps its row for as long as that holds back its next start. Such rows go together, each second.
  const forgottenAt = nextStartTime + RATE_SLACK_MS;
  return forgottenAt > now ? Math.ceil(forgottenAt / 1000) * 1000 : Infinity;
}
