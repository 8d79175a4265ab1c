// What Detent is held to.

import { medianOf, type Results, valuesOf } from "./results.ts";

export interface Floor {
  what: string;
  /** NaN if its trials were not run. */
  value: number;
  unit: string;
  atLeast?: number;
  atMost?: number;
}

/** The end of a soak may be this many times its beginning, since one minute differs from the next. */
const DRIFT = 1.25;

export function floorsOf(results: Results): Floor[] {
  const ratio = (trial: string, other: string, atLeast?: number) => {
    const value = medianOf(results, trial) / medianOf(results, other);
    return { what: `${trial} / ${other}`, value, unit: "×", atLeast };
  };
  const most = (trial: string, figure: string, what: string, atMost: number, unit: string) => {
    return { what: `${trial}, ${what}`, value: medianOf(results, trial, figure), unit, atMost };
  };
  /** This checkout's figure over that of the version given to --against. The floors are for commit ce5953b. */
  const change = (trial: string, figure: string, what: string, floor: Pick<Floor, "atLeast" | "atMost">) => {
    const value = medianOf(results, trial, figure) / medianOf(results, `${trial} (against)`, figure);
    return { what: `${trial}, ${what} / the other version's`, value, unit: "×", ...floor };
  };
  const all = (trials: string[], figure: string) => trials.flatMap((trial) => valuesOf(results, trial, figure));
  const bursts = ["burst", "burst-json", "cron-burst", "burst-crowded", "burst-large", "burst-3-nodes"];
  const steadies = ["steady", "steady-200", "steady-json", "steady-200-json", "steady-far"];
  const peaks = all([...bursts, "schedule", "schedule-batch", "steady", "cross-node", "idle", "soak"], "peakMb");

  const floors: Floor[] = [
    ...["burst", "burst-json"].flatMap((trial) => [
      ratio(trial, "quartz:burst", 50),
      ratio(trial, "db-scheduler:burst", 3),
    ]),
    ratio("cron-burst", "quartz:cron-burst", 45),
    ratio("schedule", "quartz:schedule", 6),
    ratio("schedule", "db-scheduler:schedule", 1),
    ratio("schedule-by-sdk", "db-scheduler:schedule", 2),
    ratio("whole-life", "quartz:whole-life"),
    ratio("whole-life", "db-scheduler:whole-life", 2.2),
    change("whole-life", "cpuUsPerJob", "CPU", { atMost: 0.65 }),
    ratio("schedule-batch", "quartz:schedule", 45),
    ratio("schedule-batch", "db-scheduler:schedule-batch", 1),
    ...["steady-200", "steady"].map((trial) => change(trial, "cores", "CPU", { atMost: 1 / 3 })),
    ...["steady-200-json", "steady-json"].map((trial) => change(trial, "cores", "CPU", { atMost: 1 / 2 })),
    most("steady", "p50Ms", "p50 lateness", 2, "ms"),
    most("steady", "p99Ms", "p99 lateness", 5, "ms"),
    most("steady-far", "p99Ms", "p99 lateness", 20, "ms"),
    { what: "steady, least lateness", value: Math.min(...all(steadies, "minMs")), unit: "ms", atLeast: 0 },
    most("cross-node", "p99Ms", "p99 lateness", 30, "ms"),
    change("cross-node", "idleCores", "idle CPU", { atMost: 1 }),
    change("cross-node", "idleStatementsPerSecond", "idle statements", { atMost: 1 }),
    change("capacity-1@node", "perSecond", "rate", { atLeast: 2 }),
    change("namespaces@node", "perSecond", "rate", { atLeast: 3 }),
    change("inbox-groups@node", "perSecond", "rate", { atLeast: 5 }),
    ...["burst-crowded", "burst-large", "burst-3-nodes"].map((trial) => ratio(trial, "burst", 0.8)),
    ...["burst", "schedule"].flatMap((kind) => [
      ratio(`${kind}:java`, `${kind}:typescript`, 0.8),
      ratio(`${kind}:go`, `${kind}:typescript`, 0.8),
      ratio(`${kind}:python`, `${kind}:typescript`),
    ]),
    { what: "the highest peak of a server's memory", value: Math.max(...peaks), unit: "MB", atMost: 300 },
    most("idle", "statementsPerSecond", "statements", 20, "a second"),
    most("idle", "corePercent", "CPU", 2, "% of a core"),
    most("soak", "latenessDrift", "drift in p99 lateness", DRIFT, "×"),
    most("soak", "memoryDrift", "drift in memory", DRIFT, "×"),
    most("soak", "liveRowsDrift", "drift in triggers and live runs", DRIFT, "×"),
    most("soak", "keptRowsDrift", "drift in jobs, history and edits", DRIFT, "×"),
  ];
  return floors.filter(({ value }) => Number.isFinite(value));
}
