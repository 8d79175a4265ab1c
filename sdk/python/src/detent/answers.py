# Generated from proto/detent/v1 by sdk/python/generate. Do not edit.
"""What the API answers, with native times, durations and keys."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from detent._values import Key

CalendarUnit = Literal["unspecified", "second", "minute", "hour", "day", "week", "month", "year"]

DayOfWeek = Literal["unspecified", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

MisfirePolicy = Literal[
    "unspecified",
    "fire_once",
    "skip",
    "catch_up",
    "now_with_existing_count",
    "now_with_remaining_count",
    "next_with_existing_count",
    "next_with_remaining_count",
]

OverlapPolicy = Literal["unspecified", "allow", "skip", "queue_one", "cancel_earlier"]

NoFireReason = Literal["unspecified", "spent", "ended_by_handler", "past", "forgotten", "error"]

TriggerState = Literal["unspecified", "waiting", "acquired", "blocked", "paused", "complete", "error"]

RunState = Literal[
    "unspecified",
    "queued",
    "executing",
    "blocked",
    "paused",
    "succeeded",
    "failed",
    "cancelled",
    "expired",
    "lost",
    "skipped",
]

AttemptOutcome = Literal["unspecified", "succeeded", "failed", "snoozed", "timed_out", "lost", "interrupted"]

EndScope = Literal["unspecified", "trigger", "job"]

ResultStatus = Literal["unspecified", "accepted", "stale"]

EventKind = Literal["unspecified", "fired", "ended", "skipped"]

EditOutcome = Literal["unspecified", "created", "updated", "deleted", "unchanged", "stale"]

IncidentKind = Literal["unspecified", "failed", "waiting", "skipped", "trigger_error", "refused"]

IncidentScope = Literal["unspecified", "job", "handler", "namespace"]

Cause = Literal[
    "unspecified",
    "ran",
    "running",
    "not_due",
    "paused",
    "excluded",
    "misfired",
    "overlap",
    "no_watcher",
    "watchers_full",
    "limited",
    "waiting_to_retry",
    "failed",
    "deleted",
    "rescheduled",
    "expired",
    "no_live_node",
    "cancelled",
    "lost",
    "trigger_error",
    "due",
    "not_scheduled",
]


@dataclass(kw_only=True)
class AddTriggerResponse:
    outcome: EditOutcome
    etag: str
    trigger: Trigger | None
    """Its key, state and next fire time. """


@dataclass(kw_only=True)
class Attempt:
    """One delivery of a run to a worker."""

    number: int
    """From 1. """
    worker: str
    start_time: datetime | None
    lateness: timedelta | None
    """From the run's scheduled time to this attempt's start. """
    duration: timedelta | None
    """Absent while it executes. """
    outcome: AttemptOutcome
    """Absent while it executes. """
    error: str
    late_outcome: AttemptOutcome
    """What the worker of a lost at-most-once attempt reported afterwards. """
    output: str
    """The text that it has left so far. Only GetRun gives it. Past 64 KiB both ends are kept, and a line
    between them says how much was left out. It may hold any character, so escape it for a page or a terminal.
    """
    output_size: int
    """How many bytes of output it wrote, those left out included. Only GetRun gives it. """


@dataclass(kw_only=True)
class BackfillTriggerResponse:
    run_ids: list[str]
    """The new runs, oldest first. An occurrence that already has a run gets no second one. """
    forgotten_count: int
    """How many slots were left out because they are older than Detent's memory. See `run_forgotten`. """


@dataclass(kw_only=True)
class Calendar:
    """A named set of excluded times. An excluded occurrence is dropped, not postponed."""

    name: str
    """Required; unique in the namespace. """
    description: str
    time_zone: str
    """The zone in which the exclusion is read. UTC when absent. """
    base: str
    """The name of another calendar, whose exclusions apply too. """
    holiday: CalendarHoliday | None
    annual: CalendarAnnual | None
    weekly: CalendarWeekly | None
    monthly: CalendarMonthly | None
    daily: CalendarDaily | None
    cron: CalendarCron | None


@dataclass(kw_only=True)
class CalendarAnnual:
    """Excludes the same days of every year."""

    month_days: list[str]
    """As "MM-DD". """


@dataclass(kw_only=True)
class CalendarCron:
    """Excludes every second that an expression matches."""

    expression: str


