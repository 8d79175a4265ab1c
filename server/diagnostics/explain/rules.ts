// Every cause that explain can give. The first rule that holds is the answer, in the API and in DETENT_EXPLAIN alike.

import type { Facts } from "./facts.ts";

export type Cause =
  | "RAN"
  | "RUNNING"
  | "NOT_DUE"
  | "PAUSED"
  | "EXCLUDED"
  | "MISFIRED"
  | "OVERLAP"
  | "NO_WATCHER"
  | "WATCHERS_FULL"
  | "LIMITED"
  | "WAITING_TO_RETRY"
  | "FAILED"
  | "DELETED"
  | "RESCHEDULED"
  | "EXPIRED"
  | "NO_LIVE_NODE"
  | "CANCELLED"
  | "LOST"
  | "TRIGGER_ERROR"
  | "DUE"
  | "NOT_SCHEDULED";

/** All but `cause` are SQL. */
export interface Rule {
  when: string;
  cause: Cause;
  summary: string;
  next: string;
  runId?: string;
}

export function rulesOf(facts: Facts): Rule[] {
  return [
    ...stoppedRules(facts),
    ...liveRunRules(facts),
    ...dueTriggerRules(facts),
    ...pastRules(facts),
    ...idleRules(facts),
  ];
}

/** Something has stopped the job, whatever its runs and triggers would do otherwise. */
function stoppedRules({ say, time, pause, now, at, dueTime, handler, trigger, noLiveNode, liveRunId }: Facts): Rule[] {
  const isPaused = "COALESCE(r.STATE = 'PAUSED', t.TRIGGER_STATE = 'PAUSED')";
  const isWaiting = `COALESCE(r.STATE <> 'EXECUTING', ${dueTime} IS NOT NULL)`;
  const paused = (when: string, row: string, subject: string, command: string): Rule => ({
    when: `${when} AND ${row}.PAUSED_TIME IS NOT NULL`,
    cause: "PAUSED",
    summary: say`${subject} was paused ${pause(row)}.`,
    next: say`Resume it with "detent ${`'${command}'`} resume".`,
    runId: liveRunId,
  });
  return [
    {
      when: `j.IS_DELETED = 1 AND ${at} IS NULL`,
      cause: "DELETED",
      summary: say`The job was deleted by ${"j.EDITED_BY"} at ${time("j.EDITED_TIME")}.`,
      next: say`Schedule it again if that was a mistake.`,
    },
    paused(isPaused, "t", say`Its trigger ${trigger}`, "triggers"),
    paused(isPaused, "j", say`The job`, "jobs"),
    paused(isPaused, "g", say`Its group ${"g.GROUP_NAME"}`, "groups"),
    paused(isPaused, "p", say`Its tenant ${"p.TENANT"}`, "tenants"),
    {
      when: isPaused,
      cause: "PAUSED",
      summary: say`It is paused, and there is no record of who paused it.`,
      next: say`Resume it with "detent jobs resume".`,
      runId: liveRunId,
    },
    paused(isWaiting, "s", say`Its handler ${handler}`, "handlers"),
    paused(isWaiting, "n", say`Its namespace ${"j.SCHED_NAME"}`, "namespaces"),
    {
      when: "r.RUN_SEQ IS NULL AND t.TRIGGER_STATE = 'ERROR'",
      cause: "TRIGGER_ERROR",
      summary: say`Its trigger ${trigger} has stopped: ${"COALESCE(t.ERROR, 'its state was set to ERROR in SQL')"}`,
      next: say`Mend the cause and run "detent triggers reset", or reschedule the trigger.`,
    },
    {
      when: `COALESCE(r.DUE_TIME, ${dueTime}) <= ${now} AND ${noLiveNode}`,
      cause: "NO_LIVE_NODE",
      summary: say`It has been due since ${time(`COALESCE(r.SCHED_TIME, ${dueTime})`)}, and no node is live.`,
      next: say`Start a node with "detent serve", or see why the nodes cannot reach the database.`,
      runId: liveRunId,
    },
  ];
}

