// Runs the Java programs in peers/.

import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "../support/process.ts";
import { createSchema } from "../support/stores.ts";
import { Overrun } from "./ahead.ts";
import type { Bench, Figures, Trial } from "./lab.ts";
import { purged } from "./purge.ts";
import { cpuSeconds } from "./usage.ts";

const PROJECT = fileURLToPath(new URL("peers", import.meta.url));
const CLASSPATH = "target/classes:target/dependency/*";
/** As in Main.java. */
const OVERRUN_CODE = 75;
const STEADY_SECONDS = 10;

export async function buildPeers(): Promise<void> {
  const goals = ["--batch-mode", "--quiet", "compile", "dependency:copy-dependencies"];
  const { code, stdout, stderr } = await run("mvn", goals, { cwd: PROJECT });
  assert(code === 0, `The peers did not build; --no-peers leaves them out.\n${stdout}${stderr}`);
}

export function peer(name: "quartz" | "db-scheduler", scenario: string, fullCount: number): Trial {
  return async (bench) => {
    const count = bench.sized(fullCount);
    if (name === "quartz" && bench.quartzBaseline) return quartzBaseline(bench, scenario, count);
    const schema = await createSchema(bench.mysql.url);
    await using cleanups = new AsyncDisposableStack();
    cleanups.defer(schema.drop);
    const args = ["-cp", CLASSPATH, "bench.Main", name, scenario, String(count), schema.url];
    const { code, stdout, stderr } = await run("java", args, { cwd: PROJECT });
    if (code === OVERRUN_CODE) throw new Overrun("the jobs were not stored in time");
    assert(code === 0, stderr);
    const figures: Figures = JSON.parse(stdout);
    if (!figures.perSecond) return figures;
    const tidyingS = await purgeSeconds(bench);
    const perSecond = count / (count / figures.perSecond + tidyingS);
    return { count, perSecond, untidiedPerSecond: figures.perSecond, tidyingS };
  };
}

/** As for Detent: the time until InnoDB has purged, or the CPU that it took if that is less. */
async function purgeSeconds({ mysql: { url, pid } }: Bench): Promise<number> {
  const [startedAt, usedBefore] = [Date.now(), pid && cpuSeconds(pid)];
  const seconds = ((await purged(url)) - startedAt) / 1000;
  return pid ? Math.min(seconds, cpuSeconds(pid) - usedBefore) : seconds;
}

/** Another's script for Quartz, called as `run PORT SCENARIO COUNT OPTIONS`. For "steady" its count is a rate. */
async function quartzBaseline(bench: Bench, scenario: string, fullCount: number): Promise<Figures> {
  const jobsPerUnit = scenario === "steady" ? STEADY_SECONDS : 1;
  const units = Math.ceil(fullCount / jobsPerUnit);
  const args = [new URL(bench.mysql.url).port || "3306", scenario, String(units)];
  const best = ["-Dbatch=20", "-Dprepared=true", "-Dconnections=3"];
  const { code, stdout, stderr } = await run(join(bench.quartzBaseline, "run"), [...args, ...best]);
  assert(code === 0, stderr);
  const { per_second, min_ms, p50_ms, p99_ms } = JSON.parse(stdout);
  const figures = per_second ? { perSecond: per_second } : { minMs: min_ms, p50Ms: p50_ms, p99Ms: p99_ms };
  return { count: units * jobsPerUnit, ...figures };
}
