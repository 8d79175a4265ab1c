"""The library's own threads: one event loop for all calls and streams, and a pool for whatever blocks.

Sync and async clients both hand their work to that loop, so its logic stands once, and an application that blocks its
own loop delays no result or heartbeat. Nothing starts before its first use, and a forked process starts afresh.
"""

import asyncio
import contextlib
import contextvars
import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from detent._daemon_pool import DaemonPool
from detent._mailbox import Mailbox

T = TypeVar("T")

log = logging.getLogger("detent")


def _start_loop(name: str) -> Mailbox:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return Mailbox(loop)


class Background:
    """The threads of one process."""

    def __init__(self, parent: "Background | None" = None) -> None:
        self.open_calls: set[object] = set()
        self.forked_during_a_call: bool = bool(parent and (parent.open_calls or parent.forked_during_a_call))
        """grpcio then shares its poller with the parent, and using it here can crash either process."""
        self.pool = DaemonPool()
        self.lock = threading.RLock()
        self._thread = threading.local()
        self._loops: dict[str, Mailbox] = {}
        # A loop holds its tasks only weakly.
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def io(self) -> Mailbox:
        return self._loop("detent-io")

    @property
    def handlers(self) -> Mailbox:
        """The loop for async handlers in a program that has none of its own."""
        return self._loop("detent-handlers")

    def _loop(self, name: str) -> Mailbox:
        if name not in self._loops:
            with self.lock:
                if name not in self._loops:
                    self._loops[name] = _start_loop(name)
        return self._loops[name]

    def spawn(
        self,
        coroutine: Coroutine[Any, Any, T],
        context: contextvars.Context | None = None,
        on_end: Callable[[], None] = lambda: None,
    ) -> asyncio.Task[T]:
        """Starts a task on the running loop, and keeps it until it ends."""

        def end(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            on_end()

        task = asyncio.get_running_loop().create_task(coroutine, context=context)
        self._tasks.add(task)
        task.add_done_callback(end)
        return task

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine on the I/O loop, and blocks for its result. A KeyboardInterrupt cancels it."""
        errand = _Errand(self, coroutine)
        ended: queue.SimpleQueue[None] = queue.SimpleQueue()
        errand.start(lambda: ended.put(None))
        try:
            ended.get()
        except BaseException:
            errand.cancel()
            raise
        return errand.task.result()

    async def run_async(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Like `run`, from another loop. Cancelling the caller cancels the coroutine."""
        errand, mailbox, ended = _Errand(self, coroutine), self.running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # The caller's loop has closed.
                mailbox.post(ended.set)

        errand.start(wake)
        try:
            await ended.wait()
        except BaseException:
            errand.cancel()
            raise
        return errand.task.result()

    def start(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """Starts a coroutine on the I/O loop that goes on whatever becomes of its caller."""
        errand = _Errand(self, coroutine)
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def end() -> None:
            if error := errand.task.exception():
                future.set_exception(error)
            else:
                future.set_result(errand.task.result())

        errand.start(end)
        return future

    def running_loop(self) -> Mailbox:
        loop = asyncio.get_running_loop()
        mailbox: Mailbox | None = getattr(self._thread, "mailbox", None)
        if mailbox is None or mailbox.loop is not loop:
            mailbox = self._thread.mailbox = Mailbox(loop)
        return mailbox


class _Errand(Generic[T]):
    """A task on the I/O loop, for another thread. Unlike asyncio's own, calls that gather share their wake-ups."""

    task: asyncio.Task[T]

    def __init__(self, process: Background, coroutine: Coroutine[Any, Any, T]) -> None:
        self._process = process
        self._coroutine = coroutine

    def start(self, on_end: Callable[[], None]) -> None:
        def begin() -> None:
            self.task = self._process.spawn(self._coroutine, on_end=on_end)

        self._process.io.post(begin)

    def cancel(self) -> None:
        def drop() -> None:
            # An error that nobody reads would be logged.
            self.task.add_done_callback(lambda task: task.cancelled() or task.exception())
            # The task begins first, or its coroutine would count as never awaited.
            self.task.get_loop().call_soon(self.task.cancel)

        self._process.io.post(drop)


# The last is this process's. Its ancestors' are kept, since collecting their loops and channels would touch sockets
# that those processes still use.
_generations = [Background()]
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _generations.append(Background(background())))


def background() -> Background:
    return _generations[-1]