function liveRunRules(facts: Facts): Rule[] {
  const { say, time, now, handler, liveRun: run, lastOutcome, watchers, capacity, inUse, executing } = facts;
  const queued = "r.STATE = 'QUEUED'";
  const isFull = `${inUse} >= ${capacity}`;
  const tenantLimit = (when: string, allowed: string): Rule => ({
    when: `${queued} AND r.TENANT <> '' AND ${when}`,
    cause: "LIMITED",
    summary: say`${run} is held by a limit: its tenant ${"r.TENANT"} may ${allowed} in the handler ${handler}.`,
    next: say`Wait, or raise the limit for each tenant with "detent handlers limit".`,
  });
  const rules: Rule[] = [
    {
      when: "r.STATE = 'EXECUTING' AND h.STATE = 'SKIPPED' AND h.REASON = 'overlap' AND h.SCHED_TIME >= r.SCHED_TIME",
      cause: "OVERLAP",
      summary: say`${facts.skips} skipped, because the run for ${time("r.SCHED_TIME")} is still executing.`,
      next: say`Wait for that run, or cancel it with "detent runs cancel ${facts.liveRunId}".`,
    },
    {
      when: "r.STATE = 'EXECUTING'",
      cause: "RUNNING",
      summary: say`${run} has been executing on ${"r.WORKER"} since ${time("r.FIRED_TIME")}.`,
      next: say`Wait for its result. Without one or a heartbeat, the attempt times out at ${time("r.DUE_TIME")}.`,
    },
    {
      when: "r.STATE = 'BLOCKED'",
      cause: "OVERLAP",
      summary: say`${run} is waiting for an earlier run to end, because the job does not overlap.`,
      next: say`Wait for the earlier run, or find it with "detent runs list" and cancel it.`,
    },
    {
      when: `${queued} AND r.DUE_TIME > ${now} AND r.ATTEMPT > 0`,
      cause: "WAITING_TO_RETRY",
      summary: say`${run} will be delivered again at ${time("r.DUE_TIME")}: attempt ${"r.ATTEMPT"} ${`
        CASE ${lastOutcome} WHEN 'snoozed' THEN 'was snoozed' WHEN 'timedOut' THEN 'timed out'
          WHEN 'lost' THEN 'lost its worker' ELSE 'failed' END`}.`,
      next: say`Wait, or see its attempts with "detent runs get ${facts.liveRunId}".`,
    },
    {
      when: `${queued} AND ${watchers} = 0`,
      cause: "NO_WATCHER",
      summary: say`${run} is waiting, because no watcher runs its handler ${handler}.`,
      next: say`Start a worker for that handler in the namespace ${"j.SCHED_NAME"}. Names must match byte for byte.`,
    },
    tenantLimit(
      `s.MAX_CONCURRENCY_PER_TENANT > 0 AND ${facts.executingOfTenant} >= s.MAX_CONCURRENCY_PER_TENANT`,
      say`execute ${"s.MAX_CONCURRENCY_PER_TENANT"} at once`,
    ),
    tenantLimit(
      `s.RATE_PER_TENANT > 0 AND q.NEXT_START_TIME > ${now}`,
      say`start ${"s.RATE_PER_TENANT"} every ${"s.RATE_PERIOD"} ms`,
    ),
    {
      when: `${queued} AND s.MAX_CONCURRENCY > 0 AND ${executing} >= s.MAX_CONCURRENCY`,
      cause: "LIMITED",
      summary: say`${run} is held by a limit: its handler ${handler} may execute ${"s.MAX_CONCURRENCY"} at once.`,
      next: say`Wait, or raise the limit with "detent handlers limit".`,
    },
    {
      when: `${queued} AND s.RATE > 0 AND (s.NEXT_START_TIME > ${now} OR NOT (${isFull}))`,
      cause: "LIMITED",
      summary: say`${run} is held by a limit: its handler ${handler} may start ${"s.RATE"} in ${"s.RATE_PERIOD"} ms.`,
      next: say`Wait, or raise the limit with "detent handlers limit".`,
    },
    {
      when: `${queued} AND ${isFull}`,
      cause: "WATCHERS_FULL",
      summary: say`${run} is waiting, because every watcher of its handler ${handler} is full.`,
      next: say`Add workers or raise their capacity. "detent watchers list" shows how busy each is.`,
    },
    {
      when: "r.RUN_SEQ IS NOT NULL",
      cause: "DUE",
      summary: say`${run} is ready, and a watcher has room for it.`,
      next: say`Ask again in a few seconds. If it still waits, a worker may be frozen; run "detent doctor".`,
    },
  ];
  return rules.map((rule) => ({ ...rule, runId: facts.liveRunId }));
}

