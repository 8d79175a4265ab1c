// Applies one batch of a namespace's inbox. Each command is marked in the transaction that applies it.

import type { Edit, InboxDecoder, JobCommand, WideCommand } from "../../domain/commands.ts";
import { cut } from "../../domain/run-lifecycle.ts";
import { Refusal } from "../../errors.ts";
import { checkLimit, LIMITS } from "../../limits.ts";
import { DatabaseError } from "../../store/database-error.ts";
import { findCommands, type LockedRow, lockCommands, markInbox } from "../../store/inbox.ts";
import type { Context } from "../context.ts";
import { type Transaction, transact } from "../transaction.ts";
import { applyEditLists, applyWideEdit, type EditResult } from "./apply.ts";
import { applyGroupEdits } from "./group-batch.ts";
import { OpenTransaction } from "./inbox-open.ts";
import { type Candidate, orderBatch } from "./inbox-order.ts";
import type { InboxQueue, Waiting } from "./inbox-queue.ts";
import { reachOf } from "./inbox-reach.ts";
import { isJobEdit } from "./job-commands.ts";

/** A transaction takes no more commands once it has changed this many jobs, or has changed its kind of command this often. */
const MAX_JOBS = LIMITS.batch_size;
const MAX_ROUNDS = 20;

/** A command is decoded when its turn comes, since the transaction may end before that. */
interface ReadyCommand {
  id: number;
  decode(): Edit | Refusal;
}

interface Outcome {
  id: number;
  refusal?: Refusal;
}

export class InboxApplier {
  readonly #context: Context;
  readonly #decode: InboxDecoder;

  constructor(context: Context, decode: InboxDecoder) {
    this.#context = context;
    this.#decode = decode;
  }

  /** Only a rollback undoes a command that fails halfway, so a batch that fails is halved until that command is alone. */
  async apply(queue: InboxQueue, batch: Waiting[]): Promise<void> {
    try {
      await this.#commit(queue, batch);
    } catch (error) {
      if (error instanceof DatabaseError) throw error;
      if (batch.length === 1) return this.#commit(queue, batch, this.#asRefusal(error));
      await this.apply(queue, batch.slice(0, batch.length >> 1));
      await this.apply(queue, batch.slice(batch.length >> 1));
    }
  }

  async #commit(queue: InboxQueue, batch: Waiting[], refusal?: Refusal): Promise<void> {
    const { namespace } = queue;
    const ids = new Set(batch.map(({ id }) => id));
    await queue.readOpenBefore(Math.max(...ids));
    const locker = new OpenTransaction();
    const { held, outcomes, pending } = await transact(this.#context, namespace, "edit", async (tx) => {
      const { rows, pending } = await lockBatch(tx, batch, locker);
      const { ready, held } = await orderBatch(tx, queue, pending, (id) => ids.has(id));
      const commands = rows.filter(({ id }) => ready.has(id)).map((row) => this.#commandOf(namespace, row, refusal));
      const outcomes = await applyCommands(tx, commands);
      const marks = outcomes.map(({ id, refusal }) => ({
        id,
        error: refusal && cut(`${refusal.reason}: ${refusal.describe()}`),
      }));
      await markInbox(tx, marks, tx.now);
      tx.signs.noteInboxCommands(rows, marks);
      return { held, outcomes, pending };
    });

    for (const { id } of outcomes.filter((outcome) => outcome.refusal))
      this.#context.log.warn({ namespace, id }, "refused an inbox command; see DETENT_INBOX.ERROR");
    for (const { id, tags, by } of held) by.hold(id, tags);
    if (locker.size > 0) queue.open.addLocker(locker);
    const idsOf = (commands: { id: number }[]) => new Set(commands.map(({ id }) => id));
    queue.remove(ids.difference(idsOf(pending)).union(idsOf(held)).union(idsOf(outcomes)));
  }

  #commandOf(namespace: string, { id, command, request, bytes, time }: LockedRow, refusal?: Refusal): ReadyCommand {
    let decoded: Edit | Refusal | undefined = refusal;
    const decode = () => {
      try {
        checkLimit("message_bytes", bytes, "REQUEST");
        return { ...this.#decode(namespace, command ?? "", request ?? ""), madeTime: time ?? undefined };
      } catch (error) {
        return this.#asRefusal(error);
      }
    };
    return { id, decode: () => (decoded ??= decode()) };
  }

  #asRefusal(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    this.#context.log.error({ err: error }, "an inbox command could not be applied");
    return new Refusal("aborted", "INTERNAL", "the server failed to apply it; see its log");
  }
}

