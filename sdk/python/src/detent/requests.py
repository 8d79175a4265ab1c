# Generated from proto/detent/v1 by sdk/python/generate. Do not edit.
"""The fields that each request takes. None stands for a field that is left out."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import TypedDict

from detent import answers
from detent._values import Data, Duration, KeyLike


class AddTriggerRequest(TypedDict, total=False):
    namespace: str | None
    job_key: KeyLike | None
    """Required. """
    trigger: Trigger | answers.Trigger | None
    """Required. Its key is the job's when absent. """
    request_id: str | None
    etag: str | None
    version: int | None
    run_forgotten: bool | None
    """As in ScheduleJobRequest. """


class BackfillTriggerRequest(TypedDict, total=False):
    namespace: str | None
    trigger_key: KeyLike | None
    """Required. """
    start_time: datetime | None
    """Required, inclusive. It may be earlier than the time at which the trigger was stored. """
    end_time: datetime | None
    """Required, inclusive, and not in the future. """
    request_id: str | None
    run_forgotten: bool | None
    """Also runs the slots that are older than Detent's memory, although they may have run before. """


class Calendar(TypedDict, total=False):
    """A named set of excluded times. An excluded occurrence is dropped, not postponed."""

    name: str | None
    """Required; unique in the namespace. """
    description: str | None
    time_zone: str | tzinfo | None
    """The zone in which the exclusion is read. UTC when absent. """
    base: str | None
    """The name of another calendar, whose exclusions apply too. """
    holiday: CalendarHoliday | answers.CalendarHoliday | None
    annual: CalendarAnnual | answers.CalendarAnnual | None
    weekly: CalendarWeekly | answers.CalendarWeekly | None
    monthly: CalendarMonthly | answers.CalendarMonthly | None
    daily: CalendarDaily | answers.CalendarDaily | None
    cron: CalendarCron | answers.CalendarCron | None


class CalendarAnnual(TypedDict, total=False):
    """Excludes the same days of every year."""

    month_days: Iterable[str] | None
    """As "MM-DD". """


class CalendarCron(TypedDict, total=False):
    """Excludes every second that an expression matches."""

    expression: str | None


class CalendarDaily(TypedDict, total=False):
    """Excludes a part of every day. Both ends are inclusive."""

    start_time_of_day: str | None
    """As "HH:MM", "HH:MM:SS" or "HH:MM:SS.mmm". """
    end_time_of_day: str | None
    invert: bool | None
    """Excludes the rest of the day instead. """


class CalendarHoliday(TypedDict, total=False):
    """Excludes whole dates."""

    dates: Iterable[str] | None
    """As "YYYY-MM-DD". """


class CalendarMonthly(TypedDict, total=False):
    """Excludes days of the month."""

    days_of_month: Iterable[int] | None
    """From 1 to 31. """


class CalendarWeekly(TypedDict, total=False):
    """Excludes days of the week."""

    days_of_week: Iterable[answers.DayOfWeek] | None


class CalendarIntervalSchedule(TypedDict, total=False):
    """Fires at the trigger's start time, and then every so many calendar units, at the same wall time."""

    every: int | None
    """Required; at least 1. """
    unit: answers.CalendarUnit | None
    """Required. """
    time_zone: str | tzinfo | None
    """An IANA name. UTC when absent. """
    drift_with_daylight_saving: bool | None
    """Counts days and weeks as multiples of 24 hours, so that the wall time moves with daylight saving. """
    skip_day_if_hour_does_not_exist: bool | None
    """Leaves out a day on which daylight saving skips the wall time, instead of firing at the end of the gap.
    """


class CancelRunRequest(TypedDict, total=False):
    namespace: str | None
    run_id: str | None
    """Required. """
    request_id: str | None


class CloseIncidentRequest(TypedDict, total=False):
    namespace: str | None
    id: str | None
    """Required. """


