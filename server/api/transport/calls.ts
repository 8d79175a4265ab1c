import { Code, ConnectError, createContextValues } from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import { universalRequestFromNodeRequest, universalResponseToNodeResponse } from "@connectrpc/connect-node";
import type { Logger } from "pino";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import { LIMITS, overloaded } from "../../limits.ts";
import { fromRefusal, statusError } from "../errors.ts";
import { Body, PREFIX_BYTES } from "./body.ts";
import type { Response } from "./listener.ts";
import { type Peer, peerKey } from "./peer.ts";
import type { Patience } from "./pings.ts";

/** Only requests up to this size may use the last quarter of `pending_bytes`, so that results still get through. */
const SMALL_BYTES = 256 * 1024;

interface Call {
  handler: UniversalHandler;
  peer: Peer;
  response: Response;
  /** A request's bytes count toward `pending_bytes` from their arrival until its answer begins. */
  heldBytes: number;
}

/** Joins Connect's handlers to Node's requests, and bounds the memory and time that a peer can make a call take. */
export class Calls {
  readonly #patience: Patience;
  readonly #logger: Logger;
  #pendingBytes = 0;

  constructor(patience: Patience, logger: Logger) {
    this.#patience = patience;
    this.#logger = logger;
  }

  async serve(handler: UniversalHandler, peer: Peer, response: Response): Promise<void> {
    const call = { handler, peer, response, heldBytes: 0 };
    // A write that is blocked when its peer goes away would otherwise wait for ever.
    response.once("close", () => response.emit("drain"));
    try {
      const values = createContextValues().set(peerKey, peer);
      const request = universalRequestFromNodeRequest(peer.request, response, undefined, values);
      // Connect would allocate that much before any of it had arrived.
      request.header.delete("content-length");
      const chunks = this.#receive(request.body as AsyncIterable<Uint8Array>, call);
      request.body = handler.service === SchedulerService ? this.#gather(chunks, call) : chunks;
      const answer = await handler(request);
      if (answer.body) answer.body = this.#send(answer.body, call);
      await universalResponseToNodeResponse(answer, response);
    } catch (error) {
      if (ConnectError.from(error).code !== Code.Canceled) {
        this.#logger.debug({ err: error, method: handler.method.name }, "a call broke off");
      }
      response.destroy();
    } finally {
      this.#release(call);
    }
  }

  async *#receive(chunks: AsyncIterable<Uint8Array>, call: Call) {
    const deadline = this.#cutOffLater(call);
    try {
      for await (const chunk of chunks) {
        if (call.handler.method.methodKind === "bidi_streaming") deadline.refresh();
        yield chunk;
      }
    } finally {
      clearTimeout(deadline);
    }
  }

  async *#gather(chunks: AsyncIterable<Uint8Array>, call: Call) {
    const gathered: Uint8Array[] = [];
    for await (const chunk of chunks) {
      gathered.push(chunk);
      this.#hold(call, chunk.length);
    }
    const bytes = Buffer.concat(gathered.splice(0));
    call.peer.body = new Body(call.handler.method, call.peer.request.headers["content-type"] ?? "", bytes);
    call.peer.body.screen();
    yield bytes;
  }

  /** Each `yield` lasts until the peer has made room for the chunk. */
  async *#send(chunks: AsyncIterable<Uint8Array>, call: Call) {
    let deadline: NodeJS.Timeout | undefined;
    try {
      for await (const chunk of chunks) {
        this.#release(call);
        deadline = this.#cutOffLater(call);
        yield chunk;
        clearTimeout(deadline);
      }
    } finally {
      clearTimeout(deadline);
      this.#release(call);
    }
  }

  #hold(call: Call, bytes: number): void {
    call.heldBytes += bytes;
    this.#pendingBytes += bytes;
    if (call.heldBytes > LIMITS.message_bytes + PREFIX_BYTES) {
      const message = `the request is over the limit message_bytes of ${LIMITS.message_bytes}`;
      throw statusError(Code.ResourceExhausted, "LIMIT_EXCEEDED", message);
    }
    const share = call.heldBytes > SMALL_BYTES ? 0.75 : 1;
    if (this.#pendingBytes > LIMITS.pending_bytes * share) throw fromRefusal(overloaded("pending_bytes"));
  }

  #release(call: Call): void {
    this.#pendingBytes -= call.heldBytes;
    call.heldBytes = 0;
  }

  #cutOffLater({ response }: Call): NodeJS.Timeout {
    return setTimeout(() => response.destroy(new Error("the peer is silent")), this.#patience.silenceMs).unref();
  }
}
