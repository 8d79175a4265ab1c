import { once } from "node:events";
import { readFileSync } from "node:fs";
import http2 from "node:http2";
import { createClient } from "@connectrpc/connect";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { createTransport } from "../../sdk/transport.ts";
import { LIMITS } from "../../server/limits.ts";
import { connectTo } from "../support/client.ts";
import { type DetentNode, startNode } from "../support/node.ts";
import { createDatabase, type Database, stores } from "../support/stores.ts";
import { framed, jobRequest, LATER, NOW, post, reasonOf, serve, watch } from "./support.ts";

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
/** Four bytes and two UTF-16 units to a character, the most that a column must hold. */
const text = (length: number) => "😀".repeat(length);
const day = (index: number) => new Date(index * 86_400_000).toISOString().slice(0, 10);
const everySecond = { interval: { every: "1s" }, startTime: "2020-01-01T00:00:00Z" };

/** For each limit on one request, a request of a given size. */
const REQUESTS: Record<string, (size: number) => [method: string, request: object | string]> = {
  message_bytes: (n) => ["ListJobs", "{}".padEnd(n > LIMITS.message_bytes ? n / 5 : n)],
  batch_size: (n) => ["ScheduleJobs", { requests: times(n, (index) => jobRequest(`batch ${index}`)) }],
  namespace_length: (n) => ["ScheduleJob", { ...jobRequest("a"), namespace: text(n) }],
  key_length: (n) => ["ScheduleJob", jobRequest("", { key: { group: text(n), name: text(n) }, managedBy: text(n) })],
  handler_length: (n) => ["ScheduleJob", jobRequest("handler", { handler: text(n) }, NOW)],
  description_length: (n) => [
    "ScheduleJob",
    jobRequest("words", { description: text(n) }, { ...LATER, description: text(n) }),
  ],
  request_id_length: (n) => ["ScheduleJob", { ...jobRequest("id"), requestId: text(n) }],
  expression_length: (n) => [
    "ScheduleJob",
    jobRequest("cron", {}, { cron: { expression: `${"1,".repeat(n / 2 - 5)}10 1 1 1 *` } }),
  ],
  rule_length: (n) => [
    "ScheduleJob",
    jobRequest("rule", {}, { recurrence: { rule: "FREQ=YEARLY;BYMONTH=1;BYMONTHDAY=1\nDESCRIPTION:".padEnd(n, "x") } }),
  ],
  job_bytes: (n) => ["ScheduleJob", jobRequest("bytes", { data: { k: "x".repeat(Math.min(n, 3e6) - 1) } })],
  trigger_data_bytes: (n) => ["ScheduleJob", jobRequest("data", {}, { ...LATER, data: { k: "\0".repeat(n - 1) } })],
  triggers_per_job: (n) => ["ScheduleJob", { ...jobRequest("many"), triggers: times(n, () => LATER) }],
  preview_count: (n) => ["PreviewSchedule", { trigger: everySecond, count: n }],
  calendar_dates: (n) => ["PutCalendar", { calendar: { name: "dates", holiday: { dates: times(n, day) } } }],
  backfill_count: (n) => [
    "BackfillTrigger",
    { triggerKey: { name: "past" }, startTime: new Date(1.2e12), endTime: new Date(1.2e12 + (n - 1) * 60_000) },
  ],
};

const STREAMS = {
  watcher_capacity: (n: number) => ({ handlers: ["none"], capacity: n }),
  handlers_per_watcher: (n: number) => ({ handlers: times(n, String), worker: text(200) }),
  held_tokens: (n: number) => ({ handlers: ["none"], heldTokens: times(n, () => "t") }),
};

test("docs/api.md gives every limit", () => {
  const page = readFileSync(new URL("../../docs/api.md", import.meta.url), "utf8").replace(/ +/g, " ");
  for (const [name, value] of Object.entries(LIMITS)) {
    expect(page).toContain(`| \`${name}\` | ${value.toLocaleString("en-US")} |`);
  }
});

