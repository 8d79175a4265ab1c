import { setMaxListeners } from "node:events";
import type { DescMessage, DescMethodUnary, MessageShape } from "@bufbuild/protobuf";
import { type Client, createClient } from "@connectrpc/connect";
import { EventSchema } from "../gen/detent/v1/run_pb.ts";
import { SchedulerService } from "../gen/detent/v1/scheduler_pb.ts";
import { WatchEventsRequestSchema } from "../gen/detent/v1/work_pb.ts";
import { type ErrorListener, printError } from "./error-listener.ts";
import { withContext } from "./errors.ts";
import { Gatherer } from "./gatherer.ts";
import { addRequestId } from "./idempotency.ts";
import { toMessage, toPlain } from "./plain.ts";
import type { DurationInput, Input, Output } from "./plain-types.ts";
import { RETRY_FOR_MS, reconnecting, retryWhileUnavailable } from "./retry.ts";
import type { Handler } from "./run.ts";
import { createTransport, type TransportOptions } from "./transport.ts";
import { timerMs, toMs } from "./values.ts";
import { Worker, type WorkerOptions } from "./worker.ts";

export interface DetentOptions extends TransportOptions {
  /** For every request that names none. Default: "default". */
  namespace?: string | undefined;
  /** How long a call is retried while no server is available. Default: 60 s. */
  retryFor?: DurationInput | undefined;
  /** Default: prints to stderr. */
  onError?: ErrorListener | undefined;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** For the whole call, retries included; in a list, for each page. Default: none. */
  timeout?: DurationInput | undefined;
}

export type Method<I extends DescMessage, Result> = (request?: Input<I>, options?: CallOptions) => Result;
export type Item<O extends DescMessage, K extends keyof Output<O>> = Output<O>[K] extends (infer E)[] ? E : never;

/** Give `cursor` to a later `watchEvents` to go on with no gap. Events of the same batch may then come again. */
export type Event = Output<typeof EventSchema> & { cursor: string };

type Send<I extends DescMessage, O extends DescMessage> = (
  request: MessageShape<I>,
  signal: AbortSignal | undefined,
  timeoutMs: number | undefined,
) => Promise<MessageShape<O>>;

const api = SchedulerService.method;

/** A client of a Detent server or cluster. It connects on first use. Failed calls throw a ConnectError. */
export class Detent {
  /** The generated client, on the same connections: protobuf messages, no default namespace and no retries. */
  readonly rpc: Client<typeof SchedulerService>;
  readonly namespace: string;

  readonly #transport: ReturnType<typeof createTransport>;
  readonly #gatherer: Gatherer;
  readonly #retryForMs: number;
  readonly #onError: ErrorListener;
  readonly #workers = new Set<Worker>();
  readonly #closed = new AbortController();

