// Plain gRPC calls are answered here, straight on node:http2, because Connect takes about three times the CPU for each,
// and more memory for each stream. Every message has a five-byte prefix, and the status is in the trailers:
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

export interface PlainRpc {
  method: DescMethod;
  /** Runs before the request is read. */
  authorize(peer: Peer): Promise<Caller>;
  handle(request: Message, call: Call): Promise<unknown> | AsyncIterable<unknown>;
}

const RESPONSE_HEADERS = { "content-type": "application/grpc+proto", "grpc-accept-encoding": "identity" };
/** A call that is refused before its request has ended counts toward no limit, so it is closed after this long. */
const DRAIN_MS = 250;
/** Node would keep 64 KiB for each stream that is not being read. */
const UNSENT_BYTES = 8 * 1024;
const STATUS_OK = { "grpc-status": "0" };
/** A longer delay would make setTimeout fire at once, so a later deadline counts as none. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** Whether a call is binary, uncompressed gRPC. Connect answers JSON in gRPC's frames, and refuses compression. */
export function isPlainGrpc(headers: IncomingHttpHeaders): boolean {
  const { ":method": method, "content-type": type, "grpc-encoding": encoding = "identity" } = headers;
  const isBinary = type === "application/grpc" || type === "application/grpc+proto";
  return isBinary && method === "POST" && encoding === "identity";
}

export class GrpcCalls {
  readonly #budget: RequestBudget;
  readonly #patience: Patience;
  readonly #logger: Logger;

  constructor(budget: RequestBudget, patience: Patience, logger: Logger) {
    this.#budget = budget;
    this.#patience = patience;
    this.#logger = logger;
  }

  serve(rpc: PlainRpc, peer: Peer, response: Http2ServerResponse): void {
    this.#answer(rpc, peer, response).catch((error) => {
      this.#logger.debug({ err: error, method: rpc.method.name }, "a call broke off");
      response.destroy();
    });
  }

  async #answer({ method, authorize, handle }: PlainRpc, peer: Peer, response: Http2ServerResponse): Promise<void> {
    const { stream } = response;
    const budget = this.#budget;
    const reservation = budget.open(peer, () => stream.destroy(new Error("the peer is too slow")));
    peer.requireRoomForAnswer = () => budget.requireRoomForAnswer(reservation);
    const callerGone = new AbortController();
    const isUnary = method.methodKind === "unary";
    const deadline = startDeadline(peer.headers, (error) =>
      isUnary || canRespond(stream) ? sendError(stream, error) : callerGone.abort(error),
    );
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
      const expansion = weighRequest(method, request);
      if (!isUnary) budget.openStream(reservation, expansion.heapBytes);
      await budget.admit(reservation, method, expansion, callerGone.signal);
      const answer = await handle(decodeBinary(method, request), call);
      if (!isUnary) return await this.#stream(method, answer as AsyncIterable<unknown>, response, reservation);
      if (!canRespond(stream)) return;
      const message = encode(method, answer);
      budget.holdAnswer(reservation, message.length);
      sendMessage(response, message);
    } catch (error) {
      sendError(stream, toConnectError(error, method.name, this.#logger));
    } finally {
      isAnswered = true;
      budget.releaseRequest(reservation);
      clearTimeout(silence);
      if (!stream.destroyed)
        silence = stream.readableEnded
          ? cutOffAfterSilence(stream, this.#patience)
          : setTimeout(() => stream.close(), DRAIN_MS).unref();
    }
  }

  /** An error before the first message is thrown. A later one ends the stream, in its trailers. */
  async #stream(
    method: DescMethod,
    messages: AsyncIterable<unknown>,
    response: Http2ServerResponse,
    reservation: Reservation,
  ): Promise<void> {
    let hasBegun = false;
    try {
      for await (const message of messages) {
        if (!hasBegun) {
          if (!canRespond(response.stream)) return;
          hasBegun = true;
          this.#budget.releaseRequest(reservation);
          response.writeHead(200, RESPONSE_HEADERS);
        }
        await writeFrame(response, frameOf(encode(method, message)), this.#patience);
      }
      response.addTrailers(STATUS_OK);
    } catch (error) {
      if (!hasBegun) throw error;
      response.addTrailers(statusOf(toConnectError(error, method.name, this.#logger)));
    }
    response.end();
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

function startDeadline(
  headers: IncomingHttpHeaders,
  onPassed: (error: ConnectError) => void,
): NodeJS.Timeout | undefined {
  const { timeoutMs, error } = parseTimeout(headers["grpc-timeout"]?.toString() ?? null, LONGEST_TIMEOUT_MS);
  if (error || timeoutMs === undefined) return undefined;
  return setTimeout(() => onPassed(new ConnectError("Deadline exceeded", Code.DeadlineExceeded)), timeoutMs);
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

function encode(method: DescMethod, message: unknown): Uint8Array {
  return toBinary(method.output, create(method.output, message as Message));
}

function frameOf(message: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
  frame.writeUInt8(0, 0);
  frame.writeUInt32BE(message.length, 1);
  frame.set(message, PREFIX_BYTES);
  return frame;
}

function sendMessage(response: Http2ServerResponse, message: Uint8Array): void {
  response.addTrailers(STATUS_OK);
  response.writeHead(200, RESPONSE_HEADERS).end(frameOf(message));
}

/** Resolves once the peer has made room for more, or has gone. One that reads nothing for too long is cut off. */
async function writeFrame(response: Http2ServerResponse, frame: Buffer, patience: Patience): Promise<void> {
  const { stream } = response;
  if (stream.destroyed || stream.closed) return;
  const { promise, resolve } = Promise.withResolvers<void>();
  if (response.write(frame, () => resolve()) && stream.writableLength <= UNSENT_BYTES) return;
  const silence = cutOffAfterSilence(stream, patience);
  stream.on("close", resolve);
  await promise;
  stream.off("close", resolve);
  clearTimeout(silence);
}

function statusOf(error: ConnectError): Record<string, string> {
  // Connect escapes punctuation in the message too, which grpc-js clients would show still escaped.
  return { ...Object.fromEntries(setTrailerStatus(new Headers(), error)), "grpc-message": encodeURI(error.rawMessage) };
}

/** An error is a response of headers alone, which gRPC calls "trailers-only". */
function sendError(stream: ServerHttp2Stream, error: ConnectError): void {
  if (!canRespond(stream)) return;
  stream.respond({ ":status": 200, ...RESPONSE_HEADERS, ...statusOf(error) }, { endStream: true });
  // The stream closes only once the rest of the request has been read.
  stream.resume();
}
