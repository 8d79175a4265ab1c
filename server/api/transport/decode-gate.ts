import { FairSemaphore, type Release } from "../../fair-semaphore.ts";
import type { Expansion } from "../checks/parts.ts";
import { DEFAULT_NAMESPACE } from "../fields.ts";

const MB = 1024 * 1024;
/** The heap that all decoded requests share, in turns. One that expands to more has it alone. */
const SHARED_BYTES = 48 * MB;
/** More heap, for light requests, so that they do not wait for a heavy one. */
const EXPRESS_BYTES = 24 * MB;
/** The most of that which one namespace's reports, or its other calls, may hold. A full batch of results fits. */
const EXPRESS_BYTES_EACH = 4 * MB;

/**
 * Bounds the heap that decoded requests take. A request that does not fit waits as the bytes that were sent, which lie
 * outside the heap and are bounded by `pending_bytes`.
 */
export class DecodeGate {
  readonly #shared = new FairSemaphore(SHARED_BYTES);
  readonly #expressByOwner = new Map<string, number>();
  #expressBytes = 0;

  /** Resolves to undefined if the caller goes away first. */
  enter(
    { heapBytes, namespace }: Expansion,
    isWorkerReport: boolean,
    callerGone: AbortSignal,
  ): Release | Promise<Release | undefined> {
    const owner = `${isWorkerReport ? "reports" : "calls"} ${namespace || DEFAULT_NAMESPACE}`;
    const own = this.#expressByOwner.get(owner) ?? 0;
    if (own + heapBytes > EXPRESS_BYTES_EACH || this.#expressBytes + heapBytes > EXPRESS_BYTES)
      return this.#shared.acquire(owner, heapBytes, callerGone);
    this.#countExpress(owner, heapBytes);
    return () => this.#countExpress(owner, -heapBytes);
  }

  #countExpress(owner: string, bytes: number): void {
    this.#expressBytes += bytes;
    const own = (this.#expressByOwner.get(owner) ?? 0) + bytes;
    if (own === 0) this.#expressByOwner.delete(owner);
    else this.#expressByOwner.set(owner, own);
  }
}
