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

class EditOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EDIT_OUTCOME_UNSPECIFIED: _ClassVar[EditOutcome]
    EDIT_OUTCOME_CREATED: _ClassVar[EditOutcome]
    EDIT_OUTCOME_UPDATED: _ClassVar[EditOutcome]
    EDIT_OUTCOME_DELETED: _ClassVar[EditOutcome]
    EDIT_OUTCOME_UNCHANGED: _ClassVar[EditOutcome]
    EDIT_OUTCOME_STALE: _ClassVar[EditOutcome]
EDIT_OUTCOME_UNSPECIFIED: EditOutcome
EDIT_OUTCOME_CREATED: EditOutcome
EDIT_OUTCOME_UPDATED: EditOutcome
EDIT_OUTCOME_DELETED: EditOutcome
EDIT_OUTCOME_UNCHANGED: EditOutcome
EDIT_OUTCOME_STALE: EditOutcome

class ScheduleJobRequest(_message.Message):
    __slots__ = ("namespace", "job", "triggers", "replace", "skip_past", "request_id", "etag", "version", "run_forgotten")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    TRIGGERS_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    SKIP_PAST_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RUN_FORGOTTEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    job: _job_pb2.Job
    triggers: _containers.RepeatedCompositeFieldContainer[_job_pb2.Trigger]
    replace: bool
    skip_past: bool
    request_id: str
    etag: str
    version: int
    run_forgotten: bool
    def __init__(self, namespace: _Optional[str] = ..., job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ..., triggers: _Optional[_Iterable[_Union[_job_pb2.Trigger, _Mapping]]] = ..., replace: bool = ..., skip_past: bool = ..., request_id: _Optional[str] = ..., etag: _Optional[str] = ..., version: _Optional[int] = ..., run_forgotten: bool = ...) -> None: ...

class ScheduleJobResponse(_message.Message):
    __slots__ = ("outcome", "etag", "triggers", "begun_run_ids")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    TRIGGERS_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    etag: str
    triggers: _containers.RepeatedCompositeFieldContainer[_job_pb2.Trigger]
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., etag: _Optional[str] = ..., triggers: _Optional[_Iterable[_Union[_job_pb2.Trigger, _Mapping]]] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class ScheduleJobsRequest(_message.Message):
    __slots__ = ("namespace", "requests", "independent", "validate_only", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    INDEPENDENT_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    requests: _containers.RepeatedCompositeFieldContainer[ScheduleJobRequest]
    independent: bool
    validate_only: bool
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., requests: _Optional[_Iterable[_Union[ScheduleJobRequest, _Mapping]]] = ..., independent: bool = ..., validate_only: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class ScheduleJobsResponse(_message.Message):
    __slots__ = ("results",)
    class Result(_message.Message):
        __slots__ = ("scheduled", "refused")
        SCHEDULED_FIELD_NUMBER: _ClassVar[int]
        REFUSED_FIELD_NUMBER: _ClassVar[int]
        scheduled: ScheduleJobResponse
        refused: Refusal
        def __init__(self, scheduled: _Optional[_Union[ScheduleJobResponse, _Mapping]] = ..., refused: _Optional[_Union[Refusal, _Mapping]] = ...) -> None: ...
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[ScheduleJobsResponse.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[ScheduleJobsResponse.Result, _Mapping]]] = ...) -> None: ...

