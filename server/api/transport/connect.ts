import { Code, ConnectError, createContextValues } from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import { universalRequestFromNodeRequest, universalResponseToNodeResponse } from "@connectrpc/connect-node";
import type { Logger } from "pino";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import type { Request, Response } from "./listener.ts";
import { cutOffAfterSilence, type Patience } from "./patience.ts";
import { type Peer, peerKey } from "./peer.ts";
import { RequestBody } from "./request-body.ts";
import type { RequestBudget, Reservation } from "./request-budget.ts";

interface Exchange {
  handler: UniversalHandler;
  peer: Peer;
  response: Response;
  reservation: Reservation;
  callerGone: AbortSignal;
}

/** Joins Connect's handlers to Node's requests. */
export class ConnectCalls {
  readonly #budget: RequestBudget;
  readonly #patience: Patience;
  readonly #logger: Logger;

  constructor(budget: RequestBudget, patience: Patience, logger: Logger) {
    this.#budget = budget;
    this.#patience = patience;
    this.#logger = logger;
  }

  async serve(handler: UniversalHandler, peer: Peer, incoming: Request, response: Response): Promise<void> {
    const reservation = this.#budget.open(peer, () => response.destroy(new Error("the peer is too slow")));
    peer.requireRoomForAnswer = () => this.#budget.requireRoomForAnswer(reservation);
    // Connect waits for "drain" after a blocked write, even once the peer has gone. This can go when it also heeds "close".
    response.once("close", () => response.emit("drain"));
    try {
      const values = createContextValues().set(peerKey, peer);
      const request = universalRequestFromNodeRequest(incoming, response, undefined, values);
      const exchange = { handler, peer, response, reservation, callerGone: request.signal };
      // Given a Content-Length, Connect would allocate that many bytes before any of them had arrived.
      request.header.delete("content-length");
      const chunks = this.#receive(request.body as AsyncIterable<Uint8Array>, exchange);
      request.body = handler.service === SchedulerService ? this.#gather(chunks, exchange) : chunks;
      const answer = await handler(request);
      // A client whose compression is refused learns from this header to send none. Connect leaves it empty.
      if (request.header.has("grpc-encoding")) answer.header?.set("grpc-accept-encoding", "identity");
      if (answer.trailer?.get("grpc-accept-encoding") === "") answer.trailer.delete("grpc-accept-encoding");
      if (answer.body) answer.body = this.#send(answer.body, exchange);
      await universalResponseToNodeResponse(answer, response);
    } catch (error) {
      if (ConnectError.from(error).code !== Code.Canceled) {
        this.#logger.debug({ err: error, method: handler.method.name }, "a call broke off");
      }
      response.destroy();
    } finally {
      this.#budget.releaseRequest(reservation);
      this.#budget.close(reservation);
    }
  }

  async *#receive(chunks: AsyncIterable<Uint8Array>, { handler, response, reservation }: Exchange) {
    // Health and reflection have small requests, which are not weighed.
    if (handler.service !== SchedulerService && handler.method.methodKind !== "unary")
      this.#budget.openStream(reservation, 0);
    else this.#budget.expectRequest(reservation);
    const silence = cutOffAfterSilence(response, this.#patience);
    try {
      for await (const chunk of chunks) {
        if (handler.method.methodKind === "bidi_streaming") silence.refresh();
        yield chunk;
      }
    } finally {
      clearTimeout(silence);
    }
  }

  async *#gather(chunks: AsyncIterable<Uint8Array>, exchange: Exchange) {
    const { handler, peer, reservation, callerGone } = exchange;
    const gathered: Uint8Array[] = [];
    for await (const chunk of chunks) {
      gathered.push(chunk);
      this.#budget.receive(reservation, chunk.length);
    }
    const bytes = Buffer.concat(gathered.splice(0));
    peer.body = new RequestBody(handler.method, peer.headers["content-type"] ?? "", bytes);
    const expansion = peer.body.weigh();
    if (handler.method.methodKind !== "unary") this.#budget.openStream(reservation, expansion.heapBytes);
    await this.#budget.admit(reservation, handler.method, expansion, callerGone);
    peer.body.check();
    yield bytes;
  }

  /** Each `yield` lasts until the peer has made room for the chunk. */
  async *#send(chunks: AsyncIterable<Uint8Array>, { handler, response, reservation }: Exchange) {
    let silence: NodeJS.Timeout | undefined;
    try {
      for await (const chunk of chunks) {
        this.#budget.releaseRequest(reservation);
        if (handler.method.methodKind === "unary") this.#budget.holdAnswer(reservation, chunk.length);
        silence = cutOffAfterSilence(response, this.#patience);
        yield chunk;
        clearTimeout(silence);
      }
    } finally {
      clearTimeout(silence);
    }
  }
}
