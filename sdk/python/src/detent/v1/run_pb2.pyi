from detent.v1 import job_pb2 as _job_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RUN_STATE_UNSPECIFIED: _ClassVar[RunState]
    RUN_STATE_QUEUED: _ClassVar[RunState]
    RUN_STATE_EXECUTING: _ClassVar[RunState]
    RUN_STATE_BLOCKED: _ClassVar[RunState]
    RUN_STATE_PAUSED: _ClassVar[RunState]
    RUN_STATE_SUCCEEDED: _ClassVar[RunState]
    RUN_STATE_FAILED: _ClassVar[RunState]
    RUN_STATE_CANCELLED: _ClassVar[RunState]
    RUN_STATE_EXPIRED: _ClassVar[RunState]
    RUN_STATE_LOST: _ClassVar[RunState]
    RUN_STATE_SKIPPED: _ClassVar[RunState]

class AttemptOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ATTEMPT_OUTCOME_UNSPECIFIED: _ClassVar[AttemptOutcome]
    ATTEMPT_OUTCOME_SUCCEEDED: _ClassVar[AttemptOutcome]
    ATTEMPT_OUTCOME_FAILED: _ClassVar[AttemptOutcome]
    ATTEMPT_OUTCOME_SNOOZED: _ClassVar[AttemptOutcome]
    ATTEMPT_OUTCOME_TIMED_OUT: _ClassVar[AttemptOutcome]
    ATTEMPT_OUTCOME_LOST: _ClassVar[AttemptOutcome]
    ATTEMPT_OUTCOME_INTERRUPTED: _ClassVar[AttemptOutcome]

class EndScope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    END_SCOPE_UNSPECIFIED: _ClassVar[EndScope]
    END_SCOPE_TRIGGER: _ClassVar[EndScope]
    END_SCOPE_JOB: _ClassVar[EndScope]

class ResultStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RESULT_STATUS_UNSPECIFIED: _ClassVar[ResultStatus]
    RESULT_STATUS_ACCEPTED: _ClassVar[ResultStatus]
    RESULT_STATUS_STALE: _ClassVar[ResultStatus]

class EventKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVENT_KIND_UNSPECIFIED: _ClassVar[EventKind]
    EVENT_KIND_FIRED: _ClassVar[EventKind]
    EVENT_KIND_ENDED: _ClassVar[EventKind]
    EVENT_KIND_SKIPPED: _ClassVar[EventKind]
RUN_STATE_UNSPECIFIED: RunState
RUN_STATE_QUEUED: RunState
RUN_STATE_EXECUTING: RunState
RUN_STATE_BLOCKED: RunState
RUN_STATE_PAUSED: RunState
RUN_STATE_SUCCEEDED: RunState
RUN_STATE_FAILED: RunState
RUN_STATE_CANCELLED: RunState
RUN_STATE_EXPIRED: RunState
RUN_STATE_LOST: RunState
RUN_STATE_SKIPPED: RunState
ATTEMPT_OUTCOME_UNSPECIFIED: AttemptOutcome
ATTEMPT_OUTCOME_SUCCEEDED: AttemptOutcome
ATTEMPT_OUTCOME_FAILED: AttemptOutcome
ATTEMPT_OUTCOME_SNOOZED: AttemptOutcome
ATTEMPT_OUTCOME_TIMED_OUT: AttemptOutcome
ATTEMPT_OUTCOME_LOST: AttemptOutcome
ATTEMPT_OUTCOME_INTERRUPTED: AttemptOutcome
END_SCOPE_UNSPECIFIED: EndScope
END_SCOPE_TRIGGER: EndScope
END_SCOPE_JOB: EndScope
RESULT_STATUS_UNSPECIFIED: ResultStatus
RESULT_STATUS_ACCEPTED: ResultStatus
RESULT_STATUS_STALE: ResultStatus
EVENT_KIND_UNSPECIFIED: EventKind
EVENT_KIND_FIRED: EventKind
EVENT_KIND_ENDED: EventKind
EVENT_KIND_SKIPPED: EventKind

