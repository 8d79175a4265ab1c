// Unary gRPC calls are answered here, straight on node:http2, because Connect takes about three times the CPU for
// each. Such a call is one message each way, behind a five-byte prefix, with its status in the trailers:
// https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md

import type { Http2ServerResponse, IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { create, type DescMethod, type Message, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { parseTimeout, setTrailerStatus } from "@connectrpc/connect/protocol-grpc";
import type { Logger } from "pino";
import { type Call, newCall } from "../call.ts";
import type { Caller } from "../caller.ts";
import { statusError, toConnectError } from "../errors.ts";
import { cutOffAfterSilence, type Patience } from "./patience.ts";
import type { Peer } from "./peer.ts";
import { decodeBinary, PREFIX_BYTES, weighRequest } from "./request-body.ts";
import type { RequestBudget, Reservation } from "./request-budget.ts";

export interface UnaryRpc {
  method: DescMethod;
  /** Runs before the request is read. */
  authorize(peer: Peer): Promise<Caller>;
  handle(request: Message, call: Call): Promise<unknown>;
}

const RESPONSE_HEADERS = { "content-type": "application/grpc+proto", "grpc-accept-encoding": "identity" };
/** A call that is refused before its request has ended counts toward no limit, so it is closed after this long. */
const DRAIN_MS = 250;
const STATUS_OK = { "grpc-status": "0" };
/** A longer delay would make setTimeout fire at once, so a later deadline counts as none. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** Whether a call is binary, uncompressed gRPC. Connect answers JSON in gRPC's frames, and refuses compression. */
export function isPlainGrpc(headers: IncomingHttpHeaders): boolean {
  const { ":method": method, "content-type": type, "grpc-encoding": encoding = "identity" } = headers;
  const isBinary = type === "application/grpc" || type === "application/grpc+proto";
  return isBinary && method === "POST" && encoding === "identity";
}

export class UnaryGrpcCalls {
  readonly #budget: RequestBudget;
  readonly #patience: Patience;
  readonly #logger: Logger;

  constructor(budget: RequestBudget, patience: Patience, logger: Logger) {
    this.#budget = budget;
    this.#patience = patience;
    this.#logger = logger;
  }

  serve(rpc: UnaryRpc, peer: Peer, response: Http2ServerResponse): void {
    this.#answer(rpc, peer, response).catch((error) => {
      this.#logger.debug({ err: error, method: rpc.method.name }, "a call broke off");
      response.destroy();
    });
  }

  async #answer({ method, authorize, handle }: UnaryRpc, peer: Peer, response: Http2ServerResponse): Promise<void> {
    const { stream } = response;
    const budget = this.#budget;
    const reservation = budget.open(peer, () => stream.destroy(new Error("the peer is too slow")));
    peer.requireRoomForAnswer = () => budget.requireRoomForAnswer(reservation);
    const callerGone = new AbortController();
    const deadline = startDeadline(stream, peer.headers);
    let silence = cutOffAfterSilence(stream, this.#patience);
    let isAnswered = false;
    stream.once("close", () => {
      clearTimeout(deadline);
      clearTimeout(silence);
      budget.close(reservation);
      // Aborting builds an exception, which a call that has been answered need not pay for.
      if (!isAnswered) callerGone.abort();
    });
    try {
      budget.expectRequest(reservation);
      const call = newCall(peer, await authorize(peer), callerGone.signal);
      const request = onlyMessageOf(await this.#readBody(stream, reservation, callerGone.signal));
      clearTimeout(silence);
      await budget.admit(reservation, method, weighRequest(method, request), callerGone.signal);
      const answer = await handle(decodeBinary(method, request), call);
      if (!canRespond(stream)) return;
      const message = toBinary(method.output, create(method.output, answer as Message));
      budget.holdAnswer(reservation, message.length);
      sendMessage(response, message);
    } catch (error) {
      sendError(stream, toConnectError(error, method.name, this.#logger));
    } finally {
      isAnswered = true;
      budget.releaseRequest(reservation);
      clearTimeout(silence);
      if (!callerGone.signal.aborted)
        silence = stream.readableEnded
          ? cutOffAfterSilence(stream, this.#patience)
          : setTimeout(() => stream.close(), DRAIN_MS).unref();
    }
  }

  #readBody(stream: ServerHttp2Stream, reservation: Reservation, callerGone: AbortSignal): Promise<Buffer> {
    const { promise, resolve, reject } = Promise.withResolvers<Buffer>();
    const chunks: Buffer[] = [];
    const onData = (chunk: Buffer) => {
      try {
        this.#budget.receive(reservation, chunk.length);
        chunks.push(chunk);
      } catch (error) {
        reject(error);
      }
    };
    const onClose = () => reject(statusError(Code.Canceled, "ABANDONED", "the caller stopped waiting"));
    const onEnd = () => (canRespond(stream) ? resolve(Buffer.concat(chunks.splice(0))) : onClose());
    if (callerGone.aborted) onClose();
    // A request with no body at all can end before anyone listens.
    else if (stream.readableEnded) onEnd();
    stream.on("data", onData).on("end", onEnd).on("close", onClose);
    return promise.finally(() => stream.off("data", onData).off("end", onEnd).off("close", onClose));
  }
}

function startDeadline(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): NodeJS.Timeout | undefined {
  const { timeoutMs, error } = parseTimeout(headers["grpc-timeout"]?.toString() ?? null, LONGEST_TIMEOUT_MS);
  if (error || timeoutMs === undefined) return undefined;
  return setTimeout(() => sendError(stream, new ConnectError("Deadline exceeded", Code.DeadlineExceeded)), timeoutMs);
}

function onlyMessageOf(body: Buffer): Buffer {
  if (body.length < PREFIX_BYTES || body.readUInt32BE(1) !== body.length - PREFIX_BYTES) {
    throw statusError(Code.Unimplemented, "NOT_UNARY", "the call must carry one message");
  }
  return body.subarray(PREFIX_BYTES);
}

/** False once the caller has cancelled, or has been told that its deadline passed. */
function canRespond(stream: ServerHttp2Stream): boolean {
  return !stream.destroyed && !stream.closed && !stream.headersSent;
}

function sendMessage(response: Http2ServerResponse, message: Uint8Array): void {
  const frame = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
  frame.writeUInt8(0, 0);
  frame.writeUInt32BE(message.length, 1);
  frame.set(message, PREFIX_BYTES);
  response.addTrailers(STATUS_OK);
  response.writeHead(200, RESPONSE_HEADERS).end(frame);
}

/** An error is a response of headers alone, which gRPC calls "trailers-only". */
function sendError(stream: ServerHttp2Stream, error: ConnectError): void {
  if (!canRespond(stream)) return;
  const status = Object.fromEntries(setTrailerStatus(new Headers(), error));
  // Connect escapes punctuation in the message too, which grpc-js clients would show still escaped.
  status["grpc-message"] = encodeURI(error.rawMessage);
  stream.respond({ ":status": 200, ...RESPONSE_HEADERS, ...status }, { endStream: true });
  // The stream closes only once the rest of the request has been read.
  stream.resume();
}
