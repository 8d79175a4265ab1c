import { describe, expect } from "vitest";
import { Detent } from "../../sdk/index.ts";
import { HandlerOutcomes } from "../../server/telemetry/handler-outcomes.ts";
import { runDetent } from "../support/node.ts";
import { hasPrograms, run } from "../support/process.ts";
import { key, MINUTE } from "../support/reads.ts";
import { job, succeeded, test } from "../support/rig.ts";
import { metricsText, ScrapedStage, scrape } from "./scrape.ts";

describe.concurrent("series with names", () => {
  test("reach only those who may read their namespace", async ({ rig, expect }) => {
    const database = await rig.database("sqlite");
    const node = await rig.node(database);
    const name = 'a "b" \\ 보고서';
    for (const namespace of ["ours", "theirs"]) {
      const detent = new Detent({ servers: node.address, namespace });
      detent.work({ work() {} });
      await detent.scheduleJob(job(name, undefined, { durable: true, incidents: { lastSuccessMetric: true } }));
      await succeeded(detent, 1).finally(() => detent.close());
    }
    const makeToken = async (role: string) => {
      const args = ["token", "create", role, "--role", role, "--namespace", "ours", "--database", database.url];
      return (await runDetent(args)).stdout.trim();
    };
    const [reader, worker] = await Promise.all([makeToken("read"), makeToken("work")]);

    const labels = 'detent_namespace="ours",detent_handler="work"';
    const samples = await scrape(node, reader);
    expect(samples[`detent_handler_outcomes_total{${labels},outcome="succeeded"}`]).toBe(1);
    const ofJob = `${labels},detent_job_group="DEFAULT",detent_job_name="a \\"b\\" \\\\ 보고서"`;
    expect(samples[`detent_job_last_success_timestamp_seconds{${ofJob}}`]).toBeGreaterThan(Date.now() / 1000 - 600);
    const text = await metricsText(node, reader);
    expect(text).not.toContain("theirs");
    if (hasPrograms("promtool")) {
      expect(await run("promtool", ["check", "metrics"], { input: text })).toMatchObject({ code: 0, stderr: "" });
    }
    for (const token of [undefined, worker, "unknown"]) {
      const totals = await metricsText(node, token);
      expect(totals).toContain('detent_outcomes_total{outcome="succeeded"} 2');
      expect(totals).toContain("are left out: ");
      expect(totals).not.toMatch(/"ours"|theirs|보고서/);
    }
  });

  const stage = new ScrapedStage("sqlite");

  test("are capped while the totals are not, and go with their subject", async ({ expect }) => {
    const scene = await stage.scene();
    const requests = Array.from({ length: 1100 }, (_, n) => ({
      job: { key: key(`${n}`), handler: `absent-${n}`, incidents: { lastSuccessMetric: true } },
      triggers: [{ once: { at: scene.at(0) } }],
    }));
    for (const some of [requests.slice(0, 550), requests.slice(550)])
      await scene.call("scheduleJobs", { requests: some });
    async function scrapeSettled() {
      for (const ms of [0, MINUTE]) await stage.advance(ms);
      return scrape(stage.server);
    }
    const valuesOf = (samples: object, name: string) =>
      Object.entries(samples).flatMap(([series, value]) => (series.startsWith(`${name}{`) ? value : []));

    const full = await scrapeSettled();
    expect(valuesOf(full, "detent_handler_backlog")).toEqual(Array(1000).fill(1));
    expect(valuesOf(full, "detent_job_last_success_timestamp_seconds")).toEqual(Array(1000).fill(0));
    expect(full).toMatchObject({ detent_backlog: 1100, detent_series_capped: 1 });
    await scene.call("deleteGroup", { group: "g" });
    expect(valuesOf(await scrapeSettled(), "detent_handler_backlog")).toEqual([]);
  });
});

test("outcomes are counted for a bounded number of handlers, and an idle one gives up its place", () => {
  const outcomes = new HandlerOutcomes(2);
  const end = (time: number, ...handlers: string[]) =>
    outcomes.count({ namespace: "n", time, ended: handlers.map((handler) => ({ handler, state: "FAILED" })) });
  const counts = () => outcomes.all().map(({ handler, counts }) => `${handler} ${counts.FAILED}`);
  end(0, "a", "a", "b", "c");
  expect([counts(), outcomes.uncounted]).toEqual([["a 2", "b 1"], 1]);
  end(3_600_000, "a", "c");
  expect(counts()).toEqual(["a 3", "c 1"]);
});
