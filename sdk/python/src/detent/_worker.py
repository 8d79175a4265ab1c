"""A running worker, as its owner sees it."""

import asyncio
import concurrent.futures
import contextlib
import os
import signal
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from datetime import timedelta
from typing import Self, TypedDict

from detent._background import background
from detent._handlers import Handler, prepare_handler
from detent._mailbox import Mailbox
from detent._transport import Transport
from detent._values import Duration, to_seconds
from detent._watcher import Watcher, WorkerSettings

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_SIGNAL_CHECK_SECONDS = 0.2
"""A signal that the system gives to another thread does not wake the main one, which alone can handle it."""


class WorkerOptions(TypedDict, total=False):
    capacity: int
    """How many handlers run at once. Default: 10."""
    name: str
    """Shown in listings and history. Default: the host's name and the process id."""
    grace: Duration
    """How long `stop` lets handlers run before it interrupts them. Default: 25 s."""
    overtime: Duration
    """How long a handler that runs on after its timeout keeps its job's turn. Default: an hour."""


def worker_settings(
    namespace: str,
    handlers: Mapping[str, Handler],
    loop: Mailbox,
    *,
    capacity: int = 10,
    name: str = "",
    grace: Duration = 25,
    overtime: Duration = timedelta(hours=1),
) -> WorkerSettings:
    if not isinstance(handlers, Mapping) or not handlers or not all(isinstance(each, str) for each in handlers):
        raise TypeError('handlers must map at least one name to a function, as in {"remind": remind}')
    if not isinstance(capacity, int) or not 1 <= capacity < 2**31:
        raise ValueError(f"capacity must be a whole number from 1, not {capacity!r}")
    return WorkerSettings(
        namespace=namespace,
        handlers={each: prepare_handler(each, handler) for each, handler in handlers.items()},
        loop=loop,
        capacity=capacity,
        name=name or f"{socket.gethostname()}:{os.getpid()}",
        grace=to_seconds("grace", grace),
        overtime=to_seconds("overtime", overtime),
    )


class RunningWorker:
    """What sync and async workers share. It belongs to the process that started it; in a fork it counts as stopped."""

    def __init__(self, transport: Transport, settings: WorkerSettings) -> None:
        self._background = background()
        self._watcher = Watcher(transport, settings)
        self._done = self._background.start(self._watcher.run())

    @property
    def is_connected(self) -> bool:
        """Whether the worker has an open stream to a server, as for a health check."""
        return self._watcher.is_connected and self._background is background()

    def request_stop(self) -> None:
        """Begins to stop, and does not wait. A handler, a signal handler or any thread may call it."""
        if self._background is background():
            self._background.io.post(self._watcher.stop)

    def _first_of(self, *, greeting: bool = False, raises: bool = True) -> Future[None]:
        """Ends when the worker has stopped, or has been greeted. Cancelling it leaves the worker alone."""
        first: Future[None] = Future()

        def end(source: Future[None]) -> None:
            with contextlib.suppress(concurrent.futures.InvalidStateError):
                if raises and (error := source.exception()):
                    first.set_exception(error)
                else:
                    first.set_result(None)

        if self._background is not background():
            first.set_result(None)
            return first
        self._done.add_done_callback(end)
        if greeting:
            self._watcher.greeted.add_done_callback(end)
        return first

    def _stop(self) -> Future[None]:
        self.request_stop()
        return self._first_of(raises=False)

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        previous = {number: signal.signal(number, lambda *_: self.request_stop()) for number in _STOP_SIGNALS}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


class Worker(RunningWorker):
    """Runs handlers in the background. It installs no signal handlers, except in `run_until_signal`."""

    def ready(self, timeout: Duration | None = None) -> None:
        """Waits until a server has accepted the worker. Raises DetentError if it is refused, or TimeoutError."""
        self._first_of(greeting=True).result(None if timeout is None else to_seconds("timeout", timeout))

    def wait(self) -> None:
        """Waits until the worker has stopped. Raises DetentError if the server refused it, as for a bad token."""
        self._first_of().result()

    def stop(self) -> None:
        """Takes no more work, lets running handlers finish, and reports their results."""
        self._stop().result()

    def run_until_signal(self) -> None:
        """For a program that is only a worker: like `wait`, but SIGTERM and SIGINT stop it. Needs the main thread."""
        with self._stopping_on_signals():
            ended = self._first_of()
            while not concurrent.futures.wait([ended], _SIGNAL_CHECK_SECONDS).done:
                pass
            ended.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class AsyncWorker(RunningWorker):
    """Like `Worker`, with its async handlers on the loop that started it."""

    async def ready(self, timeout: Duration | None = None) -> None:
        """Waits until a server has accepted the worker. Raises DetentError if it is refused, or TimeoutError."""
        async with asyncio.timeout(None if timeout is None else to_seconds("timeout", timeout)):
            await asyncio.wrap_future(self._first_of(greeting=True))

    async def wait(self) -> None:
        """Waits until the worker has stopped. Raises DetentError if the server refused it, as for a bad token."""
        await asyncio.wrap_future(self._first_of())

    async def stop(self) -> None:
        """Takes no more work, lets running handlers finish, and reports their results."""
        await asyncio.wrap_future(self._stop())

    async def run_until_signal(self) -> None:
        """For a program that is only a worker: like `wait`, but SIGTERM and SIGINT stop it. Needs the main thread."""
        with self._stopping_on_signals():
            ended = asyncio.wrap_future(self._first_of())
            while not ended.done():
                await asyncio.wait([ended], timeout=_SIGNAL_CHECK_SECONDS)
            ended.result()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()