@dataclass(kw_only=True)
class CalendarDaily:
    """Excludes a part of every day. Both ends are inclusive."""

    start_time_of_day: str
    """As "HH:MM", "HH:MM:SS" or "HH:MM:SS.mmm". """
    end_time_of_day: str
    invert: bool
    """Excludes the rest of the day instead. """


@dataclass(kw_only=True)
class CalendarHoliday:
    """Excludes whole dates."""

    dates: list[str]
    """As "YYYY-MM-DD". """


@dataclass(kw_only=True)
class CalendarMonthly:
    """Excludes days of the month."""

    days_of_month: list[int]
    """From 1 to 31. """


@dataclass(kw_only=True)
class CalendarWeekly:
    """Excludes days of the week."""

    days_of_week: list[DayOfWeek]


@dataclass(kw_only=True)
class CalendarIntervalSchedule:
    """Fires at the trigger's start time, and then every so many calendar units, at the same wall time."""

    every: int
    """Required; at least 1. """
    unit: CalendarUnit
    """Required. """
    time_zone: str
    """An IANA name. UTC when absent. """
    drift_with_daylight_saving: bool
    """Counts days and weeks as multiples of 24 hours, so that the wall time moves with daylight saving. """
    skip_day_if_hour_does_not_exist: bool
    """Leaves out a day on which daylight saving skips the wall time, instead of firing at the end of the gap.
    """


@dataclass(kw_only=True)
class CancelRunResponse:
    state: RunState
    """RUN_STATE_EXECUTING if its worker has been asked to stop; otherwise how it has ended. """


@dataclass(kw_only=True)
class CloseIncidentResponse:
    outcome: EditOutcome
    """EDIT_OUTCOME_UNCHANGED if it had closed already. """
    incident: Incident | None


@dataclass(kw_only=True)
class CronSchedule:
    """Fires whenever the wall clock of a zone matches an expression."""

    expression: str
    """Six or seven fields are Quartz cron (seconds first, Sunday is 1). Five fields or an `@` macro are Unix
    cron. AWS's `cron(…)` and a `CRON_TZ=ZONE` prefix are understood too. """
    time_zone: str
    """An IANA name such as "Asia/Seoul", or an offset such as "GMT+08:00". UTC when absent. """


@dataclass(kw_only=True)
class DailyWindowSchedule:
    """Fires at a fixed interval inside a window of each chosen day."""

    every: timedelta
    """Required; from a second to 24 hours. """
    start_time_of_day: str
    """The first fire of each day, as "HH:MM" or "HH:MM:SS". Midnight when absent. """
    end_time_of_day: str
    """The end of the window, inclusive. "23:59:59" when absent. """
    days_of_week: list[DayOfWeek]
    """Every day when empty. """
    time_zone: str
    """An IANA name. UTC when absent. """
    repeat_count: int | None
    """n means n + 1 fires in all. Absent means for ever. """


@dataclass(kw_only=True)
class DeleteCalendarResponse:
    pass


@dataclass(kw_only=True)
class DeleteGroupResponse:
    deleted_count: int
    begun_run_ids: list[str]
    """Runs that were executing, up to 1,000. Their workers are asked to stop. """


@dataclass(kw_only=True)
class DeleteJobResponse:
    outcome: EditOutcome
    begun_run_ids: list[str]
    """Runs that were executing. Their workers are asked to stop, and they are never delivered again. """


@dataclass(kw_only=True)
class DeleteTenantResponse:
    deleted_count: int
    begun_run_ids: list[str]
    """Runs that were executing, up to 1,000. Their workers are asked to stop. """


@dataclass(kw_only=True)
class DiagnoseResponse:
    checks: list[DiagnoseResponseCheck]


@dataclass(kw_only=True)
class DiagnoseResponseCheck:
    name: str
    healthy: bool
    finding: str
    """What was found. """
    remedy: str
    """What to do, when it is not healthy. """


@dataclass(kw_only=True)
class Event:
    """Something that happened to a run."""

    kind: EventKind
    time: datetime | None
    run_id: str
    job_key: Key | None
    trigger_key: Key | None
    handler: str
    scheduled_time: datetime | None
    state: RunState
    """For EVENT_KIND_ENDED, how it ended. """
    reason: str
    skipped_count: int
    """For EVENT_KIND_SKIPPED, how many occurrences. """


