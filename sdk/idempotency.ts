import { isMessage, type Message } from "@bufbuild/protobuf";
import {
  DeleteCalendarRequestSchema,
  RetryRunsRequestSchema,
  ScheduleJobRequestSchema,
  ScheduleJobsRequestSchema,
} from "../gen/detent/v1/edits_pb.ts";

/** Gives a request the ids that it needs in order to be sent twice, and says whether it now may be. */
export function makeRepeatable(request: Message): boolean {
  // These have no request id: a second try could requeue a run again, or find its own deletion.
  if (isMessage(request, RetryRunsRequestSchema) || isMessage(request, DeleteCalendarRequestSchema)) return false;
  if (isMessage(request, ScheduleJobsRequestSchema)) {
    return request.validateOnly || request.requests.every(makeRepeatable);
  }
  // A plain ScheduleJob is idempotent already, and an id would cost the server a row.
  if (isMessage(request, ScheduleJobRequestSchema) && !request.replace && !request.etag) return true;
  if ("requestId" in request) request.requestId ||= crypto.randomUUID();
  return true;
}
