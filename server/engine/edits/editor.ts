import type { Answer, Edit, ScheduleCommand, WideCommand } from "../../domain/commands.ts";
import { Refusal } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { Batcher } from "../batcher.ts";
import type { Context } from "../context.ts";
import { SharedCommits } from "../shared-commits.ts";
import { transact } from "../transaction.ts";
import { applyEditLists, applyWideEdit, changesOnlyJobs, type EditList, type EditResult, ListUndone } from "./apply.ts";
import { Creator } from "./creator.ts";
import { isJobEdit, submittedBy } from "./job-commands.ts";
import { recallAnswer } from "./request-log.ts";
import { StepQueue } from "./step-queue.ts";
import type { RunStep } from "./visit-jobs.ts";
import { SHARED_ROWS } from "./workspace.ts";

/** For commands on single jobs. It leaves most of the pool to firing, and bounds the memory that workspaces take. */
const CONNECTIONS = 4;
/** Those that find no connection free share a transaction, so that the distance to the database does not bound them. */
const NAMESPACES_AT_ONCE = 128;

/** Applies callers' edits. Concurrent commands on single jobs share a transaction, and each is refused alone. */
export class Editor {
  readonly #context: Context;
  readonly #creator = new Creator();
  readonly #commits: SharedCommits;
  readonly #lists: Batcher<EditList, EditResult[] | Refusal>;
  readonly #steps: StepQueue;
  #batchesUnderWay = 0;

  constructor(context: Context) {
    this.#context = context;
    this.#commits = new SharedCommits(context.db, CONNECTIONS);
    this.#lists = new Batcher({
      maxWeight: LIMITS.batch_size,
      limit: "pending_edits",
      namespacesAtOnce: NAMESPACES_AT_ONCE,
      run: (namespace, lists) => {
        this.#batchesUnderWay++;
        return this.#applyLists(namespace, lists).finally(() => this.#batchesUnderWay--);
      },
      mayOverlap: (namespace, lists) => this.#creator.wouldTry(namespace, lists),
    });
    this.#steps = new StepQueue(context);
  }

  async edit(edit: Edit, signal?: AbortSignal): Promise<Answer> {
    if (!isJobEdit(edit)) return this.#editWide(edit as Edit<WideCommand>, signal);
    const [answer] = (await this.#lists.add(edit.namespace, { edits: [edit] }, 1, signal)) as EditResult[];
    if (answer instanceof Refusal) throw answer;
    return answer as Answer;
  }

  async editAll(
    edits: Edit<ScheduleCommand>[],
    options: Omit<EditList, "edits">,
    signal?: AbortSignal,
  ): Promise<(Answer | Refusal)[]> {
    if (!edits[0]) return [];
    const answers = await this.#lists.add(edits[0].namespace, { edits, ...options }, edits.length, signal);
    if (answers instanceof Refusal) throw answers;
    const last = answers.at(-1);
    if (last instanceof Refusal && !options.independent) throw last.within(`requests[${answers.length - 1}]`);
    return answers;
  }

  /** Gives each step its own transaction, in turn with this node's other steps in the namespace. */
  step(namespace: string): RunStep {
    return this.#steps.runnerFor(namespace);
  }

  async #editWide(edit: Edit<WideCommand>, signal?: AbortSignal): Promise<Answer> {
    // A repeat is answered without queueing. Behind a queue longer than its caller's timeout, it would never be.
    const first = edit.requestId ? await recallAnswer(this.#context.db, edit) : undefined;
    if (first) return first;
    const step = this.#steps.runnerFor(edit.namespace, { signal, mayShare: changesOnlyJobs(edit.command) });
    return applyWideEdit(step, edit);
  }

  async #applyLists(namespace: string, lists: EditList[]): Promise<(EditResult[] | Refusal)[]> {
    const [context, commits] = [this.#context, this.#commits];
    const shares = this.#batchesUnderWay > CONNECTIONS && isSmall(lists);
    // A wrong guess would roll back everyone who shared its transaction.
    const created =
      !shares &&
      (await this.#creator.tryCreate(namespace, lists, (work) =>
        transact(context, namespace, "create", work, commits.alone),
      ));
    if (created) return created;
    try {
      return await transact(
        context,
        namespace,
        "edit",
        (tx) => applyEditLists(tx, lists),
        shares ? commits : commits.alone,
      );
    } catch (error) {
      // If it had company, the batcher divides the batch until that list is alone.
      if (error instanceof ListUndone && lists.length === 1) return [error.results];
      throw error;
    }
  }
}

function isSmall(lists: EditList[]): boolean {
  const edits = lists.flatMap((list) => list.edits);
  return edits.reduce((rows, { command }) => rows + 1 + submittedBy(command).length, 0) <= SHARED_ROWS;
}
