import "./node-version.ts";
import type { ScheduleJobRequestSchema } from "../gen/detent/v1/edits_pb.ts";
import type { JobSchema, TriggerSchema } from "../gen/detent/v1/job_pb.ts";
import type { RunSchema } from "../gen/detent/v1/run_pb.ts";
import type { CalendarSchema } from "../gen/detent/v1/schedule_pb.ts";
import type { Input, Output } from "./plain-types.ts";

export { Code, ConnectError } from "@connectrpc/connect";
export { SchedulerService } from "../gen/detent/v1/scheduler_pb.ts";
export { type CallOptions, Detent, type DetentOptions, type Event } from "./client.ts";
export type { ErrorListener } from "./error-listener.ts";
export { PermanentError, RetryAfterError, reasonOf } from "./errors.ts";
export {
  type Inbox,
  type InboxConnection,
  type InboxOptions,
  type InboxRequest,
  inbox,
  inboxStatement,
} from "./inbox.ts";
export type { InboxCommand } from "./inbox-commands.ts";
export type { DurationInput, Input, KeyInput, Output, TimeInput, Version } from "./plain-types.ts";
export type { Handler, Key, Run } from "./run.ts";
export { createTransport, type TlsOptions, type TransportOptions } from "./transport.ts";
export { type DataSchema, defineHandler, type TypedHandler } from "./typed-handler.ts";
export type { Worker, WorkerOptions } from "./worker.ts";

export type ScheduleJobInput = Input<typeof ScheduleJobRequestSchema>;
export type JobInput = Input<typeof JobSchema>;
export type TriggerInput = Input<typeof TriggerSchema>;
export type CalendarInput = Input<typeof CalendarSchema>;
export type Job = Output<typeof JobSchema>;
export type Trigger = Output<typeof TriggerSchema>;
export type Calendar = Output<typeof CalendarSchema>;
/** A run as `getRun` and `listRuns` give it. A handler receives a `Run`. */
export type RunRecord = Output<typeof RunSchema>;
