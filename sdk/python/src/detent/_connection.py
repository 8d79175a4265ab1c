"""A client's channels and workers in one process, and its calls with their retries."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from detent import answers
from detent._channels import Server
from detent._gatherer import Gatherer
from detent._messages import read_answer
from detent._retry import reconnecting, retry_while_unavailable
from detent._transport import Headers, Transport
from detent._worker import RunningWorker
from detent.v1.work_pb2 import WatchEventsRequest


@dataclass(kw_only=True)
class Event(answers.Event):
    """Something that happened to a run."""

    cursor: str
    """Give it to a later `watch_events` to go on with no gap. Events of the same batch may then come again."""


def add_request_id(request: Any) -> None:
    """Gives an edit the id by which the server knows a retry.

    Even an idempotent edit needs one: without it, a retry would undo whatever another caller did after the first try.
    The id begins with the time, so that new ones share a page of the server's index.
    """
    if "request_id" in request.DESCRIPTOR.fields_by_name and not request.request_id:
        request.request_id = f"{time.time_ns() // 1_000_000:x}-{uuid.uuid4().hex}"


class Connection:
    """Its coroutines run on the I/O loop."""

    def __init__(self, servers: list[Server], headers: Headers, retry_for: float) -> None:
        self.transport = Transport(servers, headers)
        self.workers: set[RunningWorker] = set()
        self._gatherer = Gatherer(self.transport)
        self._retry_for = retry_for

    async def call(self, method: str, request: Any, timeout: float | None, headers: Headers) -> Any:
        started_at = time.monotonic()

        def try_once() -> Awaitable[Any]:
            if timeout is not None:
                return self.transport.call(
                    method, request, max(0.001, started_at + timeout - time.monotonic()), headers
                )
            if method == "ScheduleJob":
                return self._gatherer.send(request, headers)
            return self.transport.call(method, request, None, headers)

        patience = self._retry_for if timeout is None else min(self._retry_for, timeout)
        return await retry_while_unavailable(try_once, patience)

    async def event_batches(self, request: WatchEventsRequest) -> AsyncGenerator[list[Event], None]:
        async with aclosing(reconnecting(self.transport, "WatchEvents", lambda: request)) as messages:
            async for message in messages:
                events = [Event(**vars(read_answer(event)), cursor=request.cursor) for event in message.events]
                request.cursor = message.cursor or request.cursor
                if events:
                    # A cursor stands for a whole message, so only its last event may carry the new one.
                    events[-1].cursor = request.cursor
                    yield events

    async def close(self) -> None:
        await asyncio.gather(*(asyncio.wrap_future(worker._stop()) for worker in list(self.workers)))
        self.transport.close()
