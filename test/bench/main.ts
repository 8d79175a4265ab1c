// `npm run bench`: runs Detent and its peers in turn on one MySQL. Progress goes to stderr, and the report to stdout.

import { writeFile } from "node:fs/promises";
import { availableParallelism, cpus, totalmem } from "node:os";
import { Argument, Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { queryOnce, startMysql } from "../support/mysql.ts";
import { Overrun } from "./ahead.ts";
import { openCheckout } from "./checkout.ts";
import type { Bench, Figures } from "./lab.ts";
import { buildPeers } from "./peers.ts";
import { report } from "./report.ts";
import { formatFigures, type Results } from "./results.ts";
import { PEER_TRIALS, RUN_ONCE, SCENARIOS, TRIALS } from "./scenarios.ts";

const MAX_OVERRUNS = 4;

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError("Give a number above 0.");
  return Number(text);
}
const whole = (text: string) => Math.ceil(positive(text));

const command = new Command("npm run bench --")
  .addArgument(new Argument("[scenario...]", "what to run").choices(Object.keys(SCENARIOS)).default(["headline"]))
  .option("--repeats <n>", "how often each rate is measured", whole, 3)
  .option("--scale <factor>", "multiplies every size", positive, 1)
  .option("--minutes <n>", "the length of the soak", whole, 20)
  .option("--no-peers", "runs Detent alone")
  .option("--mysql <url>", "uses this server instead of starting one")
  .option("--mysql-pid <pid>", "the process of that server, so that its CPU is counted", whole)
  .option("--json <file>", "saves every figure, for test/bench/plot.ts")
  .option("--quartz-baseline <dir>", "times Quartz with the script `run` in this directory")
  .option("--against <version>", "also measures another version: a commit, or the directory of an installed checkout")
  .option("--node-options <flags>", "NODE_OPTIONS for the servers, such as --cpu-prof")
  .parse();
const options = command.opts();
const chosen = new Set(command.processedArgs[0].flatMap((scenario) => SCENARIOS[scenario]));
const trials = [...chosen].filter((trial) => options.peers || !(trial in PEER_TRIALS));

await using cleanups = new AsyncDisposableStack();
const against = options.against && (await openCheckout(options.against, cleanups));
const [mysql] = await Promise.all([openMysql(), trials.some((trial) => trial in PEER_TRIALS) && buildPeers()]);
const results: Results = { machine: await describeMachine(), scale: options.scale, trials: {}, failures: [] };
const sized = (count: number) => Math.ceil(count * options.scale);

// The trials take turns, so that a slow spell of the machine falls on all of them.
for (let repeat = 0; repeat < options.repeats; repeat++) {
  for (const trial of trials.filter((trial) => repeat === 0 || !RUN_ONCE.has(trial))) {
    const bench = { ...options, mysql, cleanups, sized, repeat };
    const checkouts = against && !(trial in PEER_TRIALS) ? [undefined, against] : [undefined];
    // Each goes first in turn, since a trial inherits the dirty pages of the one before it.
    for (const checkout of repeat % 2 ? checkouts.toReversed() : checkouts) await record(trial, { ...bench, checkout });
    if (options.json) await writeFile(options.json, `${JSON.stringify(results, null, 2)}\n`);
  }
}
console.log(report(results));
if (results.failures.length > 0) process.exitCode = 1;

async function openMysql(): Promise<Bench["mysql"]> {
  if (options.mysql) return { url: options.mysql, pid: options.mysqlPid };
  return cleanups.adopt(await startMysql({ args: ["--innodb-buffer-pool-size=1G"] }), (server) => server.stop());
}

async function describeMachine(): Promise<string> {
  const [{ version }] = await queryOnce(mysql.url, "SELECT VERSION() AS version");
  const hardware = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, MySQL ${version}, Node.js ${process.versions.node}`;
}

/** A trial that fails is reported, and the others go on. */
async function record(name: string, bench: Bench): Promise<void> {
  const trial = bench.checkout ? `${name} (against)` : name;
  const startedAt = Date.now();
  try {
    const figures = await measure(name, bench);
    results.trials[trial] = [...(results.trials[trial] ?? []), figures];
    console.error(`${trial} (${Math.round((Date.now() - startedAt) / 1000)} s): ${formatFigures(figures)}`);
  } catch (error) {
    console.error(`${trial} failed:`, error);
    results.failures.push(`${trial}: ${error.message.split("\n")[0]}`);
  }
}

async function measure(trial: string, bench: Bench): Promise<Figures> {
  for (let overruns = 0; ; overruns++) {
    try {
      return await TRIALS[trial](bench);
    } catch (error) {
      if (!(error instanceof Overrun) || overruns === MAX_OVERRUNS) throw error;
      console.error(`${trial}: ${error.message}; trying again`);
    }
  }
}
