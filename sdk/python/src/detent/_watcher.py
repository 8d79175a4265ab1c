"""The worker protocol, on the I/O loop: takes attempts from a WatchTriggers stream, and stops without losing any."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from detent._attempt import Attempt
from detent._background import log
from detent._handlers import PreparedHandler
from detent._heartbeats import Heartbeats
from detent._mailbox import Mailbox
from detent._reporter import CONCURRENT_CALLS, Reporter
from detent._retry import reconnecting
from detent._run import Interruption
from detent._transport import Transport
from detent.v1.run_pb2 import FiredRun
from detent.v1.work_pb2 import WatchTriggersRequest

_LAST_CALL_SECONDS = 3
"""After the grace, the time that interrupted handlers have to end and be reported."""
_HAND_BACK_SECONDS = 1
"""After that, the time to hand back the attempts of handlers that have not ended."""


@dataclass(frozen=True, kw_only=True)
class WorkerSettings:
    namespace: str
    handlers: dict[str, PreparedHandler]
    loop: Mailbox
    """Where async handlers run."""
    capacity: int
    name: str
    grace: float
    overtime: float


class Watcher:
    """It passes through three states:

    - taking: the stream is open with the worker's capacity, and is reopened when it breaks.
    - draining, after `stop`: the stream is reopened with no capacity, as the lease on what is still held.
    - closed: when nothing is held, when the grace has run out, or on an error that retrying cannot mend.
    """

    def __init__(self, transport: Transport, settings: WorkerSettings) -> None:
        self.overtime = settings.overtime
        self.greeted: Future[None] = Future()
        self.is_connected = False
        self._transport = transport
        self._settings = settings
        self._heartbeats = Heartbeats(transport, settings.namespace, self._dismiss)
        self._reporter = Reporter(transport, settings.namespace, self._has_room_to_spare, self._forget)
        self._held: dict[str, Attempt] = {}
        """By token, every attempt whose result has not been answered."""
        self._dismissed: set[Attempt] = set()
        """Those that the server has let go of, while their handlers still run."""
        self._queued: list[Attempt] = []
        """Those that wait for a dismissed one to end."""
        self._resume_token = ""
        self._is_opening = False
        """A stream has been asked for, and has neither said hello nor failed."""
        self._stopping = asyncio.Event()
        self._changed = asyncio.Event()

    def stop(self) -> None:
        self._stopping.set()
        self._reporter.review()

    async def run(self) -> None:
        """Returns when the worker has stopped. Raises DetentError if the server refuses it."""
        try:
            async with asyncio.TaskGroup() as group:
                services = [group.create_task(self._reporter.serve()) for _ in range(CONCURRENT_CALLS)]
                services += [group.create_task(self._heartbeats.serve()), group.create_task(self._work(group))]
                await self._stopping.wait()
                await self._wind_down(services[-1])
                for service in services:
                    service.cancel()
        except ExceptionGroup as errors:
            log.error("the worker has stopped: %s", errors.exceptions[0])
            raise errors.exceptions[0] from None
        finally:
            self.is_connected = False
            self._stopping.set()
            if self._held:
                log.error("the worker stopped without reporting %d attempts, which may count as lost", len(self._held))
            for attempt in list(self._held.values()):
                attempt.drop()

    async def _work(self, group: asyncio.TaskGroup) -> None:
        # A stream is closed only after its hello, whose resume token is needed to hand back runs on their way here.
        self._is_opening = True
        stream = group.create_task(self._watch(self._settings.capacity))
        try:
            await self._stopping.wait()
            await self._until(lambda: not self._is_opening)
            stream.cancel()
            if self._resume_token:
                self._is_opening = True
                stream = group.create_task(self._watch(0))
                await self._until(lambda: not self._is_opening and not self._held)
        finally:
            stream.cancel()

    async def _wind_down(self, work: asyncio.Task[None]) -> None:
        for attempt in self._queued[:]:
            attempt.release()
        await asyncio.wait([work], timeout=self._settings.grace)
        for attempt in list(self._held.values()):
            attempt.interrupt(Interruption("the worker is stopping"))
        await asyncio.wait([work], timeout=_LAST_CALL_SECONDS)
        # No later result could be sent, so these runs would be delivered again in any case, but counted as lost.
        for attempt in list(self._held.values()):
            attempt.abandon("when the worker stopped")
        await asyncio.wait([work], timeout=_HAND_BACK_SECONDS)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _watch(self, capacity: int) -> None:
        def next_request() -> WatchTriggersRequest:
            self._is_opening = True
            return WatchTriggersRequest(
                namespace=self._settings.namespace,
                handlers=self._settings.handlers.keys(),
                capacity=capacity,
                worker=self._settings.name,
                held_tokens=self._held.keys(),
                resume_token=self._resume_token,
                resumes=True,
            )

        messages = reconnecting(
            self._transport,
            "WatchTriggers",
            next_request,
            on_break=lambda: self._opened(is_connected=False),
            is_urgent=lambda: bool(self._held),
        )
        async with contextlib.aclosing(messages):
            async for message in messages:
                if message.HasField("hello"):
                    self._resume_token = message.hello.resume_token
                    self._opened(is_connected=True)
                    if not self.greeted.done():
                        self.greeted.set_result(None)
                arrivals = [self._hold(fired) for fired in message.fired if fired.token not in self._held]
                for cancellation in message.cancellations:
                    if attempt := self._held.get(cancellation.token):
                        self._dismiss(attempt, cancellation.reason)
                for attempt in arrivals:
                    self._begin(attempt)
                self._reporter.review()

    def _opened(self, *, is_connected: bool) -> None:
        self.is_connected = is_connected
        self._is_opening = False
        self._changed.set()

    def _hold(self, fired: FiredRun) -> Attempt:
        attempt = self._held[fired.token] = Attempt(fired, self)
        return attempt

    def _begin(self, attempt: Attempt) -> None:
        handler = self._settings.handlers.get(attempt.state.fired.handler)
        if self._settings.loop.loop.is_closed() and not self._stopping.is_set():
            log.error("the worker is stopping, because the event loop that started it is closed")
            self.stop()
        if self._stopping.is_set() or handler is None:
            attempt.release()
        elif any(_is_in_the_way(earlier.state.fired, attempt.state.fired) for earlier in self._dismissed):
            self._queued.append(attempt)
            attempt.wait()
        elif attempt.result is None:
            attempt.start(handler, self._settings.loop)

    def beat(self, attempt: Attempt, *, renews: bool) -> None:
        self._heartbeats.add(attempt, renews=renews)

    def _dismiss(self, attempt: Attempt, reason: str) -> None:
        if attempt.is_running:
            self._dismissed.add(attempt)
        attempt.dismiss(reason)

    def report(self, attempt: Attempt) -> None:
        self._reporter.add(attempt)
        if attempt in self._dismissed:
            self._dismissed.remove(attempt)
            queued, self._queued = self._queued, []
            for each in queued:
                self._begin(each)

    def _forget(self, attempt: Attempt) -> None:
        del self._held[attempt.token]
        self._changed.set()

    def _has_room_to_spare(self) -> bool:
        return not self._stopping.is_set() and len(self._held) <= self._settings.capacity / 2


def _is_in_the_way(dismissed: FiredRun, next_one: FiredRun) -> bool:
    """Heartbeats may come too late to keep a turn, as in an outage. This worker then still keeps the two apart."""
    may_overlap = next_one.result_may_wait
    return dismissed.run_id == next_one.run_id or (dismissed.job_key == next_one.job_key and not may_overlap)