class CronSchedule(TypedDict, total=False):
    """Fires whenever the wall clock of a zone matches an expression."""

    expression: str | None
    """Six or seven fields are Quartz cron (seconds first, Sunday is 1). Five fields or an `@` macro are Unix
    cron. AWS's `cron(…)` and a `CRON_TZ=ZONE` prefix are understood too. """
    time_zone: str | tzinfo | None
    """An IANA name such as "Asia/Seoul", or an offset such as "GMT+08:00". UTC when absent. """


class DailyWindowSchedule(TypedDict, total=False):
    """Fires at a fixed interval inside a window of each chosen day."""

    every: Duration | None
    """Required; from a second to 24 hours. """
    start_time_of_day: str | None
    """The first fire of each day, as "HH:MM" or "HH:MM:SS". Midnight when absent. """
    end_time_of_day: str | None
    """The end of the window, inclusive. "23:59:59" when absent. """
    days_of_week: Iterable[answers.DayOfWeek] | None
    """Every day when empty. """
    time_zone: str | tzinfo | None
    """An IANA name. UTC when absent. """
    repeat_count: int | None
    """n means n + 1 fires in all. Absent means for ever. """


class DeleteCalendarRequest(TypedDict, total=False):
    namespace: str | None
    name: str | None
    """Required. """
    request_id: str | None


class DeleteGroupRequest(TypedDict, total=False):
    namespace: str | None
    group: str | None
    """Required. The jobs' group. """
    request_id: str | None


class DeleteJobRequest(TypedDict, total=False):
    namespace: str | None
    key: KeyLike | None
    """Required. """
    request_id: str | None
    etag: str | None
    version: int | None
    """With a version, deleting an unknown job succeeds, and bars older versions that arrive later. """


class DeleteTenantRequest(TypedDict, total=False):
    namespace: str | None
    tenant: str | None
    """Required. """
    request_id: str | None


class DiagnoseRequest(TypedDict, total=False):
    """The checks cover the nodes, the database, and every namespace that the caller may read."""

    namespace: str | None


class ExplainRequest(TypedDict, total=False):
    namespace: str | None
    key: KeyLike | None
    """Required. The job may have ended or been deleted. """
    at: datetime | None
    """Asks about the occurrence at this time. When absent, about the job as it stands. """


class GetCalendarRequest(TypedDict, total=False):
    namespace: str | None
    name: str | None
    """Required. """


class GetJobRequest(TypedDict, total=False):
    namespace: str | None
    key: KeyLike | None
    """Required. """
    include_status: bool | None
    """Includes `holds` and `recent_runs`. """


class GetNotificationsRequest(TypedDict, total=False):
    namespace: str | None


class GetRunRequest(TypedDict, total=False):
    namespace: str | None
    run_id: str | None
    """Required. """
    output_cursor: str | None
    """From an earlier answer for this run. Each attempt's `output` then holds only what it has written since.
    """


class GetStatsRequest(TypedDict, total=False):
    namespace: str | None
    window: Duration | None
    """How far back `past` and how far ahead `coming` reach. 1 hour when absent; at most 24. """
    coming_group: str | None
    """Narrows `coming` to the triggers of this group's jobs. """
    coming_handler: str | None
    """Narrows `coming` to the triggers of this handler's jobs. """


class HandlerLimits(TypedDict, total=False):
    """Limits on one handler, across all nodes and watchers."""

    max_concurrency: int | None
    """How many of its runs may execute at once. No limit when 0. """
    rate: int | None
    """How many attempts may start in each `rate_period`, evenly spaced. No limit when 0. """
    rate_period: Duration | None
    """Of `rate` and `rate_per_tenant`. 1 s when absent. """
    max_concurrency_per_tenant: int | None
    """How many runs of any one tenant may execute at once. No limit when 0, and none on jobs without a tenant.
    """
    rate_per_tenant: int | None
    """How many attempts of any one tenant may start in each `rate_period`, evenly spaced. No limit when 0, and
    none on jobs without a tenant. """


class Hold(TypedDict, total=False):
    """A pause that is wider than one job."""

    target: Target | answers.Target | None
    paused: Stamp | answers.Stamp | None


