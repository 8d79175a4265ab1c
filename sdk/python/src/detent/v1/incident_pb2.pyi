from detent.v1 import edits_pb2 as _edits_pb2
from detent.v1 import job_pb2 as _job_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class IncidentKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INCIDENT_KIND_UNSPECIFIED: _ClassVar[IncidentKind]
    INCIDENT_KIND_FAILED: _ClassVar[IncidentKind]
    INCIDENT_KIND_WAITING: _ClassVar[IncidentKind]
    INCIDENT_KIND_SKIPPED: _ClassVar[IncidentKind]
    INCIDENT_KIND_TRIGGER_ERROR: _ClassVar[IncidentKind]
    INCIDENT_KIND_REFUSED: _ClassVar[IncidentKind]

class IncidentScope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INCIDENT_SCOPE_UNSPECIFIED: _ClassVar[IncidentScope]
    INCIDENT_SCOPE_JOB: _ClassVar[IncidentScope]
    INCIDENT_SCOPE_HANDLER: _ClassVar[IncidentScope]
    INCIDENT_SCOPE_NAMESPACE: _ClassVar[IncidentScope]
INCIDENT_KIND_UNSPECIFIED: IncidentKind
INCIDENT_KIND_FAILED: IncidentKind
INCIDENT_KIND_WAITING: IncidentKind
INCIDENT_KIND_SKIPPED: IncidentKind
INCIDENT_KIND_TRIGGER_ERROR: IncidentKind
INCIDENT_KIND_REFUSED: IncidentKind
INCIDENT_SCOPE_UNSPECIFIED: IncidentScope
INCIDENT_SCOPE_JOB: IncidentScope
INCIDENT_SCOPE_HANDLER: IncidentScope
INCIDENT_SCOPE_NAMESPACE: IncidentScope

class Incident(_message.Message):
    __slots__ = ("id", "kind", "scope", "job_key", "handler", "job_count", "summary", "reason", "run_id", "open_time", "last_trouble_time", "settle_time", "close_time", "resolution", "closed_by")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    JOB_COUNT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    OPEN_TIME_FIELD_NUMBER: _ClassVar[int]
    LAST_TROUBLE_TIME_FIELD_NUMBER: _ClassVar[int]
    SETTLE_TIME_FIELD_NUMBER: _ClassVar[int]
    CLOSE_TIME_FIELD_NUMBER: _ClassVar[int]
    RESOLUTION_FIELD_NUMBER: _ClassVar[int]
    CLOSED_BY_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: IncidentKind
    scope: IncidentScope
    job_key: _job_pb2.Key
    handler: str
    job_count: int
    summary: str
    reason: str
    run_id: str
    open_time: _timestamp_pb2.Timestamp
    last_trouble_time: _timestamp_pb2.Timestamp
    settle_time: _timestamp_pb2.Timestamp
    close_time: _timestamp_pb2.Timestamp
    resolution: str
    closed_by: str
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[_Union[IncidentKind, str]] = ..., scope: _Optional[_Union[IncidentScope, str]] = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., handler: _Optional[str] = ..., job_count: _Optional[int] = ..., summary: _Optional[str] = ..., reason: _Optional[str] = ..., run_id: _Optional[str] = ..., open_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_trouble_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., settle_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., close_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., resolution: _Optional[str] = ..., closed_by: _Optional[str] = ...) -> None: ...

class ListIncidentsRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token", "job_key", "handler", "include_closed")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    JOB_KEY_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_CLOSED_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    job_key: _job_pb2.Key
    handler: str
    include_closed: bool
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., job_key: _Optional[_Union[_job_pb2.Key, _Mapping]] = ..., handler: _Optional[str] = ..., include_closed: bool = ...) -> None: ...

class ListIncidentsResponse(_message.Message):
    __slots__ = ("incidents", "next_page_token")
    INCIDENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    incidents: _containers.RepeatedCompositeFieldContainer[Incident]
    next_page_token: str
    def __init__(self, incidents: _Optional[_Iterable[_Union[Incident, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CloseIncidentRequest(_message.Message):
    __slots__ = ("namespace", "id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    id: str
    def __init__(self, namespace: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class CloseIncidentResponse(_message.Message):
    __slots__ = ("outcome", "incident")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    INCIDENT_FIELD_NUMBER: _ClassVar[int]
    outcome: _edits_pb2.EditOutcome
    incident: Incident
    def __init__(self, outcome: _Optional[_Union[_edits_pb2.EditOutcome, str]] = ..., incident: _Optional[_Union[Incident, _Mapping]] = ...) -> None: ...

class SetNotificationsRequest(_message.Message):
    __slots__ = ("namespace", "handler")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    handler: str
    def __init__(self, namespace: _Optional[str] = ..., handler: _Optional[str] = ...) -> None: ...

class SetNotificationsResponse(_message.Message):
    __slots__ = ("outcome",)
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    outcome: _edits_pb2.EditOutcome
    def __init__(self, outcome: _Optional[_Union[_edits_pb2.EditOutcome, str]] = ...) -> None: ...

class GetNotificationsRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class GetNotificationsResponse(_message.Message):
    __slots__ = ("handler",)
    HANDLER_FIELD_NUMBER: _ClassVar[int]
    handler: str
    def __init__(self, handler: _Optional[str] = ...) -> None: ...
