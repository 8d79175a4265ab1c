import { readFileSync } from "node:fs";
import { Code, ConnectError } from "@connectrpc/connect";
import { describe, expect, test } from "vitest";
import { BadRequestSchema } from "../../gen/error_details_pb.ts";
import { decodeInbox } from "../../server/api/inbox.ts";
import { framed, jobRequest, LATER, NOW, post, serveFile, watch } from "./support.ts";

const server = await serveFile();

const withJob = (job: object) => jobRequest("bad", job);
const withTrigger = (trigger: object) => jobRequest("bad", {}, trigger);
const key = { name: "bad" };

describe("a bad request names its field, and stores nothing", () => {
  test.each([
    ["ScheduleJob", {}, "job: is required"],
    ["ScheduleJob", withJob({ key: { group: "g" } }), "job.key.name: is required"],
    ["ScheduleJob", withJob({ key: { name: "a\0b" } }), "job.key.name: must not hold a NUL"],
    ["ScheduleJob", withJob({ key: { name: "\ud83d" } }), "job.key.name: "],
    ["ScheduleJob", withJob({ handler: "" }), "job.handler: is required"],
    ["ScheduleJob", withJob({ data: { n: 42 } }), "job.data: must be an object whose values"],
    ["ScheduleJob", withJob({ timeout: "0s" }), "job.timeout: must be at least 1 ms"],
    ["ScheduleJob", withJob({ timeout: "5m" }), 'job.timeout: must be a duration in seconds, such as "90s"'],
    ["ScheduleJob", withJob({ deliverWithin: "-1s" }), "job.deliver_within: must not be negative"],
    ["ScheduleJob", withJob({ retry: { maxAttempts: -1 } }), "job.retry.max_attempts: must not be negative"],
    ["ScheduleJob", withJob({ retry: { multiplier: "NaN" } }), "job.retry.multiplier: "],
    ["ScheduleJob", withJob({ overlap: 17 }), "job.overlap: 17 is not one of its values"],
    ["ScheduleJob", withJob({ overlap: "skip" }), "job.overlap: must be one of OVERLAP_POLICY_"],
    ["ScheduleJob", { job: { key, handler: "h" } }, "triggers: give at least one"],
    ["ScheduleJob", { ...withJob({}), triggers: LATER }, "triggers: must be a JSON array"],
    ["ScheduleJob", withTrigger({}), "triggers[0].schedule: is required"],
    ["ScheduleJob", withTrigger({ ...LATER, cron: {} }), "triggers[0].schedule: give only one of cron and once"],
    ["ScheduleJob", withTrigger({ once: {} }), "triggers[0].once.at: is required"],
    ["ScheduleJob", withTrigger({ once: { at: "2100-02-30T09:00:00Z" } }), "triggers[0].once.at: 2100-02-30 is not"],
    ["ScheduleJob", withTrigger({ once: { at: "2100-01-01 09:00" } }), "triggers[0].once.at: must be a time with"],
    ["ScheduleJob", withTrigger({ cron: { expression: "0 0 25 * * ?" } }), "triggers[0].cron.expression: "],
    ["ScheduleJob", withTrigger({ cron: { expression: "@daily", timeZone: "Mars" } }), "triggers[0].cron.time_zone: "],
    ["ScheduleJob", withTrigger({ cron: { timezone: "UTC" } }), "triggers[0].cron.timezone: is not a field of"],
    ["ScheduleJob", withTrigger({ interval: { every: "0.0001s" } }), "triggers[0].interval.every: must be at least"],
    ["ScheduleJob", withTrigger({ calendarInterval: { every: 1 } }), "triggers[0].calendar_interval.unit: is required"],
    [
      "ScheduleJob",
      withTrigger({ dailyWindow: { every: "60s", startTimeOfDay: "24:00" } }),
      "triggers[0].daily_window.start_time_of_day: ",
    ],
    [
      "ScheduleJob",
      { ...withJob({}), triggers: [0, 1].map(() => ({ ...LATER, key })) },
      "triggers[1].key: is the same as triggers[0].key",
    ],
    ["ScheduleJobs", { requests: [withJob({}), withJob({ handler: "" })] }, "requests[1].job.handler: is required"],
    ["ScheduleJobs", { requests: [withJob({}), { ...withJob({}), namespace: "b" }] }, "requests[1].namespace: "],
    ["ScheduleJobs", { requests: [{ ...withJob({}), namespace: "b" }, withJob({})] }, "requests[1].namespace: "],
    ["ReplaceGroup", { group: "g", jobs: [withJob({ key: { group: "x", name: "a" } })] }, "jobs[0].job.key.group: "],
    ["ReplaceGroup", { group: "g", jobs: [withJob({}), withJob({})] }, "jobs[1].job.key: is the same as jobs[0]"],
    ["RescheduleJob", { triggerKey: key }, "trigger: is required"],
    ["DeleteJob", {}, "key: is required"],
    ["DeleteGroup", {}, "group: is required"],
    ["Pause", { target: { wholeNamespace: false } }, "target: is required"],
    ["Resume", { all: true, target: { group: "g" } }, "all: cannot be given together"],
    ["RetryRuns", { handler: "h" }, "run_id: is required"],
    ["RetryRuns", { runId: "1-1-1", allFailed: true }, "run_id: cannot be given together"],
    ["PutCalendar", { calendar: { name: "c", holiday: { dates: ["2027-02-30"] } } }, "calendar.holiday.dates: "],
    ["SetHandlerLimits", { handler: "h", limits: { rate: -1 } }, "limits.rate: must not be negative"],
    ["PreviewSchedule", { trigger: LATER, count: -1 }, "count: must not be negative"],
    ["CompleteRuns", { results: [{ token: "t" }] }, "results[0].outcome: is required"],
    ["ScheduleJob", '{"job": ', "the request is not valid JSON"],
    ["ScheduleJob", Buffer.from('{"namespace": "café"}', "latin1"), "the request is not UTF-8"],
  ])("%s, case %#", async (method, request, start) => {
    const answer = await post(server, method, request);
    expect(answer.message.slice(0, start.length)).toBe(start);
    expect(answer).toMatchObject({ code: "invalid_argument", reason: "INVALID_FIELD" });
    expect(await post(server, "GetJob", { key })).toMatchObject({ code: "not_found" });
  });

  test("over gRPC, the path is also a detail", async () => {
    const at = { seconds: 1_800_000_000_000n };
    const triggers = [{ schedule: { case: "once" as const, value: { at } } }];
    const error = await server.client.scheduleJob({ job: { key, handler: "h" }, triggers }).catch(ConnectError.from);
    expect(error).toMatchObject({ code: Code.InvalidArgument });
    expect((error as ConnectError).findDetails(BadRequestSchema)[0]?.fieldViolations).toMatchObject([
      { field: "triggers[0].once.at", description: expect.stringContaining("not milliseconds") },
    ]);
  });
});

