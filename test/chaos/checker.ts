// Judges the five promises from what clients saw. It imports nothing from the server, the SDK or the generated code.
import type { Answer, Delivery, Evidence, Plan, Recorded, Stop } from "./evidence.ts";

export const KINDS = [
  "acknowledged work lost",
  "accepted result lost",
  "occurrence with two run ids",
  "run that nobody scheduled",
  "content of another life",
  "fired early",
  "stale result accepted",
  "delivered after it ended",
  "at-most-once run repeated",
  "begun after it was stopped",
  "dropped without cause",
  "run of another tenant",
  "tenant over its concurrency",
  "tenant over its rate",
  "left stuck",
  "unexpected error",
] as const;

export type Kind = (typeof KINDS)[number];

export interface Violation {
  kind: Kind;
  detail: string;
}

/** All that is known of one slot of one trigger. */
interface Occurrence {
  name: string;
  at: number;
  plan?: Plan;
  deliveries: (Delivery & { answer?: Answer })[];
  runs: Recorded[];
  skips: Recorded[];
}

type Finding = [kind: Kind, detail: string];

/** A run may be given up once this many of its attempts have vanished with their workers. */
const FEWEST_LOSSES_TO_GIVE_UP = 3;

/** A rate limit lets a start come this much early, to make up for one that was late. */
const RATE_SLACK_MS = 20;

export function check(evidence: Evidence): Violation[] {
  const violations: Violation[] = [
    ...evidence.leftovers.map((detail) => ({ kind: "left stuck" as const, detail })),
    ...evidence.surprises.map((detail) => ({ kind: "unexpected error" as const, detail })),
  ];
  for (const occurrence of occurrencesOf(evidence)) {
    for (const promise of [stored, oneRunOnTime, deliveredUntilItEnds, cancelled, nothingSilent]) {
      for (const [kind, detail] of promise(occurrence))
        violations.push({ kind, detail: `${occurrence.name}: ${detail}` });
    }
  }
  for (const [kind, detail] of withinTenantLimits(evidence)) violations.push({ kind, detail });
  return violations;
}

/** An attempt whose result was accepted was current at least from when it arrived until that result was first sent. */
function* withinTenantLimits({ tenantLimits, deliveries, answers, history }: Evidence): Iterable<Finding> {
  const sentAt = new Map(
    answers.filter(({ accepted }) => accepted).map(({ token, firstSentAt }) => [token, firstSentAt]),
  );
  const attemptsOf = new Map(history.map(({ runId, attempts }) => [runId, attempts]));
  const accepted = deliveries.filter(({ tenant, token }) => tenant && sentAt.has(token));
  for (const [tenant, own] of Map.groupBy(accepted, (delivery) => delivery.tenant)) {
    const steps = own.flatMap(({ token, receivedAt }) => [
      [receivedAt, 1],
      [sentAt.get(token), -1],
    ]);
    let held = 0;
    for (const [time, step] of steps.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
      held += step;
      if (step > 0 && held > tenantLimits.concurrency)
        yield ["tenant over its concurrency", `${tenant} had ${held} at ${time}`];
    }
    const starts = own.flatMap(
      ({ runId, attempt }) => attemptsOf.get(runId)?.find(({ number }) => number === attempt)?.startedAt ?? [],
    );
    let allowedAt = -Infinity;
    for (const time of starts.sort((a, b) => a - b)) {
      if (time < allowedAt)
        yield ["tenant over its rate", `${tenant} started one ${allowedAt - time} ms early, at ${time}`];
      allowedAt = Math.max(allowedAt, time - RATE_SLACK_MS) + tenantLimits.gapMs;
    }
  }
}

function occurrencesOf({ plans, deliveries, answers, history }: Evidence): Iterable<Occurrence> {
  const all = new Map<string, Occurrence>();
  const plansOf = Map.groupBy(plans, (plan) => plan.trigger);
  const find = (trigger: string, time: number) => {
    const slotIn = ({ times, jitterMs = 0 }: Plan) => times.filter((slot) => slot <= time && time <= slot + jitterMs);
    const [at = time] = (plansOf.get(trigger) ?? []).flatMap(slotIn);
    const name = `${trigger}@${at}`;
    const occurrence = all.get(name) ?? { name, at, deliveries: [], runs: [], skips: [] };
    all.set(name, occurrence);
    return occurrence;
  };

  for (const plan of plans) for (const at of plan.times) find(plan.trigger, at).plan = plan;
  const answerOf = new Map(answers.map((answer) => [answer.token, answer]));
  for (const delivery of deliveries) {
    find(delivery.trigger, delivery.scheduledAt).deliveries.push({ ...delivery, answer: answerOf.get(delivery.token) });
  }
  for (const record of history) {
    const { trigger, scheduledAt, skipped } = record;
    if (!skipped) {
      find(trigger, scheduledAt).runs.push(record);
      continue;
    }
    for (const { times } of plansOf.get(trigger) ?? []) {
      const covered = times.filter((at) => at >= scheduledAt && at <= skipped.lastAt);
      // A record whose count is wrong accounts for nothing.
      if (covered.length === skipped.count) for (const at of covered) find(trigger, at).skips.push(record);
    }
  }
  return all.values();
}

const wasRemoved = (plan?: Plan) => plan?.stop !== undefined && plan.stop.kind !== "pause";

