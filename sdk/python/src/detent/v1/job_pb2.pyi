from detent.v1 import schedule_pb2 as _schedule_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class OverlapPolicy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OVERLAP_POLICY_UNSPECIFIED: _ClassVar[OverlapPolicy]
    OVERLAP_POLICY_ALLOW: _ClassVar[OverlapPolicy]
    OVERLAP_POLICY_SKIP: _ClassVar[OverlapPolicy]
    OVERLAP_POLICY_QUEUE_ONE: _ClassVar[OverlapPolicy]
    OVERLAP_POLICY_CANCEL_EARLIER: _ClassVar[OverlapPolicy]

class NoFireReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    NO_FIRE_REASON_UNSPECIFIED: _ClassVar[NoFireReason]
    NO_FIRE_REASON_SPENT: _ClassVar[NoFireReason]
    NO_FIRE_REASON_ENDED_BY_HANDLER: _ClassVar[NoFireReason]
    NO_FIRE_REASON_PAST: _ClassVar[NoFireReason]
    NO_FIRE_REASON_FORGOTTEN: _ClassVar[NoFireReason]
    NO_FIRE_REASON_ERROR: _ClassVar[NoFireReason]

class TriggerState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TRIGGER_STATE_UNSPECIFIED: _ClassVar[TriggerState]
    TRIGGER_STATE_WAITING: _ClassVar[TriggerState]
    TRIGGER_STATE_ACQUIRED: _ClassVar[TriggerState]
    TRIGGER_STATE_BLOCKED: _ClassVar[TriggerState]
    TRIGGER_STATE_PAUSED: _ClassVar[TriggerState]
    TRIGGER_STATE_COMPLETE: _ClassVar[TriggerState]
    TRIGGER_STATE_ERROR: _ClassVar[TriggerState]
OVERLAP_POLICY_UNSPECIFIED: OverlapPolicy
OVERLAP_POLICY_ALLOW: OverlapPolicy
OVERLAP_POLICY_SKIP: OverlapPolicy
OVERLAP_POLICY_QUEUE_ONE: OverlapPolicy
OVERLAP_POLICY_CANCEL_EARLIER: OverlapPolicy
NO_FIRE_REASON_UNSPECIFIED: NoFireReason
NO_FIRE_REASON_SPENT: NoFireReason
NO_FIRE_REASON_ENDED_BY_HANDLER: NoFireReason
NO_FIRE_REASON_PAST: NoFireReason
NO_FIRE_REASON_FORGOTTEN: NoFireReason
NO_FIRE_REASON_ERROR: NoFireReason
TRIGGER_STATE_UNSPECIFIED: TriggerState
TRIGGER_STATE_WAITING: TriggerState
TRIGGER_STATE_ACQUIRED: TriggerState
TRIGGER_STATE_BLOCKED: TriggerState
TRIGGER_STATE_PAUSED: TriggerState
TRIGGER_STATE_COMPLETE: TriggerState
TRIGGER_STATE_ERROR: TriggerState