describe("defaults and spellings", () => {
  test("a job's triggers are named after it", async () => {
    const single = await post(server, "ScheduleJob", jobRequest("one"));
    expect(single.triggers).toMatchObject([{ key: { group: "DEFAULT", name: "one" } }]);
    const several = await post(server, "ScheduleJob", { ...jobRequest("two"), triggers: [LATER, LATER] });
    expect(several.triggers.map((trigger) => trigger.key.name)).toEqual(["two-1", "two-2"]);
  });

  test("a part of a millisecond rounds up", async () => {
    const request = jobRequest("fine", {}, { once: { at: "2100-01-01T00:00:00.000000001Z" } });
    expect((await post(server, "ScheduleJob", request)).triggers[0].nextFireTime).toBe("2100-01-01T00:00:00.001Z");
  });

  test("a byte-order mark and snake_case make no difference", async () => {
    const cron = { expression: "0 9 * * *" };
    await post(server, "ScheduleJob", jobRequest("spelt", {}, { cron: { ...cron, timeZone: "Asia/Seoul" } }));
    const again = jobRequest("spelt", {}, { cron: { ...cron, time_zone: "Asia/Seoul" } });
    const answer = await post(server, "ScheduleJob", `\ufeff${JSON.stringify(again)}\r\n`);
    expect(answer.outcome).toBe("EDIT_OUTCOME_UNCHANGED");
  });

  test("what GetJob returns can be submitted again", async () => {
    await post(
      server,
      "ScheduleJob",
      jobRequest("again", { data: { a: "b" } }, { interval: { every: "9000s" }, startTime: LATER.once.at }),
    );
    const stored = await post(server, "GetJob", { key: { name: "again" } });
    expect(await post(server, "ScheduleJob", stored)).toMatchObject({ outcome: "EDIT_OUTCOME_UNCHANGED" });
  });

  test("any text reaches the worker as it was sent", async () => {
    const name = " 日本語 '; --\n😀 ";
    const data = JSON.parse('{"__proto__": "own", "": "empty", "nul": "a\\u0000b", "at": "2027-02-30T00:00:00Z"}');
    const { fired } = await watch(server.client, { handlers: ["text"] });
    await post(server, "ScheduleJob", jobRequest(name, { handler: "text", data }, NOW));
    await expect.poll(() => fired.length).toBe(1);
    expect(fired[0]?.jobKey?.name).toBe(name);
    expect(Object.entries(fired[0]?.data ?? {}).sort()).toEqual(Object.entries(data).sort());
  });

  test("in an independent batch, each request is answered in its place", async () => {
    const requests = [jobRequest("i1"), withJob({ handler: "" }), jobRequest("i1", { handler: "x" }), jobRequest("i2")];
    expect((await post(server, "ScheduleJobs", { requests, independent: true })).results).toMatchObject([
      { scheduled: { outcome: "EDIT_OUTCOME_CREATED" } },
      { refused: { code: Code.InvalidArgument, reason: "INVALID_FIELD", message: "job.handler: is required" } },
      { refused: { code: Code.AlreadyExists } },
      { scheduled: { triggers: [{ key: { name: "i2" } }] } },
    ]);
  });
});

