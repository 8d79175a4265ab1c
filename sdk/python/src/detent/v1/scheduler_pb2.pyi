from detent.v1 import edits_pb2 as _edits_pb2
from detent.v1 import incident_pb2 as _incident_pb2
from detent.v1 import queries_pb2 as _queries_pb2
from detent.v1 import work_pb2 as _work_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
