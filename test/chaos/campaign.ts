// `npm run chaos:long`: one seed after another, until enough faults and runs have passed the checker.
import { randomInt } from "node:crypto";
import { createWriteStream, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { program } from "commander";
import { startChild } from "../support/process.ts";
import type { Summary } from "./main.ts";
import { whole } from "./options.ts";
import { printTable, tally } from "./tables.ts";

const MAIN = fileURLToPath(new URL("main.ts", import.meta.url));
/** Starting, settling and checking take about this much beyond a seed's faults. */
const OVERHEAD_S = 80;
const SHORTEST_SEED_S = 60;
/** A seed is ended once it has taken this many times as long as it should. */
const OVERRUN = 3;

/** Bursts make most of the runs, and go to a lone server, since replicating them would double their cost. */
const bursts = { topology: "single", flags: ["--bursts"], mixedRunsPerSecond: 40 };
const group = { topology: "group", flags: [], mixedRunsPerSecond: 100 };
const standby = { topology: "standby", flags: [], mixedRunsPerSecond: 200 };
/** A seed's last digit chooses among these. */
const SHAPES = [group, bursts, bursts, bursts, standby, bursts, bursts, bursts, bursts, bursts];

const options = program
  .name("npm run chaos:long --")
  .description("Runs the fault harness with one seed after another. Only seeds that pass count toward the totals.")
  .option("--faults <n>", "the total of faults to reach", whole, 1_000)
  .option("--runs <n>", "the total of runs to reach, of those delivered while faults went on", whole, 5_000_000)
  .option("--seed <n>", "the first seed", whole, randomInt(1, 100_000) * SHAPES.length)
  .option("--seed-faults <n>", "the faults of each seed", whole, 46)
  .option("--seed-seconds <n>", "the time over which they are spread", whole, 400)
  .option("--parallel <n>", "how many clusters run at once, so that one works while another is down", whole, 2)
  .option("--minutes <n>", "cut the last seeds short, so as to end by about then", whole, 120)
  .parse()
  .opts();

const directory = mkdtempSync(join(tmpdir(), "detent-campaign-"));
const passed: Summary[] = [];
const rows: (string | number)[][] = [];
let begun = 0;

const total = () => ({
  faults: passed.reduce((sum, { injected }) => sum + injected.length, 0),
  runs: passed.reduce((sum, { runs }) => sum + runs, 0),
});
const isReached = () => total().faults >= options.faults && total().runs >= options.runs;
const secondsLeft = () => Math.floor(options.minutes * 60 - process.uptime() - OVERHEAD_S);

async function runSeed(seed: number, { topology, flags, mixedRunsPerSecond }: typeof bursts): Promise<void> {
  const own = join(directory, String(seed));
  mkdirSync(own);
  const seconds = Math.min(options.seedSeconds, Math.max(SHORTEST_SEED_S, secondsLeft()));
  const faults = Math.ceil((options.seedFaults * seconds) / options.seedSeconds);
  const values = { seed, faults, seconds, runs: mixedRunsPerSecond * seconds, topology };
  const args = [...Object.entries(values).flatMap(([name, value]) => [`--${name}`, String(value)]), ...flags];
  const [file, startedAt] = [join(own, "summary.json"), Date.now()];
  // With TMPDIR there, a seed that dies also leaves its databases as evidence.
  const child = startChild(process.execPath, [MAIN, ...args, "--json", file], { env: { ...process.env, TMPDIR: own } });
  const output = createWriteStream(join(own, "output.log"));
  for (const stream of [child.process.stdout, child.process.stderr]) stream.on("data", (text) => output.write(text));
  const limit = setTimeout(child.kill, (seconds + OVERHEAD_S) * OVERRUN * 1_000);
  const code = await child.exited.finally(() => clearTimeout(limit));
  await new Promise((resolve) => output.end(resolve));

  const ending =
    code === null
      ? "it was killed, or ran out of time"
      : child
          .stderr()
          .split("\n")
          .find((line) => /Error/.test(line));
  const summary: Summary = existsSync(file)
    ? JSON.parse(readFileSync(file, "utf8"))
    : { injected: [], runs: 0, seenAhead: 0, problems: [`it ended before its check: ${ending}`] };
  const { injected, runs, seenAhead, problems } = summary;
  const tookS = Math.round((Date.now() - startedAt) / 1_000);
  rows.push([String(seed), topology, injected.length, runs, seenAhead, tookS, code === 0 ? "passed" : "FAILED"]);
  if (code === 0) passed.push(summary);
  const sums = `${total().faults} faults and ${total().runs} runs have passed`;
  console.error(`seed ${seed}, ${topology}: ${injected.length} faults, ${runs} runs, ${tookS} s. So far ${sums}.`);
  if (code === 0) return rmSync(own, { recursive: true });
  const again = `npm run chaos -- ${args.join(" ")}`;
  console.error(["  FAILED", ...problems, `The evidence is in ${own}`, again].join("\n  "));
}

async function runSeeds(lane: number): Promise<void> {
  // Clusters that start together would also be idle together.
  await sleep((lane * OVERHEAD_S * 1_000) / options.parallel);
  while (!isReached() && (begun === 0 || secondsLeft() >= SHORTEST_SEED_S)) {
    const seed = options.seed + begun++;
    await runSeed(seed, SHAPES[seed % SHAPES.length]);
  }
}

console.error(`Seeds from ${options.seed}. Their logs are in ${directory}`);
await Promise.all(Array.from({ length: options.parallel }, (_, lane) => runSeeds(lane)));

const failed = rows.length - passed.length;
printTable(["Seed", "MySQL", "Faults", "Runs", "Seen committed ahead", "Seconds", "Result"], rows);
printTable(["Fault", "Injected in seeds that passed"], tally(passed.flatMap(({ injected }) => injected)));
printTable(
  ["Total", "Passed", "Wanted"],
  [
    ["Faults", total().faults, options.faults],
    ["Runs", total().runs, options.runs],
    ["Seeds", passed.length, rows.length],
  ],
);
console.log(`\nIt took ${Math.round(process.uptime())} s.`);
if (failed === 0) rmSync(directory, { recursive: true });
process.exitCode = failed === 0 && isReached() ? 0 : 1;
