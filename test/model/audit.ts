// Holds what the server did by itself against the model. Where the server has a choice, such as which run goes to
// which watcher, the model checks that the choice was allowed and then follows it. Numbers name the promises.

import assert from "node:assert/strict";
import { endAttempt } from "./attempts.ts";
import { GRACE_MS, isLiveRun, type Job, jobOf, type Model, type Run, TIMEOUT_MS, type Trigger } from "./state.ts";

export interface StoredRun {
  id: string;
  /** It is live, and has not been told to stop. */
  goesOn: boolean;
  state: string;
  time: number;
  attempt: number;
  reason?: string;
  trigger?: string;
  attempts: { number: number; outcome: string }[];
  skipped?: { first: number; last: number; count: number };
}

export interface Sight {
  runs: StoredRun[];
  triggers: { name: string; state: string; next: number | null }[];
  deliveries: {
    stream: number;
    runId: string;
    attempt: number;
    token: string;
    handler: string;
    tenant?: string;
    data: string;
    version?: bigint;
  }[];
  cancelledTokens: string[];
}

/** No occurrence misfires sooner than this. */
export const MISFIRE_MS = 2000;
/** How long a trigger may stay with the dead node that acquired it. */
const ACQUIRED_MS = 2000;
const SUSPECT_LOSSES = 3;
/** A rate limit lets a start come this much early, to make up for one that was late. */
const RATE_SLACK_MS = 20;

export function audit(model: Model, sight: Sight, elapsedMs: number): void {
  const stored = new Map(sight.runs.map((row) => [row.id, row]));
  assert.equal(stored.size, sight.runs.length, "2: a run is stored twice");
  const born = followFires(model, sight.runs);
  followLapses(model, stored, elapsedMs);
  for (const delivery of sight.deliveries) followDelivery(model, delivery);
  for (const job of new Set(born.map((run) => run.job))) followOverlap(model, job, born, stored);
  followCancellations(model, sight.cancelledTokens);

  for (const run of model.runs.values()) {
    const row = stored.get(run.id);
    const state = row?.state.replace(/QUEUED|BLOCKED|PAUSED/, "WAITING");
    assert.deepEqual([state, row?.attempt], [run.state, run.attempt], `1: run ${run.id} is not as the calls left it`);
    if (run.state === "WAITING") assert(mayWait(model, run), `5: run ${run.id} is ${row.state} for no reason`);
  }
  checkTriggers(model, sight.triggers);
  model.resumed.clear();
}

/** Each slot is accounted for once, in order, by a run or by a record of skips. */
function followFires(model: Model, rows: StoredRun[]): Run[] {
  followRemovals(model, rows);
  const fresh = rows.filter(({ id }) => !model.runs.has(id) && !model.skips.has(id)).sort((a, b) => a.time - b.time);
  const lateness = new Map<Trigger, number>();
  const born: Run[] = [];
  for (const row of fresh) {
    const trigger = row.trigger && model.trigger(row.trigger);
    assert(trigger, `4: ${row.id} comes from ${row.trigger}, which is gone`);
    const job = model.job(jobOf(row.trigger));
    const { first, last, count } = row.skipped ?? { first: row.time, last: row.time, count: 1 };
    const slots = trigger.owed.splice(0, count);
    assert.deepEqual([first, last], [slots[0], slots[count - 1]], `2: ${row.id} is not what ${row.trigger} owed next`);
    assert(last <= model.now, `2: ${row.id} is before its time`);
    // Where one of two pauses is lifted, the slots that it held are recorded then.
    const isRecordOfPause = row.skipped && model.resumed.has(trigger);
    assert(!model.isPaused(job, trigger) || isRecordOfPause, `4: ${row.trigger} fired while paused`);
    if (!lateness.has(trigger)) lateness.set(trigger, model.now - first);
    if (!row.skipped) {
      born.push(model.addRun(row.id, job, { trigger }));
      continue;
    }
    const { misfire, slots: all } = trigger.schedule;
    const hasOtherRuns =
      model.liveRuns(job).length > 0 || fresh.some((each) => !each.skipped && jobOf(each.trigger) === job.name);
    const isPassedOver = model.resumed.has(trigger) && misfire !== "catchUp";
    const isLate =
      lateness.get(trigger) > MISFIRE_MS && (misfire === "skip" || (misfire === "fireOnce" && all.length > 1));
    // What made it late is checked in ledger/.
    const reasons = {
      misfire: isLate,
      paused: isLate || isPassedOver,
      "no watcher": isLate || isPassedOver,
      backlog: isLate || isPassedOver,
      overlap: ["skip", "queueOne"].includes(job.policy.overlap) && hasOtherRuns,
    };
    assert(reasons[row.reason], `5: ${row.id} was skipped for ${row.reason}, which does not apply`);
    model.skips.add(row.id);
    model.count(`skipped for ${row.reason}`);
  }
  return born;
}