/** `pending` leaves out the commands that a peer has dealt with, and those that a caller has deleted. */
async function lockBatch(tx: Transaction, batch: Waiting[], locker: OpenTransaction) {
  const ids = batch.map(({ id }) => id);
  const rows = await lockCommands(tx.context.db, tx, ids, LIMITS.message_bytes);
  const locked = new Map(rows.map((row) => [row.id, row]));
  const missing = ids.filter((id) => !locked.has(id));
  const skipped = missing.length > 0 ? await findCommands(tx, missing, 0) : [];
  const lockedByCaller = new Set(skipped.filter(({ command }) => command !== null).map(({ id }) => id));
  const pending = [...new Map(batch.map(({ id, tags }) => [id, tags]))].flatMap(([id, tags]): Candidate[] => {
    const { command = null, request = null } = locked.get(id) ?? {};
    if (lockedByCaller.has(id)) return [{ id, tags, reach: undefined, locker }];
    if (command === null) return [];
    return [{ id, tags, reach: tags.length > 0 && request !== null ? reachOf(command, request) : undefined }];
  });
  return { rows, pending };
}

/** Applies at least the first of the commands. Those of one kind that follow each other share their statements. */
async function applyCommands(tx: Transaction, commands: ReadyCommand[]): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (let round = 0, jobs = 0; outcomes.length < commands.length && round < MAX_ROUNDS && jobs < MAX_JOBS; round++) {
    const rest = commands.slice(outcomes.length);
    const first = (rest[0] as ReadyCommand).decode();
    if (first instanceof Refusal || isJobEdit(first)) {
      const applied = await applyJobCommands(tx, rest);
      outcomes.push(...applied);
      jobs += applied.length;
      continue;
    }
    const groups = await applyGroupEdits(tx, editsUntilRefusal(rest));
    outcomes.push(...rest.slice(0, groups.count).map(({ id }) => ({ id })));
    jobs += groups.jobs;
    if (groups.count > 0) continue;
    // What is left may change any number of jobs, or lock the namespace's row, which comes before theirs. It goes alone.
    if (round > 0) break;
    await applyWideEdit((work) => work(tx), first as Edit<WideCommand>);
    return [{ id: (rest[0] as ReadyCommand).id }];
  }
  return outcomes;
}

function* editsUntilRefusal(commands: ReadyCommand[]): Iterable<Edit> {
  for (const { decode } of commands) {
    const edit = decode();
    if (edit instanceof Refusal) return;
    yield edit;
  }
}

/** Goes as far as the first command that is not on one job. */
async function applyJobCommands(tx: Transaction, commands: ReadyCommand[]): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  const edits = new Map<Outcome, Edit<JobCommand>>();
  for (const { id, decode } of commands) {
    const edit = decode();
    const outcome: Outcome = { id };
    if (edit instanceof Refusal) outcome.refusal = edit;
    else if (isJobEdit(edit)) edits.set(outcome, edit);
    else break;
    outcomes.push(outcome);
  }
  const [answers = []] = (await applyEditLists(tx, [
    { edits: [...edits.values()], independent: true },
  ])) as EditResult[][];
  for (const [index, outcome] of [...edits.keys()].entries()) {
    const answer = answers[index];
    if (answer instanceof Refusal) outcome.refusal = answer;
  }
  return outcomes;
}
