// Makes notices, which are runs of the namespace's notice job. All of it runs under the namespace's incident lock.

import type { Incident } from "../../domain/incidents/incident.ts";
import { isNoticeJob, NOTICE_JOB, noticeOf } from "../../domain/incidents/notices.ts";
import type { Job } from "../../domain/job.ts";
import { newRun, stop, withDetail } from "../../domain/run-lifecycle.ts";
import { findGroups } from "../../store/groups.ts";
import { findJobsByKey } from "../../store/jobs.ts";
import { lockRunsOfJobs } from "../../store/runs.ts";
import type { IncidentTransaction } from "./transaction-part.ts";

/** One for each incident that has just opened or closed. The notice job's own incidents are told to nobody. */
export async function sendNotices(tx: IncidentTransaction, incidents: Incident[]): Promise<void> {
  const told = incidents.filter((incident) => !isNoticeJob(incident.jobKey));
  if (told.length === 0) return;
  const { namespace, now } = tx;
  const [[job], groups] = await Promise.all([
    findJobsByKey(tx, namespace, [NOTICE_JOB]),
    findGroups(tx, namespace, new Set([NOTICE_JOB.group])),
  ]);
  if (!job?.durable) return;
  const paused = job.paused || groups.get(NOTICE_JOB.group)?.paused ? true : undefined;
  for (const incident of told) {
    const detail = { data: noticeOf(incident), manual: true } as const;
    const run = newRun(job, {
      seq: tx.newId(),
      namespace,
      triggerId: tx.newId(),
      scheduledTime: now,
      dueTime: now,
      detail,
    });
    tx.runs.put(run.seq, undefined, withDetail(run, { paused }));
  }
}

/** Notices are made without JOB_ACCESS, so an edit of their job may have missed some. This does to them what it did to the rest. */
export async function carryEditToNotices(tx: IncidentTransaction, before: Job, job: Job): Promise<void> {
  for (const run of (await lockRunsOfJobs(tx, [job.id])).get(job.id) ?? []) {
    if (run.life < job.firstLife) tx.changeRun(run, stop(run, `deleted by ${job.edited.actor}`, true, tx.now));
    else if (run.state !== "EXECUTING") {
      const paused = Boolean(before.paused) === Boolean(job.paused) ? run.detail.paused : job.paused && true;
      const isAsEdited = run.handler === job.handler && (!paused || run.detail.paused);
      if (!isAsEdited) tx.changeRun(run, withDetail({ ...run, handler: job.handler }, { paused }));
    }
  }
}