/** 1. Stored means stored. */
function* stored({ at, plan, deliveries, runs: [run], skips }: Occurrence): Iterable<Finding> {
  const mayHavePassed = plan?.addedTimes && at >= plan.addedTimes.from && at <= plan.addedTimes.answeredAt;
  const owed = plan && !wasRemoved(plan) && skips.length === 0 && !mayHavePassed;
  if (!run && (owed || deliveries.length > 0)) yield ["acknowledged work lost", "it is in no history"];

  for (const { attempt, answer } of deliveries) {
    if (!answer?.accepted) continue;
    const outcome = run?.attempts.find(({ number }) => number === attempt)?.outcome;
    const recordedBeside = plan?.atMostOnce && run?.state === "LOST";
    if (outcome !== (answer.succeeded ? "SUCCEEDED" : "FAILED") && !recordedBeside) {
      yield ["accepted result lost", `attempt ${attempt} is recorded as ${outcome}`];
    }
  }
}

/** 2. One occurrence, one run, with its own content, and never before its time. */
function* oneRunOnTime({ at, plan, deliveries, runs, skips }: Occurrence): Iterable<Finding> {
  if (!plan) yield ["run that nobody scheduled", "it is in no acknowledged plan"];
  for (const { life, tenant, attempt } of deliveries) {
    if (plan && !(plan.tenants ?? [undefined]).includes(tenant))
      yield ["run of another tenant", `attempt ${attempt} was ${tenant}'s`];
    if (plan && life !== plan.life) yield ["content of another life", `attempt ${attempt} had that of the ${life}`];
  }
  const ids = new Set([...deliveries, ...runs].map(({ runId }) => runId));
  const isRunAndSkipped = ids.size > 0 && skips.length > 0 && !plan?.backfilled;
  if (ids.size > 1 || runs.length > 1 || skips.length > 1 || isRunAndSkipped) {
    yield ["occurrence with two run ids", `${[...ids]}, in ${runs.length} runs and ${skips.length} skips`];
  }
  const starts = runs.flatMap((run) => run.attempts.map(({ startedAt }) => startedAt));
  const first = Math.min(...starts, ...deliveries.map(({ receivedAt }) => receivedAt));
  // Jitter may have moved the run past its slot.
  const due = Math.max(at, ...deliveries.map(({ scheduledAt }) => scheduledAt));
  if (first < due) yield ["fired early", `by ${due - first} ms`];
}

/** 3. A run is delivered until it ends, or at most once; a superseded attempt's result changes nothing. */
function* deliveredUntilItEnds({ plan, deliveries }: Occurrence): Iterable<Finding> {
  if (plan?.atMostOnce && deliveries.length > 1) yield ["at-most-once run repeated", `${deliveries.length} times`];

  for (const earlier of deliveries) {
    if (!earlier.answer?.accepted) continue;
    for (const later of deliveries) {
      if (later === earlier || later.attempt < earlier.attempt) continue;
      const pair = `attempt ${earlier.attempt}, then ${later.attempt}`;
      if (later.receivedAt < earlier.answer.firstSentAt) yield ["stale result accepted", pair];
      else if (earlier.answer.succeeded) yield ["delivered after it ended", pair];
    }
  }
}

/** 4. Cancelled means cancelled. A worker may still receive what had begun, if the answer named it. */
function* cancelled({ at, plan, deliveries, runs: [run] }: Occurrence): Iterable<Finding> {
  const stop = plan?.stop;
  if (!stop) return;
  // A start time is that of its transaction, which may begin during a pause and find the run after the resume.
  for (const { number, startedAt } of wasRemoved(plan) ? (run?.attempts ?? []) : []) {
    if (isStopped(stop, startedAt)) yield ["begun after it was stopped", `attempt ${number}, after a ${stop.kind}`];
  }
  if (run && at > stop.answeredAt && stop.begunRunIds.includes(run.runId)) {
    yield ["begun after it was stopped", `a ${stop.kind} named it as begun ${at - stop.answeredAt} ms before its time`];
  }
  for (const { runId, attempt, receivedAt } of deliveries) {
    if (receivedAt >= (stop.liftedAt ?? Infinity)) continue;
    const recorded = run?.attempts.find(({ number }) => number === attempt);
    // Such an attempt can still arrive later, if its worker was frozen.
    const alreadyOver = (recorded?.endedAt ?? Infinity) <= stop.answeredAt;
    if (!recorded || !(alreadyOver || stop.begunRunIds.includes(runId))) {
      yield ["begun after it was stopped", `attempt ${attempt} went on after a ${stop.kind} that did not name it`];
    }
  }
}

const isStopped = (stop: Stop, time: number) => time > stop.answeredAt && time < (stop.liftedAt ?? Infinity);

/** 5. Nothing stops silently: whatever did not succeed has a reason, and one that its job allows. */
function* nothingSilent({ at, plan, deliveries, runs, skips }: Occurrence): Iterable<Finding> {
  // Slots that a removal found owed are recorded under what had held them back, if anything had.
  const reasonsOfRemoval = at <= (plan?.stop?.answeredAt ?? 0) ? ["edit", "backlog", "no watcher"] : ["edit"];
  for (const { state, reason, attempts } of [...runs, ...skips]) {
    const losses = attempts.filter(({ outcome }) => outcome === "LOST").length;
    const allowed: Record<string, boolean | undefined> = {
      SUCCEEDED: deliveries.length > 0,
      SKIPPED: plan?.maySkip || (wasRemoved(plan) && reasonsOfRemoval.includes(reason)),
      CANCELLED: wasRemoved(plan),
      LOST: plan?.atMostOnce || losses >= FEWEST_LOSSES_TO_GIVE_UP,
      FAILED: plan?.atMostOnce && deliveries.some(({ answer }) => !answer?.succeeded),
    };
    if (!allowed[state] || (state !== "SUCCEEDED" && !reason)) {
      yield ["dropped without cause", `it ended as ${state} (${reason || "no reason given"})`];
    }
  }
}
