// A trial measures one system on one kind of work. A scenario is the trials that are read together.

import { behindBacklog } from "./backlog.ts";
import { burst } from "./burst.ts";
import { BYSTANDER_SCENARIOS, BYSTANDER_TRIALS } from "./bystanders/trials.ts";
import { inBatches, oneByOne, storing, throughSdk } from "./calls.ts";
import { crowdedBurst, crowdedDatabase, idle, sparseDatabase } from "./crowded.ts";
import { DESIGNS } from "./designs.ts";
import { timeEdits } from "./edits.ts";
import { INCIDENT_TRIALS } from "./incidents.ts";
import type { Trial } from "./lab.ts";
import { LANGUAGE_SCENARIOS, LANGUAGE_TRIALS } from "./languages.ts";
import { crossNode, steady } from "./lateness.ts";
import { peer } from "./peers.ts";
import { timeFiles, timePeople } from "./people.ts";
import { RECURRENCE_SCENARIOS, RECURRENCE_TRIALS } from "./recurrence.ts";
import { cellName, inEverySetup, SETUPS } from "./setups.ts";
import { soak } from "./soak.ts";
import { TENANT_SCENARIOS, TENANT_TRIALS } from "./tenants.ts";
import { URL_WORKER_TRIALS } from "./url-worker.ts";
import { wholeLife } from "./whole-life.ts";
import { FEATURES } from "./wide.ts";
import { dailyAt, onceAt, request } from "./work.ts";

const count = 50_000;
const WIDE = inEverySetup(FEATURES);
const PLAIN_JSON = { json: true, workers: { plain: true } };
/** The load that most installations have. */
const EVERYDAY = ["steady-200", "steady", "steady-200-json", "steady-json", "steady-far", "cross-node"];
const PEOPLE = ["people-few", "people-many", "files-few", "files-many"];

/** The peers get fewer jobs, so that each of their trials takes seconds. */
export const PEER_TRIALS: Record<string, Trial> = {
  "quartz:burst": peer("quartz", "burst", 2000),
  "quartz:cron-burst": peer("quartz", "cron-burst", 2000),
  "quartz:schedule": peer("quartz", "schedule", 1500),
  "quartz:steady": peer("quartz", "steady", 500),
  "quartz:whole-life": peer("quartz", "whole-life", 2000),
  "db-scheduler:whole-life": peer("db-scheduler", "whole-life", 30_000),
  "db-scheduler:burst": peer("db-scheduler", "burst", 20_000),
  "db-scheduler:schedule": peer("db-scheduler", "schedule", 30_000),
  "db-scheduler:schedule-batch": peer("db-scheduler", "schedule-batch", count),
};

export const TRIALS: Record<string, Trial> = {
  burst: (bench) => burst(bench, { count }),
  "burst-json": (bench) => burst(bench, { count, workers: { json: true } }),
  "burst-named": (bench) =>
    burst(bench, { count, requestOf: (i, at) => request(i, { ...onceAt(at), key: { name: `named-${i}` } }) }),
  "cron-burst": (bench) => burst(bench, { count, kind: "cron", requestOf: (i, at) => request(i, dailyAt(at, i)) }),
  schedule: (bench) => storing(bench, 30_000, oneByOne),
  "schedule-by-sdk": (bench) => storing(bench, 30_000, throughSdk),
  "whole-life": (bench) => wholeLife(bench, 2 * count),
  "schedule-batch": (bench) => storing(bench, count, inBatches),
  steady: (bench) => steady(bench, 1000),
  "steady-200": (bench) => steady(bench, 200),
  "steady-json": (bench) => steady(bench, 1000, PLAIN_JSON),
  "steady-200-json": (bench) => steady(bench, 200, PLAIN_JSON),
  "steady-far": (bench) => steady(bench, 500, { roundTripMs: 20 }),
  "cross-node": crossNode,

  "burst-3-nodes": (bench) => burst(bench, { count, nodes: 3 }),
  "burst-large": (bench) => burst(bench, { count: 10 * count }),
  "burst-crowded": (bench) => crowdedBurst(bench, count),
  idle,
  backlog: behindBacklog,
  "edits-few": async (bench) => timeEdits(bench, await sparseDatabase(bench)),
  "edits-many": async (bench) => timeEdits(bench, await crowdedDatabase(bench)),
  "people-few": async (bench) => timePeople(bench, await sparseDatabase(bench)),
  "people-many": async (bench) => timePeople(bench, await crowdedDatabase(bench)),
  "files-few": (bench) => timeFiles(bench, 10),
  "files-many": (bench) => timeFiles(bench, 20_000),
  "files-calendars": (bench) => timeFiles(bench, 100_000, "calendars"),

  soak,
  ...DESIGNS,
  ...INCIDENT_TRIALS,
  ...URL_WORKER_TRIALS,
  ...TENANT_TRIALS,
  ...RECURRENCE_TRIALS,
  ...WIDE,
  ...BYSTANDER_TRIALS,
  ...LANGUAGE_TRIALS,
  ...PEER_TRIALS,
};

