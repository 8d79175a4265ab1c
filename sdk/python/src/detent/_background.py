"""The library's own threads: one event loop for all calls and streams, and a pool for whatever blocks.

Sync and async clients both hand their work to that loop, so its logic stands once, and an application that blocks its
own loop delays no result or heartbeat. Nothing starts before its first use, and a forked process starts afresh.
"""

import asyncio
import contextvars
import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

log = logging.getLogger("detent")
_IDLE_SECONDS = 60


class DaemonPool(Executor):
    """Runs each function at once. Unlike ThreadPoolExecutor's, its threads never keep the process from ending."""

    def __init__(self) -> None:
        self._work: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def start(self, function: Callable[[], object]) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="detent-pool", daemon=True).start()
        self._work.put(function)

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        self.start(run)
        return future

    def _serve(self) -> None:
        while True:
            try:
                function = self._work.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return
            else:
                function()
                del function
                self._idle.release()


class Mailbox:
    """Calls functions on a loop, in order, from any thread. Those that gather share one wake-up of the loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._waiting: list[Callable[[], object]] = []
        self._is_woken = False
        # A signal handler or a finalizer may post while its thread is already posting.
        self._lock = threading.RLock()

    def post(self, function: Callable[[], object]) -> None:
        """Raises RuntimeError if the loop is closed."""
        with self._lock:
            self._waiting.append(function)
            if not self._is_woken or self.loop.is_closed():
                self.loop.call_soon_threadsafe(self._deliver, context=contextvars.Context())
                self._is_woken = True

    def _deliver(self) -> None:
        with self._lock:
            self._is_woken = False
            waiting, self._waiting = self._waiting, []
        for function in waiting:
            self.loop.call_soon(function)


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

    def spawn(self, coroutine: Coroutine[Any, Any, T], context: contextvars.Context | None = None) -> asyncio.Task[T]:
        """Starts a task on the running loop, and keeps it until it ends."""
        task = asyncio.get_running_loop().create_task(coroutine, context=context)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """Runs a coroutine on the I/O loop, from any thread. Cancelling the future cancels it."""
        future: Future[T] = Future()

        def start() -> None:
            task = self.spawn(coroutine)
            task.add_done_callback(partial(_copy_outcome, future))
            future.add_done_callback(lambda _: self.io.post(task.cancel) if future.cancelled() else None)

        self.io.post(start)
        return future


def _copy_outcome(future: Future[T], task: asyncio.Task[T]) -> None:
    if task.cancelled():
        future.cancel()
        return
    error = task.exception()
    if future.set_running_or_notify_cancel():
        if error:
            future.set_exception(error)
        else:
            future.set_result(task.result())


def wait_for(future: Future[T]) -> T:
    """Blocks for a result. A KeyboardInterrupt cancels the work."""
    try:
        return future.result()
    finally:
        future.cancel()


# The last is this process's. Its ancestors' are kept, since collecting their loops and channels would touch sockets
# that those processes still use.
_generations = [Background()]
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _generations.append(Background(background())))


def background() -> Background:
    return _generations[-1]
