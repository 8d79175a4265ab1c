// What a read adds to jobs and triggers when it is asked how they stand: the pauses that hold them, and their latest runs.

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { HoldSchema } from "../../../gen/detent/v1/job_pb.ts";
import { runId } from "../../domain/run.ts";
import type { Trigger } from "../../domain/trigger.ts";
import type { Session } from "../../store/database.ts";
import { findHolds, type Hold } from "../../store/listings/holds.ts";
import type { ListedJob } from "../../store/listings/jobs.ts";
import { findRecentRuns, type RecentRun } from "../../store/listings/outcomes.ts";
import { RUN_STATES } from "../enums.ts";
import { toDuration, toTimestamp } from "../fields.ts";
import { toStamp } from "./job-messages.ts";

/** The fields to add to each job's message. */
export async function statusOfJobs(db: Session, namespace: string, jobs: ListedJob[]) {
  const subjects = jobs.map(({ job, triggers }) => ({
    jobId: job.id,
    groups: [job.key.group, ...triggers.map(({ spec }) => spec.key.group)],
  }));
  const holds = await findHolds(db, namespace, subjects);
  const runs = await findRecentRuns(
    db,
    jobs.map(({ job }) => job.id),
  );
  return jobs.map(({ job }, index) => ({
    holds: holds[index]?.map(toHold),
    recentRuns: runs.get(job.id)?.map(toRecentRun),
  }));
}

/** The fields to add to each trigger's message. */
export async function holdsOfTriggers(db: Session, namespace: string, triggers: Trigger[]) {
  const subjects = triggers.map(({ jobId, jobKey, spec }) => ({ jobId, groups: [jobKey.group, spec.key.group] }));
  return (await findHolds(db, namespace, subjects)).map((holds) => ({ holds: holds.map(toHold) }));
}

function toHold({ scope, name, paused }: Hold): MessageInitShape<typeof HoldSchema> {
  const target =
    scope === "namespace" ? ({ case: "wholeNamespace", value: true } as const) : { case: scope, value: name };
  return { target: { target }, paused: toStamp(paused) };
}

function toRecentRun(run: RecentRun) {
  return {
    runId: runId(run),
    state: RUN_STATES[run.state],
    scheduledTime: toTimestamp(run.scheduledTime),
    duration: run.durationMs === null ? undefined : toDuration(run.durationMs),
    retrying: Boolean(run.retrying),
  };
}
