import { format } from "node:util";
import { timestampDate } from "@bufbuild/protobuf/wkt";
import { EndScope, type FiredRun, type RunResult, RunResultSchema } from "../gen/detent/v1/run_pb.ts";
import { describeError, PermanentError, RetryAfterError } from "./errors.ts";
import { OutputBuffer } from "./output-buffer.ts";
import { toMessage } from "./plain.ts";
import type { DurationInput, Version } from "./plain-types.ts";
import { fromDuration, fromInt64, timerMs, toDuration } from "./values.ts";

export interface Key {
  readonly group: string;
  readonly name: string;
}

/** One attempt of a run, as its handler sees it. Return to succeed; throw to fail and be retried. */
export interface Run {
  /** The same across attempts, so it serves as an idempotency key. */
  readonly runId: string;
  /** From 1. */
  readonly attempt: number;
  readonly handler: string;
  readonly jobKey: Key;
  readonly triggerKey: Key;
  /** The job's tenant, or "" if it names none. */
  readonly tenant: string;
  readonly scheduledTime: Date;
  /** The job's data, with the trigger's laid over it. */
  readonly data: Record<string, string>;
  readonly payload: Uint8Array;
  /** The caller's version of the job at delivery. */
  readonly version: Version | undefined;
  /**
   * Aborts when the run is cancelled, times out, or outlasts the grace of a stopping worker. A handler that has read it,
   * and returns or throws after it aborted, was interrupted: it has neither succeeded nor failed.
   */
  readonly signal: AbortSignal;
  /** Restarts the timeout and records progress. It never rejects, and calls made close together share a request. */
  heartbeat(progress?: string): Promise<void>;
  /**
   * Adds a line to the attempt's output, formatted as `console.log` would. `getRun` shows it within about a second.
   * Past 64 KiB both ends are kept. It does not restart the timeout, and does nothing once the attempt is over.
   */
  log(...values: unknown[]): void;
  /** Like `log`, for text as it is, with no line break added. */
  write(text: string): void;
  /** When the handler returns, the run is delivered again after `delay` instead of succeeding. */
  snooze(delay: DurationInput): void;
  /** Sets entries of the job's data for later attempts and runs, whether this one succeeds or fails. */
  setData(entries: Record<string, string>): void;
  /** The trigger that fired this run fires no more. */
  endTrigger(): void;
  /** None of this job's triggers fires again. */
  endJob(): void;
}

export type Handler = (run: Run) => unknown;

type Outcome = RunResult["outcome"];
/** Without `progress`, the beat only carries output. */
type Beat = (attempt: Attempt, progress?: string) => Promise<void>;

const MAX_MESSAGE_LENGTH = 8192;
const OUTPUT_INTERVAL_MS = 1000;
/** A result is not held back this close to its attempt's deadline. */
const DEADLINE_MARGIN_MS = 1000;
const SUCCEEDED: Outcome = { case: "succeeded", value: { $typeName: "detent.v1.RunResult.Succeeded" } };
const RELEASED: Outcome = { case: "released", value: { $typeName: "detent.v1.RunResult.Released" } };
const NO_DATA = Object.freeze({});

const plainKey = (key: Key | undefined): Key => ({ group: key?.group ?? "", name: key?.name ?? "" });

/** An attempt from delivery until its result is answered. What most handlers never read is made on first use. */
export class Attempt implements Run {
  readonly runId: string;
  readonly attempt: number;
  readonly handler: string;
  readonly jobKey: Key;
  readonly triggerKey: Key;
  readonly tenant: string;
  readonly data: Record<string, string>;
  readonly version: Version | undefined;

  readonly #fired: FiredRun;
  readonly #result: RunResult;
  readonly #beat: Beat;
  #renewedAt: number;
  #finished = false;
  #hasReadSignal = false;
  #controller: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #payload: Uint8Array | undefined;
  #output: OutputBuffer | undefined;
  #outputTimer: NodeJS.Timeout | undefined;