describe.each(stores.filter((store) => store !== "mariadb"))("on %s, in a 200 MB heap", (store) => {
  let database: Database;
  let node: DetentNode;
  beforeAll(async () => {
    database = await createDatabase(store);
    node = await startNode({ database, env: { NODE_OPTIONS: "--max-old-space-size=200" } });
    await post(node, "ScheduleJob", jobRequest("past", {}, { cron: { expression: "0 * * * * ?" } }));
  });
  afterAll(async () => {
    await node.kill();
    await database.drop();
  });

  test.each(Object.keys(REQUESTS))("%s is allowed, and twenty times as much is refused", async (name) => {
    const limit = LIMITS[name];
    expect(await post(node, ...REQUESTS[name](limit))).not.toHaveProperty("code");
    expect(await post(node, ...REQUESTS[name](limit * 20))).toMatchObject({
      reason: "LIMIT_EXCEEDED",
      message: expect.stringContaining(`${name} of ${limit}`),
    });
  });

  test.each(Object.keys(STREAMS))("%s is allowed, and twenty times as much is refused", async (name) => {
    const open = (size: number) =>
      connectTo(node.url).watchTriggers(STREAMS[name](size))[Symbol.asyncIterator]().next();
    expect(await reasonOf(open(LIMITS[name]))).toBe("ok");
    await expect(open(LIMITS[name] * 20)).rejects.toThrow(name);
  });

  test.each(["CompleteRuns", "Heartbeat"])("%s takes a full batch, and no more", async (method) => {
    const batch = (n: number) =>
      method === "Heartbeat"
        ? { beats: times(n, () => ({ token: "t" })) }
        : { results: times(n, () => ({ succeeded: {} })) };
    expect(await post(node, method, batch(LIMITS.batch_size))).not.toHaveProperty("code");
    expect(await post(node, method, batch(LIMITS.batch_size + 1))).toMatchObject({ reason: "LIMIT_EXCEEDED" });
  });

  test("calendar_chain is allowed, and no more", async () => {
    const put = (n: number) =>
      post(node, "PutCalendar", { calendar: { name: `c${n}`, base: n > 1 ? `c${n - 1}` : "", weekly: {} } });
    for (let n = 1; n <= LIMITS.calendar_chain; n++) expect(await put(n)).not.toHaveProperty("code");
    expect((await put(LIMITS.calendar_chain + 1)).message).toContain("calendar_chain");
  });

  test.each([
    ["application/json", `{"requests":[${"{},".repeat(1_390_000)}{}]}`],
    ["application/proto", Buffer.alloc(LIMITS.message_bytes, Buffer.from([0x12, 0]))],
  ])("millions of empty messages in %s are never built", async (type, body) => {
    expect((await post(node, "ScheduleJobs", body, { "content-type": type })).message).toContain("message_parts");
  });

  test("a flood of large batches is answered or refused, and the node stays up", async () => {
    const data = { text: "x".repeat(200_000) };
    const body = JSON.stringify({
      validateOnly: true,
      requests: times(15, (index) => jobRequest(`big ${index}`, { data })),
    });
    const answers = await Promise.all(times(60, () => post(node, "ScheduleJobs", body)));
    expect(answers.filter(({ results, reason }) => results?.length !== 15 && reason !== "OVERLOADED")).toEqual([]);
    expect(await post(node, "ScheduleJobs", body)).toHaveProperty("results");
  });

  test("a gRPC message far over the limit is refused by name", async () => {
    const job = { key: { name: "huge" }, handler: "h", payload: new Uint8Array(40e6) };
    const transport = createTransport({ servers: node.address });
    onTestFinished(() => transport.close());
    await expect(createClient(SchedulerService, transport).scheduleJob({ job })).rejects.toThrow("message_bytes");
  });
});

/** For limits that take too long to reach. */
function lower(name: keyof typeof LIMITS, value: number) {
  const original = LIMITS[name];
  Object.assign(LIMITS, { [name]: value });
  onTestFinished(() => void Object.assign(LIMITS, { [name]: original }));
}

test("live_runs_per_job is allowed, and no more", async () => {
  const server = await serve();
  lower("live_runs_per_job", 3);
  await post(server, "ScheduleJob", jobRequest("a"));
  const run = () => post(server, "RunJob", { key: { name: "a" } });
  for (let runs = 0; runs < 3; runs++) expect(await run()).not.toHaveProperty("code");
  expect((await run()).message).toContain("live_runs_per_job of 3");
});