class IncidentPolicy(TypedDict, total=False):
    """When a job's trouble becomes an incident."""

    grace: Duration | None
    """How long a run may wait for a worker or keep failing, and how long after a skip a success may come. 15
    minutes when absent; at least 1 s. """
    failures_in_a_row: int | None
    """How many runs in a row must end badly. 1 when absent. """
    last_success_metric: bool | None
    """Gives the job a series of its own in the metrics, with the time of its last success. """


class IntervalSchedule(TypedDict, total=False):
    """Fires at the trigger's start time, and then after each fixed length of time."""

    every: Duration | None
    """Required; at least a millisecond. """
    repeat_count: int | None
    """n means n + 1 fires. Absent means for ever. """


class Job(TypedDict, total=False):
    """What to do."""

    key: KeyLike | None
    """Required. """
    handler: str | None
    """Required. Runs go to the watchers that name this handler. """
    data: Data | None
    """Delivered with each run, with the trigger's data laid over it. """
    payload: bytes | None
    """Delivered with each run, unread. """
    description: str | None
    durable: bool | None
    """Keeps the job when it has no trigger left. Otherwise it ends with its last run. """
    retry: RetryPolicy | answers.RetryPolicy | None
    timeout: Duration | None
    """How long an attempt may go without a result or a Heartbeat. 15 minutes when absent. """
    deliver_within: Duration | None
    """A run that has not started this long after its scheduled time expires. No limit when absent. """
    at_most_once: bool | None
    """Never delivers a run twice: a failure is final, and an attempt whose worker vanishes ends as lost. """
    overlap: answers.OverlapPolicy | None
    """OVERLAP_POLICY_ALLOW when absent. """
    managed_by: str | None
    """The tool or file that owns this definition. `detent apply --prune` removes only its own jobs. """
    incidents: IncidentPolicy | answers.IncidentPolicy | None
    tenant: str | None
    """The customer that the job works for. Within a handler, tenants take turns whatever their priorities, and
    HandlerLimits can limit each. Compared byte for byte. """
    etag: str | None
    """Output only. Changes with every edit; give it back to guard against a lost update. """
    version: int | None
    """Output only. The newest caller's version that an edit gave. """
    paused: Stamp | answers.Stamp | None
    """Output only. Set while the job itself is paused. """
    edited: Stamp | answers.Stamp | None
    """Output only. The latest edit. """


class ListCalendarsRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None


class ListGroupsRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None
    paused_only: bool | None
    name_prefix: str | None
    """Only groups whose name begins with this. """


class ListHandlersRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None
    include_outcomes: bool | None
    """Includes each handler's `outcomes`. """
    names_beginning: str | None
    """Gives names alone, of the handlers that begin with this. Those that only a job or a recent failure names
    are listed too. """


class ListIncidentsRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None
    job_key: KeyLike | None
    """Only those that this job is part of. Of closed ones, those that name it. """
    handler: str | None
    include_closed: bool | None
    """After the open ones, lists those that have closed. They are kept as long as failed runs. """


class ListJobsRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None
    group: str | None
    handler: str | None
    name_prefix: str | None
    """Only jobs whose name begins with this. """
    include_data: bool | None
    """Includes each job's and trigger's data and payload. """
    include_status: bool | None
    """As in GetJobRequest. """
    search: str | None
    """Only jobs whose name, or whose "GROUP/NAME", begins with this. Not with `name_prefix`. """
    ended: bool | None
    """Lists the jobs that have ended or been deleted instead, as far as they are remembered. """
    tenant: str | None


class ListNamespacesRequest(TypedDict, total=False):
    page_size: int | None
    page_token: str | None
    include_caller: bool | None
    """Includes `caller` and `now`. """


class ListNodesRequest(TypedDict, total=False):
    """Nodes serve every namespace; `namespace` only selects the caller's rights."""

    namespace: str | None


class ListRunsRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None
    job_key: KeyLike | None
    """The job may have ended or been deleted. """
    group: str | None
    """The job's group. """
    handler: str | None
    states: Iterable[answers.RunState] | None
    """Any state when empty. """
    ended_after: datetime | None
    """Inclusive. With this or `ended_before`, live runs are left out. """
    ended_before: datetime | None
    """Exclusive. """
    count_failures: bool | None
    """Includes `failures`. """
    tenant: str | None


class ListTenantsRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None
    paused_only: bool | None
    name_prefix: str | None
    """Only tenants whose name begins with this. """


class ListTriggersRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None
    group: str | None
    """The job's group. """
    handler: str | None
    state: answers.TriggerState | None
    next_fire_after: datetime | None
    """Inclusive. """
    next_fire_before: datetime | None
    """Exclusive. """
    include_holds: bool | None
    """Includes each trigger's `holds`. """
    tenant: str | None
    """The job's tenant. """


class ListWatchersRequest(TypedDict, total=False):
    namespace: str | None
    page_size: int | None
    page_token: str | None


class Misfire(TypedDict, total=False):
    """What happens to occurrences that could not fire on time. Whatever does not run is recorded as skipped."""

    policy: answers.MisfirePolicy | None
    """MISFIRE_POLICY_FIRE_ONCE when absent. """
    threshold: Duration | None
    """An occurrence that is later than this has misfired. 60 s when absent. """
    catch_up_window: Duration | None
    """How far back MISFIRE_POLICY_CATCH_UP reaches. 24 hours when absent. """


class OnceSchedule(TypedDict, total=False):
    """Fires once. A time in the past fires at once."""

    at: datetime | None
    """Required. """


class PauseRequest(TypedDict, total=False):
    namespace: str | None
    target: Target | answers.Target | None
    """Required. """
    request_id: str | None


class PreviewScheduleRequest(TypedDict, total=False):
    namespace: str | None
    trigger: Trigger | answers.Trigger | None
    """Required. Without a start time, intervals count from `after`. So does a recurrence rule, unless it is
    given `initial.effective_start_time`: it then has the slots that a backfill of a trigger stored with that
    start has. """
    after: datetime | None
    """Exclusive. Now when absent. """
    count: int | None
    """10 when absent. """


class PutCalendarRequest(TypedDict, total=False):
    namespace: str | None
    calendar: Calendar | answers.Calendar | None
    """Required. """
    request_id: str | None


class RecurrenceSchedule(TypedDict, total=False):
    """Fires at the occurrences of an iCalendar recurrence rule (RFC 5545)."""

    rule: str | None
    """Required. A rule such as "FREQ=MONTHLY;BYDAY=2TU,4TU;BYHOUR=9;BYMINUTE=0", with or without "RRULE:", in
    any case. It may come with DTSTART, EXDATE and RDATE lines, or within a whole VEVENT. INTERVAL and COUNT
    count from the rule's start, which also supplies the day and time that the rule leaves out. That start is
    DTSTART, else the trigger's `start_time`, else the time at which the trigger is first stored. Reads give the
    rule in a standard form. The occurrences between a past DTSTART and now do not run, unless `start_time` asks
    for them. """
    time_zone: str | tzinfo | None
    """An IANA name, or an offset such as "GMT+08:00". When absent, the zone of DTSTART, or else UTC. """


class ReplaceGroupRequest(TypedDict, total=False):
    namespace: str | None
    group: str | None
    """Required. """
    jobs: Iterable[ScheduleJobRequest] | None
    """The jobs that the group is to hold, each as if with `replace`. A job without a group is put in this one.
    """
    skip_past: bool | None
    """As in ScheduleJobRequest, for all of them. """
    request_id: str | None
    version: int | None
    """The version of the whole group: if it is older than the last one given, nothing changes. Each job that
    has no version of its own takes this one. A job with a newer version is not removed. """


class RescheduleJobRequest(TypedDict, total=False):
    namespace: str | None
    trigger_key: KeyLike | None
    """Required. """
    trigger: Trigger | answers.Trigger | None
    """Required. Takes the old trigger's place, and its key when it has none. A paused trigger stays paused, and
    a repeating schedule goes on from now. """
    request_id: str | None
    etag: str | None
    version: int | None
    run_forgotten: bool | None
    """As in ScheduleJobRequest. """


