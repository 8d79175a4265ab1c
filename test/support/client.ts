import { type Client, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport, createGrpcTransport, createGrpcWebTransport } from "@connectrpc/connect-node";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";

export type SchedulerClient = Client<typeof SchedulerService>;

export interface ConnectOptions {
  token?: string;
  /** Default "grpc". The other two go over HTTP/1.1, as from a browser. */
  protocol?: "grpc" | "connect" | "grpc-web";
}

export function transportTo(baseUrl: string, { token, protocol = "grpc" }: ConnectOptions = {}) {
  const authorize: Interceptor = (next) => (request) => {
    if (token) request.header.set("authorization", `Bearer ${token}`);
    return next(request);
  };
  const options = { baseUrl, interceptors: [authorize] };
  if (protocol === "grpc") return createGrpcTransport(options);
  const create = protocol === "connect" ? createConnectTransport : createGrpcWebTransport;
  return create({ ...options, httpVersion: "1.1" });
}

/** A plain generated client, with none of the SDK's retries. */
export function connectTo(url: string, options?: ConnectOptions): SchedulerClient {
  return createClient(SchedulerService, transportTo(url, options));
}