@dataclass(kw_only=True)
class ExplainResponse:
    cause: Cause
    summary: str
    """The cause, in a sentence. """
    evidence: list[str]
    """The facts behind it. """
    next_step: str
    """What to do about it. """
    run_id: str
    """The run concerned, if there is one. """
    incidents: list[Incident]
    """The open incidents that the job is part of. """


@dataclass(kw_only=True)
class GetCalendarResponse:
    calendar: Calendar


@dataclass(kw_only=True)
class GetJobResponse:
    job: Job
    triggers: list[Trigger]
    holds: list[Hold]
    """The pauses of its groups, its tenant, its handler and its namespace. """
    recent_runs: list[GetJobResponseRecentRun]
    """Up to 20 of its latest runs, live ones included, by scheduled time and newest first. Records of skips are
    left out. """


@dataclass(kw_only=True)
class GetJobResponseRecentRun:
    run_id: str
    state: RunState
    scheduled_time: datetime | None
    duration: timedelta | None
    """Of the last attempt, once the run has ended. """
    retrying: bool
    """It is live, and an attempt of it has failed. """


@dataclass(kw_only=True)
class GetNotificationsResponse:
    handler: str
    """Empty when notices are off. """


@dataclass(kw_only=True)
class GetRunResponse:
    run: Run
    output_cursor: str
    """For the next request, to follow the run's output. """


@dataclass(kw_only=True)
class GetStatsResponse:
    now: datetime
    """The database's time. """
    step: timedelta | None
    """The length of each bucket. """
    past: list[GetStatsResponsePast]
    """Oldest first, with no gaps. """
    coming: list[GetStatsResponseComing]
    """Soonest first. Each trigger counts once, at its next fire time. """


@dataclass(kw_only=True)
class GetStatsResponseComing:
    start_time: datetime | None
    triggers: int
    capped: bool
    """Counting stopped here: there are at least this many. """


@dataclass(kw_only=True)
class GetStatsResponsePast:
    start_time: datetime | None
    fired: int
    succeeded: int
    failed: int
    """Runs that failed, expired or were lost. """
    skipped: int
    mean_lateness: timedelta | None
    """Of first attempts. """
    max_lateness: timedelta | None
    backlog: int
    """The most runs seen ready to start, with each handler counted as ListHandlers counts it. """


@dataclass(kw_only=True)
class HandlerLimits:
    """Limits on one handler, across all nodes and watchers."""

    max_concurrency: int
    """How many of its runs may execute at once. No limit when 0. """
    rate: int
    """How many attempts may start in each `rate_period`, evenly spaced. No limit when 0. """
    rate_period: timedelta | None
    """Of `rate` and `rate_per_tenant`. 1 s when absent. """
    max_concurrency_per_tenant: int
    """How many runs of any one tenant may execute at once. No limit when 0, and none on jobs without a tenant.
    """
    rate_per_tenant: int
    """How many attempts of any one tenant may start in each `rate_period`, evenly spaced. No limit when 0, and
    none on jobs without a tenant. """


@dataclass(kw_only=True)
class Hold:
    """A pause that is wider than one job."""

    target: Target | None
    paused: Stamp | None


@dataclass(kw_only=True)
class Incident:
    """A job that needs a person, or many jobs in one outage. Detent opens and closes it by itself."""

    id: str
    kind: IncidentKind
    """The latest trouble. """
    scope: IncidentScope
    job_key: Key | None
    """The job, or one of the jobs. For an inbox command on a whole group the name is "*", and for one that
    names neither a job nor a group it is absent. """
    handler: str
    """Of that job. Empty if there is no such job. """
    job_count: int
    """How many jobs are in trouble, or still were when it closed. Behind a large backlog there may be more. """
    summary: str
    """What is wrong, in one line. """
    reason: str
    """The latest error, refusal or cause. It may have several lines. """
    run_id: str
    """The run concerned, if there is one. """
    open_time: datetime | None
    last_trouble_time: datetime | None
    """When the latest trouble was noted. """
    settle_time: datetime | None
    """Set while it has recovered, but has come back too often to be closed at once. It closes then if all stays
    well. """
    close_time: datetime | None
    """Absent while it is open. """
    resolution: str
    """Why it closed, in words. """
    closed_by: str
    """Who closed it by hand. Empty if it closed by itself. """


@dataclass(kw_only=True)
class IncidentPolicy:
    """When a job's trouble becomes an incident."""

    grace: timedelta | None
    """How long a run may wait for a worker or keep failing, and how long after a skip a success may come. 15
    minutes when absent; at least 1 s. """
    failures_in_a_row: int
    """How many runs in a row must end badly. 1 when absent. """
    last_success_metric: bool
    """Gives the job a series of its own in the metrics, with the time of its last success. """