class ResetTriggerRequest(TypedDict, total=False):
    namespace: str | None
    trigger_key: KeyLike | None
    """Required. """
    request_id: str | None


class ResumeRequest(TypedDict, total=False):
    namespace: str | None
    target: Target | answers.Target | None
    """Required, unless `all` is set. Resuming a job also resumes those of its triggers that were paused singly.
    """
    all: bool | None
    """Lifts every pause in the namespace. """
    request_id: str | None


class RetryPolicy(TypedDict, total=False):
    """The wait before attempt n + 1 is `initial_backoff` × `multiplier`^(n − 1), at most `max_backoff`, less up
    to a fifth of jitter."""

    max_attempts: int | None
    """How many attempts may fail, the first included; 1 for no retries. When absent, 38, which take about a day
    with the default waits; but after 5, a repeating trigger's run is not retried beyond the trigger's next
    slot. """
    initial_backoff: Duration | None
    """1 s when absent. """
    max_backoff: Duration | None
    """1 hour when absent. """
    multiplier: float | None
    """At least 1. 2 when absent. """


class RetryRunsRequest(TypedDict, total=False):
    """Give `run_id`, or `all_failed` with any of the filters after it."""

    namespace: str | None
    run_id: str | None
    """One run that has failed, expired or been lost. """
    all_failed: bool | None
    """Every run that has failed or been lost and matches the filters. Those that a pause covers wait for the
    resume. """
    job_key: KeyLike | None
    group: str | None
    handler: str | None
    ended_after: datetime | None
    ended_before: datetime | None
    request_id: str | None
    tenant: str | None


class RunJobRequest(TypedDict, total=False):
    namespace: str | None
    key: KeyLike | None
    """Required. """
    data: Data | None
    """Laid over the job's data for this run. """
    request_id: str | None


class ScheduleJobRequest(TypedDict, total=False):
    namespace: str | None
    job: Job | answers.Job | None
    """Required. """
    triggers: Iterable[Trigger | answers.Trigger] | None
    """At least one, unless the job is durable. """
    replace: bool | None
    """Overwrites a different definition, which is otherwise ALREADY_EXISTS. The job then has exactly these
    triggers. Each takes over from the stored trigger with its key; without a key, from the one with its
    schedule, or else its position. It keeps that trigger's pause, repeats none of its slots, and runs those
    owed that it also has. """
    skip_past: bool | None
    """New triggers leave out occurrences that are already past, one-shot times included. """
    request_id: str | None
    etag: str | None
    version: int | None
    run_forgotten: bool | None
    """Runs times that are older than Detent's memory, although they may have run before. """


class ScheduleJobsRequest(TypedDict, total=False):
    namespace: str | None
    requests: Iterable[ScheduleJobRequest] | None
    """Applied in order, in one transaction. They share one namespace, given here or in each of them. """
    independent: bool | None
    """Lets each request succeed or fail alone. By default one refusal fails the call, and nothing is stored.
    """
    validate_only: bool | None
    """Answers as usual, and stores nothing. """
    request_id: str | None
    """For the batch as a whole, which costs less than one for each request. """


class SetHandlerLimitsRequest(TypedDict, total=False):
    namespace: str | None
    handler: str | None
    """Required. """
    limits: HandlerLimits | answers.HandlerLimits | None
    """Replaces all of the handler's limits. Absent lifts them. """
    request_id: str | None


class SetNotificationsRequest(TypedDict, total=False):
    """A notice is a run of the durable job DETENT/notices, which this call stores or deletes. Its data has:
    event "opened" or "resolved" text One readable line job "GROUP/NAME" of the job, or of one of the jobs
    incident The incident's id kind "failed", "waiting", "skipped", "trigger error" or "refused" and namespace,
    handler, job_count, reason and run_id, as in Incident."""

    namespace: str | None
    handler: str | None
    """The handler that takes the namespace's notices. Empty turns them off, and cancels those that wait. """


