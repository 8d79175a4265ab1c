import { setMaxListeners } from "node:events";
import type { Connection } from "../../../sdk/connection.ts";
import type { Handler, Run } from "../../../sdk/index.ts";
import { Worker } from "../../../sdk/worker.ts";
import { runProgram } from "../run-program.ts";
import type { Binding } from "./binding.ts";
import { urlHandler } from "./call-url.ts";
import { SECRET_VARIABLE } from "./endpoint.ts";

export type AttemptEvent = "started" | "succeeded" | "failed" | "interrupted";

/** The process that the workers run in. */
export interface WorkerHost {
  rpc: Connection["rpc"];
  /** Whether what programs print is copied to this process's own streams. */
  passesOutputOn: boolean;
  /** The host's own secrets, which programs do not inherit. */
  secretVariables: string[];
  /** An error's message is the worker's own words. Its cause is what the program or the endpoint said. */
  onAttempt(run: Run, event: AttemptEvent, error?: Error): void;
  /** For trouble that concerns no single run, such as a server that is out of reach. */
  onTrouble(error: Error): void;
}

/** Runs a worker for each binding, so that each has its own capacity. If the server refuses one, all stop. */
export class WorkerGroup {
  /** Resolves when all have stopped, and rejects then if one was refused. */
  readonly done: Promise<void>;

  readonly #host: WorkerHost;
  readonly #workers: Worker[];
  readonly #withheld: string[];
  readonly #stopping = new AbortController();

  constructor(bindings: Binding[], host: WorkerHost) {
    // Losing the log, as when the terminal closes, must not orphan the programs.
    for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error").on("error", () => {});
    setMaxListeners(0, this.#stopping.signal);
    this.#host = host;
    const holders = [host, ...bindings];
    this.#withheld = ["DETENT_TOKEN", SECRET_VARIABLE, ...holders.flatMap((each) => each.secretVariables)];
    // Making a handler can fail, so no worker starts before all have theirs.
    const prepared = bindings.map((binding) => ({ binding, perform: this.#handlerOf(binding) }));
    this.#workers = prepared.map(({ binding, perform }) => this.#start(binding, perform));
    const ends = this.#workers.map(({ done }) => done.finally(() => this.stop()));
    this.done = Promise.allSettled(ends).then(async () => void (await Promise.all(ends)));
  }

  /** Resolves once the server has accepted every worker. */
  async ready(): Promise<void> {
    await Promise.race([Promise.all(this.#workers.map((worker) => worker.ready())).catch(() => this.done), this.done]);
  }

  /** Takes no more runs. `done` follows when those under way have ended, or their grace has. */
  stop(): void {
    this.#stopping.abort(performance.now());
    for (const worker of this.#workers) worker.stop().catch(() => {});
  }

  #start(binding: Binding, perform: Handler): Worker {
    const { rpc, onAttempt, onTrouble } = this.#host;
    const { namespace, handler, capacity, name, heartbeatMs, graceMs } = binding;
    async function handle(run: Run): Promise<void> {
      onAttempt(run, "started");
      const beat = heartbeatMs && setInterval(() => run.heartbeat(), heartbeatMs);
      try {
        await perform(run);
        onAttempt(run, "succeeded");
      } catch (error) {
        onAttempt(run, run.signal.aborted ? "interrupted" : "failed", error as Error);
        throw error;
      } finally {
        clearInterval(beat);
      }
    }
    function onError(error: Error, run?: Run): void {
      // A run's error has been logged, and the one that ends the worker is thrown by `done`.
      if (!run && !error.message.startsWith("the worker has stopped")) onTrouble(error);
    }
    return new Worker({ rpc, namespace }, { [handler]: handle }, { capacity, name, grace: graceMs, onError }, () => {});
  }

  #handlerOf({ target, namespace, keepsOutput }: Binding): Handler {
    if ("url" in target) return urlHandler(target, namespace, keepsOutput);
    const inherited = Object.entries(process.env).filter(([name]) => !this.#withheld.includes(name));
    const env = { ...Object.fromEntries(inherited), ...target.env };
    const { passesOutputOn } = this.#host;
    return (run) => runProgram(run, { ...target, env, keepsOutput, passesOutputOn, stopping: this.#stopping.signal });
  }
}
