"""Calls a handler, and follows it until nothing of it is running: no thread, and no coroutine."""

import asyncio
import contextlib
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from opentelemetry.trace import Span

from detent._background import background
from detent._executor_threads import follow_executor_threads, thread_follower
from detent._handlers import PreparedHandler
from detent._mailbox import Mailbox
from detent._run import Interruption, Run, RunState
from detent._tracing import end_span, enter_span


class Execution:
    """An async handler runs on the loop. Any other is called in a thread, and what it returns is awaited on the loop.

    The outcome is settled when the handler ends. `on_end` is called, on any thread, once the threads that it started
    through the loop have ended too. It gets the exception if the handler failed.
    """

    def __init__(
        self,
        handler: PreparedHandler,
        state: RunState,
        loop: Mailbox,
        on_end: Callable[[BaseException | None], None],
    ) -> None:
        self._handler = handler
        self._state = state
        self._loop = loop
        self._on_end = on_end
        self._context = contextvars.Context()
        self._span: Span | None = None
        self._task: asyncio.Task[None] | None = None
        self._failure: BaseException | None = None
        self._running_parts = 1

    def start(self) -> None:
        if self._handler.is_async:
            self._move_to_loop(self._call)
            return
        try:
            background().pool.start(self._call_in_thread)
        except RuntimeError as error:  # The process can start no more threads.
            self._finish(error)

    def interrupt(self, interruption: Interruption) -> None:
        if self._state.interrupt(interruption) and self._task:
            with contextlib.suppress(RuntimeError):  # The loop is closed, and has dropped the task.
                self._loop.post(self._cancel_task)

    def _call(self) -> object:
        run: Run[Any] = Run(self._state)
        thread_follower.set(self._follow)
        self._span = enter_span(run, self._state.fired.traceparent)
        self._state.data = self._handler.decode(self._state.fired.data)
        return self._handler.function(run)

    def _call_in_thread(self) -> None:
        try:
            returned = self._context.run(self._call)
        except BaseException as error:
            self._finish(error)
            return
        if inspect.isawaitable(returned) or isinstance(returned, Future):
            self._move_to_loop(lambda: returned)
        else:
            self._finish(None)

    def _move_to_loop(self, begin: Callable[[], object]) -> None:
        try:
            self._loop.post(partial(self._start_task, begin))
        except RuntimeError:
            self._state.settle_as_interrupted("the event loop is closed")
            self._finish(None)

    def _start_task(self, begin: Callable[[], object]) -> None:
        follow_executor_threads(asyncio.get_running_loop())
        background().spawn(self._await(begin), self._context)

    async def _await(self, begin: Callable[[], object]) -> None:
        self._task = task = asyncio.current_task()
        if self._state.interruption:
            asyncio.get_running_loop().call_soon(self._cancel_task)
        try:
            returned = begin()
            if isinstance(returned, Awaitable):
                returned = await returned
            # An async wrapper may hand on the work without awaiting it. Other awaitables may give themselves for ever.
            while inspect.iscoroutine(returned) or isinstance(returned, asyncio.Future | Future):
                returned = await (self._join(returned) if isinstance(returned, Future) else returned)
        except BaseException as error:
            if (
                isinstance(error, asyncio.CancelledError)
                and task
                and task.cancelling()
                and not self._state.interruption
            ):
                self._state.settle_as_interrupted("the handler's task was cancelled")
            self._finish(error)
        else:
            self._finish(None)

    def _join(self, future: Future[object]) -> Awaitable[object]:
        self._follow(future)
        return asyncio.wrap_future(future)

    def _cancel_task(self) -> None:
        task, self._task = self._task, None
        if task and task.cancel():
            self._state.saw_interruption = True

    def _follow(self, thread: Future[Any]) -> None:
        with self._state.changed:
            # A task that the handler left behind may start threads long after the attempt.
            if self._running_parts == 0:
                return
            self._running_parts += 1
        thread.add_done_callback(lambda _: self._end_part())

    def _finish(self, error: BaseException | None) -> None:
        if self._state.settle(error):
            self._failure = error
        if self._span:
            end_span(self._span, error)
        self._end_part()

    def _end_part(self) -> None:
        with self._state.changed:
            self._running_parts -= 1
            is_last = self._running_parts == 0
        if is_last:
            self._on_end(self._failure)
