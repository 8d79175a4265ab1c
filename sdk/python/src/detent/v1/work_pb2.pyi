from detent.v1 import run_pb2 as _run_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WatchTriggersRequest(_message.Message):
    __slots__ = ("namespace", "handlers", "capacity", "worker", "held_tokens", "resume_token", "resumes")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    HANDLERS_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    HELD_TOKENS_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    RESUMES_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    handlers: _containers.RepeatedScalarFieldContainer[str]
    capacity: int
    worker: str
    held_tokens: _containers.RepeatedScalarFieldContainer[str]
    resume_token: str
    resumes: bool
    def __init__(self, namespace: _Optional[str] = ..., handlers: _Optional[_Iterable[str]] = ..., capacity: _Optional[int] = ..., worker: _Optional[str] = ..., held_tokens: _Optional[_Iterable[str]] = ..., resume_token: _Optional[str] = ..., resumes: bool = ...) -> None: ...

class WatchTriggersResponse(_message.Message):
    __slots__ = ("fired", "hello", "cancellations")
    class Hello(_message.Message):
        __slots__ = ("watcher_id", "node", "resume_token")
        WATCHER_ID_FIELD_NUMBER: _ClassVar[int]
        NODE_FIELD_NUMBER: _ClassVar[int]
        RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
        watcher_id: int
        node: str
        resume_token: str
        def __init__(self, watcher_id: _Optional[int] = ..., node: _Optional[str] = ..., resume_token: _Optional[str] = ...) -> None: ...
    FIRED_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    CANCELLATIONS_FIELD_NUMBER: _ClassVar[int]
    fired: _containers.RepeatedCompositeFieldContainer[_run_pb2.FiredRun]
    hello: WatchTriggersResponse.Hello
    cancellations: _containers.RepeatedCompositeFieldContainer[_run_pb2.Cancellation]
    def __init__(self, fired: _Optional[_Iterable[_Union[_run_pb2.FiredRun, _Mapping]]] = ..., hello: _Optional[_Union[WatchTriggersResponse.Hello, _Mapping]] = ..., cancellations: _Optional[_Iterable[_Union[_run_pb2.Cancellation, _Mapping]]] = ...) -> None: ...

class CompleteRunsRequest(_message.Message):
    __slots__ = ("namespace", "results")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    results: _containers.RepeatedCompositeFieldContainer[_run_pb2.RunResult]
    def __init__(self, namespace: _Optional[str] = ..., results: _Optional[_Iterable[_Union[_run_pb2.RunResult, _Mapping]]] = ...) -> None: ...

class CompleteRunsResponse(_message.Message):
    __slots__ = ("answers",)
    class Answer(_message.Message):
        __slots__ = ("status", "warning")
        STATUS_FIELD_NUMBER: _ClassVar[int]
        WARNING_FIELD_NUMBER: _ClassVar[int]
        status: _run_pb2.ResultStatus
        warning: str
        def __init__(self, status: _Optional[_Union[_run_pb2.ResultStatus, str]] = ..., warning: _Optional[str] = ...) -> None: ...
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    answers: _containers.RepeatedCompositeFieldContainer[CompleteRunsResponse.Answer]
    def __init__(self, answers: _Optional[_Iterable[_Union[CompleteRunsResponse.Answer, _Mapping]]] = ...) -> None: ...

class HeartbeatRequest(_message.Message):
    __slots__ = ("namespace", "beats")
    class Beat(_message.Message):
        __slots__ = ("token", "progress", "output_chunks", "output_only")
        TOKEN_FIELD_NUMBER: _ClassVar[int]
        PROGRESS_FIELD_NUMBER: _ClassVar[int]
        OUTPUT_CHUNKS_FIELD_NUMBER: _ClassVar[int]
        OUTPUT_ONLY_FIELD_NUMBER: _ClassVar[int]
        token: str
        progress: str
        output_chunks: _containers.RepeatedCompositeFieldContainer[_run_pb2.OutputChunk]
        output_only: bool
        def __init__(self, token: _Optional[str] = ..., progress: _Optional[str] = ..., output_chunks: _Optional[_Iterable[_Union[_run_pb2.OutputChunk, _Mapping]]] = ..., output_only: bool = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    BEATS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    beats: _containers.RepeatedCompositeFieldContainer[HeartbeatRequest.Beat]
    def __init__(self, namespace: _Optional[str] = ..., beats: _Optional[_Iterable[_Union[HeartbeatRequest.Beat, _Mapping]]] = ...) -> None: ...

class HeartbeatResponse(_message.Message):
    __slots__ = ("cancellations",)
    CANCELLATIONS_FIELD_NUMBER: _ClassVar[int]
    cancellations: _containers.RepeatedCompositeFieldContainer[_run_pb2.Cancellation]
    def __init__(self, cancellations: _Optional[_Iterable[_Union[_run_pb2.Cancellation, _Mapping]]] = ...) -> None: ...

class WatchEventsRequest(_message.Message):
    __slots__ = ("namespace", "cursor", "group", "handler")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    cursor: str
    group: str
    handler: str
    def __init__(self, namespace: _Optional[str] = ..., cursor: _Optional[str] = ..., group: _Optional[str] = ..., handler: _Optional[str] = ...) -> None: ...

class WatchEventsResponse(_message.Message):
    __slots__ = ("events", "cursor")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_run_pb2.Event]
    cursor: str
    def __init__(self, events: _Optional[_Iterable[_Union[_run_pb2.Event, _Mapping]]] = ..., cursor: _Optional[str] = ...) -> None: ...