class Stamp(TypedDict, total=False):
    """Who did something, and when."""

    actor: str | None
    """The name of the caller's access token, "CN=NAME" under mutual TLS, "inbox", or "anonymous" on a server
    without tokens. """
    time: datetime | None


class Target(TypedDict, total=False):
    """What to pause or resume."""

    trigger: KeyLike | None
    job: KeyLike | None
    group: str | None
    """Every trigger whose own group or whose job's group is this, including those added later. """
    handler: str | None
    """No run of this handler starts. Each trigger keeps one run waiting. """
    whole_namespace: bool | None
    """No run in the namespace starts. Each trigger keeps one run waiting. """
    tenant: str | None
    """Every job of this tenant, in all groups and handlers, including those added later. """


class Trigger(TypedDict, total=False):
    """When to do it: one schedule of one job."""

    key: KeyLike | None
    """Unique in the namespace. A job's only trigger takes the job's key by default; several take "NAME-1",
    "NAME-2"…. """
    cron: CronSchedule | answers.CronSchedule | None
    once: OnceSchedule | answers.OnceSchedule | None
    interval: IntervalSchedule | answers.IntervalSchedule | None
    calendar_interval: CalendarIntervalSchedule | answers.CalendarIntervalSchedule | None
    daily_window: DailyWindowSchedule | answers.DailyWindowSchedule | None
    recurrence: RecurrenceSchedule | answers.RecurrenceSchedule | None
    start_time: datetime | None
    """No fire is earlier, and intervals count from here. When absent, the time at which the trigger is stored.
    Occurrences between a past start time and now are misfires, unless the request sets `skip_past`. """
    end_time: datetime | None
    """No fire is later. Only cron, daily windows and recurrence rules fire exactly at this time. """
    jitter: Duration | None
    """Delays each fire by up to this much. The delay depends only on the trigger's key and the slot. """
    calendar: str | None
    """The name of a calendar of excluded times. """
    misfire: Misfire | answers.Misfire | None
    priority: int | None
    """Among runs due at the same instant, the higher goes first, but never before another tenant's turn. 5 when
    absent. """
    data: Data | None
    """Laid over the job's data. """
    description: str | None
    initial: TriggerInitialState | answers.TriggerInitialState | None
    """Input only, for importers. Applies when the trigger is created, and is no part of its definition. """
    job_key: KeyLike | None
    """Output only. """
    state: answers.TriggerState | None
    """Output only. """
    next_fire_time: datetime | None
    """Output only. Absent when the trigger will not fire again. """
    previous_fire_time: datetime | None
    """Output only. """
    times_triggered: int | None
    """Output only. """
    error: str | None
    """Output only. Why the state is TRIGGER_STATE_ERROR. """
    summary: str | None
    """Output only. The schedule in words. """
    paused: Stamp | answers.Stamp | None
    """Output only. Set while the trigger itself is paused, as opposed to its job or group. """
    effective_start_time: datetime | None
    """Output only. The instant that intervals count from: `start_time`, the time at which the trigger was
    stored, or the time at which a misfire restarted it. """
    effective_repeat_count: int | None
    """Output only. The repeat count from `effective_start_time`, which a misfire that restarts the interval
    lowers. """
    no_fire_reason: answers.NoFireReason | None
    """Output only. In the answer to an edit, why the trigger has no next fire time. """
    holds: Iterable[Hold | answers.Hold] | None
    """Output only. In ListTriggers with `include_holds`, the pauses of its groups, its tenant, its handler and
    its namespace. """


class TriggerInitialState(TypedDict, total=False):
    """How far a trigger had come in another scheduler."""

    paused: bool | None
    next_fire_time: datetime | None
    """The schedule's first occurrence when absent. """
    previous_fire_time: datetime | None
    times_triggered: int | None
    effective_start_time: datetime | None
    """The instant that intervals count from, in place of the trigger's start time. """
    effective_repeat_count: int | None
    """In place of the schedule's repeat count. """


class UnscheduleJobRequest(TypedDict, total=False):
    namespace: str | None
    trigger_key: KeyLike | None
    """Required. """
    request_id: str | None
    etag: str | None
    version: int | None