class Run(_message.Message):
    __slots__ = ("run_id", "job_key", "trigger_key", "handler", "scheduled_time", "state", "reason", "attempts", "ready_time", "deadline", "end_time", "progress", "skipped", "tenant")
    class Skipped(_message.Message):
        __slots__ = ("count", "last_scheduled_time", "estimated", "subject", "by")
        COUNT_FIELD_NUMBER: _ClassVar[int]
        LAST_SCHEDULED_TIME_FIELD_NUMBER: _ClassVar[int]
        ESTIMATED_FIELD_NUMBER: _ClassVar[int]
        SUBJECT_FIELD_NUMBER: _ClassVar[int]
        BY_FIELD_NUMBER: _ClassVar[int]
        count: int
        last_scheduled_time: _timestamp_pb2.Timestamp
        estimated: bool
        subject: str
        by: _job_pb2.Stamp
        def __init__(self, count: _Optional[int] = ..., last_scheduled_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., estimated: bool = ..., subject: _Optional[str] = ..., by: _Optional[_Union[_job_pb2.Stamp, _Mapping]] = ...) -> None: ...
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_KEY_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    READY_TIME_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    job_key: _job_pb2.Key
    trigger_key: _job_pb2.Key
    handler: str
    scheduled_time: _timestamp_pb2.Timestamp
    state: RunState
    reason: str
    attempts: _containers.RepeatedCompositeFieldContainer[Attempt]
    ready_time: _timestamp_pb2.Timestamp
    deadline: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    progress: str
    skipped: Run.Skipped
    tenant: str
    def __init__(self, run_id: _Optional[str] = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., trigger_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., handler: _Optional[str] = ..., scheduled_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[RunState, str]] = ..., reason: _Optional[str] = ..., attempts: _Optional[_Iterable[_Union[Attempt, _Mapping]]] = ..., ready_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., deadline: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., progress: _Optional[str] = ..., skipped: _Optional[_Union[Run.Skipped, _Mapping]] = ..., tenant: _Optional[str] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("number", "worker", "start_time", "lateness", "duration", "outcome", "error", "late_outcome", "output", "output_size")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    LATENESS_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LATE_OUTCOME_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_SIZE_FIELD_NUMBER: _ClassVar[int]
    number: int
    worker: str
    start_time: _timestamp_pb2.Timestamp
    lateness: _duration_pb2.Duration
    duration: _duration_pb2.Duration
    outcome: AttemptOutcome
    error: str
    late_outcome: AttemptOutcome
    output: str
    output_size: int
    def __init__(self, number: _Optional[int] = ..., worker: _Optional[str] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., lateness: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., outcome: _Optional[_Union[AttemptOutcome, str]] = ..., error: _Optional[str] = ..., late_outcome: _Optional[_Union[AttemptOutcome, str]] = ..., output: _Optional[str] = ..., output_size: _Optional[int] = ...) -> None: ...

class FiredRun(_message.Message):
    __slots__ = ("run_id", "attempt", "token", "job_key", "trigger_key", "handler", "scheduled_time", "data", "payload", "timeout", "version", "traceparent", "result_may_wait", "tenant")
    class DataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_KEY_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_TIME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    RESULT_MAY_WAIT_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    attempt: int
    token: str
    job_key: _job_pb2.Key
    trigger_key: _job_pb2.Key
    handler: str
    scheduled_time: _timestamp_pb2.Timestamp
    data: _containers.ScalarMap[str, str]
    payload: bytes
    timeout: _duration_pb2.Duration
    version: int
    traceparent: str
    result_may_wait: bool
    tenant: str
    def __init__(self, run_id: _Optional[str] = ..., attempt: _Optional[int] = ..., token: _Optional[str] = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., trigger_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., handler: _Optional[str] = ..., scheduled_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., data: _Optional[_Mapping[str, str]] = ..., payload: _Optional[bytes] = ..., timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., version: _Optional[int] = ..., traceparent: _Optional[str] = ..., result_may_wait: bool = ..., tenant: _Optional[str] = ...) -> None: ...

