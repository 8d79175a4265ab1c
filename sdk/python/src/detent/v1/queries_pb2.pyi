from detent.v1 import edits_pb2 as _edits_pb2
from detent.v1 import incident_pb2 as _incident_pb2
from detent.v1 import job_pb2 as _job_pb2
from detent.v1 import run_pb2 as _run_pb2
from detent.v1 import schedule_pb2 as _schedule_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Cause(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CAUSE_UNSPECIFIED: _ClassVar[Cause]
    CAUSE_RAN: _ClassVar[Cause]
    CAUSE_RUNNING: _ClassVar[Cause]
    CAUSE_NOT_DUE: _ClassVar[Cause]
    CAUSE_PAUSED: _ClassVar[Cause]
    CAUSE_EXCLUDED: _ClassVar[Cause]
    CAUSE_MISFIRED: _ClassVar[Cause]
    CAUSE_OVERLAP: _ClassVar[Cause]
    CAUSE_NO_WATCHER: _ClassVar[Cause]
    CAUSE_WATCHERS_FULL: _ClassVar[Cause]
    CAUSE_LIMITED: _ClassVar[Cause]
    CAUSE_WAITING_TO_RETRY: _ClassVar[Cause]
    CAUSE_FAILED: _ClassVar[Cause]
    CAUSE_DELETED: _ClassVar[Cause]
    CAUSE_RESCHEDULED: _ClassVar[Cause]
    CAUSE_EXPIRED: _ClassVar[Cause]
    CAUSE_NO_LIVE_NODE: _ClassVar[Cause]
    CAUSE_CANCELLED: _ClassVar[Cause]
    CAUSE_LOST: _ClassVar[Cause]
    CAUSE_TRIGGER_ERROR: _ClassVar[Cause]
    CAUSE_DUE: _ClassVar[Cause]
    CAUSE_NOT_SCHEDULED: _ClassVar[Cause]
CAUSE_UNSPECIFIED: Cause
CAUSE_RAN: Cause
CAUSE_RUNNING: Cause
CAUSE_NOT_DUE: Cause
CAUSE_PAUSED: Cause
CAUSE_EXCLUDED: Cause
CAUSE_MISFIRED: Cause
CAUSE_OVERLAP: Cause
CAUSE_NO_WATCHER: Cause
CAUSE_WATCHERS_FULL: Cause
CAUSE_LIMITED: Cause
CAUSE_WAITING_TO_RETRY: Cause
CAUSE_FAILED: Cause
CAUSE_DELETED: Cause
CAUSE_RESCHEDULED: Cause
CAUSE_EXPIRED: Cause
CAUSE_NO_LIVE_NODE: Cause
CAUSE_CANCELLED: Cause
CAUSE_LOST: Cause
CAUSE_TRIGGER_ERROR: Cause
CAUSE_DUE: Cause
CAUSE_NOT_SCHEDULED: Cause

class GetJobRequest(_message.Message):
    __slots__ = ("namespace", "key", "include_status")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_STATUS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    key: _job_pb2.Key
    include_status: bool
    def __init__(self, namespace: _Optional[str] = ..., key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., include_status: bool = ...) -> None: ...

class GetJobResponse(_message.Message):
    __slots__ = ("job", "triggers", "holds", "recent_runs")
    class RecentRun(_message.Message):
        __slots__ = ("run_id", "state", "scheduled_time", "duration", "retrying")
        RUN_ID_FIELD_NUMBER: _ClassVar[int]
        STATE_FIELD_NUMBER: _ClassVar[int]
        SCHEDULED_TIME_FIELD_NUMBER: _ClassVar[int]
        DURATION_FIELD_NUMBER: _ClassVar[int]
        RETRYING_FIELD_NUMBER: _ClassVar[int]
        run_id: str
        state: _run_pb2.RunState
        scheduled_time: _timestamp_pb2.Timestamp
        duration: _duration_pb2.Duration
        retrying: bool
        def __init__(self, run_id: _Optional[str] = ..., state: _Optional[_Union[_run_pb2.RunState, str]] = ..., scheduled_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., retrying: bool = ...) -> None: ...
    JOB_FIELD_NUMBER: _ClassVar[int]
    TRIGGERS_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    RECENT_RUNS_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    triggers: _containers.RepeatedCompositeFieldContainer[_job_pb2.Trigger]
    holds: _containers.RepeatedCompositeFieldContainer[_job_pb2.Hold]
    recent_runs: _containers.RepeatedCompositeFieldContainer[GetJobResponse.RecentRun]
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ..., triggers: _Optional[_Iterable[_Union[_job_pb2.Trigger, _Mapping]]] = ..., holds: _Optional[_Iterable[_Union[_job_pb2.Hold, _Mapping]]] = ..., recent_runs: _Optional[_Iterable[_Union[GetJobResponse.RecentRun, _Mapping]]] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token", "group", "handler", "name_prefix", "include_data", "include_status", "search", "ended", "tenant")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    NAME_PREFIX_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_DATA_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_STATUS_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    group: str
    handler: str
    name_prefix: str
    include_data: bool
    include_status: bool
    search: str
    ended: bool
    tenant: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., group: _Optional[str] = ..., handler: _Optional[str] = ..., name_prefix: _Optional[str] = ..., include_data: bool = ..., include_status: bool = ..., search: _Optional[str] = ..., ended: bool = ..., tenant: _Optional[str] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ("jobs", "next_page_token")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[GetJobResponse]
    next_page_token: str
    def __init__(self, jobs: _Optional[_Iterable[_Union[GetJobResponse, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListTriggersRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token", "group", "handler", "state", "next_fire_after", "next_fire_before", "include_holds", "tenant")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIRE_AFTER_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIRE_BEFORE_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_HOLDS_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    group: str
    handler: str
    state: _job_pb2.TriggerState
    next_fire_after: _timestamp_pb2.Timestamp
    next_fire_before: _timestamp_pb2.Timestamp
    include_holds: bool
    tenant: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., group: _Optional[str] = ..., handler: _Optional[str] = ..., state: _Optional[_Union[_job_pb2.TriggerState, str]] = ..., next_fire_after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., next_fire_before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., include_holds: bool = ..., tenant: _Optional[str] = ...) -> None: ...

class ListTriggersResponse(_message.Message):
    __slots__ = ("triggers", "next_page_token")
    TRIGGERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    triggers: _containers.RepeatedCompositeFieldContainer[_job_pb2.Trigger]
    next_page_token: str
    def __init__(self, triggers: _Optional[_Iterable[_Union[_job_pb2.Trigger, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class PreviewScheduleRequest(_message.Message):
    __slots__ = ("namespace", "trigger", "after", "count")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    trigger: _job_pb2.Trigger
    after: _timestamp_pb2.Timestamp
    count: int
    def __init__(self, namespace: _Optional[str] = ..., trigger: _Optional[_Union[_job_pb2.Trigger, _Mapping]] = ..., after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., count: _Optional[int] = ...) -> None: ...

class PreviewScheduleResponse(_message.Message):
    __slots__ = ("fire_times", "summary")
    FIRE_TIMES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    fire_times: _containers.RepeatedCompositeFieldContainer[_timestamp_pb2.Timestamp]
    summary: str
    def __init__(self, fire_times: _Optional[_Iterable[_Union[_timestamp_pb2.Timestamp, _Mapping]]] = ..., summary: _Optional[str] = ...) -> None: ...

class GetCalendarRequest(_message.Message):
    __slots__ = ("namespace", "name")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class GetCalendarResponse(_message.Message):
    __slots__ = ("calendar",)
    CALENDAR_FIELD_NUMBER: _ClassVar[int]
    calendar: _schedule_pb2.Calendar
    def __init__(self, calendar: _Optional[_Union[_schedule_pb2.Calendar, _Mapping]] = ...) -> None: ...

class ListCalendarsRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListCalendarsResponse(_message.Message):
    __slots__ = ("calendars", "next_page_token")
    CALENDARS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    calendars: _containers.RepeatedCompositeFieldContainer[_schedule_pb2.Calendar]
    next_page_token: str
    def __init__(self, calendars: _Optional[_Iterable[_Union[_schedule_pb2.Calendar, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListGroupsRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token", "paused_only", "name_prefix")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PAUSED_ONLY_FIELD_NUMBER: _ClassVar[int]
    NAME_PREFIX_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    paused_only: bool
    name_prefix: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., paused_only: bool = ..., name_prefix: _Optional[str] = ...) -> None: ...

class ListGroupsResponse(_message.Message):
    __slots__ = ("groups", "next_page_token")
    class Group(_message.Message):
        __slots__ = ("name", "paused")
        NAME_FIELD_NUMBER: _ClassVar[int]
        PAUSED_FIELD_NUMBER: _ClassVar[int]
        name: str
        paused: _job_pb2.Stamp
        def __init__(self, name: _Optional[str] = ..., paused: _Optional[_Union[_job_pb2.Stamp, _Mapping]] = ...) -> None: ...
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[ListGroupsResponse.Group]
    next_page_token: str
    def __init__(self, groups: _Optional[_Iterable[_Union[ListGroupsResponse.Group, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListTenantsRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token", "paused_only", "name_prefix")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PAUSED_ONLY_FIELD_NUMBER: _ClassVar[int]
    NAME_PREFIX_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    paused_only: bool
    name_prefix: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., paused_only: bool = ..., name_prefix: _Optional[str] = ...) -> None: ...

class ListTenantsResponse(_message.Message):
    __slots__ = ("tenants", "next_page_token")
    class Tenant(_message.Message):
        __slots__ = ("name", "paused")
        NAME_FIELD_NUMBER: _ClassVar[int]
        PAUSED_FIELD_NUMBER: _ClassVar[int]
        name: str
        paused: _job_pb2.Stamp
        def __init__(self, name: _Optional[str] = ..., paused: _Optional[_Union[_job_pb2.Stamp, _Mapping]] = ...) -> None: ...
    TENANTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    tenants: _containers.RepeatedCompositeFieldContainer[ListTenantsResponse.Tenant]
    next_page_token: str
    def __init__(self, tenants: _Optional[_Iterable[_Union[ListTenantsResponse.Tenant, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetRunRequest(_message.Message):
    __slots__ = ("namespace", "run_id", "output_cursor")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    run_id: str
    output_cursor: str
    def __init__(self, namespace: _Optional[str] = ..., run_id: _Optional[str] = ..., output_cursor: _Optional[str] = ...) -> None: ...

class GetRunResponse(_message.Message):
    __slots__ = ("run", "output_cursor")
    RUN_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    run: _run_pb2.Run
    output_cursor: str
    def __init__(self, run: _Optional[_Union[_run_pb2.Run, _Mapping]] = ..., output_cursor: _Optional[str] = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token", "job_key", "group", "handler", "states", "ended_after", "ended_before", "count_failures", "tenant")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    ENDED_AFTER_FIELD_NUMBER: _ClassVar[int]
    ENDED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FAILURES_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    job_key: _job_pb2.Key
    group: str
    handler: str
    states: _containers.RepeatedScalarFieldContainer[_run_pb2.RunState]
    ended_after: _timestamp_pb2.Timestamp
    ended_before: _timestamp_pb2.Timestamp
    count_failures: bool
    tenant: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., group: _Optional[str] = ..., handler: _Optional[str] = ..., states: _Optional[_Iterable[_Union[_run_pb2.RunState, str]]] = ..., ended_after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ended_before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., count_failures: bool = ..., tenant: _Optional[str] = ...) -> None: ...

class ListRunsResponse(_message.Message):
    __slots__ = ("runs", "next_page_token", "failures")
    class Failures(_message.Message):
        __slots__ = ("retriable", "lost", "expired", "withdrawn", "capped", "ended_before")
        RETRIABLE_FIELD_NUMBER: _ClassVar[int]
        LOST_FIELD_NUMBER: _ClassVar[int]
        EXPIRED_FIELD_NUMBER: _ClassVar[int]
        WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
        CAPPED_FIELD_NUMBER: _ClassVar[int]
        ENDED_BEFORE_FIELD_NUMBER: _ClassVar[int]
        retriable: int
        lost: int
        expired: int
        withdrawn: int
        capped: bool
        ended_before: _timestamp_pb2.Timestamp
        def __init__(self, retriable: _Optional[int] = ..., lost: _Optional[int] = ..., expired: _Optional[int] = ..., withdrawn: _Optional[int] = ..., capped: bool = ..., ended_before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[_run_pb2.Run]
    next_page_token: str
    failures: ListRunsResponse.Failures
    def __init__(self, runs: _Optional[_Iterable[_Union[_run_pb2.Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., failures: _Optional[_Union[ListRunsResponse.Failures, _Mapping]] = ...) -> None: ...

class ListHandlersRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token", "include_outcomes", "names_beginning")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    NAMES_BEGINNING_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    include_outcomes: bool
    names_beginning: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_outcomes: bool = ..., names_beginning: _Optional[str] = ...) -> None: ...

class ListHandlersResponse(_message.Message):
    __slots__ = ("handlers", "next_page_token")
    class Handler(_message.Message):
        __slots__ = ("name", "limits", "paused", "watchers", "capacity", "executing", "backlog", "backlog_is_capped", "oldest_ready_time", "outcomes")
        NAME_FIELD_NUMBER: _ClassVar[int]
        LIMITS_FIELD_NUMBER: _ClassVar[int]
        PAUSED_FIELD_NUMBER: _ClassVar[int]
        WATCHERS_FIELD_NUMBER: _ClassVar[int]
        CAPACITY_FIELD_NUMBER: _ClassVar[int]
        EXECUTING_FIELD_NUMBER: _ClassVar[int]
        BACKLOG_FIELD_NUMBER: _ClassVar[int]
        BACKLOG_IS_CAPPED_FIELD_NUMBER: _ClassVar[int]
        OLDEST_READY_TIME_FIELD_NUMBER: _ClassVar[int]
        OUTCOMES_FIELD_NUMBER: _ClassVar[int]
        name: str
        limits: _edits_pb2.HandlerLimits
        paused: _job_pb2.Stamp
        watchers: int
        capacity: int
        executing: int
        backlog: int
        backlog_is_capped: bool
        oldest_ready_time: _timestamp_pb2.Timestamp
        outcomes: ListHandlersResponse.Outcomes
        def __init__(self, name: _Optional[str] = ..., limits: _Optional[_Union[_edits_pb2.HandlerLimits, _Mapping]] = ..., paused: _Optional[_Union[_job_pb2.Stamp, _Mapping]] = ..., watchers: _Optional[int] = ..., capacity: _Optional[int] = ..., executing: _Optional[int] = ..., backlog: _Optional[int] = ..., backlog_is_capped: bool = ..., oldest_ready_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., outcomes: _Optional[_Union[ListHandlersResponse.Outcomes, _Mapping]] = ...) -> None: ...
    class Outcomes(_message.Message):
        __slots__ = ("retrying", "failed", "last_failure_time", "last_success_time")
        RETRYING_FIELD_NUMBER: _ClassVar[int]
        FAILED_FIELD_NUMBER: _ClassVar[int]
        LAST_FAILURE_TIME_FIELD_NUMBER: _ClassVar[int]
        LAST_SUCCESS_TIME_FIELD_NUMBER: _ClassVar[int]
        retrying: int
        failed: int
        last_failure_time: _timestamp_pb2.Timestamp
        last_success_time: _timestamp_pb2.Timestamp
        def __init__(self, retrying: _Optional[int] = ..., failed: _Optional[int] = ..., last_failure_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_success_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
    HANDLERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    handlers: _containers.RepeatedCompositeFieldContainer[ListHandlersResponse.Handler]
    next_page_token: str
    def __init__(self, handlers: _Optional[_Iterable[_Union[ListHandlersResponse.Handler, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListWatchersRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListWatchersResponse(_message.Message):
    __slots__ = ("watchers", "next_page_token")
    class Watcher(_message.Message):
        __slots__ = ("watcher_id", "worker", "node", "handlers", "capacity", "executing", "connect_time")
        WATCHER_ID_FIELD_NUMBER: _ClassVar[int]
        WORKER_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        HANDLERS_FIELD_NUMBER: _ClassVar[int]
        CAPACITY_FIELD_NUMBER: _ClassVar[int]
        EXECUTING_FIELD_NUMBER: _ClassVar[int]
        CONNECT_TIME_FIELD_NUMBER: _ClassVar[int]
        watcher_id: int
        worker: str
        node: str
        handlers: _containers.RepeatedScalarFieldContainer[str]
        capacity: int
        executing: int
        connect_time: _timestamp_pb2.Timestamp
        def __init__(self, watcher_id: _Optional[int] = ..., worker: _Optional[str] = ..., node: _Optional[str] = ..., handlers: _Optional[_Iterable[str]] = ..., capacity: _Optional[int] = ..., executing: _Optional[int] = ..., connect_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
    WATCHERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    watchers: _containers.RepeatedCompositeFieldContainer[ListWatchersResponse.Watcher]
    next_page_token: str
    def __init__(self, watchers: _Optional[_Iterable[_Union[ListWatchersResponse.Watcher, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListNodesRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class ListNodesResponse(_message.Message):
    __slots__ = ("nodes", "dead_nodes")
    class Node(_message.Message):
        __slots__ = ("name", "version", "start_time", "check_in_time", "live", "clock_offset")
        NAME_FIELD_NUMBER: _ClassVar[int]
        VERSION_FIELD_NUMBER: _ClassVar[int]
        START_TIME_FIELD_NUMBER: _ClassVar[int]
        CHECK_IN_TIME_FIELD_NUMBER: _ClassVar[int]
        LIVE_FIELD_NUMBER: _ClassVar[int]
        CLOCK_OFFSET_FIELD_NUMBER: _ClassVar[int]
        name: str
        version: str
        start_time: _timestamp_pb2.Timestamp
        check_in_time: _timestamp_pb2.Timestamp
        live: bool
        clock_offset: _duration_pb2.Duration
        def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., check_in_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., live: bool = ..., clock_offset: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...
    NODES_FIELD_NUMBER: _ClassVar[int]
    DEAD_NODES_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[ListNodesResponse.Node]
    dead_nodes: _containers.RepeatedCompositeFieldContainer[ListNodesResponse.Node]
    def __init__(self, nodes: _Optional[_Iterable[_Union[ListNodesResponse.Node, _Mapping]]] = ..., dead_nodes: _Optional[_Iterable[_Union[ListNodesResponse.Node, _Mapping]]] = ...) -> None: ...

class ListNamespacesRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "include_caller")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_CALLER_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    include_caller: bool
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_caller: bool = ...) -> None: ...

class ListNamespacesResponse(_message.Message):
    __slots__ = ("namespaces", "next_page_token", "caller", "now")
    class Caller(_message.Message):
        __slots__ = ("actor", "methods", "namespaces")
        ACTOR_FIELD_NUMBER: _ClassVar[int]
        METHODS_FIELD_NUMBER: _ClassVar[int]
        NAMESPACES_FIELD_NUMBER: _ClassVar[int]
        actor: str
        methods: _containers.RepeatedScalarFieldContainer[str]
        namespaces: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, actor: _Optional[str] = ..., methods: _Optional[_Iterable[str]] = ..., namespaces: _Optional[_Iterable[str]] = ...) -> None: ...
    class Namespace(_message.Message):
        __slots__ = ("name", "paused")
        NAME_FIELD_NUMBER: _ClassVar[int]
        PAUSED_FIELD_NUMBER: _ClassVar[int]
        name: str
        paused: _job_pb2.Stamp
        def __init__(self, name: _Optional[str] = ..., paused: _Optional[_Union[_job_pb2.Stamp, _Mapping]] = ...) -> None: ...
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    namespaces: _containers.RepeatedCompositeFieldContainer[ListNamespacesResponse.Namespace]
    next_page_token: str
    caller: ListNamespacesResponse.Caller
    now: _timestamp_pb2.Timestamp
    def __init__(self, namespaces: _Optional[_Iterable[_Union[ListNamespacesResponse.Namespace, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., caller: _Optional[_Union[ListNamespacesResponse.Caller, _Mapping]] = ..., now: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class GetStatsRequest(_message.Message):
    __slots__ = ("namespace", "window", "coming_group", "coming_handler")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    COMING_GROUP_FIELD_NUMBER: _ClassVar[int]
    COMING_HANDLER_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    window: _duration_pb2.Duration
    coming_group: str
    coming_handler: str
    def __init__(self, namespace: _Optional[str] = ..., window: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., coming_group: _Optional[str] = ..., coming_handler: _Optional[str] = ...) -> None: ...

class GetStatsResponse(_message.Message):
    __slots__ = ("now", "step", "past", "coming")
    class Past(_message.Message):
        __slots__ = ("start_time", "fired", "succeeded", "failed", "skipped", "mean_lateness", "max_lateness", "backlog")
        START_TIME_FIELD_NUMBER: _ClassVar[int]
        FIRED_FIELD_NUMBER: _ClassVar[int]
        SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
        FAILED_FIELD_NUMBER: _ClassVar[int]
        SKIPPED_FIELD_NUMBER: _ClassVar[int]
        MEAN_LATENESS_FIELD_NUMBER: _ClassVar[int]
        MAX_LATENESS_FIELD_NUMBER: _ClassVar[int]
        BACKLOG_FIELD_NUMBER: _ClassVar[int]
        start_time: _timestamp_pb2.Timestamp
        fired: int
        succeeded: int
        failed: int
        skipped: int
        mean_lateness: _duration_pb2.Duration
        max_lateness: _duration_pb2.Duration
        backlog: int
        def __init__(self, start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., fired: _Optional[int] = ..., succeeded: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ..., mean_lateness: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., max_lateness: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., backlog: _Optional[int] = ...) -> None: ...
    class Coming(_message.Message):
        __slots__ = ("start_time", "triggers", "capped")
        START_TIME_FIELD_NUMBER: _ClassVar[int]
        TRIGGERS_FIELD_NUMBER: _ClassVar[int]
        CAPPED_FIELD_NUMBER: _ClassVar[int]
        start_time: _timestamp_pb2.Timestamp
        triggers: int
        capped: bool
        def __init__(self, start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., triggers: _Optional[int] = ..., capped: bool = ...) -> None: ...
    NOW_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    PAST_FIELD_NUMBER: _ClassVar[int]
    COMING_FIELD_NUMBER: _ClassVar[int]
    now: _timestamp_pb2.Timestamp
    step: _duration_pb2.Duration
    past: _containers.RepeatedCompositeFieldContainer[GetStatsResponse.Past]
    coming: _containers.RepeatedCompositeFieldContainer[GetStatsResponse.Coming]
    def __init__(self, now: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., step: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., past: _Optional[_Iterable[_Union[GetStatsResponse.Past, _Mapping]]] = ..., coming: _Optional[_Iterable[_Union[GetStatsResponse.Coming, _Mapping]]] = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("namespace", "key", "at")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    key: _job_pb2.Key
    at: _timestamp_pb2.Timestamp
    def __init__(self, namespace: _Optional[str] = ..., key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ExplainResponse(_message.Message):
    __slots__ = ("cause", "summary", "evidence", "next_step", "run_id", "incidents")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    NEXT_STEP_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    INCIDENTS_FIELD_NUMBER: _ClassVar[int]
    cause: Cause
    summary: str
    evidence: _containers.RepeatedScalarFieldContainer[str]
    next_step: str
    run_id: str
    incidents: _containers.RepeatedCompositeFieldContainer[_incident_pb2.Incident]
    def __init__(self, cause: _Optional[_Union[Cause, str]] = ..., summary: _Optional[str] = ..., evidence: _Optional[_Iterable[str]] = ..., next_step: _Optional[str] = ..., run_id: _Optional[str] = ..., incidents: _Optional[_Iterable[_Union[_incident_pb2.Incident, _Mapping]]] = ...) -> None: ...

class DiagnoseRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class DiagnoseResponse(_message.Message):
    __slots__ = ("checks",)
    class Check(_message.Message):
        __slots__ = ("name", "healthy", "finding", "remedy")
        NAME_FIELD_NUMBER: _ClassVar[int]
        HEALTHY_FIELD_NUMBER: _ClassVar[int]
        FINDING_FIELD_NUMBER: _ClassVar[int]
        REMEDY_FIELD_NUMBER: _ClassVar[int]
        name: str
        healthy: bool
        finding: str
        remedy: str
        def __init__(self, name: _Optional[str] = ..., healthy: bool = ..., finding: _Optional[str] = ..., remedy: _Optional[str] = ...) -> None: ...
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    checks: _containers.RepeatedCompositeFieldContainer[DiagnoseResponse.Check]
    def __init__(self, checks: _Optional[_Iterable[_Union[DiagnoseResponse.Check, _Mapping]]] = ...) -> None: ...
