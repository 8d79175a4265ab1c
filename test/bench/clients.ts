import { pathToFileURL } from "node:url";
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import type { Detent } from "../../sdk/index.ts";
import { toMessage, toPlain } from "../../sdk/plain.ts";

/** The SDK that goes with a checkout's server. The JSON client replaces most of the SDK, and needs this checkout's. */
export async function sdkOf({ checkout, json }: { checkout?: string; json?: boolean }): Promise<typeof Detent> {
  return (await import(checkout && !json ? pathToFileURL(`${checkout}/sdk/index.ts`).href : "../../sdk/index.ts"))
    .Detent;
}

/** Makes a client speak plain JSON over HTTP/1.1, as curl or a language without gRPC would. */
export function speakJson(detent: Detent, address: string): void {
  const options = { baseUrl: `http://${address}`, useBinaryFormat: false, acceptCompression: [] };
  const json = createClient(SchedulerService, createConnectTransport({ ...options, httpVersion: "1.1" }));
  Object.assign(detent.rpc, json);
  for (const { localName: name, methodKind, input, output } of SchedulerService.methods) {
    if (methodKind !== "unary" || name.startsWith("list")) continue;
    detent[name] = async (request) => toPlain(output, await json[name](toMessage(input, request)));
  }
}