class Key(_message.Message):
    __slots__ = ("group", "name")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    group: str
    name: str
    def __init__(self, group: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("key", "handler", "data", "payload", "description", "durable", "retry", "timeout", "deliver_within", "at_most_once", "overlap", "managed_by", "incidents", "tenant", "etag", "version", "paused", "edited")
    class DataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    KEY_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    DURABLE_FIELD_NUMBER: _ClassVar[int]
    RETRY_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    DELIVER_WITHIN_FIELD_NUMBER: _ClassVar[int]
    AT_MOST_ONCE_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    MANAGED_BY_FIELD_NUMBER: _ClassVar[int]
    INCIDENTS_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    EDITED_FIELD_NUMBER: _ClassVar[int]
    key: Key
    handler: str
    data: _containers.ScalarMap[str, str]
    payload: bytes
    description: str
    durable: bool
    retry: RetryPolicy
    timeout: _duration_pb2.Duration
    deliver_within: _duration_pb2.Duration
    at_most_once: bool
    overlap: OverlapPolicy
    managed_by: str
    incidents: IncidentPolicy
    tenant: str
    etag: str
    version: int
    paused: Stamp
    edited: Stamp
    def __init__(self, key: _Optional[_Union[Key, _Mapping]] = ..., handler: _Optional[str] = ..., data: _Optional[_Mapping[str, str]] = ..., payload: _Optional[bytes] = ..., description: _Optional[str] = ..., durable: bool = ..., retry: _Optional[_Union[RetryPolicy, _Mapping]] = ..., timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., deliver_within: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., at_most_once: bool = ..., overlap: _Optional[_Union[OverlapPolicy, str]] = ..., managed_by: _Optional[str] = ..., incidents: _Optional[_Union[IncidentPolicy, _Mapping]] = ..., tenant: _Optional[str] = ..., etag: _Optional[str] = ..., version: _Optional[int] = ..., paused: _Optional[_Union[Stamp, _Mapping]] = ..., edited: _Optional[_Union[Stamp, _Mapping]] = ...) -> None: ...

class RetryPolicy(_message.Message):
    __slots__ = ("max_attempts", "initial_backoff", "max_backoff", "multiplier")
    MAX_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    INITIAL_BACKOFF_FIELD_NUMBER: _ClassVar[int]
    MAX_BACKOFF_FIELD_NUMBER: _ClassVar[int]
    MULTIPLIER_FIELD_NUMBER: _ClassVar[int]
    max_attempts: int
    initial_backoff: _duration_pb2.Duration
    max_backoff: _duration_pb2.Duration
    multiplier: float
    def __init__(self, max_attempts: _Optional[int] = ..., initial_backoff: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., max_backoff: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., multiplier: _Optional[float] = ...) -> None: ...

class IncidentPolicy(_message.Message):
    __slots__ = ("grace", "failures_in_a_row", "last_success_metric")
    GRACE_FIELD_NUMBER: _ClassVar[int]
    FAILURES_IN_A_ROW_FIELD_NUMBER: _ClassVar[int]
    LAST_SUCCESS_METRIC_FIELD_NUMBER: _ClassVar[int]
    grace: _duration_pb2.Duration
    failures_in_a_row: int
    last_success_metric: bool
    def __init__(self, grace: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., failures_in_a_row: _Optional[int] = ..., last_success_metric: bool = ...) -> None: ...

class Trigger(_message.Message):
    __slots__ = ("key", "cron", "once", "interval", "calendar_interval", "daily_window", "recurrence", "start_time", "end_time", "jitter", "calendar", "misfire", "priority", "data", "description", "initial", "job_key", "state", "next_fire_time", "previous_fire_time", "times_triggered", "error", "summary", "paused", "effective_start_time", "effective_repeat_count", "no_fire_reason", "holds")
    class DataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class InitialState(_message.Message):
        __slots__ = ("paused", "next_fire_time", "previous_fire_time", "times_triggered", "effective_start_time", "effective_repeat_count")
        PAUSED_FIELD_NUMBER: _ClassVar[int]
        NEXT_FIRE_TIME_FIELD_NUMBER: _ClassVar[int]
        PREVIOUS_FIRE_TIME_FIELD_NUMBER: _ClassVar[int]
        TIMES_TRIGGERED_FIELD_NUMBER: _ClassVar[int]
        EFFECTIVE_START_TIME_FIELD_NUMBER: _ClassVar[int]
        EFFECTIVE_REPEAT_COUNT_FIELD_NUMBER: _ClassVar[int]
        paused: bool
        next_fire_time: _timestamp_pb2.Timestamp
        previous_fire_time: _timestamp_pb2.Timestamp
        times_triggered: int
        effective_start_time: _timestamp_pb2.Timestamp
        effective_repeat_count: int
        def __init__(self, paused: bool = ..., next_fire_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., previous_fire_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., times_triggered: _Optional[int] = ..., effective_start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., effective_repeat_count: _Optional[int] = ...) -> None: ...
    KEY_FIELD_NUMBER: _ClassVar[int]
    CRON_FIELD_NUMBER: _ClassVar[int]
    ONCE_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    CALENDAR_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    DAILY_WINDOW_FIELD_NUMBER: _ClassVar[int]
    RECURRENCE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    JITTER_FIELD_NUMBER: _ClassVar[int]
    CALENDAR_FIELD_NUMBER: _ClassVar[int]
    MISFIRE_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    INITIAL_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_FIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    TIMES_TRIGGERED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_START_TIME_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_REPEAT_COUNT_FIELD_NUMBER: _ClassVar[int]
    NO_FIRE_REASON_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    key: Key
    cron: _schedule_pb2.CronSchedule
    once: _schedule_pb2.OnceSchedule
    interval: _schedule_pb2.IntervalSchedule
    calendar_interval: _schedule_pb2.CalendarIntervalSchedule
    daily_window: _schedule_pb2.DailyWindowSchedule
    recurrence: _schedule_pb2.RecurrenceSchedule
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    jitter: _duration_pb2.Duration
    calendar: str
    misfire: _schedule_pb2.Misfire
    priority: int
    data: _containers.ScalarMap[str, str]
    description: str
    initial: Trigger.InitialState
    job_key: Key
    state: TriggerState
    next_fire_time: _timestamp_pb2.Timestamp
    previous_fire_time: _timestamp_pb2.Timestamp
    times_triggered: int
    error: str
    summary: str
    paused: Stamp
    effective_start_time: _timestamp_pb2.Timestamp
    effective_repeat_count: int
    no_fire_reason: NoFireReason
    holds: _containers.RepeatedCompositeFieldContainer[Hold]
    def __init__(self, key: _Optional[_Union[Key, _Mapping]] = ..., cron: _Optional[_Union[_schedule_pb2.CronSchedule, _Mapping]] = ..., once: _Optional[_Union[_schedule_pb2.OnceSchedule, _Mapping]] = ..., interval: _Optional[_Union[_schedule_pb2.IntervalSchedule, _Mapping]] = ..., calendar_interval: _Optional[_Union[_schedule_pb2.CalendarIntervalSchedule, _Mapping]] = ..., daily_window: _Optional[_Union[_schedule_pb2.DailyWindowSchedule, _Mapping]] = ..., recurrence: _Optional[_Union[_schedule_pb2.RecurrenceSchedule, _Mapping]] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., jitter: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., calendar: _Optional[str] = ..., misfire: _Optional[_Union[_schedule_pb2.Misfire, _Mapping]] = ..., priority: _Optional[int] = ..., data: _Optional[_Mapping[str, str]] = ..., description: _Optional[str] = ..., initial: _Optional[_Union[Trigger.InitialState, _Mapping]] = ..., job_key: _Optional[_Union[Key, _Mapping]] = ..., state: _Optional[_Union[TriggerState, str]] = ..., next_fire_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., previous_fire_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., times_triggered: _Optional[int] = ..., error: _Optional[str] = ..., summary: _Optional[str] = ..., paused: _Optional[_Union[Stamp, _Mapping]] = ..., effective_start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., effective_repeat_count: _Optional[int] = ..., no_fire_reason: _Optional[_Union[NoFireReason, str]] = ..., holds: _Optional[_Iterable[_Union[Hold, _Mapping]]] = ...) -> None: ...

class Stamp(_message.Message):
    __slots__ = ("actor", "time")
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    actor: str
    time: _timestamp_pb2.Timestamp
    def __init__(self, actor: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Hold(_message.Message):
    __slots__ = ("target", "paused")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    target: Target
    paused: Stamp
    def __init__(self, target: _Optional[_Union[Target, _Mapping]] = ..., paused: _Optional[_Union[Stamp, _Mapping]] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ("trigger", "job", "group", "handler", "whole_namespace", "tenant")
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    WHOLE_NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    trigger: Key
    job: Key
    group: str
    handler: str
    whole_namespace: bool
    tenant: str
    def __init__(self, trigger: _Optional[_Union[Key, _Mapping]] = ..., job: _Optional[_Union[Key, _Mapping]] = ..., group: _Optional[str] = ..., handler: _Optional[str] = ..., whole_namespace: bool = ..., tenant: _Optional[str] = ...) -> None: ...
