import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { trace } from "@opentelemetry/api";
import { startNodeSdk } from "@opentelemetry/sdk-node";
import { InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { Detent } from "../../sdk/index.ts";
import { startServer } from "../../server/index.ts";
import { startNode } from "../support/node.ts";
import { metricsText, scrape } from "./scrape.ts";

const database = "sqlite::memory:";
const secret = "s3cret-value";
const now = () => [{ once: { at: new Date() } }];

function clientOf(server: { address: string }, namespace?: string) {
  const detent = new Detent({ servers: server.address, namespace });
  onTestFinished(() => detent.close());
  return detent;
}

async function nodeWith(env = {}) {
  const node = await startNode({ database, env });
  onTestFinished(async () => void (await node.stop()));
  return node;
}

test("one trace runs from the producer through the fire to the handler, and holds no data", async () => {
  const exporter = new InMemorySpanExporter();
  const spanProcessors = [new SimpleSpanProcessor({ exporter })];
  const sdk = startNodeSdk({ spanProcessors, metricReaders: [], logRecordProcessors: [], resourceDetectors: [] });
  onTestFinished(() => sdk.shutdown().then(() => trace.disable()));
  const server = await startServer({ database, port: 0 });
  onTestFinished(() => server.stop());
  const detent = clientOf(server);

  const runIds: string[] = [];
  detent.work({ mail: (run) => void runIds.push(run.runId) });
  const job = { key: { group: "billing", name: "invoice" }, handler: "mail", data: { password: secret } };
  await trace.getTracer("shop").startActiveSpan("checkout", async (span) => {
    await detent.scheduleJob({ job, triggers: now() });
    await expect(detent.scheduleJob({ job, triggers: [{ cron: { expression: secret } }] })).rejects.toThrow();
    span.end();
  });

  const named = (name: string) => exporter.getFinishedSpans().find((span) => span.name === name);
  await expect.poll(() => named("detent.v1.SchedulerService/CompleteRuns")).toBeDefined();
  const chain = ["checkout", "detent.v1.SchedulerService/ScheduleJob", "fire mail", "handle mail"].map(named);
  expect(new Set(chain.map((span) => span.spanContext().traceId)).size).toBe(1);
  expect(chain.slice(1).map((span) => span.parentSpanContext.spanId)).toEqual(
    chain.slice(0, -1).map((span) => span.spanContext().spanId),
  );
  for (const span of chain.slice(1)) {
    expect(span.attributes).toMatchObject({ "detent.job.group": "billing", "detent.job.name": "invoice" });
  }
  expect(chain.slice(2).map((span) => span.attributes["detent.run.id"])).toEqual([...runIds, ...runIds]);
  const told = exporter
    .getFinishedSpans()
    .map(({ name, attributes, events, status }) => [name, attributes, events, status]);
  expect(JSON.stringify(told)).toContain("invalid_argument");
  expect(JSON.stringify(told)).not.toContain(secret);
});

test("/metrics counts what happens, and its totals are the same series for any number of namespaces and handlers", async () => {
  const node = await nodeWith();
  const detent = clientOf(node);
  const failing = () => Promise.reject(new Error("no"));
  detent.work({ good: () => {}, bad: failing });
  await detent.scheduleJob({ job: { key: "good", handler: "good" }, triggers: now() });
  await detent.scheduleJob({ job: { key: "bad", handler: "bad", retry: { maxAttempts: 1 } }, triggers: now() });
  const missed = { once: { at: new Date(Date.now() - 3_600_000) }, misfire: { policy: "MISFIRE_POLICY_SKIP" } };
  await detent.scheduleJob({ job: { key: "missed", handler: "good" }, triggers: [missed] });
  await expect
    .poll(() => scrape(node))
    .toMatchObject({
      detent_ready: 1,
      detent_fires_total: 2,
      detent_attempts_total: 2,
      detent_lateness_seconds_count: 2,
      'detent_lateness_seconds_bucket{le="60"}': 2,
      'detent_outcomes_total{outcome="succeeded"}': 1,
      'detent_outcomes_total{outcome="failed"}': 1,
      'detent_outcomes_total{outcome="lost"}': 0,
      'detent_skips_total{reason="misfire"}': 1,
      'detent_recoveries_total{kind="lost_attempt"}': 0,
    });
  const totalsOf = (samples: object) => Object.keys(samples).filter((each) => !each.includes("detent_namespace"));
  const series = totalsOf(await scrape(node));

  for (let n = 0; n < 30; n++) {
    await clientOf(node, `tenant-${n}`).scheduleJob({ job: { key: "a", handler: `absent-${n}` }, triggers: now() });
  }
  await expect.poll(() => scrape(node), { interval: 250 }).toMatchObject({ detent_backlog: 30 });
  const after = await scrape(node);
  expect(after.detent_backlog_oldest_age_seconds).toBeGreaterThan(0);
  expect(totalsOf(after)).toEqual(series);

  const rules = parse(readFileSync(new URL("../../ops/alerts.yaml", import.meta.url), "utf8")).groups[0].rules;
  const used = rules.flatMap(({ expr }) => expr.match(/detent_\w+/g));
  expect((await metricsText(node)).match(/detent_\w+/g)).toEqual(expect.arrayContaining(used));
});

test("each alert has a section in the runbook, which names its query", () => {
  const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
  const sections = read("docs/operations.md").split(/\n#{2,} /);
  for (const { alert, annotations } of parse(read("ops/alerts.yaml")).groups[0].rules) {
    expect(
      sections.find((section) => section.startsWith(`${alert}\n`)),
      alert,
    ).toContain(annotations.query);
    expect(read(annotations.query)).toContain("SELECT");
  }
});

test.each([
  { variable: "OTEL_EXPORTER_OTLP_ENDPOINT", path: "", signals: ["/v1/metrics", "/v1/traces"] },
  { variable: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", path: "/v1/traces", signals: ["/v1/traces"] },
])("$variable sends $signals over OTLP, without the command line", async ({ variable, path, signals }) => {
  const received: Record<string, string> = {};
  const collector = createServer(async (request, response) => {
    const body = await text(request);
    received[request.url] = (received[request.url] ?? "") + body;
    response.end("{}");
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void collector.close());
  await once(collector, "listening");

  const endpoint = `http://127.0.0.1:${collector.address().port}${path}`;
  const node = await nodeWith({ [variable]: endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" });
  await clientOf(node).scheduleJob({ job: { key: "invoice", handler: "mail" }, triggers: now() });
  await expect.poll(() => scrape(node)).toMatchObject({ detent_fires_total: 1 });
  await node.stop();

  expect(Object.keys(received).sort()).toEqual(signals);
  expect(received["/v1/traces"]).toContain("SchedulerService/ScheduleJob");
  expect(received["/v1/traces"]).toContain('{"key":"service.name","value":{"stringValue":"detent"}}');
  expect(received["/v1/metrics"]?.includes("detent.fires") ?? false).toBe(signals.includes("/v1/metrics"));
  expect(JSON.stringify(received)).not.toContain(database);
});
