import type { Answer, Command, Edit } from "../../domain/commands.ts";
import { commandHash, digest } from "../../domain/digest.ts";
import { Refusal } from "../../errors.ts";
import type { Session } from "../../store/database.ts";
import { type AnsweredRequest, findRequests, saveRequests } from "../../store/requests.ts";
import type { Transaction } from "../transaction.ts";

/** A longer answer is read only for the request that earned it, since a short request can name a thousand ids. */
const SHORT_ANSWER = 4096;

/** One command, or a batch of them that has an id as a whole. */
type Request = { requestId?: string } & ({ command: Command } | { edits: { command: Command }[] });

function hashOf(request: Request): string {
  return "command" in request
    ? commandHash(request.command)
    : digest(request.edits.map(({ command }) => commandHash(command)));
}

function answerTo<Stored>(request: Request, first: AnsweredRequest | undefined): Stored | undefined {
  if (!first) return undefined;
  if (first.hash === hashOf(request)) return JSON.parse(first.answer);
  throw new Refusal(
    "invalidArgument",
    "REQUEST_ID_REUSED",
    "it was already used for a different request",
    "request_id",
  );
}

/** The first answer to one command. Outside JOB_ACCESS, finding none proves nothing. */
export async function recallAnswer(session: Session, edit: Edit): Promise<Answer | undefined> {
  const [first] = (await findRequests(session, edit.namespace, edit.requestId ? [edit.requestId] : [])).values();
  return answerTo(edit, first);
}

/** The first answers to a batch's request ids. JOB_ACCESS, or else the primary key, keeps one id from being answered twice. */
export class RequestLog {
  readonly #tx: Transaction;
  readonly #answered: Map<string, AnsweredRequest>;
  readonly #fresh: AnsweredRequest[] = [];

  static async load(tx: Transaction, requests: Request[]): Promise<RequestLog> {
    const ids = requests.flatMap((request) => request.requestId || []);
    const answered = await findRequests(tx, tx.namespace, ids, SHORT_ANSWER);
    const repeats = requests.flatMap((request) => {
      const first = answered.get(request.requestId ?? "");
      return first?.answer === "" && first.hash === hashOf(request) ? first.id : [];
    });
    for (const [id, first] of await findRequests(tx, tx.namespace, repeats)) answered.set(id, first);
    return new RequestLog(tx, answered);
  }

  /** For ids that are taken to be new. If one is not, `save` fails the transaction. */
  static ofNewIds(tx: Transaction): RequestLog {
    return new RequestLog(tx, new Map());
  }

  private constructor(tx: Transaction, answered: Map<string, AnsweredRequest>) {
    this.#tx = tx;
    this.#answered = answered;
  }

  has(id: string): boolean {
    return this.#answered.has(id);
  }

  recall<Stored>(request: Request): Stored | undefined {
    return answerTo(request, request.requestId ? this.#answered.get(request.requestId) : undefined);
  }

  /** The answer must be plain JSON. */
  remember(request: Request, answer: unknown): void {
    const { requestId: id } = request;
    if (!id || this.#answered.has(id)) return;
    const answered = { id, hash: hashOf(request), answer: JSON.stringify(answer) };
    this.#answered.set(id, answered);
    this.#fresh.push(answered);
  }

  /** Gives a function that forgets whatever is remembered from now on, for commands that are then undone. */
  checkpoint(): () => void {
    const { length } = this.#fresh;
    return () => {
      for (const { id } of this.#fresh.splice(length)) this.#answered.delete(id);
    };
  }

  save(): Promise<void> {
    return saveRequests(this.#tx, this.#tx.namespace, this.#fresh, this.#tx.now);
  }
}
