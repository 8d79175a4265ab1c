import { setTimeout as sleep } from "node:timers/promises";
import { type CallOptions, Code, ConnectError } from "@connectrpc/connect";
import { connectTo, type SchedulerClient } from "../support/client.ts";

const CALL_TIMEOUT_MS = 5_000;
const GIVE_UP_AFTER_MS = 180_000;
const EXPECTED_UNDER_FAULTS = new Set([Code.Unavailable, Code.DeadlineExceeded, Code.Canceled, Code.ResourceExhausted]);

/** Sends a call to one node after another until it is answered, as the API tells its clients to. */
export class Caller {
  readonly #clients: SchedulerClient[];
  readonly #onSurprise: (problem: string) => void;
  #current: number;

  constructor(urls: string[], first: number, onSurprise: (problem: string) => void) {
    this.#clients = urls.map((url) => connectTo(url));
    this.#current = first;
    this.#onSurprise = onSurprise;
  }

  /** Resolves to undefined when the answer is NOT_FOUND. */
  async call<T>(send: (client: SchedulerClient, options: CallOptions) => Promise<T>): Promise<T | undefined> {
    const giveUpAt = performance.now() + GIVE_UP_AFTER_MS;
    for (let timeoutMs = CALL_TIMEOUT_MS; ; timeoutMs += 1_000) {
      const used = this.#current;
      try {
        return await send(this.#clients[used % this.#clients.length] as SchedulerClient, { timeoutMs });
      } catch (thrown) {
        const error = ConnectError.from(thrown);
        if (error.code === Code.NotFound) return undefined;
        if (isSurprise(error)) this.#onSurprise(error.message);
        if (performance.now() > giveUpAt) throw error;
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