@dataclass(kw_only=True)
class IntervalSchedule:
    """Fires at the trigger's start time, and then after each fixed length of time."""

    every: timedelta
    """Required; at least a millisecond. """
    repeat_count: int | None
    """n means n + 1 fires. Absent means for ever. """


@dataclass(kw_only=True)
class Job:
    """What to do."""

    key: Key
    """Required. """
    handler: str
    """Required. Runs go to the watchers that name this handler. """
    data: dict[str, str]
    """Delivered with each run, with the trigger's data laid over it. """
    payload: bytes
    """Delivered with each run, unread. """
    description: str
    durable: bool
    """Keeps the job when it has no trigger left. Otherwise it ends with its last run. """
    retry: RetryPolicy | None
    timeout: timedelta | None
    """How long an attempt may go without a result or a Heartbeat. 15 minutes when absent. """
    deliver_within: timedelta | None
    """A run that has not started this long after its scheduled time expires. No limit when absent. """
    at_most_once: bool
    """Never delivers a run twice: a failure is final, and an attempt whose worker vanishes ends as lost. """
    overlap: OverlapPolicy
    """OVERLAP_POLICY_ALLOW when absent. """
    managed_by: str
    """The tool or file that owns this definition. `detent apply --prune` removes only its own jobs. """
    incidents: IncidentPolicy | None
    tenant: str
    """The customer that the job works for. Within a handler, tenants take turns whatever their priorities, and
    HandlerLimits can limit each. Compared byte for byte. """
    etag: str
    """Output only. Changes with every edit; give it back to guard against a lost update. """
    version: int | None
    """Output only. The newest caller's version that an edit gave. """
    paused: Stamp | None
    """Output only. Set while the job itself is paused. """
    edited: Stamp | None
    """Output only. The latest edit. """


@dataclass(kw_only=True)
class ListCalendarsResponse:
    calendars: list[Calendar]
    next_page_token: str


@dataclass(kw_only=True)
class ListGroupsResponse:
    groups: list[ListGroupsResponseGroup]
    """The groups that hold a job or are paused, by name. """
    next_page_token: str


@dataclass(kw_only=True)
class ListGroupsResponseGroup:
    name: str
    paused: Stamp | None


@dataclass(kw_only=True)
class ListHandlersResponse:
    handlers: list[ListHandlersResponseHandler]
    """The handlers that have a live run, a watcher, a limit or a pause, by name. """
    next_page_token: str


@dataclass(kw_only=True)
class ListHandlersResponseHandler:
    name: str
    limits: HandlerLimits | None
    paused: Stamp | None
    watchers: int
    capacity: int
    executing: int
    backlog: int
    """Runs that are ready to start. They are counted up to 10,000, or up to 500 where many handlers have that
    many. """
    backlog_is_capped: bool
    """Counting stopped there, so at least `backlog` runs are ready. ops/sql/backlog.sql counts them all. """
    oldest_ready_time: datetime | None
    """When the oldest of them became ready. """
    outcomes: ListHandlersResponseOutcomes | None


@dataclass(kw_only=True)
class ListHandlersResponseOutcomes:
    """How a handler's runs have fared lately. The newest few thousand runs of the namespace's last day are
    read."""

    retrying: int
    """Live runs of which an attempt has failed, up to 100. """
    failed: int
    """Runs that failed, expired or were lost. """
    last_failure_time: datetime | None
    last_success_time: datetime | None


@dataclass(kw_only=True)
class ListIncidentsResponse:
    incidents: list[Incident]
    """Newest first. """
    next_page_token: str


@dataclass(kw_only=True)
class ListJobsResponse:
    jobs: list[GetJobResponse]
    next_page_token: str


@dataclass(kw_only=True)
class ListNamespacesResponse:
    namespaces: list[ListNamespacesResponseNamespace]
    """Those that the caller may read, by name. """
    next_page_token: str
    caller: ListNamespacesResponseCaller | None
    now: datetime | None
    """The database's time. """


@dataclass(kw_only=True)
class ListNamespacesResponseCaller:
    """What the request's token may do."""

    actor: str
    """As in Stamp. """
    methods: list[str]
    """The methods that it may call, such as "RunJob". """
    namespaces: list[str]
    """The namespaces that it may use, though they may still be empty. None when it may use any. """


