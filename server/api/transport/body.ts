// What happens to a request's bytes just before they are decoded, and when they cannot be.

import { isUtf8 } from "node:buffer";
import { type DescMethod, fromBinary, type Message } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { RunResult_FailedSchema } from "../../../gen/detent/v1/run_pb.ts";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import { HeartbeatRequest_BeatSchema } from "../../../gen/detent/v1/work_pb.ts";
import { invalid, messageOf, Refusal } from "../../errors.ts";
import { checkJson, checkJsonDates } from "../checks/json.ts";
import { checkParts } from "../checks/parts.ts";
import { fromRefusal } from "../errors.ts";

/** A flag and a length, which every protocol but unary Connect puts before a message. */
export const PREFIX_BYTES = 5;

/** A worker that cuts its text in the middle of a character must not lose its results, so this text is mended. */
const REPORTS: DescMethod[] = [SchedulerService.method.completeRuns, SchedulerService.method.heartbeat];
for (const field of [RunResult_FailedSchema.field.message, HeartbeatRequest_BeatSchema.field.progress]) {
  Object.assign(field, { utf8Validation: false });
}

export function decodeBinary({ input }: DescMethod, bytes: Buffer): Message {
  try {
    checkParts(input, bytes, false);
    return fromBinary(input, bytes);
  } catch (error) {
    throw undecodable(error);
  }
}

/** A request that Connect is to decode. */
export class Body {
  readonly #method: DescMethod;
  readonly #message: Buffer;
  readonly #isJson: boolean;

  constructor(method: DescMethod, contentType: string, bytes: Buffer) {
    this.#method = method;
    this.#message = /^application\/(grpc|connect\+)/i.test(contentType) ? bytes.subarray(PREFIX_BYTES) : bytes;
    this.#isJson = /^[^;]*json/i.test(contentType);
  }

  /** Refuses what Connect would decode wrongly, or at too great a cost. */
  screen(): void {
    const { input } = this.#method;
    try {
      checkParts(input, this.#message, this.#isJson);
      if (!this.#isJson) return;
      if (REPORTS.includes(this.#method)) mendLoneSurrogates(this.#message);
      else if (isUtf8(this.#message)) checkJsonDates(input, this.#text());
      else throw invalid("", "the request is not UTF-8");
    } catch (error) {
      throw undecodable(error);
    }
  }

  /** Connect calls bad protobuf INTERNAL, and gives bad JSON no path. It has no hook for that, so its error is edited. */
  reword(error: unknown): void {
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

/** In place: the replacement's escape is as long as the one that it replaces. */
function mendLoneSurrogates(json: Buffer): void {
  if (!json.includes("\\ud") && !json.includes("\\uD")) return;
  const escapes = /\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|\\)/gi;
  for (const { 1: lone, index } of json.toString("latin1").matchAll(escapes)) {
    if (lone) json.write("\\ufffd", index);
  }
}
