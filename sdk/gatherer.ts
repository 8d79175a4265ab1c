import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { type Context, context, propagation } from "@opentelemetry/api";
import type { ScheduleJobRequest, ScheduleJobResponse } from "../gen/detent/v1/edits_pb.ts";
import { SchedulerService } from "../gen/detent/v1/scheduler_pb.ts";
import { isUnavailable } from "./retry.ts";

const { scheduleJob, scheduleJobs } = SchedulerService.method;

/** About the most that one gathered call carries. It stays well inside the server's limits on a request. */
const BATCH_BYTES = 256 * 1024;
/** What a job or a trigger counts, besides its data. It also keeps a call under a thousand jobs. */
const PART_BYTES = 300;

/** One try at one caller's ScheduleJob. */
interface Member extends PromiseWithResolvers<ScheduleJobResponse> {
  request: ScheduleJobRequest;
  signal: AbortSignal | undefined;
  /** By `performance.now()`. */
  deadline: number;
}

/** Calls that can go as one: they have the same namespace, and would send the same trace headers. */
interface Batch {
  traceContext: Context;
  members: Member[];
  bytes: number;
}

/**
 * Sends the ScheduleJob calls of one turn of the event loop as one ScheduleJobs, in which each succeeds or fails alone
 * and keeps its own request id. No call waits for a timer or for another's answer, and a lone one is sent as it is.
 */
export class Gatherer {
  readonly #transport: Transport;
  readonly #batches = new Map<string, Batch>();

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Tries once. The request must not change until it is answered. */
  send(request: ScheduleJobRequest, signal?: AbortSignal, timeoutMs = Infinity): Promise<ScheduleJobResponse> {
    const { promise, resolve, reject } = Promise.withResolvers<ScheduleJobResponse>();
    const traceContext = context.active();
    const headers = {};
    propagation.inject(traceContext, headers);
    const key = JSON.stringify(headers) + request.namespace;
    const bytes = sizeOf(request);
    if ((this.#batches.get(key)?.bytes ?? 0) + bytes > BATCH_BYTES) this.flush();
    if (this.#batches.size === 0) setImmediate(() => this.flush());
    const batch = this.#batches.get(key) ?? { traceContext, members: [], bytes: 0 };
    batch.members.push({ promise, resolve, reject, request, signal, deadline: performance.now() + timeoutMs });
    batch.bytes += bytes;
    this.#batches.set(key, batch);
    return promise;
  }

  /** Sends what has gathered. Call it before sending anything else, so that calls leave in the order they were made. */
  flush(): void {
    for (const { traceContext, members } of this.#batches.values()) {
      const wanted = members.filter(({ signal }) => !signal?.aborted);
      for (const { signal, reject } of members) if (signal?.aborted) reject(cancellation(signal));
      context.with(traceContext, () => {
        if (wanted.length > 1) void this.#sendTogether(wanted);
        else if (wanted[0]) this.#sendAlone(wanted[0]);
      });
    }
    this.#batches.clear();
  }

  #sendAlone({ request, signal, deadline, resolve, reject }: Member): void {
    this.#transport
      .unary(scheduleJob, signal, timeLeft(deadline), undefined, request)
      .then(({ message }) => resolve(message), reject);
  }

  /**
   * A member that is refused has stored nothing, and is sent again alone. So is each member of a call that fails as a
   * whole. That gives it the very error, with all its details, that it would have had without company.
   */
  async #sendTogether(members: Member[]): Promise<void> {
    const waiting = new Set(members);
    const call = new AbortController();
    const stopWatching = watchForLeaving(members, (member, error) => {
      waiting.delete(member);
      member.reject(error);
      // A call whose members time out is left to time out too, which tells the transport that its server is slow.
      if (waiting.size === 0 && error.code !== Code.DeadlineExceeded) call.abort();
    });
    const requests = members.map((member) => member.request);
    const request = { namespace: requests[0]?.namespace ?? "", requests, independent: true };
    const timeoutMs = timeLeft(Math.max(...members.map((member) => member.deadline)));
    try {
      const { message } = await this.#transport.unary(scheduleJobs, call.signal, timeoutMs, undefined, request);
      for (const [index, member] of members.entries()) {
        const result = message.results[index]?.result;
        if (result?.case === "scheduled") member.resolve(result.value);
        else if (waiting.has(member)) this.#sendAlone(member);
      }
    } catch (error) {
      const { code } = ConnectError.from(error);
      // These lie with no member, and each would have met them alone.
      const isEveryones = isUnavailable(error) || code === Code.Canceled || code === Code.DeadlineExceeded;
      for (const member of waiting) {
        if (isEveryones) member.reject(error);
        else this.#sendAlone(member);
      }
    } finally {
      stopWatching();
    }
  }
}

/** Tells of each member that is aborted, or whose deadline passes. Returns a function that ends the watch. */
function watchForLeaving(members: Member[], onLeave: (member: Member, error: ConnectError) => void): () => void {
  const stops: (() => void)[] = [];
  for (const [signal, sharing] of Map.groupBy(members, (member) => member.signal)) {
    if (!signal) continue;
    const abort = () => {
      for (const member of sharing) onLeave(member, cancellation(signal));
    };
    signal.addEventListener("abort", abort);
    stops.push(() => signal.removeEventListener("abort", abort));
  }
  for (const member of members) {
    if (member.deadline === Infinity) continue;
    const timeOut = () => onLeave(member, new ConnectError("Deadline exceeded", Code.DeadlineExceeded));
    const timer = setTimeout(timeOut, timeLeft(member.deadline));
    stops.push(() => clearTimeout(timer));
  }
  return () => {
    for (const stop of stops) stop();
  };
}

const cancellation = (signal: AbortSignal) => ConnectError.from(signal.reason, Code.Canceled);

function timeLeft(deadline: number): number | undefined {
  return deadline === Infinity ? undefined : Math.max(1, deadline - performance.now());
}

function sizeOf({ job, triggers }: ScheduleJobRequest): number {
  let bytes = job?.payload.length ?? 0;
  for (const part of [job, ...triggers]) {
    bytes += PART_BYTES;
    for (const key in part?.data) bytes += key.length + (part.data[key]?.length ?? 0);
  }
  return bytes;
}