function dueTriggerRules({ say, time, now, dueTime, trigger, excludedTime, excludedBy }: Facts): Rule[] {
  return [
    {
      when: `${dueTime} <= ${now}`,
      cause: "DUE",
      summary: say`Its trigger ${trigger} has been due since ${time(dueTime)}, and no node has fired it yet.`,
      next: say`Ask again in a few seconds. If it still waits, run "detent doctor".`,
    },
    {
      when: `${excludedTime} IS NOT NULL`,
      cause: "EXCLUDED",
      summary: say`The occurrence at ${time(excludedTime)} is excluded by the calendar ${excludedBy}.`,
      next: say`Change the calendar, or run the job anyway with "detent jobs run".`,
    },
  ];
}

/** Nothing is waiting, so the answer is whichever came last: an edit or the end of a run. */
function pastRules(facts: Facts): Rule[] {
  const { say, time, edit, at, endedRun: run, endedRunId, endedReason } = facts;
  const isLatest = "e.EDIT_TIME >= COALESCE(h.END_TIME, 0)";
  const dropped = `COALESCE(${say`, which dropped the occurrence at ${time("e.DROPPED_FIRE_TIME")}`}, '')`;
  // What ended before the job was last scheduled says nothing of a trigger that has yet to fire.
  const counts = "(t.TRIGGER_ID IS NULL OR t.PREV_FIRE_TIME IS NOT NULL OR h.END_TIME >= j.EDITED_TIME)";
  const ended = (state: string, cause: Cause, summary: string, next: string): Rule => ({
    when: `h.STATE = '${state}' AND ${counts}`,
    cause,
    summary,
    next,
    runId: endedRunId,
  });
  const deleted = (when: string, subject: string): Rule => ({
    when: `${isLatest} AND ${when}`,
    cause: "DELETED",
    summary: say`${subject} was deleted ${edit("e")}${dropped}.`,
    next: say`Schedule it again if that was a mistake.`,
  });
  const retry = say`"detent runs retry ${endedRunId}"`;
  return [
    // The job has been scheduled again since, unless a time was asked about.
    deleted(`e.ACTION = 'deleted' AND ${at} IS NOT NULL`, say`The job`),
    deleted("e.ACTION = 'unscheduled'", say`Its trigger ${"e.SUBJECT"}`),
    {
      when: `${isLatest} AND e.ACTION <> 'deleted'`,
      cause: "RESCHEDULED",
      summary: say`It was rescheduled ${edit("e")}${dropped}.`,
      next: say`Check the new schedule with "detent jobs get".`,
    },
    ended(
      "SUCCEEDED",
      "RAN",
      say`${run} succeeded at ${time("h.END_TIME")}.`,
      say`Nothing. If its work is missing, look for ${endedRunId} in the log of the worker ${"h.WORKER"}.`,
    ),
    ended(
      "FAILED",
      "FAILED",
      say`${run} failed at ${time("h.END_TIME")}: ${endedReason}`,
      say`Mend the cause, then ${retry}.`,
    ),
    ended(
      "CANCELLED",
      "CANCELLED",
      say`${run} was cancelled at ${time("h.END_TIME")}: ${endedReason}`,
      say`If the work is still wanted, run it with "detent jobs run".`,
    ),
    ended(
      "EXPIRED",
      "EXPIRED",
      say`${run} expired at ${time("h.END_TIME")}, because it did not start within the job's deliver_within.`,
      say`See that its handler ${"h.HANDLER"} has a watcher with room, then run it with "detent jobs run".`,
    ),
    ended(
      "LOST",
      "LOST",
      say`${run} was lost with its worker at ${time("h.END_TIME")}, and whether its work was done is unknown.`,
      say`Check whether the work was done. If not, ${retry}.`,
    ),
    ...skipRules(facts).map((rule) => ({
      ...rule,
      when: `h.STATE = 'SKIPPED' AND ${rule.when} AND ${counts}`,
      runId: endedRunId,
    })),
  ];
}

