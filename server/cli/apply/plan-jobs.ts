import { isDeepStrictEqual } from "node:util";
import { create, fromJson } from "@bufbuild/protobuf";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { Code } from "@connectrpc/connect";
import pMap from "p-map";
import { EditOutcome, type ScheduleJobRequest, ScheduleJobRequestSchema } from "../../../gen/detent/v1/edits_pb.ts";
import { JobSchema, NoFireReason, TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { CliError } from "../errors.ts";
import { count, warn } from "../output.ts";
import { showKey } from "../show.ts";
import { definitionOf, jobJsonOf, keyOf, triggerKeysOf, yamlOf } from "./canonical-form.ts";
import type { JobJson } from "./document.ts";
import type { Change, Entry, Scope, Step } from "./plan.ts";
import { planPause } from "./plan-settings.ts";
import {
  CALLS_AT_ONCE,
  FETCHED_SINGLY,
  faultOf,
  jobsOf,
  submit,
  unlessAbsent,
  unlessNotFound,
  withoutCalendars,
} from "./server.ts";

export interface JobOptions {
  prune?: boolean;
  adopt?: boolean;
}

interface Wanted {
  name: string;
  entry: Entry<JobJson>;
  job: JobJson;
  stored?: JobJson;
}

export async function planJobs(scope: Scope, newCalendars: ReadonlySet<string>, options: JobOptions): Promise<Step[]> {
  const entries = scope.entries("jobs", ({ key }) => showKey(keyOf(key)));
  const stored = await fetchStored(scope, entries);
  const all = [...entries].map(([name, entry]): Wanted => {
    const { set } = entry.document.content;
    return { name, entry, job: set ? { ...entry.value, managedBy: set } : entry.value, stored: stored.get(name) };
  });
  const pruned = options.prune ? await findPruned(scope, entries) : [];
  checkTriggerKeys(scope, all);
  if (!options.adopt) checkOwners(scope, all);

  const faulty = new Set(scope.faults.map(({ entry }) => entry));
  const differing = all.filter(
    ({ job, stored }) => !stored || !isDeepStrictEqual(definitionOf(stored), definitionOf(job)),
  );
  const { changed, passed } = await findChanged(
    scope,
    differing,
    newCalendars,
    new Set(pruned.flatMap(triggerKeysOf).map(showKey)),
  );
  const isChanged = new Set(changed);
  const standing = all.filter((wanted) => wanted.stored || isChanged.has(wanted));
  const pausesFirst = ({ job, stored }: Wanted) => Boolean(stored && job.paused);
  return [
    // Deletes come first, so that a renamed job can keep its triggers' keys.
    deleteStep(scope, pruned),
    ...standing.filter(pausesFirst).flatMap((wanted) => planJobPause(scope, wanted)),
    storeStep(
      scope,
      changed.filter(({ entry }) => !faulty.has(entry)),
    ),
    // Storing these makes no job, but records that their times were skipped.
    { ...storeStep(scope, passed), changes: passed.flatMap(skipsOf) },
    ...standing.flatMap((wanted) => [
      ...(pausesFirst(wanted) ? [] : planJobPause(scope, wanted)),
      ...planTriggerPauses(scope, wanted, isChanged.has(wanted)),
    ]),
  ];
}

async function fetchStored({ client, namespace }: Scope, entries: Map<string, Entry<JobJson>>) {
  const fetch = ({ value }: Entry<JobJson>) => client.getJob({ namespace, key: keyOf(value.key) }).catch(unlessAbsent);
  const found =
    entries.size <= FETCHED_SINGLY
      ? await pMap(entries.values(), fetch, { concurrency: CALLS_AT_ONCE })
      : jobsOf(client, namespace, true);
  const stored = new Map<string, JobJson>();
  for await (const response of found) {
    const name = showKey(response?.job?.key);
    if (response && entries.has(name)) stored.set(name, jobJsonOf(response));
  }
  return stored;
}

async function findPruned({ client, namespace, documents }: Scope, kept: Map<string, unknown>): Promise<JobJson[]> {
  const sets = new Set(documents.flatMap(({ content }) => content.set || []));
  const pruned: JobJson[] = [];
  if (sets.size === 0) return pruned;
  for await (const response of jobsOf(client, namespace, false)) {
    const { job } = response;
    if (job && sets.has(job.managedBy) && !kept.has(showKey(job.key))) pruned.push(jobJsonOf(response));
  }
  return pruned;
}

/** Reports trigger keys that two jobs share, which the server's trial run would find only within one batch. */
function checkTriggerKeys(scope: Scope, all: Wanted[]): void {
  const owners = new Map<string, string>();
  for (const { name, entry, job } of all) {
    for (const [index, key] of triggerKeysOf(job).map(showKey).entries()) {
      const owner = owners.get(key);
      if (owner) scope.fault(entry, ["triggers", index, "key"], `job ${owner} already has a trigger ${key}`);
      owners.set(key, name);
    }
  }
}

function checkOwners(scope: Scope, all: Wanted[]): void {
  for (const { name, entry, job, stored } of all) {
    if (!stored || (stored.managedBy ?? "") === (job.managedBy ?? "")) continue;
    const owner = stored.managedBy ? `the set "${stored.managedBy}"` : "no set";
    scope.fault(entry, [], `${name} exists, and belongs to ${owner}; --adopt takes it over`);
  }
}

/** Asks the server which jobs would change. Only it knows equivalent schedules, and the one-shot jobs that have run. */
async function findChanged(scope: Scope, jobs: Wanted[], newCalendars: ReadonlySet<string>, freedKeys: Set<string>) {
  const requests = jobs.map((wanted) => withoutCalendars(requestOf(wanted), newCalendars));
  const results = await submit(scope.client, scope.namespace, requests, { validateOnly: true });
  const passed = jobs.filter((_, index) => {
    const { case: kind, value } = results[index] ?? {};
    if (kind === "refused" || value?.outcome !== EditOutcome.UNCHANGED) return false;
    return value.triggers.some(({ noFireReason }) => noFireReason === NoFireReason.PAST);
  });
  const changed = jobs.filter(({ entry, job }, index) => {
    const result = results[index];
    if (result?.case !== "refused") return result?.value?.outcome !== EditOutcome.UNCHANGED;
    if (result.value.code === Code.AlreadyExists && triggerKeysOf(job).some((key) => freedKeys.has(showKey(key))))
      return true;
    const { path, message } = faultOf(result.value.message);
    scope.fault(entry, path[0] === "job" ? path.slice(1) : path, message);
    return false;
  });
  return { changed, passed };
}

function requestOf({ job: { paused: isJobPaused, triggers = [], ...job }, stored }: Wanted): ScheduleJobRequest {
  return create(ScheduleJobRequestSchema, {
    job: fromJson(JobSchema, job),
    triggers: triggers.map(({ paused, initial, ...trigger }) => {
      // A job can be paused only once it exists. Until then its triggers are held, so that none fires in between.
      const isHeld = paused || (isJobPaused && !stored);
      return fromJson(TriggerSchema, {
        ...trigger,
        initial: isHeld ? { ...initial, paused: true } : (initial ?? null),
      });
    }),
    replace: true,
    // A file says what is to come. Only a stated next fire time brings back an occurrence that is past.
    skipPast: !triggers.some(({ initial }) => initial?.nextFireTime),
  });
}

function deleteStep({ client, namespace }: Scope, jobs: JobJson[]): Step {
  const remove = ({ key }: JobJson) => client.deleteJob({ namespace, key: keyOf(key) }).catch(unlessNotFound);
  return {
    changes: jobs.map(({ key }) => ({ action: "delete", subject: `job ${showKey(keyOf(key))}` })),
    carryOut: () => pMap(jobs, remove, { concurrency: CALLS_AT_ONCE }),
  };
}

function storeStep(scope: Scope, jobs: Wanted[]): Step {
  return {
    changes: jobs.flatMap(changesOf),
    async carryOut() {
      const results = await submit(scope.client, scope.namespace, jobs.map(requestOf));
      const refusals = jobs.flatMap(({ name, entry }, index) => {
        const result = results[index];
        return result?.case === "refused"
          ? `${entry.document.locate(entry.path)}: ${name}: ${result.value.message}`
          : [];
      });
      for (const refusal of refusals) warn(refusal);
      if (refusals.length > 0)
        throw new CliError(`the server refused ${count(refusals.length, "job")}, and stored the others`);
    },
  };
}

function changesOf(wanted: Wanted): Change[] {
  const { name, job, stored } = wanted;
  const subject = `job ${name}`;
  const change: Change = stored
    ? { action: "update", subject, before: yamlOf(definitionOf(stored)), after: yamlOf(definitionOf(job)) }
    : { action: "create", subject };
  return [change, ...skipsOf(wanted)];
}

function skipsOf(wanted: Wanted): Change[] {
  const { triggers, skipPast } = requestOf(wanted);
  return triggerKeysOf(wanted.job).flatMap((key, index): Change | [] => {
    const schedule = triggers[index]?.schedule;
    const isPast = schedule?.case === "once" && schedule.value.at && timestampMs(schedule.value.at) <= Date.now();
    return skipPast && isPast ? { action: "skip", subject: `trigger ${showKey(key)}, whose time has passed` } : [];
  });
}

function planJobPause(scope: Scope, { name, job, stored }: Wanted): Step[] {
  return planPause(scope, `job ${name}`, { case: "job", value: keyOf(job.key) }, job.paused, stored?.paused ?? false);
}

function planTriggerPauses(scope: Scope, { job, stored }: Wanted, isChanged: boolean): Step[] {
  const storedPauses = new Map(stored?.triggers?.map(({ key, paused }) => [showKey(keyOf(key)), paused]));
  // Resuming a job resumes its triggers too.
  const resumesJob = stored?.paused && job.paused === false;
  return triggerKeysOf(job).flatMap((key, index) => {
    const { paused, initial } = job.triggers?.[index] ?? {};
    const plan = (wanted: boolean | undefined, isPaused: boolean) =>
      planPause(scope, `trigger ${showKey(key)}`, { case: "trigger", value: key }, wanted, isPaused);
    if (!stored) {
      // The job's own pause takes over from the hold of `requestOf`.
      const isHeld = job.paused && !paused && !initial?.paused;
      return isHeld ? plan(false, true).map((step) => ({ ...step, changes: [] })) : [];
    }
    const isPaused = storedPauses.get(showKey(key));
    if (isPaused !== undefined) return plan(paused, isPaused && !resumesJob);
    // The trigger has finished, or is new, or is a stored trigger under a new key, whose pause is not known here.
    return isChanged ? plan(paused, !paused) : [];
  });
}
