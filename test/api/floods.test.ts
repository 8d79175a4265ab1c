// `npm run bench -- bystanders:worst-mix` runs all the floods at full size, in a 256 MB heap.

import { once } from "node:events";
import http2 from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { create, toBinary } from "@bufbuild/protobuf";
import { expect, onTestFinished, test } from "vitest";
import { ListJobsRequestSchema } from "../../gen/detent/v1/queries_pb.ts";
import { LIMITS } from "../../server/limits.ts";
import { flood } from "../bench/bystanders/floods.ts";
import { startNode } from "../support/node.ts";
import { framed, jobRequest, post, reasonOf, serve } from "./support.ts";

function connect(url: string) {
  const session = http2.connect(url).on("error", () => {});
  onTestFinished(() => session.destroy());
  const headers = { ":method": "POST", "content-type": "application/grpc" };
  return (method: string) =>
    session.request({ ...headers, ":path": `/detent.v1.SchedulerService/${method}` }).on("error", () => {});
}

test("twelve calls of many triggers are all served, in a heap that could not hold them at once", async () => {
  const node = await startNode({ database: "sqlite::memory:", env: { NODE_OPTIONS: "--max-old-space-size=100" } });
  onTestFinished(() => node.kill());
  const longKeys = Array.from({ length: 200 }, (_, i) => ({
    ...jobRequest("", { key: { group: "g".repeat(200), name: `${i}`.padEnd(190, "n") } }),
    triggers: Array(200).fill({ cron: { expression: "@daily" } }),
  }));
  expect((await post(node, "ScheduleJobs", { requests: longKeys })).message).toContain("too much for this node's heap");
  expect(await flood(node.url, ["triggers", "gzip"], 0.1)).toEqual({ served: 12, unread: 1 });
}, 120_000);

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
