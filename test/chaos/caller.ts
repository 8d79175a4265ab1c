import { setTimeout as sleep } from "node:timers/promises";
import { Code, ConnectError } from "@connectrpc/connect";
import { connectTo, type SchedulerClient } from "../support/client.ts";

const CALL_TIMEOUT_MS = 5_000;
const GIVE_UP_AFTER_MS = 180_000;
const EXPECTED_UNDER_FAULTS = new Set([Code.Unavailable, Code.DeadlineExceeded, Code.Canceled, Code.ResourceExhausted]);

type Method = keyof SchedulerClient;
type Response<Name extends Method> = Awaited<ReturnType<SchedulerClient[Name]>>;

export interface CallerOptions {
  urls: string[];
  /** The number of the node to try first. */
  first: number;
  namespace: string;
  onSurprise(problem: string): void;
  /** Hears how long each call took, with its retries. */
  onAnswer?(method: string, tookMs: number): void;
}

/** Sends a call to one node after another until it is answered, as the API tells its clients to. */
export class Caller {
  readonly #options: CallerOptions;
  readonly #clients: SchedulerClient[];
  #current: number;

  constructor(options: CallerOptions) {
    this.#options = options;
    this.#clients = options.urls.map((url) => connectTo(url));
    this.#current = options.first;
  }

  /** Resolves to undefined when the answer is NOT_FOUND. */
  async call<Name extends Method>(
    method: Name,
    request: Parameters<SchedulerClient[Name]>[0],
  ): Promise<Response<Name> | undefined> {
    const { namespace, onSurprise, onAnswer } = this.#options;
    const startedAt = performance.now();
    for (let timeoutMs = CALL_TIMEOUT_MS; ; timeoutMs += 1_000) {
      const used = this.#current;
      try {
        const response = await this.#clients[used % this.#clients.length][method](
          { ...request, namespace },
          { timeoutMs },
        );
        onAnswer?.(method, performance.now() - startedAt);
        return response as Response<Name>;
      } catch (thrown) {
        const error = ConnectError.from(thrown);
        if (error.code === Code.NotFound) return undefined;
        if (isSurprise(error)) onSurprise(`${method}: ${error.message}`);
        if (performance.now() > startedAt + GIVE_UP_AFTER_MS) {
          throw new Error(`${method} in ${namespace} was not answered in ${GIVE_UP_AFTER_MS} ms`, { cause: error });
        }
        if (this.#current === used) this.#current++;
        await sleep(200);
      }
    }
  }
}

/** A broken connection surfaces under many codes, so only an error that the server sent can be a surprise. */
export function isSurprise(error: ConnectError): boolean {
  return error.metadata.has("grpc-status") && !EXPECTED_UNDER_FAULTS.has(error.code);
}