/** The slots that a removed trigger owed, and that were due, are recorded. */
function followRemovals(model: Model, rows: StoredRun[]): void {
  for (const { schedule, owed } of model.removed.splice(0)) {
    const due = owed.filter((slot) => slot <= model.now);
    const records = rows.filter(({ skipped, trigger }) => trigger === schedule.name && due.includes(skipped?.first));
    const recorded = records.flatMap(({ skipped }) =>
      due.filter((slot) => skipped.first <= slot && slot <= skipped.last),
    );
    assert.deepEqual(recorded.sort(), due, `5: what ${schedule.name} owed was not recorded when it was removed`);
    for (const { id } of records) model.skips.add(id);
  }
}

function followLapses(model: Model, stored: Map<string, StoredRun>, elapsedMs: number): void {
  for (const attempt of model.current()) {
    const { run, number, deadline, stream } = attempt;
    const outcome = stored.get(run.id)?.attempts.find((each) => each.number === number)?.outcome;
    if (outcome === "lost" || outcome === "timedOut") {
      assert(model.now >= (outcome === "lost" ? stream.leaseEnd : deadline), `3: ${run.id} was ${outcome} too soon`);
      endAttempt(model, attempt, outcome);
    } else {
      // A node that has just started, or was starved of time, first gives workers a period to come back.
      const since = Math.max(Math.min(deadline, stream.leaseEnd), model.nodeStartedAt);
      assert(model.now - elapsedMs < since + GRACE_MS, `5: the attempt of ${run.id} has outlived its lease`);
    }
  }
}

function followDelivery(model: Model, delivery: Sight["deliveries"][number]): void {
  const { runId, token, handler, tenant } = delivery;
  const run = model.runs.get(runId);
  const stream = model.streams.get(delivery.stream);
  assert(run, `1: ${runId} was delivered, and is not stored`);
  assert(run.state === "WAITING", `${run.state === "CANCELLED" ? 4 : 3}: ${runId} was delivered when ${run.state}`);
  assert(!run.held && !model.isHandlerPaused(handler), `4: ${runId} was delivered while paused`);
  assert(model.now >= run.ready[0], `2: ${runId} was delivered before its time`);
  assert(!model.attempts.has(token), `3: a token of ${runId} was used before`);
  assert(stream.handlers.includes(handler), `${runId} went to a watcher that does not run it`);
  assert(model.current(stream).length < stream.capacity, `${runId} went to a watcher without room`);
  assert(!isAtLimit(model, handler), `${runId} broke its handler's limit`);
  assert(!isTenantFull(model, run), `${runId} broke its tenant's concurrency limit`);
  assert(model.now >= nextStartOf(model, run) - RATE_SLACK_MS, `${runId} broke its tenant's rate limit`);
  const rivals = model.liveRuns(run.job).filter((each) => each.exclusive && each.state === "EXECUTING");
  assert(!run.exclusive || rivals.length === 0, `${runId} overlaps ${rivals[0]?.id}`);
  assert.deepEqual(
    [handler, tenant, delivery.data, delivery.version, delivery.attempt],
    [run.handler, run.job.definition.tenant, run.job.definition.data, run.job.version, run.attempt + 1],
    `1: ${runId} was not delivered as it was last defined`,
  );
  Object.assign(run, { state: "EXECUTING", attempt: delivery.attempt, tenant });
  if (tenant) model.lastStarts.get(handler)?.set(tenant, model.now);
  const deadline = model.now + TIMEOUT_MS;
  model.attempts.set(token, { token, run, number: run.attempt, stream, deadline, state: "current", toldToStop: false });
  model.count(run.attempt === 1 ? "delivered" : "delivered again");
}

