// `npm run bench -- bystanders:worst-mix` runs all the floods at full size, in a 256 MB heap.

import { once } from "node:events";
import http2 from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { create, toBinary } from "@bufbuild/protobuf";
import { expect, onTestFinished, test, vi } from "vitest";
import { ListJobsRequestSchema } from "../../gen/detent/v1/queries_pb.ts";
import { DecodeGate } from "../../server/api/transport/decode-gate.ts";
import { LIMITS } from "../../server/limits.ts";
import { flood } from "../bench/bystanders/floods.ts";
import { framed, jobRequest, post, reasonOf, serve } from "./support.ts";

function connect(url: string) {
  const session = http2.connect(url).on("error", () => {});
  onTestFinished(() => session.destroy());
  const headers = { ":method": "POST", "content-type": "application/grpc" };
  return (method: string) =>
    session.request({ ...headers, ":path": `/detent.v1.SchedulerService/${method}` }).on("error", () => {});
}

test("twelve calls of many triggers are decoded a few at a time, while light calls pass them", async () => {
  const server = await serve();
  const held = Promise.withResolvers<void>();
  const editAll = vi.spyOn(server.engine, "editAll").mockImplementation(async (edits) => {
    await held.promise;
    return edits.map(() => ({ outcome: "created" }));
  });
  const weighed = vi.spyOn(DecodeGate.prototype, "enter");
  onTestFinished(() => weighed.mockRestore());
  // Each has 10,000 triggers, and weighs 20 MB.
  const outcomes = flood(server.url, ["triggers", "gzip"], 0.2);
  await expect.poll(() => weighed.mock.calls.length, { timeout: 30_000 }).toBe(12);
  expect(await post(server, "ScheduleJob", jobRequest("light"))).toMatchObject({ outcome: "EDIT_OUTCOME_CREATED" });
  expect(editAll).toHaveBeenCalledTimes(2);
  held.resolve();
  expect(await outcomes).toEqual({ served: 12, unread: 1 });
});

test("a connection that reads no answers is refused more of them, and others are not", async () => {
  const server = await serve();
  const data = { text: "x".repeat(250_000) };
  await post(server, "ScheduleJobs", { requests: Array.from({ length: 15 }, (_, i) => jobRequest(`${i}`, { data })) });
  const open = connect(server.url);
  const body = framed(toBinary(ListJobsRequestSchema, create(ListJobsRequestSchema, { includeData: true })));
  const answers = await Promise.all(Array.from({ length: 30 }, () => once(open("ListJobs").end(body), "response")));
  const refusals = answers.map(([headers]) => headers["grpc-message"]).filter(Boolean);
  expect(new Set(refusals.map(decodeURI))).toEqual(new Set([expect.stringContaining("has not read")]));
  expect(refusals.length).toBeGreaterThan(5);
  expect((await server.client.listJobs({ includeData: true })).jobs).toHaveLength(15);
});

test("calls that are never finished count, and are cut off when others need their room", async () => {
  const limit = LIMITS.pending_bytes;
  Object.assign(LIMITS, { pending_bytes: 200_000 });
  onTestFinished(() => void Object.assign(LIMITS, { pending_bytes: limit }));
  const server = await serve({ patience: { overdueMs: 1000 } });
  const open = connect(server.url);
  const calls = Array.from({ length: 30 }, () => open("GetJob").resume());
  const [headers] = await once(calls[29], "response");
  expect(decodeURI(headers["grpc-message"])).toContain("pending_bytes");
  await once(calls[29], "close");
  await sleep(1000);
  expect(await reasonOf(server.client.listNodes({}))).toBe("ok");
});
