import { Code, ConnectError, createContextValues } from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import { universalRequestFromNodeRequest, universalResponseToNodeResponse } from "@connectrpc/connect-node";
import type { Logger } from "pino";
import { LIMITS, overloaded } from "../../limits.ts";
import { fromRefusal } from "../errors.ts";
import type { Request, Response } from "./listener.ts";
import { peerKey } from "./peer.ts";
import type { Patience, Pulse } from "./pings.ts";

/** Requests up to this size may use the whole of `pending_bytes`, so that large ones cannot crowd out results. */
const SMALL_BYTES = 256 * 1024;

/** Joins Connect's handlers to Node's requests, and bounds the memory and time that a peer can make a call take. */
export class Calls {
  readonly #patience: Patience;
  readonly #logger: Logger;
  #pendingBytes = 0;

  constructor(patience: Patience, logger: Logger) {
    this.#patience = patience;
    this.#logger = logger;
  }

  async serve(handler: UniversalHandler, request: Request, response: Response, pulse?: Pulse): Promise<void> {
    const held = { bytes: 0 };
    // A write that is blocked when its peer goes away would otherwise wait for ever.
    response.once("close", () => response.emit("drain"));
    try {
      const values = createContextValues().set(peerKey, { request, pulse });
      const call = universalRequestFromNodeRequest(request, response, undefined, values);
      call.body = this.#receive(call.body as AsyncIterable<Uint8Array>, response, held, handler);
      const answer = await handler(call);
      if (answer.body) answer.body = this.#send(answer.body, response, held);
      await universalResponseToNodeResponse(answer, response);
    } catch (error) {
      if (ConnectError.from(error).code !== Code.Canceled) {
        this.#logger.debug({ err: error, method: handler.method.name }, "a call broke off");
      }
      response.destroy();
    } finally {
      this.#release(held);
    }
  }

  /** A request's bytes count from when they arrive until its answer is ready. */
  async *#receive(body: AsyncIterable<Uint8Array>, response: Response, held: Held, { method }: UniversalHandler) {
    const deadline = this.#cutOffLater(response);
    try {
      for await (const chunk of body) {
        held.bytes += chunk.length;
        this.#pendingBytes += chunk.length;
        const share = held.bytes > SMALL_BYTES ? 0.75 : 1;
        if (this.#pendingBytes > LIMITS.pending_bytes * share) throw fromRefusal(overloaded("pending_bytes"));
        if (method.methodKind === "bidi_streaming") deadline.refresh();
        yield chunk;
      }
    } finally {
      clearTimeout(deadline);
    }
  }

  /** Each `yield` lasts until the peer has made room for the chunk. */
  async *#send(body: AsyncIterable<Uint8Array>, response: Response, held: Held) {
    for await (const chunk of body) {
      this.#release(held);
      const deadline = this.#cutOffLater(response);
      try {
        yield chunk;
      } finally {
        clearTimeout(deadline);
      }
    }
  }

  #release(held: Held): void {
    this.#pendingBytes -= held.bytes;
    held.bytes = 0;
  }

  #cutOffLater(response: Response): NodeJS.Timeout {
    return setTimeout(() => response.destroy(new Error("the peer is silent")), this.#patience.silenceMs).unref();
  }
}

interface Held {
  bytes: number;
}