/** Trials that are long, or that take many samples of their own, run once whatever --repeats says. */
export const RUN_ONCE = new Set([
  ...["quartz:steady", "burst-large", "idle", "backlog", "edits-few", "edits-many", "soak"],
  ...EVERYDAY,
  ...PEOPLE,
  "files-calendars",
  ...TENANT_SCENARIOS["tenants-quiet"],
  ...Object.keys(WIDE),
  ...Object.keys(BYSTANDER_TRIALS),
  ...Object.keys(LANGUAGE_TRIALS),
]);

const HEADLINE = {
  burst: ["burst", "quartz:burst", "db-scheduler:burst"],
  "burst-json": ["burst-json", "quartz:burst", "db-scheduler:burst"],
  "cron-burst": ["cron-burst", "quartz:cron-burst"],
  schedule: ["schedule", "quartz:schedule", "db-scheduler:schedule"],
  "schedule-by-sdk": ["schedule-by-sdk", "db-scheduler:schedule"],
  "whole-life": ["whole-life", "quartz:whole-life", "db-scheduler:whole-life"],
  "schedule-batch": ["schedule-batch", "quartz:schedule", "db-scheduler:schedule-batch"],
  steady: ["steady", "quartz:steady"],
  "cross-node": ["cross-node"],
};

const SCALE = {
  "burst-3-nodes": ["burst", "burst-3-nodes"],
  "burst-large": ["burst", "burst-large"],
  idle: ["idle"],
  backlog: ["backlog"],
  edits: ["edits-few", "edits-many"],
  "burst-crowded": ["burst", "burst-crowded"],
};

export const SCENARIOS: Record<string, string[]> = {
  ...Object.fromEntries(Object.keys(TRIALS).map((name) => [name, [name]])),
  headline: Object.values(HEADLINE).flat(),
  ...HEADLINE,
  scale: Object.values(SCALE).flat(),
  ...SCALE,
  everyday: EVERYDAY,
  awkward: ["capacity-1@node", "namespaces@node", "inbox-groups@node"],
  people: PEOPLE,
  "calendar-files": ["files-calendars"],
  "url-worker": Object.keys(URL_WORKER_TRIALS),
  incidents: ["burst-crowded", ...Object.keys(INCIDENT_TRIALS)],
  ...BYSTANDER_SCENARIOS,
  ...RECURRENCE_SCENARIOS,
  ...TENANT_SCENARIOS,
  ...LANGUAGE_SCENARIOS,
  designs: Object.keys(DESIGNS),
  wide: Object.keys(WIDE),
  ...Object.fromEntries(
    Object.keys(FEATURES).map((feature) => [feature, Object.keys(SETUPS).map((setup) => cellName(feature, setup))]),
  ),
};