class RunResult(_message.Message):
    __slots__ = ("token", "succeeded", "failed", "snoozed", "released", "interrupted", "set_data", "end", "output", "output_chunks")
    class SetDataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class Succeeded(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class Failed(_message.Message):
        __slots__ = ("message", "permanent", "retry_after")
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        PERMANENT_FIELD_NUMBER: _ClassVar[int]
        RETRY_AFTER_FIELD_NUMBER: _ClassVar[int]
        message: str
        permanent: bool
        retry_after: _duration_pb2.Duration
        def __init__(self, message: _Optional[str] = ..., permanent: bool = ..., retry_after: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...
    class Snoozed(_message.Message):
        __slots__ = ("delay",)
        DELAY_FIELD_NUMBER: _ClassVar[int]
        delay: _duration_pb2.Duration
        def __init__(self, delay: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...
    class Released(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class Interrupted(_message.Message):
        __slots__ = ("message", "timed_out")
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        TIMED_OUT_FIELD_NUMBER: _ClassVar[int]
        message: str
        timed_out: bool
        def __init__(self, message: _Optional[str] = ..., timed_out: bool = ...) -> None: ...
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    SNOOZED_FIELD_NUMBER: _ClassVar[int]
    RELEASED_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    SET_DATA_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_CHUNKS_FIELD_NUMBER: _ClassVar[int]
    token: str
    succeeded: RunResult.Succeeded
    failed: RunResult.Failed
    snoozed: RunResult.Snoozed
    released: RunResult.Released
    interrupted: RunResult.Interrupted
    set_data: _containers.ScalarMap[str, str]
    end: EndScope
    output: str
    output_chunks: _containers.RepeatedCompositeFieldContainer[OutputChunk]
    def __init__(self, token: _Optional[str] = ..., succeeded: _Optional[_Union[RunResult.Succeeded, _Mapping]] = ..., failed: _Optional[_Union[RunResult.Failed, _Mapping]] = ..., snoozed: _Optional[_Union[RunResult.Snoozed, _Mapping]] = ..., released: _Optional[_Union[RunResult.Released, _Mapping]] = ..., interrupted: _Optional[_Union[RunResult.Interrupted, _Mapping]] = ..., set_data: _Optional[_Mapping[str, str]] = ..., end: _Optional[_Union[EndScope, str]] = ..., output: _Optional[str] = ..., output_chunks: _Optional[_Iterable[_Union[OutputChunk, _Mapping]]] = ...) -> None: ...

class OutputChunk(_message.Message):
    __slots__ = ("offset", "text", "data")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    offset: int
    text: str
    data: bytes
    def __init__(self, offset: _Optional[int] = ..., text: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class Cancellation(_message.Message):
    __slots__ = ("token", "reason")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    token: str
    reason: str
    def __init__(self, token: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("kind", "time", "run_id", "job_key", "trigger_key", "handler", "scheduled_time", "state", "reason", "skipped_count")
    KIND_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_KEY_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_COUNT_FIELD_NUMBER: _ClassVar[int]
    kind: EventKind
    time: _timestamp_pb2.Timestamp
    run_id: str
    job_key: _job_pb2.Key
    trigger_key: _job_pb2.Key
    handler: str
    scheduled_time: _timestamp_pb2.Timestamp
    state: RunState
    reason: str
    skipped_count: int
    def __init__(self, kind: _Optional[_Union[EventKind, str]] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., run_id: _Optional[str] = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., trigger_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., handler: _Optional[str] = ..., scheduled_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[RunState, str]] = ..., reason: _Optional[str] = ..., skipped_count: _Optional[int] = ...) -> None: ...
