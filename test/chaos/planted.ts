// A checker that finds nothing proves nothing, until it is shown to find what is there.
import { check, KINDS, type Kind } from "./checker.ts";
import type { Answer, Delivery, Evidence, Plan, Recorded } from "./evidence.ts";

/** The evidence of a job that ran once, at its first attempt. */
interface Victim {
  plan: Plan;
  delivery: Delivery;
  answer: Answer;
  run: Recorded;
}

const secondAttempt = ({ delivery }: Victim, receivedAt: number) => ({
  ...delivery,
  attempt: 2,
  token: "",
  receivedAt,
});

/** The victim and a twin, as runs of one tenant with the same times. */
function twins({ plan, delivery, answer, run }: Victim): Partial<Evidence> {
  const names = [plan.trigger, "twin"];
  return {
    plans: names.map((trigger) => ({ ...plan, trigger, tenants: ["t"] })),
    deliveries: names.map((name) => ({ ...delivery, trigger: name, runId: name, token: name, tenant: "t" })),
    answers: names.map((token) => ({ ...answer, token, firstSentAt: delivery.receivedAt + 1 })),
    history: names.map((name) => ({ ...run, trigger: name, runId: name })),
  };
}

const PLANTS: Record<Kind, (victim: Victim) => Partial<Evidence>> = {
  "acknowledged work lost": () => ({ deliveries: [], answers: [], history: [] }),
  "accepted result lost": ({ run }) => ({ history: [{ ...run, attempts: [] }] }),
  "occurrence with two run ids": ({ run }) => ({ history: [run, { ...run, runId: "another" }] }),
  "run that nobody scheduled": () => ({ plans: [] }),
  "content of another life": ({ delivery }) => ({ deliveries: [{ ...delivery, life: "next" }] }),
  "fired early": ({ delivery }) => ({ deliveries: [{ ...delivery, receivedAt: delivery.scheduledAt - 1 }] }),
  "stale result accepted": (victim) => ({
    deliveries: [victim.delivery, secondAttempt(victim, victim.answer.firstSentAt - 1)],
  }),
  "delivered after it ended": (victim) => ({
    deliveries: [victim.delivery, secondAttempt(victim, victim.answer.firstSentAt + 1)],
  }),
  "at-most-once run repeated": (victim) => ({
    plans: [{ ...victim.plan, atMostOnce: true }],
    deliveries: [victim.delivery, secondAttempt(victim, victim.delivery.receivedAt + 1)],
    answers: [],
  }),
  "begun after it was stopped": ({ plan, run }) => ({
    plans: [{ ...plan, stop: { kind: "delete", answeredAt: run.scheduledAt - 1, begunRunIds: [] } }],
  }),
  "dropped without cause": ({ run }) => ({ history: [{ ...run, state: "CANCELLED" }] }),
  "run of another tenant": ({ delivery }) => ({ deliveries: [{ ...delivery, tenant: "another" }] }),
  "tenant over its concurrency": (victim) => ({ ...twins(victim), tenantLimits: { concurrency: 1, gapMs: 0 } }),
  "tenant over its rate": (victim) => ({ ...twins(victim), tenantLimits: { concurrency: 2, gapMs: 100 } }),
  "left stuck": ({ run }) => ({ leftovers: [`run ${run.runId} is EXECUTING`] }),
  "unexpected error": () => ({ surprises: ["ScheduleJobs: internal"] }),
};

/** Plants a fault of each kind in a real job's evidence, and returns the kinds for which just that was reported. */
export function catchPlantedFaults(evidence: Evidence): Kind[] {
  const victim = pickVictim(evidence);
  const { plan, delivery, answer, run } = victim;
  const clean = {
    tenantLimits: evidence.tenantLimits,
    plans: [plan],
    deliveries: [delivery],
    answers: [answer],
    history: [run],
    leftovers: [],
    surprises: [],
  };
  return KINDS.filter((kind) => {
    const found = check({ ...clean, ...PLANTS[kind](victim) });
    return found.length > 0 && found.every((violation) => violation.kind === kind);
  });
}

function pickVictim({ plans, deliveries, answers, history }: Evidence): Victim {
  for (const plan of plans.filter(({ times, edit, atMostOnce }) => times.length === 1 && !edit && !atMostOnce)) {
    const run = history.find(({ trigger }) => trigger === plan.trigger);
    const delivery = deliveries.find(({ trigger }) => trigger === plan.trigger);
    const answer = answers.find(({ token }) => token === delivery?.token);
    if (run?.attempts.length === 1 && delivery && answer?.accepted) return { plan, delivery, answer, run };
  }
  throw new Error("No job ran cleanly, so there is nowhere to plant a fault.");
}