class Refusal(_message.Message):
    __slots__ = ("code", "reason", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    reason: str
    message: str
    def __init__(self, code: _Optional[int] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class AddTriggerRequest(_message.Message):
    __slots__ = ("namespace", "job_key", "trigger", "request_id", "etag", "version", "run_forgotten")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RUN_FORGOTTEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    job_key: _job_pb2.Key
    trigger: _job_pb2.Trigger
    request_id: str
    etag: str
    version: int
    run_forgotten: bool
    def __init__(self, namespace: _Optional[str] = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., trigger: _Optional[_Union[_job_pb2.Trigger, _Mapping]] = ..., request_id: _Optional[str] = ..., etag: _Optional[str] = ..., version: _Optional[int] = ..., run_forgotten: bool = ...) -> None: ...

class AddTriggerResponse(_message.Message):
    __slots__ = ("outcome", "etag", "trigger")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    etag: str
    trigger: _job_pb2.Trigger
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., etag: _Optional[str] = ..., trigger: _Optional[_Union[_job_pb2.Trigger, _Mapping]] = ...) -> None: ...

class RescheduleJobRequest(_message.Message):
    __slots__ = ("namespace", "trigger_key", "trigger", "request_id", "etag", "version", "run_forgotten")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_KEY_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RUN_FORGOTTEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    trigger_key: _job_pb2.Key
    trigger: _job_pb2.Trigger
    request_id: str
    etag: str
    version: int
    run_forgotten: bool
    def __init__(self, namespace: _Optional[str] = ..., trigger_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., trigger: _Optional[_Union[_job_pb2.Trigger, _Mapping]] = ..., request_id: _Optional[str] = ..., etag: _Optional[str] = ..., version: _Optional[int] = ..., run_forgotten: bool = ...) -> None: ...

class RescheduleJobResponse(_message.Message):
    __slots__ = ("outcome", "etag", "trigger", "begun_run_ids")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    etag: str
    trigger: _job_pb2.Trigger
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., etag: _Optional[str] = ..., trigger: _Optional[_Union[_job_pb2.Trigger, _Mapping]] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class UnscheduleJobRequest(_message.Message):
    __slots__ = ("namespace", "trigger_key", "request_id", "etag", "version")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_KEY_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    trigger_key: _job_pb2.Key
    request_id: str
    etag: str
    version: int
    def __init__(self, namespace: _Optional[str] = ..., trigger_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., request_id: _Optional[str] = ..., etag: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class UnscheduleJobResponse(_message.Message):
    __slots__ = ("outcome", "begun_run_ids")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class DeleteJobRequest(_message.Message):
    __slots__ = ("namespace", "key", "request_id", "etag", "version")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    key: _job_pb2.Key
    request_id: str
    etag: str
    version: int
    def __init__(self, namespace: _Optional[str] = ..., key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., request_id: _Optional[str] = ..., etag: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class DeleteJobResponse(_message.Message):
    __slots__ = ("outcome", "begun_run_ids")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class RunJobRequest(_message.Message):
    __slots__ = ("namespace", "key", "data", "request_id")
    class DataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    key: _job_pb2.Key
    data: _containers.ScalarMap[str, str]
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., data: _Optional[_Mapping[str, str]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RunJobResponse(_message.Message):
    __slots__ = ("run_id", "state")
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    state: _run_pb2.RunState
    def __init__(self, run_id: _Optional[str] = ..., state: _Optional[_Union[_run_pb2.RunState, str]] = ...) -> None: ...

class BackfillTriggerRequest(_message.Message):
    __slots__ = ("namespace", "trigger_key", "start_time", "end_time", "request_id", "run_forgotten")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_KEY_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_FORGOTTEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    trigger_key: _job_pb2.Key
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    request_id: str
    run_forgotten: bool
    def __init__(self, namespace: _Optional[str] = ..., trigger_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., request_id: _Optional[str] = ..., run_forgotten: bool = ...) -> None: ...

class BackfillTriggerResponse(_message.Message):
    __slots__ = ("run_ids", "forgotten_count")
    RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    FORGOTTEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    run_ids: _containers.RepeatedScalarFieldContainer[str]
    forgotten_count: int
    def __init__(self, run_ids: _Optional[_Iterable[str]] = ..., forgotten_count: _Optional[int] = ...) -> None: ...

class ResetTriggerRequest(_message.Message):
    __slots__ = ("namespace", "trigger_key", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_KEY_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    trigger_key: _job_pb2.Key
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., trigger_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ResetTriggerResponse(_message.Message):
    __slots__ = ("trigger",)
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    trigger: _job_pb2.Trigger
    def __init__(self, trigger: _Optional[_Union[_job_pb2.Trigger, _Mapping]] = ...) -> None: ...

class PauseRequest(_message.Message):
    __slots__ = ("namespace", "target", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    target: _job_pb2.Target
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., target: _Optional[_Union[_job_pb2.Target, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class PauseResponse(_message.Message):
    __slots__ = ("outcome", "begun_run_ids")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class ResumeRequest(_message.Message):
    __slots__ = ("namespace", "target", "all", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ALL_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    target: _job_pb2.Target
    all: bool
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., target: _Optional[_Union[_job_pb2.Target, _Mapping]] = ..., all: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class ResumeResponse(_message.Message):
    __slots__ = ("outcome", "triggers")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    TRIGGERS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    triggers: _containers.RepeatedCompositeFieldContainer[_job_pb2.Trigger]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., triggers: _Optional[_Iterable[_Union[_job_pb2.Trigger, _Mapping]]] = ...) -> None: ...

class DeleteGroupRequest(_message.Message):
    __slots__ = ("namespace", "group", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    group: str
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., group: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteGroupResponse(_message.Message):
    __slots__ = ("deleted_count", "begun_run_ids")
    DELETED_COUNT_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    deleted_count: int
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, deleted_count: _Optional[int] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class DeleteTenantRequest(_message.Message):
    __slots__ = ("namespace", "tenant", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    tenant: str
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., tenant: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteTenantResponse(_message.Message):
    __slots__ = ("deleted_count", "begun_run_ids")
    DELETED_COUNT_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    deleted_count: int
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, deleted_count: _Optional[int] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class ReplaceGroupRequest(_message.Message):
    __slots__ = ("namespace", "group", "jobs", "skip_past", "request_id", "version")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    SKIP_PAST_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    group: str
    jobs: _containers.RepeatedCompositeFieldContainer[ScheduleJobRequest]
    skip_past: bool
    request_id: str
    version: int
    def __init__(self, namespace: _Optional[str] = ..., group: _Optional[str] = ..., jobs: _Optional[_Iterable[_Union[ScheduleJobRequest, _Mapping]]] = ..., skip_past: bool = ..., request_id: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class ReplaceGroupResponse(_message.Message):
    __slots__ = ("outcome", "jobs", "deleted_count", "begun_run_ids")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    DELETED_COUNT_FIELD_NUMBER: _ClassVar[int]
    BEGUN_RUN_IDS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    jobs: _containers.RepeatedCompositeFieldContainer[ScheduleJobResponse]
    deleted_count: int
    begun_run_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., jobs: _Optional[_Iterable[_Union[ScheduleJobResponse, _Mapping]]] = ..., deleted_count: _Optional[int] = ..., begun_run_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class PutCalendarRequest(_message.Message):
    __slots__ = ("namespace", "calendar", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CALENDAR_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    calendar: _schedule_pb2.Calendar
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., calendar: _Optional[_Union[_schedule_pb2.Calendar, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class PutCalendarResponse(_message.Message):
    __slots__ = ("outcome", "moved_count", "stranded_trigger_keys")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    MOVED_COUNT_FIELD_NUMBER: _ClassVar[int]
    STRANDED_TRIGGER_KEYS_FIELD_NUMBER: _ClassVar[int]
    outcome: EditOutcome
    moved_count: int
    stranded_trigger_keys: _containers.RepeatedCompositeFieldContainer[_job_pb2.Key]
    def __init__(self, outcome: _Optional[_Union[EditOutcome, str]] = ..., moved_count: _Optional[int] = ..., stranded_trigger_keys: _Optional[_Iterable[_Union[_job_pb2.Key, _Mapping]]] = ...) -> None: ...

class DeleteCalendarRequest(_message.Message):
    __slots__ = ("namespace", "name", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteCalendarResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class HandlerLimits(_message.Message):
    __slots__ = ("max_concurrency", "rate", "rate_period", "max_concurrency_per_tenant", "rate_per_tenant")
    MAX_CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    RATE_PERIOD_FIELD_NUMBER: _ClassVar[int]
    MAX_CONCURRENCY_PER_TENANT_FIELD_NUMBER: _ClassVar[int]
    RATE_PER_TENANT_FIELD_NUMBER: _ClassVar[int]
    max_concurrency: int
    rate: int
    rate_period: _duration_pb2.Duration
    max_concurrency_per_tenant: int
    rate_per_tenant: int
    def __init__(self, max_concurrency: _Optional[int] = ..., rate: _Optional[int] = ..., rate_period: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., max_concurrency_per_tenant: _Optional[int] = ..., rate_per_tenant: _Optional[int] = ...) -> None: ...

class SetHandlerLimitsRequest(_message.Message):
    __slots__ = ("namespace", "handler", "limits", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    handler: str
    limits: HandlerLimits
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., handler: _Optional[str] = ..., limits: _Optional[_Union[HandlerLimits, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SetHandlerLimitsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CancelRunRequest(_message.Message):
    __slots__ = ("namespace", "run_id", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    run_id: str
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., run_id: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class CancelRunResponse(_message.Message):
    __slots__ = ("state",)
    STATE_FIELD_NUMBER: _ClassVar[int]
    state: _run_pb2.RunState
    def __init__(self, state: _Optional[_Union[_run_pb2.RunState, str]] = ...) -> None: ...

class RetryRunsRequest(_message.Message):
    __slots__ = ("namespace", "run_id", "all_failed", "job_key", "group", "handler", "ended_after", "ended_before", "request_id", "tenant")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    ALL_FAILED_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    ENDED_AFTER_FIELD_NUMBER: _ClassVar[int]
    ENDED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    run_id: str
    all_failed: bool
    job_key: _job_pb2.Key
    group: str
    handler: str
    ended_after: _timestamp_pb2.Timestamp
    ended_before: _timestamp_pb2.Timestamp
    request_id: str
    tenant: str
    def __init__(self, namespace: _Optional[str] = ..., run_id: _Optional[str] = ..., all_failed: bool = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., group: _Optional[str] = ..., handler: _Optional[str] = ..., ended_after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ended_before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., request_id: _Optional[str] = ..., tenant: _Optional[str] = ...) -> None: ...

class RetryRunsResponse(_message.Message):
    __slots__ = ("retried_count",)
    RETRIED_COUNT_FIELD_NUMBER: _ClassVar[int]
    retried_count: int
    def __init__(self, retried_count: _Optional[int] = ...) -> None: ...

class InboxCommand(_message.Message):
    __slots__ = ("schedule_job", "add_trigger", "reschedule_job", "unschedule_job", "delete_job", "delete_group", "replace_group", "pause", "resume", "run_job", "delete_tenant")
    SCHEDULE_JOB_FIELD_NUMBER: _ClassVar[int]
    ADD_TRIGGER_FIELD_NUMBER: _ClassVar[int]
    RESCHEDULE_JOB_FIELD_NUMBER: _ClassVar[int]
    UNSCHEDULE_JOB_FIELD_NUMBER: _ClassVar[int]
    DELETE_JOB_FIELD_NUMBER: _ClassVar[int]
    DELETE_GROUP_FIELD_NUMBER: _ClassVar[int]
    REPLACE_GROUP_FIELD_NUMBER: _ClassVar[int]
    PAUSE_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    RUN_JOB_FIELD_NUMBER: _ClassVar[int]
    DELETE_TENANT_FIELD_NUMBER: _ClassVar[int]
    schedule_job: ScheduleJobRequest
    add_trigger: AddTriggerRequest
    reschedule_job: RescheduleJobRequest
    unschedule_job: UnscheduleJobRequest
    delete_job: DeleteJobRequest
    delete_group: DeleteGroupRequest
    replace_group: ReplaceGroupRequest
    pause: PauseRequest
    resume: ResumeRequest
    run_job: RunJobRequest
    delete_tenant: DeleteTenantRequest
    def __init__(self, schedule_job: _Optional[_Union[ScheduleJobRequest, _Mapping]] = ..., add_trigger: _Optional[_Union[AddTriggerRequest, _Mapping]] = ..., reschedule_job: _Optional[_Union[RescheduleJobRequest, _Mapping]] = ..., unschedule_job: _Optional[_Union[UnscheduleJobRequest, _Mapping]] = ..., delete_job: _Optional[_Union[DeleteJobRequest, _Mapping]] = ..., delete_group: _Optional[_Union[DeleteGroupRequest, _Mapping]] = ..., replace_group: _Optional[_Union[ReplaceGroupRequest, _Mapping]] = ..., pause: _Optional[_Union[PauseRequest, _Mapping]] = ..., resume: _Optional[_Union[ResumeRequest, _Mapping]] = ..., run_job: _Optional[_Union[RunJobRequest, _Mapping]] = ..., delete_tenant: _Optional[_Union[DeleteTenantRequest, _Mapping]] = ...) -> None: ...
