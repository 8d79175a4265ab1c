import { LRUCache } from "lru-cache";
import { Refusal } from "../../errors.ts";
import type { Transaction } from "../transaction.ts";
import { applyEdits, type EditList, type EditResult, rememberList } from "./apply.ts";
import { RequestLog } from "./request-log.ts";
import { SLICE_ROWS, Workspace } from "./workspace.ts";

/** After wrong guesses, a namespace takes the ordinary path for up to this many batches. */
const LONGEST_REST = 64;

type Transact = <T>(work: (tx: Transaction) => Promise<T>) => Promise<T>;

/**
 * The short path for a batch that only schedules jobs. It guesses that every key and request id is new, looks none of
 * them up, and leaves it to the unique indexes to say otherwise. It needs only a share in JOB_ACCESS, so such batches
 * run side by side, on one node or many. A wrong guess is rolled back, and the batch takes the ordinary path.
 */
export class Creator {
  /** For the namespaces with a recent wrong guess: how long their last rest was, and how much of it is left. */
  readonly #rests = new LRUCache<string, { length: number; left: number }>({ max: 10_000 });

  wouldTry(namespace: string, lists: EditList[]): boolean {
    return !this.#rests.get(namespace)?.left && onlySchedules(lists);
  }

  /** `transact` opens a transaction in `create` mode. Returns undefined if nothing was stored. */
  async tryCreate(namespace: string, lists: EditList[], transact: Transact): Promise<EditResult[][] | undefined> {
    if (!onlySchedules(lists)) return undefined;
    const rest = this.#rests.get(namespace);
    if (rest?.left) {
      rest.left--;
      return undefined;
    }
    try {
      const results = await transact((tx) => createAll(tx, lists));
      if (rest && --rest.length <= 0) this.#rests.delete(namespace);
      return results;
    } catch (error) {
      // Refusals here come from the database's state. Any fault but a duplicate key will meet the ordinary path too.
      if (error instanceof Refusal) throw error;
      const length = Math.min(2 * (rest?.length || 1), LONGEST_REST);
      this.#rests.set(namespace, { length, left: length });
      return undefined;
    }
  }
}

function onlySchedules(lists: EditList[]): boolean {
  let triggers = 0;
  for (const { edits, validateOnly } of lists) {
    if (validateOnly) return false;
    for (const { command } of edits) {
      if (command.kind !== "schedule" || command.etag) return false;
      triggers += command.triggers.length;
    }
  }
  return triggers <= SLICE_ROWS;
}

const isCreated = (result: EditResult): boolean => !(result instanceof Refusal) && result.outcome === "created";

async function createAll(tx: Transaction, lists: EditList[]): Promise<EditResult[][]> {
  const groups = new Set<string>();
  const calendars: string[] = [];
  const tenants: string[] = [];
  for (const { command } of lists.flatMap((list) => list.edits)) {
    if (command.kind !== "schedule") continue;
    groups.add(command.job.key.group);
    if (command.job.tenant !== undefined) tenants.push(command.job.tenant);
    for (const { spec } of command.triggers) {
      groups.add(spec.key.group);
      if (spec.timing.calendar !== undefined) calendars.push(spec.timing.calendar);
    }
  }
  const requests = RequestLog.ofNewIds(tx);
  const workspace = await Workspace.ofNewJobs(tx, groups, { calendars, tenants });
  const results = lists.map((list) => {
    const own: EditResult[] = [];
    const isRepeat = list.requestId && requests.has(list.requestId);
    // Only an insert puts the guess to the test, so any other answer might be wrong.
    if (isRepeat || !applyEdits(workspace, requests, list, own) || !own.every(isCreated))
      throw new Error("not every job is new");
    rememberList(requests, list, own);
    return own;
  });
  await workspace.save();
  await requests.save();
  return results;
}