@dataclass(kw_only=True)
class ListNamespacesResponseNamespace:
    name: str
    paused: Stamp | None


@dataclass(kw_only=True)
class ListNodesResponse:
    nodes: list[ListNodesResponseNode]
    dead_nodes: list[ListNodesResponseNode]
    """Up to 100 nodes that their peers took for dead in the last day, and that have not come back. The latest
    is first. """


@dataclass(kw_only=True)
class ListNodesResponseNode:
    name: str
    version: str
    start_time: datetime | None
    check_in_time: datetime | None
    live: bool
    """It has checked in within the expiry period. """
    clock_offset: timedelta | None
    """Its host's clock less the database's. Only the database's clock decides anything. """


@dataclass(kw_only=True)
class ListRunsResponse:
    runs: list[Run]
    """Live runs first, then those that have ended, newest first. """
    next_page_token: str
    failures: ListRunsResponseFailures | None


@dataclass(kw_only=True)
class ListRunsResponseFailures:
    """The runs that match the filters and ended badly, on all pages, by what RetryRuns with `all_failed` does
    with them."""

    retriable: int
    """Failed or lost. These are retried. """
    lost: int
    """How many of those were lost, and may have done their work. """
    expired: int
    """Left out. """
    withdrawn: int
    """Left out, because the run was cancelled or its job was deleted. """
    capped: bool
    """Counting stopped early: there may be more of each. """
    ended_before: datetime | None
    """Give this to RetryRuns, so that it retries no run that ended after the count. """


@dataclass(kw_only=True)
class ListTenantsResponse:
    tenants: list[ListTenantsResponseTenant]
    """The tenants that have a job or are paused, by name. """
    next_page_token: str


@dataclass(kw_only=True)
class ListTenantsResponseTenant:
    name: str
    paused: Stamp | None


@dataclass(kw_only=True)
class ListTriggersResponse:
    triggers: list[Trigger]
    """Soonest first, without their data. """
    next_page_token: str


@dataclass(kw_only=True)
class ListWatchersResponse:
    watchers: list[ListWatchersResponseWatcher]
    next_page_token: str


@dataclass(kw_only=True)
class ListWatchersResponseWatcher:
    watcher_id: int
    worker: str
    node: str
    handlers: list[str]
    capacity: int
    executing: int
    connect_time: datetime | None


@dataclass(kw_only=True)
class Misfire:
    """What happens to occurrences that could not fire on time. Whatever does not run is recorded as skipped."""

    policy: MisfirePolicy
    """MISFIRE_POLICY_FIRE_ONCE when absent. """
    threshold: timedelta | None
    """An occurrence that is later than this has misfired. 60 s when absent. """
    catch_up_window: timedelta | None
    """How far back MISFIRE_POLICY_CATCH_UP reaches. 24 hours when absent. """


@dataclass(kw_only=True)
class OnceSchedule:
    """Fires once. A time in the past fires at once."""

    at: datetime
    """Required. """


@dataclass(kw_only=True)
class PauseResponse:
    outcome: EditOutcome
    begun_run_ids: list[str]
    """Runs that were executing, up to 1,000. They may finish; a retry waits for the resume. """


@dataclass(kw_only=True)
class PreviewScheduleResponse:
    fire_times: list[datetime]
    """Fewer than asked for if the schedule ends. """
    summary: str
    """The schedule in words. """


@dataclass(kw_only=True)
class PutCalendarResponse:
    outcome: EditOutcome
    moved_count: int
    """How many triggers' next fire time moved. """
    stranded_trigger_keys: list[Key]
    """Triggers left with no occurrence, up to 1,000. They are in TRIGGER_STATE_ERROR until an edit gives them
    one. """


@dataclass(kw_only=True)
class RecurrenceSchedule:
    """Fires at the occurrences of an iCalendar recurrence rule (RFC 5545)."""

    rule: str
    """Required. A rule such as "FREQ=MONTHLY;BYDAY=2TU,4TU;BYHOUR=9;BYMINUTE=0", with or without "RRULE:", in
    any case. It may come with DTSTART, EXDATE and RDATE lines, or within a whole VEVENT. INTERVAL and COUNT
    count from the rule's start, which also supplies the day and time that the rule leaves out. That start is
    DTSTART, else the trigger's `start_time`, else the time at which the trigger is first stored. Reads give the
    rule in a standard form. The occurrences between a past DTSTART and now do not run, unless `start_time` asks
    for them. """
    time_zone: str
    """An IANA name, or an offset such as "GMT+08:00". When absent, the zone of DTSTART, or else UTC. """


