import { once } from "node:events";
import { createServer, type ServerHttp2Stream } from "node:http2";
import type { AddressInfo } from "node:net";
import type { TestContext } from "vitest";
import { FaultProxy } from "../support/proxy.ts";

export const answerWithPage = (status: number) => (stream: ServerHttp2Stream) => {
  stream.respond({ ":status": status, "content-type": "text/plain" });
  stream.end("there is no such page\n");
};

/** A proxy with no ready backend, which answers every call with `refuse` until `routeTo` gives it one. */
export async function startEmptyProxy(context: TestContext, refuse: (stream: ServerHttp2Stream) => void) {
  const refused: string[] = [];
  const empty = createServer().on("stream", (stream: ServerHttp2Stream, headers) => {
    refused.push(String(headers[":path"]));
    refuse(stream.on("error", () => {}));
  });
  await once(empty.listen(0, "127.0.0.1"), "listening");
  const proxy = await FaultProxy.start((empty.address() as AddressInfo).port);
  context.onTestFinished(() => proxy.stop().then(() => void empty.close()));
  return {
    address: `127.0.0.1:${proxy.port}`,
    refusalsOf: (method: string) => refused.filter((path) => path.includes(`/${method}`)).length,
    routeTo(port: number) {
      proxy.target = port;
      proxy.cut();
    },
  };
}
