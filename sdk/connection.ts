import type { Client } from "@connectrpc/connect";
import type { SchedulerService } from "../gen/detent/v1/scheduler_pb.ts";

/** What the parts of a worker need in order to call the server. */
export interface Connection {
  rpc: Client<typeof SchedulerService>;
  namespace: string;
}