@dataclass(kw_only=True)
class Refusal:
    """Why one request of a batch was refused."""

    code: int
    """A gRPC status code. """
    reason: str
    """The same stable word as in an error's google.rpc.ErrorInfo. """
    message: str


@dataclass(kw_only=True)
class ReplaceGroupResponse:
    outcome: EditOutcome
    jobs: list[ScheduleJobResponse]
    """One for each job, in order; none when the call was stale. """
    deleted_count: int
    begun_run_ids: list[str]
    """Executing runs of the deleted jobs, up to 1,000. """


@dataclass(kw_only=True)
class RescheduleJobResponse:
    outcome: EditOutcome
    etag: str
    trigger: Trigger | None
    """Its key, state and next fire time. """
    begun_run_ids: list[str]
    """Executing runs whose slots the trigger no longer has. They may finish, and are never delivered again. """


@dataclass(kw_only=True)
class ResetTriggerResponse:
    trigger: Trigger
    """Its key, state and next fire time. """


@dataclass(kw_only=True)
class ResumeResponse:
    outcome: EditOutcome
    triggers: list[Trigger]
    """For a trigger or a job: the key, state and next fire time of each trigger. A wider pause may still hold
    them. """


@dataclass(kw_only=True)
class RetryPolicy:
    """The wait before attempt n + 1 is `initial_backoff` × `multiplier`^(n − 1), at most `max_backoff`, less up
    to a fifth of jitter."""

    max_attempts: int
    """How many attempts may fail, the first included; 1 for no retries. When absent, 38, which take about a day
    with the default waits; but after 5, a repeating trigger's run is not retried beyond the trigger's next
    slot. """
    initial_backoff: timedelta | None
    """1 s when absent. """
    max_backoff: timedelta | None
    """1 hour when absent. """
    multiplier: float
    """At least 1. 2 when absent. """


@dataclass(kw_only=True)
class RetryRunsResponse:
    retried_count: int
    """Each keeps its run id and gets a fresh allowance of attempts. Runs of deleted jobs are left out. """


@dataclass(kw_only=True)
class Run:
    """One occurrence of a trigger, or a record of occurrences that were skipped."""

    run_id: str
    """The same across attempts, so it serves as an idempotency key. """
    job_key: Key | None
    trigger_key: Key | None
    handler: str
    scheduled_time: datetime | None
    """For a record of skips, the first slot, before jitter. """
    state: RunState
    reason: str
    """Why it was cancelled or lost, or its latest error. For a record of skips, one of "paused", "no watcher",
    "backlog", "misfire", "overlap", "calendar", "edit" and "past". """
    attempts: list[Attempt]
    """Oldest first; the latest 20 are kept. """
    ready_time: datetime | None
    """Set while queued: when it may start. """
    deadline: datetime | None
    """Set while executing: when the attempt times out. """
    end_time: datetime | None
    """Set once it has ended. """
    progress: str
    """What the latest Heartbeat reported. """
    skipped: RunSkipped | None
    """Set when the state is RUN_STATE_SKIPPED. """
    tenant: str
    """Its job's tenant, if it has one. """


@dataclass(kw_only=True)
class RunSkipped:
    """Consecutive occurrences that did not run."""

    count: int
    last_scheduled_time: datetime | None
    estimated: bool
    """The count is an estimate, because the range was too long to walk. """
    subject: str
    """What lay behind the reason: what was paused ("group billing"), the calendar's name, the edit ("deleted"),
    or "no node" for a misfire while none was live. """
    by: Stamp | None
    """Who made that pause or edit, and when. """


@dataclass(kw_only=True)
class RunJobResponse:
    run_id: str
    state: RunState
    """RUN_STATE_QUEUED, unless it must wait for an earlier run. A pause of the job or its group does not hold
    it. """


@dataclass(kw_only=True)
class ScheduleJobResponse:
    outcome: EditOutcome
    """EDIT_OUTCOME_UNCHANGED also where nothing will run and no job lives. """
    etag: str
    triggers: list[Trigger]
    """One for each submitted trigger, in order: its key, its state, and its next fire time or `no_fire_reason`.
    """
    begun_run_ids: list[str]
    """Executing runs whose slots the job no longer has. They may finish, and are never delivered again. """


