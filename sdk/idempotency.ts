import type { Message } from "@bufbuild/protobuf";

/**
 * Gives an edit the id by which the server knows a retry. Even an idempotent edit needs one: without it, a retry would
 * undo whatever another caller did after the first try, such as deleting the job. The id begins with the time,
 * so that new ones share a page of the server's index.
 */
export function addRequestId(request: Message): void {
  if ("requestId" in request) request.requestId ||= `${Date.now().toString(36)}-${crypto.randomUUID()}`;
}
