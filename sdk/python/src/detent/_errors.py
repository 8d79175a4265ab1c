"""The errors that calls raise."""

import re
from typing import Any

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status
from grpc import StatusCode


class DetentError(Exception):
    """A failed call. `reason` is the server's stable word for it, such as "JOB_NOT_FOUND", or else empty."""

    def __init__(self, message: str, code: StatusCode = StatusCode.UNKNOWN, reason: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason


class InvalidRequestError(DetentError, ValueError):
    """A request that the library or the server refuses as it stands. The message names the field."""

    def __init__(
        self, message: str, code: StatusCode = StatusCode.INVALID_ARGUMENT, reason: str = "INVALID_FIELD"
    ) -> None:
        super().__init__(message, code, reason)


def is_unavailable(error: DetentError) -> bool:
    """Whether the server is out of reach or overloaded, so that the same call may succeed later."""
    return error.code is StatusCode.UNAVAILABLE or error.reason == "OVERLOADED"


def from_rpc_error(error: grpc.RpcError) -> DetentError:
    code, message, reason = error.code(), error.details() or "", _reason_of(error)
    if not reason and _is_out_of_reach(code, message):
        code = StatusCode.UNAVAILABLE
    return (InvalidRequestError if code is StatusCode.INVALID_ARGUMENT else DetentError)(message, code, reason)


def _reason_of(error: grpc.RpcError) -> str:
    info = ErrorInfo()
    trailers: Any = error.trailing_metadata() or ()
    for key, value in trailers:
        if key == "grpc-status-details-bin":
            for detail in Status.FromString(value).details:
                detail.Unpack(info)
    return info.reason


def _is_out_of_reach(code: StatusCode, message: str) -> bool:
    """Whether an error without Detent's details, as from a proxy or from grpcio, means only that no node answered."""
    # A proxy with no ready backend may answer 404, which gRPC reads as UNIMPLEMENTED, or any 5xx.
    if status := re.search(r"with status: (\d+)", message):
        return status[1] in ("404", "408", "429") or status[1].startswith("5")
    # grpcio reports dropped connections and reset streams under these.
    return code in (StatusCode.UNIMPLEMENTED, StatusCode.CANCELLED, StatusCode.UNKNOWN, StatusCode.INTERNAL)
