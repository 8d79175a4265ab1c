// What happens to a request's bytes just before they are decoded, and when they cannot be.

import { isUtf8 } from "node:buffer";
import { type DescMethod, fromBinary, type Message } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { invalid, messageOf, Refusal } from "../../errors.ts";
import { checkJson, checkJsonDates } from "../checks/json.ts";
import { checkParts, type Expansion } from "../checks/parts.ts";
import { fromRefusal } from "../errors.ts";
import { isWorkerReport, mendLoneSurrogates } from "./worker-reports.ts";

/** A flag and a length, which every protocol but unary Connect puts before a message. */
export const PREFIX_BYTES = 5;

/** Refuses what would cost too much to decode, and weighs the rest. */
export function weighRequest({ input }: DescMethod, bytes: Buffer, isJson = false): Expansion {
  try {
    return checkParts(input, bytes, isJson);
  } catch (error) {
    throw undecodable(error);
  }
}

export function decodeBinary({ input }: DescMethod, bytes: Buffer): Message {
  try {
    return fromBinary(input, bytes);
  } catch (error) {
    throw undecodable(error);
  }
}

/** A request that Connect is to decode. */
export class RequestBody {
  readonly #method: DescMethod;
  readonly #message: Buffer;
  readonly #isJson: boolean;

  constructor(method: DescMethod, contentType: string, bytes: Buffer) {
    this.#method = method;
    this.#message = /^application\/(grpc|connect\+)/i.test(contentType) ? bytes.subarray(PREFIX_BYTES) : bytes;
    this.#isJson = /^[^;]*json/i.test(contentType);
  }

  weigh(): Expansion {
    return weighRequest(this.#method, this.#message, this.#isJson);
  }

  /** Refuses what Connect would decode wrongly. */
  check(): void {
    const { input } = this.#method;
    try {
      if (!this.#isJson) return;
      if (isWorkerReport(this.#method)) mendLoneSurrogates(this.#message);
      else if (isUtf8(this.#message)) checkJsonDates(input, this.#text());
      else throw invalid("", "the request is not UTF-8");
    } catch (error) {
      throw undecodable(error);
    }
  }

  /**
   * Connect calls bad protobuf INTERNAL, and names no field for bad JSON, so its error is edited before it is sent.
   * This can go when Connect lets a server supply its own decoder, or map the decoder's errors.
   */
  rewordDecodingError(error: unknown): void {
    if (!(error instanceof ConnectError) || error.details.length > 0) return;
    if (error.code !== Code.Internal && error.code !== Code.InvalidArgument) return;
    let cause: unknown = error.rawMessage;
    try {
      if (this.#isJson) checkJson(this.#method.input, this.#text());
    } catch (placed) {
      cause = placed;
    }
    const { code, message, rawMessage, details } = undecodable(cause);
    Object.assign(error, { code, message, rawMessage, details });
  }

  #text(): string {
    return new TextDecoder().decode(this.#message);
  }
}

function undecodable(cause: unknown): ConnectError {
  if (cause instanceof Refusal) return fromRefusal(cause);
  return fromRefusal(invalid("", `cannot decode the request: ${messageOf(cause).slice(0, 200)}`));
}