/** Under cancelEarlier, only the newest run is left to go on. */
function followOverlap(model: Model, job: Job, born: Run[], stored: Map<string, StoredRun>): void {
  if (job.policy.overlap !== "cancelEarlier") return;
  const newest = born.find((run) => run.job === job && stored.get(run.id).goesOn);
  assert(newest, `5: every new run of ${job.name} was cancelled`);
  for (const run of model.runs.values()) {
    if (run.job !== job || run === newest) continue;
    if (isLiveRun(run)) {
      model.stop([run], "abort");
      model.count("cancelled for overlap");
    } else if (stored.get(run.id)?.reason?.startsWith("overlap")) {
      // Its last attempt lapsed at the same moment, and either may have come first.
      run.state = "CANCELLED";
    }
  }
}

function followCancellations(model: Model, tokens: string[]): void {
  for (const attempt of tokens.map((token) => model.attempts.get(token))) {
    const { state, run } = attempt;
    assert(state !== "current" || run.stopped === "abort", `3: the worker of ${run.id} was told to stop for no reason`);
    attempt.toldToStop = true;
  }
  for (const { run, stream, toldToStop } of model.current()) {
    assert(toldToStop || run.stopped !== "abort" || !stream.open, `4: the worker of ${run.id} was not told to stop`);
  }
}

function isAtLimit(model: Model, handler: string): boolean {
  const executing = model.liveRuns().filter((run) => run.state === "EXECUTING" && run.handler === handler);
  return executing.length >= (model.limits.get(handler)?.concurrency || Infinity);
}

function isTenantFull(model: Model, { handler, job }: Run): boolean {
  const tenant = job.definition?.tenant;
  const executing = model
    .liveRuns()
    .filter((run) => run.state === "EXECUTING" && run.handler === handler && run.tenant === tenant);
  return tenant !== undefined && executing.length >= (model.limits.get(handler)?.tenantConcurrency || Infinity);
}

function nextStartOf(model: Model, { handler, job }: Run): number {
  const lastStart = model.lastStarts.get(handler)?.get(job.definition?.tenant) ?? -Infinity;
  return lastStart + (model.limits.get(handler)?.tenantGapMs ?? 0);
}

function mayWait(model: Model, run: Run): boolean {
  const isUnready = (each: Run) => model.now < each.ready[1] || each.losses >= SUSPECT_LOSSES;
  const siblings = model.liveRuns(run.job);
  const takesTurns = siblings.some((each) => each.exclusive);
  const hasTaker = [...model.streams.values()].some(
    (stream) => stream.open && stream.handlers.includes(run.handler) && model.current(stream).length < stream.capacity,
  );
  const isParked = isTenantFull(model, run) || model.now < nextStartOf(model, run);
  if (isParked && hasTaker) model.count("run parked");
  return (
    run.held ||
    isParked ||
    isUnready(run) ||
    model.isHandlerPaused(run.handler) ||
    isAtLimit(model, run.handler) ||
    !hasTaker ||
    (takesTurns && siblings.some((each) => each.state === "EXECUTING" || (!each.held && isUnready(each))))
  );
}

function checkTriggers(model: Model, rows: Sight["triggers"]): void {
  const expected: [name: string, next: number, paused: boolean][] = [];
  for (const job of model.jobs.values()) {
    const runsOf = (trigger: Trigger) => model.liveRuns(job).filter((run) => run.trigger === trigger);
    job.triggers = job.triggers.filter((trigger) => trigger.owed.length + runsOf(trigger).length > 0);
    for (const trigger of job.triggers.filter(({ owed }) => owed.length > 0)) {
      const [next] = trigger.owed;
      const paused = model.isPaused(job, trigger);
      const isBlocked = runsOf(trigger).some((run) => run.attempt === 0 && !run.manual);
      const isOrphaned = next - model.crashedAt < ACQUIRED_MS && model.now - next <= ACQUIRED_MS;
      assert(next > model.now || paused || isBlocked || isOrphaned, `5: ${trigger.schedule.name} has stopped firing`);
      expected.push([trigger.schedule.name, next, paused]);
    }
  }
  const found = rows
    .filter((row) => row.state !== "COMPLETE")
    .map((row) => [row.name, row.next, row.state === "PAUSED"]);
  assert.deepEqual(found.sort(), expected.sort(), "1: the triggers are not as the calls left them");
}