describe("a result is never refused for its text", () => {
  async function attempt(handler: string) {
    const { fired } = await watch(server.client, { handlers: [handler] });
    await post(server, "ScheduleJob", jobRequest(handler, { handler }, NOW));
    await expect.poll(() => fired.length).toBe(1);
    const { token, runId } = fired[0] as (typeof fired)[number];
    return { token, error: async () => (await post(server, "GetRun", { runId })).run.attempts[0].error };
  }

  test.each([
    ["long", "x".repeat(2_000_000), /^x{100,2000}\D?$/],
    ["long, in pairs", `x${"😀".repeat(100_000)}`, /^x😀{100,2000}.?$/u],
    ["cut", "\\ud83d 😀 \ud83d", /^\\ud83d 😀 \ufffd$/],
  ])("%s, beside a malformed token", async (handler, message, stored) => {
    const { token, error } = await attempt(handler);
    const results = [
      { token: "\0?", succeeded: {} },
      { token, failed: { message } },
    ];
    expect(await post(server, "CompleteRuns", { results })).toEqual({
      answers: [{ status: "RESULT_STATUS_STALE" }, { status: "RESULT_STATUS_ACCEPTED" }],
    });
    expect(await error()).toMatch(stored);
  });

  test("bytes that are not UTF-8", async () => {
    const { token, error } = await attempt("bytes");
    const field = (number: number, bytes: Uint8Array) => Buffer.from([(number << 3) | 2, bytes.length, ...bytes]);
    const failed = field(3, field(1, Buffer.from("café", "latin1")));
    const request = field(2, Buffer.concat([field(1, Buffer.from(token)), failed]));
    await fetch(`${server.url}/detent.v1.SchedulerService/CompleteRuns`, {
      method: "POST",
      headers: { "content-type": "application/grpc-web+proto" },
      body: framed(request),
    });
    expect(await error()).toBe("caf\ufffd");
  });
});

describe("the inbox", () => {
  test("takes its namespace from the row", () => {
    expect(decodeInbox("billing", "DeleteJob", '{"key": {"name": "a"}, "requestId": "r", "version": 7}')).toEqual({
      namespace: "billing",
      actor: "inbox",
      requestId: "r",
      command: { kind: "delete", jobKey: { group: "DEFAULT", name: "a" }, version: 7n },
    });
  });

  test.each([
    ["GetJob", "{}", "COMMAND"],
    ["constructor", "{}", "COMMAND"],
    ["DeleteJob", '{"namespace": "other", "key": {"name": "a"}}', "namespace"],
    ["DeleteJob", '{"key": {"nmae": "a"}}', "key.nmae"],
    ["ScheduleJob", JSON.stringify(withTrigger({ cron: { expression: "no" } })), "triggers[0].cron.expression"],
    [
      "ReplaceGroup",
      JSON.stringify({ group: "g", jobs: [{ ...withJob({}), namespace: "default" }] }),
      "jobs[0].namespace",
    ],
  ])("refuses %s %s", (command, request, field) => {
    expect(() => decodeInbox("billing", command, request)).toThrow(expect.objectContaining({ field }));
  });
});

test("the requests in docs/api.md work as written", async () => {
  const page = readFileSync(new URL("../../docs/api.md", import.meta.url), "utf8");
  const [job, stream, preview] = Array.from(page.matchAll(/-d '([^']*)'/g), ([, json]) => JSON.parse(json as string));
  const { fired } = await watch(server.client, stream);
  await post(server, "ScheduleJob", job);
  await expect.poll(() => fired[0]?.data).toEqual({ task: "42" });
  expect((await post(server, "PreviewSchedule", preview)).fireTimes).toEqual([
    "2027-03-08T00:00:00Z",
    "2027-03-09T00:00:00Z",
  ]);
});
