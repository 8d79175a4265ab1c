import { once } from "node:events";
import http2 from "node:http2";
import net, { type AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { createClient } from "@connectrpc/connect";
import { expect, onTestFinished, test, vi } from "vitest";
import { Health, HealthCheckResponse_ServingStatus as Status } from "../../gen/health/v1/health_pb.ts";
import { ServerReflection } from "../../gen/reflection/v1/reflection_pb.ts";
import { ServerReflection as AlphaReflection } from "../../gen/reflection/v1alpha/reflection_pb.ts";
import { connectTo, transportTo } from "../support/client.ts";
import { framed, jobRequest, NOW, post, reasonOf, serve, type TestServer, watch } from "./support.ts";

const watchersOf = async (server: TestServer) => (await server.client.listWatchers({})).watchers;

test.each(["grpc", "grpc-web", "connect"] as const)("a job is scheduled, fired and ended over %s", async (protocol) => {
  const server = await serve();
  const client = connectTo(server.url, { protocol });
  const { fired, close } = await watch(client, { handlers: ["remind"] });
  await client.scheduleJob({
    job: { key: { name: "a" }, handler: "remind", data: { task: "42" }, payload: new Uint8Array([0, 255]) },
    triggers: [{ schedule: { case: "once", value: { at: { seconds: 5n } } } }],
  });
  await expect.poll(() => fired).toMatchObject([{ attempt: 1, data: { task: "42" }, scheduledTime: { seconds: 5n } }]);
  expect([...(fired[0]?.payload ?? [])]).toEqual([0, 255]);

  const results = fired.map(({ token }) => ({ token, outcome: { case: "succeeded" as const, value: {} } }));
  expect(await client.completeRuns({ results })).toMatchObject({ answers: [{ status: 1 }] });
  close();
  await expect.poll(() => watchersOf(server)).toEqual([]);
});

test.each([ServerReflection, AlphaReflection])("$typeName describes the service with its imports", async (service) => {
  const client = createClient(service as typeof ServerReflection, transportTo((await serve()).url));
  async function* questions() {
    yield { messageRequest: { case: "listServices" as const, value: "" } };
    for (const value of ["detent.v1.SchedulerService.ScheduleJob", "no.Such"]) {
      yield { messageRequest: { case: "fileContainingSymbol" as const, value } };
    }
  }
  const answers = await Array.fromAsync(client.serverReflectionInfo(questions()));
  const [services, files, unknown] = answers.map(({ messageResponse }) => messageResponse.value);
  expect(services.service.map(({ name }) => name)).toContain("detent.v1.SchedulerService");
  expect(unknown).toMatchObject({ errorCode: 5 });

  const protos = files.fileDescriptorProto.map((bytes) => fromBinary(FileDescriptorProtoSchema, bytes));
  const registry = createFileRegistry({ $typeName: "google.protobuf.FileDescriptorSet", file: protos.toReversed() });
  expect(protos[0].name).toBe("detent/v1/scheduler.proto");
  expect(registry.getService("detent.v1.SchedulerService")?.method.scheduleJob?.input.name).toBe("ScheduleJobRequest");
});

test("a draining node is live but not ready", async () => {
  const server = await serve();
  const health = createClient(Health, transportTo(server.url));
  const probe = async () => [
    (await fetch(`${server.url}/healthz`)).status,
    (await fetch(`${server.url}/readyz`)).status,
    (await health.check({ service: "liveness" })).status,
    (await health.check({})).status,
  ];
  const changes = health.watch({})[Symbol.asyncIterator]();
  expect(await probe()).toEqual([200, 200, Status.SERVING, Status.SERVING]);
  expect((await changes.next()).value.status).toBe(Status.SERVING);
  await server.engine.drain();
  expect(await probe()).toEqual([200, 503, Status.SERVING, Status.NOT_SERVING]);
  expect((await changes.next()).value.status).toBe(Status.NOT_SERVING);
});

test("curl without a content type is told which to send", async () => {
  const response = await fetch(`${(await serve()).url}/detent.v1.SchedulerService/ListJobs`, { method: "POST" });
  expect([response.status, await response.text()]).toEqual([415, expect.stringContaining("application/json")]);
});

test("a fault of the server is logged, and hidden from the caller", async () => {
  const server = await serve();
  vi.spyOn(server.engine, "edit").mockRejectedValue(new TypeError("an inner detail"));
  const answer = await post(server, "ScheduleJob", jobRequest("a"));
  expect(answer).toMatchObject({ code: "internal", message: expect.not.stringContaining("an inner detail") });
  expect(server.log.join()).toContain("an inner detail");
});

test("a quiet stream carries keepalives", async () => {
  const { client } = await serve({ patience: { keepaliveMs: 20 } });
  const stream = client.watchTriggers({ handlers: ["h"] })[Symbol.asyncIterator]();
  expect((await stream.next()).value.hello.resumeToken).not.toBe("");
  expect((await stream.next()).value).toMatchObject({ fired: [], cancellations: [] });
});

test("a stop ends streams, and answers the calls in flight", async () => {
  const server = await serve();
  const { ended } = await watch(server.client, { handlers: ["h"] });
  const edit = server.engine.edit.bind(server.engine);
  const slowed = vi.spyOn(server.engine, "edit").mockImplementation((each) => sleep(700).then(() => edit(each)));
  const calls = [
    post(server, "ScheduleJob", jobRequest("a")),
    server.client.scheduleJob({ job: { key: { name: "b" }, handler: "h", durable: true } }),
  ];
  await expect.poll(() => slowed.mock.calls.length).toBe(2);
  await server.stop();
  expect(await ended).toBe("STREAM_ENDED");
  expect(await Promise.all(calls)).toMatchObject([{ outcome: "EDIT_OUTCOME_CREATED" }, { outcome: 1 }]);
  expect(await reasonOf(server.client.listJobs({}))).toMatch(/unavailable/);
});

test("silent sockets are closed, wherever they stop", async () => {
  const { port } = await serve({ patience: { pingMs: 50, overdueMs: 50, silenceMs: 400 } });
  const head = "POST /detent.v1.SchedulerService/ListJobs HTTP/1.1\r\nHost: localhost\r\n";
  const body = `${head}Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{`;
  const grpc = body.replace("application/json", "application/grpc\r\nOrigin: null");
  const sent = ["", "P", head, body, `${body}}`, grpc, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"];
  const sockets = sent.map((text) => {
    const socket = net.connect(port, "127.0.0.1").on("error", () => {});
    socket.resume().write(text);
    return socket;
  });
  await expect.poll(() => sent.filter((_, index) => !sockets[index]?.closed)).toEqual([]);
});

/** Forwards a connection until it is frozen, as its client would be by SIGSTOP. */
async function freezable(port: number) {
  const sockets: net.Socket[] = [];
  const proxy = net.createServer((near) => {
    const far = net.connect(port, "127.0.0.1");
    near.on("data", (chunk) => far.write(chunk));
    far.on("data", (chunk) => near.write(chunk));
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    proxy.close();
  });
  const each = (verb: "pause" | "resume") => () => sockets.map((socket) => socket[verb]());
  return {
    url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    freeze: each("pause"),
    thaw: each("resume"),
  };
}

test("a worker that misses a ping is sent nothing until it answers", async () => {
  const server = await serve({ patience: { pingMs: 20, overdueMs: 100 } });
  const opened = vi.spyOn(server.engine, "watch");
  const proxy = await freezable(server.port);
  const { fired } = await watch(connectTo(proxy.url), { handlers: ["h"] });
  const setResponsive = vi.spyOn(await opened.mock.results[0]?.value, "setResponsive");

  proxy.freeze();
  await expect.poll(() => setResponsive.mock.lastCall).toEqual([false]);
  await post(server, "ScheduleJob", jobRequest("a", {}, NOW));
  await expect
    .poll(async () => (await post(server, "ListRuns", {})).runs)
    .toMatchObject([{ state: "RUN_STATE_QUEUED" }]);
  proxy.thaw();
  await expect.poll(() => fired).toMatchObject([{ attempt: 1 }]);
});

test("a worker that stays frozen loses its stream", async () => {
  const server = await serve({ patience: { pingMs: 20, overdueMs: 100, silenceMs: 1500 } });
  const proxy = await freezable(server.port);
  await watch(connectTo(proxy.url), { handlers: ["h"] });
  expect(await watchersOf(server)).toHaveLength(1);
  proxy.freeze();
  await expect.poll(() => watchersOf(server)).toEqual([]);
});

test("a watcher that answers pings but stops reading is cut off, and others get the work", async () => {
  const server = await serve({ patience: { overdueMs: 100, silenceMs: 2000 } });
  const session = http2.connect(server.url).on("error", () => {});
  onTestFinished(() => session.destroy());
  const path = "/detent.v1.SchedulerService/WatchTriggers";
  const stream = session.request({ ":method": "POST", ":path": path, "content-type": "application/grpc+json" });
  stream.on("error", () => {}).end(framed('{"handlers": ["h"], "capacity": 10000, "worker": "stalled"}'));
  await once(stream, "response");

  const big = { data: { text: "x".repeat(200_000) } };
  for (let index = 0; index < 60; index++) await post(server, "ScheduleJob", jobRequest(`j${index}`, big, NOW));
  const { fired } = await watch(server.client, { handlers: ["h"], capacity: 100, worker: "reading" });
  await expect.poll(() => fired.length).toBeGreaterThan(20);
  await expect.poll(() => watchersOf(server)).toMatchObject([{ worker: "reading" }]);
});