describe("overload is refused, while firing and results go on", () => {
  async function expectWorkToGoOn(server: Awaited<ReturnType<typeof serve>>) {
    const { fired } = await watch(server.client, { handlers: ["h"] });
    await post(server, "ScheduleJob", jobRequest("a", {}, NOW));
    await expect.poll(() => fired.length).toBe(1);
    expect(await post(server, "CompleteRuns", { results: [{ token: fired[0]?.token, succeeded: {} }] })).toEqual({
      answers: [{ status: "RESULT_STATUS_ACCEPTED" }],
    });
  }

  test("pending_bytes", async () => {
    const server = await serve();
    const session = http2.connect(server.url, { maxSessionMemory: 200 }).on("error", () => {});
    onTestFinished(() => session.destroy());
    const unfinished = framed(Buffer.alloc(3e6)).subarray(0, -1);
    const path = "/detent.v1.SchedulerService/ScheduleJobs";
    for (let sent = 0; sent < LIMITS.pending_bytes * 0.75 - 3e6; sent += 3e6) {
      const stream = session.request({ ":method": "POST", ":path": path, "content-type": "application/grpc" });
      if (!stream.on("error", () => {}).write(unfinished)) await once(stream, "drain");
    }
    const large = () => reasonOf(server.client.getCalendar({ name: "x".repeat(4e6) }));
    expect(await large()).toBe("OVERLOADED");
    await expectWorkToGoOn(server);
    session.destroy();
    await expect.poll(large).toBe("LIMIT_EXCEEDED");
  });

  test("pending_reads", async () => {
    const server = await serve();
    const slow = Promise.withResolvers<number[]>();
    vi.spyOn(server.engine, "preview").mockReturnValue(slow.promise);
    const trigger = { schedule: { case: "cron" as const, value: { expression: "@daily" } } };
    const reads = times(LIMITS.pending_reads + 20, () => reasonOf(server.client.previewSchedule({ trigger })));
    expect(await Promise.race(reads)).toBe("OVERLOADED");
    await expectWorkToGoOn(server);
    slow.resolve([]);
    expect(new Set(await Promise.all(reads))).toEqual(new Set(["ok", "OVERLOADED"]));
  });

  test("pending_edits, in the busy namespace alone", async () => {
    const server = await serve();
    lower("pending_edits", 10);
    const busy = Promise.withResolvers<void>();
    const transaction = server.engine.db.transaction(() => busy.promise);
    const schedule = (namespace: string, name: string) =>
      reasonOf(server.client.scheduleJob({ namespace, job: { key: { name }, handler: "h", durable: true } }));
    const flood = times(50, (index) => schedule("busy", `job ${index}`));
    expect(await Promise.race(flood)).toBe("OVERLOADED");
    const quiet = schedule("quiet", "a");
    // Calls on one connection arrive in order, so once this is answered, that one is waiting.
    await reasonOf(server.client.deleteJob({}));
    busy.resolve();
    await transaction;
    expect(await quiet).toBe("ok");
    const stored = (await Promise.all(flood)).filter((reason) => reason === "ok");
    expect((await server.client.listJobs({ namespace: "busy" })).jobs).toHaveLength(stored.length);
    await expectWorkToGoOn(server);
  });

  test("pending_results, in the busy namespace alone", async () => {
    const server = await serve();
    const { fired } = await watch(server.client, { handlers: ["held"] });
    await post(server, "ScheduleJob", jobRequest("held", { handler: "held" }, NOW));
    await expect.poll(() => fired.length).toBe(1);
    lower("pending_results", 10);
    const busy = Promise.withResolvers<void>();
    const transaction = server.engine.db.transaction(() => busy.promise);
    const results = times(4, () => ({ token: fired[0]?.token, outcome: { case: "succeeded" as const, value: {} } }));
    const complete = (namespace: string) => server.client.completeRuns({ namespace, results });
    const flood = times(10, () => complete("default"));
    await expect(Promise.race(flood)).rejects.toThrow("pending_results of 10");
    const quiet = reasonOf(complete("quiet"));
    await reasonOf(server.client.deleteJob({}));
    busy.resolve();
    await transaction;
    expect(await quiet).toBe("ok");
    expect(new Set(await Promise.all(flood.map(reasonOf)))).toEqual(new Set(["ok", "OVERLOADED"]));
    await expectWorkToGoOn(server);
  });

  test("connections_per_node", async () => {
    lower("connections_per_node", 4);
    const server = await serve();
    const open = () => {
      const session = http2.connect(server.url).on("error", () => {});
      onTestFinished(() => session.destroy());
      return new Promise<http2.Http2Session | undefined>((resolve) => {
        session.on("remoteSettings", () => resolve(session)).on("close", () => resolve(undefined));
      });
    };
    const admitted = (await Promise.all(times(7, open))).filter(Boolean);
    expect(admitted).toHaveLength(4);
    expect(server.log.filter((line) => line.includes("connections_per_node of 4"))).toHaveLength(1);
    for (const session of admitted) session.destroy();
    await expect.poll(() => reasonOf(server.client.listNodes({}))).toBe("ok");
    await expectWorkToGoOn(server);
  });

  test("streams_per_node", async () => {
    const server = await serve();
    lower("streams_per_node", 3);
    const open = () => watch(server.client, { handlers: ["other"] });
    const [first] = [await open(), await open(), await open()];
    expect(await (await open()).ended).toBe("OVERLOADED");
    first.close();
    await expect.poll(async () => (await server.client.listWatchers({})).watchers.length).toBe(2);
    await expectWorkToGoOn(server);
  });
});
