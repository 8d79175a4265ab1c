// The steps of wide commands, and of upkeep, as they wait for a namespace's JOB_ACCESS.

import { sql } from "kysely";
import { Refusal } from "../../errors.ts";
import { type Session, write } from "../../store/database.ts";
import { DatabaseError } from "../../store/database-error.ts";
import { Batcher } from "../batcher.ts";
import type { Context } from "../context.ts";
import { transact } from "../transaction.ts";
import type { RunStep } from "./visit-jobs.ts";

/** A step may rewrite a thousand jobs, so fewer of them may wait. */
const STEP_WEIGHT = 10;
const MOST_STEPS_IN_A_TURN = 50;
/** A turn begins no further step once it has held the lock for this long. */
const TURN_MS = 250;

type Step = { work(session: Session): Promise<unknown>; mayShare: boolean };
type Outcome = { result: unknown } | { refusal: Refusal };

export interface StepOptions {
  /** A command is dropped if its caller has gone before its first step. Once it has begun, it is finished. */
  signal?: AbortSignal;
  /** Not for steps that lock the namespace's row, which must come before the locks that other steps take. */
  mayShare?: boolean;
}

/**
 * The steps that wait in a namespace share one turn at the lock, and its commit. With a turn for each, a node would
 * manage one step for every batch of other edits in the cluster, and fall ever further behind.
 */
export class StepQueue {
  readonly #context: Context;
  readonly #batcher: Batcher<Step, Outcome>;

  constructor(context: Context) {
    this.#context = context;
    this.#batcher = new Batcher({
      maxWeight: STEP_WEIGHT * MOST_STEPS_IN_A_TURN,
      limit: "pending_edits",
      mayLeaveSome: true,
      run: (_namespace, steps) => context.db.transaction((session) => takeTurn(session, steps)),
    });
  }

  /** Runs the steps of one command. */
  runnerFor(namespace: string, { signal, mayShare = false }: StepOptions = {}): RunStep {
    let untilBegun = signal;
    return async (work, haste) => {
      const transaction = async <T>(inSession: (session: Session) => Promise<T>): Promise<T> => {
        const step = { work: inSession, mayShare };
        const outcome = await this.#batcher.add(namespace, step, STEP_WEIGHT, untilBegun, haste?.goesFirst);
        if ("refusal" in outcome) throw outcome.refusal;
        return outcome.result as T;
      };
      const result = await transact(this.#context, namespace, "edit", work, { transaction });
      untilBegun = undefined;
      return result;
    };
  }
}

/** Runs at least the first step. One that is refused is undone alone. */
async function takeTurn(session: Session, steps: Step[]): Promise<Outcome[]> {
  const alone = steps.findIndex((step) => !step.mayShare);
  const sharing = alone < 0 ? steps : steps.slice(0, alone);
  if (sharing.length < 2) return [{ result: await (steps[0] as Step).work(session) }];
  const outcomes: Outcome[] = [];
  let endsAt = Infinity;
  for (const { work } of sharing) {
    if (performance.now() > endsAt) break;
    await write(session, sql`SAVEPOINT step`);
    try {
      outcomes.push({ result: await work(session) });
    } catch (error) {
      if (!(error instanceof Refusal) || error instanceof DatabaseError) throw error;
      await write(session, sql`ROLLBACK TO SAVEPOINT step`);
      outcomes.push({ refusal: error });
    }
    endsAt = Math.min(endsAt, performance.now() + TURN_MS);
  }
  return outcomes;
}
