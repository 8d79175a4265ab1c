"""For your own tests, with no server: run a handler as a worker would, and record what your code schedules."""

import asyncio
import uuid
from collections.abc import Coroutine, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypedDict, Unpack, cast

from google.protobuf.message_factory import GetMessageClass

from detent._background import background
from detent._client import AsyncClient, BaseClient, Client
from detent._execution import Execution
from detent._handlers import Handler, prepare_handler
from detent._mailbox import Mailbox
from detent._messages import SERVICE, build_message, read_duration, read_fields
from detent._run import Interruption, RunState
from detent._values import Data, Duration, KeyLike
from detent.v1.run_pb2 import END_SCOPE_JOB, END_SCOPE_TRIGGER, FiredRun

__all__ = ["AsyncRecordingClient", "Call", "Outcome", "RecordingClient", "run_handler", "run_handler_async"]


class RunFields(TypedDict, total=False):
    run_id: str
    attempt: int
    handler: str
    job_key: KeyLike
    trigger_key: KeyLike
    tenant: str
    scheduled_time: datetime
    payload: bytes
    version: int


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a worker would have reported."""

    status: Literal["succeeded", "failed", "snoozed", "interrupted"]
    error: BaseException | None
    """What a failed handler raised."""
    permanent: bool
    snooze: timedelta | None
    data: dict[str, str]
    """The entries given to `set_data`."""
    ended: Literal["trigger", "job"] | None
    progress: str | None
    output: str


def run_handler(
    handler: Handler, /, data: "Data | None" = None, *, interrupted: bool = False, **run: Unpack[RunFields]
) -> Outcome:
    """Runs any handler once. The data takes the same path as a real job's. `interrupted` stops it from the start."""
    return _start(handler, data, interrupted, run, background().handlers).result()


async def run_handler_async(
    handler: Handler, /, data: "Data | None" = None, *, interrupted: bool = False, **run: Unpack[RunFields]
) -> Outcome:
    """Like `run_handler`, with an async handler on the running loop."""
    return await asyncio.wrap_future(_start(handler, data, interrupted, run, background().running_loop()))


def _start(handler: Handler, data: object, interrupted: bool, run: RunFields, loop: Mailbox) -> Future[Outcome]:
    key = run.get("job_key", ("DEFAULT", "test"))
    defaults = {"run_id": uuid.uuid4().hex, "attempt": 1, "handler": "test", "scheduled_time": datetime.now(UTC)}
    fired = build_message(FiredRun.DESCRIPTOR, {**defaults, "job_key": key, "trigger_key": key, "data": data, **run})
    for each in (fired.job_key, fired.trigger_key):
        each.group = each.group or "DEFAULT"
    state = RunState(fired, lambda: None)
    if interrupted:
        state.interrupt(Interruption("the test interrupted it"))
    outcome: Future[Outcome] = Future()
    outcome.set_running_or_notify_cancel()
    prepared = prepare_handler(fired.handler, handler)
    Execution(prepared, state, loop, lambda error: outcome.set_result(_outcome_of(state, error))).start()
    return outcome


def _outcome_of(state: RunState, error: BaseException | None) -> Outcome:
    result = state.result
    assert result is not None
    return Outcome(
        status=cast(Any, result.WhichOneof("outcome")),
        error=error,
        permanent=result.failed.permanent,
        snooze=read_duration(result.snoozed.delay) if result.HasField("snoozed") else None,
        data=dict(result.set_data),
        ended="job" if result.end == END_SCOPE_JOB else "trigger" if result.end == END_SCOPE_TRIGGER else None,
        progress=state.progress,
        output=b"".join(chunk.data for chunk in state.output.unsent()).decode(errors="replace") if state.output else "",
    )


@dataclass(frozen=True)
class Call:
    method: str
    """Its name in the contract, such as "ScheduleJob"."""
    request: dict[str, Any]
    """The fields that were set, as nested dicts with native times, durations and keys."""


class _Recorder(BaseClient):
    def __init__(self, *, namespace: str | None = None) -> None:
        self.namespace = namespace or "default"
        self.calls: list[Call] = []
        self._connections = {}

    def _connection(self) -> Any:
        raise TypeError("a recording client has no server, so it runs no worker and follows no events; see run_handler")

    def _send(self, method: str, fields: Mapping[str, object], timeout: Duration | None) -> Coroutine[Any, Any, Any]:
        self.calls.append(Call(method, read_fields(self._request(method, fields))))
        return asyncio.sleep(0, GetMessageClass(SERVICE.methods_by_name[method].output_type)())


class RecordingClient(_Recorder, Client):
    """A client that checks each request's fields, adds it to `calls`, and gives an empty answer."""


class AsyncRecordingClient(_Recorder, AsyncClient):
    """Like `RecordingClient`, for asyncio."""
