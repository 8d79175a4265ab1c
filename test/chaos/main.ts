// `npm run chaos`: one seed.
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Option, program } from "commander";
import { runChaos } from "./chaos.ts";
import { check, KINDS } from "./checker.ts";
import { whole } from "./options.ts";
import { catchPlantedFaults } from "./planted.ts";
import { printTable, tally } from "./tables.ts";
import { TOPOLOGIES } from "./topologies.ts";

/** What --json writes. */
export interface Summary {
  injected: string[];
  /** Those that were delivered before the last fault ended. */
  runs: number;
  seenAhead: number;
  problems: string[];
}

const { keep, json, ...options } = program
  .name("npm run chaos --")
  .description("Checks the five promises on a real cluster under faults.")
  .option("--seed <n>", "chooses the faults and the workload", whole, randomInt(1, 1_000_000))
  .option("--faults <n>", "how many faults to inject", whole, 200)
  .option("--runs <n>", "the least number of runs of the mixed workload", whole, 200_000)
  .option("--seconds <n>", "the time over which both are spread", whole, 400)
  .addOption(new Option("--topology <kind>", "how MySQL is run").choices(TOPOLOGIES).default("standby"))
  .option("--bursts", "add as many runs in bursts as the cluster can take")
  .option("--json <file>", "save a summary")
  .option("--keep", "keep the journals and logs of a run that passes")
  .parse()
  .opts();

const directory = mkdtempSync(join(tmpdir(), "detent-chaos-"));
const log = (line: string) => console.error(`${new Date().toISOString().slice(11, 23)} ${line}`);
log(`seed ${options.seed}; journals and logs are in ${directory}`);

const outcome = await runChaos({ ...options, longestSpellMs: 16_000, directory, log });
const { evidence, injected, faultsEndedAt, seenAhead, slowestMs } = outcome;
const { plans, deliveries, answers, history } = evidence;
log("checking");
const violations = check(evidence);
const caught = catchPlantedFaults(evidence);

const distinct = (values: string[]) => new Set(values).size;
const runsUnderFaults = distinct(
  deliveries.filter(({ receivedAt }) => receivedAt < faultsEndedAt).map(({ runId }) => runId),
);
const stopOf = new Map(plans.filter(({ stop }) => stop).map(({ trigger, stop }) => [trigger, stop]));
const isMetByEdit = ({ job, at }: (typeof seenAhead)[number]) => Math.abs(stopOf.get(job)?.answeredAt - at) < 200;

printTable(["Fault", "Injected"], [...tally(injected), ["All", injected.length]]);
printTable(
  ["Figure", "Value"],
  [
    ["Seed", String(options.seed)],
    ["Seconds in all", Math.round(process.uptime())],
    ["Triggers acknowledged", distinct(plans.map((plan) => plan.trigger))],
    ...tally(plans.flatMap(({ edit }) => (edit ? [`Edits acknowledged: ${edit}`] : []))),
    ["Runs delivered", distinct(deliveries.map((delivery) => delivery.runId))],
    ["Runs delivered before the last fault ended", runsUnderFaults],
    ["Runs that samples found committed ahead", seenAhead.length],
    ["Of those, stopped within 200 ms of their time", seenAhead.filter(isMetByEdit).length],
    ["Attempts delivered", deliveries.length],
    ...tally(history.flatMap((run) => run.attempts.map(({ outcome }) => `Attempts recorded as ${outcome}`))),
    ["Results refused as stale", answers.filter((answer) => !answer.accepted).length],
    ...tally(history.map(({ state }) => `History entries that are ${state}`)),
  ],
);
printTable(["Call", "Slowest, in ms with its retries"], Object.entries(slowestMs).sort());
const violationsOf = (kind: string) => violations.filter((violation) => violation.kind === kind);
printTable(
  ["Violation", "Found", "Caught when planted"],
  KINDS.map((kind) => [kind, violationsOf(kind).length, caught.includes(kind) ? "yes" : "NO"]),
);

const problems = [
  ...KINDS.flatMap((kind) => violationsOf(kind).slice(0, 5)).map(({ kind, detail }) => `${kind}: ${detail}`),
  ...KINDS.filter((kind) => !caught.includes(kind)).map((kind) => `the checker missed a planted fault: ${kind}`),
];
const summary: Summary = { injected, runs: runsUnderFaults, seenAhead: seenAhead.length, problems };
if (json) writeFileSync(json, JSON.stringify(summary));
if (problems.length === 0) {
  if (!keep) rmSync(directory, { recursive: true });
} else {
  for (const problem of problems) log(problem);
  for (const [name, rows] of Object.entries({ violations, plans, history })) {
    writeFileSync(join(directory, `${name}.txt`), rows.map((row) => JSON.stringify(row)).join("\n"));
  }
  log(`FAILED. The evidence is in ${directory}`);
}
process.exit(problems.length === 0 ? 0 : 1);
