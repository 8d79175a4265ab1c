import assert from "node:assert/strict";
import pMap from "p-map";
import { sleepUntil } from "./ahead.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { median } from "./statistics.ts";
import { memoryMb } from "./usage.ts";
import { onceAt, range, request, storeJobs } from "./work.ts";

const MINUTE_MS = 60_000;
/** Each call stores the jobs of one tick, this far ahead of their time. */
const TICK_MS = 100;
const LEAD_MS = 3000;
const TABLES = {
  triggers: "QRTZ_TRIGGERS",
  runs: "DETENT_RUNS",
  jobs: "DETENT_JOBS",
  history: "DETENT_HISTORY",
  edits: "DETENT_EDITS",
};

/** One-shot jobs are scheduled, fired and trimmed at a steady 1,000 a second. It prints a line each minute. */
export async function soak(bench: Bench): Promise<Figures> {
  const perTick = bench.sized(TICK_MS);
  const count = (perTick * bench.minutes * MINUTE_MS) / TICK_MS;
  await using lab = await Lab.open(bench, { args: ["--history-retention", "1m"] });
  await lab.startWorkers({ jobs: count });
  const used = lab.meter();
  const first = Date.now() + LEAD_MS;
  const dueOf = (i: number) => first + Math.floor((i * TICK_MS) / perTick);

  let storedLate = 0;
  const storeTick = async (from: number) => {
    await sleepUntil(dueOf(from) - LEAD_MS);
    await storeJobs(lab.detent.rpc, perTick, (i) => request(from + i, onceAt(dueOf(from + i))));
    if (Date.now() > dueOf(from)) storedLate += perTick;
  };
  // One slow answer does not hold back the calls that follow.
  const produce = () => pMap(range(count, perTick), storeTick, { concurrency: LEAD_MS / TICK_MS });
  const observe = async () => {
    const lines: Figures[] = [];
    for (const minute of range(bench.minutes)) {
      await sleepUntil(first + (minute + 1) * MINUTE_MS - LEAD_MS);
      const line = { minute: minute + 1, ...(await sample(lab)) };
      if (minute === 0) printLine(Object.keys(line));
      printLine(Object.values(line).map(Math.round));
      lines.push(line);
    }
    return lines;
  };
  const [lines] = await Promise.all([observe(), produce()]);

  const { ran, repeated } = await lab.tally(count);
  assert.deepEqual({ ran, repeated }, { ran: count, repeated: 0 });
  return { count, storedLate, ...summarize(lines), ...used() };
}

const printLine = (cells: unknown[]) => console.log(cells.map((cell) => String(cell).padStart(10)).join(""));

async function sample(lab: Lab): Promise<Figures> {
  const { lateness } = await lab.tally(0);
  const counts = Object.entries(TABLES).map(([name, table]) => `(SELECT COUNT(*) FROM ${table}) AS \`${name}\``);
  const [sizes] = await lab.database.query(`SELECT ${counts.join(", ")}`);
  return { ...lateness, rssMb: memoryMb(lab.nodes[0].pid, "VmRSS"), ...sizes };
}

/** Drift is the last third over the first third. The first two minutes, in which history fills, are left out. */
function summarize(lines: Figures[]): Figures {
  const settled = lines.slice(2);
  const third = Math.ceil(settled.length / 3);
  const drift = (read: (line: Figures) => number) =>
    median(settled.slice(-third).map(read)) / Math.max(1, median(settled.slice(0, third).map(read)));
  const lateness = {
    minMs: Math.min(...lines.map((line) => line.minMs)),
    p50Ms: median(lines.map((line) => line.p50Ms)),
    p99Ms: median(lines.map((line) => line.p99Ms)),
    worstMinuteP99Ms: Math.max(...lines.map((line) => line.p99Ms)),
  };
  if (settled.length < 2) return lateness;
  return {
    ...lateness,
    latenessDrift: drift((line) => line.p99Ms),
    memoryDrift: drift((line) => line.rssMb),
    liveRowsDrift: drift((line) => line.triggers + line.runs),
    keptRowsDrift: drift((line) => line.jobs + line.history + line.edits),
  };
}
