import { appendFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { canStartMysql } from "../support/stores.ts";
import { runChaos } from "./chaos.ts";
import { check, KINDS } from "./checker.ts";
import { EDITS } from "./edits.ts";
import { faultsOf } from "./faults.ts";
import { catchPlantedFaults } from "./planted.ts";

test("the checker imports nothing but the shape of its evidence", () => {
  const importsOf = (file: string) => readFileSync(new URL(file, import.meta.url), "utf8").match(/from ".*"/g);
  expect(importsOf("checker.ts")).toEqual(['from "./evidence.ts"']);
  expect(importsOf("evidence.ts")).toBeNull();
});

test.runIf(canStartMysql())("the promises hold through one fault of every kind", { timeout: 420_000 }, async () => {
  const directory = mkdtempSync(join(tmpdir(), "detent-chaos-"));
  const kinds = faultsOf("standby").length;
  const options = {
    seed: 1,
    topology: "standby" as const,
    faults: kinds,
    runs: 3_000,
    seconds: 15,
    longestSpellMs: 3_000,
  };
  const log = (line: string) => appendFileSync(join(directory, "faults.log"), `${new Date().toISOString()} ${line}\n`);
  const { evidence, injected, seenAhead } = await runChaos({ ...options, directory, log });

  expect(check(evidence).slice(0, 20), `the logs are in ${directory}`).toEqual([]);
  expect(new Set(injected).size).toBe(kinds);
  expect(new Set(evidence.deliveries.map((delivery) => delivery.runId)).size).toBeGreaterThanOrEqual(options.runs);
  expect(new Set(evidence.plans.flatMap(({ edit }) => edit ?? []))).toEqual(new Set(Object.keys(EDITS)));
  expect(seenAhead.length, "runs that were committed ahead").toBeGreaterThan(0);
  const delays = evidence.deliveries
    .filter(({ tenant, attempt }) => tenant === "slow" && attempt === 1)
    .map((each) => each.receivedAt - each.scheduledAt);
  expect(delays.filter((ms) => ms > 300).length, "runs that a tenant's limit held").toBeGreaterThan(0);
  expect(catchPlantedFaults(evidence)).toEqual(KINDS);
  rmSync(directory, { recursive: true });
});