  constructor(options: DetentOptions) {
    this.namespace = options.namespace || "default";
    this.#retryForMs = toMs(options.retryFor ?? RETRY_FOR_MS);
    this.#onError = options.onError ?? printError;
    this.#transport = createTransport(options);
    this.#gatherer = new Gatherer(this.#transport);
    this.rpc = createClient(SchedulerService, this.#transport);
    setMaxListeners(0, this.#closed.signal);
  }

  /** Stores a job with its triggers. Submitting the same definition again changes nothing. */
  readonly scheduleJob = this.#call(api.scheduleJob, (...attempt) => this.#gatherer.send(...attempt));
  /** Stores up to 1,000 jobs in one transaction. */
  readonly scheduleJobs = this.#call(api.scheduleJobs);
  /** Gives a job one more trigger. */
  readonly addTrigger = this.#call(api.addTrigger);
  /** Replaces one trigger, and cancels the waiting runs whose slots it no longer has. */
  readonly rescheduleJob = this.#call(api.rescheduleJob);
  /** Removes one trigger, and cancels its runs. */
  readonly unscheduleJob = this.#call(api.unscheduleJob);
  /** Removes a job and its triggers, and cancels its runs. */
  readonly deleteJob = this.#call(api.deleteJob);
  /** Runs a job now, apart from its schedule. */
  readonly runJob = this.#call(api.runJob);
  /** Runs a trigger's occurrences in a past range. */
  readonly backfillTrigger = this.#call(api.backfillTrigger);
  /** Returns a trigger from the error state. */
  readonly resetTrigger = this.#call(api.resetTrigger);
  /** Reads a job and its triggers. */
  readonly getJob = this.#call(api.getJob);
  /** Lists jobs with their triggers. */
  readonly listJobs = this.#list(api.listJobs, "jobs");
  /** Lists triggers by next fire time. */
  readonly listTriggers = this.#list(api.listTriggers, "triggers");
  /** Gives a trigger's fire times, and says its schedule in words, without storing it. */
  readonly previewSchedule = this.#call(api.previewSchedule);

  /** Holds a trigger, a job, a group, a handler or the namespace. */
  readonly pause = this.#call(api.pause);
  /** Lifts a pause. */
  readonly resume = this.#call(api.resume);
  /** Deletes every job in a group. */
  readonly deleteGroup = this.#call(api.deleteGroup);
  /** Makes a group hold exactly the given jobs, atomically. */
  readonly replaceGroup = this.#call(api.replaceGroup);
  /** Lists groups. */
  readonly listGroups = this.#list(api.listGroups, "groups");
  /** Deletes every job of a tenant. */
  readonly deleteTenant = this.#call(api.deleteTenant);
  /** Lists tenants. */
  readonly listTenants = this.#list(api.listTenants, "tenants");

  /** Creates or replaces a calendar, and moves the triggers that use it. */
  readonly putCalendar = this.#call(api.putCalendar);
  /** Reads a calendar. */
  readonly getCalendar = this.#call(api.getCalendar);
  /** Lists calendars. */
  readonly listCalendars = this.#list(api.listCalendars, "calendars");
  /** Removes a calendar that nothing uses. */
  readonly deleteCalendar = this.#call(api.deleteCalendar);

  /** Limits a handler's concurrency and rate, across all workers. */
  readonly setHandlerLimits = this.#call(api.setHandlerLimits);
  /** Lists handlers with their limits, watchers and backlog. */
  readonly listHandlers = this.#list(api.listHandlers, "handlers");
  /** Reads a run with its attempts. */
  readonly getRun = this.#call(api.getRun);
  /** Lists live runs, then history, newest first. */
  readonly listRuns = this.#list(api.listRuns, "runs");
  /** Cancels a run. If it is executing, its handler's signal aborts. */
  readonly cancelRun = this.#call(api.cancelRun);
  /** Puts runs that ended badly back in the queue. */
  readonly retryRuns = this.#call(api.retryRuns);

  /** Lists the jobs that need a person. */
  readonly listIncidents = this.#list(api.listIncidents, "incidents");
  /** Closes an incident by hand. */
  readonly closeIncident = this.#call(api.closeIncident);
  /** Names the handler that gets a run whenever an incident opens or closes. */
  readonly setNotifications = this.#call(api.setNotifications);
  /** Reads that handler. */
  readonly getNotifications = this.#call(api.getNotifications);

  /** Says why a job did or did not run. */
  readonly explain = this.#call(api.explain);
  /** Checks nodes, clocks, locks, stuck rows, backlog and the database's durability. */
  readonly diagnose = this.#call(api.diagnose);
  /** Counts recent and coming fires. */
  readonly getStats = this.#call(api.getStats);
  /** Lists connected workers. */
  readonly listWatchers = this.#list(api.listWatchers, "watchers");
  /** Lists server processes. */
  readonly listNodes = this.#list(api.listNodes, "nodes");
  /** Lists namespaces. */
  readonly listNamespaces = this.#list(api.listNamespaces, "namespaces");

  /** Starts a worker, which calls each handler for the runs of the jobs that name it. */
  work(handlers: Record<string, Handler>, options: WorkerOptions = {}): Worker {
    this.#closed.signal.throwIfAborted();
    const onError = options.onError ?? this.#onError;
    const worker: Worker = new Worker(this, handlers, { ...options, onError }, () => this.#workers.delete(worker));
    this.#workers.add(worker);
    return worker;
  }

  /** Follows what fires, ends and is skipped, across reconnections and with no gap, until `signal` or `close`. */
  async *watchEvents(
    input: Input<typeof WatchEventsRequestSchema> = {},
    { signal }: Pick<CallOptions, "signal"> = {},
  ): AsyncGenerator<Event> {
    const request = toMessage(WatchEventsRequestSchema, input);
    request.namespace ||= this.namespace;
    const messages = reconnecting(
      (signal) => this.rpc.watchEvents(request, { signal }),
      signal ? AbortSignal.any([signal, this.#closed.signal]) : this.#closed.signal,
      (error) => this.#onError(withContext("there is no event stream; still trying", error)),
    );
    for await (const { events, cursor } of messages) {
      // A cursor stands for a whole message, so only its last event may carry the new one.
      for (const event of events) {
        yield { ...toPlain(EventSchema, event), cursor: event === events.at(-1) ? cursor : request.cursor };
      }
      request.cursor = cursor || request.cursor;
    }
  }

  /** Stops this client's workers, waits for them, and closes its connections. */
  async close(): Promise<void> {
    this.#gatherer.flush();
    await Promise.allSettled([...this.#workers].map((worker) => worker.stop()));
    this.#closed.abort(new Error("the client is closed"));
    this.#transport.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    sendOnce: Send<I, O> = async (request, signal, timeoutMs) => {
      this.#gatherer.flush();
      return (await this.#transport.unary(method, signal, timeoutMs, undefined, request)).message;
    },
  ): Method<I, Promise<Output<O>>> {
    return async (input = {} as Input<I>, { signal, timeout } = {}) => {
      const request = toMessage(method.input, input);
      if ("namespace" in request) request.namespace ||= this.namespace;
      addRequestId(request);
      const timeoutMs = timeout === undefined ? undefined : timerMs(toMs(timeout));
      const startedAt = performance.now();
      const send = () => {
        const leftMs = timeoutMs === undefined ? undefined : Math.max(1, startedAt + timeoutMs - performance.now());
        return sendOnce(request, signal, leftMs);
      };
      const patienceMs = Math.min(this.#retryForMs, timeoutMs ?? Infinity);
      return toPlain(method.output, await retryWhileUnavailable(send, patienceMs, signal));
    };
  }

  #list<I extends DescMessage, O extends DescMessage, K extends keyof Output<O>>(
    method: DescMethodUnary<I, O>,
    field: K,
  ): Method<I, AsyncGenerator<Item<O, K>>> {
    const getPage = this.#call(method);
    return async function* (input, options) {
      for (let request = input; ; ) {
        const page = await getPage(request, options);
        yield* page[field] as Item<O, K>[];
        const { nextPageToken } = page as { nextPageToken?: string };
        if (!nextPageToken) return;
        request = Object.assign({}, input, { pageToken: nextPageToken });
      }
    };
  }
}