@dataclass(kw_only=True)
class ScheduleJobsResponse:
    results: list[ScheduleJobsResponseResult]
    """One for each request, in order. """


@dataclass(kw_only=True)
class ScheduleJobsResponseResult:
    scheduled: ScheduleJobResponse | None
    refused: Refusal | None


@dataclass(kw_only=True)
class SetHandlerLimitsResponse:
    pass


@dataclass(kw_only=True)
class SetNotificationsResponse:
    outcome: EditOutcome


@dataclass(kw_only=True)
class Stamp:
    """Who did something, and when."""

    actor: str
    """The name of the caller's access token, "CN=NAME" under mutual TLS, "inbox", or "anonymous" on a server
    without tokens. """
    time: datetime | None


@dataclass(kw_only=True)
class Target:
    """What to pause or resume."""

    trigger: Key | None
    job: Key | None
    group: str | None
    """Every trigger whose own group or whose job's group is this, including those added later. """
    handler: str | None
    """No run of this handler starts. Each trigger keeps one run waiting. """
    whole_namespace: bool | None
    """No run in the namespace starts. Each trigger keeps one run waiting. """
    tenant: str | None
    """Every job of this tenant, in all groups and handlers, including those added later. """


@dataclass(kw_only=True)
class Trigger:
    """When to do it: one schedule of one job."""

    key: Key | None
    """Unique in the namespace. A job's only trigger takes the job's key by default; several take "NAME-1",
    "NAME-2"…. """
    cron: CronSchedule | None
    once: OnceSchedule | None
    interval: IntervalSchedule | None
    calendar_interval: CalendarIntervalSchedule | None
    daily_window: DailyWindowSchedule | None
    recurrence: RecurrenceSchedule | None
    start_time: datetime | None
    """No fire is earlier, and intervals count from here. When absent, the time at which the trigger is stored.
    Occurrences between a past start time and now are misfires, unless the request sets `skip_past`. """
    end_time: datetime | None
    """No fire is later. Only cron, daily windows and recurrence rules fire exactly at this time. """
    jitter: timedelta | None
    """Delays each fire by up to this much. The delay depends only on the trigger's key and the slot. """
    calendar: str
    """The name of a calendar of excluded times. """
    misfire: Misfire | None
    priority: int | None
    """Among runs due at the same instant, the higher goes first, but never before another tenant's turn. 5 when
    absent. """
    data: dict[str, str]
    """Laid over the job's data. """
    description: str
    initial: TriggerInitialState | None
    """Input only, for importers. Applies when the trigger is created, and is no part of its definition. """
    job_key: Key | None
    """Output only. """
    state: TriggerState
    """Output only. """
    next_fire_time: datetime | None
    """Output only. Absent when the trigger will not fire again. """
    previous_fire_time: datetime | None
    """Output only. """
    times_triggered: int
    """Output only. """
    error: str
    """Output only. Why the state is TRIGGER_STATE_ERROR. """
    summary: str
    """Output only. The schedule in words. """
    paused: Stamp | None
    """Output only. Set while the trigger itself is paused, as opposed to its job or group. """
    effective_start_time: datetime | None
    """Output only. The instant that intervals count from: `start_time`, the time at which the trigger was
    stored, or the time at which a misfire restarted it. """
    effective_repeat_count: int | None
    """Output only. The repeat count from `effective_start_time`, which a misfire that restarts the interval
    lowers. """
    no_fire_reason: NoFireReason
    """Output only. In the answer to an edit, why the trigger has no next fire time. """
    holds: list[Hold]
    """Output only. In ListTriggers with `include_holds`, the pauses of its groups, its tenant, its handler and
    its namespace. """


@dataclass(kw_only=True)
class TriggerInitialState:
    """How far a trigger had come in another scheduler."""

    paused: bool
    next_fire_time: datetime | None
    """The schedule's first occurrence when absent. """
    previous_fire_time: datetime | None
    times_triggered: int
    effective_start_time: datetime | None
    """The instant that intervals count from, in place of the trigger's start time. """
    effective_repeat_count: int | None
    """In place of the schedule's repeat count. """


@dataclass(kw_only=True)
class UnscheduleJobResponse:
    outcome: EditOutcome
    begun_run_ids: list[str]
    """Runs that were executing. Their workers are asked to stop, and they are never delivered again. """
