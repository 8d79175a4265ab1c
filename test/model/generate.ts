// Random calls. They draw on few names, and on what the model holds, so that most of them meet something.

import type { Random } from "../chaos/random.ts";
import type { Call, Scope } from "./calls.ts";
import { type Definition, isLiveRun, type Model, type Run, type Schedule } from "./state.ts";

const GROUPS = ["a", "b"];
export const HANDLERS = ["x", "y"];
const TENANTS = ["t", "u"];
const JOBS = ["a1", "a2", "a3", "b1", "b2"];

export class Generator {
  readonly #random: Random;
  readonly #model: Model;
  #serial = 0;

  constructor(random: Random, model: Model) {
    this.#random = random;
    this.#model = model;
  }

  call(): Call {
    const random = this.#random;
    const existing = JOBS.filter((each) => this.#model.exists(this.#model.job(each)));
    const name = (random.chance(60) && random.pick(existing)) || random.pick(JOBS);
    const job = this.#model.job(name);
    const triggerName = random.pick(job.triggers)?.schedule.name ?? `${name}.p`;
    const version = random.chance(30) ? (job.version ?? 5n) + BigInt(random.between(-1, 2)) : undefined;
    // A retry into a life that has ended is also left to ledger/.
    const hasEnded = ({ job, life }: Run) => life !== job.life || !(job.deleted || this.#model.exists(job));
    const runs = [...this.#model.runs.values()].filter((run) => isLiveRun(run) || !hasEnded(run));
    const onRun = (kind: "cancelRun" | "retryRun", likely: typeof runs): Call => {
      const run = random.pick(random.chance(85) ? likely : runs);
      return run ? { kind, name: run.id } : { kind: "runNow", name };
    };
    const failed = runs.filter(({ state }) => state === "FAILED" || state === "LOST");
    const names = {
      trigger: triggerName,
      job: name,
      group: random.pick(GROUPS),
      tenant: random.pick(TENANTS),
      handler: random.pick(HANDLERS),
    };
    const scope = random.pick<Scope>(["trigger", "trigger", "job", "job", "group", "tenant", "handler", "namespace"]);
    const target = { scope, name: names[scope] ?? "" };
    const wideDeletes: Call[] = [
      { kind: "deleteGroup", name: names.group },
      { kind: "deleteTenant", name: names.tenant },
    ];
    const limits = {
      concurrency: random.pick([0, 0, 0, 1, 2]),
      tenantConcurrency: random.pick([0, 1, 1, 2]),
      tenantGapMs: random.pick([0, 0, 1000, 4000]),
    };
    return random.weighted<() => Call>([
      [12, () => ({ ...this.#definitionOf(name), replace: random.chance(75), version })],
      [3, () => ({ kind: "reschedule", name: triggerName, schedule: this.#schedule(triggerName), version })],
      [1, () => ({ kind: "unschedule", name: triggerName, version })],
      [2, () => (random.chance(80) ? { kind: "delete", name, version } : random.pick(wideDeletes))],
      [5, () => ({ kind: "pause", ...target })],
      [7, () => ({ kind: "resume", ...((random.chance(85) && random.pick(this.pauses())) || target) })],
      [3, () => ({ kind: "runNow", name })],
      [2, () => onRun("cancelRun", runs.filter(isLiveRun))],
      [3, () => onRun("retryRun", failed)],
      [3, () => ({ kind: "limit", name: names.handler, limits })],
    ])();
  }

  /** All that is paused now. */
  pauses(): { scope: Scope; name: string }[] {
    const model = this.#model;
    const texts = [...model.pauses];
    for (const job of model.jobs.values()) {
      if (job.paused && model.exists(job)) texts.push(`job ${job.name}`);
      for (const { paused, schedule } of job.triggers) if (paused) texts.push(`trigger ${schedule.name}`);
    }
    return texts.map((text) => text.split(" ")).map(([scope, name = ""]) => ({ scope: scope as Scope, name }));
  }

  /** Often all or part of what was submitted before. */
  #definitionOf(name: string) {
    const random = this.#random;
    const job = this.#model.job(name);
    const fresh: Definition = {
      handler: random.pick(HANDLERS),
      tenant: random.pick([undefined, "t", ...TENANTS]),
      durable: random.chance(20),
      data: `data ${this.#serial++}`,
      maxAttempts: random.between(1, 3),
      atMostOnce: random.chance(20),
      overlap: random.pick(["allow", "allow", "skip", "queueOne", "cancelEarlier"]),
    };
    const definition = (random.chance(50) && job.definition) || fresh;
    const letters = random.chance(50) ? ["p", "q"] : definition.durable && random.chance(30) ? [] : ["p"];
    const schedules = letters.map((letter) => {
      const earlier = job.schedules.findLast((each) => each.name === `${name}.${letter}`);
      return (random.chance(50) && earlier) || this.#schedule(`${name}.${letter}`);
    });
    return { kind: "schedule", name, definition, schedules } as const;
  }

  #schedule(name: string): Schedule {
    const random = this.#random;
    const count = random.pick([1, 1, 3, 8, 20]);
    // No two schedules share a slot, so a successor takes over none. The stories in ledger/ cover those that do.
    const first = (Math.ceil(this.#model.now / 1000) + random.between(count === 1 ? -6 : 0, 4)) * 1000 + this.#serial++;
    const everyMs = random.pick([1000, 2000, 5000]);
    const slots = Array.from({ length: count }, (_, index) => first + index * everyMs);
    return { name, slots, misfire: random.pick(["fireOnce", "fireOnce", "skip", "catchUp"]) };
  }
}
