import { Code, ConnectError } from "@connectrpc/connect";
import { trace, context as traceContext } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { BadRequestSchema } from "../../gen/error_details_pb.ts";
import { reasonOf } from "../../sdk/errors.ts";
import { clientFor, type Service, startRelay, startService, until } from "./support.ts";

let service: Service;
beforeAll(async () => {
  service = await startService("sqlite");
});
afterAll(() => service.stop());

const job = (key: string, more = {}) => ({ job: { key, handler: "h", durable: true, ...more } });

/** A client behind a relay that notes the jobs of each call. `meddle` stands between a gathered call and the server. */
async function relayed(context: TestContext, meddle = (forward, _call) => forward()) {
  const calls: string[] = [];
  const address = await startRelay(context, service.address, {
    scheduleJob(request, forward) {
      calls.push(request.job.key.name);
      return forward();
    },
    scheduleJobs({ requests }, forward, call) {
      calls.push(requests.map(({ job }) => job.key.name).join("+"));
      return meddle(forward, call);
    },
  });
  return { calls, detent: clientFor(context, address) };
}

test("calls of one turn go as one, by namespace, and a lone call goes as it is", async (context) => {
  const { detent, calls } = await relayed(context);
  await detent.scheduleJob(job("a"));
  const answers = await Promise.all([
    detent.scheduleJob(job("a")),
    detent.scheduleJob({ ...job("c"), namespace: "elsewhere" }),
    detent.scheduleJob(job("b")),
  ]);
  expect(answers.map(({ outcome }) => outcome)).toEqual(["unchanged", "created", "created"]);
  expect(calls).toEqual(["a", "a+b", "c"]);
});

test("a refused call gets the error that it would have had alone, and fails no other", async (context) => {
  const { detent } = await relayed(context);
  await detent.scheduleJob(job("taken"));
  const requests = [job("taken", { description: "other" }), job("bad", { handler: "" })];
  const summary = (error: ConnectError) => [error.message, reasonOf(error), error.findDetails(BadRequestSchema)];
  const alone = [];
  for (const request of requests) alone.push(await detent.scheduleJob(request).catch(summary));
  const together = await Promise.all([...requests, job("good")].map((each) => detent.scheduleJob(each).catch(summary)));
  expect(together).toEqual([...alone, expect.objectContaining({ outcome: "created" })]);
  expect(alone.map(([, reason]) => reason)).toEqual(["JOB_EXISTS", "INVALID_FIELD"]);
});

test("after a lost answer, each call is retried under its own id, and takes effect once", async (context) => {
  let tries = 0;
  const { detent } = await relayed(context, async (forward) => {
    const answer = await forward();
    if (++tries > 1) return answer;
    await service.detent.deleteJob({ namespace: detent.namespace, key: "a" });
    throw new ConnectError("lost", Code.Unavailable);
  });
  const answers = await Promise.all(["a", "b"].map((key) => detent.scheduleJob(job(key))));
  expect(answers.map(({ outcome }) => outcome)).toEqual(["created", "created"]);
  expect((await Array.fromAsync(detent.listJobs())).map(({ job }) => job.key.name)).toEqual(["b"]);
});

test("a deadline or an abort ends only its own call, and no call waits for another's answer", async (context) => {
  const held = Promise.withResolvers<void>();
  const { detent, calls } = await relayed(context, (forward) => held.promise.then(forward));
  const [early, late] = [new AbortController(), new AbortController()];
  const codeOf = (key: string, options) => detent.scheduleJob(job(key), options).catch((error) => error.code);
  const leaving = [codeOf("a", { timeout: 50 }), codeOf("b", { signal: early.signal }), codeOf("c", late)];
  const staying = detent.scheduleJob(job("d"));
  early.abort();
  await until(() => expect(calls).toEqual(["a+c+d"]));
  late.abort();
  expect(await Promise.all(leaving)).toEqual([Code.DeadlineExceeded, Code.Canceled, Code.Canceled]);
  expect((await detent.scheduleJob(job("e"))).outcome).toBe("created");
  held.resolve();
  expect((await staying).outcome).toBe("created");
});

test("a call that everyone has aborted is cancelled", async (context) => {
  let seen: AbortSignal | undefined;
  const { detent } = await relayed(context, (_, call) => {
    seen = call.signal;
    return new Promise(() => {});
  });
  const callers = new AbortController();
  const answers = Promise.allSettled(["a", "b"].map((key) => detent.scheduleJob(job(key), callers)));
  await until(() => expect(seen?.aborted).toBe(false));
  callers.abort();
  await answers;
  await until(() => expect(seen?.aborted).toBe(true));
});

test("large and many calls stay inside the limits, and keep the bytes that they were given", async (context) => {
  const detent = clientFor(context, service.address);
  const payload = new Uint8Array(200_000);
  const large = Array.from({ length: 25 }, (_, i) =>
    detent.scheduleJob(job(`large ${i}`, { payload: payload.fill(i) })),
  );
  const many = Array.from({ length: 1100 }, (_, i) => detent.scheduleJob(job(`small ${i}`)));
  expect(new Set((await Promise.all([...large, ...many])).map(({ outcome }) => outcome))).toEqual(new Set(["created"]));
  expect((await detent.getJob({ key: "large 3" })).job.payload[0]).toBe(3);
});

test("a later call of another kind does not overtake them", async (context) => {
  const detent = clientFor(context, service.address);
  await detent.listNodes().next();
  const [, , deleted] = await Promise.all([
    detent.scheduleJob(job("a")),
    detent.scheduleJob(job("b")),
    detent.deleteJob({ key: "a" }),
  ]);
  expect(deleted.outcome).toBe("deleted");
});

test("each job keeps the trace of its own call", async (context) => {
  const spanProcessors = [new SimpleSpanProcessor({ exporter: new InMemorySpanExporter() })];
  new NodeSDK({ spanProcessors, metricReaders: [], logRecordProcessors: [], autoDetectResources: false }).start();
  const detent = clientFor(context, service.address);
  const spans = [0, 1].map(() => trace.getTracer("test").startSpan("request"));
  const spanOf = (i: number) => spans[i % 2];
  const inSpan = (i: number) =>
    traceContext.with(trace.setSpan(traceContext.active(), spanOf(i)), () => detent.scheduleJob(job(String(i))));
  await Promise.all([0, 1, 2].map(inSpan));
  const stored = await service.database.query(
    "SELECT TRACEPARENT FROM DETENT_JOBS WHERE SCHED_NAME = ? ORDER BY JOB_NAME",
    [detent.namespace],
  );
  expect(stored.map((row) => row.TRACEPARENT.split("-")[1])).toEqual(
    [0, 1, 2].map((i) => spanOf(i).spanContext().traceId),
  );
});