/** A record of skips holds its own cause, so that no later edit changes the answer. */
function skipRules({ say, time, skips, skipSubject: subject, skipAuthor }: Facts): Rule[] {
  const ifKnown = (words: string) => `COALESCE(${words}, '')`;
  const author = ifKnown(say` ${skipAuthor}`);
  const backfill = say`Run what was skipped with "detent triggers backfill".`;
  const rule = (reason: string, cause: Cause, why: string, next: string, subjects?: string): Rule => ({
    when: `h.REASON = '${reason}'${subjects ? ` AND ${subject} IN (${subjects})` : ""}`,
    cause,
    summary: say`${skips} ${why}.`,
    next,
  });
  const retime = say`Run what was skipped with "detent triggers backfill", or change the trigger's misfire policy.`;
  const reschedule = say`Check the schedule with "detent jobs get", or run the job with "detent jobs run".`;
  return [
    rule(
      "overlap",
      "OVERLAP",
      say`skipped, because an earlier run had not ended`,
      say`Shorten the handler, lengthen the interval, or change the job's overlap policy.`,
    ),
    rule(
      "paused",
      "PAUSED",
      say`skipped during a pause${ifKnown(say` made ${skipAuthor} on the ${subject}`)}`,
      backfill,
    ),
    rule("no watcher", "NO_WATCHER", say`skipped, because no watcher ran its handler ${"h.HANDLER"}`, backfill),
    rule(
      "backlog",
      "LIMITED",
      say`skipped, because a limit on its handler ${"h.HANDLER"} held an earlier run`,
      backfill,
      "'limit'",
    ),
    rule(
      "backlog",
      "WATCHERS_FULL",
      say`skipped, because an earlier run was still waiting for a watcher with room`,
      backfill,
    ),
    rule(
      "calendar",
      "EXCLUDED",
      say`excluded by the calendar${ifKnown(say` ${subject}`)}`,
      say`Change the calendar, or run the job anyway with "detent jobs run".`,
    ),
    rule(
      "edit",
      "DELETED",
      say`still due when the job was deleted${author}`,
      say`Schedule it again if that was a mistake.`,
      "'deleted'",
    ),
    rule(
      "edit",
      "DELETED",
      say`still due when its trigger was ${subject}${author}`,
      reschedule,
      "'unscheduled', 'ended'",
    ),
    rule("edit", "RESCHEDULED", say`still due when the job was rescheduled${author}`, reschedule),
    rule("past", "MISFIRED", say`already past when the trigger was stored${author}`, reschedule),
    rule(
      "misfire",
      "MISFIRED",
      say`skipped as a misfire at ${time("h.END_TIME")}, because no node was live`,
      retime,
      "'no node'",
    ),
    {
      when: "1 = 1",
      cause: "MISFIRED",
      summary: say`${skips} skipped as a misfire at ${time("h.END_TIME")}: no node fired the trigger within its threshold.`,
      next: retime,
    },
  ];
}

function idleRules({ say, time, at, dueTime }: Facts): Rule[] {
  return [
    {
      when: `${dueTime} IS NOT NULL`,
      cause: "NOT_DUE",
      summary: say`It is not due until ${time(dueTime)}.`,
      next: say`Wait, or run it now with "detent jobs run".`,
    },
    {
      when: `${at} IS NOT NULL`,
      cause: "NOT_SCHEDULED",
      summary: say`It has no occurrence on record at ${time(at)}.`,
      next: say`Check the time and its zone against "detent jobs get". History is kept for a limited time.`,
    },
    {
      when: "1 = 1",
      cause: "NOT_SCHEDULED",
      summary: say`It has no trigger that will fire.`,
      next: say`Give it one with "detent triggers add", or run it now with "detent jobs run".`,
    },
  ];
}