  constructor(fired: FiredRun, receivedAt: number, beat: Beat) {
    this.runId = fired.runId;
    this.attempt = fired.attempt;
    this.handler = fired.handler;
    this.jobKey = plainKey(fired.jobKey);
    this.triggerKey = plainKey(fired.triggerKey);
    this.tenant = fired.tenant;
    this.data = fired.data;
    this.version = fired.version === undefined ? undefined : fromInt64(fired.version);
    this.#fired = fired;
    this.#renewedAt = receivedAt;
    this.#beat = beat;
    this.#result = {
      $typeName: "detent.v1.RunResult",
      token: fired.token,
      outcome: SUCCEEDED,
      setData: NO_DATA,
      end: EndScope.UNSPECIFIED,
      output: "",
      outputChunks: [],
    };
  }

  get scheduledTime(): Date {
    return timestampDate(this.#fired.scheduledTime as NonNullable<FiredRun["scheduledTime"]>);
  }

  get payload(): Uint8Array {
    // The decoded bytes are a view of the whole batch, which a kept payload would pin in memory.
    this.#payload ??= new Uint8Array(this.#fired.payload);
    return this.#payload;
  }

  get signal(): AbortSignal {
    this.#hasReadSignal = true;
    if (!this.#controller) {
      this.#controller = new AbortController();
      this.renew(this.#renewedAt);
    }
    return this.#controller.signal;
  }

  async heartbeat(progress: string = ""): Promise<void> {
    if (!this.#finished) await this.#beat(this, String(progress).slice(0, MAX_MESSAGE_LENGTH));
  }

  log(...values: unknown[]): void {
    this.write(`${format(...values)}\n`);
  }

  write(text: string): void {
    if (this.#finished || text === "") return;
    this.#output ??= new OutputBuffer();
    this.#output.write(text);
    this.#outputTimer ??= setInterval(() => this.#output?.hasUnsent && this.#beat(this), OUTPUT_INTERVAL_MS).unref();
  }

  snooze(delay: DurationInput): void {
    const value = { $typeName: "detent.v1.RunResult.Snoozed", delay: toDuration(delay) } as const;
    this.#draft().outcome = { case: "snoozed", value };
  }

  setData(entries: Record<string, string>): void {
    const { setData } = toMessage(RunResultSchema, { setData: entries });
    this.#draft().setData = { ...this.#result.setData, ...setData };
  }

  endTrigger(): void {
    this.#draft().end ||= EndScope.TRIGGER;
  }

  endJob(): void {
    this.#draft().end = EndScope.JOB;
  }

  // The members below are for the worker, not for handlers.

  /** The attempt as the server delivered it. It holds the token. */
  get fired(): FiredRun {
    return this.#fired;
  }

  get result(): RunResult {
    return this.#result;
  }

  /** Absent while the handler has written nothing, and once the result has taken over what is unsent. */
  get output(): OutputBuffer | undefined {
    return this.#output;
  }

  /** Whether the result is a plain success, for which the server says that nothing waits. */
  get resultMayWait(): boolean {
    const { resultMayWait, timeout } = this.#fired;
    const { outcome, setData, end } = this.#result;
    if (!resultMayWait || !timeout || outcome !== SUCCEEDED || setData !== NO_DATA || end) return false;
    return performance.now() < this.#renewedAt + fromDuration(timeout) - DEADLINE_MARGIN_MS;
  }

  get finished(): boolean {
    return this.#finished;
  }

  get aborted(): boolean {
    return this.#controller?.signal.aborted ?? false;
  }

  /** Counts the timeout from `time`. Only a handler that has read `signal` costs a timer. */
  renew(time: number): void {
    this.#renewedAt = time;
    clearTimeout(this.#timer);
    const { timeout } = this.#fired;
    if (!this.#controller || !timeout || this.#finished) return;
    const leftMs = time + fromDuration(timeout) - performance.now();
    if (leftMs <= 0) this.abort("the attempt timed out", "TimeoutError");
    else this.#timer = setTimeout(() => this.renew(time), timerMs(leftMs));
  }

  abort(reason: string, name = "AbortError"): void {
    clearTimeout(this.#timer);
    this.#controller ??= new AbortController();
    this.#controller.abort(new DOMException(reason, name));
  }

  fail(error: unknown): void {
    const message = describeError(error).slice(0, MAX_MESSAGE_LENGTH);
    const permanent = error instanceof PermanentError;
    const retryAfter = error instanceof RetryAfterError ? toDuration(error.delayMs) : undefined;
    const value = { $typeName: "detent.v1.RunResult.Failed", message, permanent, retryAfter } as const;
    this.#result.outcome = { case: "failed", value };
  }

  release(): void {
    this.#result.outcome = RELEASED;
  }

  /** Settles the result once the handler has returned or thrown. */
  finish(): void {
    this.#close();
    if (this.#timer) clearTimeout(this.#timer);
    // A snooze is the handler's own way to hand the run back, so it stands.
    if (this.#hasReadSignal && this.aborted && this.#result.outcome.case !== "snoozed") this.#interrupt();
  }

  /** Settles the result of an aborted handler that is still running. */
  abandon(): void {
    this.#interrupt();
    this.#close();
  }

  #close(): void {
    this.#finished = true;
    if (!this.#output) return;
    clearInterval(this.#outputTimer);
    this.#result.outputChunks = this.#output.unsent();
    this.#output = undefined;
  }

  /** An interrupted attempt keeps the data that it set, as a checkpoint, but ends no trigger, since its work is not done. */
  #interrupt(): void {
    const reason: DOMException = this.signal.reason;
    const { outcome } = this.#result;
    const message = outcome.case === "failed" ? outcome.value.message : reason.message;
    const timedOut = reason.name === "TimeoutError";
    const value = { $typeName: "detent.v1.RunResult.Interrupted", message, timedOut } as const;
    this.#result.outcome = { case: "interrupted", value };
    this.#result.end = EndScope.UNSPECIFIED;
  }

  #draft(): RunResult {
    if (this.#finished) throw new Error("the attempt is over, and its result is already on its way");
    return this.#result;
  }
}
