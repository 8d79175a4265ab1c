// Puts jobs in trouble on a real node, scrapes it, and has promtool run ops/alerts.yaml on what was scraped.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { hasPrograms, run } from "../support/process.ts";
import { failure, HOUR, key, MINUTE } from "../support/reads.ts";
import { ScrapedStage, scrape } from "./scrape.ts";

const RULES = fileURLToPath(new URL("../../ops/alerts.yaml", import.meta.url));

const stage = new ScrapedStage("sqlite");

interface Moment {
  samples: Record<string, number>;
  /** The namespace, handler and kind of each incident that should page. */
  paging: string[][];
}

/** Replays the scrapes a minute apart, as from a scraper that may read names or from one that may not. */
async function expectAlerts(moments: Moment[], withNames: boolean) {
  const allSeries = [...new Set(moments.flatMap(({ samples }) => Object.keys(samples)))];
  const input_series = allSeries
    .filter((series) => withNames || !series.includes("detent_namespace"))
    .map((series) => ({
      series: series.includes("{") ? series.replace("{", '{job="detent",') : `${series}{job="detent"}`,
      values: moments.map(({ samples }) => samples[series] ?? "stale").join(" "),
    }));
  const alert_rule_test = moments.map(({ paging }, minute) => ({
    alertname: "DetentIncidentOpen",
    eval_time: `${minute}m`,
    exp_alerts: paging.map(([namespace, handler, kind]) => {
      const where = `, in the namespace ${namespace}${handler && `, for the handler ${handler}`}`;
      const names = { detent_namespace: namespace, ...(handler && { detent_handler: handler }) };
      return {
        exp_labels: { severity: "page", job: "detent", kind, ...(withNames && names) },
        exp_annotations: {
          summary: `A job needs a person: ${kind}${withNames ? where : ""}.`,
          query: "ops/sql/incidents.sql",
        },
      };
    }),
  }));
  const directory = mkdtempSync(join(tmpdir(), "detent-alerts-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const file = join(directory, "test.json");
  writeFileSync(
    file,
    JSON.stringify({ rule_files: [RULES], tests: [{ interval: "1m", input_series, alert_rule_test }] }),
  );
  const { code, stdout, stderr } = await run("promtool", ["test", "rules", file]);
  expect(code, stdout + stderr).toBe(0);
}

test.runIf(hasPrograms("promtool"))("each kind of trouble pages, and stops when its job recovers", async () => {
  const scene = await stage.scene("shop");
  const moments: Moment[] = [];
  async function note(...paging: string[][]) {
    // A node reads incidents at most once a second.
    await sleep(1100);
    moments.push({ samples: await scrape(stage.server), paging: paging.map((each) => ["shop", ...each]) });
  }
  const nightly = { interval: { every: "86400s" } };
  const inbox = (expression: string) =>
    stage.database.query("INSERT INTO DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST) VALUES ('shop', 'ScheduleJob', ?)", [
      JSON.stringify({ job: { key: key("reminder"), handler: "remind" }, triggers: [{ cron: { expression } }] }),
    ]);

  const [crowd, backup, sync] = [
    await scene.watch(2000),
    await scene.watch(1, ["backup"]),
    await scene.watch(1, ["sync"]),
  ];
  for (const batch of ["a", "b"]) {
    const requests = Array.from({ length: 1000 }, (_, n) => ({
      job: { key: key(`${batch}${n}`), handler: "work" },
      triggers: [{ once: { at: scene.at(0) } }],
    }));
    await scene.call("scheduleJobs", { requests });
  }
  await stage.advance(0);
  while ((await crowd.finish()).length > 0);
  await scene.schedule("retried");
  await crowd.finish(failure("once"));
  await stage.advance(MINUTE);
  await crowd.finish();
  await scene.schedule("paused", { cron: { expression: "* * * * *" } }, { handler: "idle" });
  await scene.call("pause", { target: { job: key("paused") } });
  await stage.advance(HOUR);
  await note();
  expect(moments[0].samples['detent_outcomes_total{outcome="succeeded"}']).toBe(2001);

  await scene.schedule("backup", nightly, { handler: "backup", retry: { maxAttempts: 1 } });
  await backup.finish(failure("disk full"));
  await note(["backup", "failed"]);

  await scene.schedule("report", nightly, { handler: "report" });
  await scene.schedule(
    "sync",
    { interval: { every: "300s" } },
    { handler: "sync", overlap: "OVERLAP_POLICY_SKIP", timeout: "86400s" },
  );
  await inbox("not cron");
  for (let step = 0; step < 6; step++) await stage.advance(5 * MINUTE);
  const refused = ["", "refused"];
  await note(["backup", "failed"], ["report", "waiting"], ["sync", "skipped"], refused);

  await (await scene.watch(1, ["report"])).finish();
  await scene.call("runJob", { key: key("backup") });
  await stage.advance(0);
  await backup.finish();
  await stage.advance(2 * MINUTE);
  await note(["sync", "skipped"], refused);

  await inbox("0 0 1 1 *");
  for (let step = 0; step < 3; step++) await sync.finish().then(() => stage.advance(5 * MINUTE));
  await note();

  await expectAlerts(moments, true);
  await expectAlerts(moments, false);
});
