import type { Beat, Cancellation, Result, ResultAnswer } from "../../domain/commands.ts";
import { LIMITS } from "../../limits.ts";
import { Batcher } from "../batcher.ts";
import type { Context } from "../context.ts";
import { SHARED_BATCH_SIZE } from "../dispatch/assignment.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import { SharedCommits } from "../shared-commits.ts";
import { transact } from "../transaction.ts";
import { extendDeadlines } from "./heartbeats.ts";
import { STALE } from "./late-results.ts";
import { Linger } from "./linger.ts";
import { hasEffects, type Report, recordResults } from "./record-results.ts";

/**
 * Up to this many results share their transaction with the claim that refills their workers. For more, a commit is a
 * small part of the cost, and the claim is better made beside them.
 */
const FEW_RESULTS = 200;

const CONNECTIONS = 3;
const BATCHING = { maxWeight: LIMITS.batch_size, limit: "pending_results", namespacesAtOnce: 128 } as const;

function resultBatcher(record: (namespace: string, reports: Report[]) => Promise<ResultAnswer[]>) {
  return new Batcher<Report[], ResultAnswer[]>({
    ...BATCHING,
    async run(namespace, calls) {
      const answers = await record(namespace, calls.flat());
      return calls.map((call) => answers.splice(0, call.length));
    },
  });
}

/** Takes what workers report. Concurrent calls share a transaction. */
export class Completer {
  readonly #context: Context;
  readonly #linger: Linger;
  readonly #plain: Batcher<Report[], ResultAnswer[]>;
  /** Results that edit their job need JOB_ACCESS, for which the others should not wait. */
  readonly #editing: Batcher<Report[], ResultAnswer[]>;
  readonly #beats: Batcher<Beat[], Cancellation[]>;

  constructor(context: Context, dispatcher: Dispatcher) {
    this.#context = context;
    this.#linger = new Linger(dispatcher.watchers);
    const commits = new SharedCommits(context.db, CONNECTIONS);
    const committerFor = ({ length }: unknown[]) => (length < SHARED_BATCH_SIZE ? commits : commits.alone);
    // These may wait for JOB_ACCESS, so they hold connections of their own.
    const editingCommits = new SharedCommits(context.db, 2).alone;
    this.#plain = resultBatcher((namespace, reports) =>
      reports.length <= FEW_RESULTS
        ? dispatcher.refillAfter(namespace, committerFor(reports), (tx) => recordResults(tx, reports))
        : transact(context, namespace, "plain", (tx) => recordResults(tx, reports), commits.alone),
    );
    this.#editing = resultBatcher((namespace, reports) =>
      transact(context, namespace, "edit", (tx) => recordResults(tx, reports), editingCommits),
    );
    this.#beats = new Batcher({
      ...BATCHING,
      run: (namespace, calls) =>
        transact(context, namespace, "plain", (tx) => extendDeadlines(tx, calls), committerFor(calls.flat())),
    });
  }

  async complete(namespace: string, results: Result[]): Promise<ResultAnswer[]> {
    const reports = results.map((result) => ({
      result,
      lease: this.#context.tokens.readAttempt(namespace, result.token),
    }));
    if (!reports.some((report) => report.lease)) return reports.map(() => STALE);
    await this.#linger.wait(namespace, reports);
    return (results.some(hasEffects) ? this.#editing : this.#plain).add(namespace, reports, reports.length);
  }

  heartbeat(namespace: string, beats: Beat[]): Promise<Cancellation[]> {
    return this.#beats.add(namespace, beats, beats.length);
  }
}
