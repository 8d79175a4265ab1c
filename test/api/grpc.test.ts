// Plain gRPC calls as they are on the wire, where a generated client would not let them go wrong.

import { once } from "node:events";
import http2 from "node:http2";
import { gzipSync } from "node:zlib";
import { create, toBinary } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { expect, onTestFinished, test, vi } from "vitest";
import { ScheduleJobRequestSchema } from "../../gen/detent/v1/edits_pb.ts";
import { invalid } from "../../server/errors.ts";
import { framed, serve, type TestServer } from "./support.ts";

const JOB = { key: { name: "a" }, handler: "h", durable: true };
const REQUEST = framed(toBinary(ScheduleJobRequestSchema, create(ScheduleJobRequestSchema, { job: JOB })));

function open({ url }: TestServer, headers = {}) {
  const session = http2.connect(url).on("error", () => {});
  onTestFinished(() => session.destroy());
  const path = "/detent.v1.SchedulerService/ScheduleJob";
  const stream = session.request({ ":method": "POST", ":path": path, "content-type": "application/grpc", ...headers });
  const status = new Promise<number>((resolve) => {
    const read = (received: object) => "grpc-status" in received && resolve(Number(received["grpc-status"]));
    stream.on("response", read).on("trailers", read);
  });
  return { stream: stream.on("error", () => {}).resume(), status };
}

test.each([
  ["one message", REQUEST, {}, 0],
  ["a deadline a year away", REQUEST, { "grpc-timeout": "8760H" }, 0],
  ["no message", Buffer.alloc(0), {}, Code.Unimplemented],
  ["half a message", REQUEST.subarray(0, 9), {}, Code.Unimplemented],
  ["two messages", Buffer.concat([REQUEST, REQUEST]), {}, Code.Unimplemented],
  ["bytes that are not protobuf", framed(Buffer.from([0x12, 0xff])), {}, Code.InvalidArgument],
  ["compression", REQUEST, { "grpc-encoding": "gzip" }, Code.Unimplemented],
])("%s gets its status, and is stored only if that is OK", async (_, body, headers, code) => {
  const server = await serve();
  const { stream, status } = open(server, headers);
  stream.end(body);
  expect(await status).toBe(code);
  expect((await server.client.listJobs({})).jobs).toHaveLength(code === 0 ? 1 : 0);
});

test.each(["ScheduleJob", "WatchTriggers"])("a gzip %s is told to send no compression", async (method) => {
  const headers = { "grpc-encoding": "gzip", ":path": `/detent.v1.SchedulerService/${method}` };
  const { stream, status } = open(await serve(), headers);
  const accepted: string[] = [];
  const read = (received: object) =>
    "grpc-accept-encoding" in received && accepted.push(received["grpc-accept-encoding"]);
  stream.on("response", read).on("trailers", read);
  stream.end(framed(gzipSync(REQUEST.subarray(5))).fill(1, 0, 1));
  expect(await status).toBe(Code.Unimplemented);
  expect(accepted).toEqual(["identity"]);
});

test("a refusal that holds half of a character still arrives", async () => {
  const server = await serve();
  vi.spyOn(server.engine, "edit").mockRejectedValue(invalid("job", "cut at \ud83d"));
  const { stream, status } = open(server);
  stream.end(REQUEST);
  expect(await status).toBe(Code.InvalidArgument);
});

test("a request that is never finished is cut off", async () => {
  const { stream } = open(await serve({ patience: { pingMs: 50, overdueMs: 50, silenceMs: 300 } }));
  stream.write(REQUEST.subarray(0, 9));
  await expect.poll(() => stream.closed).toBe(true);
});

test.each(["cancels", "passes its deadline"])("an edit learns that its caller %s", async (how) => {
  const server = await serve();
  const given = Promise.withResolvers<AbortSignal>();
  vi.spyOn(server.engine, "edit").mockImplementation(async (_, signal) => {
    given.resolve(signal);
    await once(signal, "abort");
    return { outcome: "unchanged" };
  });
  const { stream, status } = open(server, how === "cancels" ? {} : { "grpc-timeout": "500m" });
  stream.end(REQUEST);
  const signal = await given.promise;
  expect(signal.aborted).toBe(false);
  if (how === "cancels") stream.close(http2.constants.NGHTTP2_CANCEL);
  else expect(await status).toBe(Code.DeadlineExceeded);
  await expect.poll(() => signal.aborted).toBe(true);
});

test.each([
  ["passes its deadline", Code.DeadlineExceeded],
  ["outlasts its node", Code.Unavailable],
])("a stream that %s gets its status after its messages", async (how, code) => {
  const server = await serve();
  const timeout = how === "passes its deadline" ? { "grpc-timeout": "2S" } : {};
  const { stream, status } = open(server, { ":path": "/detent.v1.SchedulerService/WatchEvents", ...timeout });
  stream.end(framed(new Uint8Array()));
  await once(stream, "data");
  if (how === "outlasts its node") await server.stop();
  expect(await status).toBe(code);
});
