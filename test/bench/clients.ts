import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";

/** Plain JSON over HTTP/1.1, as curl or a language without gRPC would speak it. */
export function jsonClient(address: string) {
  const options = { baseUrl: `http://${address}`, useBinaryFormat: false, acceptCompression: [] };
  return createClient(SchedulerService, createConnectTransport({ ...options, httpVersion: "1.1" }));
}
